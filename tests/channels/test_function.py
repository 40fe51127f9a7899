from pathlib import Path

import numpy as np
import pytest
from scipy.stats import norm

import hushwave
from hushwave.channels.channel import complex_normal
from hushwave.channels.named import as_channel
from hushwave.errors import HushwaveError

SILENCE = np.zeros((400, 48), np.complex64)


@pytest.mark.parametrize(("own", "total"), [(0, 0.1), (0.06, 0.1), (0.5, 0.5)])
def test_noise_is_topped_up_to_the_snr_and_never_taken_away(rng, own, total):
    drawn = as_channel(lambda x: x + complex_normal(rng, x.shape, own)).draw(SILENCE.shape, 10, rng)
    assert drawn.apply(SILENCE).var() == pytest.approx(total, rel=0.04)
    assert drawn.noise_var == pytest.approx(total, rel=0.04)


def test_a_function_that_takes_the_snr_makes_all_the_noise_and_a_seed_repeats_it():
    channel = as_channel(lambda x, snr_db, rng: x + complex_normal(rng, x.shape, 0.5 * 10 ** (-snr_db / 10)))
    first, again, other = (
        channel.draw(SILENCE.shape, 10, np.random.default_rng(seed)).apply(SILENCE) for seed in (1, 1, 2)
    )
    assert first.var() == pytest.approx(0.05, rel=0.04)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_function_for_one_stream_gets_the_blocks_in_a_row(rng):
    x = complex_normal(rng, (3, 4))
    heard = as_channel(lambda x: np.convolve(x, [0, 1])[: len(x)]).draw(x.shape, np.inf, rng).apply(x)
    assert np.array_equal(heard.ravel()[1:], x.ravel()[:-1])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x[1:], "as many symbols"),
        (lambda x: None, "as many symbols"),
        (lambda x: x * np.nan, "NaN"),
        (lambda x: {}["radio"], "<lambda> breaks .* KeyError"),
        (np.linalg.inv, "raised LinAlgError"),
    ],
)
def test_a_fault_is_named(rng, function, message):
    with pytest.raises(HushwaveError, match=message):
        as_channel(function).draw(SILENCE.shape, 10, rng).apply(SILENCE)


def measure_points(channel, snr, model="qam-2", max_bits=2e5):
    return hushwave.ber(model, channel=channel, snr=snr, eve=False, errors=10**6, max_bits=max_bits).bob


def get_indices(x):
    return np.arange(x.size).reshape(x.shape)


INTERFERERS = {
    "pulses": lambda x, rng: x + complex_normal(rng, x.shape, 10) * (rng.random(x.shape) < 0.01),
    "bursts": lambda x, rng: x + complex_normal(rng, x.shape) * (np.arange(len(x))[:, None] % 32 < 3.2) * 0.9,
    "tone": lambda x, rng: x + 0.1**0.5 * np.exp(1j * (0.3 * get_indices(x) + 7 * rng.random())),
    "fixed tone": lambda x: x + 0.1**0.5 * np.exp(0.3j * get_indices(x)),
    "constant envelope": lambda x, rng: x + 0.1**0.5 * np.exp(2j * np.pi * rng.random(x.shape)),
    "one axis": lambda x, rng: x + rng.normal(0, 0.1**0.5, x.shape),
}


@pytest.mark.parametrize("name", INTERFERERS)
def test_interference_of_power_one_tenth_is_added_to_the_noise_and_reported(name):
    noisy, quiet = measure_points(INTERFERERS[name], [0, 40])
    assert noisy.bits.errors > measure_points(lambda x: x, 0)[0].bits.errors
    assert (noisy.snr_db, quiet.snr_db) == (0, 40)
    assert noisy.sinr_db == pytest.approx(-0.41, abs=0.06)
    assert quiet.sinr_db == pytest.approx(10, abs=0.5)


def test_a_row_above_the_noise_floor_has_the_snr_that_was_reached():
    def add_noise(x, rng):
        return 3 * (x + complex_normal(rng, x.shape, 0.2))

    points = measure_points(add_noise, [3, 40])
    assert [point.snr_db for point in points] == pytest.approx([3, 6.99], abs=0.06)
    for point in points:
        assert point.bits.rate == pytest.approx(norm.sf(10 ** (point.snr_db / 20)), rel=0.06)
        assert point.sinr_db is None


@pytest.mark.parametrize("gain", [1e-3, 0.8, 50])
def test_a_linear_gain_does_not_change_the_snr(gain):
    (point,), (expected,) = (measure_points(channel, 12, "qam-4") for channel in (lambda x: gain * x, "awgn"))
    assert point.bits.rate == pytest.approx(expected.bits.rate, rel=0.06)


def test_fading_is_neither_noise_nor_a_gain():
    def fade(x, rng):
        return x * np.abs(complex_normal(rng, (len(x), 1)))

    (point,) = measure_points(fade, 10)
    assert (point.snr_db, point.sinr_db) == (10, None)
    assert point.bits.rate == pytest.approx((1 - (5 / 6) ** 0.5) / 2, rel=0.1)


def test_a_saturating_function_keeps_its_level(rng):
    x = complex_normal(rng, (4, 48))
    drawn = as_channel(lambda x: x / np.maximum(abs(x), 1)).draw(x.shape, np.inf, rng)
    assert np.allclose(drawn.apply(x), x / np.maximum(abs(x), 1))


def test_noise_of_twice_the_requested_variance_is_reported(run):
    Path("doubled_noise.py").write_text(
        "def channel(x, snr_db, rng):\n"
        "    return x + 10 ** (-snr_db / 20) * (rng.normal(size=x.shape) + 1j * rng.normal(size=x.shape))\n"
    )
    _, header, row = run("ber qam-2 --channel doubled_noise.py:channel --snr 6 --no-eve").out.splitlines()
    assert (header.split()[2], float(row.split()[2])) == ("SINR", pytest.approx(3, abs=0.1))


def test_noise_that_follows_the_inputs_power_limits_the_snr():
    (point,) = measure_points(lambda x, rng: x + complex_normal(rng, x.shape, 0.1 * x.var()), 40)
    assert point.snr_db == pytest.approx(10, abs=0.1)


def test_one_fade_for_each_call_is_averaged_over_many_calls():
    (point,) = measure_points(lambda x, rng: x * rng.rayleigh(0.5**0.5), 10, max_bits=2e6)
    assert 0.03 < point.bits.low < (1 - (5 / 6) ** 0.5) / 2 < point.bits.high < 0.06
