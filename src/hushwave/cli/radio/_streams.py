"""Standard input and output, which ``-`` stands for, and the ways in which a pipeline ends."""

import errno
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import typer

from hushwave.cli.output import note
from hushwave.cli.stdio import redirect_to_null
from hushwave.errors import UsageError

_LINGER_SECONDS = 1.0
# Twice the default fraction of repair frames.
_LINGER_FRACTION = 0.2
_CLOSED_PIPE = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


def input_name(name: str) -> str:
    return _standard(name, sys.stdin, "input", ("/dev/stdin", "/dev/fd/0"))


def output_name(name: str) -> str:
    """Other names of the standard output count as ``-``, so that no message ends up among the data."""
    return _standard(name, sys.__stdout__, "output", ("/dev/stdout", "/dev/fd/1"))


@contextmanager
def interrupt_ends_input(name: str) -> Iterator[None]:
    """On a pipe that never ends, let the first Ctrl-C end it, so that the user learns what was heard."""

    def end_input(*_: object) -> None:
        signal.signal(signal.SIGINT, usual)
        # A read that the signal broke off is tried again, and now finds the end.
        redirect_to_null(sys.stdin)

    usual = signal.getsignal(signal.SIGINT)
    if name == "-":
        signal.signal(signal.SIGINT, end_input)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Let the first Ctrl-C or request to terminate set an event, so that an endless job can end in order."""

    def restore() -> None:
        for number in caught:
            signal.signal(number, signal.default_int_handler)

    def request(*_: object) -> None:
        restore()
        stop.set()

    stop = threading.Event()
    caught = [each for each in signal.valid_signals() if signal.getsignal(each) is signal.default_int_handler]
    for number in caught:
        signal.signal(number, request)
    try:
        yield stop
    finally:
        restore()


@contextmanager
def reader_may_leave() -> Iterator[None]:
    """End the block if its output pipe is closed. ``stdout_status.error`` still sets the exit status."""
    try:
        yield
    except OSError as error:
        if error.errno not in _CLOSED_PIPE:
            raise


def say(text: str, error_stream: bool = False) -> None:
    """Print a log line. After a write error the job continues, and then exits with status 1."""
    with suppress(OSError):
        (note if error_stream else typer.echo)(text)


def let_writer_finish(transfer_seconds: float) -> None:
    """Discard standard input until it ends or times out, so that its writer does not meet a closed pipe.

    The timeout grows with ``transfer_seconds``, the time that the file took, as its repair frames do.
    """

    def discard() -> None:
        with suppress(OSError):
            while os.read(sys.stdin.fileno(), 1 << 20):
                pass

    reader = threading.Thread(target=discard, daemon=True)
    reader.start()
    with suppress(KeyboardInterrupt):  # The file has been written.
        reader.join(_LINGER_SECONDS + _LINGER_FRACTION * transfer_seconds)


def _standard(name: str, stream: object, role: str, aliases: tuple[str, ...]) -> str:
    if not name:  # As from a shell variable that is not set. A path would take it for the current folder.
        raise UsageError(f"the name of the {role} is empty")
    if name not in ("-", *aliases):
        return name
    if stream is None:
        raise UsageError(f"{name} stands for the standard {role}, which is closed")
    return "-"
