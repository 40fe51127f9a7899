"""An opened recording, whatever it is stored in."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from io import RawIOBase
from typing import IO

import numpy as np

from hushwave.baseband import Downconverter, Tuning
from hushwave.errors import HushwaveError, HushwaveWarning
from hushwave.modem import Symbols
from hushwave.recordings.formats import SampleFormat
from hushwave.recordings.naming import Container
from hushwave.units import counted

CHUNK_SAMPLES = 1 << 19
_MIN_CHUNK_SAMPLES = 1 << 16


@dataclass(frozen=True)
class SampleLoss:
    """A source yields this in place of ``count`` samples that it cannot read. None is an unknown number."""

    count: int | None
    cause: str


@dataclass(eq=False)
class Recording:
    """Samples that are read on demand, from `open_recording`.

    Attributes:
        name: The file that holds the samples.
        format: How they are stored; ``format.name`` is such as "ci16".
        sample_rate: In Hz, as given or stored, or else None.
        live: Whether it is a pipe, which can be read only once.
        bandwidth: The modem's own rate in Hz, as given or stored, or else None.
        offset: The signal's centre in Hz, from the recording's.
        invalid_samples: How many samples of the latest pass were NaN or infinite. They are read as 0.
        unread_samples: At least how many samples the latest pass could not read, as the file is truncated
            or damaged. A `HushwaveWarning` gives the cause.
        likely_format: What raw samples look like, once some are read, if that is not ``format``.

    Examples:
        >>> from hushwave.recordings.formats import sample_format
        >>> recording = Recording("ones", sample_format("cf32"), 8e6, lambda: [np.ones(800, np.complex64)])
        >>> len(recording.read()), len(recording.read(bandwidth=2e6))
        (800, 200)
    """

    name: str
    format: SampleFormat
    sample_rate: float | None
    source: Callable[[], Iterable[Symbols | SampleLoss]] = field(repr=False)
    live: bool = False
    container: Container = "raw"
    bandwidth: float | None = None
    offset: float = 0.0
    invalid_samples: int = 0
    likely_format: str | None = None
    unread_samples: int = 0

    @property
    def audio(self) -> bool:
        """Whether it is mono sound, which has no Q."""
        return self.format.is_real

    @property
    def tuning(self) -> Tuning:
        """Where the signal is expected."""
        return Tuning.from_hertz(self.sample_rate, self.bandwidth, self.offset)

    def chunks(self, bandwidth: float | None = None) -> Iterator[Symbols]:
        """The samples in order, as complex64 arrays [n]. An integer's full scale is 1.

        Args:
            bandwidth: The modem's rate in Hz, such as ``self.bandwidth``. With it, the signal is moved from
                ``self.offset`` to the centre and resampled. Without it, the samples are as stored.
        """
        if bandwidth is None:
            return self._finite_chunks()
        tuning = Tuning.from_hertz(self.sample_rate, bandwidth, self.offset)
        if self.sample_rate is None:
            warnings.warn(self.assumed_rate(bandwidth), HushwaveWarning, stacklevel=2)
        return Downconverter(tuning).stream(self._finite_chunks())

    def read(self, bandwidth: float | None = None) -> Symbols:
        """All of `chunks` in one array."""
        return np.concatenate([np.zeros(0, np.complex64), *self.chunks(bandwidth)])

    def remarks(self) -> list[str]:
        """What was amiss with the samples that were read, in words."""
        if self.likely_format:
            return [f"the samples look like {self.likely_format}, but were read as {self.format.name}"]
        if self.invalid_samples:
            return [f"{self.invalid_samples:,} samples were NaN or infinite, and were read as 0"]
        return []

    def assumed_rate(self, bandwidth: float) -> str:
        """In words, what is assumed of a recording that has a ``bandwidth`` and no sample rate."""
        return f"{self.name} stores no sample rate, so it is taken to be the bandwidth of {bandwidth:,.0f} Hz"

    def _finite_chunks(self) -> Iterator[Symbols]:
        self.invalid_samples = self.unread_samples = total = 0
        for chunk in self.source():
            if isinstance(chunk, SampleLoss):
                self.unread_samples += chunk.count or 1
                amount = (
                    "an unknown number of samples" if chunk.count is None else counted(chunk.count, "sample")
                )
                message = f"{amount} of {self.name} could not be read: {chunk.cause}"
                warnings.warn(message, HushwaveWarning, stacklevel=1)
                continue
            if self.format.is_float and not _has_finite_energy(chunk):
                invalid = ~np.isfinite(chunk)
                chunk[invalid] = 0
                self.invalid_samples += int(invalid.sum())
            total += len(chunk)
            yield chunk
        if total == 0:
            raise HushwaveError(f"{self.name} is empty: it holds no samples")
        if total == self.invalid_samples:
            raise HushwaveError(f"{self.name} holds only NaN or infinite samples", hint="check its format")


def _has_finite_energy(chunk: Symbols) -> bool:
    """Then every sample is finite, and this is the quicker test."""
    rails = chunk.view(np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        return math.isfinite(np.dot(rails, rails))


def decode_stream(
    stream: IO[bytes] | RawIOBase,
    format: SampleFormat,
    limit: float = math.inf,
    watch: Callable[[memoryview], None] | None = None,
) -> Iterator[Symbols | SampleLoss]:
    """The samples in the next ``limit`` bytes, as each read brings them, and then those that are missing."""
    rest = b""
    while limit > 0:
        # Each chunk has a buffer of its own, so that cf32 needs no copy.
        buffer = np.empty(len(rest) + int(min(limit, CHUNK_SAMPLES * format.sample_bytes)), np.uint8).data
        buffer[: len(rest)] = rest
        if not (count := stream.readinto(buffer[len(rest) :])):  # type: ignore[union-attr]
            break
        limit -= count
        content = buffer[: len(rest) + count]
        if watch:
            watch(content)
        # A short read is copied, or its few samples would keep the whole buffer alive.
        samples = format.decode(content if len(content) == len(buffer) else bytes(content))
        rest = bytes(content[len(samples) * format.sample_bytes :])
        if len(samples):
            yield samples
    if 0 < limit < math.inf:
        yield SampleLoss(math.ceil((limit + len(rest)) / format.sample_bytes), "it is truncated")
    elif rest:
        yield SampleLoss(1, "it ends within a sample")


def merge_short_chunks(chunks: Iterable[Symbols | SampleLoss]) -> Iterator[Symbols | SampleLoss]:
    """Join short arrays, such as the 512 samples of each KiwiSDR chunk, since each has a fixed cost."""
    pending: list[Symbols] = []
    count = 0
    for chunk in chunks:
        if isinstance(chunk, SampleLoss):
            yield chunk
            continue
        pending.append(chunk)
        if (count := count + len(chunk)) >= _MIN_CHUNK_SAMPLES:
            yield np.concatenate(pending) if len(pending) > 1 else chunk
            pending, count = [], 0
    if pending:
        yield np.concatenate(pending)


def count_samples(chunks: Iterable[Symbols | SampleLoss]) -> int:
    return sum(len(chunk) for chunk in chunks if not isinstance(chunk, SampleLoss))


def discard_samples(chunks: Iterable[Symbols | SampleLoss]) -> Iterator[SampleLoss]:
    """Count the samples of a concatenated file that cannot continue the first."""
    if count := count_samples(chunks):
        yield SampleLoss(count, "they are in a concatenated file with another sample rate or format")
