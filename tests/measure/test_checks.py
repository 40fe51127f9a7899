from dataclasses import dataclass

import numpy as np
import pytest

import hushwave
from hushwave.channels.channel import Equalised, complex_normal


@dataclass
class Bpsk:
    """Its true LLRs, times a factor."""

    factor: float
    block_bits, block_symbols, key_bytes = 24, 24, 0

    def modulate(self, bits, keys):
        return 2 * bits.astype(np.complex64) - 1

    def demodulate(self, y, keys, noise_var):
        return self.factor * 4 * y.real / np.maximum(noise_var, 1e-9)


def coded(modem):
    return hushwave.ber(modem, coded=True, snr=3, max_bits=1)


@pytest.mark.parametrize(
    ("factor", "words"),
    [(0.1, r"about (9\.\d|1[01]) times too small"), (1e-4, "too small"), (-1, "wrong sign")],
)
def test_llrs_that_would_lose_every_block_are_refused(factor, words):
    with pytest.raises(hushwave.HushwaveError, match=words):
        coded(Bpsk(factor))


@pytest.mark.parametrize(("factor", "words"), [(0.3, r"3\.\d times too small"), (8, "times too large")])
def test_llrs_that_cost_the_decoder_are_named(factor, words):
    with pytest.warns(hushwave.HushwaveWarning, match=words):
        coded(Bpsk(factor))


@pytest.mark.filterwarnings("error")
def test_true_llrs_pass_and_without_a_code_only_the_sign_matters():
    assert coded(Bpsk(1)).bob[0].blocks.errors == 0
    assert hushwave.ber(Bpsk(1e-4), snr=0, eve=False).bob[0].bits.rate == pytest.approx(0.0786, rel=0.03)
    with pytest.raises(hushwave.HushwaveError, match="wrong sign"):
        hushwave.ber(Bpsk(-1), snr=0, eve=False)


def test_a_channel_that_leaves_its_path_loss_in_is_refused():
    class Far:
        def draw(self, shape, snr_db, rng, listener="bob"):
            variance = 10 ** (-snr_db / 10)
            return Equalised(
                complex_normal(rng, shape, variance), variance, np.full(shape, 1e-4, np.complex64)
            )

    with pytest.raises(hushwave.HushwaveError, match=r"received power is 1e-08 \(-80.0 dB\)"):
        hushwave.ber("qam-2", channel=Far(), snr=10, eve=False)
