"""Tells HTML and SSML tags from prose in angle brackets."""

import re

import regex
from markdown_it.common.html_blocks import block_names

from .rewriting import word_set

CELL = word_set("td th")
LINE = word_set("br li tr dt dd")
BLOCK = frozenset({*block_names, "pre"})
HIDDEN = word_set("script style think thinking tool_call")
_INLINE = word_set("""
    a abbr b big cite code del em font i img input ins kbd label mark q s samp small span strike strong sub sup tt u var
    wbr button speak voice lang prosody emphasis phoneme say-as answer response output eos bos pad unk end_of_turn
    start_of_turn end_of_text tool_response
""")
KNOWN = LINE | BLOCK | HIDDEN | _INLINE
# These are as often placeholders: "cp <source> <output>".
_NOUNS = word_set("""
    address answer article base body button caption code details form header input label lang link option output param
    response script search section source style summary table title track voice
""")

_ATTRIBUTES = re.compile(r"""(?:\s++[\w:@.-]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s"']++))?)*+\s*+/?""")
_QUOTED_VALUE = re.compile(r"""=\s*["']""")
_PLAIN_VALUES = re.compile(r"(?:\s++[\w-]{2,}+=\S++)++\s*")
_NAMED_AS_TAG = re.compile(r" (?:tag|element)")
_STANDS_ALONE = re.compile(r"[ \n.,;:?!)]|\Z")


def is_markup(tag: "re.Match[str] | regex.Match[str]", line_so_far: str) -> bool:
    """False for "<your name here>", "x<y and z=3 then w>4" and "the <b> tag"."""
    name, attributes = tag["name"].lower(), (tag["attributes"] or "").rstrip()
    if not attributes and not tag["closing"]:
        is_mid_sentence = line_so_far.endswith(" ") and line_so_far.rstrip()[-1:] not in ".!?"
        is_placeholder = name in _NOUNS and is_mid_sentence and _STANDS_ALONE.match(tag.string, tag.end())
        return name in KNOWN and not is_placeholder and not _NAMED_AS_TAG.match(tag.string, tag.end())
    if attributes.strip() in ("", "/"):
        return True
    if _QUOTED_VALUE.search(attributes):
        return name in KNOWN or bool(_ATTRIBUTES.fullmatch(attributes))
    return name in KNOWN and bool(_PLAIN_VALUES.fullmatch(attributes))
