"""No file in `--voices` costs more than its own voice."""

import os
from pathlib import Path

from evenvox.engine.models.common.voice_folder import MAX_FILE_BYTES, VoiceFolder, stamps_in
from evenvox.engine.models.kokoro.published import MISAKI_WHEEL
from support.shelves import shelf_of


def read(folder, reader=lambda name, paths: paths[0].read_text()):
    folder = VoiceFolder(stamps_in(folder))
    return folder.read([".txt"], reader), {path.name: problem for path, problem in folder.problems.items()}


def test_what_is_not_a_file_is_passed_over(tmp_path):
    (tmp_path / "good.txt").write_text("Good")
    os.mkfifo(tmp_path / "pipe.txt")
    (tmp_path / "folder.txt").mkdir()
    for name, target in {"linked": "good.txt", "dangling": "none", "loop": "loop.txt", "barred": "x" * 300}.items():
        (tmp_path / f"{name}.txt").symlink_to(target)
    assert read(tmp_path) == ({"good": "Good", "linked": "Good"}, {})


def test_a_file_too_large_for_a_voice_is_not_read(tmp_path):
    (huge := tmp_path / "huge.txt").touch()
    os.truncate(huge, MAX_FILE_BYTES + 1)
    assert read(tmp_path) == ({}, {"huge.txt": f"{huge} is not a voice: it has over 512 MiB"})


def test_the_wheel_with_kokoros_dictionaries_is_not_called_useless(tmp_path):
    for name in (MISAKI_WHEEL, "other.whl"):
        (tmp_path / name).touch()
    assert list(shelf_of("kokoro", tmp_path, seeded=True).problems) == ["other.whl"]


def test_an_error_that_nobody_foresaw_costs_one_voice(tmp_path):
    for name in "01":
        Path(tmp_path, f"{name}.txt").touch()
    voices, problems = read(tmp_path, lambda name, _: 1 / int(name))
    assert (voices, list(problems)) == ({"1": 1}, ["0.txt"])
    assert "ZeroDivisionError" in problems["0.txt"]
