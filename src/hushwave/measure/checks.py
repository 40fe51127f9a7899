"""Slips in a user's modem or channel that would otherwise show only as a bad curve."""

import warnings

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from hushwave.channels.calibration import calibrate_powers
from hushwave.channels.channel import Channel
from hushwave.errors import HushwaveError, HushwaveWarning
from hushwave.foreign import is_ours, name_of
from hushwave.measure.chain import carry, random_inputs, transmit
from hushwave.measure.experiment import Experiment
from hushwave.modem import Bits, Keys, Symbols
from hushwave.units import to_db

_PROBE_BITS = 1 << 14
_NEARLY_NOISELESS_DB = 200.0
_UNEXPECTED_GAIN_DB = 3
# LLRs are judged where about this share of them is wrong, as it is where a code starts to work.
_TELLING_ERROR_RATE = 0.1
# The decoder loses tenths of a dB to LLRs that are off by the first factor, and every block to the second.
_COSTLY_FACTOR, _RUINOUS_FACTOR = 2, 5
_LARGEST_FACTOR = 1e12


def received_power(experiment: Experiment) -> float:
    """The mean power that Bob gets of symbols of power 1. A linear gain far from 1 is refused."""
    rng = np.random.default_rng(0)
    x = experiment.modem.modulate(*_probe(experiment, rng))
    return power_through(experiment.channel, x, rng)


def power_through(channel: Channel, x: Symbols, rng: np.random.Generator) -> float:
    """`received_power` for any symbols [blocks, symbols]."""
    y, noise_var = carry(channel, x, _NEARLY_NOISELESS_DB, rng)
    is_received = np.broadcast_to(np.isfinite(noise_var), y.shape)
    rx_energy, tx_energy = (np.square(np.abs(z[is_received]), dtype=np.float64).sum() for z in (y, x))
    power = float(rx_energy / max(tx_energy, 1e-300))
    if is_received.any() and _is_unexpected_gain(power) and not is_ours(channel):
        # Interference and saturation change the power too. They are accepted, and shown in the SINR.
        powers = calibrate_powers(
            lambda x, seed: np.nan_to_num(
                carry(channel, x, _NEARLY_NOISELESS_DB, np.random.default_rng(seed))[0]
            ),
            x.shape[1],
        )
        if powers.is_linear and _is_unexpected_gain(powers.signal):
            raise HushwaveError(
                f"the received power is {powers.signal:.3g} ({to_db(powers.signal):+.1f} dB) "
                f"through {name_of(channel)}, but the SNR and the modem assume 1",
                hint="in the channel, divide the output by its mean gain, and noise_var by that gain squared",
            )
    return power


def _is_unexpected_gain(power: float) -> bool:
    return bool(abs(to_db(max(power, 1e-300))) > _UNEXPECTED_GAIN_DB)


def check_llrs(experiment: Experiment) -> None:
    """Name LLRs of the wrong sign and, if a decoder is to read them, of the wrong size."""
    rng = np.random.default_rng(0)
    bits, keys = _probe(experiment, rng)
    for snr_db in range(-20, 61, 2):
        llr = transmit(experiment.modem, experiment.channel, bits, keys, snr_db, rng).llr
        towards_truth = np.where(bits, llr, -llr)[llr != 0].astype(np.float64)
        wrong = np.mean(towards_truth < 0) if towards_truth.size > bits.size // 100 else 0.5
        if wrong > 1 - _TELLING_ERROR_RATE:
            raise HushwaveError(
                f"the modem's LLRs have the wrong sign: {wrong:.0%} of them favour the bit that was not sent",
                hint="demodulate must return log P(1)/P(0), which is positive for a 1",
            )
        if wrong < _TELLING_ERROR_RATE:
            if experiment.code and wrong > _TELLING_ERROR_RATE / 100:
                _check_size(_best_factor(towards_truth), snr_db)
            return


def _probe(experiment: Experiment, rng: np.random.Generator) -> tuple[Bits, Keys]:
    return random_inputs(experiment.modem, max(_PROBE_BITS // experiment.modem.block_bits, 16), rng)


def _best_factor(towards_truth: np.ndarray) -> float:
    """The factor on the LLRs that makes the sent bits likeliest. True LLRs have a factor of 1."""
    values = np.clip(towards_truth, -_LARGEST_FACTOR, _LARGEST_FACTOR)

    def slope(log_factor: float) -> float:
        return float(np.mean(values * expit(-np.exp(log_factor) * values)))

    low, high = np.log([1 / _LARGEST_FACTOR, _LARGEST_FACTOR])
    if slope(low) <= 0 or slope(high) >= 0:
        return 1 / _LARGEST_FACTOR if slope(low) <= 0 else _LARGEST_FACTOR
    return float(np.exp(brentq(slope, low, high, xtol=0.01)))


def _check_size(factor: float, snr_db: float) -> None:
    size = f"{factor:.2g} times too small" if factor > 1 else f"{1 / factor:.2g} times too large"
    fault = f"the modem's LLRs are about {size} at {snr_db} dB on this channel"
    hint = "demodulate must return log P(1)/P(0) for the noise_var that it is given"
    if factor > _RUINOUS_FACTOR:
        raise HushwaveError(f"{fault}, so the decoder cannot use them", hint)
    if max(factor, 1 / factor) > _COSTLY_FACTOR:
        warnings.warn(f"{fault}, which costs the decoder; {hint}", HushwaveWarning, stacklevel=2)
