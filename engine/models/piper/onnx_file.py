"""Reads a Piper export back into the names that its tensors had in training."""

from dataclasses import dataclass
from pathlib import Path

import onnx
import torch
from torch import Tensor


@dataclass(frozen=True)
class Export:
    tensors: dict[str, Tensor]
    dilations: dict[str, int]
    """By the name of the convolution's layer, like `strides`."""
    strides: dict[str, int]

    def count(self, pattern: str) -> int:
        """How many consecutive layers exist under a name with `{}` for their number."""
        count = 0
        while any(name.startswith(pattern.format(count) + ".") for name in self.tensors):
            count += 1
        return count


def read_export(path: Path) -> Export:
    graph = onnx.load(path).graph
    tensors = {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in graph.initializer}
    export = Export(tensors, {}, {})
    # The exporter renames whatever it folds, so those tensors are found by the node that reads them.
    for node in graph.node:
        if not any(name in tensors for name in node.input):
            continue
        if node.op_type == "Identity":  # stands for a tensor that equals another
            tensors[node.output[0]] = tensors[node.input[0]]
        elif node.op_type == "Gather" and node.input[1] == "input":
            tensors["phonemes"] = tensors[node.input[0]]
        elif node.op_type == "Gather" and node.input[1] == "sid":
            tensors["speakers"] = tensors[node.input[0]]
        elif node.op_type == "Exp":
            tensors["dp.flows.0.negated_logs"] = tensors[node.input[0]]
        elif node.op_type in ("Conv", "ConvTranspose"):
            layer = node.input[-1].rpartition(".")[0]  # by its bias, if it has one
            attributes = {attribute.name: attribute.ints for attribute in node.attribute}
            tensors[f"{layer}.weight"] = tensors[node.input[1]]
            export.dilations[layer], export.strides[layer] = attributes["dilations"][0], attributes["strides"][0]
    return export
