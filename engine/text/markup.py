"""Reads Markdown, HTML and line layout as they arrive, leaving prose and the breaks in it."""

import html
import re
from collections.abc import Sequence

from . import syntax
from .characters import FIRST_STAND_IN, clean
from .pauses import LINE, PARAGRAPH, Break, requested_break

_CONSTRUCTS_PER_READ = 32
_SHORTEST_WRAPPED_LINE = 45
_LONGEST_WRAPPED_LINE = 120
_TAIL_CHARS = 24
_LOOKBEHIND_CHARS = 8

_MID_PHRASE = re.compile(
    r"(?:[.,;]|\b(?i:an?|the|of|to|in|on|at|by|for|from|with|and|or|but|as|that|is|was|said|when|if))$"
)
_SENTENCE_END = re.compile(r"(?:\w{4}[.!?]|[。！？])[\"'”’」]?$")
# Words whose hyphen belongs to them, and not to the typesetter.
_COMPOUND_HEAD = re.compile(
    r"\b(?i:well|self|half|ill|non|high|long|left|right|(?:twen|thir|for|fif|six|seven|eigh|nine)ty)$|-\w+$"
)


class MarkupReader:
    def __init__(self, *, verbatim: bool, keep_tags: Sequence[str]) -> None:
        self._line_start = syntax.VERBATIM_LINE_START if verbatim else syntax.LINE_START
        self._inline = syntax.VERBATIM_INLINE if verbatim else syntax.INLINE
        self._keep_tags = keep_tags
        self._text = ""
        self._position = 0
        self._skip_to = ""  # the end of a code fence or hidden element
        self._at_line_start = True
        self._line_kind = "blank"
        self._line_chars = 0
        self._line_tail = ""
        self._in_list = False
        self._in_code = False
        self._break: Break | None = None  # found behind prose that had to be returned first

    @property
    def unread(self) -> str:
        return "" if self._skip_to else self._text[self._position :]

    def feed(self, text: str) -> None:
        history = min(self._position, _LOOKBEHIND_CHARS)
        self._text = self._text[self._position - history :] + text
        self._position = history

    def read(self, *, final: bool) -> str | Break | None:
        """Some prose or a break; None when more text is needed. `final` says that none is coming."""
        if self._break:
            pause, self._break = self._break, None
            return pause
        prose = ""
        for _ in range(_CONSTRUCTS_PER_READ):
            item = self._step(final) if self._position < len(self._text) else None
            if item is None:
                return prose or None
            if isinstance(item, Break):
                self._break = item
                break
            prose += item
        return prose

    def _step(self, final: bool) -> str | Break | None:
        if self._skip_to:
            return self._skip()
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
            self._line_chars += len(item)
            self._line_tail = (self._line_tail + item)[-_TAIL_CHARS:]
        return item

    def _skip(self) -> str | None:
        found = self._text.find(self._skip_to, self._position)
        if found < 0:
            self._position = max(self._position, len(self._text) - len(self._skip_to))
            return None
        self._position = found + len(self._skip_to)
        self._at_line_start, self._skip_to = self._skip_to == "\n", ""
        return " "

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
            case "fence":
                self._skip_to = start[kind]
            case "definition":
                self._skip_to = "\n"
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
        if not tail or first.islower():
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
        for index, tag in enumerate(self._keep_tags):
            if self._text.startswith(tag, self._position):
                self._position += len(tag)
                return chr(FIRST_STAND_IN + index)
        found = self._inline.match(self._text, self._position)
        assert found  # the last alternative is any character
        self._position = found.end()
        match found.lastgroup:
            case "newline":
                self._at_line_start = True
                return {"heading": PARAGRAPH, "row": LINE}.get(self._line_kind, " ")
            case "hyphen":
                self._line_chars = _SHORTEST_WRAPPED_LINE  # the text is evidently wrapped
                return "-" if found[0][0] != "\xad" and _COMPOUND_HEAD.search(self._line_tail) else ""
            case "pause":
                return requested_break(found[0])
            case "tag":
                return self._read_tag(found)
            case "comment" if not self._in_code:
                self._skip_to = "-->"
            case "autolink":
                return found["address"]
            case "entity":
                return clean(html.unescape(found[0])).replace("\n", " ").replace("\xad", "")
            case "code":
                self._in_code = not self._in_code
            case "cell":
                self._line_kind = "row"
                return " | "
            case "citation" if self._in_code:
                return " " + found[0][1:-1]
            case "control":
                return " "
            case "bracket" if found[0] == "[" and self._line_tail[-1:].isalnum():
                return " "
            case "literal" | "other":
                return found[0]
        return ""

    def _read_tag(self, tag: re.Match[str]) -> str | Break:
        name, attributes = tag["name"].lower(), (tag["attributes"] or "").strip()
        has_values = "=" in attributes and not attributes.startswith("=")
        is_markup = tag["closing"] or has_values or attributes == "/"
        if self._in_code or not (is_markup or (not attributes and name in syntax.KNOWN_TAGS)):
            # "<your name here>" and "a<b and c>d" are prose.
            self._position = tag.start() + 1
            return "<"
        # Only at the start of a line: "the <script> tag" must not silence all that follows.
        if name in syntax.HIDDEN_TAGS and not (tag["closing"] or attributes.endswith("/") or self._line_tail.strip()):
            self._skip_to = f"</{tag['name']}>"
        if name in syntax.CELL_TAGS:
            return " | "
        if name in syntax.BLOCK_TAGS or name in syntax.LINE_TAGS:
            self._line_chars, self._line_tail = 0, ""
            return LINE if name in syntax.LINE_TAGS else PARAGRAPH
        return "" if name in syntax.KNOWN_TAGS else " "
