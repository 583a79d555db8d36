"""A checkpoint's parts, straight from a `Source`."""

from typing import TYPE_CHECKING, Any

from evenvox.engine.models import Source
from evenvox.engine.models.chattts.checkpoint import open_checkpoint
from evenvox.engine.models.chattts.layout import Part

if TYPE_CHECKING:
    from torch import Tensor


def load_part(source: Source, part: Part) -> "dict[str, Tensor]":
    return open_checkpoint(source).tensors(part)


def gpt_config(source: Source) -> dict[str, Any]:
    return open_checkpoint(source).gpt_config()
