"""A recording as a receiver reads it: searched for the signal, with notes on what was found."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from hushwave.cli.output import note
from hushwave.cli.radio._recording_options import open_input
from hushwave.errors import HushwaveError, UsageError
from hushwave.files import naming

if TYPE_CHECKING:
    from hushwave import recordings
    from hushwave.link.frames import FrameReport
    from hushwave.link.keys import Key
    from hushwave.link.tuning import Detection
    from hushwave.modem import Modem, Symbols

_PATIENCE_SAMPLES = 1 << 21


class TunedInput:
    """The modem's samples from a recording, wherever the signal turns out to be.

    A read error ends the samples, so that those before it are still decoded, and is stored in ``read_error``.
    """

    def __init__(self, recording: recordings.Recording, key: Key, modem: Modem | None) -> None:
        from hushwave.link.tuning import Tuner

        self._recording = recording
        self._tuner = Tuner(
            recording.tuning, key, modem, live=recording.live, on_found=self._announce, copy=False
        )
        self.live = recording.live
        self.read_error: HushwaveError | OSError | None = None

    @property
    def bandwidth(self) -> float | None:
        """The modem's rate in Hz, as it is tuned now."""
        rate = self._recording.sample_rate
        return rate / self._tuner.tuning.oversampling if rate else self._recording.bandwidth

    @property
    def found(self) -> list[Detection]:
        return self._tuner.found

    @property
    def has_unread_samples(self) -> bool:
        """Whether the recording is truncated or damaged."""
        return self._recording.unread_samples > 0

    def chunks(
        self,
        on_retune: Callable[[], None],
        ahead: Callable[[Iterator[Symbols]], Iterator[Symbols]] = iter,
    ) -> Iterator[Symbols]:
        """``ahead`` may read the recording on another thread, so that a search never holds up a pipe."""
        chunks = self._read_until_error(ahead(self._recording.chunks()))
        return self._tuner.stream(self._watched(chunks), on_retune)

    def vouching(self, reports: Iterable[FrameReport]) -> Iterator[FrameReport]:
        """The same reports of the frames in `chunks`, each shown to the tuner."""
        for report in reports:
            self._tuner.vouch(report)
            yield report

    def explained(self, error: HushwaveError) -> HushwaveError:
        """The same failure, with any cause that the receiver could not see."""
        if isinstance(error, UsageError) or self._tuner.has_heard:
            return error
        if likely := self._recording.likely_format:
            return HushwaveError(self._recording.remarks()[0], f"pass --format {likely}")
        if self.found:
            return HushwaveError(
                f"{self._described(self.found[0])}; where the signal was expected, {error}",
                hint="use the key file that the sender used",
            )
        return error

    def note_other_keys(self) -> None:
        """In a file these wait for the end, since they may turn out to be the cause of a failure."""
        for found in [] if self.live else self.found:
            if not found.followed:
                note(f"note: {self._described(found)}")

    def _read_until_error(self, chunks: Iterator[Symbols]) -> Iterator[Symbols]:
        try:
            with naming(self._recording.name):
                yield from chunks
        except (HushwaveError, OSError) as error:
            self.read_error = error

    def _watched(self, chunks: Iterator[Symbols]) -> Iterator[Symbols]:
        """A pipe may never end, so a doubt about its format is voiced once it has run for a while in vain."""
        is_said, samples = not self.live, 0
        for chunk in chunks:
            if samples > _PATIENCE_SAMPLES and not is_said and not self._tuner.has_heard:
                is_said = True
                if self._recording.likely_format:
                    note(f"note: {self._recording.remarks()[0]}")
            samples += len(chunk)
            yield chunk

    def _announce(self, found: Detection) -> None:
        if found.followed or self.live:
            note(f"note: {self._described(found)}")

    def _described(self, found: Detection) -> str:
        rate, bandwidth = self._recording.sample_rate, self._recording.bandwidth
        if rate is None and bandwidth:
            rate = found.sample_rate_for(bandwidth)
            return f"{found.describe(rate)}, so the sample rate is about {rate:,.0f} Hz"
        return found.describe(rate, None if self._recording.audio else bandwidth)


@contextmanager
def tune_in(
    name: str,
    format: str | None,
    sample_rate: float | None,
    bandwidth: float | None,
    offset: float | None,
    *,
    key: Key,
    modem: Modem | None = None,
) -> Iterator[TunedInput]:
    """Open a recording for a receiver. A failure of the block is put down to the format or the key, if so."""
    from hushwave.kernels import compiling_beside
    from hushwave.parallel import thread_count

    recording = open_input(name, format, sample_rate, bandwidth, offset)
    source = TunedInput(recording, key, modem)
    try:
        with compiling_beside("hushwave.link.format2.precompile") if thread_count() > 1 else nullcontext():
            yield source
    except HushwaveError as error:
        raise source.explained(error) from None
    else:
        recording.likely_format = None
        source.note_other_keys()
    finally:
        if recording.invalid_samples and not recording.likely_format:
            note(f"note: {recording.remarks()[0]}")
