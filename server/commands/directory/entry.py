import re
from dataclasses import dataclass

_LANGUAGE_TAG = re.compile(r"[a-z]{2}(-[a-z]{2})?")


@dataclass(frozen=True, slots=True)
class Entry:
    model: str
    """As `--model` takes it."""
    voice: str
    languages: tuple[str, ...] = ()
    """Lower-case tags, its own first."""
    quality: str = ""
    is_installed: bool = False
    """Whether it needs no download."""
    details: str = ""

    @property
    def family(self) -> str:
        return self.model.partition(":")[0]

    def speaks(self, tag: str) -> bool:
        return any(f"{own}-".startswith(f"{tag}-") for own in self.languages)


def is_match(term: str, entry: Entry, line: str) -> bool:
    """`de` is a language and nothing else. `en_GB` is one too, but `af_be` begins a name."""
    tag = term.lower().replace("_", "-")
    if _LANGUAGE_TAG.fullmatch(tag) and (entry.speaks(tag) or "-" not in tag):
        return entry.speaks(tag)
    return term.lower() in line.lower()
