"""A text's title and authors, from its YAML front matter or Project Gutenberg's header."""

import re

import yaml

from evenvox.server.commands.say.books.book import as_title

FRONT_MATTER = re.compile(r"---\n(?=[\w -]+:|#)((?:(?:\w[\w -]*:|[ \t]|- |#).*\n|\n){1,200}?)(?:---|\.\.\.)(?:\n|\Z)")


def yaml_values(name: str, front_matter: str) -> list[str]:
    """One, or a list of them. As in Pandoc, each may be a mapping with a `name` or a `text`."""
    try:
        fields = {key.lower(): value for key, value in yaml.load(front_matter, yaml.BaseLoader).items()}
    except (yaml.YAMLError, AttributeError, RecursionError):  # people leave a title with a colon unquoted
        return header_lines(name, front_matter)
    value = fields.get(name) or fields.get(f"{name}s")
    items = value if isinstance(value, list) else [value]
    texts = (item.get("name", item.get("text")) if isinstance(item, dict) else item for item in items)
    return [as_title(text) for text in texts if isinstance(text, str) and text.strip()]


def header_lines(name: str, header: str) -> list[str]:
    """A second line holds a subtitle, or another author."""
    found = re.search(rf"^{name}s?:(.*(?:\n[ \t].*)*)", header, re.IGNORECASE | re.MULTILINE)
    return [as_title(line) for line in found[1].split("\n") if line.strip()] if found else []
