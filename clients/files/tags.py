"""What a file says about itself."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple


class Cover(NamedTuple):
    data: bytes
    codec: Literal["mjpeg", "png"]
    width: int
    height: int


class ChapterMark(NamedTuple):
    title: str
    first_sample: int


@dataclass(frozen=True, slots=True)
class Tags:
    fields: dict[str, str] = field(default_factory=dict)
    """By FFmpeg's names, such as `title` and `artist`."""
    cover: Cover | None = None
    chapters: list[ChapterMark] = field(default_factory=list)
    """It may grow until the file is finished, so only MP4, whose index comes last, can hold it."""
