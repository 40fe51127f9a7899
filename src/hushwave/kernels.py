"""The one decorator that compiles hot loops, and the cache that keeps them between runs.

Numba's own cache fails the whole program where no folder is writable, where the disk is full, and for ever
after its index is cut short. It also ignores changes to what a kernel inlines from other files. It has no
public hook for either, so this module subclasses its `FunctionCache`, and pyproject.toml bounds Numba's
version. Without a cache, a first `send` and `receive` take 7 s, not 1.
"""

import hashlib
import logging
import os
import pickle
import re
import secrets
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize
from numba.core.runtime import rtsys

_DIGEST_BYTES = hashlib.sha256().digest_size
# Module-level import statements. `ast` would parse whole files, which costs every start tens of milliseconds.
_IMPORT_PATTERN = re.compile(r"^(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.MULTILINE)
_before_compiling: list[Callable[[], None]] = []


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function on its first call, to run without the GIL. ``options`` are those of ``numba.njit``.

    A kernel of a few microseconds does better with ``nogil=False``, since getting the GIL back takes longer.
    A missing, full or damaged cache costs the time to compile again, and nothing else.
    """
    if function is None:
        return partial(kernel, **options)
    compiled = numba.njit(function, **{"nogil": True, "no_cfunc_wrapper": True} | options)
    with suppress(RuntimeError, OSError):  # No folder is writable.
        compiled._cache = _KernelCache(function)
    return compiled


def inlined(**options: Any) -> Any:
    """The decorator for a part of kernels. Python cannot call it, and it is cached only within them."""
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, **options)


@inlined(fastmath={"contract"})
def product(a: Any, b: Any) -> Any:
    """The product of complex numbers. ``*`` looks for infinities, and keeps a loop from vectorising."""
    return complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


@contextmanager
def compiling_beside(module: str) -> Iterator[None]:
    """Once a kernel has to be compiled within the block, run ``module`` in a second process.

    Numba compiles one kernel at a time. The module calls those that are needed last, which then wait in the
    cache.
    """
    with ExitStack() as stack:

        def start() -> None:
            quiet = subprocess.DEVNULL
            with suppress(OSError):
                line = [sys.executable, "-P", "-m", module]  # -P keeps the working folder off the path.
                process = stack.enter_context(subprocess.Popen(line, stdin=quiet, stdout=quiet, stderr=quiet))
                stack.callback(process.terminate)

        _before_compiling[:] = [start]
        stack.callback(_before_compiling.clear)
        yield


@cache
def _say_why_it_waits() -> None:
    logging.getLogger("hushwave").info("compiling for this processor; later runs start at once")


def _collect_dependency_versions(module_name: str) -> list[tuple[str, str]]:
    """Return the name and version of all that a module imports, directly or not, and of the module itself.

    Compiled code embeds functions and constants from any of them. The version of a library is its
    ``__version__``, and that of any other module is the digest of its source.
    """
    versions: dict[str, str] = {}
    pending = [module_name]
    while pending:
        name = pending.pop()
        package = name.partition(".")[0]
        if name in versions or name not in sys.modules or package in sys.stdlib_module_names:
            continue
        module = sys.modules[name]
        if package != "hushwave" and (version := getattr(sys.modules.get(package), "__version__", None)):
            versions[package] = version
        elif path := getattr(module, "__file__", None):
            status = Path(path).stat()
            versions[name], imports = _scan_source(
                path, module.__package__, status.st_ctime_ns, status.st_size
            )
            pending += imports
    return sorted(versions.items())


@cache
def _scan_source(path: str, package: str | None, *_cache_key: int) -> tuple[str, list[str]]:
    """Return the digest of a source file, and each absolute name in its imports that may be a module."""
    content = Path(path).read_bytes()
    imports = []
    for parent, members in _IMPORT_PATTERN.findall(content.decode(errors="replace")):
        names = re.findall(r"[\w.]+", members)
        if parent:
            parent = resolve_name(parent, package)
            names = [parent, *(f"{parent}.{name}" for name in names)]
        imports += names
    return hashlib.sha256(content).hexdigest(), imports


class _KernelCache(caching.FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stem = Path(self._cache_path, self._impl.filename_base)
        self._cache_file = _CheckedFiles(stem, _collect_dependency_versions(function.__module__))

    def load_overload(self, signature: object, context: object) -> object | None:
        # Numba's own method first imports all that it could compile, SciPy included, which is a third of
        # the start-up of `receive`. Machine code needs only the runtime.
        rtsys.initialize(context)
        if (compiled := self._load_overload(signature, context)) is None:
            _say_why_it_waits()
            while _before_compiling:
                _before_compiling.pop()()
        return compiled

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


class _CheckedFiles:
    """A file for each signature of a kernel, which starts with a digest of its dependencies and content.

    There is no index, so processes that compile at once cannot overwrite each other's entries.
    """

    def __init__(self, stem: Path, version: object) -> None:
        self._stem = stem
        self._version = version

    def load(self, key: object) -> object | None:
        try:
            stored = self._path(key).read_bytes()
        except OSError:
            return None
        digest, content = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        return pickle.loads(content) if digest == self._digest(key, content) else None

    def save(self, key: object, compiled: object) -> None:
        content = serialize.dumps(compiled)
        scratch = self._path(key).with_suffix(f".{secrets.token_hex(4)}")
        try:
            scratch.write_bytes(self._digest(key, content) + content)
            scratch.replace(self._path(key))
        finally:
            scratch.unlink(missing_ok=True)

    def _digest(self, key: object, content: bytes) -> bytes:
        return hashlib.sha256(repr((self._version, key)).encode() + content).digest()

    def _path(self, key: object) -> Path:
        return Path(f"{os.fspath(self._stem)}.{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.kernel")
