"""Picks the first back end that this machine has and that agrees with the reference on a trial."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from typing import TypeVar

import torch
from torch import Tensor

from evenvox.engine.kernels.attention import flash, reference
from evenvox.engine.kernels.attention.interface import Bounds, DecodeBackend, Heads, PrefillBackend
from evenvox.engine.kernels.attention.paged import Paged
from evenvox.engine.runtime import Runtime

Backend = TypeVar("Backend", PrefillBackend, DecodeBackend)

log = logging.getLogger(__name__)

TOLERANCE = 0.005  # relative; half precision gives a tenth of it
REFERENCE_PREFILL = PrefillBackend("the reference", reference.prefill)
# It copies each row's whole history, which limits the rows.
REFERENCE_DECODE = DecodeBackend("the reference", reference.decode, most_rows=32)


def choose_prefill(heads: Heads, runtime: Runtime) -> PrefillBackend:
    candidates = []
    if runtime.on_gpu and find_spec("flash_attn"):
        candidates.append(PrefillBackend("flash-attn", flash.package_prefill))
    if runtime.on_gpu:
        candidates.append(PrefillBackend("PyTorch's FlashAttention", flash.builtin_prefill))
    return first_correct("Prefill", candidates, REFERENCE_PREFILL, partial(prefill_error, heads, runtime))


def choose_decode(heads: Heads, runtime: Runtime) -> DecodeBackend:
    candidates = []
    if runtime.on_gpu and find_spec("flash_attn") and runtime.tuning.kv_cache == "full":
        candidates.append(DecodeBackend("flash-attn", flash.package_decode, flash.PACKAGE_PAGE_SIZE))
    if runtime.compiled:
        from evenvox.engine.kernels.attention import triton_paged

        candidates.append(DecodeBackend("the Triton paged kernel", triton_paged.decode))
    return first_correct("Decode", candidates, REFERENCE_DECODE, partial(decode_error, heads, runtime))


def first_correct(
    phase: str, candidates: Sequence[Backend], fallback: Backend, error_of: Callable[[Backend], float]
) -> Backend:
    chosen = fallback
    for candidate in candidates:
        try:
            if (error := error_of(candidate)) < TOLERANCE:
                chosen = candidate
                break
            log.warning("%s attention by %s is off the reference by %.2g", phase, candidate.name, error)
        except Exception as failure:
            log.warning("%s attention by %s does not run here: %s", phase, candidate.name, failure)
    log.info("%s attention: %s", phase, chosen.name)
    return chosen


def prefill_error(heads: Heads, runtime: Runtime, backend: PrefillBackend) -> float:
    """On a fresh sequence, a continued one, an empty one and padding."""
    draw = _drawing(runtime)
    queries, kv = draw(200, heads.queries, heads.width), draw(400, 2 * heads.kv, heads.width)
    starts = torch.tensor([[0, 150, 187, 187], [0, 150, 390, 390]], dtype=torch.int32, device=runtime.device)
    bounds = Bounds(starts[0], starts[1], 200, 400)
    expected = reference.prefill(queries.float(), kv.float(), bounds)
    return _relative_error(backend.attend(queries, kv, bounds)[:187], expected[:187])


def decode_error(heads: Heads, runtime: Runtime, backend: DecodeBackend) -> float:
    """On scattered pages, at both edges of a page."""
    draw, size = _drawing(runtime), backend.page_size
    positions = torch.tensor([0, size - 1, size, 5 * size + 7], dtype=torch.int32, device=runtime.device)
    pages = draw(24).argsort().view(4, 6).int()
    queries, kv = draw(4, heads.queries, heads.width), draw(4, 2 * heads.kv, heads.width)
    cache, expected_cache = (Paged.empty((24, 2 * heads.kv, size, heads.width), runtime) for _ in range(2))
    cells = torch.arange(24 * size, device=runtime.device)
    every = cells // size, cells % size
    for each in (cache, expected_cache):
        each.write(*every, each.encode(_drawing(runtime)(24 * size, 2 * heads.kv, heads.width).flip(0)))
    expected = reference.decode(queries, kv, expected_cache, pages, positions)
    actual = backend.attend(queries, kv, cache, pages, positions)
    return _relative_error(actual, expected) + _relative_error(cache.read(*every), expected_cache.read(*every))


def _drawing(runtime: Runtime) -> Callable[..., Tensor]:
    generator = torch.Generator().manual_seed(0)
    return lambda *shape: torch.randn(shape, generator=generator).to(runtime.device, runtime.half)


def _relative_error(actual: Tensor, expected: Tensor) -> float:
    return float((actual.float() - expected).norm() / expected.float().norm())
