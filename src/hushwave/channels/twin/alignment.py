"""Finding the delay, the frequency offset and the clock offset between what was sent and what was heard."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft, ndimage, optimize, signal, stats

from hushwave.arrays import as_values
from hushwave.channels.twin.polynomial import delayed, differentiate
from hushwave.errors import HushwaveError
from hushwave.units import power_of

LEAST_SAMPLES, MOST_USED = 1000, 1 << 17
# A plain gain must explain this share of the heard power.
_LEAST_COHERENCE = 0.1
# A correction is made only if it lowers the error by such a factor, so aligned recordings stay untouched.
_WORTHWHILE, _WORTH_A_SHIFT = 0.98, 0.7
_ROUGH_SAMPLES, _ROUGH_TAPS = 8192, range(-6, 11)
MAX_CLOCK_OFFSET = 1e-3
# In samples, over the whole overlap. Less causes an error below -50 dB.
_MIN_TOTAL_DRIFT = 0.005
_SEGMENT_COUNT, _MAX_SEGMENT_SAMPLES, _DRIFT_ITERATIONS = 12, 2048, 5


@dataclass(frozen=True)
class Alignment:
    """``received`` lines up with ``sent``. Delays are in samples, and the offset in cycles a sample."""

    sent: np.ndarray
    received: np.ndarray
    removed_delay: float
    peak_delay: float
    """Where the two correlate best. Echoes can move it from the delay that suits the fit."""
    frequency_offset: float
    start: int
    """Where ``received`` begins in its recording. The offset's phase counts from that recording's start."""
    clock_offset: float = 0.0
    """The relative excess of the heard sample rate. All the above apply once that is corrected."""


def align(sent: np.ndarray, received: np.ndarray) -> Alignment:
    """The part that both recordings hold, or an error if they have nothing in common."""
    # Drift smears the correlation of long recordings, so their first samples are the second choice.
    for sample_count in dict.fromkeys([max(len(sent), len(received), MOST_USED), MOST_USED]):
        with suppress(HushwaveError):
            resampled, clock_offset = _correct_clock(sent[:sample_count], received[:sample_count])
            return replace(_align_at_equal_rates(sent, resampled), clock_offset=clock_offset)
    raise _unrelated()


def _correct_clock(sent: np.ndarray, received: np.ndarray) -> tuple[np.ndarray, float]:
    """Return ``received`` at the sample rate of ``sent``, and the relative excess of its own sample rate."""
    x, y, start = _overlap(sent, received, _lag(*map(_compute_lag_products, (sent, received))))
    delay, drift = _track_delay(x, y)
    indices = np.arange(len(x))
    indices = indices[np.abs(delay + indices * (1 + drift) - len(y) / 2) < len(y) / 2 - 1]
    if len(indices) < LEAST_SAMPLES / 4:
        return received, 0.0
    # From here on, time is measured from the middle, where an error in the drift causes no delay.
    x, time, middle = x[indices], indices - indices.mean(), delay + indices.mean() * (1 + drift)
    offset = _estimate_frequency_offset(x, _make_interpolator(y)(middle + time * (1 + drift)))
    interpolate, residual_offset = _make_interpolator(_turned(y, offset / (1 + drift))), 0.0

    def resample(drift: float) -> np.ndarray:
        return _turned(interpolate(middle + time * (1 + drift)), residual_offset)

    # Gauss-Newton steps. Off the centre of the band, a drift resembles a frequency offset, so fit both.
    for _ in range(_DRIFT_ITERATIONS):
        resampled = resample(drift)
        places, targets, fitted = _rough_fit(x, resampled)
        gradients = time[places] * np.stack([2j * np.pi * fitted, -differentiate(resampled)[places]])
        steps = np.linalg.lstsq(as_values(gradients).T, as_values(targets - fitted))[0]
        residual_offset, drift = residual_offset + steps[0], drift + float(steps[1])
    error, uncorrected = _rough_error(x, resample(drift)), resample(0)
    uncorrected = _turned(uncorrected, _residual_offset(x, uncorrected))
    is_measurable = _MIN_TOTAL_DRIFT / len(x) < abs(drift) < 2 * MAX_CLOCK_OFFSET
    if not is_measurable or error > _WORTHWHILE * _rough_error(x, uncorrected):
        return received, 0.0
    # Interpolation takes the band to be centred, so the frequency offset is removed and then restored.
    received = _turned(received[: start + len(y) + MOST_USED // 100], offset / (1 + drift))
    positions = np.arange(0, len(received) - 1, 1 + drift)
    return _turned(_make_interpolator(received)(positions), -offset), drift


def _track_delay(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Return the intercept in samples and the slope of a robust line through the delays of segments."""
    margin = round(MAX_CLOCK_OFFSET * len(x)) + 4
    x, y = _compute_lag_products(x), np.pad(_compute_lag_products(y), margin)
    length = min(len(x) // _SEGMENT_COUNT, _MAX_SEGMENT_SAMPLES)
    starts = np.linspace(0, len(x) - length, _SEGMENT_COUNT).astype(int)
    peaks = [
        np.abs(signal.correlate(y[n : n + length + 2 * margin], x[n : n + length], "valid")) for n in starts
    ]
    slope, intercept = stats.siegelslopes(np.argmax(peaks, axis=1) - margin, starts + length / 2)
    return float(intercept), float(slope)


def _make_interpolator(samples: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return the signal as a function of fractional indices. Upsampling makes the spline accurate."""
    padded = np.pad(samples, (0, fft.next_fast_len(len(samples) + 64) - len(samples)))
    upsampled = signal.resample(padded, 2 * len(padded))
    return lambda indices: ndimage.map_coordinates(upsampled, [2 * indices], order=5, mode="grid-wrap")


def _align_at_equal_rates(sent: np.ndarray, received: np.ndarray) -> Alignment:
    rough = _lag(*map(_compute_lag_products, (sent, received)))
    x, y, _ = _overlap(sent, received, rough)
    offset = _estimate_frequency_offset(x, y)
    whole = rough + _lag(x, _centred(_turned(y, offset)))
    x, y, start = _overlap(sent, received, whole)
    if _coherence(x, _turned(y, offset)) < _LEAST_COHERENCE:
        raise _unrelated()

    for _ in range(2):
        offset += _residual_offset(x, _turned(y, offset))
    if _rough_error(x, _turned(y, offset)) > _WORTHWHILE * _rough_error(x, y):
        offset = 0.0
    y = _turned(y, offset, start)
    peak = _least(lambda shift: -_coherence(x, delayed(y, -shift)))
    fraction = _least(lambda shift: _rough_error(x, delayed(y, -shift)), around=peak)
    if _rough_error(x, delayed(y, -fraction)) > _WORTH_A_SHIFT * _rough_error(x, y):
        return Alignment(x, y, whole, whole + peak, offset, start)
    # Interpolation lacks the samples beyond the ends, and a white signal feels that for a long way.
    inner = slice(len(x) // 16, len(x) - len(x) // 16)
    shifted = delayed(np.pad(y, (0, len(y))), -fraction)
    return Alignment(x[inner], shifted[inner], whole + fraction, whole + peak, offset, start + inner.start)


def _compute_lag_products(samples: np.ndarray) -> np.ndarray:
    """Products of neighbours, which are blind to a frequency offset and so give the delay first."""
    return _centred(samples[1:] * samples[:-1].conj())


def _estimate_frequency_offset(x: np.ndarray, y: np.ndarray) -> float:
    spectrum = np.abs(fft.fft(_centred(y) * x.conj(), fft.next_fast_len(8 * len(x))))
    return float(fft.fftfreq(len(spectrum))[np.argmax(spectrum)])


def _lag(x: np.ndarray, y: np.ndarray) -> int:
    return int(np.argmax(np.abs(signal.correlate(y, x, method="fft")))) - len(x) + 1


def _overlap(sent: np.ndarray, received: np.ndarray, lag: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the overlap, without the silence around the sent signal, and its start in ``received``."""
    x, y = sent[max(-lag, 0) :], received[max(lag, 0) :]
    active = np.flatnonzero(x[: len(y)])
    if len(active) < LEAST_SAMPLES / 2 or active[-1] - active[0] < LEAST_SAMPLES / 2:
        raise _unrelated()
    span = slice(active[0], min(active[-1] + 1, active[0] + MOST_USED))
    return x[span].astype(complex), y[span].astype(complex), max(lag, 0) + int(span.start)


def _unrelated() -> HushwaveError:
    return HushwaveError(
        "the heard recording does not follow the sent one at any delay or frequency offset",
        hint="check that they are a pair, of one sample rate (±300 ppm), in the right format and I/Q order",
    )


def _centred(values: np.ndarray) -> np.ndarray:
    return values - values.mean()


def _turned(y: np.ndarray, offset: float, start: int = 0) -> np.ndarray:
    return y * np.exp(-2j * np.pi * offset * np.arange(start, start + len(y)))


def _coherence(x: np.ndarray, y: np.ndarray) -> float:
    x, y = _centred(x), _centred(y)
    return float(abs(np.vdot(x, y)) ** 2 / max(power_of(x).sum() * power_of(y).sum(), 1e-300))


def _rough_fit(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A short polynomial, fitted to samples from all over: their places, values and fitted values."""
    places = np.unique(np.linspace(32, len(x) - 33, _ROUGH_SAMPLES).astype(int))
    near = x[places[:, None] - np.array(_ROUGH_TAPS)]
    nearest = x[places[:, None] - np.arange(-1, 2)]
    terms = np.hstack([near, *(nearest * np.abs(nearest) ** n for n in (1, 2, 4)), np.ones((len(places), 1))])
    weights = np.linalg.lstsq(terms.conj().T @ terms, terms.conj().T @ y[places], rcond=1e-12)[0]
    return places, y[places], terms @ weights


def _rough_error(x: np.ndarray, y: np.ndarray) -> float:
    _, received, fitted = _rough_fit(x, y)
    return float(power_of(received - fitted).mean())


def _residual_offset(x: np.ndarray, y: np.ndarray) -> float:
    """The slope of the phase that the fit leaves, by weighted least squares."""
    places, received, fitted = _rough_fit(x, y)
    time = places - np.average(places, weights=power_of(fitted))
    return float(time @ (received * fitted.conj()).imag / (time**2 @ power_of(fitted)) / (2 * np.pi))


def _least(cost: Callable[[float], float], around: float = 0.0) -> float:
    bounds = around - 0.6, around + 0.6
    return float(optimize.minimize_scalar(cost, bounds=bounds, method="bounded", options={"xatol": 5e-4}).x)
