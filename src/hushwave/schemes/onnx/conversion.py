"""From a PyTorch modulator and demodulator to ONNX graphs that are checked against them."""

import contextlib
import gc
import io
import logging
import warnings
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import onnx
import torch
from torch import nn

from hushwave.errors import HushwaveError
from hushwave.schemes.batch_dependence import outputs_match
from hushwave.schemes.onnx.export_errors import check_operators, explain_export_error
from hushwave.schemes.onnx.isolation import run_in_batches
from hushwave.schemes.onnx.modem import GRAPHS, GraphModem, Ports, RunGraph, open_graph
from hushwave.schemes.onnx.rewrites import TRANSLATIONS, ExportableModule
from hushwave.schemes.onnx.runtime import create_session

OPSET = 20
OUTPUTS = {"modulator": "symbols", "demodulator": "llr"}


def in_pytorch(ports: Ports, modules: Mapping[str, nn.Module]) -> GraphModem:
    """The modem that the graphs are to equal."""
    return GraphModem(ports, {graph: _as_graph(modules[graph]) for graph in GRAPHS})


def to_graphs(
    ports: Ports,
    modules: Mapping[str, nn.Module],
    earlier: Mapping[str, bytes] | None = None,
    is_plain: bool = False,
) -> dict[str, bytes]:
    """Each graph takes any number of blocks if its module allows that, and otherwise `BATCH_BLOCKS`.

    ``earlier`` are the graphs of the same modules before training. Refilling them saves tracing again.
    ``is_plain`` vouches that no module branches on a value, so that TorchScript's tracer may be tried first.
    """
    return {
        graph: _converted(
            ports, graph, ExportableModule(modules[graph]).eval(), (earlier or {}).get(graph), is_plain
        )
        for graph in GRAPHS
    }


def _converted(
    ports: Ports, graph: str, module: ExportableModule, earlier: bytes | None, is_plain: bool
) -> bytes:
    example, other = (ports.sample_batch(graph, seed) for seed in range(2))
    expected = _as_graph(module.inner)(other)

    def is_right(content: bytes) -> bool:
        return outputs_match(open_graph(content, ports, graph)(other), expected)

    if earlier and is_right(content := _with_weights(earlier, module)):
        return content
    # These fail for a module that takes the ``len`` of its input, say, and has that number built in.
    for attempt in [_traced] * is_plain + [partial(_exported, any_batch=True)]:
        with contextlib.suppress(Exception):
            content = attempt(module, example, graph)
            if is_right(content) and _takes_fewer_blocks(content, other, expected):
                return content
    if not is_right(content := _exported(module, example, graph, any_batch=False)):
        raise HushwaveError(f"the {graph} gives other answers as an ONNX graph than in PyTorch")
    return content


def _takes_fewer_blocks(content: bytes, batch: Mapping[str, np.ndarray], expected: np.ndarray) -> bool:
    running = create_session(content)
    one, several = (running.run(None, {name: x[:n] for name, x in batch.items()})[0] for n in (1, 37))
    return outputs_match(np.concatenate([one, several[1:]]), expected[:37])


def _with_weights(content: bytes, module: nn.Module) -> bytes:
    model, weights = onnx.load_model_from_string(content), module.state_dict()
    for tensor in model.graph.initializer:
        if tensor.name in weights:
            tensor.CopyFrom(onnx.numpy_helper.from_array(weights[tensor.name].numpy(), tensor.name))
    return model.SerializeToString(deterministic=True)


def _traced(module: nn.Module, example: Mapping[str, np.ndarray], graph: str) -> bytes:
    """By PyTorch's older exporter, for as long as it has one: it takes 0.1 s, and the newer one 3 s."""
    file, names = io.BytesIO(), [*example, OUTPUTS[graph]]
    with _hushed():
        torch.onnx.export(
            module,
            tuple(map(torch.from_numpy, example.values())),
            file,  # type: ignore[arg-type]
            input_names=names[:-1],
            output_names=names[-1:],
            opset_version=OPSET,
            dynamic_axes={name: {0: "blocks"} for name in names},
            dynamo=False,
        )
    model = onnx.load_model_from_string(file.getvalue())
    # It leaves the output's other axes unknown.
    lengths = _as_graph(module)(example).shape[1:]
    for axis, length in zip(model.graph.output[0].type.tensor_type.shape.dim[1:], lengths, strict=True):
        axis.dim_value = length
    return _tidied(model).SerializeToString(deterministic=True)


def _exported(module: nn.Module, example: Mapping[str, np.ndarray], graph: str, any_batch: bool) -> bytes:
    inputs = tuple(map(torch.from_numpy, example.values()))
    axes = (tuple({0: torch.export.Dim.AUTO} for _ in inputs),) if any_batch else None
    try:
        with _hushed(), _collector_paused():
            program = torch.onnx.export(
                module,
                inputs,
                input_names=list(example),
                output_names=[OUTPUTS[graph]],
                opset_version=OPSET,
                dynamic_shapes=axes,
                # Its optimiser drops a product with 1 - 1e-6, as if that were 1. ONNX Runtime has its own.
                optimize=False,
                custom_translation_table=TRANSLATIONS,
                verbose=False,
            )
            assert program is not None
            model = program.model_proto
    except Exception as error:
        raise explain_export_error(graph, error) from error
    check_operators(graph, model, program.exported_program)
    return _tidied(model).SerializeToString(deterministic=True)


def _tidied(model: onnx.ModelProto) -> onnx.ModelProto:
    """Without the exporter's notes, which quote the user's source and paths, and with a named batch axis."""
    graph = model.graph
    graph.ClearField("value_info")
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    for port in (*graph.input, *graph.output):
        if (batch := port.type.tensor_type.shape.dim[0]).dim_param:
            batch.dim_param = "blocks"
    return model


def _as_graph(module: nn.Module) -> RunGraph:
    @torch.no_grad()
    def run(batch: Mapping[str, np.ndarray]) -> np.ndarray:
        return module(*map(torch.tensor, batch.values())).numpy()

    return partial(run_in_batches, run)


@contextlib.contextmanager
def _hushed() -> Iterator[None]:
    """The exporter warns of its own internals, and prints whole graphs when it fails."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(before)


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """The exporter makes so many objects that collecting them as it goes takes a fifth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
