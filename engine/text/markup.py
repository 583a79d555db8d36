"""Reads Markdown, HTML and line layout as they arrive, leaving prose and the breaks in it."""

import html
import io
import re
from collections import deque
from dataclasses import dataclass, field
from typing import Literal

from . import syntax, tags
from .characters import CROSSES, TICKS, clean
from .direction import Casting, Direction
from .inbox import Flush, Inbox
from .languages import find_language
from .pauses import LINE, PARAGRAPH, Break, requested_break
from .phrases import Phrases, phrases_of
from .say_as import spell
from .ssml import UNFINISHED, Director, Hide
from .stand_ins import Insert

Item = str | Break | Direction | Insert

_CONSTRUCTS_PER_READ = 32
_SHORTEST_WRAPPED_LINE = 45
_LONGEST_WRAPPED_LINE = 120
_TAIL_CHARS = 24
_LOOKBEHIND_CHARS = 8
_LONGEST_CLOSER_CHARS = 24
# The start of a silent stretch belongs to the word before it ("%", "?"), and its end to the word after.
_KEPT_SILENT_CHARS = 256

_MID_PHRASE = re.compile(
    r"(?:[.,;]|\b(?i:an?|the|of|to|in|on|at|by|for|from|with|and|or|but|as|that|is|was|said|when|if"
    r"|than|into|until|since|between|are|were|my|his|its|our|your|their))$"
)
_SENTENCE_END = re.compile(r"(?:\w{4}[.!?]|[。！？])[\"'”’」]?$")
# Words whose hyphen belongs to them, and not to the typesetter.
_COMPOUND_HEAD = re.compile(
    r"\b(?i:well|self|half|ill|non|high|long|left|right|(?:twen|thir|for|fif|six|seven|eigh|nine)ty)$|-\w+$"
)
_COMPOUND_TAIL = re.compile(r"(?<=[a-z]-\n)[A-Z]|(?:to|of|in|by|the)-")
# "Pre- and post-war". Only after these, since "thous-and" and "col-or" are one word.
_SUSPENDED = re.compile(r"\b(?i:pre|post|short|long|full|part|first|second|low|high|left|right|micro|over|under)$")
_CONJUNCTION = re.compile(r"(?:and|or)\s")
# After these, "[2]" is part of the sentence and no citation.
_NUMBER_CUE = re.compile(
    r"(?:^|[=:|(]|\b(?i:[a-z]|(?:item|option|choice|step|number|line|note|source|ref|reference|equation|list|array)s?"
    r"|index|press|type|enter|choose|select|see|returns?|is|are|was|in|of|to|by|from|and|or))\s*$"
)
_CELL_END = re.compile(r"[ *]{0,40}(?:[|\n<(]|\Z)")
_RATING_CUE = re.compile(r"(?:[\d:|★]|\b(?i:rated|it))\s*$")
_LOVER = re.compile(r"\b(?:I|[Ww]e)\s*$")


@dataclass(frozen=True, slots=True)
class _Hidden:
    """A code block, comment or element whose text is kept, to be spoken after all if it is never closed."""

    closer: str  # a pattern
    is_code: bool = False
    text: io.StringIO = field(default_factory=io.StringIO)


class MarkupReader:
    def __init__(self, casting: Casting, *, verbatim: bool) -> None:
        self._line_start = syntax.VERBATIM_LINE_START if verbatim else syntax.LINE_START
        self._inline = syntax.VERBATIM_INLINE if verbatim else syntax.INLINE
        self._silent_stretch = syntax.VERBATIM_SILENT_STRETCH if verbatim else syntax.SILENT_STRETCH
        self._director = Director(casting, verbatim=verbatim)
        self._flush: Flush | None = None  # the one that is being read up to
        self._text = ""
        self._position = 0
        self._hidden: _Hidden | None = None
        self._revealed = Inbox()  # hidden text that was never closed
        self._missing_closers: set[str] = set()  # searching for them again would take quadratic time
        self._spoken_fence = ""  # the closer of a code block that is being read out
        self._at_line_start = True
        self._line_kind = "blank"
        self._line_chars = 0
        self._line_tail = ""
        self._silent_chars = 0  # read since the last letter or digit
        self._in_list = False
        self._in_code = False
        self._found: deque[Item] = deque()  # behind prose that had to be returned first

    @property
    def pending_chars(self) -> int:
        return len(self.unread) + self._revealed.chars

    @property
    def unread(self) -> str:
        return "" if self._hidden else self._text[self._position :]

    @property
    def _phrases(self) -> Phrases:
        return phrases_of(find_language(self._director.dialect.language).code)

    def feed(self, text: str) -> None:
        history = min(self._position, _LOOKBEHIND_CHARS)
        self._text = self._text[self._position - history :] + text
        self._position = history

    def read(self, flush: Flush | None) -> Item | None:
        """None when more text is needed. Only half a direction waits for it beyond a `flush`."""
        if self._found:
            return self._found.popleft()
        if self._position == len(self._text) and not (flush or self._hidden or self._revealed.chars):
            return None
        prose, final, self._flush = "", flush is not None, flush
        for _ in range(_CONSTRUCTS_PER_READ):
            item = self._step(final and not self._revealed.chars)
            if item is None and self._revealed.chars:
                self.feed(self._revealed.take())
                break
            if item is None:
                if final and not prose:
                    self._missing_closers.clear()
                return prose or None
            if isinstance(item, Break):
                self._found.append(item)
            else:
                prose += item
            if self._found:
                break
        return prose

    def _step(self, final: bool) -> str | Break | None:
        if self._hidden:
            return self._skip(self._hidden, final)
        if self._position == len(self._text):
            return None
        start, end = self._position, self._end_of_silence(len(self._text))
        if self._silent_chars >= _KEPT_SILENT_CHARS:
            if skipped := self._skip_to(self._end_of_silence(max(start, end - _KEPT_SILENT_CHARS))):
                return skipped
            if not final and syntax.SILENT_STRETCH_UNDECIDED.match(self._text, end):
                return None
        item = self._read_next(final)
        self._silent_chars = self._silent_chars + self._position - start if self._position <= end else 0
        return item

    def _read_next(self, final: bool) -> str | Break | None:
        if self._at_line_start:
            return self._start_line(final)
        construct = syntax.INLINE_START.search(self._text, self._position)
        end = construct.start() if construct else len(self._text)
        if end > self._position:
            item: str | Break | None = self._text[self._position : end]
            self._position = end
        else:
            item = self._read_construct(final)
        if isinstance(item, str) and not self._at_line_start:
            self._note_prose(item)
        return item

    def _end_of_silence(self, limit: int) -> int:
        stretch = self._silent_stretch.match(self._text, self._position, limit)
        assert stretch  # it may be empty
        return stretch.end()

    def _skip_to(self, end: int) -> str | Break:
        skipped, self._position = self._text[self._position : end], end
        return PARAGRAPH if skipped.count("\n") > 1 or "</" in skipped or "<b" in skipped else skipped and " "

    def _hide(self, closer: str) -> None:
        if closer not in self._missing_closers:
            self._hidden = _Hidden(closer)

    def _skip(self, hidden: _Hidden, final: bool) -> str | None:
        found = re.compile(hidden.closer).search(self._text, self._position)
        if found and (final or found.end() < len(self._text)):
            self._position, self._hidden = found.end(), None
            if hidden.is_code:
                self._line_kind = "heading"  # the announcement is a paragraph of its own
                return self._phrases.code_block + " "
            return " "
        end = len(self._text) if final else max(self._position, len(self._text) - _LONGEST_CLOSER_CHARS)
        hidden.text.write(self._text[self._position : end])
        self._position = end
        if not final:
            return None
        self._revealed.push(hidden.text.getvalue())
        self._text, self._position, self._hidden = "", 0, None
        if hidden.is_code:
            self._spoken_fence = hidden.closer
        else:
            self._missing_closers.add(hidden.closer)
        return " "

    def _pass_fence(self, line: re.Match[str]) -> None:
        if self._spoken_fence:
            if re.compile(self._spoken_fence).search(self._text, line.start(), line.end() + 1):
                self._spoken_fence = ""
        elif line["marker"]:
            closer = line["marker"] + r"(?!\S)"
            if (line["label"] or "").lower() in syntax.PROSE_FENCES or not self._phrases.code_block:
                self._spoken_fence = closer
            else:
                self._hidden = _Hidden(closer, is_code=True)

    def _start_line(self, final: bool) -> str | Break | None:
        if not final and syntax.LINE_START_UNDECIDED.match(self._text, self._position):
            return None
        start = self._line_start.match(self._text, self._position)
        assert start  # the last alternative is empty
        kind = start.lastgroup or "text"
        self._position = start.end()
        if kind == "numbered" and not self._may_start_list():
            kind = "text"  # a wrapped line that happens to start with "12. "

        pause: Break | None = PARAGRAPH
        match kind:
            case "text":
                pause = self._soft_break(indented=bool(start[0]))
            case "bullet" | "numbered" | "row":
                pause = LINE
            case "rule" if "|" in start[kind]:
                pause = LINE
            case "fence" | "rule":
                self._pass_fence(start)
        self._in_list = kind in ("bullet", "numbered") or (self._in_list and pause is None)
        self._line_kind, self._line_chars, self._line_tail = kind, 0, ""
        self._at_line_start = self._in_code = False
        return pause or ""

    def _may_start_list(self) -> bool:
        if self._in_list or self._line_kind != "text":
            return True
        return self._text.startswith(("1.", "1)", "**1"), self._position) or self._line_tail.rstrip().endswith(
            (":", ".")
        )

    def _soft_break(self, *, indented: bool) -> Break | None:
        """A lone line break is a space in wrapped prose, but a boundary in an address or a list of facts."""
        tail = self._line_tail.rstrip()
        first = self._text[self._position : self._position + 1]
        if not tail or first.islower() or self._director.in_document:
            return None
        if self._line_chars > _LONGEST_WRAPPED_LINE and _SENTENCE_END.search(tail):
            return PARAGRAPH
        if _MID_PHRASE.search(tail) or (self._in_list and indented):
            return None
        is_wrapped = _SHORTEST_WRAPPED_LINE <= self._line_chars <= _LONGEST_WRAPPED_LINE
        return LINE if self._in_list or tail.endswith(":") or not is_wrapped else None

    def _read_construct(self, final: bool) -> str | Break | None:
        if not final and syntax.INLINE_UNDECIDED.match(self._text, self._position):
            return None
        if (first := self._text[self._position]) in "<[" or (first in "&]" and self._director.in_document):
            directed = self._read_direction(final)
            if directed is not False:
                return directed
        found = self._inline.match(self._text, self._position)
        assert found  # the last alternative is any character
        self._position = found.end()
        match found.lastgroup:
            case "newline":
                self._at_line_start = True
                return {"heading": PARAGRAPH, "row": LINE}.get(self._line_kind, " ")
            case "hyphen":
                self._line_chars = _SHORTEST_WRAPPED_LINE  # the text is evidently wrapped
                if _SUSPENDED.search(self._line_tail) and _CONJUNCTION.match(self._text, self._position):
                    return "- "
                is_compound = _COMPOUND_HEAD.search(self._line_tail) or _COMPOUND_TAIL.match(self._text, self._position)
                return "-" if is_compound and found[0][0] != "\xad" else ""
            case "pause":
                return requested_break(found[0])
            case "spell":
                return spell(html.unescape(found["spelled"]), self._phrases)
            case "direction":
                return " "
            case "tag":
                return self._read_tag(found)
            case "comment" if not self._in_code:
                self._hide("-->")
            case "autolink":
                return found["address"]
            case "entity":
                return clean(html.unescape(found[0])).replace("\n", " ").replace("\xad", "")
            case "code":
                self._in_code = not self._in_code
            case "cell":
                self._line_kind = "row"
                return " | "
            case "citation" if self._in_code or _NUMBER_CUE.search(self._line_tail):
                return " " + found[0][1:-1]
            case "sign":
                return self._read_sign(found[0])
            case "control":
                return " "
            case "bracket" if found[0] == "[" and self._line_tail[-1:].isalnum():
                return " "
            case "literal" | "other":
                return found[0]
        return ""

    def _read_direction(self, final: bool) -> str | Literal[False] | None:
        """False if no model's own tag and no direction starts here."""
        more = bool(self._flush and self._flush.more)
        found = self._director.read(
            self._text, self._position, self._line_tail, final=final, more=more, is_quoted=self._in_code
        )
        if found is None or found is UNFINISHED:
            return None if found else False
        self._position, items = found
        for item in items:
            if isinstance(item, Hide):
                self._hide(item.closer)
            elif item:
                self._found.append(item)
            if isinstance(item, Break):
                self._line_chars, self._line_tail = 0, ""
            elif isinstance(item, str | Insert):
                self._note_prose(item if isinstance(item, str) else item.written)
        return ""

    def _note_prose(self, prose: str) -> None:
        self._line_chars += len(prose)
        self._line_tail = (self._line_tail + prose)[-_TAIL_CHARS:]

    def _read_sign(self, sign: str) -> str:
        """A picture is decoration, unless it stands where a word would."""
        if sign == "✖" and self._line_tail.rstrip()[-1:].isdigit():
            return "×"
        if sign in TICKS + CROSSES:
            if self._line_tail.rstrip().endswith(("|", ":")) and _CELL_END.match(self._text, self._position):
                return f" {self._phrases.tick if sign in TICKS else self._phrases.cross} "
            return " "
        if sign in "⭐★":
            return "★" if _RATING_CUE.search(self._line_tail) else " "
        return "♥" if _LOVER.search(self._line_tail) else " "

    def _read_tag(self, tag: re.Match[str]) -> str | Break:
        if self._in_code or not (self._director.in_document or tags.is_markup(tag, self._line_tail)):
            self._position = tag.start() + 1
            return "<"
        name = tag["name"].lower()
        opens = not (tag["closing"] or tag[0].endswith("/>"))
        # Only between sentences: "put it between <script>" is about the tag.
        if name in tags.HIDDEN and opens and (tag["attributes"] or self._line_tail.rstrip()[-1:] in ".!?。！？"):
            self._hide(f"(?i)</{name}>")
        if name in tags.CELL:
            return " | "
        if name in tags.BLOCK or name in tags.LINE:
            self._line_chars, self._line_tail = 0, ""
            return LINE if name in tags.LINE else PARAGRAPH
        return "" if name in tags.KNOWN else " "
