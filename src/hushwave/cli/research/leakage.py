"""``hushwave leakage``."""

import math
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from hushwave.attacks.defaults import LEAKAGE_SNR
from hushwave.cli.options import ChannelOption, Force, Json, PlotFile, PlotWidth, Seed
from hushwave.cli.output import print_table
from hushwave.cli.research._partial_results import collect_results
from hushwave.cli.research._results import Csv, Models, plot_options, printer
from hushwave.measure.defaults import CHANNEL
from hushwave.measure.interruption import MeasurementInterrupt
from hushwave.progress import each, shown

if TYPE_CHECKING:
    from hushwave.tools.leakage import Leakage


def leakage(
    models: Models,
    eve_snr: Annotated[
        str, typer.Option(metavar="RANGE", help="Eve's Es/N0 in dB: START:STOP:STEP, or a list.")
    ] = LEAKAGE_SNR,
    bob_snr: Annotated[
        float | None, typer.Option(metavar="DB", help="Bob's Es/N0. [default: the same as Eve's]")
    ] = None,
    channel: ChannelOption = CHANNEL,
    seed: Seed = 0,
    json: Json = False,
    csv: Csv = False,
    plot: PlotFile = None,
    plot_width: PlotWidth = None,
    force: Force = False,
) -> None:
    """Measure what Eve learns of the message, against her SNR.

    It gives her information and equivocation, Bob's rate, the secrecy rate and the security gap. Her
    information is exact where the block can be enumerated, and otherwise a lower bound.
    """
    print_results = printer(json, csv, _print_curves)
    plot_options(plot, force, width=plot_width)
    from hushwave.attacks.target import auditable
    from hushwave.tools.leakage import leakage as curves

    measure = partial(curves, eve_snr=eve_snr, bob_snr_db=bob_snr, channel=channel, seed=seed)
    # What a user's modem prints is not the result.
    with collect_results(print_results) as results, redirect_stdout(sys.stderr), shown() as update:
        modems = [(model, auditable(model)) for model in models]
        for (model, modem), stage in each(modems, update):
            try:
                results.append(replace(measure(modem, progress=stage), model=model))
            except MeasurementInterrupt as interrupt:
                raise MeasurementInterrupt(replace(interrupt.partial_result, model=model)) from None
    if plot:
        from hushwave.report.figures import for_paper, save_figure
        from hushwave.report.leakage import leakage_figure

        figure = leakage_figure({result.model: result.rows() for result in results})
        save_figure(for_paper(figure, plot_width), plot, force)


def _print_curves(result: Leakage) -> None:
    least, most = (">= ", "<= ") if result.bound == "lower" else ("", "")
    methods = ", ".join(dict.fromkeys(point.method for point in result.points))
    typer.echo(
        f"{result.model} on {result.channel}: bits of a {result.block_bits:,}-bit block. "
        f"Eve's information is {'a lower bound' if least else 'exact'} ({methods})."
    )
    print_table(
        ["Eve's Es/N0", "Leaked", "+-", "Equivocation", "Bob's Es/N0", "Bob's rate", "Secrecy rate"],
        (
            [
                f"{point.eve_snr_db:.2f}",
                f"{least}{point.leaked_bits:.2f}",
                f"{point.standard_error:.2f}",
                f"{most}{point.equivocation_bits:.2f}",
                f"{point.bob_snr_db:.2f}",
                f"{point.bob_bits:.2f}",
                f"{most}{point.secrecy_bits:.2f}",
            ]
            for point in result.points
        ),
    )
    typer.echo(_security_gap(result, least))


def _security_gap(result: Leakage, at_least: str) -> str:
    from hushwave.tools.leakage import BOB_SHARE, EVE_SHARE

    bobs, eves = (f"{100 * share:g} %" for share in (BOB_SHARE, EVE_SHARE))
    if not result.is_complete:
        return "Interrupted before the security gap was measured."
    if result.bob_needs_db == math.inf:
        return f"No security gap is enough: Bob never gets {bobs} of the bits."
    bob = f"Bob gets {bobs} of the bits at {result.bob_needs_db:.1f} dB"
    if result.eve_needs_db == math.inf:
        return f"No security gap: {bob}, and {'this Eve' if at_least else 'Eve'} never gets {eves}."
    eve = f"Eve gets {eves} at {result.eve_needs_db:.1f} dB"
    return f"Security gap {at_least}{result.security_gap_db:.1f} dB: {bob}, and {eve}."
