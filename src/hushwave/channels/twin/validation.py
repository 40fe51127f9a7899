"""Refusing recordings from which a fit would give a wrong twin, even with a small error."""

import numpy as np
from scipy import fft, signal

from hushwave.channels.twin.polynomial import TAPS, differentiate
from hushwave.errors import HushwaveError
from hushwave.units import power_of, to_db

_DRIVE_HINT = "send complex noise or OFDM, at the level and in the band that you mean to use"
_MIN_AMPLITUDE_SPREAD, _MIN_OCCUPIED_BINS = 0.05, 150
_PRODUCT_LAGS, _COHERENCE_BINS, _MAX_MIRROR_COHERENCE = (0, 1, 2, 4, 8), 128, 0.9
_MAX_CLIPPED_FRACTION, _MIN_CORNER_RATIO = 0.002, 1.03
# Variation is refused above this fraction of the signal's power, if it also dominates the error.
_SEGMENT_COUNT, _MAX_VARIATION = 8, 10**-2.5


def validate_drive(x: np.ndarray) -> None:
    """Refuse sent samples [n] on which terms of the model coincide that differ on a modem's symbols."""
    amplitudes, centred = np.abs(x), x - x.mean()
    amplitudes = amplitudes[amplitudes > 0.01 * amplitudes.max()]  # Silence between bursts tells nothing.
    powers = np.sort(power_of(fft.fft(centred * signal.windows.tukey(len(x), 0.2))))[::-1]
    occupied_bins = int(np.searchsorted(powers.cumsum(), 0.99 * powers.sum())) + 1
    if amplitudes.std() < _MIN_AMPLITUDE_SPREAD * amplitudes.mean():
        cause = "has a constant envelope, so the response to any other amplitude is unknown"
    elif occupied_bins < _MIN_OCCUPIED_BINS:
        cause = (
            f"is too narrowband, too short or too repetitive: 99 % of its power is in {occupied_bins} "
            f"of {len(x):,} DFT bins, and a fit needs {_MIN_OCCUPIED_BINS}"
        )
    elif _is_real_valued(x):
        cause = (
            "is real-valued, apart from any carrier or filter, so the response to the other axis is unknown"
        )
    else:
        return
    raise HushwaveError(f"the sent recording {cause}", _DRIVE_HINT)


def _is_real_valued(samples: np.ndarray) -> bool:
    """Whether ``samples`` [n] are a real signal, after any carrier frequency, phase and short filter."""
    x, fft_size = (samples - samples.mean()).astype(np.complex64), fft.next_fast_len(8 * len(samples))
    # Its products have a spectral line at twice the carrier, and its spectrum mirrors about the carrier.
    spectrum = sum(power_of(fft.fft(x * np.roll(x, lag), fft_size)) for lag in _PRODUCT_LAGS)
    mirrored = x.conj() * np.exp(2j * np.pi * np.argmax(spectrum) / fft_size * np.arange(len(x)))
    density, mirrored_density, cross_density = (
        signal.csd(a, b, nperseg=_COHERENCE_BINS, detrend=False, return_onesided=False)[1]
        for a, b in ((x, x), (mirrored, mirrored), (x, mirrored))
    )
    coherent_power = power_of(cross_density) / mirrored_density.real.clip(1e-30)
    return bool(coherent_power.sum() > _MAX_MIRROR_COHERENCE * density.real.sum())


def validate_receiver(sent: np.ndarray, received: np.ndarray) -> None:
    """Refuse a receiver that lost I or Q, or clipped them. The model can limit only the amplitude."""
    if _is_real_valued(received):
        raise HushwaveError(
            "the heard recording is real-valued, apart from any carrier or filter", hint="record both I and Q"
        )

    def measure_clipping(samples: np.ndarray) -> float:
        levels = np.maximum(np.abs(samples.real), np.abs(samples.imag))
        if np.abs(samples).max() < _MIN_CORNER_RATIO * levels.max():
            return 0.0  # A saturated amplifier limits the samples to a circle, not a square.
        # The margin covers an integer format, whose negative limit is one step beyond its positive one.
        return float(np.mean(np.isin(levels, np.unique(levels[levels > 0.99 * levels.max()])[-2:])))

    # A drive with few levels, such as QAM, reaches its limits without any clipping.
    if (fraction := measure_clipping(received)) > _MAX_CLIPPED_FRACTION + measure_clipping(sent):
        raise HushwaveError(
            f"the heard recording is clipped: {100 * fraction:.2g} % of its samples are at full scale",
            hint="lower the receiver's gain, and record it again",
        )


def validate_time_invariance(fitted: np.ndarray, residual: np.ndarray) -> None:
    """Refuse a gain, phase or delay that varies between segments, which the twin would take for noise."""
    columns = np.stack([fitted, differentiate(fitted), residual], axis=1)[len(TAPS) : -len(TAPS)]
    variation = sum(
        power_of(segment[:, :2] @ np.linalg.lstsq(segment[:, :2], segment[:, 2])[0]).sum()
        for segment in np.array_split(columns, _SEGMENT_COUNT)
    )
    signal_energy, _, residual_energy = power_of(columns).sum(axis=0)
    if variation > max(_MAX_VARIATION * signal_energy, residual_energy / 4):
        raise HushwaveError(
            "the channel's gain, phase or delay changes during the recordings, "
            f"which causes an error of {to_db(variation / signal_energy):.1f} dB",
            hint="check for dropped samples, an AGC or a drifting oscillator, or fit a shorter part",
        )
