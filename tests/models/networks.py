"""Embedders with random weights, as ONNX files with manifests."""

import numpy as np
import onnx
from onnx import TensorProto, helper

from models.graphs.edit import Graph


class Net(Graph):
    def __init__(self, shape, input_name="input"):
        image = helper.make_tensor_value_info(input_name, TensorProto.FLOAT, shape)
        empty = helper.make_graph([], "net", [], [])
        super().__init__(helper.make_model(empty, opset_imports=[helper.make_opsetid("", 11)]))
        self.inputs, self.random = [image], np.random.default_rng(0)

    def noise(self, *shape):
        """Weights that keep a unit variance."""
        return (self.random.random(shape, np.float32) - 0.5) * np.float32(np.sqrt(12 / np.prod(shape[1:])))

    def conv(self, x, before, after, side=3, stride=1, group=1):
        kernels = self.noise(after, before // group, side, side)
        return self.add("Conv", x, kernels, strides=[stride] * 2, pads=[side // 2] * 4, group=group)

    def norm(self, x, channels, gain=1.0, variance=1.0):
        weights = (np.full(channels, value) for value in (gain, 0.01, 0.02, variance))
        return self.add("BatchNormalization", x, *weights)

    def prelu(self, x, channels):
        return self.add("PRelu", x, self.random.uniform(-0.3, 0.6, (channels, 1, 1)))

    def dense(self, x, before, after):
        return self.add("Gemm", self.add("Flatten", x), self.noise(after, before), np.zeros(after), transB=1)

    def write(self, path, output):
        self.outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        onnx.save(self.to_proto(), path)
        return path


def manifest(path, **settings):
    """Write a manifest beside an ONNX file, from values in TOML. None leaves a key out."""
    settings = {"file": f'"{path.name}"', "size": 32, "threshold": 0.5} | settings
    path = path.with_suffix(".toml")
    path.write_text("".join(f"{key} = {value}\n" for key, value in settings.items() if value is not None))
    return str(path)


def tiny(path, features=16):
    """For faces of 32 pixels, with a batch fixed at 1, and the very names that a prepared graph uses."""
    net = Net([1, 3, 32, 32], "images")
    x = net.prelu(net.norm(net.conv("images", 3, 8, stride=2), 8), 8)
    x = net.prelu(net.conv(x, 8, 8, stride=2, group=2), 8)
    net.add("Identity", net.dense(net.add("Reshape", x, np.array([1, 512])), 512, features), output="output")
    return net.write(path, "output")


def iresnet(path, depths=(3, 13, 30, 3)):
    """IResNet-100, the architecture of auraface-r100."""
    net = Net(["batch", 3, 112, 112])
    x, before = net.prelu(net.norm(net.conv("input", 3, 64), 64), 64), 64
    for width, depth in zip((64, 128, 256, 512), depths, strict=True):
        for stride in [2] + [1] * (depth - 1):
            y = net.prelu(net.norm(net.conv(net.norm(x, before), before, width), width), width)
            y = net.norm(net.conv(y, width, width, stride=stride), width, gain=0.3)
            shortcut = x if stride == 1 else net.norm(net.conv(x, before, width, 1, stride), width)
            x, before = net.add("Add", y, shortcut), width
    # A variance beyond FP16's range.
    x = net.dense(net.norm(x, 512, gain=1e3, variance=1e6), 512 * 49, 512)
    return net.write(path, net.norm(x, 512))
