"""A book's XHTML as lines of prose, and the line at which each id stands."""

import re
from itertools import islice

from evenvox.server.commands.say.books.boilerplate import PAGE_NUMBER
from evenvox.server.commands.say.books.epub.archive import Element, name_of, roles_of
from evenvox.server.commands.say.books.epub.package import Place

RULE = "* * *"

_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_PARAGRAPHS = _HEADINGS | {
    "address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "div", "dl", "dt",
    "figcaption", "figure", "footer", "header", "hgroup", "hr", "li", "main", "nav", "ol", "p", "pre", "section",
    "summary", "table", "text", "tr", "ul",
}  # fmt: skip
_UNSEEN = {
    "head", "title", "script", "style", "template", "desc", "metadata", "rt", "rp", "annotation", "annotation-xml",
    "audio", "video",
}  # fmt: skip
_NAVIGATION = {"toc", "landmarks", "page-list", "pagelist", "loi", "lot"}
# The standard's names, then the classes of Project Gutenberg, Pandoc and publishers.
_NOTE_MARKERS = {"noteref", "backlink", "referrer", "fnanchor", "footnote-ref", "footnoteref", "footnote-back"}
_PAGE_MARKERS = {"pagebreak", "pagenum", "pageno", "page-number", "pagenumber", "linenum", "x-ebookmaker-pageno"}
# A class of such a name may also start a new page at a heading or a paragraph.
_PAGE_LABEL = re.compile(r"\W*(?:(?:pages?|pg|p|seite|s)\.?\s*)?(?:[a-z]?-?\d[\d\W]*[a-z]?|[ivxlcdm]*)\W*", re.I)
_LONGEST_LINK_CHARS = 120  # a longer line is prose, such as a note that links back to its place
_LONGEST_MARKER_CHARS = 20  # anything longer wraps the page's text by mistake
_NOTE_LINK = re.compile(r"[\[({](?:\d{1,4}|[A-Za-z]|[*†‡]+)[\])}]|[*†‡§¶↩↑\ufe0e\ufe0f]+|[⁰¹²³⁴-⁹]+")
_NOTE_NUMBER = re.compile(r"(?<=[^\W\d_][.,;:!?])\[\d{1,3}\]|(?<=[.,!?][\"”’])\[\d{1,3}\]")
_NOT_DISPLAYED = re.compile(r"display\s*:\s*none")
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


class Pages:
    def __init__(self) -> None:
        self.lines: list[str] = []
        """An empty one ends a paragraph."""
        self.places: dict[Place, int] = {}
        self.linked: set[int] = set()
        """The lines that have a link to somewhere in the book."""
        self.only_links: set[int] = set()
        """Those with no other words."""
        self.headings: dict[int, int] = {}
        """Each one's level, by its line."""
        self._path = ""
        self._pieces: list[str] = []
        self._has_words = self._has_unlinked_words = False
        self._open_links = 0

    def add(self, path: str, root: Element) -> None:
        self._path, self.places[path, ""] = path, len(self.lines)
        self._read(root, keeps_lines=False)
        self._end_paragraph()

    def _read(self, element: Element, keeps_lines: bool) -> None:
        """The parser allows no more depth than Python's stack does."""
        name = name_of(element)
        if _is_left_out(element, name):
            for each in element.iter():
                self._note_place(each)
            return
        self._divide(name)
        self._note_place(element)
        if name in _HEADINGS:
            self.headings[len(self.lines)] = int(name[1])
        elif name == "hr":
            self._write(RULE)
        elif name in ("td", "th") and self._has_words and _short_text(element) != "":
            while not (cell := self._pieces.pop().rstrip()):
                pass
            self._pieces += [cell, ", " if cell[-1].isalnum() else " "]
        elif name == "img" and len(initial := element.get("alt", "").strip("\"“‘'")) == 1:
            self._write(initial)  # a drop capital
        elif name == "sup" and not len(element) and (element.text or "").isdecimal():
            element.text = (element.text or "").translate(_RAISED)  # the text reader tells a power from a note
        keeps_lines |= name == "pre"
        is_link = name == "a" and ":" not in element.get("href", ":")
        self._open_links += is_link
        self._write(element.text, keeps_lines)
        for child in element:
            self._read(child, keeps_lines)
            self._write(child.tail, keeps_lines)
        self._open_links -= is_link
        if name != "br":
            self._divide(name)

    def _note_place(self, element: Element) -> None:
        if anchor := element.get("id") or element.get("name"):
            self.places.setdefault((self._path, anchor), len(self.lines))

    def _write(self, text: str | None, keeps_lines: bool = False) -> None:
        for number, piece in enumerate((text or "").split("\n") if keeps_lines else [text or ""]):
            if number:
                self._divide("br")
            self._pieces.append(piece)
            if piece.strip():
                self._has_words = True
                if self._open_links:
                    self.linked.add(len(self.lines))
                else:
                    self._has_unlinked_words |= any(map(str.isalpha, piece))

    def _divide(self, name: str) -> None:
        if name in _PARAGRAPHS or (name == "br" and not self._has_words):
            self._end_paragraph()
        elif name == "br":
            self._end_line()

    def _end_line(self) -> None:
        if self._has_words and (line := _NOTE_NUMBER.sub("", PAGE_NUMBER.sub("", "".join(self._pieces))).split()):
            number, text = len(self.lines), " ".join(line)
            if number in self.linked and not self._has_unlinked_words and len(text) <= _LONGEST_LINK_CHARS:
                self.only_links.add(number)
            self.lines.append(text)
        else:
            self.linked.discard(len(self.lines))
        self._pieces, self._has_words, self._has_unlinked_words = [], False, False

    def _end_paragraph(self) -> None:
        self._end_line()
        if self.lines and self.lines[-1]:
            self.lines.append("")


def _short_text(element: Element) -> str | None:
    """None if it is too long for a marker. It stops reading there, since such elements may be nested."""
    if next(islice(element.iter(), _LONGEST_MARKER_CHARS, None), None) is not None:
        return None
    text = ""
    for piece in element.itertext():
        if len(text := text + str(piece).strip()) > _LONGEST_MARKER_CHARS:
            return None
    return text


def _is_left_out(element: Element, name: str) -> bool:
    if name in _UNSEEN:
        return True
    if not element.attrib:
        return False
    roles = roles_of(element)
    if element.get("hidden") is not None or _NOT_DISPLAYED.search(element.get("style", "")):
        return True
    if "pg-boilerplate" in roles or (name == "nav" and roles & _NAVIGATION):
        return True
    if roles & _NOTE_MARKERS:
        return _short_text(element) is not None
    if roles & _PAGE_MARKERS and name not in _HEADINGS:
        label = _short_text(element)
        return label is not None and bool(_PAGE_LABEL.fullmatch(label))
    if name != "a" or "#" not in element.get("href", "") or not (text := _short_text(element)) or len(text) > 6:
        return False
    is_raised = any(each is not None and name_of(each) == "sup" for each in (element.getparent(), *element))
    return is_raised or bool(_NOTE_LINK.fullmatch(text))
