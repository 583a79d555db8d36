"""The two ways in which things go wrong: for one request, or for the whole server at start-up."""

from collections.abc import Collection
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
