"""`fit`, which joins the recordings to the twin of a channel."""

import os

import numpy as np
from numpy.typing import ArrayLike

from hushwave.arguments import checked_arguments
from hushwave.channels.twin.alignment import LEAST_SAMPLES
from hushwave.channels.twin.fitting import fit_twin
from hushwave.channels.twin.twin import Twin
from hushwave.errors import HushwaveError, UsageError
from hushwave.files import PathLike, job
from hushwave.progress import Progress, shown
from hushwave.recordings import open_recording

__all__ = ["fit"]

MOST_SAMPLES = 1 << 23
# No sample of a real signal holds a quarter of its energy.
_SPIKE = 0.5


@job
@checked_arguments
def fit(
    sent: PathLike | ArrayLike,
    heard: PathLike | ArrayLike,
    *,
    format: str | None = None,
    trim: bool = False,
    progress: Progress | None = None,
) -> Twin:
    """Learn a channel from what went into it and what came out. Delay, gain, frequency and clock may differ.

    Args:
        sent: A recording's file, or complex samples [n]. Noise or OFDM teaches the most.
        heard: The same, at the same nominal sample rate and equally long.
        format: How both files' samples are stored, such as "ci16", where their names do not say.
        trim: Take recordings of different lengths, and use the part that both hold.
        progress: Called with the fraction done and a few words. The default is a bar where someone watches.

    Examples:
        >>> sent = np.random.default_rng(0).normal(size=4000).view(complex)
        >>> twin = fit(sent, np.roll(sent - 0.02 * sent * abs(sent) ** 2, 25))
        >>> twin.delay, twin.error_db < -60
        (25.0, True)
    """
    if format is not None and not any(isinstance(each, str | os.PathLike) for each in (sent, heard)):
        raise UsageError("format describes a file, and has no effect on an array of samples")
    (x, sent_rate), (y, heard_rate) = _samples("sent", sent, format), _samples("heard", heard, format)
    if sent_rate and heard_rate and sent_rate != heard_rate:
        rates = f"{sent_rate:,.0f} and {heard_rate:,.0f} Hz"
        raise UsageError(f"the recordings have different sample rates, {rates}", hint="resample one")
    if len(x) != len(y) and not trim:
        raise UsageError(
            f"the recordings have different lengths: {len(x):,} samples were sent and {len(y):,} heard",
            hint="--trim uses the part that both hold",
        )
    with shown(progress) as report:
        return fit_twin(x, y, report)


def _samples(role: str, source: PathLike | ArrayLike, format: str | None) -> tuple[np.ndarray, float | None]:
    if isinstance(source, str | os.PathLike):
        name, (samples, rate) = os.fspath(source), _read(source, format)
    else:
        name, samples, rate = role, np.asarray(source), None
    if samples.dtype.kind != "c" or samples.ndim != 1:
        raise UsageError(f"{name} must be complex samples [n], not {samples.dtype} {list(samples.shape)}")
    if not LEAST_SAMPLES <= len(samples) <= MOST_SAMPLES:
        size = "fewer" if len(samples) < LEAST_SAMPLES else "more"
        raise UsageError(f"a fit takes {LEAST_SAMPLES:,} to {MOST_SAMPLES:,} samples, and {name} has {size}")
    if not np.isfinite(samples).all():
        raise UsageError(f"{name} holds NaN or infinity")
    if not np.any(samples != samples[0]):
        raise UsageError(f"{name} holds no signal: all its samples are equal")
    if (sizes := np.abs(samples)).max() > _SPIKE * np.linalg.norm(sizes.astype(float)):
        raise UsageError(f"{name} is damaged: its sample {sizes.argmax():,} is a spike far above the rest")
    return samples, rate


def _read(path: PathLike, format: str | None) -> tuple[np.ndarray, float | None]:
    recording, chunks, count = open_recording(path, format), [], 0
    for chunk in recording.chunks():
        chunks.append(chunk)
        if (count := count + len(chunk)) > MOST_SAMPLES:
            break
    if recording.likely_format:
        raise HushwaveError(f"{path}: {recording.remarks()[0]}", f"pass --format {recording.likely_format}")
    if recording.invalid_samples:
        raise HushwaveError(f"{path} is damaged: {recording.invalid_samples:,} samples are NaN or infinite")
    if count := recording.unread_samples:  # A gap would misalign all the samples after it.
        raise HushwaveError(f"{path} is damaged: at least {count:,} of its samples could not be read")
    return np.concatenate(chunks), recording.sample_rate
