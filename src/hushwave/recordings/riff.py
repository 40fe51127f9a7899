"""Telling samples from metadata chunks in WAV, AIFF and CAF, whose declared lengths may be stale."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from hushwave.modem import Symbols
from hushwave.recordings.formats import SampleFormat
from hushwave.recordings.lookahead import LookaheadStream
from hushwave.recordings.recording import SampleLoss, decode_stream

_FILE_IDS = (b"RIFF", b"RF64")
# A chunk with any other ID is recognised by what follows it.
_KNOWN_IDS = (*_FILE_IDS, b"data", b"kiwi", b"LIST", b"id3 ", b"ID3 ", b"JUNK")
_CHUNK_ID = re.compile(rb"[\w ]{4}")
_CHUNK_CANDIDATE = re.compile(rb"(?=[\w ]{4}(?:...\0|\0)|ID3|TAG)", re.DOTALL)
_FILE_HEADER = re.compile(rb"WAVE(?<=R(?:IFF|F64)....WAVE)", re.DOTALL)
_FILE_HEADER_BYTES = 12
_MAX_CHAIN_LENGTH = 16
# Small enough that the copies of a look-ahead stay in the cache.
_SEARCH_BYTES = 1 << 18
_TRAILER_BYTES = 1 << 20
# A look-ahead blocks on a pipe, so it is shorter there.
_MAX_PIPE_LOOKAHEAD, _MAX_FILE_LOOKAHEAD = 1 << 20, 1 << 26


def get_id3v2_bytes(content: bytes | bytearray) -> int:
    """Return the length of the ID3v2 tag that ``content`` begins with, or 0."""
    tag = re.match(rb"ID3[\2-\4]\0.([\0-\x7f]{4})", content, re.DOTALL)
    return 10 + sum(byte << 7 * index for index, byte in enumerate(reversed(tag[1]))) if tag else 0


@dataclass
class ChunkReader:
    """Reads ``stream`` from within its samples. ``container_end`` is the offset that the header declares.

    ``byteorder`` and ``length_bytes`` describe a chunk's length field.
    """

    stream: LookaheadStream
    format: SampleFormat
    container_end: float = math.inf
    byteorder: Literal["little", "big"] = "little"
    length_bytes: int = 4

    def read_samples(self, data_bytes: int) -> Iterator[Symbols | SampleLoss]:
        """Yield ``data_bytes`` of samples and all later ones, up to the end or to another file's header."""
        stream, width = self.stream, self.format.sample_bytes
        while True:
            yield from decode_stream(stream, self.format, data_bytes - data_bytes % width)
            data_bytes, pad_bytes = 0, stream.position % 2
            gap = next(filter(self._is_boundary, range(max(width, 1 + pad_bytes))), None)
            if gap is None:
                yield from self._read_undeclared()
                continue
            if gap > pad_bytes:
                yield SampleLoss(1, "it ends within a sample")
            stream.skip(gap)
            header = stream.peek(8)
            if len(header) < 8 or header.startswith(_FILE_IDS):
                return
            if header.startswith(b"data"):
                data_bytes = int.from_bytes(header[4:], self.byteorder)
                stream.skip(8)
            else:
                stream.skip(self._get_chunk_bytes(0))

    def _read_undeclared(self) -> Iterator[Symbols]:
        """Yield the samples that no length covers, up to the trailing chunks or to another file's header."""
        stream, width = self.stream, self.format.sample_bytes
        is_last = False
        while not is_last:
            ends = (end - stream.position for end in (self.container_end, stream.end))
            remaining = min((size for size in ends if size >= width), default=math.inf)
            margin = _FILE_HEADER_BYTES + width
            if is_last := remaining <= _TRAILER_BYTES + margin:
                content = stream.peek(int(remaining))
                candidates = (match.start() for match in _CHUNK_CANDIDATE.finditer(content, 1))
                size = next(filter(self._is_chunk_chain, candidates), len(content))
            else:
                max_size = int(min(_SEARCH_BYTES, remaining - _TRAILER_BYTES))
                content = stream.peek(max_size, min_size=margin)
                # A header may straddle two reads.
                size = len(content) if (is_last := len(content) < margin) else len(content) - margin + width
            if header := _FILE_HEADER.search(content):
                size, is_last = min(size, header.end() - _FILE_HEADER_BYTES), True
            if size := size - size % width:
                stream.skip(size)
                yield self.format.decode(memoryview(content)[:size])

    def _is_boundary(self, offset: int) -> bool:
        """Whether the stream ends at ``offset`` or has a chunk there, which may be truncated."""
        chunk_id = self.stream.peek(4, offset)
        return any(known.startswith(chunk_id) for known in _KNOWN_IDS) or self._is_chunk_chain(offset)

    def _is_chunk_chain(self, offset: int) -> bool:
        """Whether the lengths from ``offset`` on lead exactly to the end, or to a known ID."""
        stream = self.stream
        max_offset = _MAX_PIPE_LOOKAHEAD if stream.end == math.inf else _MAX_FILE_LOOKAHEAD
        for _ in range(_MAX_CHAIN_LENGTH):
            if not (size := self._get_chunk_bytes(offset)):
                return False
            offset += size
            following = stream.peek(5, offset) if offset <= max_offset else b""
            pad_bytes = size % 2 if self.length_bytes == 4 else 0  # CAF has none, and some writers omit it.
            if any(
                0 <= end - stream.position - offset <= pad_bytes for end in (self.container_end, stream.end)
            ):
                return True
            if not following:
                return False
            if following.startswith(_KNOWN_IDS) or following[pad_bytes:].startswith(_KNOWN_IDS):
                return True
            offset += pad_bytes
        return False

    def _get_chunk_bytes(self, offset: int) -> int:
        """Return the length of the chunk or bare ID3 tag at ``offset``, without padding, or 0 for neither."""
        header = self.stream.peek(max(10, 4 + self.length_bytes), offset)
        if header.startswith(b"TAG"):
            return 128
        if _CHUNK_ID.match(header):
            return 4 + self.length_bytes + int.from_bytes(header[4 : 4 + self.length_bytes], self.byteorder)
        return get_id3v2_bytes(header)
