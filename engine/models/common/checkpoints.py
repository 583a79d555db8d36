"""What every family checks in a model's files, and how a fault in one is told from a fault in the code."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import regex

from evenvox.engine.errors import SetupError, some_of

if TYPE_CHECKING:
    from torch import Tensor

Shapes = dict[str, tuple[int, ...]]

_UNPRINTABLE = regex.compile(r"[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}]")


class BadData(ValueError):
    """What is wrong with a file's content. No other error is ever reported as the file's fault."""


class Tensors(dict[str, "Tensor"]):
    """A file's tensors, by name."""

    def __missing__(self, name: str) -> "Tensor":
        raise BadData(f"it has no tensor {name}")


@contextmanager
def parsing(*errors: type[Exception], cause: str = "") -> Iterator[None]:
    """Goes around a call to a library, with the errors by which that library rejects its input."""
    try:
        yield
    except errors as error:
        raise BadData(cause or first_line(error)) from error


@contextmanager
def blaming(path: Path, verdict: str, advice: str = "") -> Iterator[None]:
    """Reports `BadData`, or a file that cannot be opened, as one line."""
    try:
        yield
    except BadData as error:
        raise SetupError(printable(f"{path} {verdict} ({error}){advice and ': '}{advice}")) from error
    except OSError as error:
        if error.filename is None:  # such as a shared library that does not load
            raise
        raise SetupError(printable(f"cannot read {error.filename}: {error.strerror}")) from error


def check_shapes(found: Mapping[str, Sequence[int]], wanted: Shapes, unused: str = "") -> None:
    """A tensor left over means a layer that we would not run. `unused` is a pattern for those that do not matter."""
    matters = {name for name in (*wanted, *found) if not re.fullmatch(unused, name)}
    for name, shape in wanted.items():
        if name in matters and (name not in found or tuple(found[name]) != shape):
            raise BadData(f"it has no tensor {name} of shape {list(shape)}")
    if left := sorted(matters - wanted.keys()):
        raise BadData(f"it has tensors that Evenvox would not use: {some_of(left, 4)}")


def check_finite(tensors: Mapping[str, "Tensor"]) -> None:
    for name, tensor in tensors.items():
        if not tensor.isfinite().all():
            raise BadData(f"its {name} is not finite")


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:120] or type(error).__name__


def printable(text: str) -> str:
    """With escapes for whatever would break a line, steer a terminal, or fail to encode."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
