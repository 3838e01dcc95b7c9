"""The few operations that every rewrite of a graph is made of."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

from models.arrays import Array


class Graph:
    """An ONNX model taken apart: its nodes in order, and its weights as arrays."""

    def __init__(self, proto: onnx.ModelProto) -> None:
        self.nodes = [_detached(node) for node in proto.graph.node]
        self.weights = {weight.name: numpy_helper.to_array(weight) for weight in proto.graph.initializer}
        self._names = {*self.weights, *(name for node in self.nodes for name in node.output)}
        # Old exporters list every weight as an input too, even one that nothing reads.
        fed = {name for node in self.nodes for name in _reads(node)} - self._names
        self.inputs = [_detached(value) for value in proto.graph.input if value.name in fed]
        self.outputs = [_detached(value) for value in proto.graph.output]
        self.opsets = {opset.domain: opset.version for opset in proto.opset_import}

    @classmethod
    def load(cls, path: Path) -> "Graph":
        return cls(onnx.load(path, "protobuf"))

    def save(self, path: Path) -> None:
        path.write_bytes(self.to_proto().SerializeToString())

    def add(self, op: str, *inputs: str | Array, output: str = "", **attributes: Any) -> str:
        """Append a node, with arrays among its inputs as new weights, and return the name of its output."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = output or self._new_name(op)
        self.nodes.append(helper.make_node(op, names, [output], **attributes))
        return output

    def constant(self, value: Array) -> str:
        name = self._new_name("weight")
        self.weights[name] = value.astype(np.float32) if value.dtype == np.float64 else value
        return name

    def take_nodes(self) -> list[NodeProto]:
        """Empty the graph of nodes, for a rewrite to put them back one by one."""
        nodes, self.nodes = self.nodes, []
        return nodes

    def conv_weights(self, conv: NodeProto) -> tuple[Array, Array]:
        """The kernels (out, in / groups, height, width) and the bias (out,)."""
        kernels = self.weights[conv.input[1]]
        return kernels, self.weights[conv.input[2]] if len(conv.input) > 2 else np.zeros(len(kernels), np.float32)

    def norm_weights(self, norm: NodeProto) -> tuple[Array, Array]:
        """A batch norm as a scale and a shift for each channel."""
        gamma, beta, mean, variance = (self.weights[name] for name in norm.input[1:])
        scale = gamma / np.sqrt(variance + attributes(norm).get("epsilon", 1e-5))
        return scale, beta - mean * scale

    def to_proto(self) -> onnx.ModelProto:
        """The model again, less whatever no output depends on."""
        needed = {value.name for value in self.outputs}
        kept = []
        for node in reversed(self.nodes):
            if needed.intersection(node.output):
                needed.update(_reads(node))
                kept.append(node)
        used = {"", *(node.domain for node in kept)}
        opsets = [helper.make_opsetid(domain, version) for domain, version in self.opsets.items() if domain in used]
        ir_version = max(7, helper.find_min_ir_version_for(opsets, ignore_unknown=True))
        graph = helper.make_graph(kept[::-1], "prepared", self.inputs, self.outputs)
        proto = helper.make_model(graph, opset_imports=opsets, ir_version=ir_version)
        for name, value in self.weights.items():
            if name in needed:
                proto.graph.initializer.append(numpy_helper.from_array(value, name))
        return proto

    def _new_name(self, stem: str) -> str:
        number = len(self._names)
        while (name := f"{stem}_{number}") in self._names:
            number += 1
        self._names.add(name)
        return name


def attributes(node: NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def sole_readers(nodes: list[NodeProto]) -> dict[str, NodeProto]:
    """For each tensor that exactly one node reads, that node."""
    readers = Counter(name for node in nodes for name in _reads(node))
    return {name: node for node in nodes for name in node.input if readers[name] == 1}


def _reads(node: NodeProto) -> Iterable[str]:
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _reads(inner)


def _detached(message: Any) -> Any:
    """A copy, since any part of a protobuf message keeps the whole of it in memory."""
    return type(message).FromString(message.SerializeToString())
