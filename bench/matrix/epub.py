"""The benchmark's book as an EPUB."""

import io
import re
import zipfile
from xml.sax.saxutils import escape

_CONTAINER = (
    '<container version="1.0" xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles>'
    '<rootfile full-path="book.opf" media-type="application/oebps-package+xml"/></rootfiles></container>'
)


def epub_of(book: str) -> bytes:
    """With a file for each chapter."""
    chapters = [chapter.split("\n\n") for chapter in re.split(r"\n\n(?=Chapter \d)", escape(book))]
    items = "".join(
        f'<item id="c{n}" href="{n}.xhtml" media-type="application/xhtml+xml"/>' for n in range(len(chapters))
    )
    spine = "".join(f'<itemref idref="c{n}"/>' for n in range(len(chapters)))
    package = f"<manifest>{items}</manifest><spine>{spine}</spine>"
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", "application/epub+zip", zipfile.ZIP_STORED)
        archive.writestr("META-INF/container.xml", _CONTAINER)
        archive.writestr("book.opf", f'<package xmlns="http://www.idpf.org/2007/opf" version="3.0">{package}</package>')
        for n, (title, *paragraphs) in enumerate(chapters):
            body = f"<h1>{title}</h1>" + "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
            archive.writestr(f"{n}.xhtml", f'<html xmlns="http://www.w3.org/1999/xhtml"><body>{body}</body></html>')
    return file.getvalue()
