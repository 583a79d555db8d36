"""The kernels that suit a runtime: Triton's where it compiles, the CPU's on a CPU, and otherwise the plain ones."""

from typing import NamedTuple

from evenvox.engine.kernels import attention, conv, cpu_attention, cpu_conv, cpu_instance_norm, instance_norm, lstm
from evenvox.engine.runtime import Runtime


class Kernels(NamedTuple):
    attend: attention.RelativeAttention = attention.relative_attention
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
            attend=cpu_attention.relative_attention,
            norm=cpu_instance_norm.styled_norm,
            convolve=convolver.fused,
            gate=convolver.gated,
        )

    @classmethod
    def _of_triton(cls) -> "Kernels":
        from evenvox.engine.kernels import triton_attention, triton_conv, triton_instance_norm, triton_lstm

        return cls(
            attend=triton_attention.relative_attention,
            recur=triton_lstm.recurrence,
            norm=triton_instance_norm.styled_norm,
            convolve=triton_conv.fused_conv,
        )
