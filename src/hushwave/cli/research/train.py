"""``hushwave train``."""

import warnings
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from hushwave.cli.options import Device, Force, Json, Seed
from hushwave.cli.output import note, print_json
from hushwave.errors import HushwaveError, HushwaveWarning, UsageError
from hushwave.files import check_writable, is_special, is_stdout


def train(
    preset: Annotated[
        str,
        typer.Argument(
            metavar="PRESET",
            help="paper(-clear, -rayleigh, -tuned), veil-2 (-4, -6, -8), mist-4 (-6, -8), autoencoder, "
            "abadi, cryptonet or wiretap.",
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    channel: Annotated[
        str | None,
        typer.Option(metavar="C", help="The channel to train on: a name, a fitted twin, or file.py:attr."),
    ] = None,
    networks: Annotated[
        str | None, typer.Option(metavar="file.py:attr", help="Your own networks, in place of the preset's.")
    ] = None,
    seed: Seed = 0,
    config: Annotated[Path | None, typer.Option(metavar="TOML", help="A file of settings to change.")] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Change one setting; may be repeated."),
    ] = None,
    device: Device = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the checkpoint; your Python code has not changed.")
    ] = False,
    force: Force = False,
    json: Json = False,
) -> None:
    """Train a modem against Eve. After Ctrl-C, the same command resumes."""
    from hushwave.schemes.catalogue import check_model_name
    from hushwave.settings import parse_assignment, read_toml

    check_writable(output, force)
    check_model_name(output)
    options = {name: part for name, part in (("channel", channel), ("networks", networks)) if part}
    changes = {
        name: value for name, value in (read_toml(config) if config else {}).items() if name not in options
    }
    assigned = [parse_assignment(text) for text in assignments or []]
    for name, count in Counter(name for name, _ in assigned).items():
        if count > 1:
            warnings.warn(f"{name} is set {count} times, and the last counts", HushwaveWarning, stacklevel=1)
    changes |= dict(assigned)
    # A device or a pipe has no directory in which to keep one.
    checkpoint = None if is_special(output) or is_stdout(output) else Path(f"{output}.checkpoint")

    from hushwave.training.checkpoint import changeable_settings, delete_checkpoints
    from hushwave.training.parts import own_code
    from hushwave.training.train import train as train_preset

    needs_resume = bool(own_code(changes | options))
    if checkpoint and checkpoint.exists() and (resume or not needs_resume):
        note(f"resuming from {checkpoint}")
    elif resume:
        raise UsageError(f"there is no {output}.checkpoint to resume from")
    flag = " with --resume" if needs_resume else ""
    try:
        trained = train_preset(
            preset,
            channel=channel,
            networks=networks,
            seed=seed,
            config=changes,
            device=device,
            checkpoint=checkpoint,
            resume=resume,
        )
    except KeyboardInterrupt:
        if checkpoint and checkpoint.exists():
            note(f"stopped; run the same command{flag} to go on from {checkpoint}")
        raise
    # Before anything is printed, so that a closed pipe does not cost the model.
    if not trained.failure:
        trained.save(output, force)
        if checkpoint:
            delete_checkpoints(checkpoint)
    if json:
        print_json(trained)
    if trained.failure:
        hint = "try another --seed or other settings"
        if checkpoint and checkpoint.exists():
            hint = f"delete {checkpoint}, and {hint}"
        for budget in {"attempts", "epochs"}.intersection(changeable_settings(trained.settings)):
            hint = f"--set more {budget}{flag} to go on; or {hint}"
        raise HushwaveError(f"training failed: {trained.failure}", hint)
    if not json:
        where = f"{trained.settings['channel']} at {trained.settings['snr_db']:g} dB"
        eve = "" if trained.eve_ber is None else f", Eve's BER is {trained.eve_ber:.3f}"
        bob = f"Bob's BER is {trained.bob_ber:.1e}" if trained.bob_ber else "Bob made no errors"
        typer.echo(f"wrote {output}: on unseen keys ({where}), {bob}{eve}")
        if trained.leak:
            typer.echo(f"this modem is not secret: {trained.leak}")
