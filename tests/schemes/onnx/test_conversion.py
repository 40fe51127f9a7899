import numpy as np
import pytest
import torch
from torch import nn

from hushwave import HushwaveError
from hushwave.schemes.onnx.conversion import to_graphs
from hushwave.schemes.onnx.modem import Ports, open_graph
from tests.schemes.onnx.exporter import one_registry  # noqa: F401

PORTS = Ports(block_bits=8, block_symbols=4, key_bytes=1)


class SplittingModulator(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.GRUCell(8, 8)

    def forward(self, bits, key):
        amplitude, phase = self.cell(bits, key).chunk(2, dim=-1)
        symbols = (
            amplitude * torch.exp(1j * torch.pi * phase) / (1 + 1j) + 2j * torch.split(key, [4, 4], 1)[1]
        )
        return torch.view_as_real(torch.cat(symbols.split(3, dim=1)[::-1], dim=1))


class Demodulator(nn.Module):
    def forward(self, received, key, noise_var):
        return received.flatten(1)


class ComplexRootModulator(nn.Module):
    def forward(self, bits, key):
        return torch.view_as_real(torch.complex(bits, key).sqrt()[:, :4])


class MaskingModulator(nn.Module):
    def forward(self, bits, key):
        return (bits * key.nonzero().sum()).unflatten(1, (4, 2))


def test_splits_and_complex_arithmetic_convert():
    torch.manual_seed(0)
    modulator, batch = SplittingModulator(), PORTS.sample_batch("modulator", seed=5)
    graphs = to_graphs(PORTS, {"modulator": modulator, "demodulator": Demodulator()})
    expected = modulator(*map(torch.from_numpy, batch.values())).detach()
    np.testing.assert_allclose(
        open_graph(graphs["modulator"], PORTS, "modulator")(batch), expected, atol=1e-5
    )


@pytest.mark.parametrize(
    ("modulator", "function", "remedy"),
    [(ComplexRootModulator(), "sqrt", ".real and .imag"), (MaskingModulator(), "nonzero", "torch.where")],
)
def test_a_refusal_names_the_call_its_line_and_a_remedy(modulator, function, remedy):
    with pytest.raises(
        HushwaveError, match=rf"call of {function} \(test_conversion.py:\d+: return"
    ) as failure:
        to_graphs(PORTS, {"modulator": modulator, "demodulator": Demodulator()})
    assert remedy in failure.value.hint
