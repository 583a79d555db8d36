"""Writes SubRip and WebVTT as the words come."""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple, TextIO

from evenvox.clients.files.atomic import written_atomically
from evenvox.engine.speech import TimedWord
from evenvox.server.commands.say.cues import Cue, CueMaker

# SubRip has no escapes, and players would show `&lt;` as it is. An invisible word joiner keeps them from seeing a
# tag, a style override or a line of times.
_INSIDE_SUBRIP_MARKUP = re.compile(r"(?<=<)(?=[/A-Za-z])|(?<=\{)(?=\\|[A-Za-z]:)|(?<=--)(?=>)")


class Format(NamedTuple):
    preamble: str
    decimal_mark: str
    escape: Callable[[str], str]


FORMATS = {
    ".srt": Format("", ",", partial(_INSIDE_SUBRIP_MARKUP.sub, "\N{WORD JOINER}")),
    ".vtt": Format("WEBVTT\n\n", ".", partial(html.escape, quote=False)),
}


class Subtitles:
    def __init__(self, file: TextIO, subtitle_format: Format) -> None:
        self.cues = CueMaker()
        self._file, self._format = file, subtitle_format
        self._count = 0
        file.write(subtitle_format.preamble)

    def add(self, words: Iterable[TimedWord]) -> None:
        self._write(cue for word in words for cue in self.cues.add(word))

    def finish(self) -> None:
        self._write(self.cues.flush())

    def _write(self, cues: Iterable[Cue]) -> None:
        for cue in cues:
            self._count += 1
            times = f"{self._clock(cue.start)} --> {self._clock(cue.end)}"
            print(self._count, times, *map(self._format.escape, cue.lines), sep="\n", end="\n\n", file=self._file)

    def _clock(self, seconds: float) -> str:
        minutes, ms = divmod(round(seconds * 1000), 60_000)
        return f"{minutes // 60:02}:{minutes % 60:02}:{ms // 1000:02}{self._format.decimal_mark}{ms % 1000:03}"


@contextmanager
def to_file(path: Path) -> Iterator[Subtitles]:
    with written_atomically(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        subtitles = Subtitles(file, FORMATS[path.suffix.lower()])
        yield subtitles
        subtitles.finish()
