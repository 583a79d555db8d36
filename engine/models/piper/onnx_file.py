"""Reads a Piper export back into the names that its tensors had in training."""

from dataclasses import dataclass
from pathlib import Path

from evenvox.engine.models.common.checkpoints import Tensors
from evenvox.engine.models.common.onnx_graph import Node, read_graph


@dataclass(frozen=True)
class Export:
    tensors: Tensors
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
    tensors, nodes = read_graph(path)
    export = Export(tensors, {}, {})
    for node in nodes:
        match node:
            case Node("Identity", inputs=[name]) if name in tensors:  # stands for a tensor that equals another
                tensors[node.output] = tensors[name]
            case Node("Gather", inputs=[name, "input" | "sid" as index]) if name in tensors:
                tensors["phonemes" if index == "input" else "speakers"] = tensors[name]
            case Node("Exp", inputs=[name]) if name in tensors:
                tensors["dp.flows.0.negated_logs"] = tensors[name]
            case Node("Conv" | "ConvTranspose", inputs=[_, name, *_]) if name in tensors:
                layer = node.inputs[-1].rpartition(".")[0]  # by its bias, if it has one
                tensors[f"{layer}.weight"] = tensors[name]
                export.dilations[layer] = node.attributes.get("dilations", [1])[0]
                export.strides[layer] = node.attributes.get("strides", [1])[0]
    return export
