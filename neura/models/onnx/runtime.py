"""The one door to onnxruntime, which reports to Microsoft unless it is told not to before it is imported."""

import os
from collections.abc import Mapping

import numpy as np

from neura.errors import CompileError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_FATAL_ONLY = 4


def run(content: bytes, inputs: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    """Each operator as the standard defines it: fused kernels round differently on each processor."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, _FATAL_ONLY
    try:
        return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"]).run(None, inputs)
    except Exception as error:  # its errors share no narrower class
        raise CompileError(f"onnxruntime cannot run it: {' '.join(str(error).split())}") from None
