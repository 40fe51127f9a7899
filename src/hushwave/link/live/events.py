"""What a `LiveReceiver` gives. Each names its ``stream`` by eight hexadecimal digits, drawn by the sender."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

MAX_MESSAGE_BYTES = 1 << 24


@dataclass(frozen=True)
class Message:
    """One authentic, whole message.

    Attributes:
        data: Its bytes.
        offset: How many bytes the stream carried before it.
        sent_at: When it was pushed, by the sender's clock.

    Examples:
        >>> Message("ecc14ff7", b"a line", 0, datetime(2027, 1, 1)).data
        b'a line'
    """

    stream: str
    data: bytes
    offset: int
    sent_at: datetime


@dataclass(frozen=True)
class Gap:
    """Messages that did not arrive. A receiver that joins midway first has a gap from offset 0.

    Attributes:
        offset: How many bytes the stream carried before them.
        length: Their bytes.
        messages: Their count.

    Examples:
        >>> gap = Gap("ecc14ff7", offset=10, length=5, messages=1)
        >>> gap.offset + gap.length  # Where the next message begins.
        15
    """

    stream: str
    offset: int
    length: int
    messages: int


@dataclass(frozen=True)
class StreamChange:
    """News of a stream as a whole.

    Attributes:
        change: ``began``; ``ended``; ``stopped``, if the sender had more to send; ``broke off``, if its end
            was not heard, so that more may be lost; ``resumed``, after that; ``too old``, by ``max_age``;
            ``clock behind``, if it is dated before the last frame accepted from another stream, because the
            sender's clock stepped back or it is a replay; or ``repeat``, if its frame index is not above the
            last accepted one. The last three are skipped.
        sent_at: The time of its latest frame, by the sender's clock.

    Examples:
        >>> StreamChange("ecc14ff7", "began", datetime(2027, 1, 1)).change
        'began'
    """

    stream: str
    change: Literal["began", "ended", "stopped", "broke off", "resumed", "too old", "clock behind", "repeat"]
    sent_at: datetime


LiveEvent = Message | Gap | StreamChange
