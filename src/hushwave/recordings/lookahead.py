"""Inspecting the next bytes of a file or a pipe without consuming them."""

import math
from io import RawIOBase
from typing import IO, Any

_SKIP_BYTES = 1 << 20


class LookaheadStream(RawIOBase):
    """``position`` counts the consumed bytes. ``end`` is the total, or infinity for a pipe that is open."""

    def __init__(self, stream: IO[bytes] | RawIOBase, end: float = math.inf, position: int = 0) -> None:
        self._stream, self._buffer = stream, bytearray()
        self.end, self.position = end, position

    def peek(self, size: int, offset: int = 0, min_size: int | None = None) -> bytearray:
        """Return up to ``size`` bytes from ``offset``. Block for all of them, or else for ``min_size``."""
        while len(self._buffer) < offset + (size if min_size is None else min_size):
            if not (content := self._stream.read(offset + size - len(self._buffer))):
                self.end = self.position + len(self._buffer)
                break
            self._buffer += content
        return self._buffer[offset : offset + size]

    def skip(self, size: int) -> None:
        while size and (self._buffer or self.peek(min(size, _SKIP_BYTES))):
            count = min(size, len(self._buffer))
            del self._buffer[:count]
            self.position += count
            size -= count

    def readinto(self, buffer: Any) -> int:
        if count := min(len(buffer), len(self._buffer)):
            buffer[:count] = self._buffer[:count]
            del self._buffer[:count]
        else:
            count = self._stream.readinto(buffer) or 0  # type: ignore[union-attr]
        self.position += count
        return count
