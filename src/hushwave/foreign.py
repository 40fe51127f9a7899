"""Users' own code: finding it by ``file.py:attribute``, and calling it on one thread at a time."""

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial, reduce
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import Any

from hushwave.dependencies import add_inputs, find_changed_input, mark_user_call, record_inputs
from hushwave.errors import HushwaveError, UsageError
from hushwave.files import note_input
from hushwave.parallel import in_place

_LIBRARIES = {"numba", "numpy", "onnx", "onnxruntime", "pydantic", "scipy", "torch", *sys.stdlib_module_names}

_turn = threading.RLock()
_loaded_from_files: set[str] = set()
_added_directories: list[str] = []
# The modules that users' files imported from their own directory, and the files that were read meanwhile.
_helper_modules: dict[str, ModuleSpec] = {}
_helper_inputs: dict[str, str] = {}

# A study's worker turns this off, so that all its jobs run one version of a helper module.
reloads_edited_helpers = True


@contextmanager
def users_code(name: str, error: type[HushwaveError] = HushwaveError) -> Iterator[None]:
    """Run the block while no other thread runs users' code, and report what it raises as ``name``'s fault.

    A user's object may keep buffers or share state with another, so there is one lock for all of them.
    """
    # Work handed to the pool from here would wait for ever behind threads that wait for the lock.
    with _turn, in_place(), mark_user_call():
        try:
            yield
        except (Exception, SystemExit) as fault:
            text = " ".join(str(fault).split())
            raise error(f"{name} raised {type(fault).__name__}: {text:.200}") from fault


def is_ours(part: object) -> bool:
    """Whether a modem, a channel or a function, with all that it holds, is Hushwave's own code."""
    return _package(part) == "hushwave" and not _holds_users_code(part, set())


def name_of(part: object) -> str:
    """What a result calls a modem or a channel: the name or path as it was given, or else its class."""
    if isinstance(part, str | os.PathLike):
        return os.fspath(part)
    while _package(part) == "hushwave" and hasattr(part, "inner"):
        part = part.inner
    return part.__name__ if isinstance(part, FunctionType) else type(part).__name__


def names_code(spec: str) -> bool:
    """Whether text has the form ``file.py:attribute`` or ``module:attribute``, and is not a file's name.

    >>> names_code("mine.py:Modem"), names_code("ofdm:taps=4"), names_code("C:/models/m.safetensors")
    (True, False, False)
    """
    module, _, attribute = (part.strip() for part in spec.rpartition(":"))
    is_attribute = all(part.isidentifier() for part in attribute.split("."))
    is_file = os.path.isfile(spec) or spec.endswith(".safetensors")  # noqa: PTH113 - never raises
    return bool(module) and is_attribute and not is_file


def load_object(spec: str, is_factory: Callable[[Any], bool] | None = None) -> Any:
    """The attribute that ``file.py:attribute`` or ``module:attribute`` names. This runs that module's code.

    A file is run afresh on every call, so an edit always takes effect, also one to a module that it imports
    from its directory. A module is imported as usual, with the current directory on the path. With
    ``is_factory``, a class, or a callable that passes that test, is called with no arguments to make the
    object.
    """
    if not names_code(spec):
        raise UsageError(f"{spec!r} is not of the form file.py:attribute or module:attribute")
    source, _, attribute = (part.strip() for part in spec.rpartition(":"))
    module = _run_file(Path(source)) if source.endswith(".py") else _imported(source)
    try:
        found: Any = reduce(getattr, attribute.split("."), module)
    except AttributeError:
        raise UsageError(f"{source} has no attribute {attribute!r}") from None
    if is_factory and (isinstance(found, type) or (callable(found) and is_factory(found))):
        with users_code(f"calling {attribute}()", UsageError):
            return found()
    return found


def _run_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise UsageError(f"there is no file {path}")
    source, name, directory = path.read_bytes(), path.stem, path.resolve().parent
    _make_importable(directory)
    _unload_stale_helpers(directory)
    if name not in _loaded_from_files and name.isidentifier():
        _check_unshadowed(name, path)
    specification = spec_from_file_location(name, path.resolve())
    assert specification is not None
    sys.modules[name] = module = module_from_spec(specification)
    _loaded_from_files.add(name)
    imported_before = set(sys.modules)
    with record_inputs() as inputs, users_code(f"importing {name}", UsageError):
        try:
            # Not through the import system, whose bytecode misses an edit of equal length within a second.
            exec(compile(source, str(path.resolve()), "exec", dont_inherit=True), vars(module))
        finally:
            _helper_inputs.update(inputs)
            for helper in sys.modules.keys() - imported_before:
                spec = getattr(sys.modules[helper], "__spec__", None)
                if spec and spec.origin in inputs and Path(spec.origin).is_relative_to(directory):
                    _helper_modules[helper] = spec
    add_inputs(_helper_inputs)
    return module


def _unload_stale_helpers(directory: Path) -> None:
    """Unload the helper modules if one of their inputs changed, or ``directory`` shadows them."""
    candidates = (PathFinder.find_spec(name, [str(directory)]) for name in _helper_modules if "." not in name)
    is_shadowed = any(
        spec and spec.origin not in (None, _helper_modules[spec.name].origin) for spec in candidates
    )
    if is_shadowed or not _helper_modules or (reloads_edited_helpers and find_changed_input(_helper_inputs)):
        for name, spec in _helper_modules.items():
            sys.modules.pop(name, None)
            if spec.cached and spec.cached != spec.origin:  # They are one file if a module has no source.
                with suppress(OSError):
                    Path(spec.cached).unlink()
        _helper_modules.clear()
        _helper_inputs.clear()


def _imported(name: str) -> ModuleType:
    _make_importable(Path.cwd())
    if (local := Path(f"{name}.py")).is_file():
        _check_unshadowed(name, local)
        note_input(local)
    with users_code(f"importing {name}", UsageError):
        return import_module(name)


def _make_importable(directory: Path) -> None:
    if str(directory) not in sys.path or str(directory) in _added_directories:
        # After the libraries, so that no stray file stands in for one, but before earlier files' directories.
        _added_directories[:] = dict.fromkeys([str(directory), *_added_directories])
        sys.path[:] = [*(entry for entry in sys.path if entry not in _added_directories), *_added_directories]
    invalidate_caches()


def _check_unshadowed(name: str, path: Path) -> None:
    found = getattr(sys.modules[name], "__spec__", None) if name in sys.modules else find_spec(name)
    if not (found and found.origin and Path(found.origin).is_file() and path.samefile(found.origin)):
        raise UsageError(f"another module is already called {name}", hint=f"rename {path.name}")


def _package(part: object) -> str:
    owner = part if isinstance(part, type | FunctionType | MethodType) else type(part)
    return str(owner.__module__).partition(".")[0]


def _holds_users_code(part: object, seen: set[int]) -> bool:
    package = _package(part)
    if package != "hushwave" and package not in _LIBRARIES:
        return True
    if id(part) in seen or isinstance(part, type):
        return False
    seen.add(id(part))
    held: Any = ()
    if isinstance(part, dict):
        held = part.values()
    elif isinstance(part, list | tuple):
        held = part
    elif isinstance(part, partial):
        held = part.func, part.args, part.keywords
    elif isinstance(part, MethodType):
        held = [part.__self__]
    elif isinstance(part, FunctionType) and package == "hushwave":
        held = [cell.cell_contents for cell in part.__closure__ or ()]
    elif package in ("hushwave", "torch"):
        held = gc.get_referents(part)  # Its attributes, in slots or in a dictionary.
    return any(_holds_users_code(item, seen) for item in held)


def _free_lock_in_child() -> None:
    global _turn
    _turn = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_free_lock_in_child)
