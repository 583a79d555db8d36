"""The kernels that suit a runtime: Triton's where it compiles, the CPU's on a CPU, and otherwise the plain ones."""

from typing import NamedTuple

from evenvox.engine.kernels import (
    conv,
    cpu_conv,
    cpu_instance_norm,
    cpu_relative_attention,
    instance_norm,
    lstm,
    relative_attention,
)
from evenvox.engine.runtime import Runtime


class Kernels(NamedTuple):
    attend: relative_attention.RelativeAttention = relative_attention.relative_attention
    recur: lstm.Recurrence = lstm.recurrence
    norm: instance_norm.StyledNorm = instance_norm.styled_norm
    convolve: conv.FusedConv = conv.fused_conv
    gate: conv.GatedConv = conv.gated_conv

    @classmethod
    def of(cls, runtime: Runtime) -> "Kernels":
        if runtime.compiled:
            return cls._of_triton()
        return cls() if runtime.on_gpu else cls._of_cpu()

    @classmethod
    def _of_cpu(cls) -> "Kernels":
        convolver = cpu_conv.Convolver()
        return cls(
            attend=cpu_relative_attention.relative_attention,
            norm=cpu_instance_norm.styled_norm,
            convolve=convolver.fused,
            gate=convolver.gated,
        )

    @classmethod
    def _of_triton(cls) -> "Kernels":
        from evenvox.engine.kernels import triton_conv, triton_instance_norm, triton_lstm, triton_relative_attention

        return cls(
            attend=triton_relative_attention.relative_attention,
            recur=triton_lstm.recurrence,
            norm=triton_instance_norm.styled_norm,
            convolve=triton_conv.fused_conv,
        )
