"""Running untrusted ONNX graphs in worker processes.

Shape inference and ONNX Runtime are native code. A graph can crash either, or make them disagree about the
size of a tensor, so neither sees a model file in the caller's process.
"""

import hashlib
import pickle
import signal
import subprocess
import weakref
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from hushwave.errors import HushwaveError
from hushwave.worker_process import start_worker, stop_worker

Shape = tuple[int, ...]

CPU_TIMEOUT_SECONDS = 120
# A graph always runs on this many blocks. Its memory is then bounded, and its rounding does not depend on
# the number of blocks in a call.
BATCH_BLOCKS = 256


def run_in_batches(
    run_batch: Callable[[dict[str, np.ndarray]], np.ndarray], inputs: Mapping[str, np.ndarray]
) -> np.ndarray:
    """Apply ``run_batch`` to ``inputs`` as float32. Their row count is a multiple of `BATCH_BLOCKS`."""
    starts = range(0, len(inputs["key"]), BATCH_BLOCKS)
    batches = (
        {name: x[n : n + BATCH_BLOCKS].astype(np.float32) for name, x in inputs.items()} for n in starts
    )
    return np.concatenate(list(map(run_batch, batches)))


class GraphDefinition(NamedTuple):
    """A serialised ONNX model, with the shapes of its inputs by name and of its output, for one batch."""

    content: bytes
    input_shapes: Mapping[str, Shape]
    output_shape: Shape


class IsolatedGraph:
    """A graph as a thread-safe function from named inputs to its output. The first call validates it.

    Args:
        name: What error messages call the graph.
        definition: The graph and its shapes.
    """

    def __init__(self, name: str, definition: GraphDefinition) -> None:
        if find_spec("onnxruntime") is None:
            raise HushwaveError(
                f"the {name} cannot run without onnxruntime, which is not installed",
                hint="pip install onnxruntime; it has no wheel for Python 3.15, so use 3.14",
            )
        self._name, self._definition = name, definition
        self._digest = hashlib.sha256(repr(definition[1:]).encode() + definition.content).digest()

    def __call__(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        worker = _acquire_worker()
        output = worker.send_request(self._digest, inputs, None)
        if output is None:
            output = worker.send_request(self._digest, inputs, self._definition)
        _idle_workers.append(worker)
        if isinstance(output, HushwaveError):
            raise HushwaveError(f"the {self._name} {output}", output.hint)
        return output


class _Worker:
    def __init__(self) -> None:
        self.process: Any = start_worker("hushwave.schemes.onnx.worker", stderr=subprocess.DEVNULL)
        self.terminate = weakref.finalize(self, stop_worker, self.process)

    def send_request(self, *request: object) -> Any:
        """Return the worker's response. A failure is returned as a `HushwaveError`, not raised."""
        try:
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()
            response = pickle.load(self.process.stdout)
        except BrokenPipeError, EOFError, pickle.UnpicklingError:
            return HushwaveError(_describe_exit(self.process.wait()))
        except BaseException:
            self.terminate()
            raise
        if isinstance(response, MemoryError):
            self.terminate()  # It still holds what it allocated before the failure.
            return HushwaveError("needs more memory than its inferred shapes allow, or than is free")
        return response


# There are as many workers as threads that have run graphs at the same time.
_idle_workers: deque[_Worker] = deque()


def _acquire_worker() -> _Worker:
    with suppress(IndexError):
        # In a forked child, `poll` reports that the parent's workers have ended.
        while (worker := _idle_workers.pop()).process.poll() is not None:
            pass
        return worker
    return _Worker()


def _describe_exit(status: int) -> str:
    if status >= 0:
        return f"ended ONNX Runtime's process with exit status {status}"
    if -status == signal.SIGPROF:
        return f"needs more than {CPU_TIMEOUT_SECONDS} s of CPU time for one batch"
    return f"crashed ONNX Runtime's process with {signal.Signals(-status).name}"
