"""From two recordings to a twin: align them, fit the mean, and measure the band and the noise."""

import numpy as np
from scipy import optimize, signal

from hushwave import __version__
from hushwave.channels.pulses import ROLL_OFF, matched_filter
from hushwave.channels.twin.alignment import MOST_USED, align
from hushwave.channels.twin.polynomial import TAPS, delayed, polynomial_output
from hushwave.channels.twin.regression import SPLITS, regress
from hushwave.channels.twin.twin import MOST_SAMPLES_PER_SYMBOL, Measurements, Twin
from hushwave.channels.twin.validation import validate_drive, validate_receiver, validate_time_invariance
from hushwave.errors import HushwaveError
from hushwave.progress import Progress, share
from hushwave.units import power_of, to_db

# Recordings that are this close were aligned already, and what delay is left is the device's own.
_OWN_DELAY = 4
# A signal that fills more of the spectrum than this is taken to be symbols, and not a waveform.
_WHITE_SHARE = 0.85
_OCCUPIED_POWER, _SPECTRUM_BINS = 0.99, 256
# A stretch is damaged if its error is this many times the usual one, and this share of the signal's power.
_STRETCH, _DAMAGE_RATIO, _DAMAGE_SHARE = 32, 10, 0.1
_MAX_ERROR = 0.1


def fit_twin(sent: np.ndarray, heard: np.ndarray, progress: Progress) -> Twin:
    progress(0, "aligning")
    sent_peak, heard_peak = float(np.abs(sent).max()), float(np.abs(heard).max())
    # Before the alignment, which such a drive can defeat too.
    drive_samples = sent[np.argmax(sent != 0) :][:MOST_USED].astype(complex) / sent_peak
    validate_drive(drive_samples)
    found = align(sent / sent_peak, heard / heard_peak)
    validate_receiver(drive_samples, heard[found.start :][: len(found.received)] / heard_peak)
    used_peak = float(np.abs(found.sent).max())
    x, y = found.sent / used_peak, found.received
    samples_per_symbol, centre = _band(x)

    weights, constant, error = regress(x, y, share(progress, 0.2, 0.9))
    if not (error < 1 and weights.any()):
        raise HushwaveError(
            "the fit does not hold at the end of the recordings",
            hint="check for dropped samples, a drifting clock, or a heard recording that stops early",
        )
    mean = polynomial_output(weights, x)
    _check_undamaged(mean, y - constant - mean, found.start)
    validate_time_invariance(mean, y - constant - mean)
    if error > _MAX_ERROR:
        raise HushwaveError(
            f"the fit explains too little: its error on unseen samples is {_error_db(error):.1f} dB, "
            f"and a twin needs {_error_db(_MAX_ERROR):.0f} dB or less",
            hint=f"check for low SNR, dropped samples, interference or multipath beyond {TAPS[-1]} samples",
        )
    timing = found.removed_delay - found.peak_delay if samples_per_symbol > 1 else 0.0
    drive = float(np.sqrt(power_of(x).mean()))
    gain = drive * _plain_gain(x, delayed(y, timing))
    later = slice(round(SPLITS[1] * len(x)), TAPS[0] - 4)
    fitted = mean[later]
    signal_and_rest = np.stack([fitted, y[later] - constant - fitted]) / gain
    if samples_per_symbol > 1:
        signal_and_rest = matched_filter(signal_and_rest, int(len(fitted) / samples_per_symbol), centre)
    # Not the correlation's peak, which the device's own memory moves by a fraction of a sample.
    delay = float(round(found.removed_delay, 3)) if abs(found.removed_delay) > _OWN_DELAY else 0.0
    measurements = Measurements(
        error_db=_error_db(error),
        gain_only_error_db=_error_db(power_of(y - _plain_gain(x, y) * x).sum() / power_of(y).sum()),
        samples=len(x),
        delay=delay,
        frequency_offset=found.frequency_offset,
        clock_offset_ppm=round(1e6 * found.clock_offset, 4),
        peak=sent_peak * used_peak,
        drive=min(drive, 1.0),
        level=float(abs(gain)) * heard_peak,
        phase=float(np.angle(gain)),
        own_delay=found.removed_delay - delay,
        timing=timing,
        samples_per_symbol=samples_per_symbol,
        centre=centre,
        **_noise(*signal_and_rest),
    )
    return Twin(weights / np.complex64(gain), complex(constant / gain), measurements, __version__)


def _plain_gain(x: np.ndarray, y: np.ndarray) -> complex:
    return complex(np.vdot(x, y) / np.vdot(x, x))


def _error_db(share_of_power: float) -> float:
    return float(to_db(max(share_of_power, 1e-15)))


def _check_undamaged(fitted: np.ndarray, rest: np.ndarray, start: int) -> None:
    """Refuse a dropout or a burst of interference, which least squares would spread over every weight."""
    first, count = len(TAPS), (len(rest) - 2 * len(TAPS)) // _STRETCH
    power, error = (
        power_of(each[first : first + count * _STRETCH]).reshape(count, -1).mean(1) for each in (fitted, rest)
    )
    active = power > power.mean() / 4
    limit = np.maximum(_DAMAGE_RATIO * np.median(error[active]), _DAMAGE_SHARE * power.clip(power.mean()))
    if len(places := start + first + _STRETCH * np.flatnonzero(error > limit)):
        where = f"between its samples {places[0]:,} and {places[-1] + _STRETCH:,}"
        raise HushwaveError(
            f"the heard recording has a dropout or interference {where}",
            hint="record it again, or cut both recordings to a part without that",
        )


def _band(x: np.ndarray) -> tuple[float, float]:
    """The samples a symbol, and the centre frequency, of pulses that stay within the band of ``x``."""
    _, density = signal.welch(x, nperseg=_SPECTRUM_BINS, detrend=False, return_onesided=False)
    below = np.concatenate([[0], np.cumsum(np.tile(density, 2))]) / density.sum()
    widths = np.searchsorted(below, below[:_SPECTRUM_BINS] + _OCCUPIED_POWER) - np.arange(_SPECTRUM_BINS)
    first = int(np.argmin(widths))
    if widths[first] > _WHITE_SHARE * _SPECTRUM_BINS:
        return 1.0, 0.0
    centre = ((first + (widths[first] - 1) / 2) / _SPECTRUM_BINS + 0.5) % 1 - 0.5
    samples_per_symbol = float((1 + ROLL_OFF) * _SPECTRUM_BINS / widths[first])
    if samples_per_symbol > MOST_SAMPLES_PER_SYMBOL:
        raise HushwaveError(
            f"the sent recording is too narrowband: over {MOST_SAMPLES_PER_SYMBOL:g} samples a symbol",
            hint="decimate both recordings",
        )
    return samples_per_symbol, float(centre)


def _noise(fitted: np.ndarray, rest: np.ndarray) -> dict[str, float]:
    """Split what the fit leaves into added noise, and noise on the signal's amplitude and on its phase."""
    power, none = power_of(fitted), np.zeros(len(fitted))
    turned = rest * np.exp(-1j * np.angle(fitted))
    causes = np.block([[none + 0.5, none + 0.5], [power, none], [none, power]]).T
    variances = optimize.nnls(causes, np.concatenate([turned.real**2, turned.imag**2]))[0]
    return dict(zip(("noise", "amplitude_noise", "phase_noise"), variances.tolist(), strict=True))
