"""The ONNX operators that a model may use, and what each costs.

All are standard, deterministic and free of subgraphs, and the shapes that they give follow from those that
they take. So a graph of them has no loop, and a size that is known before it runs.
"""

from collections.abc import Sequence
from math import prod

from onnx import NodeProto, helper

from hushwave.schemes.onnx.isolation import Shape

# Their work is in proportion to what they take and give.
_LINEAR = """
    Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh BatchNormalization BitShift BitwiseAnd
    BitwiseNot BitwiseOr BitwiseXor Cast CastLike Ceil Celu Clip Concat Constant ConstantOfShape Cos Cosh
    CumSum DepthToSpace Div Elu Equal Erf Exp Expand EyeLike Flatten Floor Gather GatherElements GatherND Gelu
    GlobalAveragePool GlobalMaxPool Greater GreaterOrEqual GroupNormalization HardSigmoid HardSwish Hardmax
    Identity InstanceNormalization IsInf IsNaN LayerNormalization LeakyRelu Less LessOrEqual Log LogSoftmax
    LpNormalization Max Mean Min Mish Mod Mul Neg Not OneHot Or PRelu Pad Pow Range Reciprocal ReduceL1
    ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare
    Relu Reshape Round ScatterElements ScatterND Selu Shape Sigmoid Sign Sin Sinh Size Slice Softmax Softplus
    Softsign SpaceToDepth Split Sqrt Squeeze Sub Sum Tan Tanh Tile TopK Transpose Trilu Unsqueeze Where Xor
"""
_PRODUCTS = "AveragePool Conv ConvTranspose DFT Einsum GRU Gemm LSTM MatMul MaxPool RNN"
ALLOWED = frozenset(f"{_LINEAR} {_PRODUCTS}".split())
RANDOM = ("Bernoulli", "Dropout", "Multinomial", "Random")


def cost(node: NodeProto, inputs: Sequence[Shape], output: Shape) -> tuple[int, int]:
    """Upper bounds on a node's arithmetic operations, and on the values that it holds as scratch."""
    attributes = {attribute.name: attribute for attribute in node.attribute}
    match node.op_type:
        case "MatMul":
            return size(output) * size(inputs[0][-1:]), 0
        case "Gemm":
            transposed = "transA" in attributes and attributes["transA"].i
            return size(output) * inputs[0][0 if transposed else -1], 0
        case "Conv" | "ConvTranspose":
            image, window = output if node.op_type == "Conv" else inputs[0], size(inputs[1][1:])
            return size(image) * window, size(image[2:]) * window
        case "AveragePool" | "MaxPool":
            return size(output) * size(attributes["kernel_shape"].ints), 0
        case "GRU" | "LSTM" | "RNN":
            steps = size(inputs[0][:2])
            return steps * (size(inputs[1]) + size(inputs[2])), steps * size(inputs[1][:2])
        case "DFT":
            return size(output) * max((*inputs[0], *output)), 0
        case "Einsum":
            return _einsum_cost(helper.get_attribute_value(attributes["equation"]).decode(), inputs)
    return size(output) * max(1, len(inputs)) + sum(map(size, inputs)), 0


def size(shape: Sequence[int]) -> int:
    """The number of values, were no axis empty: an empty one must not hide the length of the others."""
    return prod(max(length, 1) for length in shape)


def _einsum_cost(equation: str, inputs: Sequence[Shape]) -> tuple[int, int]:
    """One product for each value of all the indices. Of three operands, two may be multiplied out first."""
    lengths: dict[object, int] = {}
    for term, shape in zip(equation.replace(" ", "").partition("->")[0].split(","), inputs, strict=True):
        before, _, after = term.partition("...")
        # The axes of an ellipsis broadcast from the right.
        indices = [*before, *range(len(before) + len(after) - len(shape), 0), *after]
        for index, length in zip(indices, shape, strict=True):
            lengths[index] = max(length, lengths.get(index, 1))
    work = size(list(lengths.values()))
    return work * len(inputs), work if len(inputs) > 2 else 0
