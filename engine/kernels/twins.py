"""A Triton kernel that gives way to its plain twin where a card cannot take it."""

import logging
from collections.abc import Callable
from typing import Generic, ParamSpec, TypeVar

import torch

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

log = logging.getLogger(__name__)


class Twins(Generic[Arguments, Result]):
    """Triton refuses a kernel before launching it, so the twin starts from untouched arguments.

    A `Program` runs each size once before capturing it. So the choice is made at warm-up, for each shape that is used.
    """

    def __init__(self, kernel: Callable[Arguments, Result], plain: Callable[Arguments, Result]) -> None:
        self._kernel, self._plain = kernel, plain
        self.replaced = False
        """Whether the plain one has run, for any shape."""

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return self._kernel(*args, **kwargs)
        except (torch.OutOfMemoryError, torch.AcceleratorError):
            raise
        except Exception as error:  # the compiler's failures have no common type
            from triton import OutOfResources

            error.__traceback__ = None  # Triton keeps the error, and with it would go every call's tensors
            result = self._plain(*args, **kwargs)  # first, since it raises too if the arguments are at fault
            if not self.replaced:
                name = self._plain.__name__
                log.warning("This card cannot take the %s kernel, so plain PyTorch stands in: %s", name, cause(error))
            self.replaced = True
            if not isinstance(error, OutOfResources):  # which is quickly raised again, and spares smaller tiles
                self._kernel = self._plain
            return result


def cause(error: BaseException) -> str:
    """In one line. Triton puts source code first, and ends with advice for a kernel's author."""
    while error.__cause__:
        error = error.__cause__
    return str(error).strip().rpartition("\n")[2].partition(". Reducing")[0] or type(error).__name__
