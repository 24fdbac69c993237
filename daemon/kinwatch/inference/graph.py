"""The only door to ONNX Runtime."""

from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from kinwatch.arrays import Floats


class Graph:
    """An ONNX graph with one float32 input."""

    def __init__(self, serialized: bytes) -> None:
        options = onnxruntime.SessionOptions()
        # The defaults spin a thread on each core and keep the memory of the largest batch for ever.
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        # Graphs this small gain nothing from the optimiser, and its code would stay in memory.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 4  # failures arrive as exceptions
        self._session = onnxruntime.InferenceSession(serialized, options, ["CPUExecutionProvider"])
        self._input: str = self._session.get_inputs()[0].name

    def run(self, rows: Floats, output: str) -> NDArray[Any]:
        result: NDArray[Any] = self._session.run(
            [output], {self._input: rows.astype(np.float32, copy=False)}
        )[0]
        return result
