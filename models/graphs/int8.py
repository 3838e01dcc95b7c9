"""SFace in 8-bit integers, for CPUs.

The network is a chain of convolutions, each followed by a PRelu, and then one dense layer. Every channel of every
activation gets a step of its own. ONNX Runtime allows one step for a whole tensor, so each tensor's is 1 and the real
steps are folded into the weights on either side.
"""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from onnx import NodeProto

from models.arrays import Array
from models.graphs.edit import Graph, attributes
from models.graphs.prelu import scale_inputs

RANGES = Path(__file__).with_name("sface_ranges.npy")
"""(3, channels of all layers in turn): each one's lowest and highest value before its PRelu, and its mean after it."""

FLOAT_LAYERS = 6
"""The first layers hold the faint detail of dark and blurred faces, which 256 levels would round away."""

ONE = np.array(1, np.float32)
DOMAIN = "com.microsoft"


@dataclass(frozen=True)
class Quantised:
    """A uint8 tensor (batch, height, width, channels) that stands for (value - zero) · step."""

    name: str
    zero: Array
    step: Array
    """(channels,)"""
    mean: Array
    """(channels,): the usual value - zero."""


def layers(graph: Graph) -> list[tuple[NodeProto, NodeProto]]:
    """Each convolution with its PRelu."""
    return [(a, b) for a, b in pairwise(graph.nodes) if (a.op_type, b.op_type) == ("Conv", "PRelu")]


def quantise(graph: Graph) -> None:
    chain = layers(graph)
    ends = np.cumsum([graph.weights[prelu.input[1]].size for _, prelu in chain])
    ranges = np.split(np.load(RANGES).astype(np.float64), ends[:-1], axis=1)
    tail = graph.nodes[graph.nodes.index(chain[-1][1]) + 1 :]
    del graph.nodes[graph.nodes.index(chain[FLOAT_LAYERS][0]) :]
    graph.opsets |= {"": max(13, graph.opsets[""]), DOMAIN: 1}
    tensor = _enter(graph, *chain[FLOAT_LAYERS - 1], ranges[FLOAT_LAYERS - 1])
    for (conv, prelu), extent in zip(chain[FLOAT_LAYERS:], ranges[FLOAT_LAYERS:], strict=True):
        tensor = _layer(graph, tensor, conv, prelu, extent)
    _dense(graph, tensor, tail)


def _grid(low: Array, high: Array) -> tuple[Array, Array]:
    """The zero point that wastes the fewest levels, and the steps with which each channel then fits."""
    zeros = np.arange(16, 240)[:, None]
    steps = np.maximum(-low / zeros, high / (255 - zeros))
    best = np.argmin(((steps / (high - low + 1e-6)) ** 2).mean(axis=1))
    # A channel that was almost silent during calibration still gets some room.
    return zeros[best, 0].astype(np.uint8), np.maximum(steps[best], np.percentile(steps[best], 90) / 50)


def _enter(graph: Graph, conv: NodeProto, prelu: NodeProto, extent: Array) -> Quantised:
    """Make the last float layer count in steps, and round its output."""
    low, high, mean = extent
    bent = graph.weights[prelu.input[1]].ravel() * np.minimum(low, 0)
    zero, step = _grid(np.minimum(bent, 0), np.maximum(high, bent))
    kernels, bias = graph.conv_weights(conv)
    conv.input[1:] = [graph.constant(kernels / step[:, None, None, None]), graph.constant(bias / step)]
    channels_last = graph.add("Transpose", prelu.output[0], perm=[0, 2, 3, 1])
    return Quantised(graph.add("QuantizeLinear", channels_last, ONE, np.array(zero)), zero, step, mean / step)


def _layer(graph: Graph, source: Quantised, conv: NodeProto, prelu: NodeProto, extent: Array) -> Quantised:
    """PRelu(x) = max(x, a·x) for a slope up to 1. A steeper one is -a times that of -x with a slope of 1 / a."""
    low, high, mean = extent
    slope = graph.weights[prelu.input[1]].ravel()
    steep = slope > 1
    before, after = np.where(steep, -1, 1), np.where(steep, -slope, 1)
    low, high, slope = np.where(steep, -high, low), np.where(steep, -low, high), slope / after**2
    # Where the slope is nearly flat, little is lost by clipping the negative side.
    low = np.minimum(low, 0) * np.minimum(1, 0.3 + 4 * abs(slope))
    zero, step = _grid(low, np.maximum(high, np.maximum(slope * low, 0)))

    settings = attributes(conv)
    kernels, bias = graph.conv_weights(conv)
    gain = before / step
    kernels = scale_inputs(kernels, source.step, settings["group"]) * gain[:, None, None, None]
    name = _convolve(graph, source, kernels, bias * gain, zero, settings)
    linear, none = Quantised(name, zero, step, 0 * step), 0 * slope
    sloped = _convolve(graph, linear, slope.reshape(-1, 1, 1, 1), none, zero, {"group": len(slope)})
    return Quantised(graph.add("Max", name, sloped), zero, step * after, mean / (step * after))


def _convolve(
    graph: Graph, source: Quantised, kernels: Array, bias: Array, zero: Array, settings: dict[str, Any]
) -> str:
    # The second term keeps the bias of a channel with almost no weights within an int32.
    scale = np.maximum(abs(kernels).max(axis=(1, 2, 3)) / 127, abs(bias) / 2**22) + 1e-12
    levels = np.round(kernels / scale[:, None, None, None])
    # What rounding the weights adds to a usual input is taken out of the bias.
    drift = scale_inputs(levels * scale[:, None, None, None] - kernels, source.mean, settings["group"])
    offset = np.round((bias - drift.sum(axis=(1, 2, 3))) / scale).astype(np.int32)
    data = source.name, ONE, np.array(source.zero)
    weights = levels.astype(np.int8), scale, np.array(0, np.int8)
    return graph.add(
        "QLinearConv", *data, *weights, ONE, np.array(zero), offset, domain=DOMAIN, channels_last=1, **settings
    )


def _dense(graph: Graph, source: Quantised, tail: list[NodeProto]) -> None:
    """Batch norm, dense layer and batch norm as one integer product."""
    [dense] = [node for node in tail if node.op_type == "Gemm"]
    norms = [graph.norm_weights(node) for node in tail if node.op_type == "BatchNormalization"]
    (scale_in, shift_in), (scale_out, shift_out) = norms
    rows, bias = graph.weights.pop(dense.input[1]), graph.weights[dense.input[2]].astype(np.float64)
    levels, scale = np.empty(rows.shape[::-1], np.int8), np.empty(len(rows))
    for feature, row in enumerate(rows):  # one at a time, as the whole matrix is 25 MB
        row = row.reshape(len(source.step), -1).T
        exact = row * scale_in * source.step
        scale[feature] = abs(exact).max() / 127
        rounded = np.round(exact / scale[feature])
        bias[feature] += (row * shift_in - (rounded * scale[feature] - exact) * source.mean).sum()
        levels[:, feature] = rounded.ravel()
    inputs = graph.add("Flatten", source.name), levels, ONE, scale * scale_out, np.array(source.zero), ""
    graph.add("MatMulIntegerToFloat", *inputs, bias * scale_out + shift_out, output="output", domain=DOMAIN)
