"""What an EPUB says about itself: its pages in order, its table of contents, its title, authors and cover."""

import io
from collections.abc import Iterator
from typing import NamedTuple

from evenvox.clients.files.tags import Cover
from evenvox.engine.errors import SetupError
from evenvox.server.commands.say.books.book import as_title
from evenvox.server.commands.say.books.epub.archive import Archive, Element, name_of, resolve, roles_of, text_of

_MAX_COVER_PIXELS = 25_000_000

Place = tuple[str, str]
"""A file, and an id in it or nothing."""


class Entry(NamedTuple):
    place: Place
    title: str


class _Item(NamedTuple):
    path: str
    media_type: str
    properties: list[str]


class Package:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        rootfile = archive.tree("META-INF/container.xml").find(".//{*}rootfile")
        if rootfile is None:
            raise archive.damaged("it names no package")
        self._path = resolve("", rootfile.get("full-path", ""))[0]
        self._root = archive.tree(self._path)
        self._items = {
            item.get("id"): _Item(self._place(item)[0], item.get("media-type", ""), item.get("properties", "").split())
            for item in self._root.iter("{*}item")
        }
        self.set_aside: list[str] = []
        """What `pages` left out that may have text of the book's own."""
        try:
            self.entries, self.has_bad_contents = self._entries(), False
        except SetupError:  # if the whole book is at fault, its pages will say so
            self.entries, self.has_bad_contents = [], True

    @property
    def title(self) -> str:
        return next((as_title(text_of(title)) for title in self._root.iter("{*}title")), "")

    @property
    def author(self) -> str:
        """Translators and illustrators may be creators too."""
        metas = (meta for meta in self._root.iter("{*}meta") if meta.get("property") == "role")
        roles = {(meta.get("refines", "")[1:], text_of(meta)) for meta in metas}
        with_roles = {creator for creator, _ in roles}
        creators = list(self._root.iter("{*}creator"))
        authors = [
            creator
            for creator in creators
            if creator.get("{http://www.idpf.org/2007/opf}role", "aut") == "aut"
            and (creator.get("id") not in with_roles or (creator.get("id"), "aut") in roles)
        ]
        return as_title(", ".join(map(text_of, authors or creators)))

    def pages(self) -> list[str]:
        """In reading order. One that is outside that order, such as pop-up notes, counts if the contents list it."""
        listed, paths = {entry.place[0] for entry in self.entries}, []
        for reference in self._root.iter("{*}itemref"):
            if not (item := self._items.get(reference.get("idref"))):
                raise self._archive.damaged(f"its page {reference.get('idref', '')[:100]!r} has no file")
            is_picture = item.media_type.startswith("image/") and "svg" not in item.media_type
            if not is_picture and (reference.get("linear") != "no" or item.path in listed):
                paths.append(item.path)
            elif not (is_picture or "nav" in item.properties or "cover" in item.path.lower()):
                self.set_aside.append(item.path)
        if not paths:
            raise self._archive.damaged("it lists no pages")
        return list(dict.fromkeys(paths))

    def guide(self, kind: str) -> list[Place]:
        return [self._place(each) for each in self._root.iter("{*}reference") if each.get("type") == kind]

    def cover(self) -> Cover | None:
        """Raises `OSError` or `ValueError` if it is there and is no picture that players show."""
        from PIL import Image

        if not (path := next(filter(self._archive.has, self._cover_paths()), None)):
            return None
        data = self._archive.read(path)
        try:
            picture = Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "GIF", "WEBP"))
        except Image.DecompressionBombError:
            raise ValueError(path) from None
        if picture.width * picture.height > _MAX_COVER_PIXELS:
            raise ValueError(path)
        if picture.format not in ("JPEG", "MPO", "PNG"):
            picture.convert("RGB").save(converted := io.BytesIO(), "JPEG", quality=90)
            data = converted.getvalue()
        return Cover(data, "png" if picture.format == "PNG" else "mjpeg", *picture.size)

    def _cover_paths(self) -> Iterator[str]:
        yield from (item.path for item in self._items.values() if "cover-image" in item.properties)
        for meta in self._root.iter("{*}meta"):
            item = self._items.get(meta.get("content")) if meta.get("name") == "cover" else None
            if item and item.media_type.startswith("image/"):
                yield item.path
        for page, _ in self.guide("cover"):
            if page.endswith(("html", "htm")) and self._archive.has(page):
                for image in self._archive.tree(page).iter("{*}img", "{*}image"):
                    yield resolve(page, image.get("src") or image.get("{http://www.w3.org/1999/xlink}href", ""))[0]

    def _entries(self) -> list[Entry]:
        """Of every depth, from EPUB 3's navigation document or else EPUB 2's."""
        items = [item for item in self._items.values() if self._archive.has(item.path)]
        for path in [item.path for item in items if "nav" in item.properties][:1]:
            navs = (nav for nav in self._archive.tree(path).iter("{*}nav") if "toc" in roles_of(nav))
            if (nav := next(navs, None)) is not None and (entries := list(_links(nav, path))):
                return entries
        for path in [item.path for item in items if item.media_type == "application/x-dtbncx+xml"][:1]:
            return list(_points(self._archive.tree(path), path))
        return []

    def _place(self, element: Element) -> Place:
        return resolve(self._path, element.get("href", ""))


def _links(nav: Element, path: str) -> Iterator[Entry]:
    for link in nav.iter("{*}a"):
        if reference := link.get("href"):
            yield Entry(resolve(path, reference), as_title(text_of(link)))


def _points(ncx: Element, path: str) -> Iterator[Entry]:
    for point in ncx.iter("{*}navPoint"):
        parts = {name_of(part): part for part in point}
        if "content" in parts and "navlabel" in parts:
            yield Entry(resolve(path, parts["content"].get("src", "")), as_title(text_of(parts["navlabel"])))
