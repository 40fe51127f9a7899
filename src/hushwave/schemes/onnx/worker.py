"""The process that validates and runs untrusted graphs for `isolation.IsolatedGraph`, under resource limits.

A request on standard input is a pickled ``(digest, inputs, definition)``. The response on standard output is
the graph's output, a `HushwaveError`, a `MemoryError`, or None to ask for an omitted ``definition``.
"""

import os
import pickle
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import onnxruntime
import psutil

from hushwave.errors import HushwaveError
from hushwave.schemes.onnx.bounds import validate_graph
from hushwave.schemes.onnx.isolation import CPU_TIMEOUT_SECONDS, GraphDefinition, Shape, run_in_batches
from hushwave.schemes.onnx.runtime import create_session

_MAX_LOADED_GRAPHS = 8
_BASE_BYTES = 1 << 28
# Validation and session creation each hold several copies of the weights.
_CONTENT_COPIES = 8
# ONNX Runtime's arena grows in powers of two.
_ARENA_FACTOR = 2


class _LoadedGraph(NamedTuple):
    session: onnxruntime.InferenceSession
    output_shape: Shape
    allowed_bytes: int

    def run_batch(self, batch: dict[str, np.ndarray]) -> np.ndarray:
        with _limit_resources(self.allowed_bytes):
            (output,) = self.session.run(None, batch)
        if output.shape != self.output_shape:
            raise HushwaveError(f"returned shape {list(output.shape)}, expected {list(self.output_shape)}")
        return output


# By digest, least recently used first.
_graphs: dict[bytes, _LoadedGraph] = {}


def serve_requests() -> None:
    """Respond to requests until standard input ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests = os.fdopen(sys.stdin.fileno(), "rb")
    responses = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A library's output must not corrupt a response.
    while requests.peek():
        request = pickle.load(requests)
        response: object
        try:
            response = _handle_request(*request)
        except HushwaveError as error:
            response = error
        except Exception as error:  # The exceptions of protobuf, onnx and ONNX Runtime have no common base.
            text = " ".join(str(error).split())
            is_out_of_memory = isinstance(error, MemoryError) or "alloc" in text.lower()
            response = MemoryError() if is_out_of_memory else HushwaveError(f"is not valid ONNX: {text:.200}")
        pickle.dump(response, responses)
        responses.flush()


def _handle_request(
    digest: bytes, inputs: Mapping[str, np.ndarray], definition: GraphDefinition | None
) -> np.ndarray | None:
    if definition is not None:
        if len(_graphs) == _MAX_LOADED_GRAPHS:
            del _graphs[next(iter(_graphs))]
        _graphs[digest] = _load_graph(definition)
    if digest not in _graphs:
        return None
    graph = _graphs[digest] = _graphs.pop(digest)
    return run_in_batches(graph.run_batch, inputs)


def _load_graph(definition: GraphDefinition) -> _LoadedGraph:
    copy_bytes = _CONTENT_COPIES * len(definition.content)
    with _limit_resources(_BASE_BYTES + copy_bytes):
        content, tensor_bytes = validate_graph(*definition)
    allowed_bytes = _BASE_BYTES + _ARENA_FACTOR * tensor_bytes
    with _limit_resources(allowed_bytes + copy_bytes):
        return _LoadedGraph(create_session(content), definition.output_shape, allowed_bytes)


@contextmanager
def _limit_resources(additional_bytes: int) -> Iterator[None]:
    """Let the block grow the address space by ``additional_bytes``, and use `CPU_TIMEOUT_SECONDS`."""
    if sys.platform == "win32":
        yield
        return
    import resource

    limit = psutil.Process().memory_info().vms + additional_bytes
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_AS)
    if soft_limit == resource.RLIM_INFINITY or limit < soft_limit:
        resource.setrlimit(resource.RLIMIT_AS, (limit, hard_limit))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core dump would contain keys.
    signal.setitimer(signal.ITIMER_PROF, CPU_TIMEOUT_SECONDS)
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (soft_limit, hard_limit))


if __name__ == "__main__":
    serve_requests()
