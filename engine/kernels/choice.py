"""The kernels that suit a runtime: Triton's where it compiles, the CPU's on a CPU, and otherwise the plain ones."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import torch

from evenvox.engine.kernels import (
    branches,
    causal_conv,
    conv,
    cpu_conv,
    cpu_instance_norm,
    cpu_relative_attention,
    grains,
    history,
    instance_norm,
    level,
    lstm,
    noise,
    pcm,
    relative_attention,
    spline,
    window_attention,
)
from evenvox.engine.kernels.cpu_product import Multiplier
from evenvox.engine.kernels.dense import AddNormed, Dense, Mingle, add_normed, dense, mingle
from evenvox.engine.kernels.twins import Twins
from evenvox.engine.runtime import Runtime

TENSOR_CORE_CAPABILITY = (8, 0)  # below it Triton uses none, and the widest tiles spill from their registers
TENSOR_CORE_KERNELS = ("dense", "multiply", "snake_convolve", "refine", "gate", "run_level", "convolve_to_pcm")
TEAM_MULTIPROCESSORS = 32  # with fewer, two lanes' LSTM teams could each hold what the other needs to start


class Kernels(NamedTuple):
    attend: relative_attention.RelativeAttention = relative_attention.relative_attention
    dense: Dense = dense
    mingle: Mingle = mingle
    add_normed: AddNormed = add_normed
    invert_spline: spline.InvertSpline = spline.invert_spline
    recur: lstm.Recurrence = lstm.recurrence
    norm: instance_norm.StyledNorm = instance_norm.styled_norm
    convolve: conv.FusedConv = conv.fused_conv
    multiply: Callable[..., torch.Tensor] = conv.matmul_conv
    refine: branches.Refine = branches.refine
    gate: conv.GatedConv = conv.gated_conv
    run_level: level.RunLevel = level.run_level
    convolve_to_pcm: pcm.ConvToPcm = pcm.conv_to_pcm
    sample: noise.Sample = noise.sample
    remember: history.Remember = history.remember
    spread: history.Spread = history.spread
    filtered: history.Filtered = history.filtered
    rectangular: grains.Rectangular = grains.rectangular
    overlap_add: grains.OverlapAdd = grains.overlap_add
    snake_convolve: causal_conv.SnakeConvolve = causal_conv.snake_conv
    keep_past: causal_conv.KeepPast = causal_conv.keep_past
    attend_window: window_attention.WindowAttention = window_attention.window_attention

    def can_capture_recurrence(self) -> bool:
        """It is the only one whose plain twin waits for the device. Known once it has run."""
        return isinstance(self.recur, Twins) and not self.recur.replaced

    @classmethod
    def of(cls, runtime: Runtime) -> "Kernels":
        if not runtime.on_gpu:
            return cls._of_cpu() if torch.backends.mkldnn.is_available() else cls()
        if not runtime.compiled:
            return cls()
        from evenvox.engine.kernels import triton_lstm

        kernels, plain = triton_kernels(), cls()
        has_tensor_cores = torch.cuda.get_device_capability() >= TENSOR_CORE_CAPABILITY
        if not has_tensor_cores:
            kernels = kernels._replace(**{name: getattr(plain, name) for name in TENSOR_CORE_KERNELS})
        if not has_tensor_cores or torch.cuda.get_device_properties().multi_processor_count < TEAM_MULTIPROCESSORS:
            kernels = kernels._replace(recur=Twins(triton_lstm.recurrence, plain.recur))
        return kernels

    @classmethod
    def _of_cpu(cls) -> "Kernels":
        convolver, multiply = cpu_conv.Convolver(), Multiplier()
        return cls(
            attend=cpu_relative_attention.relative_attention,
            dense=partial(dense, multiply=multiply),
            multiply=multiply,
            norm=cpu_instance_norm.styled_norm,
            convolve=convolver.fused,
            refine=partial(branches.refine, norm=cpu_instance_norm.styled_norm, convolve=convolver.fused),
            gate=convolver.gated,
            run_level=partial(level.run_level, convolve=convolver.fused),
        )


@cache
def triton_kernels() -> Kernels:
    """One set for the process, so that a kernel which its card cannot take is logged once."""
    from evenvox.engine.kernels import (
        triton_branches,
        triton_causal_conv,
        triton_conv,
        triton_dense,
        triton_grains,
        triton_history,
        triton_instance_norm,
        triton_level,
        triton_matmul_conv,
        triton_noise,
        triton_pcm,
        triton_relative_attention,
        triton_spline,
        triton_team_lstm,
        triton_window_attention,
    )

    plain = Kernels()
    return Kernels(
        attend=Twins(triton_relative_attention.relative_attention, plain.attend),
        dense=Twins(triton_dense.dense, plain.dense),
        mingle=Twins(triton_dense.mingle, plain.mingle),
        add_normed=Twins(triton_dense.add_normed, plain.add_normed),
        invert_spline=Twins(triton_spline.invert_spline, plain.invert_spline),
        recur=Twins(triton_team_lstm.recurrence, plain.recur),
        norm=Twins(triton_instance_norm.styled_norm, plain.norm),
        convolve=Twins(triton_conv.fused_conv, plain.convolve),
        multiply=Twins(triton_matmul_conv.matmul_conv, plain.multiply),
        refine=Twins(triton_branches.refine, plain.refine),
        gate=Twins(triton_conv.gated_conv, plain.gate),
        run_level=Twins(triton_level.run_level, plain.run_level),
        convolve_to_pcm=Twins(triton_pcm.conv_to_pcm, plain.convolve_to_pcm),
        sample=Twins(triton_noise.sample, plain.sample),
        remember=Twins(triton_history.remember, plain.remember),
        spread=Twins(triton_history.spread, plain.spread),
        filtered=Twins(triton_history.filtered, plain.filtered),
        rectangular=Twins(triton_grains.rectangular, plain.rectangular),
        overlap_add=Twins(triton_grains.overlap_add, plain.overlap_add),
        snake_convolve=Twins(triton_causal_conv.snake_conv, plain.snake_convolve),
        keep_past=Twins(triton_causal_conv.keep_past, plain.keep_past),
        attend_window=Twins(triton_window_attention.window_attention, plain.attend_window),
    )
