"""Reads the ONNX export back into the names that its tensors had in training."""

from pathlib import Path

import onnx
import torch
from safetensors.torch import save
from torch import Tensor

from evenvox.engine.errors import SetupError
from evenvox.engine.models.kokoro.layout import shapes

_LSTM = ("input", "recurrent", "bias")


def convert(model: Path) -> bytes:
    problem = f"{model} is damaged or is not Kokoro-82M v1.0 in float32, such as onnx/model.onnx"
    try:
        found = _read(model)
    except Exception as error:  # another model's graph can trip protobuf, onnx, torch or any look-up of ours
        raise SetupError(f"{problem} ({type(error).__name__})") from error
    for name, shape in shapes().items():
        if name not in found or found[name].shape != shape or found[name].dtype != torch.float32:
            raise SetupError(f"{problem} (it has no {name} of shape {list(shape)})")
        if not found[name].isfinite().all():
            raise SetupError(f"{problem} (its {name} is not finite)")
    return save({name: found[name].clone(memory_format=torch.contiguous_format) for name in shapes()})


def _read(model: Path) -> dict[str, Tensor]:
    graph = onnx.load(model).graph
    stored = {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in graph.initializer}
    named = dict(stored)
    # The exporter renames whatever it folds, so those tensors are found by the node that reads them.
    products: dict[str, Tensor] = {}
    for node in graph.node:
        read = [name for name in node.input if name in stored]
        if node.op_type == "LSTM":
            named |= {f"{_layer(node.name)}.{part}": stored[name] for part, name in zip(_LSTM, read, strict=False)}
        elif node.op_type in ("Conv", "ConvTranspose"):
            layer = read[1].removesuffix(".bias") if len(read) > 1 else _layer(node.name)
            named[f"{layer}.weight"] = stored[read[0]].mT if node.op_type == "Conv" else stored[read[0]]
        elif node.op_type == "MatMul" and read:
            products[node.output[0]] = stored[read[0]].T
        elif node.op_type == "Add" and read and node.input[1] in products:
            named[read[0].removesuffix("bias") + "weight"] = products[node.input[1]]
    return {name.partition(".")[2]: tensor for name, tensor in named.items()}  # without the exporter's wrapper


def _layer(node_path: str) -> str:
    """Paths leave out the predictor where the exporter called one of its methods."""
    wrapper, *modules, _ = node_path.strip("/").split("/")
    if modules[0].partition(".")[0] in ("shared", "F0", "N"):
        modules.insert(0, "predictor")
    return ".".join([wrapper, *modules])
