"""The frames of recordings, with the tally that explains a failure."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress

from numpy.typing import ArrayLike

from hushwave.errors import HushwaveError
from hushwave.files import PathLike
from hushwave.link.diagnosis import diagnose
from hushwave.link.frames import Frame, FrameSender, Status
from hushwave.link.interference import AirReceiver, Interference
from hushwave.link.keys import Key, check_key
from hushwave.link.phy.samples import Samples, pieces
from hushwave.link.transfer.transfers import TransferReport
from hushwave.modem import Modem
from hushwave.parallel import one_blas_thread

# Anyone can forge such frames, so beyond this many names they are counted together.
_MOST_LOCKED = 10_000


class Hearing:
    """``locked`` counts the frames of each transfer under another key."""

    def __init__(self, key: Key, model: PathLike | Modem | None) -> None:
        check_key(key)
        self.samples = 0
        self.statuses: Counter[Status] = Counter()
        self.locked: Counter[str] = Counter()
        self.snr_db: float | None = None
        self._receiver = AirReceiver(key, model)
        self.forget_interference = self._receiver.forget_interference

    @property
    def interference(self) -> Interference:
        return self._receiver.interference()

    @property
    def foreign_preambles(self) -> int:
        return sum(self.statuses[status] for status in (Status.NO_HEADER, Status.BARE, Status.OTHER_FORMAT))

    def push(self, samples: ArrayLike) -> list[Frame]:
        return [frame for piece in pieces([samples]) for frame in self._hear(piece)]

    def read(self, chunks: Iterable[ArrayLike], is_stored: bool = False) -> Iterator[list[Frame]]:
        """The frames that each piece of one recording completes, before the next piece is asked for.

        A recording that ``is_stored`` never stalls, so there they come a piece later, and no core waits.
        """
        with one_blas_thread() if is_stored else nullcontext():
            for piece in pieces(chunks):
                yield self._hear(piece, may_lag=is_stored)
            yield self.flush()

    def flush(self) -> list[Frame]:
        """The frames that the end of a recording cut short. Another recording may follow."""
        return self._counted(self._receiver.flush())

    def failure(self, transfers: Sequence[TransferReport], wanted: str | None = None) -> HushwaveError:
        """Why nothing whole was heard."""
        return diagnose(self.statuses, transfers, self.locked, self._receiver, wanted)

    def _hear(self, piece: Samples, may_lag: bool = False) -> list[Frame]:
        self.samples += len(piece)
        return self._counted(self._receiver.push(piece, may_lag))

    def _counted(self, frames: list[Frame]) -> list[Frame]:
        for report in (frame.report for frame in frames):
            self.statuses[report.status] += 1
            self.snr_db = report.snr_db
            if report.status is Status.OTHER_KEY:
                has_room = report.transfer in self.locked or len(self.locked) < _MOST_LOCKED
                self.locked[str(report.transfer) if has_room else "(others)"] += 1
        return frames


def warm_up(modem: Modem | None) -> None:
    """Load the receiver's kernels with a frame of our own, so that the first real one need not wait."""
    key = Key.generate()
    with suppress(HushwaveError):  # A user's modem need not be able to send.
        list(AirReceiver(key, modem).read([FrameSender(key, modem).push(bytes(100))]))
