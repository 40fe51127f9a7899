"""From samples to a file."""

import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from datetime import timedelta
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hushwave.arguments import checked_arguments
from hushwave.errors import HushwaveError, HushwaveWarning, UsageError
from hushwave.files import PathLike
from hushwave.link.diagnosis import describe, describe_locked
from hushwave.link.frames import Frame, FrameReport, Status
from hushwave.link.hearing import Hearing
from hushwave.link.interference import Interference
from hushwave.link.keys import Key
from hushwave.link.phy.samples import checked_samples, pieces
from hushwave.link.transfer.freshness import AgeLimit, describe_time
from hushwave.link.transfer.transfers import OpenTransfers, Transfer, TransferReport
from hushwave.link.tuning import Tuner
from hushwave.modem import Modem
from hushwave.results import Tabular
from hushwave.units import counted

__all__ = ["Reception", "TransferReport", "receive", "receive_stream"]


@dataclass(frozen=True)
class Reception(Tabular):
    """The transfer that was received, and all else that was heard.

    Attributes:
        transfer: The one whose file is given.
        others: Every other transfer under the same key, whole or not.
        locked: The frames of each transfer under another key, by its name.
        foreign_preambles: Those that led to other traffic, or to frames that could not be read.
        live_streams: The names of live streams under the same key.
        interference: The tones and bursts that were taken out.

    Examples:
        >>> from hushwave import send_stream
        >>> key = Key.generate()
        >>> *_, reception, data = receive_stream(send_stream([b"hello"], key), key)
        >>> reception.transfer.length, reception.remarks()
        (5, [])
    """

    transfer: TransferReport
    others: list[TransferReport]
    locked: dict[str, int]
    foreign_preambles: int
    live_streams: list[str]
    interference: Interference

    def remarks(self, bandwidth: float | None = None) -> list[str]:
        """What else the recording holds, in words. With the modem's ``bandwidth``, tones are in Hz."""
        remarks = [*map(describe, self.others), *describe_locked(self.locked)]
        remarks += [f"transfer {name} is a live stream" for name in self.live_streams]
        if self.foreign_preambles:
            remarks.append(
                f"{counted(self.foreign_preambles, 'preamble')} led to other traffic or to unreadable frames"
            )
        return remarks + self.interference.remarks(bandwidth)

    def rows(self) -> list[dict[str, Any]]:
        """One for each transfer under the key, the received one first."""
        return [asdict(transfer) for transfer in (self.transfer, *self.others)]

    def _headline(self) -> str:
        return f"{describe(self.transfer)}; {counted(len(self.others) + len(self.locked), 'other')}"


class FileReceiver:
    """Gathers one file from any number of recordings: the first to be whole, or that named ``transfer``."""

    def __init__(
        self,
        key: Key,
        model: PathLike | Modem | None,
        transfer: str | None,
        max_age: float | timedelta | None,
    ) -> None:
        self._age_limit = AgeLimit(max_age)
        self._wanted = None if transfer is None else transfer.strip().lower()
        if self._wanted is not None and not re.fullmatch("[0-9a-f]{1,8}", self._wanted):
            raise UsageError(f"a transfer's name is 8 hexadecimal digits, not {transfer!r:.40}")
        self._hearing = Hearing(key, model)
        self.forget_interference = self._hearing.forget_interference
        self._open = OpenTransfers()
        self._heard: dict[bytes, Transfer] = {}
        self._chosen: Transfer | None = None

    @property
    def whole(self) -> bool:
        return self._chosen is not None

    def read(
        self, chunks: Iterable[ArrayLike], to_end: bool, is_stored: bool = False
    ) -> Iterator[FrameReport]:
        """Hear one recording. Unless ``to_end``, stop with the frame that makes the file whole."""
        for frame in chain.from_iterable(self._hearing.read(chunks, is_stored)):
            if frame.fingerprint is not None:
                self._add(frame)
            yield frame.report
            if self.whole and not to_end:
                return

    def reception(self) -> Reception:
        """What was heard. If no file is whole, this raises the cause."""
        files = [transfer for transfer in self._heard.values() if not transfer.is_live]
        others = [transfer.report() for transfer in files if transfer is not self._chosen]
        if self._chosen is None:
            raise self._obstacle(bool(files)) or self._hearing.failure(others, self._wanted)
        live = [transfer.name for transfer in self._heard.values() if transfer.is_live]
        hearing = self._hearing
        return Reception(
            self._chosen.report(),
            others,
            dict(hearing.locked),
            hearing.foreign_preambles,
            live,
            hearing.interference,
        )

    def contents(self) -> Iterator[bytes]:
        assert self._chosen is not None
        return self._chosen.file.contents()

    def _add(self, frame: Frame) -> None:
        if (known := self._heard.get(frame.salt)) and known.whole and not self._is_acceptable(known):
            known.add(frame)  # It is only counted.
            return
        transfer = self._heard[frame.salt] = self._open.add(frame)
        if transfer.whole and self._is_acceptable(transfer):
            self._chosen = transfer
        # One that is only too old stays open, so each further frame checks its age against the current clock.
        if transfer.whole and (self.whole or not self._is_wanted(transfer)):
            self._open.remove(transfer, keep_contents=transfer is self._chosen)
        elif crowded_out := self._open.crowded_out():
            self._open.remove(crowded_out)

    def _is_acceptable(self, transfer: Transfer) -> bool:
        return not self.whole and self._is_wanted(transfer) and self._age_limit.allows(transfer.sent_at)

    def _is_wanted(self, transfer: Transfer) -> bool:
        return transfer.name.startswith(self._wanted or "")

    def _obstacle(self, has_files: bool) -> HushwaveError | None:
        wanted = list(filter(self._is_wanted, self._heard.values()))
        if whole := [each for each in wanted if each.whole]:
            old = [f"transfer {each.name} was sent {describe_time(each.sent_at)}" for each in whole]
            is_dated = any(each.sent_at for each in wanted)
            hint = "compare the two machines' clocks" if is_dated else "for format 1, leave out --max-age"
            return HushwaveError(f"refused as too old: {'; '.join(old)}", hint)
        is_open_choice = has_files and not self._wanted
        obstacles = (each.obstacle for each in wanted if not (each.is_live and is_open_choice))
        return next(filter(None, obstacles), None)


@checked_arguments
def receive(
    samples: Any,
    key: Key,
    model: PathLike | Modem | None = None,
    *,
    transfer: str | None = None,
    max_age: float | timedelta | None = None,
) -> bytes:
    """The bytes that were sent, authenticated and complete, or a `HushwaveError` that names the cause.

    Args:
        samples: Complex [samples], or a list of such recordings, whose frames add up. A signal that is off
            centre, or narrower than its recording, is found. If the other recordings suffice, one that is
            invalid or has no decodable frame is named in a warning.
        key: The sender's key.
        model: The sender's model, if it is not a shipped one.
        transfer: The name of the transfer to take. The default is the first to complete, with a warning
            that names any others.
        max_age: Refuse a transfer that was sent more than so many seconds from now.

    Examples:
        >>> from hushwave import send
        >>> key = Key.generate()
        >>> receive(send(b"hello", key), key)
        b'hello'
    """
    receiver = FileReceiver(key, model, transfer, max_age)
    is_several = isinstance(samples, list | tuple) and any(isinstance(item, np.ndarray) for item in samples)
    errors: list[UsageError] = []
    skipped: list[str] = []
    for index, recording in enumerate(samples if is_several else [samples]):
        try:
            recording = checked_samples(recording)
        except UsageError as error:
            errors.append(error)
            skipped.append(f"samples[{index}]: {error}")
            continue
        statuses = {report.status for report in receiver.read([recording], to_end=True, is_stored=True)}
        if Status.OK not in statuses:
            tuner = Tuner(key=key, modem=model, live=False)
            retuned = list(tuner.stream(pieces([recording])))
            if any(found.followed for found in tuner.found):
                statuses = {report.status for report in receiver.read(retuned, to_end=True)}
        if Status.OK not in statuses:
            skipped.append(f"samples[{index}]: no frame was decoded from its {len(recording):,} samples")
    if errors and not receiver.whole:
        raise errors[0]
    reception = receiver.reception()
    if skipped:
        warnings.warn(f"skipped {'; '.join(skipped)}", HushwaveWarning, stacklevel=3)
    if reception.others and transfer is None:
        others = "; ".join(map(describe, reception.others))
        message = f"returning transfer {reception.transfer.name}, but {others}"
        warnings.warn(message, HushwaveWarning, stacklevel=3)
    return b"".join(receiver.contents())


@checked_arguments
def receive_stream(
    chunks: Iterable[ArrayLike],
    key: Key,
    model: PathLike | Modem | None = None,
    *,
    transfer: str | None = None,
    max_age: float | timedelta | None = None,
    read_to_end: bool = False,
) -> Iterator[FrameReport | Reception | bytes]:
    """`receive` in flat memory. No byte is yielded until the whole file is authentic.

    Args:
        chunks: Complex [samples] each, of any lengths, at the modem's rate or from a `Tuner`.
            They may be endless.
        key: The sender's key.
        model: As for `receive`.
        transfer: As for `receive`.
        max_age: As for `receive`.
        read_to_end: Go on after the file is whole, to hear of every transfer. A read error after that
            point is only a warning.

    Yields:
        A `FrameReport` for each preamble, then one `Reception`, and then the file in pieces.

    Examples:
        >>> from hushwave import send_stream
        >>> key = Key.generate()
        >>> [type(event).__name__ for event in receive_stream(send_stream([b"hello"], key), key)]
        ['FrameReport', 'Reception', 'bytes']
    """
    receiver = FileReceiver(key, model, transfer, max_age)

    def events() -> Iterator[FrameReport | Reception | bytes]:
        try:
            yield from receiver.read(chunks, read_to_end)
        except (HushwaveError, OSError) as error:
            if not receiver.whole:
                raise
            warnings.warn(
                f"reading failed after the file was complete: {error}", HushwaveWarning, stacklevel=2
            )
        yield receiver.reception()
        yield from receiver.contents()

    return events()
