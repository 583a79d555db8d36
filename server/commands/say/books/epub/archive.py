"""The files inside an EPUB, within limits that no real book comes near."""

import codecs
import posixpath
import re
import unicodedata
import zipfile
import zlib
from html.entities import html5
from typing import IO, Any, TypeAlias
from urllib.parse import unquote

from lxml import etree

from evenvox.engine.errors import SetupError

Element: TypeAlias = etree._Element

MAX_FILE_BYTES, MAX_BOOK_BYTES = 2**24, 2**26
MAX_TAGS = 1_000_000
MAX_RATIO, FREE_BYTES = 100, 2**20  # prose shrinks to a third, and markup to a tenth

_FONT_OBFUSCATION = ("http://www.idpf.org/2008/embedding", "http://ns.adobe.com/pdf/enc#RC")
_LICENCES = {"META-INF/rights.xml", "META-INF/sinf.xml", "META-INF/license.lcpl", "rights.xml"}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError, OSError)

_ENCODING = re.compile(rb"""(?:<\?xml[^<>]*encoding|<meta[^<>]*charset)=["']?([\w-]+)""")
# Some names mean a wider set. Python's own codecs mean nothing: they can take hours, or give lone surrogates.
_AS_IN_BROWSERS = {"iso8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932"} | dict.fromkeys(
    ("ascii", "idna", "punycode", "raw-unicode-escape", "unicode-escape", "utf-7"), "utf-8"
)
_PROLOGUE = re.compile(r"<\?xml[^<>]*+>|<!DOCTYPE[^<>\[]*+(?:\[[^\]]{0,20000}+\]\s*+)?>", re.IGNORECASE)
_DECLARED_ENTITY = re.compile(r"<!ENTITY\s+(\S+)")
_NAMED_CHARACTER = re.compile(r"&(\w{2,32};)")
_SELF_CLOSED = re.compile(r"<(?!br\b)([\w:]++)([^<>]*)/>")
_UNTRUSTING: dict[str, Any] = {"no_network": True, "remove_comments": True, "remove_pis": True, "encoding": "utf-8"}


class Archive:
    def __init__(self, file: IO[bytes], name: str) -> None:
        self._name = name
        self._bytes = self._packed_bytes = self._tags = 0
        try:
            self._zip = zipfile.ZipFile(file)
        except _DAMAGE:
            raise self.damaged("it is not a whole ZIP file") from None
        self._members = {_loosely(unquote(_as_utf8(member))): member for member in self._zip.infolist()}
        self._members |= {member.filename: member for member in self._zip.infolist()}
        self._encrypted: set[str] = set()
        if self.has("META-INF/encryption.xml"):
            for entry in self.tree("META-INF/encryption.xml").iter("{*}EncryptedData"):
                if not any(each.get("Algorithm") in _FONT_OBFUSCATION for each in entry.iter("{*}EncryptionMethod")):
                    self._encrypted |= {
                        resolve("", each.get("URI", ""))[0] for each in entry.iter("{*}CipherReference")
                    }

    def has(self, path: str) -> bool:
        return path in self._members or _loosely(path) in self._members

    def read(self, path: str) -> bytes:
        if not (member := self._members.get(path) or self._members.get(_loosely(path))):
            raise self.damaged(f"{path[:100]!r} is missing")
        if path in self._encrypted or member.flag_bits & 1:
            raise self._protected()
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others unpack without a limit
            raise self.damaged(f"{path[:100]!r} is compressed in a way that EPUB does not allow")
        if member.file_size > MAX_FILE_BYTES:
            raise self.too_large(f"{path[:100]!r} unpacks to over {MAX_FILE_BYTES >> 20} MiB")
        self._bytes, self._packed_bytes = self._bytes + member.file_size, self._packed_bytes + member.compress_size
        if self._bytes > MAX_BOOK_BYTES:
            raise self.too_large(f"its text unpacks to over {MAX_BOOK_BYTES >> 20} MiB")
        if self._bytes > FREE_BYTES + MAX_RATIO * self._packed_bytes:
            raise self.too_large(f"it unpacks to over {MAX_RATIO} times its size")
        try:
            with self._zip.open(member) as file:
                return file.read(member.file_size + 1)  # with a size, no more than that is ever unpacked
        except _DAMAGE:
            raise self.damaged(f"{path[:100]!r} cannot be unpacked") from None

    def tree(self, path: str) -> Element:
        """The parser never sees a DTD, so it has no entity to expand and nothing to fetch."""
        text = self._text(path)
        self._tags += text.count("<") - text.count("</") + text.count("=") // 4
        if self._tags > MAX_TAGS:
            raise self.too_large(f"it has over {MAX_TAGS:,} tags")
        if any(f"{name};" not in html5 for name in _DECLARED_ENTITY.findall(text)):
            raise SetupError(f"cannot read {self._name}: {path[:100]!r} declares XML entities, which are not resolved")
        text = _NAMED_CHARACTER.sub(_as_numbers, _PROLOGUE.sub("", text))
        try:
            return etree.fromstring(text.encode(), etree.XMLParser(resolve_entities=False, **_UNTRUSTING))
        except etree.XMLSyntaxError:
            if not re.search("<(?:html|body|p)[ >]", text, re.IGNORECASE):
                raise self.damaged(f"{path[:100]!r} is not well-formed XML") from None
        # Many books' pages are really HTML, and e-readers show them.
        parser = etree.HTMLParser(**_UNTRUSTING)
        root = etree.fromstring(_SELF_CLOSED.sub(r"<\1\2></\1>", text).encode(), parser)
        if root is None or parser.error_log.filter_from_fatals():
            raise self.damaged(f"{path[:100]!r} cannot be read to its end")
        return root

    def damaged(self, cause: str) -> SetupError:
        return SetupError(f"{self._name} is damaged or not an EPUB: {cause}")

    def too_large(self, cause: str) -> SetupError:
        return SetupError(f"{self._name} is too large for a book: {cause}")

    def _protected(self) -> SetupError:
        return SetupError(f"{self._name} is protected by DRM or a password, so its text cannot be read")

    def _text(self, path: str) -> str:
        data = self.read(path)
        declared = _ENCODING.search(data, 0, 1024)
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        encoding = "utf-16" if is_wide else declared[1].decode() if declared else "utf-8"
        try:
            codec = codecs.lookup(encoding).name
            return data.decode(_AS_IN_BROWSERS.get(codec, codec)).removeprefix("\ufeff")
        except (UnicodeError, LookupError):
            if any(map(self.has, _LICENCES)):  # some shops encrypt without saying which files
                raise self._protected() from None
            raise self.damaged(f"{path[:100]!r} is not {encoding} text") from None


def resolve(source: str, reference: str) -> tuple[str, str]:
    """The path in the archive and the id that a reference in the file `source` names."""
    path, _, fragment = reference.strip().partition("#")
    path = posixpath.normpath(posixpath.join(posixpath.dirname(source), unquote(path))).lstrip("/") if path else source
    return path, unquote(fragment)


def name_of(element: Element) -> str:
    """Without its namespace."""
    return element.tag.rpartition("}")[2].rpartition(":")[2].lower()


def roles_of(element: Element) -> set[str]:
    """What its `epub:type`, ARIA role and classes say that it is."""
    keys = ("{http://www.idpf.org/2007/ops}type", "epub:type", "role", "class")
    return {word.removeprefix("doc-") for key in keys for word in element.get(key, "").lower().split()}


def text_of(element: Element) -> str:
    return " ".join("".join(map(str, element.itertext())).split())


def _as_utf8(member: zipfile.ZipInfo) -> str:
    """An EPUB's names are always that, though many ZIP tools do not mark them so."""
    is_marked = member.flag_bits & 0x800
    return member.filename if is_marked else member.filename.encode("cp437", "replace").decode(errors="replace")


def _loosely(path: str) -> str:
    """Books made on Windows or a Mac get the case and the accents of their own files' names wrong."""
    return unicodedata.normalize("NFC", path).casefold()


def _as_numbers(entity: re.Match[str]) -> str:
    return "".join(f"&#{ord(character)};" for character in html5.get(entity[1], "")) or entity[0]
