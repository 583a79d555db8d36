"""Makes a shelf of the files that there are now. It converts and encodes, so a running server does it in a child."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import msgspec

from evenvox.engine.errors import SetupError
from evenvox.engine.models import Source, Stamp, family_of, open_card
from evenvox.engine.models.common import cache
from evenvox.engine.models.common.checkpoints import printable
from evenvox.engine.models.common.voice_folder import VoiceFolder, blaming_voice, stamps_in
from evenvox.engine.models.piper import store
from evenvox.engine.processes.companion import run_briefed
from evenvox.engine.voices.shelf import SPARE_ARCHITECTURES, Shelf

if TYPE_CHECKING:
    from evenvox.engine.models.card import Card

log = logging.getLogger(__name__)

Opened = dict[Source, "Card"]


def first_shelf(
    models: Sequence[Source],
    folder: str | None = None,
    fetching: bool = False,
    opened: Opened | None = None,
) -> Shelf:
    """Raises a `SetupError` for a model or a folder that cannot be used, and logs a line for such a voice.

    The cards that it opens are added to `opened`.
    """
    if folder is not None and not Path(folder).expanduser().is_dir():
        raise SetupError(printable(f"--voices {folder} is not a folder"))
    empty = Shelf(models=list(models), folder=folder, offers=store.read_catalogue() if fetching else [])
    with blaming_voice(Path(folder or "")):
        shelf = restocked(msgspec.structs.replace(empty, seen=given_files(empty) + offered_files(empty)), opened)
    log_changes(empty, shelf)
    return msgspec.structs.replace(shelf, most_architectures=len(shelf.architectures) + SPARE_ARCHITECTURES)


def given_files(shelf: Shelf) -> list[Stamp]:
    return stamps_in(shelf.folder) if shelf.folder else []


def offered_files(shelf: Shelf) -> list[Stamp]:
    return fetched_files() if shelf.offers else []


def fetched_files() -> list[Stamp]:
    with suppress(OSError):  # a fetch says what is wrong with the cache
        return [stamp for stamp in stamps_in(store.fetched_folder()) if stamp.path.suffix == store.CONVERTED]
    return []


def is_fetched(stamp: Stamp) -> bool:
    return stamp.path.parent == store.fetched_folder()


def restocked(old: Shelf, opened: Opened | None = None) -> Shelf:
    """Brought up to date with its `seen`."""
    in_cache = {stamp.path.stem: stamp for stamp in old.seen if is_fetched(stamp)}
    in_folder = [stamp for stamp in old.seen if not is_fetched(stamp)]
    stock, models = _Stock(old, in_folder, {} if opened is None else opened), []
    for source in old.models:
        if reader := family_of(source.family).voices:
            resolve_name(reader)(source, folder := stock.open_folder())
            source = replace(source, files=tuple(folder.used))
        models.append(stock.add_model(source))
    given = (folder := stock.open_folder()).read(store.KINDS, lambda name, paths: stock.add_given(name, paths, folder))
    for name in (offer.key for offer in old.offers if offer.key in in_cache):
        source = Source("piper", str(in_cache[name].path), files=(in_cache[name],))
        if source == old.fetched.get(name) or cache.is_whole(in_cache[name].path):  # or it is offered again
            stock.add_fetched(name, source)
    return msgspec.structs.replace(
        old,
        models=models,
        model_ids=stock.model_ids,
        given=given,
        fetched=stock.fetched,
        architectures=stock.architectures,
        problems=stock.problems(),
        unconvertible=stock.unconvertible,
    )


class _Stock:
    def __init__(self, old: Shelf, stamps: list[Stamp], opened: Opened) -> None:
        self.model_ids: list[str] = []
        self.architectures = list(old.architectures)
        self.unconvertible: list[tuple[tuple[Stamp, ...], str]] = []
        self.fetched: dict[str, Source] = {}
        self._old, self._stamps, self._opened = old, stamps, opened
        self._refused: dict[Path, str] = {}
        self._folders: list[VoiceFolder] = []
        self._names: dict[str, str] = {}
        """The file of each card, by its id."""

    def open_folder(self) -> VoiceFolder:
        self._folders.append(VoiceFolder(self._stamps))
        return self._folders[-1]

    def add_model(self, source: Source) -> Source:
        if name := dict(zip(self._old.models, self._old.model_ids, strict=False)).get(source):
            self._names[name] = source.name
        else:
            card = self._opened[source] = open_card(source)
            if (name := card.id) in self._names:
                raise SetupError(f"two models are named {name}: rename one file, or give it once")
            self._note(card, source)
        self.model_ids.append(name)
        return source

    def add_given(self, name: str, paths: list[Path], folder: VoiceFolder) -> Source | None:
        stamps, earlier = folder.stamps_of(paths), self._old.given.get(name)
        if earlier and earlier.files == stamps:
            return self.add(earlier)
        try:
            if problem := dict(self._old.unconvertible).get(stamps):
                raise SetupError(problem)
            path = store.converted_from(name, paths)
        except SetupError as error:
            if not isinstance(error.__cause__, OSError):  # a disk may recover
                self.unconvertible.append((stamps, str(error)))
            if not earlier or any(stamp.path not in paths for stamp in earlier.files or ()):  # one was removed
                raise
            folder.problems |= dict.fromkeys(paths, str(error))  # and a bad copy over a voice leaves it as it was
            return self.add(earlier)
        if self._names.get(name) in [str(each) for each in (path, *paths)]:  # `--model` names the same file
            folder.used += stamps
            return None
        return self.add(Source("piper", str(path), files=stamps))

    def add_fetched(self, name: str, source: Source) -> None:
        try:
            if name not in self._names:  # a model or a given voice takes its place
                self.fetched[name] = self.add(source)
        except SetupError as error:
            self._refused[Path(source.name)] = str(error)

    def add(self, source: Source) -> Source:
        card = self._opened[source] = open_card(source)
        most = self._old.most_architectures
        if card.id in self._names:
            raise SetupError(f"the voice {card.id} in --voices has the name of a served model: rename it")
        if card.architecture not in self.architectures and len(self.architectures) == most:
            raise SetupError(f"the voice {card.id} needs a restart: {most} architectures are served already")
        self._note(card, source)
        return source

    def problems(self) -> dict[str, str]:
        used = {stamp for folder in self._folders for stamp in folder.used}
        welcome = {name for folder in self._folders for name in folder.welcome}
        unused = (stamp.path for stamp in self._stamps if stamp not in used and stamp.path.name not in welcome)
        problems = {path: printable(f"{path} is not a voice that a served model can use") for path in unused}
        for folder in self._folders:
            problems |= folder.problems
        return {printable(path.name): problem for path, problem in (problems | self._refused).items()}

    def _note(self, card: "Card", source: Source) -> None:
        self._names[card.id] = source.name
        if card.architecture not in self.architectures:
            self.architectures.append(card.architecture)


def log_changes(old: Shelf, new: Shelf) -> None:
    for problem in dict.fromkeys(new.problems.values()):
        if problem not in old.problems.values():
            log.warning("%s", problem)
    if old.most_architectures:
        before, after = _served_files(old.sources), _served_files(new.sources)
        for path in sorted({stamp.path for stamp in after - before}):
            log.info("Now serving %s", printable(str(path)))
        for path in sorted({stamp.path for stamp in before} - {stamp.path for stamp in after}):
            log.info("No longer serving %s", printable(str(path)))


def _served_files(sources: Iterable[Source]) -> set[Stamp]:
    return {stamp for source in sources for stamp in source.files or ()}


if __name__ == "__main__":
    run_briefed(Shelf, restocked)
