"""Checkpoints that were quantised before they were published: AWQ, and FP8 by tensor, channel or block."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from evenvox.engine.autoregressive.weights.formats import can_run
from evenvox.engine.autoregressive.weights.matrices import FP8_LARGEST, FP8_WIDTHS, Fp8, Given, Int4, Matrix, on_device
from evenvox.engine.autoregressive.weights.rounding import GROUP, Levels
from evenvox.engine.processes.tuning import WeightFormat
from evenvox.engine.runtime import Runtime

log = logging.getLogger(__name__)

Supported = Mapping[str, tuple[object, ...]]

AWQ_SHIFTS = (0, 16, 4, 20, 8, 24, 12, 28)  # of a word's eight outputs: the even ones fill its low half
AWQ_SETTINGS = {"bits": (4,), "zero_point": (True,), "version": ("gemm",), "format": ("gemm",)}
COMPRESSED_SETTINGS: Supported = {"format": ("float-quantized", "naive-quantized"), "transform_config": ({},)}
COMPRESSED_WEIGHTS = {
    "type": ("float",),
    "num_bits": (8,),
    "symmetric": (True,),
    "strategy": ("tensor", "channel", "block"),
}
FIXED_SCALES = r".+\.(input|output|q|k|v|kv|prob)_scale"
"""Of activations and the cache, for which we find a scale for each token."""


class Awq(NamedTuple):
    """AutoAWQ's GEMM layout. A word of `qweight` [inputs, outputs / 8] or `qzeros` [groups, outputs / 8] has eight."""

    qweight: Tensor
    qzeros: Tensor
    scales: Tensor
    """[groups, outputs]"""

    @property
    def shape(self) -> tuple[int, int]:
        return self.scales.shape[1], len(self.qweight)

    @property
    def group(self) -> int:
        return len(self.qweight) // len(self.scales)

    @property
    def fits_kernel(self) -> bool:
        return self.group % GROUP == 0 or len(self.scales) == 1

    def widened(self) -> Tensor:
        levels = _nibbles(self.qweight).view(len(self.scales), self.group, -1) - _nibbles(self.qzeros)[:, None]
        return (levels * self.scales.float()[:, None]).flatten(0, 1).T.contiguous()

    def levels(self, device: torch.device) -> Levels:
        words, zeros, scales = (each.to(device) for each in self)
        groups = torch.arange(0, len(words), GROUP, device=device) // self.group
        step = scales[groups].T.half()
        offset = -(16 + _nibbles(zeros)[groups].T) * step
        return Levels(_nibbles(words).T, step, offset, torch.ones(len(words), device=device))


class ScaledFp8(NamedTuple):
    values: Tensor
    scales: Tensor
    """One for each block. Those at the edges may be cut short."""
    block: tuple[int, int]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.values.shape)

    @property
    def fits_kernel(self) -> bool:
        return self.scales.shape[1] == 1 and not any(size % FP8_WIDTHS for size in self.shape)

    def widened(self) -> Tensor:
        return self.values.float() * self.row_scales().repeat_interleave(self.block[1], 1)[:, : self.shape[1]]

    def row_scales(self) -> Tensor:
        return self.scales.float().repeat_interleave(self.block[0], 0)[: self.shape[0]]


class Published(Mapping[str, Tensor]):
    """A checkpoint's tensors, each widened when it is asked for. What cannot be loaded is a `ValueError`."""

    def __init__(self, settings: Mapping[str, Any] | None, tensors: Mapping[str, Tensor]) -> None:
        self._plain = dict(tensors)
        self._packed: Mapping[str, Awq | ScaledFp8] = {}
        self._format: WeightFormat = "full"
        if settings:
            _require(settings, {"quant_method": ("awq", "fp8", "compressed-tensors")})
            if settings["quant_method"] == "awq":
                self._format, self._packed = "int4", _take_awq(settings, self._plain)
            else:
                self._format, self._packed = "fp8", _take_fp8(_blocks(settings), self._plain)
        for name, tensor in self._plain.items():
            if tensor.itemsize == 1 or not tensor.is_floating_point():
                raise ValueError(f"its {name} is {tensor.dtype}, which its quantization_config does not explain")
        self.shapes = {name: tuple(each.shape) for name, each in {**self._plain, **self._packed}.items()}

    def __getitem__(self, name: str) -> Tensor:
        return self._packed[name].widened() if name in self._packed else self._plain[name]

    def __contains__(self, name: object) -> bool:
        return name in self.shapes

    def __iter__(self) -> Iterator[str]:
        return iter(self.shapes)

    def __len__(self) -> int:
        return len(self.shapes)

    def as_stored(self, runtime: Runtime) -> Given | None:
        """Its own levels and scales, unless another format was chosen or our kernels cannot take them here."""
        if not self._packed or runtime.tuning.weights not in ("full", self._format):
            return None
        if not can_run(self._format, runtime) or not all(each.fits_kernel for each in self._packed.values()):
            outcome = "widened" if runtime.tuning.weights == "full" else "rounded again"
            log.warning("No kernel here takes these %s weights as they are, so they are %s", self._format, outcome)
            return None
        return lambda names: self._joined(names, runtime)

    def _joined(self, names: Sequence[str], runtime: Runtime) -> Matrix | None:
        parts, device = [self._packed.get(name) for name in names], runtime.device
        if len(awq := [part.levels(device) for part in parts if isinstance(part, Awq)]) == len(parts):
            levels, step, offset, _ = map(torch.cat, zip(*awq, strict=True))
            return on_device(Int4.packed(Levels(levels, step, offset, awq[0].gains)), runtime)
        if len(fp8 := [part for part in parts if isinstance(part, ScaledFp8)]) == len(parts):
            values = torch.cat([part.values.view(torch.uint8) for part in fp8]).view(torch.float8_e4m3fn)
            peaks = torch.cat([part.row_scales() for part in fp8]) * FP8_LARGEST
            return on_device(Fp8(values.to(device), peaks.to(device)), runtime)
        return None  # its maker left some of them at full precision


def _require(settings: Mapping[str, Any], supported: Supported) -> None:
    for name, values in supported.items():
        value = settings.get(name)
        if (value.lower() if isinstance(value, str) else value) not in (None, *values):
            raise ValueError(f"its quantization_config has {name} {value!r:.60}, which is not supported")


def _blocks(settings: Mapping[str, Any]) -> list[Sequence[int]]:
    """The shapes, other than a tensor and a row, that may share a scale."""
    if settings["quant_method"] == "fp8":
        return [block] if (block := settings.get("weight_block_size")) else []
    _require(settings, COMPRESSED_SETTINGS)
    _require(settings.get("sparsity_config") or {}, {"format": ("dense",)})
    groups = [group["weights"] or {} for group in settings["config_groups"].values()]
    for weights in groups:
        _require(weights, COMPRESSED_WEIGHTS)
    return [weights["block_structure"] for weights in groups if weights.get("strategy") == "block"]


def _take_awq(settings: Mapping[str, Any], tensors: dict[str, Tensor]) -> dict[str, Awq]:
    _require(settings, AWQ_SETTINGS)
    taken = {}
    for layer in [name.removesuffix(".qweight") for name in tensors if name.endswith(".qweight")]:
        awq = Awq(*(tensors.pop(f"{layer}.{part}") for part in Awq._fields))
        (inputs, words), group = awq.qweight.shape, settings.get("group_size", GROUP)
        groups = inputs / group if group > 0 else 1
        found = awq.qweight.dtype, awq.qzeros.dtype, awq.qzeros.shape, awq.scales.shape
        if found != (torch.int32, torch.int32, (groups, words), (groups, 8 * words)):
            raise ValueError(f"its {layer} is not in AWQ's GEMM layout with groups of {group}")
        taken[f"{layer}.weight"] = awq
    return taken


def _take_fp8(blocks: list[Sequence[int]], tensors: dict[str, Tensor]) -> dict[str, ScaledFp8]:
    taken = {}
    for name in list(tensors):
        if re.fullmatch(FIXED_SCALES, name):
            del tensors[name]
        elif name.endswith(".weight") and tensors[name].dtype == torch.float8_e4m3fn:
            # In spite of its name, DeepSeek's multiplies too.
            scale_name = f"{name}_scale_inv" if f"{name}_scale_inv" in tensors else f"{name}_scale"
            values, scales = tensors.pop(name), tensors.pop(scale_name)
            scales, (outputs, inputs) = scales if scales.dim() > 1 else scales.view(-1, 1), values.shape
            for rows, columns in [(outputs, inputs), (1, inputs), *blocks]:
                if scales.shape == (-(-outputs // rows), -(-inputs // columns)) and scales.is_floating_point():
                    taken[name] = ScaledFp8(values, scales, (rows, columns))
            if name not in taken:
                raise ValueError(f"its {scale_name} is not a scale for the tensor, for each row or for each block")
    return taken


def _nibbles(words: Tensor) -> Tensor:
    return torch.stack([(words >> shift & 15).to(torch.int8) for shift in AWQ_SHIFTS], 2).flatten(1)
