"""How far one live stream has been heard."""

from collections.abc import Iterator
from datetime import datetime

from hushwave.link.live.events import MAX_MESSAGE_BYTES, Gap, LiveEvent, Message, StreamChange
from hushwave.link.transfer.payloads import LivePart


class StreamState:
    """``index`` and ``sent_at`` are those of the latest frame that was taken."""

    def __init__(self, name: str, sent_at: datetime) -> None:
        self.index, self.sent_at = -1, sent_at
        self._name = name
        self._is_followed = self.has_ended = False
        # Each is a count of messages and one of bytes.
        self._heard_until = self._given_until = (0, 0)
        self._unfinished: bytearray | None = None

    def advance(self, index: int, part: LivePart) -> Iterator[LiveEvent]:
        is_new = self.index < 0
        self.index, self.sent_at = index, part.sent_at
        if not self._is_followed:
            self._is_followed = True
            yield StreamChange(self._name, "began" if is_new else "resumed", part.sent_at)
        if part.end:
            self.has_ended, self._unfinished = True, None
            yield from self._gap_before(part.message, part.offset)
            yield StreamChange(self._name, "stopped" if part.stopped else "ended", part.sent_at)
        elif (data := self._whole_message(part)) is not None:
            offset = self._heard_until[1] - len(data)
            yield from self._gap_before(part.message, offset)
            self._given_until = self._heard_until
            yield Message(self._name, data, offset, part.sent_at)

    def leave(self) -> Iterator[LiveEvent]:
        if self._is_followed and not self.has_ended:
            self._is_followed, self._unfinished = False, None
            yield from self._gap_before(*self._heard_until)
            yield StreamChange(self._name, "broke off", self.sent_at)

    def _whole_message(self, part: LivePart) -> bytes | None:
        follows_on = (part.message + 1, part.offset) == self._heard_until
        self._heard_until = part.message + 1, part.offset + len(part.content)
        held = bytearray() if part.first else self._unfinished if follows_on else None
        self._unfinished = None
        if held is None or len(held) + len(part.content) > MAX_MESSAGE_BYTES:
            return None
        held += part.content
        if part.last:
            return bytes(held)
        self._unfinished = held
        return None

    def _gap_before(self, message: int, offset: int) -> Iterator[Gap]:
        (messages, given), self._given_until = self._given_until, (message, offset)
        if message > messages or offset > given:
            yield Gap(self._name, given, offset - given, message - messages)
