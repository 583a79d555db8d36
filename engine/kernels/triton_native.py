# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""What Triton's language lacks: mostly instructions of NVIDIA's cards, with stand-ins for its interpreter."""

import triton
import triton.language as tl

NATIVE = tl.constexpr(not triton.knobs.runtime.interpret)


@triton.jit
def tanh(x):
    return 2 * tl.sigmoid(2 * x) - 1


@triton.jit
def quick_sine(angle):
    """One instruction instead of dozens. Within 5e-7 for a turn either way, and in proportion beyond."""
    if NATIVE:
        sine = tl.inline_asm_elementwise("sin.approx.ftz.f32 $0, $1;", "=f,f", [angle], tl.float32, True, 1)
    else:
        sine = tl.sin(angle)
    return sine


@triton.jit
def peek(pointers):
    """Loads in whichever thread needs each value. After `tl.load`, threads would swap addresses at every step."""
    if NATIVE:
        values = tl.inline_asm_elementwise("ld.global.s32 $0, [$1];", "=r,l", [pointers], tl.int32, True, 1)
    else:
        values = tl.load(pointers)
    return values


@triton.jit
def peek_float(pointers):
    """The same for float32, where they would swap whole tiles."""
    if NATIVE:
        values = tl.inline_asm_elementwise("ld.global.nc.f32 $0, [$1];", "=f,l", [pointers], tl.float32, True, 1)
    else:
        values = tl.load(pointers)
    return values


@triton.jit
def prefetch(pointers):
    """Brings what each one points at into the L2 cache."""
    if NATIVE:
        tl.inline_asm_elementwise("prefetch.global.L2 [$1];", "=r,l", [pointers], tl.int32, False, 1)


@triton.jit
def discard(pointers):
    """Lets the L2 cache forget each one's 128 bytes, rather than write them to memory. From Ampere on."""
    if NATIVE:
        tl.inline_asm_elementwise("discard.global.L2 [$1], 128; mov.u32 $0, 0;", "=r,l", [pointers], tl.int32, False, 1)
