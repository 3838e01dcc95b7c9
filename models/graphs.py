"""Turn a published ONNX file into the graph that the runtimes take.

A prepared graph has one input, `images`: uint8 (batch, height, width, 3) in BGR order, as frames and
crops already are. It has one float32 output, `output`. The batch is symbolic, as are the detector's sides.
"""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from models.arrays import Array
from models.catalogue import EmbedderModel, Model
from models.detector import STRIDES


def prepare(model: Model, path: Path) -> onnx.ModelProto:
    proto = onnx.load(path)
    graph = proto.graph
    _drop_weight_inputs(graph)
    if isinstance(model, EmbedderModel):
        _take_pixels(graph, model, ["batch", model.layout.size, model.layout.size, 3])
        _set_output(graph, helper.make_node("Flatten", [graph.output[0].name], ["output"]), ["batch", "features"])
    else:
        _take_pixels(graph, model, ["batch", "height", "width", 3])
        _join_detector_outputs(graph)
    proto = _fold_weights(proto)
    _rewrite_prelu(proto.graph)
    return proto


def _constant(graph: onnx.GraphProto, name: str, value: Array) -> str:
    graph.initializer.append(numpy_helper.from_array(value, name))
    return name


def _set_nodes(graph: onnx.GraphProto, nodes: list[onnx.NodeProto]) -> None:
    del graph.node[:]
    graph.node.extend(nodes)


def _drop_weight_inputs(graph: onnx.GraphProto) -> None:
    """Old exporters list every weight as an input too, and record shapes that hold for one input size only."""
    del graph.input[1:]
    del graph.value_info[:]


def _take_pixels(graph: onnx.GraphProto, model: Model, shape: list[str | int]) -> None:
    steps: list[tuple[str, list[str], dict[str, object]]] = [
        ("Transpose", [], {"perm": [0, 3, 1, 2]}),
        ("Cast", [], {"to": TensorProto.FLOAT}),
    ]
    if model.rgb:
        steps.append(("Gather", [_constant(graph, "bgr", np.array([2, 1, 0]))], {"axis": 1}))
    if (model.mean, model.std) != (0, 1):
        steps.append(("Sub", [_constant(graph, "pixel_mean", np.array(model.mean, "f4"))], {}))
        steps.append(("Div", [_constant(graph, "pixel_std", np.array(model.std, "f4"))], {}))
    names = ["images", *(f"pixels_{step}" for step in range(1, len(steps))), graph.input[0].name]
    nodes = [
        helper.make_node(op, [names[i], *others], [names[i + 1]], **attributes)  # type: ignore[arg-type]
        for i, (op, others, attributes) in enumerate(steps)
    ]
    _set_nodes(graph, [*nodes, *graph.node])
    graph.input[0].CopyFrom(helper.make_tensor_value_info("images", TensorProto.UINT8, shape))


def _set_output(graph: onnx.GraphProto, node: onnx.NodeProto, shape: list[str | int]) -> None:
    graph.node.append(node)
    del graph.output[:]
    graph.output.append(helper.make_tensor_value_info("output", TensorProto.FLOAT, shape))


def _join_detector_outputs(graph: onnx.GraphProto) -> None:
    """YuNet's twelve outputs become one table with a row for each cell: class, objectness, box (4), landmarks (10)."""
    weights = {weight.name: weight for weight in graph.initializer}
    for shape in {node.input[1] for node in graph.node if node.op_type == "Reshape"}:
        keep_batch = np.array([0, -1, numpy_helper.to_array(weights[shape])[-1]])
        weights[shape].CopyFrom(numpy_helper.from_array(keep_batch, shape))
    for stride in STRIDES:
        parts = [f"{part}_{stride}" for part in ("cls", "obj", "bbox", "kps")]
        graph.node.append(helper.make_node("Concat", parts, [f"cells_{stride}"], axis=2))
    joined = helper.make_node("Concat", [f"cells_{stride}" for stride in STRIDES], ["output"], axis=1)
    _set_output(graph, joined, ["batch", "cells", 16])


def _fold_weights(proto: onnx.ModelProto) -> onnx.ModelProto:
    """Dequantise weights and fold batch norms. ONNX Runtime's basic level uses standard operators only."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder) / "folded.onnx")
        onnxruntime.InferenceSession(proto.SerializeToString(), options, providers=["CPUExecutionProvider"])
        return onnx.load(options.optimized_model_filepath)


def _rewrite_prelu(graph: onnx.GraphProto) -> None:
    """PRelu(x) = (1 - a)·Relu(x) + a·x, as depthwise convolutions.

    ONNX Runtime has no PRelu for its blocked layout, and would convert every tensor there and back.
    """
    weights = {weight.name: weight for weight in graph.initializer}
    nodes = []
    for node in graph.node:
        if node.op_type != "PRelu" or list(weights[node.input[1]].dims[-2:]) != [1, 1]:
            nodes.append(node)
            continue
        source, result = node.input[0], node.output[0]
        slope = numpy_helper.to_array(weights[node.input[1]]).reshape(-1, 1, 1, 1)
        above, below = _constant(graph, f"{result}/1-a", 1 - slope), _constant(graph, f"{result}/a", slope)
        nodes += [
            helper.make_node("Relu", [source], [f"{result}/relu"]),
            helper.make_node("Conv", [f"{result}/relu", above], [f"{result}/above"], group=len(slope)),
            helper.make_node("Conv", [source, below], [f"{result}/below"], group=len(slope)),
            helper.make_node("Add", [f"{result}/above", f"{result}/below"], [result]),
        ]
    _set_nodes(graph, nodes)
