"""A generalised memory polynomial: fixed nonlinear streams made from the input, each through its own filter.

It takes arrays and tensors alike, along the last axis, and a stream's end wraps round to its start.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hushwave.arrays import library_of, like
from hushwave.channels.pulses import signal_of, spectrum_of

# A tap of d reads the stream d samples late. Echoes trail, and a filter's ringing also leads.
TAPS = range(-12, 32)
_NEAR, _NEAREST = range(-4, 9), range(-2, 4)
_LAGS = (-4, -3, -2, -1, 1, 2, 3, 4)


def streams(x: Any) -> Iterator[tuple[Any, range]]:
    """For amplitudes up to 1: each stream, and the taps that a fit may give it."""
    roll, envelope = library_of(x).roll, abs(x)
    yield x, TAPS
    yield x.conj(), _NEAR  # IQ imbalance
    for order in range(1, 9):
        yield x * envelope**order, TAPS if order <= 4 else _NEAR
    # The gain follows the envelope at other times, as the bias and the temperature do.
    for lag in _LAGS:
        for order in (1, 2, 4):
            yield x * roll(envelope, lag, -1) ** order, _NEAR if order < 4 else _NEAREST
    # A filter before the nonlinearity mixes neighbours' phases too.
    for lag in (-2, -1, 1, 2):
        other = roll(x, lag, -1)
        for mixed in (x * x * other.conj(), other * envelope**4, x * x * other.conj() * envelope**2):
            yield mixed, _NEAREST


STREAMS = len(list(streams(np.zeros(1))))


def polynomial_output(weights: np.ndarray, x: Any) -> Any:
    """The output for ``weights`` [taps, streams]. Beyond an amplitude of 1 the input is held at 1."""
    library, made = library_of(x), streams(x / abs(x).clip(1, np.inf))
    used, taps = np.count_nonzero(weights, axis=0) > 0, np.flatnonzero(weights.any(axis=1))
    stacked = library.stack([stream for (stream, _), is_used in zip(made, used, strict=True) if is_used], -2)
    by_tap = library.moveaxis(like(x, weights[np.ix_(taps, used)]) @ stacked, -2, 0)
    return sum(library.roll(part, TAPS[tap], -1) for tap, part in zip(taps, by_tap, strict=True))


def delayed(x: Any, samples: float) -> Any:
    """``x`` later by any real number of samples."""
    if samples == round(samples):
        return library_of(x).roll(x, round(samples), -1)
    turns = np.exp(-2j * np.pi * samples * np.fft.fftfreq(x.shape[-1])).astype(np.complex64)
    return signal_of(spectrum_of(x) * like(x, turns))


def differentiate(x: np.ndarray) -> np.ndarray:
    """Return the derivative of the band-limited signal ``x`` [samples], per sample."""
    return signal_of(spectrum_of(x) * 2j * np.pi * np.fft.fftfreq(len(x)))
