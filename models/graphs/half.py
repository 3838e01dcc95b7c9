"""The FP16 graph for TensorRT, which from version 11 takes its precision from the graph alone."""

import warnings

import numpy as np
import onnx
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel

from models.graphs.edit import Graph

EPSILON = 2**-10
"""Exact in FP16, and so is 1 less it."""


def half(graph: Graph) -> onnx.ModelProto:
    _plain_norms(graph)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about each weight too small for FP16
        proto: onnx.ModelProto = convert_float_to_float16(graph.to_proto(), keep_io_types=True, op_block_list=[])
    OnnxModel.graph_topological_sort(proto.graph)
    return proto


def _plain_norms(graph: Graph) -> None:
    """A batch norm's variance can lie far outside FP16's range, so leave only its scale and shift."""
    for node in graph.take_nodes():
        if node.op_type == "BatchNormalization":
            scale, shift = graph.norm_weights(node)
            weights = scale, shift, np.zeros_like(scale), np.full_like(scale, 1 - EPSILON)
            graph.add(node.op_type, node.input[0], *weights, output=node.output[0], epsilon=EPSILON)
        else:
            graph.nodes.append(node)
