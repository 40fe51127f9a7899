"""A recording that is to be written: checked before any work, and then filled."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from hushwave.arguments import checked_arguments
from hushwave.baseband import OCCUPIED_SHARE, Tuning, Upconverter, as_samples, check_rate
from hushwave.errors import UsageError
from hushwave.files import PathLike, check_all_writable, is_special, job
from hushwave.modem import Symbols
from hushwave.recordings import sound
from hushwave.recordings.formats import FORMATS, SampleFormat
from hushwave.recordings.naming import Container, RecordingName, sigmf_pair, writable_container
from hushwave.recordings.recording import Recording
from hushwave.recordings.wav_header import wav_header
from hushwave.recordings.writer import Written, padded_to_buffers, write_samples

# The rms level, 12 dB under full scale. I or Q of OFDM then saturates once in 60 million values.
LEVEL = 0.25


@dataclass(frozen=True)
class Destination:
    """A recording that can be written, from `check_destination`.

    Attributes:
        paths: The files, with the samples in the last. It is empty for the standard output.
        sample_rate: The recording's rate in Hz, or None.
        bandwidth: The modem's rate in Hz, or None.
        offset: The signal's centre in Hz, from the recording's.
        tuning: What `write` does to the samples that it is given.

    Examples:
        >>> check_destination("new.wav", audio=True).bandwidth
        2700.0
    """

    paths: tuple[Path, ...]
    container: Container
    format: SampleFormat
    force: bool
    sample_rate: float | None
    bandwidth: float | None
    offset: float
    tuning: Tuning

    def write(
        self,
        chunks: Symbols | Iterable[Symbols],
        *,
        power: float = 1.0,
        for_radio: bool = True,
        keep_partial: bool = False,
    ) -> Written:
        """Write it. ``chunks``, ``power`` and ``for_radio`` are as for `write_recording`.

        With ``keep_partial``, a failure after the first sample, such as a full disk or Ctrl-C, leaves a valid
        recording of the samples so far under its final name. The error is then raised, with their count.
        """
        if not 0 < power < math.inf:
            raise UsageError(f"the power must be above 0, not {power:g}")
        chunks = [chunks] if isinstance(chunks, np.ndarray) else chunks
        samples = Upconverter(self.tuning).stream(map(as_samples, chunks))
        if for_radio and self.format.is_real and self.sample_rate:
            silence = [np.zeros(round(sound.SILENCE_SECONDS * self.sample_rate), np.complex64)]
            samples = chain(silence, samples, silence)
        elif for_radio and not self.format.is_float:
            samples = padded_to_buffers(samples, self.format)
        gain = LEVEL / math.sqrt(power) if for_radio or not self.format.is_float else 1.0
        return write_samples(self, samples, gain, keep_partial)


@job
@checked_arguments
def write_recording(
    path: PathLike,
    chunks: Symbols | Iterable[Symbols],
    format: str | None = None,
    sample_rate: float | None = None,
    bandwidth: float | None = None,
    force: bool = False,
    *,
    offset: float | None = None,
    audio: bool = False,
    power: float = 1.0,
    for_radio: bool = True,
) -> Written:
    """Write the modem's samples, 12 dB under full scale, to a file that appears only once it is whole.

    Args:
        path: A file, or ``-`` for the standard output.
        chunks: Complex samples [n], or an iterable of such arrays.
        format: Such as "ci16" or "wav", where the name does not give it.
        sample_rate: The recording's rate in Hz. By default it is the bandwidth, or 48 kHz for audio.
        bandwidth: The rate of ``chunks`` in Hz. By default it is the sample rate, or 2,700 Hz for audio.
        force: Replace a file that exists.
        offset: Where the signal's centre goes, in Hz from the recording's.
        audio: Write mono audio, whose band begins at 300 Hz unless ``offset`` moves it. It is WAV
            unless the format is real, such as "ri16", which implies ``audio``.
        power: The mean power of ``chunks``.
        for_radio: End integer formats and audio in silence, so that a dropped last buffer loses nothing.
            Without it, floats also keep their level.

    Examples:
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     write_recording(f"{folder}/a.cf32", np.ones(1000, np.complex64), None, 8e6, 2e6).samples
        4000
    """
    target = check_destination(
        path, format, force, sample_rate=sample_rate, bandwidth=bandwidth, offset=offset, audio=audio
    )
    return target.write(chunks, power=power, for_radio=for_radio)


@job
@checked_arguments
def check_destination(
    path: PathLike,
    format: str | None = None,
    force: bool = False,
    *,
    sample_rate: float | None = None,
    bandwidth: float | None = None,
    offset: float | None = None,
    audio: bool = False,
) -> Destination:
    """Refuse what could not be written, before any work is spent on it.

    Args:
        path: A file, or ``-`` for the standard output.
        format: Such as "ci16" or "wav", where the name does not give it.
        force: Replace a file that exists.
        sample_rate: The recording's rate in Hz.
        bandwidth: The modem's rate in Hz.
        offset: Where the signal's centre goes, in Hz from the recording's.
        audio: Write mono audio: a WAV file, or raw samples of a real format such as "ri16".

    Examples:
        >>> check_destination("new.ci8", sample_rate=8e6, bandwidth=2e6).tuning
        Tuning(oversampling=4.0, centre=0.0)
    """
    check_rate("sample rate", sample_rate)
    check_rate("bandwidth", bandwidth)
    named = RecordingName.parse(path, format)
    audio = audio or bool(named.format and named.format.is_real)
    container = writable_container(named, format, audio)
    stored = named.format or FORMATS["ci16" if container == "wav" else "cf32"]
    if audio:
        stored, sample_rate = stored.as_real(), sample_rate or sound.SAMPLE_RATE
        bandwidth, offset = sound.sound_band(sample_rate, bandwidth, offset)
    sample_rate = sample_rate or named.sample_rate or bandwidth
    tuning = Tuning.from_hertz(sample_rate, bandwidth, offset)
    if named.sample_rate not in (None, sample_rate):
        raise UsageError(f"the name {path} contradicts the sample rate", hint="change one of them")
    if tuning.centre and abs(tuning.centre) + OCCUPIED_SHARE / tuning.oversampling / 2 > 0.5:
        raise UsageError(
            f"an offset of {offset:,.0f} Hz puts the signal past the edge of the recording",
            hint="give a --sample-rate above --bandwidth, by twice the offset",
        )
    if container == "wav":
        wav_header(stored, sample_rate, None)
    paths = () if named.path is None else sigmf_pair(named.path) if container == "sigmf" else (named.path,)
    check_all_writable(paths, force)
    return Destination(
        paths, container, stored, force, sample_rate, bandwidth or sample_rate, offset or 0.0, tuning
    )


def destination_like(
    source: Recording, path: PathLike, format: str | None = None, force: bool = False
) -> Destination:
    """A destination for ``source.chunks()``, which keeps its rates, and its format unless another is named.

    Args:
        source: What is to be changed. If it is audio, write ``source.chunks(source.bandwidth)``.
        path: A file, or ``-`` for the standard output.
        format: Such as "ci16" or "wav".
        force: Replace a file that exists.

    Examples:
        >>> source = Recording("a", FORMATS["cu8"], 2.4e6, list, bandwidth=2e6)
        >>> target = destination_like(source, "new.bin")
        >>> target.format.name, target.sample_rate, target.bandwidth
        ('cu8', 2400000.0, 2000000.0)
    """
    named = RecordingName.parse(path, format)
    if named.container is None and (not named.is_stem or is_special(Path(path))):
        is_wav = source.container in ("wav", "sound") or (source.audio and source.container != "raw")
        format = "wav" if is_wav else source.format.name
    if source.audio:
        rate, width, centre = source.sample_rate, source.bandwidth, source.offset
        return check_destination(
            path, format, force, sample_rate=rate, bandwidth=width, offset=centre, audio=True
        )
    if named.format and named.format.is_real:
        raise UsageError(
            f"{named.format.name} is mono audio, but {source.name} holds I and Q", hint="use ci16 or cf32"
        )
    target = check_destination(path, format, force, sample_rate=source.sample_rate or source.bandwidth)
    return replace(target, bandwidth=source.bandwidth, offset=source.offset)
