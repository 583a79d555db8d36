"""FlashAttention, from the `flash-attn` package or as built into PyTorch."""

from torch import Tensor

from evenvox.engine.kernels.attention.interface import Bounds
from evenvox.engine.kernels.attention.paged import Paged

PACKAGE_PAGE_SIZE = 256  # its paged kernel takes no smaller


def builtin_prefill(queries: Tensor, kv: Tensor, bounds: Bounds) -> Tensor:
    from torch.nn.attention.varlen import varlen_attn

    group = 2 * queries.shape[1] // kv.shape[1]
    keys, values = (kv.repeat_interleave(group, 1) if group > 1 else kv).chunk(2, 1)
    attended = varlen_attn(queries, keys, values, *bounds, window_size=(-1, 0))
    assert isinstance(attended, Tensor)
    return attended


def package_prefill(queries: Tensor, kv: Tensor, bounds: Bounds) -> Tensor:
    from flash_attn import flash_attn_varlen_func

    attended: Tensor = flash_attn_varlen_func(queries, *kv.chunk(2, 1), *bounds, causal=True)
    return attended


def package_decode(queries: Tensor, kv: Tensor, cache: Paged, pages: Tensor, positions: Tensor) -> Tensor:
    from flash_attn import flash_attn_with_kvcache

    attended: Tensor = flash_attn_with_kvcache(
        queries[:, None],
        *cache.values.transpose(1, 2).chunk(2, 2),
        *kv[:, None].chunk(2, 2),
        cache_seqlens=positions.contiguous(),
        block_table=pages,
    )
    return attended[:, 0]
