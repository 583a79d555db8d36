"""Picks the quickest of the back ends that this machine has and that agree with the reference on a trial."""

import logging
import timeit
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Protocol, TypeVar

import torch
from torch import Tensor

from evenvox.engine.kernels.attention import cpu_paged, flash, reference
from evenvox.engine.kernels.attention.interface import PAGE_SIZE, Bounds, DecodeBackend, Heads, PrefillBackend
from evenvox.engine.kernels.attention.paged import Paged
from evenvox.engine.kernels.twins import cause
from evenvox.engine.runtime import Lane, Program, Runtime
from evenvox.engine.runtime.lanes import CudaLane


class Named(Protocol):
    @property
    def name(self) -> str: ...


Backend = TypeVar("Backend", bound=Named)

log = logging.getLogger(__name__)

TOLERANCE = 0.005  # relative; half precision gives a tenth of it
MARGIN = 1.1  # a later candidate must be this much quicker, so that noise does not decide
TIMED_LAYERS = 20  # in one graph, whose launch then costs next to nothing
TIMED_CACHE_VALUES = 2**27  # more than a card's L2 cache holds
TIMED_LENGTH, TIMED_MAX_LENGTH = 512, 2048
REFERENCE_PREFILL = PrefillBackend.gathering("the reference", reference.prefill)
# It copies each row's whole history, which limits the rows.
REFERENCE_DECODE = DecodeBackend("the reference", reference.decode, most_rows=32)


def choose_prefill(heads: Heads, runtime: Runtime) -> PrefillBackend:
    candidates = []
    if runtime.compiled:
        from evenvox.engine.kernels.attention import triton_prefill

        candidates.append(PrefillBackend("the Triton prefill kernel", triton_prefill.prefill))
    if runtime.on_gpu:
        candidates.append(PrefillBackend.gathering("PyTorch's FlashAttention", flash.builtin_prefill))
    if runtime.on_gpu and find_spec("flash_attn"):
        candidates.append(PrefillBackend.gathering("flash-attn", flash.package_prefill))
    trials = partial(prefill_error, heads, runtime), partial(prefill_seconds, heads, runtime)
    return quickest_correct("Prefill attention", candidates, REFERENCE_PREFILL, *trials, _tolerance(runtime))


def choose_decode(heads: Heads, runtime: Runtime) -> DecodeBackend:
    candidates = []
    if runtime.compiled:
        from evenvox.engine.kernels.attention import triton_paged

        major, minor = torch.cuda.get_device_capability()
        decode = partial(triton_paged.decode, capability=10 * major + minor)
        candidates.append(DecodeBackend("the Triton paged kernel", decode))
    elif not runtime.on_gpu and runtime.tuning.kv_cache == "full":
        candidates.append(REFERENCE_DECODE._replace(name="whole pages on the CPU", attend=cpu_paged.decode))
    if runtime.on_gpu and find_spec("flash_attn") and runtime.tuning.kv_cache == "full":
        candidates.append(DecodeBackend("flash-attn", flash.package_decode, flash.PACKAGE_PAGE_SIZE))
    trials = partial(decode_error, heads, runtime), partial(decode_seconds, heads, runtime)
    return quickest_correct("Decode attention", candidates, REFERENCE_DECODE, *trials, _tolerance(runtime))


def quickest_correct(
    work: str,
    candidates: Sequence[Backend],
    fallback: Backend,
    error_of: Callable[[Backend], float],
    seconds_of: Callable[[Backend], float],
    tolerance: float = TOLERANCE,
) -> Backend:
    seconds: dict[Backend, float] = {}
    for candidate in candidates:
        try:
            if (error := error_of(candidate)) < tolerance:
                seconds[candidate] = seconds_of(candidate) if len(candidates) > 1 else 0.0
            else:
                log.warning("%s by %s is off the reference by %.2g", work, candidate.name, error)
        except Exception as failure:
            log.warning("%s by %s does not run here: %s", work, candidate.name, cause(failure))
    chosen = next((each for each in seconds if seconds[each] <= MARGIN * min(seconds.values())), fallback)
    times = ", ".join(f"{each.name} {1e6 * seconds[each]:.0f} µs" for each in seconds)
    log.info("%s: %s%s", work, chosen.name, f" (a layer takes {times})" if len(seconds) > 1 else "")
    return chosen


def prefill_error(heads: Heads, runtime: Runtime, backend: PrefillBackend) -> float:
    """On a fresh sequence, a continued one, an empty one and padding."""
    draw = _drawing(runtime)
    queries, kv = draw(200, heads.queries, heads.width), draw(200, 2 * heads.kv, heads.width)
    starts = torch.tensor([[0, 150, 187, 187], [0, 150, 390, 390]], dtype=torch.int32, device=runtime.device)
    keys = draw(400).argsort().int()
    batch = torch.cat([keys[:150], keys[353:390], keys[-1:].expand(13)]), keys, Bounds(starts[0], starts[1], 200, 400)
    expected, actual = (
        each.attend(queries, kv, _filled_cache(heads, 13, PAGE_SIZE, runtime), *batch)[:187]
        for each in (REFERENCE_PREFILL, backend)
    )
    return relative_error(actual, expected)


def decode_error(heads: Heads, runtime: Runtime, backend: DecodeBackend) -> float:
    """On scattered pages, at both edges of a page."""
    draw, size = _drawing(runtime), backend.page_size
    positions = torch.tensor([0, size - 1, size, 5 * size + 7], dtype=torch.int32, device=runtime.device)
    pages = draw(24).argsort().view(4, 6).int()
    queries, kv = draw(4, heads.queries, heads.width), draw(4, 2 * heads.kv, heads.width)
    cache, expected_cache = (_filled_cache(heads, 24, size, runtime) for _ in range(2))
    cells = torch.arange(24 * size, device=runtime.device)
    every = cells // size, cells % size
    expected = reference.decode(queries, kv, expected_cache, pages, positions)
    actual = backend.attend(queries, kv, cache, pages, positions)
    return relative_error(actual, expected) + relative_error(cache.read(*every), expected_cache.read(*every))


def prefill_seconds(heads: Heads, runtime: Runtime, backend: PrefillBackend) -> float:
    """On ten prompts, in a batch that has room for more."""
    draw = _drawing(runtime)
    queries, kv = draw(1024, heads.queries, heads.width), draw(1024, 2 * heads.kv, heads.width)
    starts = (100 * torch.arange(65)).clamp(max=1000).to(runtime.device, torch.int32)
    bounds = Bounds(starts, starts, TIMED_LENGTH, TIMED_MAX_LENGTH)
    cache, cells = _filled_cache(heads, 2048 // PAGE_SIZE, PAGE_SIZE, runtime), torch.arange(2048).to(starts)
    return graph_seconds(
        runtime, partial(backend.attend, queries, kv, cache, cells[:1024], cells, bounds), TIMED_LAYERS
    )


def decode_seconds(heads: Heads, runtime: Runtime, backend: DecodeBackend) -> float:
    """On a busy server's batch: many sentences, each at its own point."""
    rows = min(TIMED_CACHE_VALUES // (TIMED_LENGTH * 2 * heads.kv * heads.width), 256)
    draw, size = _drawing(runtime), backend.page_size
    queries, kv = draw(rows, heads.queries, heads.width), draw(rows, 2 * heads.kv, heads.width)
    positions = torch.linspace(32, TIMED_LENGTH - 1, rows).to(runtime.device, torch.int32)
    pages, held = positions.new_zeros(rows, TIMED_MAX_LENGTH // size), TIMED_LENGTH // size
    pages[:, :held] = draw(rows * held).argsort().view(rows, held)
    cache = Paged.empty((rows * held, 2 * heads.kv, size, heads.width), runtime)
    cache.values.zero_()
    return graph_seconds(runtime, partial(backend.attend, queries, kv, cache, pages, positions), TIMED_LAYERS)


def graph_seconds(runtime: Runtime, work: Callable[[], Tensor], repeats: int) -> float:
    """Of one of that many calls in a CUDA graph."""

    def repeated(count: int) -> None:
        for _ in range(count):
            work()

    def run() -> None:
        with lane.active():
            program(repeats)
        lane.wait()

    lane = CudaLane(urgent=False) if runtime.on_gpu else Lane()  # its own, so that the graph's memory is freed
    program = Program(runtime, lane, repeated, [repeats])
    return min(timeit.repeat(run, number=1, repeat=5)) / repeats


def _filled_cache(heads: Heads, pages: int, size: int, runtime: Runtime) -> Paged:
    cache = Paged.empty((pages, 2 * heads.kv, size, heads.width), runtime)
    cells = torch.arange(pages * size, device=runtime.device)
    kv = _drawing(runtime)(len(cells), 2 * heads.kv, heads.width)
    cache.write(cells // size, cells % size, cache.encode(kv.flip(0)))
    return cache


def _tolerance(runtime: Runtime) -> float:
    return TOLERANCE * (8 if runtime.half is torch.bfloat16 else 1)  # three bits fewer


def _drawing(runtime: Runtime) -> Callable[..., Tensor]:
    generator = torch.Generator().manual_seed(0)
    return lambda *shape: torch.randn(shape, generator=generator).to(runtime.device, runtime.half)


def relative_error(actual: Tensor, expected: Tensor) -> float:
    return float((actual.float() - expected).norm() / expected.float().norm())
