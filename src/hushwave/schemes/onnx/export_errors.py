"""Export failures, reported by the PyTorch call and the source line that caused them."""

import re
import traceback
from pathlib import Path
from typing import Any

import onnx
import torch

import hushwave
from hushwave.errors import HushwaveError
from hushwave.schemes.onnx import operators

_FRAME_PATTERN = re.compile(r'File "(.+)", line (\d+), in .*\n +(.+)')
_LIBRARY_DIRECTORIES = tuple(Path(package.__path__[0]) for package in (torch, hushwave))
_STORABLE_HINT = "or train with storable=False from Python"


def explain_export_error(graph: str, error: BaseException) -> HushwaveError:
    """Return the error to raise for an exception that `torch.onnx.export` raised on the module ``graph``."""
    while error.__cause__:
        error = error.__cause__
    # The exporter's exceptions carry the node that failed only as a local variable.
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if isinstance(node := frame.f_locals.get("node"), torch.fx.Node):
            return _explain_node(graph, node)
    location = _locate_user_code("".join(traceback.format_tb(error.__traceback__)))
    if isinstance(error, torch.fx.experimental.symbolic_shapes.GuardOnDataDependentSymNode):
        return HushwaveError(
            f"the {graph} branches on a tensor's value{location}", f"use torch.where, {_STORABLE_HINT}"
        )
    reason = str(error).strip().partition("\n")[0]
    return HushwaveError(f"the {graph} cannot be written as an ONNX graph{location}: {reason:.200}")


def check_operators(graph: str, model: onnx.ModelProto, program: Any) -> None:
    """Refuse a ``model`` with a forbidden operator. ``program`` is its `ExportedProgram`."""
    fx_nodes = {node.name: node for node in program.graph.nodes}
    for node in model.graph.node:
        if node.op_type not in operators.ALLOWED:
            metadata = {entry.key: entry.value for entry in node.metadata_props}
            name = metadata.get("pkg.torch.onnx.fx_node", "").removeprefix("%").partition(" ")[0]
            if name in fx_nodes:
                raise _explain_node(graph, fx_nodes[name], node.op_type)


def _explain_node(graph: str, node: torch.fx.Node, operator: str = "") -> HushwaveError:
    function = node.meta.get("torch_fn", [str(node.target)])[-1].rpartition(".")[2]
    call = f"{function}{_locate_user_code(node.meta.get('stack_trace') or '')}"
    inputs = [input_node.meta.get("val") for input_node in node.all_input_nodes]
    if operator.startswith(operators.RANDOM):
        problem, remedy = "draws random numbers", "draw them only if self.training"
    elif operator == "NonZero":
        problem, remedy = "has an output whose size depends on the data", "use torch.where(mask, a, b)"
    elif any(isinstance(value, torch.Tensor) and value.is_complex() for value in inputs):
        problem, remedy = "cannot be stored for complex tensors", "compute it from .real and .imag"
    else:
        problem, remedy = "cannot be stored in a model file", "compute it from simpler tensor operations"
    return HushwaveError(f"the {graph}'s call of {call} {problem}", f"{remedy}, {_STORABLE_HINT}")


def _locate_user_code(stack_trace: str) -> str:
    """Return the innermost frame outside PyTorch and Hushwave as " (file:line: source)", or else ""."""
    for path, line_number, source in reversed(_FRAME_PATTERN.findall(stack_trace)):
        if not any(map(Path(path).is_relative_to, _LIBRARY_DIRECTORIES)):
            return f" ({Path(path).name}:{line_number}: {source:.80})"
    return ""
