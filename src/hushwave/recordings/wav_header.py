"""The header of a WAV file: writing one, and finding the samples behind one that may be stale."""

import math
import struct
from dataclasses import dataclass
from io import RawIOBase
from typing import IO

from hushwave.errors import UsageError
from hushwave.recordings.formats import FORMATS, SampleFormat

DEFAULT_SAMPLE_RATE = 2e6
# The RIFF size, a 32-bit field, also counts 36 bytes of the header and a pad byte.
MAX_RIFF_DATA_BYTES = 0xFFFF_FFFF - 38

_PCM, _FLOAT, _A_LAW, _MU_LAW, _EXTENSIBLE = 1, 3, 6, 7, 0xFFFE
_WRITABLE_FORMATS = ("cu8", "ci16", "ci24", "ci32", "cf32", "cf64")
_SIZE_IN_DS64 = 0xFFFF_FFFF
# SoX reads on past this data size, and stops at any other.
_STREAMING_SIZE = 0x7FFF_F000
_MOST_HEADER_BYTES = 1 << 20


@dataclass(frozen=True)
class WavHeader:
    """All of a file before its first sample. ``places`` gives where each chunk's content begins."""

    content: bytes
    places: dict[bytes, int]

    @property
    def sample_rate(self) -> float | None:
        """None where it is 0: hackrf_transfer fills it in only when it ends in good order."""
        return float(self._number(self.places[b"fmt "] + 4, 4)) or None

    @property
    def is_compressed(self) -> bool:
        return self._number(self.places[b"fmt "], 2) not in (_PCM, _FLOAT, _A_LAW, _MU_LAW, _EXTENSIBLE)

    def with_a_rate(self) -> bytes:
        """The same bytes with some sample rate that libsndfile accepts."""
        place = self.places[b"fmt "] + 4
        return self.content[:place] + struct.pack("<I", 8000) + self.content[place + 4 :]

    def get_sizes(self) -> tuple[float, int]:
        """Return the declared bytes of the file and of its first data chunk, or infinity and 0 if unknown."""
        riff_bytes, data_bytes = self._number(4, 4), self._number(len(self.content) - 4, 4)
        if self.content.startswith(b"RF64") and b"ds64" in self.places:
            riff_bytes, data_bytes = (self._number(self.places[b"ds64"] + skip, 8) for skip in (0, 8))
        file_bytes = math.inf if is_placeholder(riff_bytes) else 8 + riff_bytes
        return file_bytes, 0 if is_placeholder(data_bytes) else data_bytes

    def _number(self, place: int, size: int) -> int:
        return int.from_bytes(self.content[place : place + size], "little")


def is_placeholder(size: int) -> bool:
    """Whether ``size`` is what a program declares when it writes to a pipe: about 2**31, 2**32 or 2**63."""
    return 0x7EFF_0000 <= size <= 0x8001_0000 or 0xFFFF_0000 <= size < 2**32 or size >= 2**62


def read_wav_header(stream: IO[bytes] | RawIOBase) -> WavHeader | None:
    """Read up to the first sample, if this is a WAV file and that comes within the first MiB."""
    header, wanted = bytearray(), 20
    places: dict[bytes, int] = {}
    while wanted <= _MOST_HEADER_BYTES and (piece := stream.read(wanted - len(header))):
        header += piece
        if len(header) == wanted:
            if not header.startswith((b"RIFF", b"RF64")):
                break
            tag, size = struct.unpack("<4sI", header[-8:])
            if tag == b"data":
                return WavHeader(bytes(header), places) if b"fmt " in places else None
            places[tag] = wanted
            wanted += size + size % 2 + 8
    return None


def wav_header(
    format: SampleFormat, sample_rate: float | None, data_bytes: int | None, is_rf64: bool = False
) -> bytes:
    """The plain 44-byte header, or the 80 bytes of RF64 (EBU Tech 3306). A pipe's ``data_bytes`` is None.

    libsndfile would have to be told which of the two before the first sample, and cannot write to a pipe.
    """
    if format.bits or format.part not in [FORMATS[name].part for name in _WRITABLE_FORMATS]:
        raise UsageError(f"a WAV file cannot hold {format.name}", hint="use ci16, cu8 or cf32")
    rate, width = round(sample_rate or DEFAULT_SAMPLE_RATE), format.sample_bytes
    if not 0 < rate * width < 2**31:
        raise UsageError(f"a WAV file cannot hold a sample rate of {sample_rate:g} Hz", hint="use SigMF")
    coding, bits = _FLOAT if format.is_float else _PCM, 8 * format.part.itemsize
    layout = struct.pack("<HHIIHH", coding, format.channels, rate, rate * width, width, bits)
    data_size = _STREAMING_SIZE if data_bytes is None else data_bytes
    kind, ds64, riff_size = b"RIFF", b"", 36 + data_size + data_size % 2
    if is_rf64:
        ds64 = _chunk(b"ds64", struct.pack("<QQQI", riff_size + 36, data_size, data_size // width, 0))
        kind, riff_size, data_size = b"RF64", _SIZE_IN_DS64, _SIZE_IN_DS64
    start, end = struct.pack("<4sI4s", kind, riff_size, b"WAVE"), struct.pack("<4sI", b"data", data_size)
    return start + ds64 + _chunk(b"fmt ", layout) + end


def _chunk(tag: bytes, content: bytes) -> bytes:
    return struct.pack("<4sI", tag, len(content)) + content
