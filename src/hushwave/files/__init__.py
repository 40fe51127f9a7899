"""The one place that writes files, so that none is lost, exposed or left half written."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hushwave.errors import UsageError
from hushwave.files import ledger
from hushwave.files.ledger import PathLike as PathLike
from hushwave.files.ledger import guarding as guarding
from hushwave.files.ledger import job as job
from hushwave.files.ledger import note_input as note_input
from hushwave.files.scratch import ORDINARY_MODE, remove_abandoned, replacement


def is_special(path: Path) -> bool:
    """Whether something other than an ordinary file is there, such as a device or a named pipe."""
    return path.exists() and not path.is_file()


def is_stdout(path: PathLike) -> bool:
    """Whether a path is ``-``, or leads to the pipe or file behind standard output."""
    if os.fspath(path) == "-":
        return True
    try:
        found, stdout = Path(path).stat(), os.fstat(ledger.STDOUT)
    except OSError:
        return False
    # Windows gives every pipe the inode 0.
    return found.st_ino != 0 and os.path.samestat(found, stdout) and not stat.S_ISCHR(found.st_mode)


def check_writable(path: PathLike, force: bool = False, own: bool = False) -> None:
    """Refuse an output that could not be written or is an input, before any work is spent on it.

    ``own`` marks the job's own record, such as a checkpoint, which it may both read and replace.
    """
    names_a_folder, path = os.fspath(path).endswith((os.sep, "/")), Path(path)
    if names_a_folder or path.is_dir():
        raise UsageError(f"{path} is a folder, not a file")
    _check_reachable(path)
    if not own:
        ledger.note_output(path)
    if _is_stream(path):
        if is_stdout(path):
            ledger.give_up_stdout()
        return
    if path.is_file() and not force:
        raise UsageError(f"{path} already exists", hint="choose another name, or pass --force")
    folder = path.resolve().parent if path.is_symlink() else path.parent
    if not folder.is_dir():
        raise UsageError(f"the folder {folder} does not exist")
    if not os.access(folder, os.W_OK):
        raise UsageError(f"the folder {folder} is not writable")


def check_all_writable(paths: Iterable[PathLike | None], force: bool = False) -> None:
    """`check_writable` for each output that was asked for. No two may be the same file."""
    seen = set()
    for path in filter(None, paths):
        check_writable(path, force)
        place = ledger.file_identity(path) or Path(path).resolve()
        if place in seen and not is_special(Path(path)):
            raise UsageError(f"{path} is given for two outputs", hint="choose another name")
        seen.add(place)


def check_writable_folder(folder: Path) -> None:
    """Refuse a folder that could not be made or written in."""
    _check_reachable(folder)
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise UsageError(f"{nearest} is a file, not a folder")
    if not os.access(nearest, os.W_OK):
        raise UsageError(f"the folder {nearest} is not writable")


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Give ``path`` to any `OSError` of the block that names none, as that of a full disk does not."""
    try:
        yield
    except OSError as error:
        if error.filename is None and error.errno is not None:
            error.filename = os.fspath(path)
        raise


@contextmanager
def atomic_output(
    path: PathLike,
    force: bool = False,
    mode: int = ORDINARY_MODE,
    own: bool = False,
    keep_partial: bool = False,
) -> Iterator[Path]:
    """Yield a private scratch path beside ``path`` that takes its place only if the block succeeds.

    The scratch file keeps the extension. The result has the mode of the file that it replaces, unless another
    ``mode`` than the ordinary one is asked for. With ``keep_partial``, for content that cannot be made again,
    the scratch file has a visible name and is deleted only if it is empty.
    """
    check_writable(path, force, own)
    with naming(path):
        if _is_stream(Path(path)):
            yield Path(path)
            return
        target = Path(path).resolve()
        if ledger.is_first_visit(target.parent):
            remove_abandoned(target.parent)
        with replacement(target, mode, keep_partial) as scratch:
            yield scratch
            check_writable(path, force, own)
        ledger.note_written(target)


def write_bytes(
    path: PathLike, content: bytes, force: bool = False, mode: int = ORDINARY_MODE, own: bool = False
) -> None:
    """Write a whole file through `atomic_output`."""
    with atomic_output(path, force, mode, own) as scratch:
        scratch.write_bytes(content)


def _is_stream(path: Path) -> bool:
    """Whether renaming onto ``path`` would replace what should be written to."""
    return is_special(path) or (path.is_symlink() and is_stdout(path))


def _check_reachable(path: Path) -> None:
    if os.fspath(path) == "-":
        raise UsageError("this output cannot go to a pipe, which - stands for", hint="give it a name")
    if sys.platform == "win32" and ":" in path.name:  # It would name a hidden stream of another file.
        raise UsageError(f"{path} cannot be written: Windows allows no colon in a name")
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError:
        pass
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}") from None
