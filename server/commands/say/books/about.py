"""A text's title and authors, from its YAML front matter or Project Gutenberg's header."""

import re

from evenvox.server.commands.say.books.book import as_title

FRONT_MATTER = re.compile(r"---\n(?=[\w -]+:|#)((?:(?:\w[\w -]*:|[ \t]|- |#).*\n|\n){1,200}?)(?:---|\.\.\.)(?:\n|\Z)")

_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+'"""


def yaml_values(name: str, front_matter: str) -> list[str]:
    """One, or a list of them. As in Pandoc, each may be a mapping with a `name` or a `text`."""
    value = _field(name, front_matter)
    if value.lstrip(" ").startswith((">", "|")):
        return [as_title(value.partition("\n")[2])]
    if value.lstrip().startswith("["):
        items = re.findall(rf"\s*+({_QUOTED}|[^,]+),?", value.strip()[1:].rpartition("]")[0])
    else:
        items = re.findall(r"\n[ -]++(?:name|text):(.*)", value) or re.split(r"\n *+- ", value)
    return [text for item in items if (text := _scalar(item))]


def header_lines(name: str, header: str) -> list[str]:
    """A second line holds a subtitle, or another author."""
    return [as_title(line) for line in _field(name, header).split("\n") if line.strip()]


def _field(name: str, text: str) -> str:
    found = re.search(rf"^{name}s?:(.*(?:\n(?:[ \t]|- ).*)*)", text, re.IGNORECASE | re.MULTILINE)
    return found[1] if found else ""


def _scalar(item: str) -> str:
    if not (quoted := re.fullmatch(rf"\s*+({_QUOTED})\s*+(?:#.*)?", item)):
        return as_title(re.sub(r"\s#\s.*", "", item))
    mark, inside = quoted[1][0], quoted[1][1:-1]
    return as_title(inside.replace("''", "'") if mark == "'" else re.sub(r'\\(["\\])', r"\1", inside))
