from dataclasses import dataclass

import numpy as np
import pytest
import torch

import hushwave
from hushwave.channels.channel import Distorted, Equalised, complex_normal
from hushwave.channels.named import as_channel

# QPSK in Rayleigh fading at 10 dB.
RAYLEIGH_BER = (1 - (5 / 6) ** 0.5) / 2


@dataclass
class UserChannel:
    make_realisation: object

    def draw(self, shape, snr_db, rng, listener="bob"):
        variance = 10 ** (-snr_db / 10)
        return self.make_realisation(complex_normal(rng, shape, variance), variance, rng)


def add_jammer(noise, variance, rng, power=0.1):
    pulses = complex_normal(rng, noise.shape, 100 * power) * (rng.random(noise.shape) < 0.01)
    return Equalised(noise + pulses, variance)


def equalise_fade(noise, variance, power):
    return Equalised(noise / np.sqrt(power), variance / power)


def erase_symbols(noise, variance, rng):
    is_erased = rng.random(noise.shape) < 0.7
    return Equalised(np.where(is_erased, np.nan, noise), np.where(is_erased, np.inf, variance))


def measure_point(channel, snr_db=10, max_bits=1e3):
    return hushwave.ber("qam-2", channel=channel, snr=snr_db, eve=False, max_bits=max_bits).bob[0]


REALISATIONS = {
    "jammer": (add_jammer, 6.99),
    "strong jammer": (lambda *arguments: add_jammer(*arguments, power=2), -3.22),
    "doubled noise": (lambda noise, variance, rng: Equalised(2**0.5 * noise, variance), 6.99),
    "gain": (lambda noise, variance, rng: Equalised(noise, variance, np.array(0.8)), 8.06),
    # E[min(|x|^2, 1/4)] = 1 - exp(-1/4)
    "saturation": (
        lambda noise, v, rng: Distorted(lambda x: x / np.maximum(2 * abs(x), 1), Equalised(noise, v)),
        3.45,
    ),
    "known fading": (
        lambda noise, v, rng: equalise_fade(noise, v, rng.exponential(size=(len(noise), 1))),
        None,
    ),
    "erasures": (erase_symbols, None),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", REALISATIONS)
def test_a_class_channel_reports_its_sinr_where_that_is_not_the_snr(name):
    make_realisation, expected_db = REALISATIONS[name]
    assert measure_point(UserChannel(make_realisation)).sinr_db == pytest.approx(expected_db, abs=0.4)


def test_a_notebook_shows_the_sinr():
    result = hushwave.ber("qam-2", channel=UserChannel(add_jammer), snr=10, eve=False, max_bits=1)
    assert "sinr_db" in result._repr_html_()


def test_rounding_is_not_reported_as_an_sinr():
    assert measure_point(UserChannel(lambda noise, v, rng: Equalised(noise, v)), 200).sinr_db is None


BATCH_FADING = UserChannel(lambda noise, variance, rng: equalise_fade(noise, variance, rng.exponential()))


def test_one_fade_for_each_batch_is_averaged_over_many_draws():
    point = measure_point(BATCH_FADING, max_bits=2e6)
    assert 0.02 < point.bits.low < RAYLEIGH_BER < point.bits.high < 0.08
    assert point.sinr_db is None


def test_a_split_batch_keeps_its_gains_and_takes_tensors(rng):
    channel = as_channel(UserChannel(lambda noise, v, rng: Equalised(noise, v, complex_normal(rng, (1, 1)))))
    x = complex_normal(rng, (70, 4))
    drawn = channel.draw(x.shape, np.inf, rng)
    assert len(np.unique(drawn.gain)) == 3
    assert np.allclose(drawn.apply(x), drawn.gain * x)
    assert np.allclose(drawn.apply(torch.tensor(x)).numpy(), drawn.gain * x)


@pytest.mark.parametrize("block_symbols", [1, 4, 48])
def test_a_channel_with_independent_blocks_is_not_split(block_symbols):
    channel = as_channel(UserChannel(lambda noise, v, rng: Equalised(noise, v, np.array(1j))))
    assert channel.get_coherent_blocks(block_symbols) == 1
