"""From endless samples to a folder of files."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Literal

from numpy.typing import ArrayLike

from hushwave.arguments import checked_arguments
from hushwave.errors import HushwaveError
from hushwave.files import PathLike
from hushwave.link.frames import Frame
from hushwave.link.hearing import Hearing
from hushwave.link.keys import Key
from hushwave.link.phy.samples import pieces
from hushwave.link.transfer.freshness import AgeLimit, RecentSalts
from hushwave.link.transfer.inbox import Inbox
from hushwave.link.transfer.transfers import OpenTransfers, Transfer, TransferReport
from hushwave.link.tuning import Tuner
from hushwave.modem import Modem

__all__ = ["Arrival", "listen"]

# An unfinished transfer is given up after this much silence, or twice its time on the air if that is more.
_PATIENCE_SAMPLES = 1 << 28
# In place of the latest frame index, for a transfer of which no more need be said.
_REPORTED = -1

Outcome = Literal["written", "repeat", "too old", "incomplete", "live stream"]


@dataclass(frozen=True)
class Arrival:
    """What became of one transfer.

    Attributes:
        transfer: Its name.
        outcome: ``written``; ``repeat``, if the folder has had it before; ``too old``; ``incomplete``, when
            it is given up; or ``live stream``, which is for a `LiveReceiver`. ``written`` can follow
            ``incomplete`` if the frames are sent again, and ``too old`` if the clock is corrected.
        path: The file that was written.
        report: What was heard of it. A repeat has none, and nor has a file that a killed run received.
        obstacle: Why it is incomplete, where that is not for want of frames.

    Examples:
        >>> Arrival("ecc14ff7", "repeat").path is None
        True
    """

    transfer: str
    outcome: Outcome
    path: Path | None = None
    report: TransferReport | None = None
    obstacle: str | None = None


class FolderReceiver:
    """`listen`, for a caller who hands it the frames of its ``hearing``."""

    def __init__(
        self, key: Key, folder: PathLike, model: PathLike | Modem | None, max_age: float | timedelta | None
    ) -> None:
        self.hearing = Hearing(key, model)
        self._age_limit = AgeLimit(max_age)
        self._open = OpenTransfers()
        self._deadlines: dict[bytes, int] = {}
        self._refused: set[bytes] = set()
        self._settled: RecentSalts[int] = RecentSalts()
        self._inbox = Inbox(Path(folder))
        self.is_record_missing = self._inbox.is_record_missing

    def follow(self, frames: Iterable[Frame]) -> Iterator[Arrival]:
        while self._inbox.recovered:
            name, path = self._inbox.recovered.popitem()
            yield Arrival(name, "written", path)
        for frame in frames:
            if frame.fingerprint is not None:
                yield from self._add(frame)
        for transfer in self._open:
            if self.hearing.samples > self._deadlines[transfer.salt]:
                yield from self._give_up(transfer)

    def leave(self) -> Iterator[Arrival]:
        """Give up all that is unfinished."""
        for transfer in self._open:
            yield from self._give_up(transfer)

    def close(self) -> None:
        self._inbox.close()

    def _add(self, frame: Frame) -> Iterator[Arrival]:
        salt, index = frame.salt, frame.report.index or 0
        latest = self._settled.get(salt)
        if latest is not None or (salt not in self._open and salt in self._inbox):
            # Its repair frames follow a file that is already whole. Only an earlier frame shows a replay.
            is_repeat = latest is None or index <= latest
            self._settled[salt] = _REPORTED if is_repeat or latest == _REPORTED else index
            if is_repeat:
                yield Arrival(str(frame.report.transfer), "repeat")
            return
        transfer = self._open.add(frame)
        airtime = (transfer.frames + transfer.lost) * (frame.report.samples or 0)
        self._deadlines[salt] = self.hearing.samples + max(_PATIENCE_SAMPLES, 2 * airtime)
        if transfer.is_live:
            self._forget(transfer)
            self._settled[salt] = _REPORTED
            yield Arrival(transfer.name, "live stream")
        elif transfer.whole and self._age_limit.allows(transfer.sent_at):
            report = transfer.report()
            path = self._inbox.add(salt, report.filename, transfer.file.contents)
            self._forget(transfer)
            self._settled[salt] = index
            yield Arrival(transfer.name, "written", path, report)
        elif transfer.whole and salt not in self._refused:
            # It stays open, so each further frame checks its age against the current clock.
            self._refused.add(salt)
            yield Arrival(transfer.name, "too old", None, transfer.report())
        if evicted := self._open.crowded_out():
            yield from self._give_up(evicted)

    def _give_up(self, transfer: Transfer) -> Iterator[Arrival]:
        self._forget(transfer)
        if transfer.whole:  # It has been reported as too old.
            return
        obstacle = transfer.obstacle
        if transfer.has_unknown_model:
            obstacle = HushwaveError(f"transfer {transfer.name} needs the sender's own model")
        why = None if obstacle is None else "; ".join(filter(None, [str(obstacle), obstacle.hint]))
        yield Arrival(transfer.name, "incomplete", None, transfer.report(), why)

    def _forget(self, transfer: Transfer) -> None:
        self._open.remove(transfer)
        del self._deadlines[transfer.salt]
        self._refused.discard(transfer.salt)


@checked_arguments
def listen(
    chunks: Iterable[ArrayLike],
    key: Key,
    folder: PathLike,
    model: PathLike | Modem | None = None,
    *,
    max_age: float | timedelta | None = None,
) -> Iterator[Arrival]:
    """Write each whole transfer into a folder, once, under a safe form of its sealed name.

    Nothing happens until the result is iterated. Memory stays level, so the samples may be endless.

    Args:
        chunks: Complex [samples] each. A signal that is off centre, or narrower than they are, is found.
        key: The sender's key.
        folder: It is made if need be. A hidden file in it records which transfers it has had. If that is
            corrupt or read-only, this call raises a `HushwaveError`.
        model: The sender's model, if it is not a shipped one.
        max_age: Refuse a transfer that was sent more than so many seconds from now.

    Yields:
        An `Arrival` for each transfer, as soon as its outcome is known.

    Examples:
        >>> from tempfile import TemporaryDirectory
        >>> from hushwave import send
        >>> key = Key.generate()
        >>> air = send(b"hello", key, name="note.txt")
        >>> with TemporaryDirectory() as folder:
        ...     [arrival.outcome for arrival in listen([air, air], key, folder)]
        ['written', 'repeat']
    """
    tuner, receiver = Tuner(key=key, modem=model), FolderReceiver(key, folder, model, max_age)

    def arrivals() -> Iterator[Arrival]:
        with closing(receiver):
            for frames in receiver.hearing.read(tuner.stream(pieces(chunks))):
                yield from receiver.follow(frames)
            yield from receiver.leave()

    return arrivals()
