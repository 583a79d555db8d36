"""Reads the ONNX export back into the names that its tensors had in training."""

from pathlib import Path

import torch
from safetensors.torch import save
from torch import Tensor

from evenvox.engine.models.common.checkpoints import blaming, check_finite, check_shapes
from evenvox.engine.models.common.onnx_graph import read_graph
from evenvox.engine.models.kokoro.layout import shapes

_LSTM = ("input", "recurrent", "bias")


def convert(model: Path) -> bytes:
    with blaming(model, "is damaged or is not Kokoro-82M v1.0 in float32, such as onnx/model.onnx"):
        wanted = shapes()
        found = {name: tensor for name, tensor in _read(model).items() if name in wanted}  # the rest are constants
        check_shapes({name: tensor.shape for name, tensor in found.items()}, wanted)
        check_finite(found)
    return save({name: found[name].clone(memory_format=torch.contiguous_format) for name in wanted})


def _read(model: Path) -> dict[str, Tensor]:
    stored, nodes = read_graph(model)
    named = dict(stored)
    products: dict[str, Tensor] = {}
    for node in nodes:
        read = [name for name in node.inputs if name in stored]
        is_layer = bool(read) and stored[read[0]].ndim > 1
        if node.operation == "LSTM":
            named |= {f"{_layer(node.path)}.{part}": stored[name] for part, name in zip(_LSTM, read, strict=False)}
        elif node.operation in ("Conv", "ConvTranspose") and is_layer:
            layer = read[1].removesuffix(".bias") if len(read) > 1 else _layer(node.path)
            named[f"{layer}.weight"] = stored[read[0]].mT if node.operation == "Conv" else stored[read[0]]
        elif node.operation == "MatMul" and is_layer:
            products[node.output] = stored[read[0]].T
        elif node.operation == "Add" and read and node.inputs[-1] in products:
            named[read[0].removesuffix("bias") + "weight"] = products[node.inputs[-1]]
    return {name.partition(".")[2]: tensor for name, tensor in named.items()}  # without the exporter's wrapper


def _layer(node_path: str) -> str:
    """Paths leave out the predictor where the exporter called one of its methods."""
    modules = node_path.strip("/").split("/")[:-1]
    if len(modules) > 1 and modules[1].partition(".")[0] in ("shared", "F0", "N"):
        modules.insert(1, "predictor")
    return ".".join(modules)
