"""What every family checks in a model's files, and how a fault in one is told from a fault in the code."""

from collections.abc import Iterator
from contextlib import contextmanager


class BadFile(ValueError):
    """What is wrong with a file's content. No other error is ever reported as the file's fault."""


@contextmanager
def parsing(*errors: type[Exception]) -> Iterator[None]:
    """Goes around one call to a library, with the errors by which that library rejects its input."""
    try:
        yield
    except errors as error:
        raise BadFile(str(error).partition("\n")[0][:120] or type(error).__name__) from error
