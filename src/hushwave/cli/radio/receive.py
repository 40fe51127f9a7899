"""``hushwave receive``."""

import sys
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Annotated

import typer

from hushwave.cli.options import Force, Json
from hushwave.cli.output import as_json, describe_error, note
from hushwave.cli.radio._link_options import KeyFile, MaxAge, SendersModel
from hushwave.cli.radio._recording_options import Bandwidth, Format, Offset, SampleRate
from hushwave.cli.radio._streams import (
    input_name,
    interrupt_ends_input,
    let_writer_finish,
    output_name,
    say,
)
from hushwave.cli.radio._tuned_input import TunedInput, tune_in
from hushwave.errors import HushwaveError, UsageError
from hushwave.files import atomic_output, check_writable, naming, note_input
from hushwave.progress import shown

if TYPE_CHECKING:
    from hushwave.link.frames import FrameReport
    from hushwave.link.receiver import TransferReport

_ROW = "{:>11}  {:>8}  {:>6}  {:>6}  {:>6}  {:>9}  {:>9}  {}"
_HEADING = _ROW.format("start", "transfer", "frame", "SNR dB", "EVM %", "corrected", "bad words", "status")


def receive(
    recordings: Annotated[
        list[str],
        typer.Argument(
            metavar="REC...", help="The recording, or - for a pipe. The frames of several add up."
        ),
    ],
    key: KeyFile,
    output: Annotated[
        str,
        typer.Option(
            "--output", "-o", metavar="FILE", callback=output_name, help="The file, or - for a pipe."
        ),
    ],
    model: SendersModel = None,
    transfer: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which of several. [default: the first to complete]")
    ] = None,
    max_age: MaxAge = None,
    frames: Annotated[bool, typer.Option("--frames", help="Report every frame, failures included.")] = False,
    format: Format = None,
    sample_rate: SampleRate = None,
    bandwidth: Bandwidth = None,
    offset: Offset = None,
    json: Json = False,
    force: Force = False,
) -> None:
    """Get a file back from recordings. Nothing is written unless all of it is authentic."""
    from hushwave.link.keys import Key
    from hushwave.link.modems import identity
    from hushwave.link.receiver import FileReceiver
    from hushwave.schemes.external import resolve_modem

    names = list(map(input_name, recordings))
    if names.count("-") > 1:
        raise UsageError("the standard input can be read only once")
    if output == "-" and (json or frames):
        raise UsageError("--json and --frames need the standard output, so -o must name a file")
    secret, modem = Key.read(key), None if model is None else resolve_modem(model)
    receiver = FileReceiver(secret, modem, transfer, max_age)
    reports: list[FrameReport] = []
    sources: list[TunedInput] = []
    start_times: dict[str, float] = {}
    modem_rate = None
    for name in names:
        note_input(name)  # Even an input that cannot be opened must not be overwritten.
    if output != "-":
        check_writable(output, force)
    try:
        for name_count, name in enumerate(names, 1):
            with ExitStack() as stack:
                try:
                    source = stack.enter_context(
                        tune_in(name, format, sample_rate, bandwidth, offset, key=secret, modem=modem)
                    )
                except (HushwaveError, OSError) as error:
                    if name_count == len(names) and not sources:
                        raise
                    _note_skipped(name, error)
                    continue
                sources.append(source)
                if source.live and receiver.whole:
                    continue
                with interrupt_ends_input(name):
                    chunks = source.chunks(receiver.forget_interference)
                    heard = receiver.read(chunks, to_end=not source.live, is_stored=not source.live)
                    decoded_count = _follow(
                        source.vouching(heard),
                        reports if json else None,
                        start_times,
                        as_table=frames and not json,
                    )
                if decoded_count:
                    modem_rate = source.bandwidth
                    if source.read_error:
                        _note_skipped(f"the rest of {name}", source.read_error)
                elif len(names) > 1:
                    cause = source.read_error or source.explained(HushwaveError("no frame was decoded"))
                    _note_skipped(name, cause)
                elif source.read_error:
                    raise source.read_error
                if len(names) == 1:
                    receiver.reception()  # Raised here, a failure is explained by this input's format or key.
        reception = receiver.reception()
    except HushwaveError as error:
        if json:
            say(as_json({"error": str(error), "reception": None, "frames": reports}, indent=2))
        raise
    _write(receiver.contents(), output, force)

    if json:
        found = [each for source in sources for each in source.found]
        say(as_json({"error": None, "reception": reception, "found": found, "frames": reports}, indent=2))
    else:
        say(_summary(reception.transfer, modem_rate), error_stream=output == "-")
    for remark in reception.remarks(modem_rate):
        say(f"note: {remark}", error_stream=True)
    if modem is not None and identity(modem)[0].hex() != reception.transfer.fingerprint:
        say("note: the transfer was sent with a shipped model, so --model was not used", error_stream=True)
    if transfer is None and any(other.length is not None for other in reception.others):
        say(
            "hint: choose another with --transfer NAME, or get them all with hushwave listen",
            error_stream=True,
        )
    if "-" in names:
        let_writer_finish(monotonic() - start_times[reception.transfer.name])


def _note_skipped(name: str, error: HushwaveError | OSError) -> None:
    causes = describe_error(error), getattr(error, "hint", None)
    note(f"note: skipped {name}: {'; '.join(filter(None, causes))}")


def _follow(
    frames: Iterable[FrameReport],
    kept: list[FrameReport] | None,
    start_times: dict[str, float],
    as_table: bool,
) -> int:
    """Show each frame's report, and return the number of frames that were decoded.

    ``start_times`` gets the monotonic time of each transfer's first frame.
    """
    from hushwave.link.frames import Status

    good = 0
    with shown() as update:
        for count, frame in enumerate(frames, 1):
            start_times.setdefault(str(frame.transfer), monotonic())
            good += frame.status is Status.OK
            update(0, f"{good:,} good of {count:,}; latest: {frame.status}, SNR {frame.snr_db:.1f} dB")
            if kept is not None:
                kept.append(frame)
            if as_table:
                say(f"{_HEADING}\n{_row(frame)}" if count == 1 else _row(frame))
    return good


def _write(pieces: Iterable[bytes], output: str, force: bool) -> None:
    if output == "-":
        with naming("the standard output"):
            sys.stdout.buffer.writelines(pieces)
            sys.stdout.buffer.flush()
        return
    with atomic_output(Path(output), force) as scratch, scratch.open("wb") as file:
        file.writelines(pieces)


def _row(frame: FrameReport) -> str:
    evm = None if frame.evm is None else f"{min(100 * frame.evm, 999):.1f}"
    cells = frame.start, frame.transfer, frame.index, f"{frame.snr_db:.1f}", evm
    counts = frame.corrected_bits, frame.failed_codewords
    return _ROW.format(*("-" if cell is None else cell for cell in (*cells, *counts)), frame.status)


def _summary(transfer: TransferReport, bandwidth: float | None) -> str:
    from hushwave.link.phy.preamble import SUBCARRIERS
    from hushwave.link.transfer.freshness import describe_time
    from hushwave.link.transfer.names import safe_name
    from hushwave.units import counted

    hertz = f" ({transfer.cfo * bandwidth / SUBCARRIERS:+z,.0f} Hz)" if bandwidth else ""
    named = f", as {safe_name(transfer.filename, transfer.name)}" if transfer.filename else ""
    lines = [
        f"received {counted(transfer.length or 0, 'byte')} in transfer {transfer.name}: "
        f"{counted(transfer.frames, 'good frame')}, {transfer.lost:,} damaged",
        f"SNR {transfer.snr_db:.1f} dB, carrier offset {transfer.cfo:+z.2f} subcarriers{hertz}, "
        f"clock error {transfer.clock_ppm:+z.0f} ppm",
    ]
    if transfer.mirrored:
        lines.append("the spectrum was mirrored, or I and Q were swapped")
    lines.append(f"sent {describe_time(transfer.sent_at)}{named}")
    return "\n".join([*lines, *_advice(transfer, bandwidth)])


def _advice(transfer: TransferReport, bandwidth: float | None) -> list[str]:
    from hushwave.link.format2.rates import fastest_mode
    from hushwave.link.sender import DEFAULT_REPAIR

    if transfer.usable_snr_db is None or (mode := fastest_mode(transfer.usable_snr_db)) is None:
        return []
    bits = mode.bits_per_sample / (1 + DEFAULT_REPAIR)
    speed = f" ({float(f'{bits * bandwidth / 1e3:.3g}'):,g} kbit/s)" if bandwidth else ""
    return [f"the link would bear {bits:.2f} bits a sample{speed}: send --for-snr {transfer.usable_snr_db:g}"]
