"""ONNX Runtime, set up in one way for every graph."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import onnxruntime


def create_session(graph: bytes) -> onnxruntime.InferenceSession:
    """Return a session on one CPU thread, since callers spread their batches over the cores."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    options.add_session_config_entry("session.load_model_format", "ONNX")
    return onnxruntime.InferenceSession(
        graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )
