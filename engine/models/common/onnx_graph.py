"""An ONNX export's stored tensors, and the nodes that read them."""

from pathlib import Path
from typing import NamedTuple

import onnx
import torch
from google.protobuf.message import DecodeError
from torch import Tensor

from evenvox.engine.models.common.checkpoints import Tensors, parsing


class Node(NamedTuple):
    """The exporter renames whatever it folds, so such a tensor is known only by the node that reads it."""

    operation: str
    path: str
    inputs: list[str]
    output: str
    attributes: dict[str, list[int]]


def read_graph(path: Path) -> tuple[Tensors, list[Node]]:
    with parsing(DecodeError, onnx.checker.ValidationError, ValueError):
        graph = onnx.load(path, "protobuf").graph
    return Tensors(_stored(graph)), [_node(node) for node in graph.node if node.output]


def _stored(graph: onnx.GraphProto) -> dict[str, Tensor]:
    floats = (tensor for tensor in graph.initializer if tensor.data_type == onnx.TensorProto.FLOAT)
    with parsing(ValueError):
        return {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in floats}


def _node(node: onnx.NodeProto) -> Node:
    attributes = {attribute.name: list(attribute.ints) for attribute in node.attribute if attribute.ints}
    return Node(node.op_type, node.name, list(node.input), node.output[0], attributes)
