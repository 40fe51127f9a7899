"""``hushwave send``."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from hushwave.cli.options import Force
from hushwave.cli.radio._link_options import KeyFile
from hushwave.cli.radio._recording_options import (
    Audio,
    Bandwidth,
    Format,
    Offset,
    OutputRecording,
    SampleRate,
)
from hushwave.cli.radio._streams import input_name, reader_may_leave, say, stop_requests
from hushwave.cli.stdio import stdout_status
from hushwave.errors import HushwaveError, UsageError
from hushwave.files import is_special, is_stdout, naming
from hushwave.progress import Progress, shown

if TYPE_CHECKING:
    from hushwave.link.frames import FrameSender
    from hushwave.link.live import LiveSender
    from hushwave.link.phy.samples import Samples
    from hushwave.link.sender import Transmission
    from hushwave.recordings import Destination, Written

# An ordinary room's echoes leave an SNR of about 7 dB, and less at some pitches.
_AUDIO_MODEL = "veil-2"
_PENDING_INPUT_TIMEOUT_SECONDS = 0.05


def send(
    key: KeyFile,
    output: OutputRecording,
    file: Annotated[
        str | None,
        typer.Argument(
            metavar="FILE", help="The file to send, or - for a pipe, which --live takes by default."
        ),
    ] = None,
    model: Annotated[
        str | None, typer.Option("--model", metavar="MODEL", help="A shipped name, a file or file.py:attr.")
    ] = None,
    code_rate: Annotated[
        str | None, typer.Option(metavar="R", help="Such as 1/3 or 5/6. [default: the model's own]")
    ] = None,
    for_snr: Annotated[
        float | None, typer.Option(metavar="DB", help="Pick the fastest model and code rate for this SNR.")
    ] = None,
    repair: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE", help="The share of extra frames, which stand in for lost ones; 0.1 is 10 %."
        ),
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="NAME", help='The name to seal with it; "" sends none. [default: FILE\'s]'
        ),
    ] = None,
    loop: Annotated[bool, typer.Option("--loop", help="Go on with new repair frames until stopped.")] = False,
    live: Annotated[
        bool, typer.Option("--live", help="Send bytes as they come, in real time, for listen -o -.")
    ] = False,
    format: Format = None,
    sample_rate: SampleRate = None,
    bandwidth: Bandwidth = None,
    offset: Offset = None,
    audio: Audio = False,
    force: Force = False,
) -> None:
    """Turn a file, or a live stream, into a recording that a radio or a loudspeaker can play."""
    from hushwave.link.keys import Key
    from hushwave.link.sender import DEFAULT_REPAIR, send_stream
    from hushwave.recordings import check_destination

    if file is None and not live:
        raise UsageError("name the FILE to send", hint="- stands for a pipe")
    file = input_name("-" if file is None else file)
    if file != "-" and Path(file).is_dir():
        raise UsageError(f"{file} is a folder, not a file", hint="pack it first, with tar or zip")
    if live and (loop or repair is not None or name is not None):
        raise UsageError("--repair, --name and --loop are for files, and a --live stream has none of them")
    with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as source:
        secret = Key.read(key)
        target = check_destination(
            output, format, force, sample_rate=sample_rate, bandwidth=bandwidth, offset=offset, audio=audio
        )
        if loop and not _is_piped(target):
            raise UsageError(
                f"--loop never ends, and would fill the disk under {output}", "pipe it, with -o -"
            )
        if target.format.is_real and model is None and for_snr is None:
            model = _AUDIO_MODEL
        if live:
            from hushwave.link.live import LiveSender

            _send_live(file, source, LiveSender(secret, model, code_rate=code_rate, for_snr=for_snr), target)
            return
        transmission = send_stream(
            source,
            secret,
            model,
            code_rate=code_rate,
            for_snr=for_snr,
            repair=DEFAULT_REPAIR if repair is None else repair,
            name=Path(file).name if name is None and file != "-" and Path(file).is_file() else name,
            loop=loop,
        )
        _send_file(file, transmission, target, loop)


def _send_file(file: str, transmission: Transmission, target: Destination, loop: bool) -> None:
    source, place = transmission.source, "the standard input" if file == "-" else file

    frame_count = 0
    # The value of stdout_status.byte_count once the last source frame has been written.
    required_byte_count: int | None = None

    def generate_frames(update: Progress) -> Iterator[Samples]:
        nonlocal frame_count, required_byte_count
        with naming(place):
            for samples in transmission:
                done = source.bytes_read / source.size if source.size else 0
                update(done, f"{source.bytes_read:,} bytes, {transmission.frames:,} frames")
                yield samples
                # The writer requests the next frame only after it has written this one.
                frame_count += 1
                if required_byte_count is None and transmission.is_decodable:
                    required_byte_count = stdout_status.byte_count

    with naming(place):
        is_empty = source.measure() == 0
    if is_empty and (file == "-" or is_special(Path(file))):
        raise HushwaveError(f"{place} was empty, so nothing was sent")
    if is_empty:
        say(f"note: {file} is empty", error_stream=True)
    written = None
    # Being stopped is how a loop ends, and a receiver leaves once it has the file.
    with suppress(KeyboardInterrupt) if loop else nullcontext(), reader_may_leave(), shown() as update:
        written = target.write(generate_frames(update))
    if required_byte_count is None or stdout_status.byte_count < required_byte_count:
        raise HushwaveError(f"the output ended before all of {place} had been sent")
    stdout_status.error = None  # Only repair frames were dropped.
    _summarise(target, written, source.bytes_read, frame_count, transmission.sender)


def _send_live(file: str, source: IO[bytes], stream: LiveSender, target: Destination) -> None:
    from hushwave.link.live.sender import generate_samples
    from hushwave.link.transfer.feed import Feed

    if target.bandwidth is None:
        raise UsageError("--live keeps time, so it needs --sample-rate or --bandwidth")
    feed = Feed(iter(partial(getattr(source, "raw", source).read, stream.capacity), b""), stream.capacity)
    pacing_rate = target.bandwidth if _is_piped(target) else None
    written = None
    with stop_requests() as stop, reader_may_leave():
        written = target.write(generate_samples(stream, feed, pacing_rate, stop.is_set), keep_partial=True)
    if written is None:
        raise HushwaveError("the output was closed before the end of the live stream had been written")
    _summarise(target, written, stream.bytes_sent, stream.sender.frames, stream.sender)
    with naming("the standard input" if file == "-" else file):
        if feed.take(_PENDING_INPUT_TIMEOUT_SECONDS):
            raise HushwaveError(f"stopped after {stream.bytes_sent:,} bytes, with more input left unsent")
    if stream.bytes_sent == 0:
        say("note: the input was empty", error_stream=True)


def _is_piped(target: Destination) -> bool:
    if target.paths and not is_stdout(target.paths[-1]):
        return is_special(target.paths[-1])
    with suppress(OSError):
        return not stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
    return True


def _summarise(
    target: Destination, written: Written | None, length: int, frames: int, sender: FrameSender
) -> None:
    from hushwave.units import counted

    place = target.paths[-1] if target.paths else "the standard output"
    line = f"wrote {place}: {counted(length, 'byte')} in {counted(frames, 'frame')}"
    if written:
        line += f", {written.samples:,} {written.format.name} samples"
        line += f", {written.seconds:.3g} s on the air" if written.seconds else ""
    mode = f"transfer {sender.name}: {sender.model} at code rate {sender.code_rate}"
    say(f"{line}\n{mode}", error_stream=not target.paths)
