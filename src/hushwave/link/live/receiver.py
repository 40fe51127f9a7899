"""From samples to messages."""

import warnings
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Literal

from numpy.typing import ArrayLike

from hushwave.arguments import checked_arguments
from hushwave.errors import HushwaveError, HushwaveWarning
from hushwave.files import PathLike
from hushwave.link.frames import Frame, Status
from hushwave.link.hearing import Hearing
from hushwave.link.keys import Key
from hushwave.link.live.events import LiveEvent, StreamChange
from hushwave.link.live.state import StreamState
from hushwave.link.sealing import transfer_name
from hushwave.link.transfer import payloads
from hushwave.link.transfer.freshness import AgeLimit, RecentSalts
from hushwave.link.transfer.payloads import LivePart
from hushwave.link.transfer.transfers import Transfer
from hushwave.modem import Modem

_CLOCK_SLACK = timedelta(minutes=1)


class LiveReceiver:
    """Gives the messages of a live stream in order, each authentic and at most once, and reports every gap.

    It joins a stream anywhere, and follows one at a time. A newer one takes over, as when the sender is
    restarted, and an older one cannot: so a replay is not mixed into what is heard. A sender that restarts
    with an earlier clock is reported as ``clock behind`` until its clock passes the last accepted frame's.

    Args:
        key: The sender's key.
        model: The sender's model, if it is not a shipped one.
        max_age: Skip frames that were sent more than so many seconds from now.

    Examples:
        >>> from hushwave.link.live import LiveSender, Message
        >>> key = Key.generate()
        >>> sender, receiver = LiveSender(key), LiveReceiver(key)
        >>> events = receiver.push(sender.push(b"a line")) + receiver.flush()
        >>> [event.data for event in events if isinstance(event, Message)]
        [b'a line']
    """

    @checked_arguments
    def __init__(
        self, key: Key, model: PathLike | Modem | None = None, *, max_age: float | timedelta | None = None
    ) -> None:
        self.hearing = Hearing(key, model)
        self._age_limit = AgeLimit(max_age)
        self._current: StreamState | None = None
        self._heard_at = payloads.now()
        self._undecoded: Transfer | None = None
        self._states: RecentSalts[StreamState] = RecentSalts()
        self._reported_refusals: RecentSalts[set[str]] = RecentSalts()
        self._is_decoded: RecentSalts[bool] = RecentSalts()

    def push(self, samples: ArrayLike) -> list[LiveEvent]:
        """What complex [samples] complete: any `Message`, `Gap` and `StreamChange`, in order."""
        return list(self.follow(self.hearing.push(samples)))

    def flush(self) -> list[LiveEvent]:
        """The same for the end of the samples. It warns of any stream of which no frame was decoded."""
        events = [*self.follow(self.hearing.flush()), *self.leave()]
        if names := self.list_undecoded_streams():
            warnings.warn(f"no frame of stream {', '.join(names)} was decoded", HushwaveWarning, stacklevel=2)
        return events

    def list_undecoded_streams(self) -> list[str]:
        """Return the names of the streams or files with an authentic header and no decoded payload."""
        return [transfer_name(salt) for salt, is_decoded in self._is_decoded.items() if not is_decoded]

    def follow(self, frames: Iterable[Frame]) -> Iterator[LiveEvent]:
        """`push`, for a caller who hands it the frames of its ``hearing``."""
        for frame in frames:
            if frame.fingerprint is not None:
                self._is_decoded[frame.salt] = self._is_decoded.get(frame.salt) or frame.payload is not None
            part = payloads.unpack(frame.payload) if frame.payload and frame.report.format != 1 else None
            if isinstance(part, LivePart):
                yield from self._follow(frame.salt, str(frame.report.transfer), frame.report.index or 0, part)
            elif frame.fingerprint is not None and frame.payload is None:
                self._undecoded = self._undecoded or Transfer(frame)
                self._undecoded.add(frame)

    def failure(self) -> HushwaveError:
        """Why no stream was heard."""
        if self.hearing.statuses[Status.OK]:
            return HushwaveError("heard only files, and no live stream", hint="name a folder with -o DIR")
        return self.hearing.failure([self._undecoded.report()] if self._undecoded else [])

    def leave(self) -> Iterator[LiveEvent]:
        """Stop following the present stream, and report what is known to be lost."""
        return self._current.leave() if self._current else iter([])

    def _follow(self, salt: bytes, name: str, index: int, part: LivePart) -> Iterator[LiveEvent]:
        state = self._states.get(salt) or StreamState(name, part.sent_at)
        if state.has_ended and index > state.index:  # The second end frame.
            return
        if refusal := self._select_refusal(state, index, part.sent_at):
            reported = self._reported_refusals.get(salt, set())
            self._reported_refusals[salt] = reported | {refusal}
            if refusal not in reported:
                yield StreamChange(name, refusal, part.sent_at)
            return
        if state is not self._current:
            yield from self.leave()
            self._current = self._states[salt] = state
        self._heard_at = payloads.now()
        yield from state.advance(index, part)

    def _select_refusal(
        self, state: StreamState, index: int, sent_at: datetime
    ) -> Literal["repeat", "too old", "clock behind"] | None:
        if index <= state.index:
            return "repeat"
        if not self._age_limit.allows(sent_at):
            return "too old"
        return None if self._current in (None, state) or self._gives_way(sent_at) else "clock behind"

    def _gives_way(self, sent_at: datetime) -> bool:
        """Whether another stream is newer. A sender whose clock was ahead must not bar timely ones."""
        assert self._current is not None
        was_ahead = self._current.sent_at > self._heard_at + _CLOCK_SLACK
        is_timely = self._heard_at - _CLOCK_SLACK <= sent_at <= payloads.now() + _CLOCK_SLACK
        return sent_at >= self._current.sent_at or (was_ahead and is_timely)
