"""A book as it is to be spoken."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from evenvox.clients.files.tags import Cover

MAX_TITLE_CHARS = 200
# `* * *`, a rule, or a printer's ornament
SCENE_BREAK = re.compile(r"\s*+(?:(?:[*\-_•·~#∗✱]\s*+){3,200}+|[⁂❦❧]\s*+)")


class Chapter(NamedTuple):
    title: str
    """Empty if it has none."""
    scenes: list[str]
    """For the text reader, with the heading."""


@dataclass(frozen=True, slots=True)
class Book:
    name: str
    """Its file's, without the extension."""
    chapters: list[Chapter]
    title: str = ""
    author: str = ""
    cover: Cover | None = None
    remarks: list[str] = field(default_factory=list)
    """To tell the user."""
    left_out: list[str] = field(default_factory=list)
    """The parts that will not be heard."""

    @property
    def chars(self) -> int:
        return sum(len(scene) for chapter in self.chapters for scene in chapter.scenes)


def as_title(text: str) -> str:
    """One short line, which is safe on a terminal."""
    line = " ".join(text[: 10 * MAX_TITLE_CHARS].split())
    return re.sub("[\0-\x1f\x7f-\x9f\xad\u2060\ufeff\ud800-\udfff]", "", line)[:MAX_TITLE_CHARS]
