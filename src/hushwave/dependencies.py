"""Digests of what a stored result depends on: Hushwave's source, its libraries, and users' files."""

import hashlib
import os
import platform
import site
import sys
import sysconfig
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from importlib import metadata
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from hushwave.files import PathLike

_PACKAGE_DIRECTORY = Path(__file__).parent
_NUMERICAL_LIBRARIES = ("numpy", "scipy", "numba", "torch")
_DIGEST_LENGTH = 20
_MAX_HASHED_INPUT_BYTES = 1 << 26
_WRITE_FLAGS = os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL

_recordings: list[dict[str, str]] = []
_user_call_starts_ns: list[int] = []
# Logs and other files that users' code writes are not its inputs, even if it reads them back.
_user_outputs: set[str] = set()


@cache
def compute_source_digest() -> str:
    """Return a digest of Hushwave's modules and shipped models. It is the same on every platform."""
    paths = (path for path in _PACKAGE_DIRECTORY.rglob("[!.]*") if path.suffix in (".py", ".safetensors"))
    digest = hashlib.sha256()
    for name in sorted(path.relative_to(_PACKAGE_DIRECTORY).as_posix() for path in paths):
        digest.update(name.encode() + (_PACKAGE_DIRECTORY / name).read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:_DIGEST_LENGTH]


@cache
def compute_code_digest() -> str:
    """Return a digest of Hushwave's source and `get_library_versions`. Stored work is valid for one value."""
    return compute_digest(f"{compute_source_digest()}{get_library_versions()}".encode())


def get_library_versions() -> dict[str, str]:
    """Return the versions of Python and of the libraries that determine numerical results, by name."""
    libraries = {name: metadata.version(name) for name in _NUMERICAL_LIBRARIES}
    return {"python": platform.python_version()} | libraries


def compute_digest(content: bytes) -> str:
    """Return a digest of ``content``. It equals `compute_file_digest` of a file with that content."""
    return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]


def compute_file_digest(path: PathLike) -> str | None:
    """Return a digest of the content of ``path``, or None unless it is a readable regular file."""
    try:
        if not Path(path).is_file():
            return None
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:_DIGEST_LENGTH]
    except OSError:
        return None


def compute_input_digest(path: PathLike) -> str | None:
    """Return `compute_file_digest`, or the size and mtime of a file that is too large to hash in each job."""
    with suppress(OSError):
        if (status := Path(path).stat()).st_size > _MAX_HASHED_INPUT_BYTES:
            return f"{status.st_size}-{status.st_mtime_ns}"
    return compute_file_digest(path)


def find_changed_input(inputs: Mapping[str, str], directory: Path = Path()) -> str | None:
    """Return the first path of ``inputs``, relative to ``directory``, whose digest differs now, or None."""
    return next(
        (path for path, digest in inputs.items() if compute_input_digest(directory / path) != digest), None
    )


def make_paths_relative(inputs: Mapping[str, str], directory: Path) -> dict[str, str]:
    """Return ``inputs`` keyed relative to ``directory``, so that a copy of a project checks its own files."""
    base = directory.resolve()
    return {
        os.path.relpath(path, base) if Path(path).anchor == base.anchor else path: digest
        for path, digest in inputs.items()
    }


@contextmanager
def record_inputs() -> Iterator[dict[str, str]]:
    """Yield a dictionary that receives the absolute path and digest of each file that users' code reads.

    The digest is that of the first read. Installed packages, and files that only a C library opens, are not
    recorded.
    """
    _install_audit_hook()
    inputs: dict[str, str] = {}
    _recordings.append(inputs)
    try:
        yield inputs
    finally:
        _recordings[:] = [recording for recording in _recordings if recording is not inputs]


def add_inputs(inputs: Mapping[str, str]) -> None:
    """Add ``inputs``, which were read earlier, to every active `record_inputs` block."""
    for recording in _recordings:
        recording |= {path: inputs[path] for path in inputs.keys() - recording.keys() - _user_outputs}


@contextmanager
def mark_user_call() -> Iterator[None]:
    """Attribute the files that are opened within the block to users' code."""
    _user_call_starts_ns.append(time.time_ns())
    try:
        yield
    finally:
        _user_call_starts_ns.pop()


@cache
def _install_audit_hook() -> None:
    libraries = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    # On Windows, `getsitepackages` lists the prefix too, and a project may be inside that.
    ignored = tuple(
        f"{path}{os.sep}" for path in (*libraries, _PACKAGE_DIRECTORY, "/proc", "/sys") if path != sys.prefix
    )
    hashing: set[str] = set()

    def handle_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("open", "os.rename", "hushwave.note_input") or not (
            _recordings and _user_call_starts_ns
        ):
            return
        if isinstance(file := arguments[event == "os.rename"], int):
            return
        path = os.path.abspath(os.fsdecode(file))  # noqa: PTH100 - a symbolic link may be retargeted later
        if event == "os.rename" or (event == "open" and arguments[2] & _WRITE_FLAGS):
            _user_outputs.add(path)
            for recording in _recordings:
                recording.pop(path, None)
            return
        with suppress(ValueError):  # Python imports a module without opening its source.
            path = source_from_cache(path) if path.endswith(".pyc") else path
        if path in _recordings[-1] or path in hashing or path in _user_outputs or path.startswith(ignored):
            return
        if "__pycache__" in Path(path).parts:  # Numba's cache, which another worker may be extending.
            return
        hashing.add(path)
        with suppress(OSError, IndexError):
            if _user_call_starts_ns[0] < Path(path).stat().st_mtime_ns <= time.time_ns():
                _user_outputs.add(path)  # A subprocess of this call wrote it.
            elif digest := compute_input_digest(path):
                add_inputs({path: digest})
        hashing.discard(path)

    sys.addaudithook(handle_event)
