"""PRelu in operators that ONNX Runtime has for its blocked layout.

It has no PRelu there, and would convert every tensor to the plain layout and back.
"""

import numpy as np

from models.arrays import Array
from models.graphs.edit import Graph, attributes, sole_readers

LEAST_BEND = 1e-3
"""Nearer to a slope of 1 than this, dividing by 1 - a would lose digits."""


def rewrite_prelu(graph: Graph) -> None:
    """PRelu(x) = (1 - a)·Relu(x) + a·x, with each product as a depthwise convolution.

    Where a convolution reads the result, it takes over the factor 1 - a, which saves a pass over the tensor.
    """
    nodes = graph.take_nodes()
    readers = sole_readers(nodes)
    for node in nodes:
        slope = graph.weights.get(node.input[1]) if node.op_type == "PRelu" else None
        if slope is None or slope.shape[-3:] != (slope.size, 1, 1) or slope.size == 1:
            graph.nodes.append(node)
            continue
        slope, source, result = slope.ravel(), node.input[0], node.output[0]
        above, reader = graph.add("Relu", source), readers.get(result)
        factor = 1 - slope
        if reader and reader.op_type == "Conv" and reader.input[1] in graph.weights and abs(factor).min() > LEAST_BEND:
            kernels = scale_inputs(graph.weights[reader.input[1]], factor, attributes(reader).get("group", 1))
            reader.input[1] = graph.constant(kernels)
            slope = slope / factor
        else:
            above = _scaled(graph, above, factor)
        graph.add("Add", _scaled(graph, source, slope), above, output=result)


def scale_inputs(kernels: Array, factors: Array, groups: int) -> Array:
    """The kernels that act on x as the given ones do on x · factors, with a factor for each channel."""
    scaled: Array = kernels * np.repeat(factors.reshape(groups, -1, 1, 1), len(kernels) // groups, axis=0)
    return scaled


def _scaled(graph: Graph, source: str, factors: Array) -> str:
    return graph.add("Conv", source, factors.reshape(-1, 1, 1, 1), group=len(factors))
