"""``hushwave channel``."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hushwave.cli.options import Force, Seed
from hushwave.cli.output import note
from hushwave.cli.radio._recording_options import (
    Bandwidth,
    Format,
    Offset,
    OutputRecording,
    Recording,
    SampleRate,
    hertz,
    open_input,
)
from hushwave.errors import HushwaveError, UsageError

if TYPE_CHECKING:
    from hushwave.channels.impairments import Impairments

# Options in hertz, and the setting in subcarriers that each stands for.
_IN_HERTZ = {"cfo": "carrier_offset", "doppler_hz": "doppler", "tones_hz": "tones"}


def _option(flag: str, metavar: str, text: str, **more: Any) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, **more)


def channel(
    context: typer.Context,
    recording: Recording,
    output: OutputRecording,
    preset: Annotated[str | None, _option("--preset", "P", "typical, mobile or harsh.")] = None,
    snr_db: Annotated[float | None, _option("--snr", "DB", "The SNR within the modem's bandwidth.")] = None,
    echo_span: Annotated[int | None, _option("--echo-span", "N", "Multipath up to N samples late.")] = None,
    profile: Annotated[str | None, _option("--profile", "P", "Moving multipath: epa, eva or etu.")] = None,
    doppler: Annotated[float | None, _option("--doppler", "SC", "Fading rate, in subcarriers.")] = None,
    doppler_hz: Annotated[
        float | None, _option("--doppler-hz", "HZ", "The same in Hz.", parser=hertz)
    ] = None,
    carrier_offset: Annotated[float | None, _option("--carrier-offset", "SC", "In subcarriers.")] = None,
    cfo: Annotated[float | None, _option("--cfo", "HZ", "The carrier offset in Hz.", parser=hertz)] = None,
    clock_ppm: Annotated[float | None, _option("--clock-ppm", "PPM", "Sample-clock error.")] = None,
    phase_noise_deg: Annotated[float | None, _option("--phase-noise", "DEG", "Rms phase jitter.")] = None,
    backoff_db: Annotated[
        float | None, _option("--backoff", "DB", "Under an amplifier's saturation.")
    ] = None,
    tones: Annotated[list[float] | None, _option("--tone", "SC", "A carrier; repeat for more.")] = None,
    tones_hz: Annotated[
        list[float] | None, _option("--tone-hz", "HZ", "The same in Hz.", parser=hertz)
    ] = None,
    tone_db: Annotated[
        float | None, _option("--tone-db", "DB", "Each one's power over the signal's.")
    ] = None,
    bursts: Annotated[float | None, _option("--bursts", "SHARE", "Share of the time under bursts.")] = None,
    burst_length: Annotated[int | None, _option("--burst-length", "N", "In the modem's samples.")] = None,
    burst_db: Annotated[float | None, _option("--burst-db", "DB", "Their power over the signal's.")] = None,
    dc_db: Annotated[float | None, _option("--dc", "DB", "DC power over the signal's.")] = None,
    iq_gain_db: Annotated[float | None, _option("--iq-gain", "DB", "Gain of Q over I.")] = None,
    iq_phase_deg: Annotated[float | None, _option("--iq-phase", "DEG", "Skew between I and Q.")] = None,
    mirror: Annotated[bool, typer.Option("--mirror", help="Mirror the spectrum.")] = False,
    clipped: Annotated[float | None, _option("--clipped", "SHARE", "Share that clips, such as 0.01.")] = None,
    bits: Annotated[int | None, _option("--bits", "N", "Quantise I and Q to N bits.")] = None,
    gain_step_db: Annotated[float | None, _option("--gain-step", "DB", "A sudden change of gain.")] = None,
    gain_step_at: Annotated[int | None, _option("--gain-step-at", "N", "Where. [default: random]")] = None,
    drop: Annotated[int | None, _option("--drop", "N", "Lose N samples in one piece.")] = None,
    drop_at: Annotated[int | None, _option("--drop-at", "N", "Where. [default: random]")] = None,
    seed: Seed = 0,
    format: Format = None,
    output_format: Annotated[
        str | None, _option("--output-format", "F", "[default: by the extension, or else as the input]")
    ] = None,
    sample_rate: SampleRate = None,
    bandwidth: Bandwidth = None,
    offset: Offset = None,
    force: Force = False,
) -> None:
    """Add noise, multipath, interference and the faults of cheap radios to a recording.

    An option overrides the preset's value. A subcarrier (SC) is a 64th of the modem's bandwidth.
    """
    from hushwave.channels.impairments import Impairments
    from hushwave.channels.impairments.extent import measure_ahead, measure_signal
    from hushwave.recordings import destination_like
    from hushwave.units import to_db

    source = open_input(recording, format, sample_rate, bandwidth, offset)
    modem_rate = source.bandwidth or source.sample_rate
    with _naming_options(context):
        chosen = _settings(context.params, modem_rate)
        if not chosen and preset is None:
            raise UsageError("no impairment was chosen", hint="try --snr 15 --preset typical")
        impairments = Impairments.parse(chosen) if preset is None else Impairments.preset(preset, **chosen)
    if impairments.profile:
        impairments = _at_bandwidth(impairments, modem_rate)
    target = destination_like(source, output, output_format, force)

    # Sound has no Q, so it is impaired as the modem's own samples.
    read = partial(source.chunks, source.bandwidth if source.audio else None)
    oversampling = 1.0 if source.audio else source.tuning.oversampling
    signal, chunks = (
        measure_ahead(read(), oversampling) if source.live else (measure_signal(read(), oversampling), read())
    )
    try:
        with _naming_options(context):
            impaired = impairments.stream(chunks, seed, oversampling, signal)
            written = target.write(
                impaired, power=impairments.output_power(signal, oversampling), for_radio=False
            )
    except BrokenPipeError as error:  # Typer would exit without a message.
        raise HushwaveError(f"{error.filename} was closed before all samples had been written") from None
    note(f"wrote {written.samples:,} samples; the input's signal is at {to_db(signal.power):.1f} dBFS")
    if snr_db is not None and source.bandwidth is None and source.container not in ("sigmf", "archive"):
        note("note: --snr is over the whole sample rate; if the signal is narrower, pass --bandwidth")
    for remark in source.remarks():
        note(f"warning: {remark}")
    if source.unread_samples and not source.live:
        raise HushwaveError(f"part of {recording} could not be read, so the output is incomplete")


def _settings(options: dict[str, Any], bandwidth: float | None) -> dict[str, Any]:
    """The settings that options gave, with hertz turned into subcarriers."""
    import numpy as np

    from hushwave.channels.impairments import SUBCARRIERS, Impairments

    given = {name: value for name, value in options.items() if value is not False and value not in (None, ())}
    chosen = {name: given[name] for name in Impairments.model_fields if name in given and name != "bandwidth"}
    for option in _IN_HERTZ.keys() & given.keys():
        if _IN_HERTZ[option] in chosen:
            raise UsageError(f"{option} takes the place of {_IN_HERTZ[option]}, so give only one")
        if bandwidth is None:
            raise UsageError(f"{option} needs the recording's rate", hint="give --sample-rate")
        chosen[_IN_HERTZ[option]] = (np.array(given[option]) * SUBCARRIERS / bandwidth).tolist()
    return chosen


def _at_bandwidth(impairments: Impairments, bandwidth: float | None) -> Impairments:
    if bandwidth is None:
        assumed = impairments.in_force("bandwidth")
        note(f"note: the recording has no rate, so the delays of the paths are those at {assumed:,.0f} Hz")
    return impairments.model_copy(update={"bandwidth": bandwidth})


@contextmanager
def _naming_options(context: typer.Context) -> Iterator[None]:
    """In an error that begins with the name of a setting, put options in the place of settings."""
    flags = {str(each.name): each.opts[0] for each in context.command.params}
    flags = {name: flag for name, flag in flags.items() if flag.startswith("--")}
    for option, setting in _IN_HERTZ.items():
        if context.params[option] not in (None, ()) and context.params[setting] in (None, ()):
            flags[setting] = f"{flags[option]}, in subcarriers"
    names = re.compile(rf"(?<![-\w])({'|'.join(flags)})(\.\d+)?\b")
    try:
        yield
    except UsageError as error:
        if not names.match(str(error)):
            raise
        message, hint = (
            names.sub(lambda found: flags[found[1]], text) for text in (str(error), error.hint or "")
        )
        raise UsageError(message, hint or None) from None
