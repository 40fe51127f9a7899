"""From messages to samples, and from a pipe to samples at a steady rate."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import NoReturn

import numpy as np

from hushwave.arguments import checked_arguments
from hushwave.errors import UsageError
from hushwave.files import PathLike
from hushwave.link.frames import FrameSender
from hushwave.link.keys import Key
from hushwave.link.live.events import MAX_MESSAGE_BYTES
from hushwave.link.phy.samples import Samples
from hushwave.link.sender import CodeRate
from hushwave.link.transfer import payloads
from hushwave.link.transfer.feed import Feed
from hushwave.link.transfer.payloads import LIVE_HEAD_BYTES, LivePart
from hushwave.link.transfer.source import Content, as_bytes
from hushwave.modem import Modem
from hushwave.schemes.catalogue import shipped_names

_END_FRAMES = 2
_STOP_POLL_SECONDS = 0.1
# How far the samples run ahead of the clock, how much silence is made at once, and the most to catch up.
_LEAD_SECONDS, _SILENCE_SECONDS, _MOST_LAG_SECONDS = 0.04, 0.01, 1.0
# Faster than any radio's crystal errs, so that the radio's own pace rules once its pipe is full.
_PACE = 1 + 200e-6


class LiveSender:
    """Turns each message into samples at once. Nothing is repaired: a receiver reports what it lacks.

    Args:
        key: The key that the receiver also holds.
        model: A shipped name, a model file or a `Modem`.
        code_rate: As for `send`.
        for_snr: As for `send`.

    Attributes:
        capacity: The most bytes that one frame carries. A longer message takes several, and needs them all.
        bytes_sent: Those of all messages so far.

    Examples:
        >>> LiveSender(Key.generate()).push(b"a line").dtype
        dtype('complex64')
    """

    @checked_arguments
    def __init__(
        self,
        key: Key,
        model: PathLike | Modem | None = None,
        *,
        code_rate: CodeRate = None,
        for_snr: float | None = None,
    ) -> None:
        self.sender = FrameSender(key, model, code_rate=code_rate, for_snr=for_snr)
        self.capacity = self.sender.capacity - LIVE_HEAD_BYTES
        self.bytes_sent = 0
        self._messages = 0
        self._has_ended = False
        self._lock = threading.Lock()
        if self.capacity <= 0:
            raise UsageError(f"a frame of this modem holds {self.sender.capacity} bytes, which is too few")
        if self.sender.model in shipped_names():  # Any other has made a frame for its self-check.
            # Under another key, so that the first message need not wait for kernels to load.
            FrameSender(Key.generate(), self.sender.model, code_rate=self.sender.code_rate).push(b"")

    def push(self, message: Content) -> Samples:
        """The frames of a message of up to 16 MiB: complex64 [samples], of mean power 1."""
        content = as_bytes(message)
        if len(content) > MAX_MESSAGE_BYTES:
            raise UsageError(f"a message may hold 16 MiB, not {len(content):,} bytes", "send it as a file")
        with self._lock:
            samples = self._frames(self._parts(content))
            self._messages += 1
            self.bytes_sent += len(content)
        return samples

    def end(self, stopped: bool = False) -> Samples:
        """The frames that mark the end, from which a receiver learns whether it lacks the last messages.

        Args:
            stopped: Tell the receiver that there was more to send.
        """
        with self._lock:
            part = LivePart(payloads.now(), self._messages, self.bytes_sent, end=True, stopped=stopped)
            samples = self._frames([part] * _END_FRAMES)
            self._has_ended = True
        return samples

    def __reduce__(self) -> NoReturn:
        raise UsageError("a sender cannot be copied: both would number the same messages", "make a new one")

    def _parts(self, content: bytes) -> Iterator[LivePart]:
        sent_at, starts = payloads.now(), range(0, max(1, len(content)), self.capacity)
        for start in starts:
            piece, offset = content[start : start + self.capacity], self.bytes_sent + start
            yield LivePart(sent_at, self._messages, offset, piece, first=start == 0, last=start == starts[-1])

    def _frames(self, parts: Iterable[LivePart]) -> Samples:
        if self._has_ended:
            raise UsageError("this live stream has ended", hint="make a new LiveSender")
        return np.concatenate(list(self.sender.push_all(part.pack() for part in parts)))


def generate_samples(
    sender: LiveSender, feed: Feed[bytes], sample_rate: float | None, must_stop: Callable[[], bool]
) -> Iterator[Samples]:
    """Yield a frame whenever ``feed`` has bytes, and then the end frames.

    Args:
        sender: Modulates the bytes.
        feed: The input. A read error stops the stream, and the caller's next ``feed.take`` raises it.
        sample_rate: In Hz, to pace the samples in real time and fill idle time with silence. With None,
            frames are contiguous and are not paced.
        must_stop: Polled to stop before the input ends.
    """
    silence = np.zeros(math.ceil(_SILENCE_SECONDS * (sample_rate or 0)), np.complex64)
    pending, is_reading, played_until = b"", True, time.monotonic()
    while pending or is_reading:
        time.sleep(max(0, played_until - _LEAD_SECONDS - time.monotonic()))
        if is_reading and len(pending) < sender.capacity:
            try:
                pending += b"".join(feed.take(timeout=0 if sample_rate else _STOP_POLL_SECONDS))
                is_reading = not (feed.ended or must_stop())
            except OSError:
                is_reading = False
        message, pending = pending[: sender.capacity], pending[sender.capacity :]
        samples = sender.push(message) if message else silence
        yield samples
        if sample_rate:
            played_until = max(played_until, time.monotonic() - _MOST_LAG_SECONDS)
            played_until += len(samples) / (sample_rate * _PACE)
    yield sender.end(stopped=not feed.ended)
