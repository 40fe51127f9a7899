"""``hushwave audit``."""

import math
import sys
import textwrap
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hushwave.attacks.defaults import EFFORT, VERDICTS, chosen_names
from hushwave.cli.options import Device, Force, Json, Seed
from hushwave.cli.output import print_json, print_table
from hushwave.cli.research._partial_results import collect_results
from hushwave.errors import HushwaveError
from hushwave.files import check_writable
from hushwave.progress import each, shown

if TYPE_CHECKING:
    from hushwave.attacks.results import Audit

_WIDTH = 100


def audit(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A shipped name, a model file or file.py:attribute.")
    ],
    effort: Annotated[
        str, typer.Option(metavar="E", help="low, normal or high: more data and stronger attackers.")
    ] = EFFORT,
    fail_on: Annotated[
        list[str] | None,
        typer.Option(
            metavar="VERDICT",
            help="Exit with 1 if fresh_key, reused_key or waveform leaks or is inconclusive. May repeat.",
        ),
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="VERDICT", help="Skip the other verdicts. May repeat.")
    ] = None,
    attacker: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE.py:NAME", help="Add an attacker of your own. May repeat."),
    ] = None,
    channel: Annotated[
        str | None,
        typer.Option(metavar="C", help="As in ber. [default: clear, or awgn if an SNR is given]"),
    ] = None,
    eve_snr: Annotated[
        str | None,
        typer.Option(
            metavar="RANGE", help="Eve's Es/N0 in dB, or START:STOP:STEP to sweep it. [default: no noise]"
        ),
    ] = None,
    bob_snr: Annotated[
        float | None, typer.Option(metavar="DB", help="Bob's Es/N0. [default: no noise]")
    ] = None,
    device: Device = None,
    seed: Seed = 0,
    details: Annotated[bool, typer.Option("--details", help="List every attack and its score.")] = False,
    json: Json = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write an HTML page with plots.")
    ] = None,
    force: Force = False,
) -> None:
    """Attack a modem, and say whether it keeps a message secret.

    There are three verdicts: with a fresh key for each block, with a reused key, and on whether the waveform
    can be told from noise. Each is "proved", "no leak found", "leaks" or "inconclusive".
    """
    if report:
        check_writable(report, force)
    from hushwave.attacks.audit import audit as attacked
    from hushwave.attacks.external import checked_attackers
    from hushwave.measure.grid import snr_grid
    from hushwave.schemes.external import resolve_modem

    required = chosen_names("verdict", fail_on or [], VERDICTS)
    positions = (math.inf,) if eve_snr is None else snr_grid(eve_snr)
    attack = partial(
        attacked, seed=seed, effort=effort, channel=channel, device="cpu" if device is None else device
    )
    attack = partial(
        attack,
        bob_snr_db=math.inf if bob_snr is None else bob_snr,
        only=only + required if only else VERDICTS,
    )

    def print_results(audits: Sequence[Audit]) -> None:
        if json:
            print_json(audits if len(positions) > 1 else audits[0])
        else:
            _print_audits(model, audits, details)

    # What a user's modem prints is not the result.
    with collect_results(print_results) as audits, redirect_stdout(sys.stderr), shown() as update:
        modem, own = resolve_modem(model), checked_attackers(attacker or [])
        for snr, stage in each(positions, update):
            audits.append(replace(attack(modem, attackers=own, eve_snr_db=snr, progress=stage), model=model))
    if report:
        from hushwave.report.audit import audit_section, position_section
        from hushwave.report.page import write_report

        sweep = [position_section(audits)] if len(audits) > 1 else []
        write_report(report, f"Audit of {model}", [*sweep, audit_section({model: audits[-1]})], force)
    for name in required:
        for judgement in (result.judgements[name] for result in audits):
            if judgement.verdict in ("leaks", "inconclusive"):
                raise HushwaveError(f"the verdict on {name} is '{judgement.verdict}'. {judgement.reason}")


def _print_audits(model: str, audits: Sequence[Audit], details: bool) -> None:
    """A sweep is one table, followed by the audit of Eve's best position."""
    from hushwave.attacks import summary

    last = audits[-1]
    if len(audits) > 1:
        header, rows = summary.positions_table(audits)
        print_table(header, rows, left=range(1, len(header)))
        typer.echo()
    sizes = f"{last.block_bits:,} bits in {last.block_symbols:,} symbols, {last.key_bytes:,} key bytes"
    typer.echo(f"{model}: {sizes} a block")
    _paragraph(f"{summary.setting(last)} His bit error rate is {last.bob_error_rate:.2g}.")
    for name, judgement in last.judgements.items():
        typer.echo(f"\n{name}: {judgement.verdict}")
        _paragraph(f"{judgement.question} {judgement.answer} {judgement.reason}", indent="  ")
        for note in judgement.notes:
            _paragraph(f"Note: {note}", indent="  ")
        if details:
            _paragraph(summary.key_length(judgement.key), indent="  ")
            _paragraph(summary.controls(judgement), indent="  ")
            typer.echo()
            rows = [[*summary.attack_row(result), result.finding] for result in judgement.attacks]
            print_table([*summary.ATTACK_COLUMNS, "Finding"], rows, left=(0, len(summary.ATTACK_COLUMNS)))
    typer.echo()
    _paragraph(summary.ATTACK_LEGEND if details else "--details lists every attack and the controls.")


def _paragraph(text: str, indent: str = "") -> None:
    typer.echo(textwrap.fill(text, _WIDTH, initial_indent=indent, subsequent_indent=indent))
