"""``hushwave ber``."""

import hashlib
import os
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from hushwave.cli.options import ChannelOption, Device, Force, Json, PlotFile, PlotWidth, Seed
from hushwave.cli.output import note, print_table
from hushwave.cli.research._partial_results import collect_results
from hushwave.cli.research._results import Csv, Models, plot_options, printer
from hushwave.errors import UsageError
from hushwave.measure import defaults
from hushwave.progress import each, shown

if TYPE_CHECKING:
    from hushwave.measure.intervals import Rate
    from hushwave.measure.results import BerResult


def ber(
    models: Models,
    channel: ChannelOption = defaults.CHANNEL,
    snr: Annotated[
        str | None,
        typer.Option(
            metavar="RANGE",
            help=f"Es/N0 in dB: START:STOP:STEP or a list. [default: {defaults.SNR}, or a code's waterfall]",
        ),
    ] = None,
    key_ratio: Annotated[
        float | None,
        typer.Option(metavar="R", help="Keys for each block; the paper has 0.005. [default: 1, all fresh]"),
    ] = None,
    coded: Annotated[bool, typer.Option("--coded", help="Use an LDPC code.")] = False,
    code: Annotated[
        str | None, typer.Option(metavar="FAMILY", help="802.11n or nr. [default: 802.11n where it can]")
    ] = None,
    code_length: Annotated[
        int | None, typer.Option(metavar="N", help="Bits in a codeword. [default: the family's longest]")
    ] = None,
    code_rate: Annotated[
        str | None, typer.Option(metavar="R", help="Such as 2/3. [default: the model's own]")
    ] = None,
    iterations: Annotated[int | None, typer.Option(min=1, metavar="N", help="The decoder's limit.")] = None,
    interleave: Annotated[
        int | None,
        typer.Option(
            metavar="N", help=f"Shuffle N codewords together; 0 for none. [default: {defaults.INTERLEAVE}]"
        ),
    ] = None,
    eve: Annotated[
        bool | None,
        typer.Option("--eve/--no-eve", help="Train Eve, and measure her too. [default: unless coded]"),
    ] = None,
    attacker: Annotated[
        str | None, typer.Option(metavar="FILE.py:NAME", help="Measure your own Eve in place of the paper's.")
    ] = None,
    eve_snr: Annotated[
        float | None,
        typer.Option(
            metavar="DB",
            help=f"Where Eve trains. [default: {defaults.EVE_TRAINING_SNR_DB:g}, or the range's nearer end]",
        ),
    ] = None,
    errors: Annotated[
        int, typer.Option(metavar="N", help="End a point after N wrong blocks.")
    ] = defaults.ERRORS,
    max_bits: Annotated[
        float, typer.Option(metavar="N", help="End a point after N bits.")
    ] = defaults.MAX_BITS,
    seed: Seed = 0,
    device: Device = None,
    json: Json = False,
    csv: Csv = False,
    plot: PlotFile = None,
    plot_width: PlotWidth = None,
    plot_x: Annotated[Literal["esn0", "ebn0"] | None, typer.Option(help="The plot's SNR axis.")] = None,
    plot_y: Annotated[
        Literal["bits", "blocks"] | None, typer.Option(help="Plot only this error rate of Bob's.")
    ] = None,
    resume: Annotated[
        bool,
        typer.Option("--resume", help="Keep and resume counts of your own code, if its files are unchanged."),
    ] = False,
    force: Force = False,
) -> None:
    """Measure error rates against SNR, for Bob and for Eve.

    Ctrl-C prints the points so far, and the same command resumes. Your own code is measured afresh.
    """
    print_results = printer(json, csv, _print_curves)
    if attacker and eve is False:
        raise UsageError("choose --attacker or --no-eve, not both")
    figure_options = plot_options(plot, force, width=plot_width, x=plot_x, y=plot_y)
    settings = {"channel": channel, "snr": snr, "key_ratio": key_ratio, "seed": seed, "coded": coded or None}
    settings |= {"code": code, "code_rate": code_rate, "code_length": code_length, "iterations": iterations}
    settings |= {"interleave": interleave, "eve": attacker or eve, "eve_snr_db": eve_snr, "errors": errors}
    settings |= {"max_bits": max_bits, "device": device}
    # What a user's modem prints is not the result.
    with collect_results(print_results) as results, redirect_stdout(sys.stderr):
        _measure_models(models, settings, resume, results)
    if plot:
        from hushwave.report.curves import ber_figure
        from hushwave.report.figures import save_figure

        save_figure(ber_figure(results, **figure_options), plot, force)


def _measure_models(
    models: list[str], settings: dict[str, Any], resume: bool, results: list[BerResult]
) -> None:
    from hushwave.measure.counts import CountStore
    from hushwave.schemes.external import checked_modem
    from hushwave.tools.ber import ber as measure

    path = _counts_path((models, settings))
    try:
        store = CountStore(path, trusts_users_code=resume)
    except UsageError, OSError:  # A damaged cache costs only its counts.
        with suppress(OSError):
            path.unlink()
        store = CountStore(None if os.path.lexists(path) else path, trusts_users_code=resume)
    if len(store):
        note(f"resuming from {store.path}, where the model is surely the same")
    try:
        with store, shown() as update:
            for model in models[1:]:
                checked_modem(model)  # A typo in the last name should not wait for the first sweep.
            for model, stage in each(models, update):
                results.append(measure(model, **settings, checkpoint=store, progress=stage))
    except KeyboardInterrupt:
        note("stopped; run the same command again to carry on" if store.save() else "stopped")
        raise


def _counts_path(request: object) -> Path:
    # Unlike Path.home(), this does not fail for a user who has no home folder.
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    return cache / "hushwave" / f"ber-{hashlib.sha256(ascii(request).encode()).hexdigest()[:16]}.json"


def _heading(result: BerResult) -> str:
    facts = [f"{result.bits_per_symbol:.3g} bits a symbol", f"measured power {result.transmit_power:.3f}"]
    if result.received_power is not None and abs(result.received_power - 1) > 0.05:
        facts.append(f"received power {result.received_power:.3g}")
    if result.code_rate:
        facts.insert(0, f"{result.code} LDPC, rate {result.code_rate}, length {result.code_length:,}")
    if result.blocks_per_key > 1:
        facts.append(f"{result.blocks_per_key:,} blocks a key")
    if result.shannon_snr_db is not None:
        facts.append(f"Shannon's limit at Es/N0 = {result.shannon_snr_db:.2f} dB")
    if result.eve:
        facts.append(f"{result.attacker or 'Eve'} trained at {result.eve_snr_db:g} dB")
    if not result.is_complete:
        facts.append("interrupted")
    return f"{result.model} on {result.channel}: {', '.join(facts)}"


def _print_curves(result: BerResult) -> None:
    typer.echo(_heading(result))
    bob = result.bob
    columns = {
        "Es/N0": [f"{point.snr_db:.2f}" for point in bob],
        "Eb/N0": [f"{point.ebn0_db:.2f}" for point in bob],
    }
    if any(point.sinr_db is not None for point in bob):
        columns["SINR"] = [f"{p.snr_db if p.sinr_db is None else p.sinr_db:.2f}" for p in bob]
    if result.code_rate:
        columns |= _rate_columns([point.blocks for point in bob], "blocks", "Bob's BLER")
        columns["Bob's BER"] = [_rate(point.bits) for point in bob]
    else:
        columns |= _rate_columns([point.bits for point in bob], "bits", "Bob's BER")
    if result.qam_theory:
        columns["QAM theory"] = [f"{rate:.2e}" if rate > 1e-99 else "<1e-99" for rate in result.qam_theory]
    for title, curve in (("Eve's BER", result.eve), ("untrained", result.untrained_eve)):
        if curve:
            columns[title] = [f"{p.bits.rate:.4f}" if p.bits.rate >= 0.01 else _rate(p.bits) for p in curve]
    print_table(list(columns), zip(*columns.values(), strict=True))


def _rate_columns(rates: list[Rate], unit: str, title: str) -> dict[str, list[str]]:
    return {
        unit: [f"{rate.total:,}" for rate in rates],
        "errors": [f"{rate.errors:,}" for rate in rates],
        title: [_rate(rate) for rate in rates],
        "95 % interval": [f"{rate.low:.2e} .. {rate.high:.2e}" if rate.errors else "" for rate in rates],
    }


def _rate(rate: Rate) -> str:
    return f"{rate.rate:.2e}" if rate.errors else f"<{rate.high:.1e}"
