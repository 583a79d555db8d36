"""The librarian's rules, on a given clock and with children that answer at once."""

import shutil

import msgspec
import pytest

from evenvox.engine.models import prepare
from evenvox.engine.models.piper import store
from evenvox.engine.models.piper.catalogue import File, Language, Offer
from evenvox.engine.voices import fetcher, librarian, stocking
from evenvox.engine.voices.noticeboard import Noticeboard
from support.voices import JOHN, MEDIUM, card_of

OFFERED = "de_DE-anna-low"


class Desk:
    """A file with `deadly` in its name kills the child that stocks, and `download` is the one that fetches."""

    def __init__(self, folder, model):
        offer = Offer(OFFERED, Language("de_DE", "German", "Germany"), "low", {"file": File(1)})
        shelf = msgspec.structs.replace(stocking.first_shelf([model], str(folder)), offers=[offer])
        self.folder, self.now, self.downloads, self.download = folder, 0.0, 0, lambda: True
        self.wishes = (noticeboard := Noticeboard.create(shelf, 1)).wishes.map()
        self.librarian = librarian.Librarian(noticeboard, 10**9)

    def errand(self, module, briefing):
        if module != stocking.__name__:
            self.downloads += 1
            answer = self.download()
        elif any("deadly" in stamp.path.name and stamp.size for stamp in briefing.seen):
            answer = "it ended with signal 11"
        else:
            answer = stocking.restocked(briefing)
        return type("Answered", (), {"has_answered": True, "last_words": lambda *_: answer})()

    def after(self, seconds, wishing=False):
        for _ in range(2 * seconds):
            self.now += 0.5
            self.wishes[0] |= wishing
            self.librarian.tend(self.now)
        return self.librarian.shelf


@pytest.fixture
def desk(tmp_path, monkeypatch):
    model, john = prepare(f"piper:{MEDIUM}"), card_of(JOHN).weights
    monkeypatch.setenv("EVENVOX_CACHE", str(tmp_path / "cache"))
    (tmp_path / "voices").mkdir()
    desk = Desk(tmp_path / "voices", model)
    for module in (librarian, fetcher):
        monkeypatch.setattr(module, "Errand", desk.errand)
    store.fetched_folder().mkdir(parents=True)
    desk.download = lambda: store.fetched_path(OFFERED).symlink_to(john) or True
    return desk


def names(shelf):
    return [stamp.path.name for stamp in shelf.seen]


def test_a_file_that_kills_its_reader_is_named_once_and_holds_up_no_other(desk, caplog):
    for name in ("a.wav", "deadly.onnx", "deadly.onnx.json", "z.wav"):
        (desk.folder / name).write_text("Something")
    assert names(desk.after(5)) == ["a.wav", "z.wav"]
    (desk.folder / "a.wav").unlink()
    assert names(desk.after(2)) == ["z.wav"]
    assert sum("deadly.onnx" in line for line in caplog.messages) == 1
    for name in ("deadly.onnx", "deadly.onnx.json"):
        (desk.folder / name).write_text("")
    assert names(desk.after(2)) == ["deadly.onnx", "deadly.onnx.json", "z.wav"]


def test_a_voice_is_fetched_once_even_while_the_folder_is_away(desk):
    shutil.rmtree(desk.folder)
    assert (list(desk.after(3, wishing=True).fetched), desk.downloads) == ([OFFERED], 1)


def test_a_fetched_voice_that_cannot_be_served_keeps_nobody_waiting(desk):
    desk.download = lambda: True  # and its file is deleted at once
    assert desk.after(2, wishing=True).unavailable == [OFFERED]


def test_a_client_that_keeps_asking_for_a_failing_voice_costs_few_downloads_and_one_line(desk, caplog):
    working, desk.download = desk.download, lambda: "the network is down"
    desk.after(600, wishing=True)
    assert (desk.downloads, len(caplog.messages)) == (6, 1)
    desk.download = working
    assert list(desk.after(60, wishing=True).fetched) == [OFFERED]


def test_a_bad_voice_is_not_converted_again_at_each_change(desk, monkeypatch):
    (desk.folder / "bad.onnx").touch()
    problems = desk.after(2).problems
    monkeypatch.setattr(store, "converted_from", None)
    (desk.folder / "later.md").touch()
    assert desk.after(2).problems["bad.onnx"] == problems["bad.onnx"]


@pytest.mark.parametrize("removed", ["mine.onnx", "mine.onnx.json"])
def test_a_voice_outlives_a_bad_copy_but_not_the_removal_of_either_file(desk, monkeypatch, removed):
    files = [desk.folder / "mine.onnx", desk.folder / "mine.onnx.json"]
    for file in files:
        file.write_text("Something")
    desk.download()
    with monkeypatch.context() as converting:
        converting.setattr(store, "converted_from", lambda *_: store.fetched_path(OFFERED))
        assert list(desk.after(2).given) == ["mine"]
    files[0].write_text("Damaged")
    assert list(desk.after(2).given) == ["mine"]
    (desk.folder / removed).unlink()
    assert not desk.after(2).given
