"""Options of the commands that read or write recordings, and the opening of a recording from them."""

import math
import re
from typing import TYPE_CHECKING, Annotated

import typer

from hushwave.cli.output import note
from hushwave.cli.radio._streams import input_name, output_name

if TYPE_CHECKING:
    from hushwave import recordings

_PREFIXES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}


def hertz(text: str) -> float:
    """A frequency or a sample rate as people type it.

    >>> hertz("2e6"), hertz("2.4M"), hertz("-250 kHz"), hertz("8 MS/s")
    (2000000.0, 2400000.0, -250000.0, 8000000.0)
    """
    parts = re.fullmatch(r"([-+]?[\d_]*\.?\d*(?:e[-+]?\d+)?)\s*([kmg]?)(?:hz|s/s|sps)?", text.strip().lower())
    try:
        value = float(parts[1]) * _PREFIXES[parts[2]] if parts else math.nan
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise typer.BadParameter(f"{text!r} is not a number of hertz, such as 2000000, 2e6 or 2.4M")
    return round(value, 6)


Recording = Annotated[
    str, typer.Argument(metavar="REC", callback=input_name, help="The recording, or - for a pipe.")
]
OutputRecording = Annotated[
    str,
    typer.Option(
        "--output", "-o", metavar="REC", callback=output_name, help="The recording to write, or - for a pipe."
    ),
]
Format = Annotated[
    str | None,
    typer.Option(
        "--format",
        metavar="F",
        help="cf32, ci16, ci8, cu8, sc16q11, ri16 (mono), wav or sigmf. [default: by the file's extension]",
    ),
]
SampleRate = Annotated[
    float | None,
    typer.Option("--sample-rate", parser=hertz, metavar="HZ", help="The recording's rate, such as 2.4M."),
]
Bandwidth = Annotated[
    float | None,
    typer.Option(
        "--bandwidth",
        parser=hertz,
        metavar="HZ",
        help="The modem's own rate. [default: as stored, or the recording's]",
    ),
]
Offset = Annotated[
    float | None,
    typer.Option(
        "--offset",
        parser=hertz,
        metavar="HZ",
        help="The signal's centre, from the recording's, such as -500k.",
    ),
]
Audio = Annotated[bool, typer.Option("--audio", help="Write mono sound, within 300 to 3,000 Hz.")]


def open_input(
    name: str, format: str | None, sample_rate: float | None, bandwidth: float | None, offset: float | None
) -> recordings.Recording:
    """The recording that these options describe."""
    from hushwave.recordings import open_recording

    recording = open_recording(name, format, sample_rate, bandwidth=bandwidth, offset=offset)
    if bandwidth and recording.sample_rate is None:
        note(f"note: {recording.assumed_rate(bandwidth)}; --sample-rate gives another")
    return recording
