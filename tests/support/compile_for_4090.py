"""Compiles each kernel for sm_89, which needs no GPU, and prints the bytes of shared memory that it uses."""

from itertools import product

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from evenvox.engine.autoregressive import triton_int4
from evenvox.engine.kernels import (
    triton_conv,
    triton_history,
    triton_instance_norm,
    triton_lstm,
    triton_relative_attention,
)
from evenvox.engine.kernels.attention import triton_paged


def report(kernel, pointers, constants):
    options = {name: constants.pop(name) for name in ("num_warps", "num_stages", "maxnreg") if name in constants}
    types = dict.fromkeys(constants, "constexpr") | pointers | {"slope": "fp32"}
    signature = {name: types.get(name, "i32") for name in kernel.arg_names}
    aligned = {(kernel.arg_names.index(name),): [["tt.divisibility", 16]] for name in pointers}
    compiled = triton.compile(ASTSource(kernel, signature, constants, aligned), GPUTarget("cuda", 89, 32), options)
    print(compiled.metadata.shared)


halves = dict.fromkeys(("x", "weight", "bias", "first_addend", "second_addend", "y"), "*fp16") | {"mask": "*i1"}
for inputs, outputs in [(256, 1024), (64, 64), (32, 32), (32, 1)]:
    tiling = triton_conv.tiling(inputs, outputs)
    report(triton_conv.conv_kernel, halves, {"INPUTS": inputs, "OUTPUTS": outputs, **tiling})

floats = dict.fromkeys(("qkv", "near_keys", "near_values", "out"), "*fp32") | {"starts": "*i64", "ends": "*i64"}
shape = {"HEADS": 2, "WIDTH": 96, "WINDOW": 4, "BLOCK_WIDTH": 128}
report(triton_relative_attention.attention_kernel, floats, shape | triton_relative_attention.TILING)

halves = dict.fromkeys(("queries", "kv", "out"), "*fp16") | {"pages": "*i32", "positions": "*i32"}
for (group, width, programs), kind in product([(1, 64, 1000), (4, 128, 16)], ["*fp16", "*fp8e4nv", "*i8"]):
    shape = {"KV_HEADS": 8, "GROUP": group, "WIDTH": width, "PAGE_SIZE": 32, "LARGEST": 127.0, "LEAST_PEAK": 1e-4}
    pointers, constants = ({}, {"peaks": None}) if kind == "*fp16" else ({"peaks": "*fp16"}, {})
    tiling = triton_paged.tiling(programs, group, narrow=kind != "*fp16")
    report(triton_paged.paged_kernel, halves | pointers | {"cache": kind}, shape | constants | tiling)

packed = {"x": "*fp16", "words": "*i16", "affine": "*i32", "out": "*fp16"}
for rows in (2, 64, 512):
    report(triton_int4.int4_kernel, packed, {"OUTPUTS": 4096, "GROUPS": 32, "SPLITS": 4} | triton_int4.tiling(rows))

rings = {"rings": "*fp16", "x": "*fp32", "timeline": "*i32"}
report(triton_history.remember_kernel, rings, {"SPAN": 12, "CHANNELS": 384, "BLOCK_CHANNELS": 512})

shape = {"HEADS": 12, "WIDTH": 64, "WINDOW": 0, "BLOCK_WIDTH": 64}
report(triton_relative_attention.attention_kernel, floats, shape | triton_relative_attention.TILING)

spans = dict.fromkeys(("starts", "ends"), "*i64")
lstm = dict.fromkeys(("gates", "weight", "states"), "*fp32") | spans
report(triton_lstm.recurrence_kernel, lstm, {"WIDTH": 256} | triton_lstm.TILING)

statistics = dict.fromkeys(("sums", "style", "affine"), "*fp32") | spans
report(triton_instance_norm.affine_kernel, statistics, {"EPSILON": 1e-5} | triton_instance_norm.AFFINE_TILING)
for run, kind, snake in [(1, "*fp32", False), (2, "*fp16", False), (120, "*fp16", True)]:
    rows, tiling = {"x": kind, "owners": "*i64"} | spans, triton_instance_norm.tiling(run)
    report(triton_instance_norm.sums_kernel, rows | {"sums": "*fp32"}, dict(tiling))
    pointers = rows | {"affine": "*fp32", "y": kind} | ({"alpha": "*fp32"} if snake else {})
    report(triton_instance_norm.activate_kernel, pointers, tiling | {"SLOPE": 0.2} | ({} if snake else {"alpha": None}))
