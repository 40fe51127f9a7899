"""``hushwave fit``."""

from pathlib import Path
from typing import Annotated

import typer

from hushwave.cli.options import Force, Json, PlotFile, PlotWidth
from hushwave.cli.output import print_json
from hushwave.cli.radio._recording_options import Format
from hushwave.cli.research._results import plot_options
from hushwave.files import check_all_writable


def fit(
    sent: Annotated[str, typer.Argument(metavar="SENT", help="The recording that went into the channel.")],
    heard: Annotated[str, typer.Argument(metavar="HEARD", help="The recording of what came out.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="TWIN", help="The file to write.")],
    format: Format = None,
    trim: Annotated[bool, typer.Option("--trim", help="Take recordings of different lengths.")] = False,
    plot: PlotFile = None,
    plot_width: PlotWidth = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Learn a channel from two recordings. Its file then serves as any --channel."""
    from hushwave.channels.reserved import check_twin_name
    from hushwave.tools.fit import fit as fit_channel

    check_twin_name(output)
    check_all_writable([output, *([plot] if plot else [])], force)
    plot_options(plot, force, width=plot_width)
    twin = fit_channel(sent, heard, format=format, trim=trim)
    twin.save(output, force)
    if plot:
        from hushwave.report.figures import save_figure

        save_figure(twin.plot(plot_width), plot, force)
    (found,) = twin.rows()
    if json:
        print_json(found)
        return
    typer.echo(
        "aligned {samples:,} samples: delay {delay:g} samples, gain {gain_db:.1f} dB, "
        "frequency offset {frequency_offset:.3g} cycles a sample, clock offset {clock_offset_ppm:.4g} ppm\n"
        "error on unseen samples: {error_db:.1f} dB with {terms} terms; "
        "a plain gain leaves {gain_only_error_db:.1f} dB".format(**found)
    )
    typer.echo(f"wrote {output}")
