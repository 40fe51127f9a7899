"""``hushwave listen``."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice, takewhile
from threading import Event
from typing import TYPE_CHECKING, Annotated

import typer

from hushwave.cli.output import note
from hushwave.cli.radio._link_options import KeyFile, MaxAge, SendersModel
from hushwave.cli.radio._listen_log import ListenLog
from hushwave.cli.radio._recording_options import Bandwidth, Format, Offset, Recording, SampleRate
from hushwave.cli.radio._streams import output_name, stop_requests
from hushwave.cli.radio._tuned_input import tune_in
from hushwave.errors import HushwaveError
from hushwave.files import is_stdout

if TYPE_CHECKING:
    from hushwave.link.frames import Frame
    from hushwave.link.hearing import Hearing
    from hushwave.link.listening import FolderReceiver
    from hushwave.link.live import LiveReceiver
    from hushwave.link.phy.samples import Samples
    from hushwave.modem import Modem

# A radio drops samples if it is kept waiting, as it would be while a large file is repaired and written.
_READ_AHEAD_SAMPLES = 1 << 22
_STOP_CHECK_SECONDS = 0.1
_MAX_LISTED_LOSSES = 5


def listen(
    recording: Recording,
    key: KeyFile,
    output: Annotated[
        str,
        typer.Option(
            "--output",
            "-o",
            metavar="DIR",
            callback=output_name,
            help="The folder for files, or - for the bytes of a live stream.",
        ),
    ],
    model: SendersModel = None,
    max_age: MaxAge = None,
    format: Format = None,
    sample_rate: SampleRate = None,
    bandwidth: Bandwidth = None,
    offset: Offset = None,
    json: Annotated[bool, typer.Option("--json", help="Report each event as a line of JSON.")] = False,
) -> None:
    """Write every transfer into a folder, once, under its own name; or follow a live stream."""
    from hushwave.link.keys import Key
    from hushwave.link.listening import FolderReceiver
    from hushwave.link.live import LiveReceiver
    from hushwave.schemes.external import resolve_modem

    secret, modem = Key.read(key), None if model is None else resolve_modem(model)
    with (
        tune_in(recording, format, sample_rate, bandwidth, offset, key=secret, modem=modem) as source,
        stop_requests() as stop,
        closing(ListenLog(source, json, error_stream=is_stdout(output))) as log,
    ):

        def heard(hearing: Hearing) -> Iterator[list[Frame]]:
            if source.live:
                chunks = source.chunks(hearing.forget_interference, lambda raw: _read_ahead(raw, stop, modem))
            else:
                chunks = takewhile(lambda _: not stop.is_set(), source.chunks(hearing.forget_interference))
            for frames in hearing.read(chunks, is_stored=not source.live):
                deque(source.vouching(frame.report for frame in frames), maxlen=0)
                yield frames

        if is_stdout(output):
            live = LiveReceiver(secret, modem, max_age=max_age)
            failure = _follow_stream(live, heard(live.hearing), log)
        else:
            with closing(FolderReceiver(secret, output, modem, max_age)) as folder:
                if folder.is_record_missing:
                    note(f"note: {output} has files but no replay record; earlier transfers count as new")
                failure = _fill_folder(folder, heard(folder.hearing), log)
        if source.read_error:
            raise source.read_error
        if stop.is_set() and not source.live:
            raise HushwaveError(f"stopped before the end of {recording}")
        if failure:
            raise failure
    if log.losses:
        raise _describe_losses(log.losses)
    if source.has_unread_samples and not source.live:
        raise HushwaveError(f"part of {recording} could not be read, so a transfer may be missing")


def _fill_folder(
    folder: FolderReceiver, heard: Iterable[list[Frame]], log: ListenLog
) -> HushwaveError | None:
    """Write each transfer. If none was complete, return the cause."""
    for frames in heard:
        for arrival in folder.follow(frames):
            log.arrival(arrival)
        log.status(folder.hearing)
    left_over = list(folder.leave())
    for arrival in left_over:
        log.arrival(arrival)
    log.summary(folder.hearing)
    if any(log.counts[outcome] for outcome in ("written", "repeat", "too old")):
        return None
    unfinished = [arrival.report for arrival in left_over if arrival.report]
    is_explained = log.counts and not unfinished
    return HushwaveError("no whole file was heard") if is_explained else folder.hearing.failure(unfinished)


def _follow_stream(live: LiveReceiver, heard: Iterable[list[Frame]], log: ListenLog) -> HushwaveError | None:
    """Write each message to the standard output. If no stream was received, return the cause."""
    from hushwave.link.live import Message

    for frames in heard:
        for event in live.follow(frames):
            if isinstance(event, Message):
                sys.stdout.buffer.write(event.data)
                sys.stdout.buffer.flush()
            log.live_event(event)
        log.status(live.hearing)
    for event in live.leave():
        log.live_event(event)
    log.losses |= {f"stream {name}": "no frame decoded" for name in live.list_undecoded_streams()}
    log.summary(live.hearing)
    return None if log.counts else live.failure()


def _describe_losses(losses: dict[str, str]) -> HushwaveError:
    listed = [f"{name} ({event})" for name, event in islice(losses.items(), _MAX_LISTED_LOSSES)]
    remainder = f" and {len(losses) - len(listed):,} more" if len(losses) > len(listed) else ""
    is_clock_related = not {"too old", "clock behind"}.isdisjoint(losses.values())
    hint = "compare the sender's clock with this one" if is_clock_related else None
    return HushwaveError(f"not delivered in full: {', '.join(listed)}{remainder}", hint)


def _read_ahead(chunks: Iterable[Samples], stop: Event, modem: Modem | None) -> Iterator[Samples]:
    from hushwave.link.hearing import warm_up
    from hushwave.link.transfer.feed import Feed

    feed = Feed(chunks, _READ_AHEAD_SAMPLES)
    warm_up(modem)
    while not (feed.ended or stop.is_set()):
        yield from feed.take(_STOP_CHECK_SECONDS)
    yield from feed.take(timeout=0)
