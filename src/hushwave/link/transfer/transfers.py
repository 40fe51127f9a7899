"""The transfers that a receiver is hearing, and what it can say of each."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from hushwave.errors import HushwaveError
from hushwave.link.frames import Frame, Status
from hushwave.link.transfer import payloads
from hushwave.link.transfer.assembly import Assembly
from hushwave.link.transfer.clock import ClockEstimate
from hushwave.link.transfer.payloads import FilePart, LivePart
from hushwave.link.transfer.spool import IN_MEMORY_BYTES

MAX_OPEN_TRANSFERS = 64

# The default repair stands in for 9 % of the frames. Some of that is left for chance.
_WEAK_SHARE = 0.05


@dataclass(frozen=True)
class TransferReport:
    """One transfer that opens with the key.

    Attributes:
        name: Eight hexadecimal digits, drawn by the sender.
        length: The file's bytes, or None until it is whole.
        frames: Good frames. Until the file is whole, one that is heard again counts once.
        lost: Frames whose header was read, and whose payload was not.
        missing: The fewest further frames that could make it whole.
        fingerprint: That of the sender's model, in hexadecimal.
        snr_db: The mean over its frames, as is ``cfo`` (in 64ths of the bandwidth).
        clock_ppm: Positive where the sender's sample clock is the faster.
        mirrored: Whether the spectrum was mirrored.
        filename: The sealed name of a whole file, as it was sent: it is not safe as a path or on a terminal.
        sent_at: When a whole file was sent, by the sender's clock. Format 1 has neither name nor time.
        usable_snr_db: The white-noise SNR that the channel was worth in 19 frames of 20, for ``for_snr``.

    Examples:
        >>> from hushwave import Key, receive_stream, send_stream
        >>> key = Key.generate()
        >>> *_, reception, data = receive_stream(send_stream([b"hello"], key, name="a.txt"), key)
        >>> reception.transfer.filename
        'a.txt'
    """

    name: str
    length: int | None
    frames: int
    lost: int
    missing: int
    fingerprint: str
    snr_db: float
    cfo: float
    clock_ppm: float
    mirrored: bool
    filename: str | None = None
    sent_at: datetime | None = None
    usable_snr_db: float | None = None


class Transfer:
    """The frames that share a salt. It ``is_live`` if they turn out to belong to a live stream."""

    def __init__(self, first: Frame) -> None:
        self.salt = first.salt
        self.name = str(first.report.transfer)
        self.file = Assembly(first.report.format or 1)
        self.frames = self.lost = self._unreadable = 0
        self.is_live = False
        self.has_unknown_model = first.report.status is Status.UNKNOWN_MODEL
        self._fingerprint = (first.fingerprint or b"").hex()
        self._heard, self._sums = 0, np.zeros(3)
        self._clock = ClockEstimate()
        self._effective_snrs: Counter[float] = Counter()

    @property
    def whole(self) -> bool:
        return self.file.length is not None

    @property
    def sent_at(self) -> datetime | None:
        return self.file.label.sent_at if self.file.label else None

    @property
    def obstacle(self) -> HushwaveError | None:
        """Why it is not a whole file, where that is not for want of frames."""
        if self.is_live:
            return HushwaveError(
                f"transfer {self.name} is a live stream, not a file",
                hint="hear it with: hushwave listen -o -",
            )
        if self._unreadable > self.frames:
            return HushwaveError(
                f"transfer {self.name} holds something that this Hushwave cannot read",
                "upgrade Hushwave, unless another application sent it",
            )
        return None if self.whole else self.file.obstacle

    def add(self, frame: Frame) -> None:
        report, part = frame.report, _part_of(frame)
        self._heard += 1
        self._sums += report.snr_db, report.cfo, report.mirrored
        self._clock.add(report)
        if report.effective_snr_db is not None:
            self._effective_snrs[round(report.effective_snr_db, 1)] += 1
        self.is_live |= isinstance(part, LivePart)
        self._unreadable += part is None and frame.payload is not None
        if isinstance(part, FilePart) and self.file.holds(part):
            return
        if isinstance(part, LivePart) or (part is not None and self.file.add(part)):
            self.frames += 1
        else:
            self.lost += 1

    def report(self) -> TransferReport:
        snr_db, cfo, mirrored = (self._sums / self._heard).tolist()
        label, snrs = self.file.label, self._effective_snrs
        usable = snrs and np.quantile([*snrs], _WEAK_SHARE, weights=[*snrs.values()], method="inverted_cdf")
        return TransferReport(
            name=self.name,
            length=self.file.length,
            frames=self.frames,
            lost=self.lost,
            missing=self.file.missing,
            fingerprint=self._fingerprint,
            snr_db=snr_db,
            cfo=cfo,
            clock_ppm=self._clock.ppm,
            mirrored=mirrored > 0.5,
            filename=label.filename if label else None,
            sent_at=self.sent_at,
            usable_snr_db=float(usable) if snrs else None,  # type: ignore[arg-type]
        )


class OpenTransfers:
    """The transfers under way. Only an authentic header opens one, so forgeries cannot crowd any out."""

    def __init__(self) -> None:
        self._by_salt: dict[bytes, Transfer] = {}

    def __iter__(self) -> Iterator[Transfer]:
        return iter(list(self._by_salt.values()))

    def __contains__(self, salt: bytes) -> bool:
        return salt in self._by_salt

    def add(self, frame: Frame) -> Transfer:
        if frame.salt not in self._by_salt:
            self._by_salt[frame.salt] = Transfer(frame)
        transfer = self._by_salt[frame.salt]
        transfer.add(frame)
        if sum(each.file.spool.bytes_in_memory for each in self._by_salt.values()) > IN_MEMORY_BYTES:
            transfer.file.spool.move_to_disk()
        return transfer

    def crowded_out(self) -> Transfer | None:
        """If too many are open, a refused one or the oldest with the fewest good frames, not the newest."""
        if len(self._by_salt) <= MAX_OPEN_TRANSFERS:
            return None
        return min(list(self)[:-1], key=lambda transfer: (not transfer.whole, transfer.frames))

    def remove(self, transfer: Transfer, keep_contents: bool = False) -> None:
        del self._by_salt[transfer.salt]
        if not keep_contents:
            transfer.file.spool.clear()


def _part_of(frame: Frame) -> FilePart | LivePart | None:
    if frame.payload is None:
        return None
    if (fields := frame.fields) is None:
        return payloads.unpack(frame.payload)
    return FilePart(fields.segment, fields.shape.length, fields.last, fields.position, frame.payload)
