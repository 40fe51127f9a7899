import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import logsumexp

import hushwave
from benchmarks.audit_ciphers import bits_of, mixed
from benchmarks.leakage_curves import NODES, WEIGHTS, Padded, bit_information, partly
from hushwave.channels.flat import Awgn
from hushwave.errors import UsageError
from hushwave.measure.information import measured_information

SNRS = [-5, 0, 5, 10]


def leaked(result):
    return [row["leaked_bits"] for row in result.rows()]


@pytest.mark.parametrize(("bits", "padded"), [(8, 0), (96, 48), (8, 8)])
def test_qpsk_leaks_its_unpadded_bits_as_quadrature_says(bits, padded):
    result = hushwave.leakage(partly(bits, padded), eve_snr=SNRS)
    expected = np.array([bit_information(snr) for snr in SNRS])
    assert result.bound == "exact"
    assert leaked(result) == pytest.approx((bits - padded) * expected, abs=0.005 * bits)
    assert [point.bob_bits for point in result.points] == pytest.approx(bits * expected, abs=0.01 * bits)
    assert [point.secrecy_bits for point in result.points] == pytest.approx(
        padded * expected, abs=0.01 * bits
    )
    assert result.points[0].equivocation_bits == bits - result.points[0].leaked_bits


class ToldTheGain:
    block_bits, block_symbols, key_bytes, takes_gain = 1, 1, 0, True

    def modulate(self, bits, keys):
        return 2.0 * bits - 1 + 0j

    def demodulate(self, y, keys, noise_var, gain=None):
        return 4 * (y if gain is None else y * gain.conj()).real / noise_var


def test_a_bob_who_takes_the_gain_is_told_it():
    """On an unknown gain he then does as well as on a known one."""
    expected = measured_information(ToldTheGain(), 10, "rayleigh", 100_000)
    (point,) = hushwave.leakage(ToldTheGain(), eve_snr=10, channel="unknown-gain").points
    assert point.bob_bits == pytest.approx(expected, abs=0.01)
    assert measured_information(ToldTheGain(), 10, "unknown-gain", 100_000) == pytest.approx(
        expected, abs=0.01
    )


def test_a_cipher_too_large_to_enumerate_gets_a_bound_that_says_so():
    modem = partly(32, 16, lambda keys: bits_of(mixed(keys, keys[:, :0], 4)), key_bytes=16)
    result = hushwave.leakage(modem, eve_snr=0)
    assert (result.bound, "at least" in repr(result)) == ("lower", True)
    assert leaked(result) == pytest.approx([16 * bit_information(0)], abs=0.005 * 32)


def test_two_bits_under_one_key_bit_leak_their_sum():
    result = hushwave.leakage(Padded(2, lambda keys: bits_of(keys)[:, [0, 0]]), eve_snr=0, bob_snr_db=20)
    one = 2 + 2 * NODES
    both = logsumexp([0 * one[:, None] + 0 * one, one[:, None] + one], axis=0) - np.logaddexp(
        one[:, None], one
    )
    expected = 1 - WEIGHTS @ np.logaddexp(0, -both) @ WEIGHTS / WEIGHTS.sum() ** 2 / math.log(2)
    assert leaked(result) == pytest.approx([expected], abs=0.01)
    assert result.points[0].secrecy_bits == pytest.approx(2 - expected, abs=0.01)


def test_a_rare_link_is_not_missed_by_a_result_that_claims_to_be_exact():
    def pad(keys):
        return bits_of(keys)[:, :2] * bits_of(keys[:, 1:])[:, :9].any(axis=1, keepdims=True)

    assert leaked(hushwave.leakage(Padded(2, pad, key_bytes=3), eve_snr=30))[0] < 1e-3


def test_the_security_gap_of_plain_qpsk_is_the_span_of_its_curve():
    low, high = (brentq(lambda snr, at: bit_information(snr) - at, -20, 20, (share,)) for share in (0.1, 0.9))
    result = hushwave.leakage(partly(8, 0), eve_snr=0)
    assert result.security_gap_db == pytest.approx(high - low, abs=0.15)
    assert result.security_gap_db == round(result.security_gap_db, 1)
    assert hushwave.leakage("qam-2", eve_snr=0).security_gap_db == -math.inf


def test_eve_uses_the_gains_of_a_fading_channel_and_loudness_buys_nothing():
    class Loud(Padded):
        def modulate(self, bits, keys):
            return 10 * super().modulate(bits, keys)

    gains, weights = np.polynomial.laguerre.laggauss(40)
    expected = weights @ [bit_information(3 + 10 * math.log10(gain)) for gain in gains]
    result = hushwave.leakage(Loud(8, partly(8, 0).pad), eve_snr=3, channel="rayleigh")
    assert leaked(result) == pytest.approx([8 * expected], abs=0.04)
    assert result.plot().axes[0].lines[0].get_ydata() == pytest.approx([expected], abs=0.005)


def test_llrs_of_the_wrong_sign_and_a_faint_channel_are_named():
    class Negated(Padded):
        def demodulate(self, y, keys, noise_var):
            return -super().demodulate(y, keys, noise_var)

    class Faint:
        def draw(self, shape, snr_db, rng, listener="bob"):
            return replace(Awgn().draw(shape, snr_db, rng), gain=np.full(shape, 1e-4, np.complex64))

    with pytest.raises(hushwave.HushwaveError, match="wrong sign"):
        hushwave.leakage(Negated(8, bits_of))
    with pytest.raises(hushwave.HushwaveError, match="received power is 1e-08"):
        hushwave.leakage("qam-2", eve_snr=0, channel=Faint())


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"channel": "clear"}, "no noise"),
        ({"eve_snr": []}, "empty"),
        ({"bob_snr_db": math.nan}, "SNR"),
        ({"seed": 0.5}, "seed"),
    ],
)
def test_wrong_settings_are_named(settings, words):
    with pytest.raises(UsageError, match=words):
        hushwave.leakage("qam-2", **settings)
