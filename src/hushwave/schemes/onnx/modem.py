"""A modem made of two graphs, a modulator and a demodulator. It needs neither PyTorch nor their source."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
from pydantic import Field

from hushwave.arrays import as_pairs
from hushwave.errors import HushwaveError, UsageError
from hushwave.modem import Bits, Keys, Llrs, NoiseVar, Symbols, checked_message, checked_reception
from hushwave.schemes.batch_dependence import graph_depends_on_batch
from hushwave.schemes.modelfile import ModelFile
from hushwave.schemes.onnx.isolation import BATCH_BLOCKS, GraphDefinition, IsolatedGraph, Shape
from hushwave.settings import Settings

GRAPHS = ("modulator", "demodulator")

# Named inputs to one float32 output, for a multiple of BATCH_BLOCKS blocks.
RunGraph = Callable[[Mapping[str, np.ndarray]], np.ndarray]

# A round trip to a worker takes about as long as a batch of a small network, so a request has several.
_MAX_REQUEST_BATCHES = 8


class Ports(Settings):
    """The sizes of what a modem's two graphs take and give."""

    block_bits: int = Field(ge=1, le=1 << 14)
    block_symbols: int = Field(ge=1, le=1 << 14)
    key_bytes: int = Field(ge=0, le=1 << 12)
    takes_gain: bool = False

    def inputs(self, graph: str, blocks: int) -> dict[str, Shape]:
        key, symbols = (blocks, 8 * self.key_bytes), (blocks, self.block_symbols)
        if graph == "modulator":
            return {"bits": (blocks, self.block_bits), "key": key}
        gain = {"gain": (*symbols, 2)} if self.takes_gain else {}
        return {"received": (*symbols, 2), "key": key, "noise_var": symbols, **gain}

    def output(self, graph: str, blocks: int) -> Shape:
        return (blocks, self.block_symbols, 2) if graph == "modulator" else (blocks, self.block_bits)

    def sample_batch(self, graph: str, seed: int = 0) -> dict[str, np.ndarray]:
        """Return random float32 inputs of ``graph`` for `BATCH_BLOCKS` blocks, with symbols of power 1."""
        rng = np.random.default_rng(seed)

        def sample_input(name: str, shape: Shape) -> np.ndarray:
            if name in ("received", "gain"):
                return rng.normal(0, 0.5**0.5, shape)
            return rng.exponential(0.1, shape) if name == "noise_var" else rng.integers(2, size=shape)

        shapes = self.inputs(graph, BATCH_BLOCKS)
        return {name: sample_input(name, shape).astype(np.float32) for name, shape in shapes.items()}


@dataclass(frozen=True, eq=False)
class GraphModem:
    """Two graphs as a `Modem`. docs/model-files.md describes their inputs."""

    ports: Ports
    graphs: Mapping[str, RunGraph] = field(repr=False)
    # A graph that mixes the blocks of a batch gets one block at a time, among these fixed ones.
    reference_batches: dict[str, dict[str, np.ndarray]] = field(init=False, repr=False, default_factory=dict)

    def __post_init__(self) -> None:
        for graph, run_graph in self.graphs.items():
            if graph_depends_on_batch(run_graph, batch := self.ports.sample_batch(graph)):
                self.reference_batches[graph] = batch

    @property
    def block_bits(self) -> int:
        return self.ports.block_bits

    @property
    def block_symbols(self) -> int:
        return self.ports.block_symbols

    @property
    def key_bytes(self) -> int:
        return self.ports.key_bytes

    @property
    def takes_gain(self) -> bool:
        return self.ports.takes_gain

    def modulate(self, bits: Bits, keys: Keys) -> Symbols:
        bits, keys = checked_message(self, bits, keys)
        return self._run("modulator", keys, {"bits": bits}).view(np.complex64)[..., 0]

    def demodulate(self, y: Symbols, keys: Keys, noise_var: NoiseVar, gain: Symbols | None = None) -> Llrs:
        """``gain`` is what is left of the channel's in ``y``, for a modem that `takes_gain`. None is 1."""
        y, keys, variance = checked_reception(self, y, keys, noise_var)
        inputs = {"received": as_pairs(y), "noise_var": np.broadcast_to(variance, y.shape)}
        if self.takes_gain:
            inputs["gain"] = as_pairs(np.broadcast_to(1 if gain is None else gain, y.shape))
        elif gain is not None:
            raise UsageError("this modem's Bob does not take the gain")
        return self._run("demodulator", keys, inputs)

    def _run(self, graph: str, keys: Keys, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        out = np.empty(self.ports.output(graph, len(keys)), np.float32)
        reference = self.reference_batches.get(graph)
        step = 1 if reference else _MAX_REQUEST_BATCHES * BATCH_BLOCKS
        for first in range(0, len(keys), step):
            count = min(step, len(keys) - first)
            rows = first + np.arange(1 if reference else count + -count % BATCH_BLOCKS) % count
            selected = {name: values[rows] for name, values in inputs.items()}
            selected["key"] = np.unpackbits(keys[rows], axis=1)
            request = {name: selected[name] for name in self.ports.inputs(graph, 0)}
            if reference:
                request = {name: np.concatenate([request[name], reference[name][1:]]) for name in request}
            out[first : first + count] = self.graphs[graph](request)[:count]
        if not np.isfinite(out).all():
            raise HushwaveError(f"the model's {graph} gave NaN or infinity")
        return out


@dataclass(frozen=True, eq=False)
class OnnxModem(GraphModem):
    """One that came from a model file. ``contents`` are its graphs as they were stored."""

    contents: Mapping[str, bytes] = field(repr=False)
    fingerprint: bytes
    code_rate: Fraction = Fraction(1, 2)


def open_graph(content: bytes, ports: Ports, graph: str) -> RunGraph:
    """Return the serialised ``graph`` as a function that runs it in a worker process."""
    shapes = ports.inputs(graph, BATCH_BLOCKS), ports.output(graph, BATCH_BLOCKS)
    return IsolatedGraph(graph, GraphDefinition(content, *shapes))


def to_file(ports: Ports, contents: Mapping[str, bytes]) -> ModelFile:
    tensors = {graph: np.frombuffer(contents[graph], np.uint8) for graph in GRAPHS}
    return ModelFile("onnx", ports.model_dump(), tensors)


def from_file(stored: ModelFile) -> OnnxModem:
    ports = Ports.parse(stored.settings)
    if set(stored.tensors) != set(GRAPHS) or any(t.dtype != np.uint8 for t in stored.tensors.values()):
        raise HushwaveError("its tensors must be the bytes of a modulator and a demodulator")
    contents = {graph: stored.tensors[graph].tobytes() for graph in GRAPHS}
    graphs = {graph: open_graph(contents[graph], ports, graph) for graph in GRAPHS}
    return OnnxModem(ports, graphs, contents, stored.fingerprint)
