"""Rearranges an export's tensors into the layout that our layers read, folding in whatever is constant."""

from collections.abc import Iterator

import torch
from torch import Tensor

from evenvox.engine.kernels.conv import upsampling_weight
from evenvox.engine.models.common.checkpoints import BadData
from evenvox.engine.models.piper.config import Upsampling
from evenvox.engine.models.piper.onnx_file import Export

Named = Iterator[tuple[str, Tensor]]


class Layout:
    def __init__(self, export: Export) -> None:
        self._export = export
        self._tensors = export.tensors

    def weights(self) -> dict[str, Tensor]:
        parts = (self._encoder(), self._durations(), self._flow(), self._decoder())
        return {name: tensor.clone(memory_format=torch.contiguous_format) for part in parts for name, tensor in part}

    def upsamplings(self) -> list[Upsampling]:
        dilations = self._export.dilations
        return [
            Upsampling(
                self._export.strides[f"dec.ups.{level}"],
                [[[dilations[layer] for layer in unit] for unit in branch] for branch in branches],
            )
            for level, branches in enumerate(self._residual_layers())
        ]

    def _encoder(self) -> Named:
        table = self._tensors["phonemes"]
        yield "encoder.phonemes", table * table.shape[1] ** 0.5
        for index in range(self._export.count("enc_p.encoder.attn_layers.{}")):
            ours, theirs = f"encoder.layers.{index}", f"enc_p.encoder.{{}}.{index}".format
            attention = theirs("attn_layers")
            near_keys = self._tensors[f"{attention}.emb_rel_k"][0]
            for part in ("weight", "bias"):
                query, key, value = (self._tensors[f"{attention}.conv_{role}.{part}"].squeeze(-1) for role in "qkv")
                yield f"{ours}.qkv.{part}", torch.cat([query / near_keys.shape[1] ** 0.5, key, value])
            yield f"{ours}.near_keys", near_keys
            yield f"{ours}.near_values", self._tensors[f"{attention}.emb_rel_v"][0]
            yield from self._linear(f"{ours}.attended", f"{attention}.conv_o")
            yield from self._norm(f"{ours}.attention_norm", theirs("norm_layers_1"))
            yield from self._conv(f"{ours}.widen", theirs("ffn_layers") + ".conv_1")
            yield from self._conv(f"{ours}.narrow", theirs("ffn_layers") + ".conv_2")
            yield from self._norm(f"{ours}.output_norm", theirs("norm_layers_2"))
        yield from self._linear("encoder.prior", "enc_p.proj")

    def _durations(self) -> Named:
        yield "durations.enter.weight", self._tensors["dp.pre.weight"].squeeze(-1)
        yield "durations.speakers", self._tensors["dp.pre.bias"] + self._by_speaker("dp.cond")
        yield from self._separable_stack("durations.stack", "dp.convs")
        yield from self._linear("durations.leave", "dp.proj")
        # Inference runs the splines backwards and skips the first, which only shapes the unused channel.
        for index, flow in enumerate((7, 5, 3)):
            yield from self._linear(f"durations.splines.{index}.enter", f"dp.flows.{flow}.pre")
            yield from self._separable_stack(f"durations.splines.{index}.stack", f"dp.flows.{flow}.convs")
            yield from self._linear(f"durations.splines.{index}.knots", f"dp.flows.{flow}.proj")
        yield "durations.shift", self._tensors["dp.flows.0.m"][0]
        yield "durations.scale", self._tensors["dp.flows.0.negated_logs"][0].exp()

    def _flow(self) -> Named:
        for index, flow in enumerate((6, 4, 2, 0)):
            ours, theirs = f"flow.{index}", f"flow.flows.{flow}"
            depth = self._export.count(theirs + ".enc.in_layers.{}")
            gate_biases = torch.cat([self._tensors[f"{theirs}.enc.in_layers.{layer}.bias"] for layer in range(depth)])
            speakers = (gate_biases + self._by_speaker(f"{theirs}.enc.cond_layer")).chunk(depth, 1)
            yield from self._linear(f"{ours}.enter", f"{theirs}.pre")
            for layer in range(depth):
                gate = self._tensors[f"{theirs}.enc.in_layers.{layer}.weight"]
                yield f"{ours}.layers.{layer}.gate.weight", gate.transpose(1, 2)
                yield f"{ours}.layers.{layer}.speakers", speakers[layer]
                yield from self._linear(f"{ours}.layers.{layer}.mix", f"{theirs}.enc.res_skip_layers.{layer}")
            yield from self._linear(f"{ours}.leave", f"{theirs}.post")

    def _decoder(self) -> Named:
        yield "decoder.enter.weight", self._tensors["dec.conv_pre.weight"].transpose(1, 2)
        yield "decoder.speakers", self._tensors["dec.conv_pre.bias"] + self._by_speaker("dec.cond")
        summed = 1  # each level sums its branches; the next layer's weights turn that into their mean
        for level, branches in enumerate(self._residual_layers()):
            ours, theirs = f"decoder.levels.{level}", f"dec.ups.{level}"
            weight, stride = self._tensors[f"{theirs}.weight"], self._export.strides[theirs]
            if weight.shape[2] != 2 * stride or stride % 2:
                raise BadData(f"{theirs} has {weight.shape[2]} taps at stride {stride}, unlike any Piper quality")
            yield f"{ours}.upsample.weight", upsampling_weight(weight / summed, stride)
            yield f"{ours}.upsample.bias", self._tensors[f"{theirs}.bias"].repeat(stride)
            for branch, units in enumerate(branches):
                for unit, layers in enumerate(units):
                    for index, layer in enumerate(layers):
                        yield from self._conv(f"{ours}.branches.{branch}.{unit}.{index}", layer)
            summed = len(branches)
        yield "decoder.leave.weight", self._tensors["dec.conv_post.weight"].transpose(1, 2) / summed

    def _residual_layers(self) -> list[list[list[list[str]]]]:
        """The names of the decoder's residual convolutions, by level, branch and unit."""
        count = self._export.count
        kinds = ("convs1", "convs2") if count("dec.resblocks.0.convs1.{}") else ("convs",)
        blocks = [f"dec.resblocks.{index}" for index in range(count("dec.resblocks.{}"))]
        branches = [
            [[f"{block}.{kind}.{unit}" for kind in kinds] for unit in range(count(f"{block}.{kinds[0]}.{{}}"))]
            for block in blocks
        ]
        per_level = len(branches) // count("dec.ups.{}")
        return [branches[first : first + per_level] for first in range(0, len(branches), per_level)]

    def _separable_stack(self, ours: str, theirs: str) -> Named:
        for index in range(self._export.count(theirs + ".convs_sep.{}")):
            yield f"{ours}.{index}.taps", self._tensors[f"{theirs}.convs_sep.{index}.weight"][:, 0].T
            yield f"{ours}.{index}.bias", self._tensors[f"{theirs}.convs_sep.{index}.bias"]
            yield from self._norm(f"{ours}.{index}.taps_norm", f"{theirs}.norms_1.{index}")
            yield from self._linear(f"{ours}.{index}.mix", f"{theirs}.convs_1x1.{index}")
            yield from self._norm(f"{ours}.{index}.mix_norm", f"{theirs}.norms_2.{index}")

    def _by_speaker(self, layer: str) -> Tensor:
        """A conditioning layer sees only the speaker's embedding, so it is a table: [speakers, channels]."""
        if "speakers" not in self._tensors:
            return torch.zeros(1, 1)
        return self._tensors["speakers"] @ self._tensors[f"{layer}.weight"][..., 0].T + self._tensors[f"{layer}.bias"]

    def _linear(self, ours: str, theirs: str) -> Named:
        yield f"{ours}.weight", self._tensors[f"{theirs}.weight"].squeeze(-1)
        yield f"{ours}.bias", self._tensors[f"{theirs}.bias"]

    def _conv(self, ours: str, theirs: str) -> Named:
        yield f"{ours}.weight", self._tensors[f"{theirs}.weight"].transpose(1, 2)
        yield f"{ours}.bias", self._tensors[f"{theirs}.bias"]

    def _norm(self, ours: str, theirs: str) -> Named:
        yield f"{ours}.weight", self._tensors[f"{theirs}.gamma"]
        yield f"{ours}.bias", self._tensors[f"{theirs}.beta"]
