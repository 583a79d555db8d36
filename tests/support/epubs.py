"""Small EPUBs, made to order."""

import io
import zipfile
from html import escape

from PIL import Image

CONTAINER = """<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles>
<rootfile full-path="OPS/book.opf" media-type="application/oebps-package+xml"/></rootfiles></container>"""
PACKAGE = """<package xmlns="http://www.idpf.org/2007/opf" xmlns:opf="http://www.idpf.org/2007/opf">
<metadata xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:title>Fog &amp; Ferry</dc:title>
<dc:creator id="a">Zoë Li</dc:creator><dc:creator id="b" {}>A Translator</dc:creator>{}</metadata>
<manifest>{}</manifest><spine>{}</spine></package>"""


def picture(kind="JPEG"):
    Image.new("RGB", (6, 8), "navy").save(file := io.BytesIO(), kind)
    return file.getvalue()


def page(body):
    names = 'xmlns="http://www.w3.org/1999/xhtml" xmlns:epub="http://www.idpf.org/2007/ops"'
    return f'<?xml version="1.0"?>\n<html {names}><head><title/><style>p {{}}</style></head><body>{body}</body></html>'


def epub(bodies, contents=None, *, version=3, files=None, compression=zipfile.ZIP_DEFLATED):
    """`contents` are links and titles, each nested in the one before. `files` replace its own; None removes one."""
    contents = [(f"{name}.xhtml", name.upper()) for name in bodies] if contents is None else contents
    items = [f'<item id="{name}" href="text/{name}.xhtml" media-type="application/xhtml+xml"/>' for name in bodies]
    if version == 3:
        links = "".join(f'<ol><li><a href="text/{link}">{escape(title)}</a>' for link, title in contents)
        listing = page(f'<nav epub:type="toc">{links}{"</li></ol>" * len(contents)}</nav>')
        about = "", '<meta refines="#b" property="role">trl</meta>'
        items += ['<item id="toc" href="toc" properties="nav"/><item id="art" href="art" properties="cover-image"/>']
    else:
        point = '<navPoint><navLabel><text>{}</text></navLabel><content src="text/{}"/>'
        points = "".join(point.format(escape(title), link) for link, title in contents) + "</navPoint>" * len(contents)
        listing = f'<ncx xmlns="http://www.daisy.org/z3986/2005/ncx/"><navMap>{points}</navMap></ncx>'
        about = 'opf:role="trl"', '<meta name="cover" content="art"/>'
        items += ['<item id="toc" href="toc" media-type="application/x-dtbncx+xml"/>']
        items += ['<item id="art" href="art" media-type="image/jpeg"/>']
    spine = "".join(f'<itemref idref="{name}"/>' for name in bodies)
    members = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": CONTAINER,
        "OPS/book.opf": PACKAGE.format(*about, "".join(reversed(items)), spine),
        "OPS/toc": listing,
        "OPS/art": picture(),
        **{f"OPS/text/{name}.xhtml": page(body) for name, body in bodies.items()},
        **(files or {}),
    }
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        for name, content in members.items():
            if content is not None:
                archive.writestr(name, content)
    return file.getvalue()
