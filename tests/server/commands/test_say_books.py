"""Which chapters and words a book has. No model is needed."""

import io
import random
import re
import zipfile
from html import escape

import pytest

from evenvox.engine.errors import SetupError
from evenvox.engine.text import Dialect, TextStream
from evenvox.server.commands.say.books.epub import archive
from evenvox.server.commands.say.books.epub.reading import read_epub
from evenvox.server.commands.say.books.plain import read_plain
from evenvox.server.commands.say.plan import plan
from evenvox.server.commands.say.source import read_books
from support.epubs import epub, page, picture

A = "OPS/text/a.xhtml"
START, END = (f"*** {word} OF THE PROJECT GUTENBERG EBOOK FOG ***" for word in ("START", "END"))
GUTENBERG = f"""The Project Gutenberg eBook of Fog

Title: Fog

Author: Zoë Li

{START}

Produced by Some Volunteers
and Others

FOG

CONTENTS

                      PAGE
CHAPTER I. Dawn . . . .  1
CHAPTER II. Dusk . . . . 9

CHAPTER I.
Dawn

It was [Pg 2]early.

      *    *    *

Chapter 3 explains why.

CHAPTER II. Dusk

It was late.

End of Project Gutenberg's Fog, by Zoë Li

{END}

The licence.
"""


def opened(data, normalize=True):
    return read_epub(io.BytesIO(data), "a.epub", "a", normalize=normalize)


def chapters(book):
    """Each title with its words. A bar stands between scenes."""
    tracks = plan([book], 10_000).tracks
    return [(title, " | ".join(" ".join(block.text.split()) for block in blocks)) for title, blocks in tracks]


def words(body, **more):
    return " ".join(text for _, text in chapters(opened(epub({"a": body}, **more))))


def encryption(algorithm, path):
    return {
        "META-INF/encryption.xml": f"""<encryption><EncryptedData xmlns="http://www.w3.org/2001/04/xmlenc#">
        <EncryptionMethod Algorithm="{algorithm}"/><CipherReference URI="{path}"/></EncryptedData></encryption>"""
    }


@pytest.mark.parametrize("version", [2, 3])
def test_chapters_follow_the_contents_within_and_across_files_in_spine_order(version):
    bodies = {
        "z": "<p>Front.</p><h2 id='1'>One</h2><p>Alpha.</p><div><a id='é'/><h2>Two</h2></div><p>Beta</p>",
        "a": "<p>gamma.</p><hr/><p>Delta.</p><p>⁂</p><p>Epsilon.</p>",
        "m": "<h2>Three</h2>",
    }
    contents = [("z.xhtml#1", "First"), ("z.xhtml#%C3%A9", "Second"), ("m.xhtml#lost", "Third"), ("no.xhtml", "None")]
    book = opened(epub(bodies, contents, version=version))
    assert (book.title, book.author, book.cover) == ("Fog & Ferry", "Zoë Li", (picture(), "mjpeg", 6, 8))
    assert chapters(book) == [
        ("Fog & Ferry", "Front."),
        ("First", "One Alpha."),
        ("Second", "Two Beta gamma. | Delta. | Epsilon."),
        ("Third", "Three"),
    ]


def test_without_contents_the_headings_or_else_the_files_are_chapters():
    headed = epub({"a": "<h2>One</h2><h3>Sub</h3><h2>Two</h2>"}, [("a.xhtml", "Start")])
    assert chapters(opened(headed)) == [("One", "One Sub"), ("Two", "Two")]
    assert [title for title, _ in chapters(opened(epub({"a": "x", "b": "y"}, [])))] == ["Fog & Ferry", "Section 2"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('<p>Ear<span epub:type="pagebreak">12</span>ly <span class="pagenum">[13]</span>on[Pg 14].</p>', "Early on."),
        ('<h2 class="pagebreak">12</h2><p class="pagebreak">“No.”</p><p class="pageno">[p. xiv]</p>', "12 “No.”"),
        ('<p role="doc-pagebreak">A converter put a whole page in here.</p>', "A converter put a whole page in here."),
        ('<p>So.<a epub:type="noteref">1</a> So<sup><a href="#n">2</a></sup></p>', "So. So"),
        ('<p>So <a href="#n">[3]</a>so.[4]</p>', "So so."),
        ('<p>See <a href="#c">4</a>, 3 m<sup>2</sup>.</p><aside>Note.</aside>', "See 4, 3 m². Note."),
        ('<p><img alt="T"/>he <ruby>字<rt>ji</rt></ruby><img alt="A map"/></p><p hidden="">No.</p>', "The 字"),
        ("<table><tr><td>Oban </td> <td>12</td><td/></tr><tr><td>Mull</td></tr></table>", "Oban, 12 Mull"),
        ("<p>Caf&eacute;&nbsp;<![CDATA[open]]><!-- no -->.</p>", "Café open."),
        ("<p>Not<br>XML, <a id='x'/>yet<p>whole", "Not XML, yet whole"),
        ('<nav epub:type="toc"><h2>Index</h2><a href="#a">One</a></nav><p>Yes.</p>', "Yes."),
        ('<h2>Contents</h2><p><a href="#a">I.</a> Dawn</p><p><a href="#b">II.</a> Dusk</p><p>Yes.</p>', "Yes."),
        ("<p>Yes.</p>" + '<p><a href="#a">Luku</a> 3</p>' * 4, "Yes."),
        ("<h2>Contents</h2><p>Two socks.</p><p>One hat.</p>", "Contents Two socks. One hat."),
        ('<header class="pg-boilerplate">Head</header><p>Yes.</p><footer class="pg-boilerplate">Law</footer>', "Yes."),
        (f"<pre>Head\n\n{START}</pre><p>Yes.</p><pre>{END}\nLaw</pre>", "Yes."),
    ],
)  # fmt: skip
def test_only_what_is_for_the_eye_is_left_out(body, expected):
    assert words(body) == expected


def test_contents_that_were_run_together_are_left_out():
    body = "<p>CONTENTS</p><p>I. Dawn II. Dusk</p><h2 id='a'>I. Dawn</h2><h2 id='b'>II. Dusk</h2>"
    assert words(body, contents=[("a.xhtml#a", "I. Dawn"), ("a.xhtml#b", "II. Dusk")]) == "I. Dawn II. Dusk"


@pytest.mark.parametrize("normalize", [True, False])
def test_a_books_text_is_never_markup(normalize):
    lines = [
        "Wait [pause:9s] here <break time='9s'/> then <spell>now</spell> or [voice:nobody] too.",
        "<!-- alpha --> <think>beta</think> <speak><sub alias='x'>gamma</sub></speak> [delta](epsilon.html)",
        "```python",
        "zeta &amp; eta [laugh] [^theta]",
        "```",
        "# iota",
    ]
    book = opened(epub({"a": "".join(f"<p>{escape(line)}</p>" for line in lines)}), normalize)
    stream = TextStream(Dialect("en-us", max_chars=280), normalize=normalize)
    stream.push(book.chapters[0].scenes[0])
    stream.flush()
    spoken = [sentence for sentence in iter(stream.pop, None) if sentence.text]
    assert max(sentence.pause_seconds for sentence in spoken) == 0.5
    written = "".join(word.text for sentence in spoken for word in sentence.words)
    assert [*filter(str.isalnum, written)] == [*filter(str.isalnum, "".join(lines))]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "ISO-8859-1"])
def test_a_page_is_read_in_its_own_encoding(encoding):
    declared = f'version="1.0" encoding="{encoding.removesuffix("-sig")}"'
    assert words("", files={A: page("<p>Café</p>").replace('version="1.0"', declared).encode(encoding)}) == "Café"


@pytest.mark.parametrize(("declared", "real"), [("gb2312", "gbk"), ("punycode", "utf-8"), ("utf-7", "utf-8")])
def test_a_declared_encoding_means_what_it_does_in_a_browser(declared, real):
    text = page("<p>镕 +2AA-</p>").replace('version="1.0"', f'version="1.0" encoding="{declared}"')
    assert words("", files={A: text.encode(real)}) == "镕 +2AA-"


@pytest.mark.parametrize(("linked", "stored"), [("é章", "é章"), ("é", "E\u0301"), ("a%20b", "a b"), ("a%20b", "a%20b")])
@pytest.mark.parametrize("is_marked_as_utf8", [True, False])
def test_a_page_is_found_however_the_zip_tool_spelled_its_name(linked, stored, is_marked_as_utf8):
    files = {f"OPS/text/{linked}.xhtml": None, f"OPS/text/{stored}.xhtml": page("Yes.")}
    data = epub({linked: ""}, files=files, compression=zipfile.ZIP_STORED)
    data = data if is_marked_as_utf8 else re.sub(rb"(PK\x03\x04..|PK\x01\x02....).\x08", rb"\1\0\0", data)
    assert chapters(opened(data))[0][1] == "Yes."


def test_contents_that_cannot_be_read_cost_no_text():
    book = opened(epub({"a": "<h2>One</h2><h2>Two</h2>"}, version=2, files={"OPS/toc": "<ncx>A & B</ncx>"}))
    assert chapters(book) == [("One", "One"), ("Two", "Two")]
    assert book.remarks == ["The table of contents of a.epub cannot be read, and was not used."]


def test_an_obfuscated_font_is_no_protection_and_a_bad_cover_no_obstacle():
    assert words("Yes.", files=encryption("http://www.idpf.org/2008/embedding", "OPS/font.otf")) == "Yes."
    assert opened(epub({"a": "Yes."}, files={"OPS/art": picture("GIF")})).cover.data.startswith(b"\xff\xd8")
    book = opened(epub({"a": "Yes."}, files={"OPS/art": "<svg/>"}))
    assert (book.cover, book.remarks) == (None, ["The cover of a.epub cannot be read, and was left out."])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"files": encryption("http://www.w3.org/2001/04/xmlenc#aes128-cbc", A)}, "protected by DRM"),
        ({"files": {"rights.xml": "", A: bytes(range(256))}}, "protected by DRM"),
        ({"files": {A: None}}, "a.xhtml' is missing"),
        ({"files": {"META-INF/container.xml": None}}, "not an EPUB"),
        ({"files": {"OPS/book.opf": "<package>"}}, "not well-formed"),
        ({"files": {A: page("<b>" * 5000 + "Deep.")}}, "cannot be read to its end"),
        ({"files": {A: page("<img/>")}}, "has no text"),
        ({"files": {A: page("a" * 2**21)}}, "over 100 times its size"),
        ({"files": {A: page("a" * 2**24)}}, "over 16 MiB"),
        ({"files": {A: page("<i/>" * 2000)}}, "over 1,000 tags"),
        ({"compression": zipfile.ZIP_BZIP2}, "EPUB does not allow"),
        ({"files": {A: '<!DOCTYPE p [<!ENTITY x SYSTEM "secret.txt">]><p>&x;</p>'}}, "declares XML entities"),
        ({"files": {A: '<!DOCTYPE p [<!ENTITY x "ha">]><p>&x;</p>'.encode("utf-16")}}, "declares XML entities"),
    ],
)
def test_a_protected_damaged_or_absurd_epub_is_refused_with_its_cause(changes, cause, monkeypatch):
    monkeypatch.setattr(archive, "MAX_TAGS", 1000 if "tags" in cause else archive.MAX_TAGS)
    with pytest.raises(SetupError, match=cause):
        opened(epub({"a": "Yes."}, **changes))


def test_damage_anywhere_is_one_line_or_changes_no_word():
    whole, chance, refused = epub({"a": "<p>Yes.</p>", "b": "<p>No.</p>"}), random.Random(0), []
    for place in chance.sample(range(len(whole)), 300):
        for data in (whole[:place], whole[:place] + bytes([whole[place] ^ 255]) + whole[place + 1 :]):
            try:
                assert " ".join(text for _, text in chapters(opened(data))) == "Yes. No."
            except SetupError as error:
                refused.append(str(error))
    assert len(refused) > 300
    assert not any("\n" in line for line in refused)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "  \r"])
def test_a_plain_gutenberg_text_keeps_only_the_book(newline):
    book = read_plain("\ufeff" + GUTENBERG.replace("\n", newline), "a")
    assert (book.title, book.author) == ("Fog", "Zoë Li")
    assert chapters(book) == [
        ("Fog", "FOG"),
        ("CHAPTER I. Dawn", "CHAPTER I. Dawn It was early. | Chapter 3 explains why."),
        ("CHAPTER II. Dusk", "CHAPTER II. Dusk It was late."),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Contents\n\n1 cable\n2 screws\n\nSteps\n\n1. Open the box.\n\n2. Plug it in.",
        "Contents:\nFlour\nSugar\nEggs\n\nTo buy:\nMilk\nSugar\nEggs",
        "Contents\n\nI found it and\nI left.\n\nLater\n\nI sold it.",
        "See [Page 12](b.md).",
        "Prose.\n\nEnd of Project Gutenberg's first decade.\n\nMore.",
        "<Press any key>",
    ],
)
def test_ordinary_text_that_resembles_boilerplate_is_read(text):
    assert chapters(read_plain(text, "a")) == [("a", " ".join(text.split()))]


@pytest.mark.parametrize(
    ("fields", "title", "author"),
    [
        ('title: The "Fog"\nauthor: ["Li, Zoë", \'Bo\']', 'The "Fog"', "Li, Zoë, Bo"),
        ("title: 'It''s #1' # for now\nauthor: [Li, Bo]", "It's #1", "Li, Bo"),
        ('title: "A \\"B\\""\nauthors:\n- Li\n- Bo # too', 'A "B"', "Li, Bo"),
        ("title: >-\n  Fog and\n  Ferry\nauthor: |\n  Li", "Fog and Ferry", "Li"),
        ("Title: 1984\n  [draft]\nauthor:\n  name: Li", "1984 [draft]", "Li"),
        ("title: Fog: A Tale\nauthor: Li", "Fog: A Tale", "Li"),
        ("title: Fog\nauthor:\n  - name: Li\n    affiliation: X\n  - name: Bo", "Fog", "Li, Bo"),
        ("title:\n- type: main\n  text: Fog\n- type: subtitle\n  text: A tale", "Fog", ""),
        ("# Notes\ndate created: 2020\ntitle: Fog", "Fog", ""),
    ],
)
def test_front_matter_gives_the_title_and_authors_however_it_writes_them(fields, title, author):
    book = read_plain(f"---\n{fields}\n---\n\nHello.", "a")
    assert (book.title, book.author, chapters(book)) == (title, author, [(title, "Hello.")])


@pytest.mark.parametrize(
    ("language", "headings", "said"),
    [("en", "I II V L", "one two five fifty"), ("fr", "IV V", "quatre cinq"), ("en", "C I V", "C I V")],
)
@pytest.mark.parametrize("kind", ["epub", "markdown"])
def test_a_chapters_lone_letter_is_a_number_among_longer_numerals(kind, language, headings, said):
    if kind == "epub":
        pages = {f"{each}.xhtml": page(f"<h2>{each}</h2><p>Fog.</p>") for each in headings.split()}
        book = read_epub(io.BytesIO(epub(pages)), "a.epub", "a", normalize=True)
    else:
        book = read_plain("".join(f"## {each}\n\nFog.\n\n" for each in headings.split()), "a")
    found = []
    for track in plan([book], 4000).tracks:
        (stream := TextStream(Dialect(language, 280))).push(track.blocks[0].text)
        stream.flush()
        found.append(next(each.text for each in iter(stream.pop, None) if each.text).rstrip("."))
    assert found == said.split()


def test_gutenbergs_header_keeps_its_quotation_marks_and_every_author():
    book = read_plain(f'Title: "Fog": A Tale\n       In Two Parts\n\nAuthor: Li\n        Bo\n\n{START}\nSo.', "a")
    assert (book.title, book.author) == ('"Fog": A Tale', "Li, Bo")


@pytest.mark.parametrize("mark", ["* * *", r"\* \* \*", r"\*\*\*", r"\# \# \#"])
def test_a_scene_break_may_be_escaped(mark):
    assert chapters(read_plain(f"One.\n\n{mark}\n\nTwo.", "a")) == [("a", "One. | Two.")]


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (b"%PDF-1.7", "a PDF"),
        (bytes(60) + b"BOOKMOBI", "a Kindle book"),
        (rb"{\rtf1\ansi Hello.}", "an RTF document"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "an Office document"),
    ],
)
def test_another_kind_of_document_is_named_and_not_read_aloud(tmp_path, data, kind):
    (path := tmp_path / "book").write_bytes(data)
    with pytest.raises(SetupError, match=f"is {kind}: convert it"):
        read_books(None, [path], "cp1252")


def test_the_user_is_told_what_was_left_out():
    assert read_books(GUTENBERG, [], "utf-8")[0].remarks == [
        "Left out of the text: Project Gutenberg's notices (45 words), the contents (18 words)."
    ]


def directed(texts):
    """Each sentence, with who says it and how."""
    for text in texts:
        stream = TextStream(Dialect("en-us", max_chars=280))
        stream.push(text)
        stream.flush()
        yield from ((each.text, each.direction) for each in iter(stream.pop, None) if each.text)


@pytest.mark.parametrize("seed", range(10))
def test_voices_and_open_elements_carry_over_blocks_scenes_and_chapters(seed):
    chance = random.Random(seed)
    settings = ["[voice:a]", "[voice:b]", "[rate:+2%]", "[volume:0.5]", "`[voice:quoted]`", "<!-- [voice:hidden] -->"]
    elements = ['voice name="c d"', 'prosody rate="+5%" volume="-1dB"', 'lang xml:lang="de"', 'p xml:lang="fr"']

    def passage(depth):
        for _ in range(4):
            if depth and chance.random() < 0.4:
                element = chance.choice(elements[: 3 + (depth == 1)])
                yield from [f"<{element}>", *passage(depth - 1), f"</{element.split()[0]}>"]
            yield chance.choice([*settings, "# Heading", "* * *"])
            yield "Please hold the line."

    text = "\n\n".join(["[voice:e]", "# One", *passage(3), "<speak>", *passage(2), "</speak>", "Goodbye."])
    tracks, voice_tags = plan([read_plain(text, "a")], 40)
    texts = [block.text for track in tracks for block in track.blocks]
    assert (len(texts) > 4, tracks[0].title, voice_tags[0]) == (True, "One", "[voice:e]")
    assert list(directed(texts)) == list(directed([text]))


def test_gutenberg_texts_that_were_joined_are_all_read():
    text = " ".join(text for _, text in chapters(read_plain(GUTENBERG * 2, "a")))
    assert (text.count("It was late."), text.count("licence")) == (2, 0)


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        ("# Fog\n\n## *One* {#a}\n\n### Sub\n\n## [Two](b.md) &amp; 2 ##", ["Fog", "One", "Two & 2"]),
        ("One\n===\n\nSub\n---\n\nTwo\n===", ["One", "Two"]),
        ("# Part One\n## A\n## B\n### Sub\n# Part Two\n## C", ["Part One", "A", "B", "Part Two", "C"]),
        ("# One\n```sh\n# code\n```\n<!--\n# comment\n-->\n# Two", ["One", "Two"]),
        ("---\ntitle: 'Fog'\n---\nSo.\n\n# One\n\n# Two", ["Fog", "One", "Two"]),
        ("## Contents\n- [Uno](#a)\n- [Dos](#b)\n\n## One\n\n## Two", ["One", "Two"]),
        ("# Fog\n\nChapter 1\n\nFares\n-----\n\nChapter 2", ["Fog", "Chapter 1", "Chapter 2"]),
        ("Prologue\n\nI\nwas here.\n\nII.\n\nPart one was easy\n\n第三章 雾\n\n", ["Prologue", "II.", "第三章 雾"]),
        ("Chapter One\n" + "So. " * 40 + "\nBook Two: Home\n" + "So. " * 40, ["Chapter One", "Book Two: Home"]),
    ],
)  # fmt: skip
def test_headings_start_chapters(text, titles):
    assert [title for title, _ in chapters(read_plain(text, "a"))] == titles
