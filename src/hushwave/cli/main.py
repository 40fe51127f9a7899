"""The entry point. A subcommand imports what it needs inside its function, so that help is instant."""

import gc
import logging
import os
import signal
import sys
import warnings
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated, NoReturn

import typer

from hushwave import __version__
from hushwave.cli import radio, research
from hushwave.cli.output import describe_error, note
from hushwave.cli.stdio import prepare_streams, stdout_status
from hushwave.errors import HushwaveError, UsageError
from hushwave.files import guarding

# Each public module of these packages is a command, with a function of the same name.
_COMMAND_PACKAGES = (research, radio)


def command_modules() -> dict[str, str]:
    """The module of each command, by the command's name."""
    return {
        module.name: f"{package.__name__}.{module.name}"
        for package in _COMMAND_PACKAGES
        for module in iter_modules(package.__path__)
        if not module.name.startswith("_")
    }


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"hushwave {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Train keyed neural modems, try to break them, and send files through them as radio waveforms."""


def main(arguments: list[str] | None = None) -> None:
    """Run one command, and exit with 0 (done), 1 (the job failed) or 2 (wrong usage)."""
    is_whole_process = arguments is None
    arguments = sys.argv[1:] if arguments is None else arguments
    commands = command_modules()
    chosen = [name for name in commands if [name] == arguments[:1]]
    if is_whole_process:
        _take_over_process(is_radio=any(commands[name].startswith(radio.__name__) for name in chosen))
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in chosen or commands:
        app.command(name)(getattr(import_module(commands[name]), name))
    # Being told to stop unwinds like Ctrl-C, so that checkpoints are saved and scratch files removed.
    for stop in (signal.SIGTERM, signal.Signals["SIGBREAK" if sys.platform == "win32" else "SIGHUP"]):
        if signal.getsignal(stop) is not signal.SIG_IGN:  # As under nohup.
            signal.signal(stop, signal.default_int_handler)
    try:
        with guarding(command=True), warnings.catch_warnings():
            warnings.showwarning = _show_warning
            # Left to read the arguments itself, Typer expands wildcards on Windows, whose shells do not.
            app(None if is_whole_process else arguments, prog_name="hushwave")
    except SystemExit as ending:
        if stdout_status.error and ending.code in (0, 1):
            _fail(describe_error(stdout_status.error), None, status=1)
        # A last collection of all that Numba or PyTorch built would add a fifth to a short command.
        # Without it, Triton prints its objects as leaks, and so does soxr those that a traceback holds.
        if is_whole_process and not ending.code and "triton" not in sys.modules:
            gc.freeze()
        raise
    except HushwaveError as error:
        _fail(str(error), error.hint, status=2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        _fail(describe_error(error), None, 2 if isinstance(error, FileNotFoundError) else 1)
    except MemoryError:
        _fail("out of memory", "ask for a smaller job", status=1)


def _take_over_process(is_radio: bool) -> None:
    prepare_streams()
    if is_radio:
        # The link's matrix products are small, and OpenBLAS's threads spin after each one, against our own.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing and compiling make millions of objects that live on, and the collector would walk them often.
    gc.set_threshold(200_000)
    notes = logging.getLogger("hushwave")
    notes.addHandler(logging.StreamHandler())
    notes.setLevel(logging.INFO)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    note(f"warning: {message}")


def _fail(message: str, hint: str | None, status: int) -> NoReturn:
    note(f"error: {message}\nhint: {hint}" if hint else f"error: {message}")
    sys.exit(status)
