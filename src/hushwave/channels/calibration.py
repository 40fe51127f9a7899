"""Measuring a user's channel from its outputs: its gain, its noise and interference, and its coherence."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hushwave.channels.channel import complex_normal
from hushwave.channels.randomness import is_white_gaussian, seed_global_generators
from hushwave.modem import Symbols
from hushwave.units import power_of, to_db

# From symbols [blocks, symbols] and a seed to the output of one draw.
Probe = Callable[[Symbols, int], Symbols]

PROBE_BLOCKS = 32
_PROBE_SYMBOLS, _PROBE_TRIALS, _COHERENCE_DRAWS = 1536, 16, 32
# Additive noise is measured on a signal too weak to add any, as phase noise would.
_WEAK_AMPLITUDE = 1e-6
# The kurtosis of the probe's samples has a standard deviation of 0.013, and their variance one of 0.6 %.
_KURTOSIS_TOLERANCE, _SYMMETRY_TOLERANCE = 0.07, 0.03
# Independent blocks give a ratio of 1 ± 0.25.
_MAX_VARIANCE_RATIO = 4


@dataclass(frozen=True)
class Calibration:
    """Powers at a channel's output, for an input of power 1."""

    signal: float
    impairment: float
    """Of all that it adds: noise and interference."""
    white_noise: float
    """The part of ``impairment`` that is indistinguishable from the noise that an SNR specifies."""
    overdriven: float
    """Of the whole output, for an input of power 4."""
    is_linear: bool

    def compute_sinr_db(self, added_var: float = 0.0) -> float:
        """Return the signal's power over ``impairment + added_var``, in dB."""
        return float(to_db(max(self.signal, 1e-30)) - to_db(max(self.impairment + added_var, 1e-30)))


def calibrate_powers(probe: Probe, block_symbols: int) -> Calibration:
    """Measure the output powers of ``probe`` with about 150 small batches of Gaussian symbols."""
    rng = np.random.default_rng(0)
    x = complex_normal(rng, (-(-_PROBE_SYMBOLS // block_symbols), block_symbols))
    x /= np.sqrt(power_of(x).mean())
    with seed_global_generators(rng):  # The first call may import a library that has a global generator.
        probe(x, 0)
    # The axes are the input's amplitude, its sign (+, +, -), the trial and the symbol.
    inputs = np.multiply.outer(np.outer([_WEAK_AMPLITUDE, 1, 2], [1, 1, -1]), [x] * _PROBE_TRIALS)
    with seed_global_generators(rng):
        batches = inputs.astype(np.complex64).reshape(-1, *x.shape)
        outputs = [probe(batch, seed) for seed, batch in enumerate(batches)]
    y = np.array(outputs, np.complex128).reshape(*inputs.shape[:3], -1)

    # The signal cancels in both. A deterministic interferer, such as a tone, cancels in the difference.
    difference, total = y[:2, 0] - y[:2, 1], y[:2, 0] + y[:2, 2]
    # The minimum excludes fading, which a weak input does not show, and the noise that an AGC amplifies.
    impairment = float((power_of(difference) + power_of(total)).mean((1, 2)).min() / 4)
    weak_var, driven_var = (power_of(difference).mean((1, 2)) / 2).tolist()
    white_noise = min(weak_var, driven_var, impairment) if _is_white_noise(difference[0]) else 0.0
    if driven_var > 2 * weak_var and _is_white_noise(difference[1]):  # It follows the input's mean power.
        impairment, white_noise = impairment + driven_var - weak_var, driven_var

    powers, overdriven = power_of(y[1]).mean(-1).ravel(), float(power_of(y[2]).mean())
    signal, standard_error = float(powers.mean()) - impairment, powers.std() / _PROBE_TRIALS**0.5
    is_linear = bool(abs((overdriven - impairment) / 4 - signal) < 0.05 * signal + 2 * standard_error)
    if abs(signal - 1) < 4 * standard_error + 0.01:
        signal = 1.0
    return Calibration(max(signal, 0), impairment, white_noise, overdriven, is_linear)


def is_batch_coherent(probe: Probe, block_symbols: int) -> bool:
    """Whether the blocks of one draw share a random gain or noise level, by an analysis of variance."""
    x = complex_normal(np.random.default_rng(0), (PROBE_BLOCKS, block_symbols))
    # Seed 0 would draw noise that is proportional to x.
    outputs = (probe(x, seed) for seed in range(1, _COHERENCE_DRAWS + 1))
    gains_and_errors = [((y * x.conj()).mean(-1), power_of(y - x).mean(-1)) for y in outputs]
    for values in np.stack(gains_and_errors, axis=1):  # [draws, blocks]
        block_variance, draw_variance = values.var(axis=0).mean(), values.mean(axis=1).var()
        negligible_variance = 1e-4 * power_of(values).mean()
        if draw_variance > max(_MAX_VARIANCE_RATIO * block_variance / PROBE_BLOCKS, negligible_variance):
            return True
    return False


def _is_white_noise(samples: np.ndarray) -> bool:
    is_circular = abs(np.mean(samples**2)) < _SYMMETRY_TOLERANCE * power_of(samples).mean()
    return bool(is_circular and is_white_gaussian(samples.ravel(), _KURTOSIS_TOLERANCE))
