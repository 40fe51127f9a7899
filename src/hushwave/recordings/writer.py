"""Putting samples in a container, in a file that appears only once it is whole."""

import os
import sys
import tarfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from hushwave.errors import HushwaveError
from hushwave.files import atomic_output, naming
from hushwave.modem import Symbols
from hushwave.recordings import sigmf_writer
from hushwave.recordings.formats import SampleFormat
from hushwave.recordings.uninterrupted import call_uninterrupted
from hushwave.recordings.wav_header import MAX_RIFF_DATA_BYTES, wav_header

if TYPE_CHECKING:
    from hushwave.recordings.destination import Destination

# hackrf_transfer sends whole buffers of this size.
BUFFER_BYTES = 1 << 18

_STEP = 1 << 15
_MOVE_BYTES = 1 << 22


@dataclass(frozen=True)
class Written:
    """What `write_recording` wrote.

    Attributes:
        paths: The files, with the samples in the last. It is empty for the standard output.
        samples: How many, silence included.
        format: How they are stored.
        seconds: How long they take to play, or None without a sample rate.

    Examples:
        >>> from tempfile import TemporaryDirectory
        >>> from hushwave.recordings import write_recording
        >>> with TemporaryDirectory() as folder:
        ...     written = write_recording(f"{folder}/a", np.ones(1000, np.complex64), sample_rate=2e6)
        >>> [path.name for path in written.paths], written.seconds
        (['a.sigmf-meta', 'a.sigmf-data'], 0.0005)
    """

    paths: tuple[Path, ...]
    samples: int
    format: SampleFormat
    seconds: float | None


def padded_to_buffers(chunks: Iterable[Symbols], format: SampleFormat) -> Iterator[Symbols]:
    """The samples, and silence to the end of the next buffer but one."""
    count, buffer = 0, BUFFER_BYTES // format.sample_bytes
    for chunk in chunks:
        count += len(chunk)
        yield chunk
    yield np.zeros(-count % buffer + buffer, np.complex64)


def write_samples(target: Destination, chunks: Iterable[Symbols], gain: float, keep_partial: bool) -> Written:
    failure: BaseException | None = None
    with ExitStack() as stack:
        # Unwinding renames the samples first, so metadata never describes a file that is not there.
        scratch = [
            stack.enter_context(
                atomic_output(path, target.force, keep_partial=keep_partial and path == target.paths[-1])
            )
            for path in target.paths
        ]
        if target.container == "sigmf":
            with naming(target.paths[0]):
                scratch[0].write_bytes(_metadata(target))
        stack.enter_context(naming(target.paths[-1] if scratch else "the standard output"))
        file = stack.enter_context(_open_unbuffered(scratch[-1])) if scratch else sys.stdout.buffer
        is_regular_file = bool(scratch) and scratch[-1].is_file()
        writer = _ContainerWriter(file, target, is_regular_file)
        try:
            writer.write_chunks(chunks, gain, keep_partial)
        except BaseException as error:
            if not (
                keep_partial and is_regular_file and writer.truncate(is_disk_full=isinstance(error, OSError))
            ):
                raise
            failure = error
        writer.update_header()
    count = writer.data_bytes // target.format.sample_bytes
    if failure is not None:
        with naming(target.paths[-1]):
            raise _describe_partial(failure, f"the first {count:,} samples were kept in {target.paths[-1]}")
    return Written(target.paths, count, target.format, target.sample_rate and count / target.sample_rate)


def _describe_partial(error: BaseException, note: str) -> BaseException:
    """Add ``note`` to the text that the command line prints of ``error``, which keeps its type."""
    if isinstance(error, OSError) and error.strerror:
        error.strerror += f"; {note}"
    elif isinstance(error, HushwaveError):
        error.args = (f"{error}; {note}",)
    else:
        error.add_note(note)
    return error


def _open_unbuffered(path: Path) -> IO[bytes]:
    """An empty file is not truncated again, since ext4 would then write it all to the disk as it closes."""
    mode = "wb" if not path.is_file() else "w+b" if path.stat().st_size else "r+b"
    return path.open(mode, buffering=0)


class _ContainerWriter:
    """Writes a header, ``data_bytes`` of samples and a trailer to ``file``."""

    def __init__(self, file: IO[bytes], target: Destination, is_regular_file: bool) -> None:
        self._file, self._target, self._is_regular_file = file, target, is_regular_file
        self._is_rf64, self.data_bytes = False, 0

    def write_chunks(self, chunks: Iterable[Symbols], gain: float, keep_partial: bool) -> None:
        self._write_all(self._build_header(None))
        is_wav_file = self._is_regular_file and self._target.container == "wav"
        for chunk in chunks:
            for start in range(0, len(chunk), _STEP):
                content = self._target.format.encode(chunk[start : start + _STEP], gain).view(np.uint8).data
                if is_wav_file and self.data_bytes <= MAX_RIFF_DATA_BYTES < self.data_bytes + len(content):
                    call_uninterrupted(self._convert_to_rf64)
                self._write_all(content)
                self.data_bytes += len(content)
            if keep_partial and len(chunk):  # A killed process then leaves a readable file.
                self.update_header()
        self._write_all(self._build_trailer())

    def truncate(self, is_disk_full: bool) -> bool:
        """End the file after its last complete sample, and return whether it has any. If not, empty it."""
        header_bytes = len(self._build_header(None))
        stored_bytes = self._file.seek(0, os.SEEK_END) - header_bytes
        if is_disk_full:  # The trailer must fit in blocks that are already allocated.
            if self._target.container == "archive":
                stored_bytes -= stored_bytes % tarfile.BLOCKSIZE + len(sigmf_writer.archive_tail(0))
            elif self._target.container == "wav":
                stored_bytes -= stored_bytes % 2
        self.data_bytes = max(0, stored_bytes - stored_bytes % self._target.format.sample_bytes)
        self._file.seek(self.data_bytes and header_bytes + self.data_bytes)
        if self.data_bytes:
            self._write_all(self._build_trailer())
        self._file.truncate()
        return self.data_bytes > 0

    def update_header(self) -> None:
        if self._is_regular_file:
            self._file.seek(0)
            self._write_all(self._build_header(self.data_bytes))
            self._file.seek(0, os.SEEK_END)

    def _convert_to_rf64(self) -> None:
        """Move the samples so far, last first, to make room for the ds64 chunk, which must precede `fmt `."""
        old_start = len(self._build_header(None))
        header = wav_header(self._target.format, self._target.sample_rate, None, is_rf64=True)
        self._write_all(bytes(len(header) - old_start))  # On a full disk this fails before any sample moves.
        for offset in reversed(range(0, self.data_bytes, _MOVE_BYTES)):
            self._file.seek(old_start + offset)
            content = self._file.read(min(_MOVE_BYTES, self.data_bytes - offset))
            self._file.seek(len(header) + offset)
            self._write_all(content)
        self._is_rf64 = True
        self.update_header()

    def _build_header(self, data_bytes: int | None) -> bytes:
        target = self._target
        if target.container == "wav":
            return wav_header(target.format, target.sample_rate, data_bytes, self._is_rf64)
        if target.container == "archive":
            return sigmf_writer.archive_head(_metadata(target), data_bytes or 0)
        return b""

    def _build_trailer(self) -> bytes:
        if self._target.container == "archive":
            return sigmf_writer.archive_tail(self.data_bytes)
        return bytes(self.data_bytes % 2 if self._target.container == "wav" and self._is_regular_file else 0)

    def _write_all(self, content: bytes | memoryview) -> None:
        while content:  # An unbuffered file may accept only a part.
            content = content[self._file.write(content) :]
        self._file.flush()  # A radio or a loudspeaker may be waiting at the other end of a pipe.


def _metadata(target: Destination) -> bytes:
    return sigmf_writer.metadata(target.format, target.sample_rate, target.bandwidth, target.offset)
