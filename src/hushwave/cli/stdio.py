"""Standard output and error that behave alike on every system, however Python was started."""

import io
import os
import sys
from dataclasses import dataclass
from typing import IO, Any

from hushwave.files import naming


@dataclass
class OutputStatus:
    """The result of the writes to a standard output that is not a terminal.

    Attributes:
        byte_count: The bytes written, less any that were unread when the reader closed the pipe.
        error: The write error, if any. It makes the exit status 1, even if the command continued.
    """

    byte_count: int = 0
    error: OSError | None = None


stdout_status = OutputStatus()


def prepare_streams() -> None:
    """Make it so that output is whole or fails by name, and that no character or closed stream fails it."""
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w", errors="backslashreplace")  # noqa: PTH123, SIM115
    if sys.stdout is None:
        # A read-only descriptor fails each write with EBADF, as the closed one would.
        sys.stdout = open(os.open(os.devnull, os.O_RDONLY), "w", closefd=False)  # noqa: SIM115
    if not isinstance(sys.stdout, io.TextIOWrapper):
        return
    if not sys.stdout.isatty():
        # Under PYTHONUNBUFFERED, a write that a full disk or a signal cuts short would lose the rest.
        buffer = io.BufferedWriter(_StandardOutput(sys.stdout.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(buffer, sys.stdout.encoding, line_buffering=True)
    # On Windows, a pipe or a file has the local code page, which cannot spell most names.
    sys.stdout.reconfigure(errors="backslashreplace")


def redirect_to_null(stream: IO[Any]) -> None:
    """From now on the stream is at its end, and takes any write."""
    with open(os.devnull, "r+b") as null:  # noqa: PTH123
        os.dup2(null.fileno(), stream.fileno())


class _StandardOutput(io.FileIO):
    def write(self, content: Any) -> int:
        with naming("the standard output"):
            try:
                byte_count = super().write(content)
            except OSError as error:
                stdout_status.error = error
                if isinstance(error, BrokenPipeError):
                    stdout_status.byte_count -= _count_unread_bytes(self.fileno())
                redirect_to_null(self)  # Or Python would meet the same error when it flushes at exit.
                raise
        stdout_status.byte_count += byte_count or 0  # None if a non-blocking descriptor is full.
        return byte_count


def _count_unread_bytes(pipe_descriptor: int) -> int:
    """Return the size of a pipe's backlog. Only Linux reports it to the writer."""
    if sys.platform != "linux":
        return 0
    import fcntl
    import termios

    return int.from_bytes(fcntl.ioctl(pipe_descriptor, termios.FIONREAD, bytes(4)), sys.byteorder)
