"""Static validation of an untrusted graph. Its size estimate sets the memory limit of `worker`.

The nodes are walked in order with the batch size filled in, so that every tensor's shape becomes a number.
Shapes that the file declares are not believed. The small tensors from which a graph computes shapes are
worked out on the way, each only once its own size is known.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import onnx
from onnx import AttributeProto, NodeProto, TensorProto, TypeProto, helper, numpy_helper

from hushwave.errors import HushwaveError
from hushwave.schemes.onnx import operators
from hushwave.schemes.onnx.isolation import Shape
from hushwave.schemes.onnx.operators import size
from hushwave.schemes.onnx.runtime import create_session

MAX_GRAPH_BYTES = 1 << 28
MAX_NODES = 10_000
# For one batch: the bytes of all tensors together, and the arithmetic operations.
MAX_BYTES = 1 << 31
MAX_OPERATIONS = 1 << 36

_OPSETS = range(17, 24)
_MAX_AXES = 8
_SMALL = 64
# Past this, the length of a range can overflow in one library and not in another.
_LARGEST_IN_RANGE = 1 << 24
_PLAIN_ATTRIBUTES = ("FLOAT", "FLOATS", "INT", "INTS", "STRING", "STRINGS", "TENSOR")


def validate_graph(content: bytes, inputs: Mapping[str, Shape], output: Shape) -> tuple[bytes, int]:
    """Refuse a graph that exceeds a limit, or does not map float32 ``inputs`` to the shape ``output``.

    Returns:
        The graph rebuilt for exactly these shapes, and the inferred size of all its tensors in bytes.
    """
    if len(content) > MAX_GRAPH_BYTES:
        raise HushwaveError(f"is larger than {MAX_GRAPH_BYTES >> 20} MiB")
    model = onnx.load_model_from_string(content)
    graph = model.graph
    (opset,) = {entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")}
    if opset not in _OPSETS:
        raise HushwaveError(f"has opset {opset}, not one from {_OPSETS[0]} to {_OPSETS[-1]}")
    if model.functions or graph.sparse_initializer:
        raise HushwaveError("defines functions or sparse tensors of its own")
    if len(graph.node) + len(graph.initializer) > MAX_NODES:
        raise HushwaveError(f"has more than {MAX_NODES:,} nodes and weights")
    if [value.name for value in graph.input] != list(inputs) or len(graph.output) != 1:
        raise HushwaveError(f"must take {', '.join(inputs)}, and give one output")
    walk = _Walk(opset)
    for name, shape in inputs.items():
        walk.declare(name, helper.make_tensor_type_proto(TensorProto.FLOAT, shape))
    for tensor in graph.initializer:
        walk.add_weights(tensor.name, tensor)
    for node in graph.node:
        walk.add_node(node)
    result = graph.output[0].name
    if walk.types.get(result) != helper.make_tensor_type_proto(TensorProto.FLOAT, output):
        raise HushwaveError(f"must give float32 {list(output)}")
    return walk.model(graph.node, list(inputs), [result], graph.initializer), walk.held_bytes


@dataclass
class _Walk:
    opset: int
    types: dict[str, TypeProto] = field(default_factory=dict)
    shapes: dict[str, Shape] = field(default_factory=dict)
    known: dict[str, TensorProto] = field(default_factory=dict)
    held_bytes: int = 0
    operations: int = 0

    def declare(self, name: str, kind: TypeProto) -> None:
        tensor = kind.tensor_type
        if name in self.types:
            raise HushwaveError(f"defines {name!r:.40} twice")
        lengths = [axis.dim_value if axis.HasField("dim_value") else -1 for axis in tensor.shape.dim]
        if not tensor.HasField("shape") or min(lengths, default=0) < 0 or len(lengths) > _MAX_AXES:
            raise HushwaveError(f"is unbounded: the size of {name!r:.40} is not known before it runs")
        dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        if dtype.kind not in "biuf":
            raise HushwaveError(f"holds {name!r:.40}, which is not of real numbers")
        self.types[name], self.shapes[name] = kind, tuple(lengths)
        self._spend(0, size(lengths) * dtype.itemsize)

    def add_weights(self, name: str, tensor: TensorProto) -> None:
        _check_inline(tensor)
        self.declare(name, helper.make_tensor_type_proto(tensor.data_type, tensor.dims))
        if size(tensor.dims) <= _SMALL:
            self._remember(name, numpy_helper.to_array(tensor))

    def add_node(self, node: NodeProto) -> None:
        _check_operator(node)
        taken, given = [name for name in node.input if name], [name for name in node.output if name]
        if not all(name in self.types for name in taken):
            raise HushwaveError("uses a tensor before it is made")
        known = {name: self.known[name] for name in taken if name in self.known}
        if node.op_type == "Range" and not all(map(_is_modest, known.values())):
            raise HushwaveError(f"counts past {_LARGEST_IN_RANGE:,}")
        schema = onnx.defs.get_schema(node.op_type, self.opset)
        types = {name: self.types[name] for name in taken}
        inferred = onnx.shape_inference.infer_node_outputs(schema, node, types, known)
        for name in given:
            self.declare(name, inferred.get(name, TypeProto()))
        largest = max((self.shapes[name] for name in given), key=size)
        work, scratch = operators.cost(node, [self.shapes[name] for name in taken], largest)
        self._spend(work, 8 * scratch)
        if node.op_type in ("Shape", "Size"):
            self._remember(given[0], _measured(node, self.shapes[taken[0]]))
        elif size(largest) <= _SMALL and work <= _SMALL**2 and known.keys() == set(taken):
            values = create_session(self.model([node], [], given, list(known.values()))).run(None, {})
            for name, value in zip(given, values, strict=True):
                self._remember(name, value)

    def model(
        self,
        nodes: Sequence[NodeProto],
        inputs: list[str],
        outputs: list[str],
        weights: Sequence[TensorProto],
    ) -> bytes:
        ends = (
            [helper.make_value_info(name, self.types[name]) for name in side] for side in (inputs, outputs)
        )
        graph = helper.make_graph(nodes, "vetted", next(ends), next(ends), weights)
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model_gen_version(graph, opset_imports=opsets).SerializeToString()

    def _remember(self, name: str, value: np.ndarray) -> None:
        if value.shape != self.shapes[name]:
            raise HushwaveError(f"is unbounded: the size of {name!r:.40} is not known before it runs")
        self.known[name] = numpy_helper.from_array(value, name)

    def _spend(self, operations: int, held_bytes: int) -> None:
        self.operations += operations
        self.held_bytes += held_bytes
        if self.held_bytes > MAX_BYTES:
            raise HushwaveError(f"needs more than {MAX_BYTES >> 30} GiB of tensors for one batch")
        if self.operations > MAX_OPERATIONS:
            raise HushwaveError(f"needs more than {MAX_OPERATIONS:.1e} operations for one batch")


def _check_operator(node: NodeProto) -> None:
    if node.op_type.startswith(operators.RANDOM):
        raise HushwaveError("draws random numbers, so no seed could repeat a result")
    if node.domain or node.op_type not in operators.ALLOWED:
        name = f"{node.domain}.{node.op_type}".lstrip(".")
        raise HushwaveError(f"uses the operator {name!r:.60}, which a model may not")
    for attribute in node.attribute:
        holds_more = attribute.HasField("g") or attribute.graphs or attribute.tensors
        if AttributeProto.AttributeType.Name(attribute.type) not in _PLAIN_ATTRIBUTES or holds_more:
            raise HushwaveError(f"gives {node.op_type} a subgraph or a sparse tensor")
        _check_inline(attribute.t)


def _check_inline(tensor: TensorProto) -> None:
    if tensor.data_location != TensorProto.DEFAULT or tensor.external_data:
        raise HushwaveError("refers to data in another file")


def _is_modest(tensor: TensorProto) -> bool:
    return bool((np.abs(numpy_helper.to_array(tensor).astype(float)) <= _LARGEST_IN_RANGE).all())


def _measured(node: NodeProto, shape: Shape) -> np.ndarray:
    """What a ``Shape`` or ``Size`` node gives."""
    if node.op_type == "Size":
        return np.array(np.prod(shape), np.int64)
    limits = {attribute.name: attribute.i for attribute in node.attribute}
    return np.array(shape[limits.get("start") : limits.get("end")], np.int64)
