"""Every use of torch's and Triton's private API. What only counts or tidies may fail without stopping a start."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

log = logging.getLogger(__name__)


def let_rows_vary(tensor: Tensor) -> None:
    torch._dynamo.mark_dynamic(tensor, 0)


def allow_variants(count: int) -> None:
    """Of each compiled block."""
    torch._dynamo.config.recompile_limit = count


def fp8_product(left: Tensor, right: Tensor, scale: Tensor, dtype: torch.dtype) -> Tensor:
    return torch._scaled_mm(left, right, scale, scale, out_dtype=dtype)


def linear_gelu(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """One kernel on a GPU, whose GELU is then the approximation by tanh: within half precision's rounding."""
    assert bias is not None
    return torch._addmm_activation(bias, x, weight.T, use_gelu=True)


def onednn_product(weight: Tensor, bias: Tensor | None = None) -> Callable[[Tensor], Tensor]:
    """`linear` on a CPU, with a copy of the weights in oneDNN's own layout."""
    packed, product = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous()), torch.ops.mkldnn._linear_pointwise
    return lambda x: product.default(x, packed, bias, "none", [], "")


def watch_blocks(count: Callable[[], None]) -> None:
    with _optional("count compiled blocks"):
        torch._dynamo.callback.on_compile_start(lambda *_: count())


def watch_kernels(count: Callable[[], None]) -> None:
    with _optional("count compiled kernels"):
        import triton

        # Not `jit_post_compile_hook`, which fails any launch whose constants Triton cannot write as JSON.
        triton.knobs.compilation.listener = lambda **_: count()


def end_compiler_processes() -> None:
    """Without waiting, since they would first finish importing torch, even if they were given nothing to do."""
    with _optional("end the compiler's processes"):
        if compiler := sys.modules.get("torch._inductor.async_compile"):
            while compiler._pool_set:
                threading.Thread(target=compiler._pool_set.pop().shutdown, daemon=True).start()
            compiler.shutdown_compile_workers()


@contextmanager
def _optional(purpose: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log.warning("Cannot %s with torch %s: %r", purpose, torch.__version__, error)
