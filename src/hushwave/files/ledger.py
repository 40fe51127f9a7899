"""What a job reads and writes, so that it never replaces one of its inputs.

Files are known by device and inode, not by name. Python reports every file that it opens to an audit hook, so
the inputs include those that a user's own code reads, such as its weights.
"""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from hushwave.errors import UsageError

PathLike = str | os.PathLike[str]

STDIN, STDOUT = 0, 1
_Identity = tuple[int, int | str]


@dataclass
class _Ledger:
    """Ordinary files by identity, each with the path or descriptor under which it was met."""

    inputs: dict[_Identity, PathLike | int] = field(default_factory=dict)
    outputs: dict[_Identity, PathLike | int] = field(default_factory=dict)
    folders: set[Path] = field(default_factory=set)
    owns_stdout: bool = False


_ledger: ContextVar[_Ledger | None] = ContextVar("ledger", default=None)


@contextmanager
def guarding(command: bool = False) -> Iterator[None]:
    """Refuse, within the block, to write any file that it reads. A ``command`` has stdin and stdout too."""
    if _ledger.get() is not None:
        yield
        return
    _watch_opened_files()
    ledger, stdout = _Ledger(owns_stdout=command), sys.stdout
    if command:
        _enter(ledger.inputs, STDIN)
        _enter(ledger.outputs, STDOUT)
    token = _ledger.set(ledger)
    try:
        yield
    finally:
        _ledger.reset(token)
        if command:
            sys.stdout = stdout


# As a decorator, it guards each call of a function.
job = guarding()


def note_input(path: PathLike) -> None:
    """Declare that the job reads a file. Only one that a C library opens by name needs this."""
    sys.audit("hushwave.note_input", path)  # For `dependencies.record_inputs`.
    if (ledger := _ledger.get()) is not None and (found := _enter(ledger.inputs, path)):
        _refuse_overlap(ledger, found)


def is_input(path: PathLike) -> bool:
    """Whether the job has read the file."""
    return (ledger := _ledger.get()) is not None and file_identity(path) in ledger.inputs


def note_output(path: PathLike) -> None:
    """Declare that the job is to replace a file."""
    if (ledger := _ledger.get()) is not None and (found := _enter(ledger.outputs, path)):
        _refuse_overlap(ledger, found)


def note_written(path: PathLike) -> None:
    """Declare that a file is now the job's own work, which it may read back."""
    if (ledger := _ledger.get()) is not None and (found := file_identity(path)):
        ledger.outputs.pop(found, None)


def give_up_stdout() -> None:
    """Send the rest of a command's text to stderr, as its standard output is to carry a file."""
    if (ledger := _ledger.get()) is not None and ledger.owns_stdout:
        sys.stdout = sys.stderr


def is_first_visit(folder: Path) -> bool:
    """Whether the job has not yet written in ``folder``. From now on it has."""
    visited = (_ledger.get() or _Ledger()).folders
    is_first = folder not in visited
    visited.add(folder)
    return is_first


def file_identity(file: PathLike | int) -> _Identity | None:
    """The device and inode of an ordinary file. Where a network drive numbers none, its path serves."""
    try:
        found = os.stat(file)  # noqa: PTH116 - it may be a descriptor
    except OSError, ValueError:
        return None
    if not stat.S_ISREG(found.st_mode):
        return None
    return found.st_dev, found.st_ino or (f"<{file}>" if isinstance(file, int) else os.path.realpath(file))


def _enter(files: dict[_Identity, PathLike | int], file: PathLike | int) -> _Identity | None:
    if found := file_identity(file):
        files[found] = file
    return found


def _refuse_overlap(ledger: _Ledger, found: _Identity) -> None:
    source, output = ledger.inputs.get(found), ledger.outputs.get(found)
    # A deleted file's inode is soon given to another, so both names must still lead to it.
    if source is not None and output is not None and file_identity(source) == file_identity(output) == found:
        name = "standard output" if isinstance(output, int) else output
        raise UsageError(f"{name} is an input of this command too", hint="choose another name")


@cache
def _watch_opened_files() -> None:
    def on_event(event: str, details: tuple[Any, ...]) -> None:
        if event != "open" or _ledger.get() is None:
            return
        file, _, flags = details
        if isinstance(file, int) or flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            return
        name = os.fsdecode(file)
        with suppress(ValueError):  # Python imports a module without opening its source.
            name = source_from_cache(name) if name.endswith(".pyc") else name
        note_input(name)

    sys.addaudithook(on_event)
