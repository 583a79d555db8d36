"""The Triton kernels where a runtime compiles, and their plain twins elsewhere."""

from typing import NamedTuple

from evenvox.engine.kernels import attention, conv, instance_norm, lstm
from evenvox.engine.runtime import Runtime


class Kernels(NamedTuple):
    attend: attention.RelativeAttention = attention.relative_attention
    recur: lstm.Recurrence = lstm.recurrence
    norm: instance_norm.StyledNorm = instance_norm.styled_norm
    convolve: conv.FusedConv = conv.fused_conv

    @classmethod
    def of(cls, runtime: Runtime) -> "Kernels":
        if not runtime.compiled:
            return cls()
        from evenvox.engine.kernels import triton_attention, triton_conv, triton_instance_norm, triton_lstm

        return cls(
            attend=triton_attention.relative_attention,
            recur=triton_lstm.recurrence,
            norm=triton_instance_norm.styled_norm,
            convolve=triton_conv.fused_conv,
        )
