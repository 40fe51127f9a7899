"""Scratch files that become outputs. They are private until whole, and the next run clears a killed one's."""

import os
import secrets
import stat
import sys
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hushwave.files.ledger import is_input

ORDINARY_MODE = 0o666

_PREFIX = ".hushwave-partial-"
_TOKEN_LENGTH = 8
_PRIVATE_MODE = 0o600
_umask_lock = threading.Lock()


@contextmanager
def replacement(target: Path, mode: int, keep_partial: bool = False) -> Iterator[Path]:
    """Yield a private, empty file beside ``target``, which takes its place if the block succeeds."""
    scratch, descriptor = _claim(target, keep_partial)
    try:
        with os.fdopen(descriptor, "wb"):
            yield scratch
            if mode != ORDINARY_MODE:
                os.fsync(descriptor)  # A key cannot be made again after a power cut.
            _give_permissions(scratch, target, mode)
            if sys.platform != "win32":
                scratch.replace(target)  # While the lock still holds.
        if sys.platform == "win32":
            scratch.replace(target)  # Windows renames no open file.
    except OSError as error:
        if error.filename == os.fspath(scratch):
            error.filename = os.fspath(target)
        raise
    finally:
        with suppress(FileNotFoundError):
            if not (keep_partial and scratch.stat().st_size):
                scratch.unlink()


def remove_abandoned(folder: Path) -> None:
    """Remove the scratch files in ``folder`` that no running process holds, unless the job reads them."""
    for scratch in folder.glob(f"{_PREFIX}*"):
        token = scratch.name.removeprefix(_PREFIX)[:_TOKEN_LENGTH]
        if scratch.name != _make_scratch_name(token, scratch.suffix) or is_input(scratch):
            continue
        with suppress(OSError):
            if sys.platform == "win32":
                scratch.unlink()  # It fails while the file is open.
            elif scratch.is_file(follow_symlinks=False):
                with scratch.open("ab") as file:
                    _lock(file.fileno(), wait=False)
                    scratch.unlink()


def _make_scratch_name(token: str, suffix: str) -> str:
    """The checksum tells a scratch file from a user's file with a similar name, and from a renamed copy."""
    return f"{_PREFIX}{token}-{zlib.crc32(os.fsencode(token + suffix)):08x}{suffix}"


def _claim(target: Path, keep_partial: bool) -> tuple[Path, int]:
    while True:
        token, suffix = secrets.token_hex(_TOKEN_LENGTH // 2), target.suffix[:32]
        name = (
            f"{target.stem[:24]}.partial-{token}{suffix}"
            if keep_partial
            else _make_scratch_name(token, suffix)
        )
        scratch = target.with_name(name)
        try:
            descriptor = os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, _PRIVATE_MODE)
        except OSError as error:
            error.filename = os.fspath(target)
            raise
        with suppress(OSError):  # Without locks, `remove_abandoned` removes nothing either.
            _lock(descriptor, wait=True)
        if scratch.exists():  # Another run may have cleared it before it was locked.
            return scratch, descriptor
        os.close(descriptor)


def _lock(descriptor: int, wait: bool) -> None:
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))


def _give_permissions(scratch: Path, target: Path, mode: int) -> None:
    final = mode & ~_umask()
    if mode == ORDINARY_MODE and target.exists():
        old = target.stat()
        final = stat.S_IMODE(old.st_mode) & 0o777
        if sys.platform != "win32":
            with suppress(OSError):
                os.chown(scratch, -1, old.st_gid)
                os.chown(scratch, old.st_uid, -1)
        if scratch.stat().st_gid != old.st_gid:
            final &= ~stat.S_IRWXG  # Those rights were meant for another group.
    with suppress(OSError):  # FAT, as on a radio's memory card, has no modes.
        scratch.chmod(final)


def _umask() -> int:
    # It can only be read by setting it. For that moment, other threads' files are too private at worst.
    with _umask_lock:
        umask = os.umask(0o077)
        os.umask(umask)
    return umask
