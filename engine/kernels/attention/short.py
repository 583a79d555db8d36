"""One step of a very short sequence whose rows are all at the same position: head norms, rotation and attention."""

from collections.abc import Callable

from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from evenvox.engine.kernels.attention.interface import Heads
from evenvox.engine.kernels.attention.rotary import HeadNorms, rotated

AttendShort = Callable[[Tensor, HeadNorms, Tensor, Tensor, int, Tensor], None]


def attend_short(qkv: Tensor, norms: HeadNorms, rotations: Tensor, history: Tensor, position: int, out: Tensor) -> None:
    """Stores the keys and values in `history` [rows, 2 * kv heads, positions, width], and attends up to `position`.

    `qkv` is [rows, all heads * width] and `out` [rows, query heads * width]. All are contiguous.
    """
    _, both, _, width = history.shape
    heads = Heads(out.shape[1] // width, both // 2, width)
    turned = rotated(qkv, rotations[position, None], heads, norms)
    history[:, :, position] = turned[:, heads.queries :]
    grouped = turned[:, : heads.queries].unflatten(1, (heads.kv, -1))
    keys, values = history[:, :, : position + 1].chunk(2, 1)
    out.copy_(scaled_dot_product_attention(grouped, keys, values).flatten(1))
