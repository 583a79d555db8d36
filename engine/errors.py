"""The two ways in which things go wrong: for one request, or for the whole server at start-up."""

from collections.abc import Collection
from difflib import get_close_matches
from heapq import nlargest
from itertools import pairwise
from typing import Literal

Code = Literal[
    "invalid_request", "unknown_model", "unknown_voice", "too_large", "unauthorized", "overloaded", "internal"
]


class SpeechError(Exception):
    """Ends one request. `param` is the field at fault, if one is."""

    retry_seconds = 1
    """For `overloaded`: when there should be room."""

    def __init__(self, code: Code, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.param = param


class SetupError(Exception):
    """A model, device or setting that cannot be used. Its message is one line for the operator."""


def some_of(names: Collection[str], most: int = 12) -> str:
    """The allowed values for an error message."""
    listed = ", ".join(list(names)[:most])
    return listed if len(names) <= most else f"{listed} and {len(names) - most} more"


def not_one_of(kind: str, name: str, names: Collection[str]) -> str:
    """The message for a name that is unknown, with the nearest ones if it looks mistyped."""
    nearest = nearest_names(name := name[:100], names)
    hint = f"; did you mean {' or '.join(nearest)}?" if nearest else ""
    return f"{kind} {name!r} is not one of {some_of(names, 3 if nearest else 12)}{hint}"


def nearest_names(name: str, names: Collection[str], most: int = 3) -> list[str]:
    """Those that hold it, or else look like it. Only a few are compared closely, since any request can ask for this."""
    stem, name = name.partition(":")[0], name.lower()
    known = {each.lower(): each for each in names if ":" not in each or each.startswith(f"{stem}:")}
    if len(name) > 2 and (holding := [known[each] for each in known if name in each]):
        return holding[:most]
    pairs = set(pairwise(name))
    likely = nlargest(3 * most, known, key=lambda each: len(pairs.intersection(pairwise(each))) / (len(each) + 20))
    return [known[each] for each in get_close_matches(name, likely, most, cutoff=0.7)]
