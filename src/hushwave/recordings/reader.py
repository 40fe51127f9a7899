"""Opening a recording by name."""

import sys
from pathlib import Path

from hushwave.arguments import checked_arguments
from hushwave.baseband import Tuning, check_rate
from hushwave.errors import UsageError
from hushwave.files import PathLike
from hushwave.recordings.naming import META, RecordingName, sigmf_pair
from hushwave.recordings.raw import open_raw, open_sdriq
from hushwave.recordings.recording import Recording
from hushwave.recordings.sound import sound_band


@checked_arguments
def open_recording(
    path: PathLike,
    format: str | None = None,
    sample_rate: float | None = None,
    *,
    bandwidth: float | None = None,
    offset: float | None = None,
) -> Recording:
    """Open SigMF, WAV, sound or raw samples. None are read yet.

    Args:
        path: A file, or ``-`` for the standard input.
        format: Such as "ci16" or "wav", where the name does not give it.
        sample_rate: In Hz. It overrides a stored one, and a stored bandwidth and offset scale with it.
        bandwidth: The modem's own rate in Hz, in place of a stored one.
        offset: The signal's centre in Hz from the recording's, in place of a stored one.

    Examples:
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     _ = Path(folder, "a.cu8").write_bytes(bytes([192, 64]))
        ...     open_recording(f"{folder}/a.cu8").read()
        array([0.5-0.5j], dtype=complex64)
    """
    check_rate("sample rate", sample_rate)
    check_rate("bandwidth", bandwidth)
    if str(path) == "-" and sys.stdin.isatty():
        raise UsageError("- stands for samples from a pipe, but the standard input is a terminal")
    recording = _open(path, format, sample_rate)
    stretch = sample_rate / recording.sample_rate if sample_rate and recording.sample_rate else 1.0
    rate = recording.sample_rate = sample_rate or recording.sample_rate
    if recording.audio:
        if rate is None:
            raise UsageError(f"{recording.name} is mono audio with no sample rate", hint="pass --sample-rate")
        bandwidth, offset = sound_band(rate, bandwidth, offset)
    recording.bandwidth = bandwidth or (recording.bandwidth and recording.bandwidth * stretch)
    recording.offset = recording.offset * stretch if offset is None else offset
    if recording.offset:
        recording.bandwidth = recording.bandwidth or rate
    Tuning.from_hertz(rate, recording.bandwidth, recording.offset)
    return recording


def _open(path: PathLike, format: str | None, sample_rate: float | None) -> Recording:
    named = RecordingName.parse(path, format)
    if named.path is not None:
        if named.container is None or not named.path.exists():
            found = [name for end in ("", META, ".sigmf") if Path(name := f"{path}{end}").is_file()]
            if len(found) > 1:
                raise UsageError(
                    f"{path} could mean {' or '.join(found)}",
                    hint="give the whole name, and --format if it holds raw samples",
                )
            if found and not named.path.is_file():
                return _open(found[0], format, sample_rate)
        if named.path.is_dir():
            raise UsageError(f"{path} is a folder, not a recording")
        if not named.path.exists():
            raise UsageError(f"there is no recording {path}")
    recording = _open_container(named, sample_rate)
    if named.format and named.format.part != recording.format.part:
        raise UsageError(f"{path} says {recording.format.name} of itself", hint="leave out --format")
    return recording


def _open_container(named: RecordingName, sample_rate: float | None) -> Recording:
    path, container = named.path, named.container
    # Each reader is imported here, so that other recordings do not wait for soundfile or pydantic.
    if container == "wav":
        from hushwave.recordings.wav import open_wav

        return open_wav(path)
    if path is None or container in ("raw", None):
        return open_raw(named, sample_rate)
    if container != "sigmf" and not path.is_file():
        raise UsageError(f"{path} can be read only from an ordinary file", hint="pipe raw samples, or wav")
    if container == "sdriq":
        return open_sdriq(path)
    if container == "sound":
        from hushwave.recordings.sound_file import open_sound_file

        return open_sound_file(path)
    # A data file that has lost its metadata is still raw samples.
    if container == "sigmf" and named.format and not sigmf_pair(path)[0].is_file():
        return open_raw(named, sample_rate)
    from hushwave.recordings import sigmf_reader

    if container == "collection":
        raise sigmf_reader.collection_error(path)
    return sigmf_reader.open_archive(path) if container == "archive" else sigmf_reader.open_pair(path)
