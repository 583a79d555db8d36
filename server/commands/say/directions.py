"""Carries `[voice:…]` and open SSML elements from one request into the next."""

import html
import re
from contextlib import suppress
from typing import NamedTuple

from evenvox.engine.text import TextStream
from evenvox.engine.text.direction import UNDIRECTED, Casting, Dialect, Direction
from evenvox.engine.text.ssml import Director
from evenvox.server.commands.say.unspoken import masked

_ELEMENTS = ("speak", "voice", "lang", "prosody")
_TAG = re.compile(
    rf"<(?P<closing>/)?(?P<name>{'|'.join(_ELEMENTS)}|speed|volume|p|s)(?=[\s/>])|\[(?:voice|rate|volume):",
    re.IGNORECASE,
)
_SAYS_NOTHING = re.compile(r"\s++|<!--.*?-->|<(?!(?i:break))[/?]?\w[^<>]*>|\[(?i:voice|rate|volume):[^\[\]]*\]", re.S)


class _Open(NamedTuple):
    name: str
    tag: str
    before: Direction
    after: Direction


class Directions:
    """Follows one text with the text reader's own `Director`, so that what the tags mean is decided in one place."""

    def __init__(self, *, normalize: bool) -> None:
        self._director = Director(Casting(Dialect("en", 1)), verbatim=not normalize)
        self._normalize = normalize
        self._open: list[_Open] = []
        self.voice_tags: dict[str, None] = {}
        """Each tag that chose a voice, in order."""

    def continued(self, text: str) -> str:
        """The next part of the text, after the tags that put a new request where the last one ended."""
        tags, direction = "", UNDIRECTED
        for element in self._open:
            tags, direction = tags + _settings(direction, element.before) + element.tag, element.after
        tags += _settings(direction, self._director.direction)
        if _TAG.search(text):
            for found in _TAG.finditer(masked(text) if self._normalize else text):
                with suppress(ValueError):  # the request will be refused, and say why
                    self._follow(text, found)
        return f"{tags}\n\n{text}" if tags else text

    def _follow(self, text: str, found: re.Match[str]) -> None:
        start, before = found.start(), self._director.direction
        line = text[max(start - 2000, 0) : start].rpartition("\n")[2]
        is_quoted = self._normalize and len(re.findall("`+", line)) % 2 == 1
        if not (read := self._director.read(text, start, line[-24:], final=True, more=False, is_quoted=is_quoted)):
            return
        name, tag, after = (found["name"] or "").lower(), text[start : read[0]], self._director.direction
        if after.voice != before.voice and not found["closing"]:
            self.voice_tags[tag] = None
        names = [element.name for element in self._open]
        if name in names and (found["closing"] or name in ("speak", "p", "s")):
            index = len(names) - 1 - names[::-1].index(name)
            del self._open[index : None if name == "speak" else index + 1]
        opens = name in _ELEMENTS or (name in ("p", "s") and after != before)
        if opens and not (found["closing"] or tag.endswith("/>")):
            self._open.append(_Open(name, tag, before, after))


def says_something(text: str) -> bool:
    """False for comments and tags alone, as may stand before a first heading."""
    position = 0
    while found := _SAYS_NOTHING.match(text, position):
        position = found.end()
    return position < len(text) or ("<" in text and _is_heard(text))


def _is_heard(text: str) -> bool:
    """Only the text reader can tell a tag from `<Press any key>`."""
    reader = TextStream(Dialect("en", max_chars=280))
    try:
        reader.push(text)
        reader.flush()
        return any(sentence.text for sentence in iter(reader.pop, None))
    except ValueError:  # the request will be refused, and say why
        return True


def _settings(old: Direction, new: Direction) -> str:
    """The tags that turn one into the other. An empty element sets what it names, and nothing ends it."""
    tags = ""
    if (new.voice, new.language) != (old.voice, old.language):
        named = (("name", new.voice), ("xml:lang", new.language))
        attributes = "".join(f' {key}="{html.escape(value)}"' for key, value in named if value)
        tags += f"<{'lang' if new.voice is None else 'voice'}{attributes}/>"
    tags += f"[rate:{_plain(new.rate)}]" if new.rate != old.rate else ""
    return tags + (f"[volume:{_plain(new.volume)}]" if new.volume != old.volume else "")


def _plain(number: float) -> str:
    return f"{number:.17f}".rstrip("0").rstrip(".")
