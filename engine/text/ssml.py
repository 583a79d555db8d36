"""Reads the tags that direct speech: SSML, its spellings in other services, and phonemes.

An XML parser needs a well-formed document, and these come in pieces, among Markdown and stray angle brackets. Each is
bounded in length, and nothing in one is ever looked up.
"""

import html
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import regex

from . import inserts, ipa, tags
from .characters import clean
from .direction import UNDIRECTED, Casting, Dialect, Direction, rate_of, volume_of
from .pauses import PARAGRAPH, SENTENCE, Break
from .stand_ins import Insert
from .syntax import PREFIX

MAX_DEPTH = 32
MAX_TAG_CHARS = 2200  # the longest name of a voice fits
MAX_CONTENT_CHARS = 1000


class Hide(NamedTuple):
    closer: str  # a pattern


Item = str | Break | Direction | Insert | Hide
Found = tuple[int, Sequence[Item]]
"""Where a construct ends, and what it means."""
UNFINISHED: Found = (-1, ())

_READINGS = ("sub", "say-as", "phoneme")
_ONLY_SSML = ("speak", "voice", "lang", "prosody", "speed", "volume", *_READINGS)
_HIDDEN = ("desc", "metadata")
_EXTENSION = r"(?:amazon|mstts|google|ns\d(?!:break)):[\w-]{1,40}"
_NO_EFFECT = f"emphasis|mark|bookmark|audio|meta|lexicon|lookup|token|w|{_EXTENSION}"
_NAMES = "|".join((*_ONLY_SSML, *_HIDDEN, "p", "s", "media", _NO_EFFECT))
_ATTRIBUTE = r"""([\w:.-]++)\s*+=\s*+(?:"([^"<]*+)"|'([^'<]*+)'|[“”]([^“”<]*+)[“”]|((?:[^\s"'<>/“”]|/(?!>))++))"""
_TAG = regex.compile(
    rf"(?i)<(?P<closing>/)?{PREFIX}(?P<name>{_NAMES})(?P<attributes>(?:\s++{_ATTRIBUTE}){{0,16}}+)\s*+(?P<empty>/)?>"
)
_BEGUN = re.compile(rf"(?i)<{PREFIX}({'|'.join(_ONLY_SSML)})\s+[\w:.-]+\s*=")
_XML = regex.compile(
    r"(?i)<\?xml[^<>]{0,200}>|<!doctype[^<>\[]{0,300}(?:>|(?P<subset>\[))|(?P<comment><!--)|(?P<cdata><!\[CDATA\[)|\]\]>"
    r"|(?P<reference>&(?:lt|gt|amp|quot|apos|#[0-9]{1,7}|#x[0-9a-f]{1,6});)"
)
_BRACKETS = regex.compile(
    rf"""(?i)\[(?:
        (?P<setting>voice|rate|volume):[ ]?(?P<value>[^\s\[\]]{{0,200}}+)[ ]?\]
      | \[(?P<bare>[^\[\]]{{1,{MAX_CONTENT_CHARS}}}+)\]\]
      | (?P<label>[^\[\]\n]{{0,100}}+)\]\((?P<target>/[^/\n]{{1,200}}+/)\)
    )""",
    regex.VERBOSE,
)
# What a flush leaves waiting, of all that `_BRACKETS` might still match.
_EVIDENT = re.compile(r"(?i)\[(?:\[|(?:voice|rate|volume):|[^\]]*\]\(|(?:v|vo|voi|voic|voice|r|ra|rat|rate)?\Z)")
# Most brackets are Markdown's or HTML's, and this is the quick way to tell.
_POSSIBLE = re.compile(
    rf"""(?ix) [&\]] | <(?: [?!] | /?{PREFIX}(?:{_NAMES})[\s/>] | [/\w:-]{{0,50}}+\Z )
    | \[(?: \[ | (?:voice|rate|volume): | [^\[\]\n]{{0,100}}+ (?: \]\(/ | (?:\]\(?)?\Z ) )"""
)
_REFERENCE = re.compile(r"&#?\w{1,31};")
_STYLING = re.compile(
    rf"(?is)</?{PREFIX}(?:emphasis|mark|bookmark|w|token|b|i|em|strong|span)(?:\s[^<>]*)?/?>|<!--.*?-->|<!\[CDATA\[|\]\]>"
)
_VOICE_HINTS = {"gender", "age", "variant"}


class Director:
    """Keeps the direction in force, and the elements that are open."""

    def __init__(self, casting: Casting, *, verbatim: bool) -> None:
        self.direction, self.in_document = UNDIRECTED, False
        self._casting, self._verbatim = casting, verbatim
        self._own_tags, self._in_cdata = self.dialect.tags, False
        self._open: list[tuple[str, dict[str, Any]]] = []  # each with the values that it replaced

    @property
    def dialect(self) -> Dialect:
        return self._casting(self.direction)

    def read(
        self, text: str, start: int, line_so_far: str, *, final: bool, more: bool, is_quoted: bool
    ) -> Found | None:
        """None if no such tag starts here. `final` asks for a decision, but if `more` may come, half a tag waits."""
        for own in self._own_tags:
            if text.startswith(own, start):
                return start + len(own), [Insert(own, own)]
        if self._in_cdata and text[start] in "<&":
            return start + 1, [text[start]]
        if (is_quoted and not self._in_cdata) or not _POSSIBLE.match(text, start):
            return None
        if text[start] == "[":
            found = _BRACKETS.match(text, start, partial=True)
            if found and found.partial:
                return UNFINISHED if not final or (more and _EVIDENT.match(text, start)) else None
            return self._read_brackets(found) if found else None
        may_wait = more or not final
        if found := _XML.match(text, start, partial=may_wait):
            return UNFINISHED if found.partial else self._read_xml(found)
        tag = _TAG.match(text, start, start + MAX_TAG_CHARS, partial=True)
        if tag and not tag.partial:
            return self._read_tag(tag, line_so_far, may_wait)
        if tag and may_wait and len(text) < start + MAX_TAG_CHARS:
            return UNFINISHED
        if begun := _BEGUN.match(text, start, start + MAX_TAG_CHARS):
            raise ValueError(f"a <{begun[1]}> tag is malformed, or over {MAX_TAG_CHARS:,} characters or 16 attributes")
        return None

    def _read_xml(self, found: "regex.Match[str]") -> Found | None:
        if found["subset"]:
            raise ValueError("a <!DOCTYPE> has declarations of its own, such as entities, which are never read")
        if found["comment"]:
            return (found.end(), [Hide("-->")]) if self.in_document else None
        if found[0].startswith(("<?", "<!d", "<!D")):
            return found.end(), [" "]
        if not self.in_document:
            return None
        self._in_cdata = bool(found["cdata"])
        return found.end(), [_unescaped(found[0])] if found["reference"] else []

    def _read_brackets(self, found: "regex.Match[str]") -> Found | None:
        if setting := found["setting"]:
            changes = self._changes(setting.lower(), {"name": found["value"], "ratio": found["value"]})
            if "voice" in changes and not any("rate" in replaced for _, replaced in self._open):
                changes["rate"] = 1.0  # as in Kokoro-FastAPI, a pace belongs to its speaker
            return found.end(), self._change(changes)
        if found["bare"]:
            bare = ipa.between_slashes(found["bare"].strip()) or found["bare"]
            return (found.end(), inserts.of_phonemes("", bare, self.dialect)) if ipa.is_ipa(bare) else None
        phonemes = ipa.between_slashes(found["target"], may_be_path=True)
        written = _plain(found["label"].strip("*_`"))
        return (found.end(), inserts.of_phonemes(written, phonemes, self.dialect)) if phonemes else None

    def _read_tag(self, tag: "regex.Match[str]", line_so_far: str, may_wait: bool) -> Found | None:
        name, is_ssml = tag["name"].lower(), self.in_document or self._verbatim
        pairs = re.findall(_ATTRIBUTE, tag["attributes"])
        attributes = {key.lower(): _plain("".join(values)) for key, *values in pairs}
        ending = {"p": [PARAGRAPH], "s": [SENTENCE]}.get(name, [])
        if tag["closing"]:
            if self._close(name):
                return tag.end(), [*ending, self.direction]
            return (tag.end(), ending) if self.in_document or (is_ssml and name not in ("s", "sub")) else None
        if not (attributes or self.in_document or tags.is_markup(tag, line_so_far)):
            return None
        if name in _READINGS and attributes and (name != "sub" or "alias" in attributes):
            return self._read_element(tag, name, attributes, may_wait)
        # Within a sentence of HTML, <s> strikes words out.
        if name in _READINGS or (name == "s" and not self.in_document and line_so_far.rstrip()[-1:] not in ".!?。！？"):
            return (tag.end(), []) if self.in_document else None
        if name in _ONLY_SSML or ending or (name == "media" and self.in_document):
            if name in ("speak", "p", "s") and self._open and self._open[-1][0] != "media":
                self._close(name)  # these are often left open, and nest only in Google's <media>
            changes = self._changes(name, attributes)
            if not tag["empty"] and name not in ("speed", "volume"):
                self._enter(name, changes)
            return tag.end(), [*ending, *self._change(changes)]
        if name in _HIDDEN and self.in_document and not tag["empty"]:
            return tag.end(), [Hide(f"(?i)</{PREFIX}{name}>")]
        return (tag.end(), [" " * (name == "audio")]) if is_ssml or ":" in name else None

    def _changes(self, name: str, attributes: dict[str, str]) -> dict[str, Any]:
        changes: dict[str, Any] = {}
        keys = ("xml:lang", "lang", "language") if name in ("speak", "voice", "lang") else ("xml:lang",)
        if language := next(filter(None, map(attributes.get, keys)), None):
            changes["language"] = language
        if name == "voice" and (language or attributes.get("name")):
            changes |= {"voice": attributes.get("name", ""), "language": language}
        rate, volume = {"prosody": ("rate", "volume"), "volume": ("", "ratio")}.get(name, ("", ""))
        if (value := attributes.get("ratio" if name in ("speed", "rate") else rate)) is not None:
            changes["rate"] = rate_of(value, self.direction.rate)
        if (value := attributes.get(volume)) is not None:
            changes["volume"] = volume_of(value, self.direction.volume, is_ratio=name == "volume")
        needed = {"voice": "a name or a language", "lang": "xml:lang", "speed": "a ratio", "volume": "a ratio"}
        if attributes.keys() - _VOICE_HINTS and not changes and name in needed:
            raise ValueError(f"a {name} tag needs {needed[name]}")
        return changes

    def _change(self, changes: dict[str, Any]) -> list[Item]:
        self.direction = self.direction._replace(**changes)
        if "voice" in changes:
            # Now, so that an unknown one is refused. Its language may be there only for the voices inside it.
            voice = self.direction.voice
            self._own_tags = self._casting(self.direction if voice == "" else Direction(voice)).tags
        return [self.direction]

    def _enter(self, name: str, changes: dict[str, Any]) -> None:
        if len(self._open) == MAX_DEPTH:
            raise ValueError(f"<{name}> is nested more than {MAX_DEPTH} deep; is an element left open?")
        fields = Direction._fields if name == "speak" else changes
        self._open.append((name, {field: getattr(self.direction, field) for field in fields}))
        self.in_document |= name == "speak"

    def _close(self, name: str) -> bool:
        for index in reversed(range(len(self._open))):
            if self._open[index][0] == name:
                replaced = self._open.pop(index)[1]
                self._change({key: old for key, old in replaced.items() if old != getattr(self.direction, key)})
                if name == "speak":
                    del self._open[index:]
                    self.in_document = any(outer == "speak" for outer, _ in self._open)
                return True
        return False

    def _read_element(
        self, tag: "regex.Match[str]", name: str, attributes: dict[str, str], may_wait: bool
    ) -> Found | None:
        """One that says how its content is read."""
        text, content, end = tag.string, "", tag.end()
        if not tag["empty"]:
            limit = end + MAX_CONTENT_CHARS + len(f"</ssml:{name}>")
            closer = re.compile(rf"(?i)</{PREFIX}{name}\s*>").search(text, end, limit)
            if not closer and may_wait and len(text) < limit:
                return UNFINISHED
            if not closer or re.search("</?[A-Za-z]", content := _STYLING.sub("", text[end : closer.start()])):
                raise ValueError(
                    f"<{name}> must be closed, and hold only text of up to {MAX_CONTENT_CHARS:,} characters"
                )
            end = closer.end()
        needed = {"sub": "alias", "say-as": "interpret-as", "phoneme": "ph"}[name]
        if not attributes.get(needed) and name != "sub":
            raise ValueError(f"<{name}> needs {needed}")
        items = inserts.of_element(name, attributes[needed], attributes, _plain(content), self.dialect, self._verbatim)
        return end, [" " * content[:1].isspace(), *items, " " * content[-1:].isspace()]


def _unescaped(text: str) -> str:
    return clean(_REFERENCE.sub(lambda found: html.unescape(found[0]), text)).replace("\n", " ").replace("\xad", "")


def _plain(text: str) -> str:
    return " ".join(_unescaped(text).replace("\x1b", "").split())
