"""Turn a published ONNX file into the graphs that the runtimes take.

A prepared graph has one input, `images`: uint8 (batch, height, width, 3) in BGR order, as frames and
crops already are. It has one float32 output, `output`. The batch is symbolic, as are the detector's sides.
"""
