"""Equivalents of common PyTorch calls that the exporter rejects, or translates to forbidden operators."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

_ARITHMETIC_NAMES = {"add", "sub", "rsub", "mul", "div", "truediv", "rdiv", "radd", "rmul", "rtruediv"}


class ExportableModule(nn.Module):
    """The module ``inner``, with its calls rewritten for export."""

    def __init__(self, inner: nn.Module) -> None:
        super().__init__()
        self.inner = inner

    def forward(self, *inputs: Tensor) -> Tensor:
        with _RewriteMode():
            return self.inner(*inputs)


class _RewriteMode(TorchFunctionMode):
    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, getattr(function, "__name__", "").strip("_")
        if name in ("clamp", "clip") and float in map(type, (*args, *kwargs.values())):
            # The exporter fails on limits of mixed types, as in `clamp(0, 0.5)`.
            args = [float(x) if type(x) is int else x for x in args]
            kwargs = {keyword: float(x) if type(x) is int else x for keyword, x in kwargs.items()}
        elif name in _ARITHMETIC_NAMES and any(map(_is_complex, args)):
            args = list(map(_to_complex_tensor, args))
        elif name == "exp" and args and _is_complex(args[0]) and function is not Tensor.exp_:
            return torch.polar(args[0].real.exp(), args[0].imag)
        elif name in ("chunk", "split") and args and _is_complex(args[0]):
            parts = (function(part, *args[1:], **kwargs) for part in (args[0].real, args[0].imag))
            return tuple(map(torch.complex, *parts, strict=True))
        return function(*args, **kwargs)


def _is_complex(value: Any) -> bool:
    return isinstance(value, complex) or (isinstance(value, Tensor) and value.is_complex())


def _to_complex_tensor(value: Any) -> Any:
    if isinstance(value, int | float | complex):
        return torch.complex(torch.full((), float(value.real)), torch.full((), float(value.imag)))
    if isinstance(value, Tensor) and not value.is_complex():
        return torch.complex(value.float(), torch.zeros_like(value, dtype=torch.float32))
    return value


def _translate_split_with_sizes(tensor: Any, split_sizes: Sequence[int], dim: int = 0) -> list[Any]:
    """Slices, because the default translation is a sequence, whose shapes cannot be inferred."""
    from onnxscript import opset20

    edges = [0, *accumulate(split_sizes)]
    return [opset20.Slice(tensor, [start], [stop], [dim]) for start, stop in pairwise(edges)]  # type: ignore[type-var]


def _translate_split(tensor: Any, split_size: int, dim: int = 0) -> list[Any]:
    return _translate_split_with_sizes(tensor, [split_size] * -(-tensor.shape[dim] // split_size), dim)


TRANSLATIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    torch.ops.aten.split.Tensor: _translate_split,
    torch.ops.aten.unsafe_split.Tensor: _translate_split,
    torch.ops.aten.split_with_sizes.default: _translate_split_with_sizes,
}
