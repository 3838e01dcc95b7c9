"""The process that `Original.write` starts: a pickled job on standard input, and any failure on standard output."""

import pickle
import sys

from models.errors import in_words
from models.graphs.forms import write_graph

try:
    write_graph(*pickle.load(sys.stdin.buffer))
except Exception as error:  # onnx, protobuf and ONNX Runtime share no base class
    print(in_words(error))
    sys.exit(error.errno if isinstance(error, OSError) and error.errno else 1)
