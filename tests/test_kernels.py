import importlib
import os
import resource
import subprocess
import sys
from unittest import mock

import pytest
from numba.core import caching

from hushwave.foreign import load_object
from hushwave.kernels import compiling_beside, kernel

SOURCE = """
from hushwave.kernels import kernel

@kernel
def grown(x):
    return x + {step}
"""


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "growing.py").write_text(SOURCE.format(step=1))
    return tmp_path / "growing.py"


def fresh_call(source, x=1):
    """The answer of a new copy of the kernel, and whether it came from the cache."""
    grown = load_object(f"{source}:grown")
    return grown(x), bool(grown.stats.cache_hits)


def test_each_signature_is_cached_until_the_source_changes(source):
    calls = [fresh_call(source, x) for x in (1, 0.5, 1, 0.5)]
    assert calls == [(2, False), (1.5, False), (2, True), (1.5, True)]
    source.write_text(SOURCE.format(step=10))
    assert fresh_call(source) == (11, False)


PACKAGE = {
    "__init__.py": "",
    "constants.py": "STEP = 1",
    "scales.py": "SCALE = 2",
    "unrelated.py": "OTHER = 1",
    "parts.py": """
from hushwave.kernels import inlined
from .constants import (
    STEP,
)

@inlined()
def add_step(x):
    return x + STEP
""",
    "main.py": """
from hushwave.kernels import kernel
from package import scales
from package.parts import add_step

@kernel
def compute(x):
    return add_step(x) * scales.SCALE
""",
}


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("parts.py", "x + STEP", "x + STEP + 10", (24, False)),
        ("constants.py", "1", "100", (202, False)),
        ("scales.py", "2", "30", (60, False)),
        ("unrelated.py", "1", "20", (4, True)),
    ],
)
def test_the_cache_is_keyed_by_every_imported_file(tmp_path, monkeypatch, name, old, new, expected):
    def import_and_call():
        with mock.patch.dict(sys.modules):
            compute = importlib.import_module("package.main").compute
            return compute(1), bool(compute.stats.cache_hits)

    kernel(lambda: 0)()  # Numba's lazy imports must outlive the patch of sys.modules.
    (tmp_path / "package").mkdir()
    for file_name, text in PACKAGE.items():
        (tmp_path / "package" / file_name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    assert [import_and_call(), import_and_call()] == [(4, False), (4, True)]
    (tmp_path / "package" / name).write_text(PACKAGE[name].replace(old, new))
    assert import_and_call() == expected


def test_the_cache_is_keyed_by_the_versions_of_imported_libraries(source, monkeypatch):
    source.write_text("import scipy.special" + source.read_text())
    assert [fresh_call(source), fresh_call(source)] == [(2, False), (2, True)]
    monkeypatch.setattr("scipy.__version__", "0.1")
    assert fresh_call(source) == (2, False)


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda old: old[: len(old) // 2], lambda old: old[:999] + bytes(500) + old[1499:]],
    ids=["empty", "cut short", "a hole"],
)
def test_a_damaged_cache_is_made_again(source, damage):
    fresh_call(source)
    (entry,) = source.parent.rglob("*.kernel")
    entry.write_bytes(damage(entry.read_bytes()))
    assert [fresh_call(source), fresh_call(source)] == [(2, False), (2, True)]


def test_a_kernel_runs_where_no_folder_is_writable(source, monkeypatch):
    def refuse(self):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    assert fresh_call(source) == (2, False)


def test_a_kernel_runs_on_a_full_disk_and_leaves_nothing(source):
    done = subprocess.run(
        [sys.executable, "-B", "-c", "import growing; print(growing.grown(1))"],
        cwd=source.parent,
        env=os.environ,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        capture_output=True,
    )
    assert (done.stdout, done.stderr) == (b"2\n", b"")
    assert not list(source.parent.glob("__pycache__/*"))


def test_a_second_process_starts_only_when_a_kernel_must_be_compiled_and_ends_with_the_block(source):
    with mock.patch.object(subprocess, "Popen") as start:
        for _ in range(2):
            with compiling_beside("some.module"):
                fresh_call(source)
    assert [call.args[0] for call in start.call_args_list] == [[sys.executable, "-P", "-m", "some.module"]]
    start.return_value.__enter__.return_value.terminate.assert_called_once()


def test_what_the_second_process_compiles_is_what_a_receiver_calls():
    """A kernel that it compiled for other types would be compiled again."""
    kernels = "decoder.decode, decoder.quantise, demapping.demap, lookup._locate, lookup._read"
    listing = (
        "from hushwave.coding.ldpc import decoder; from hushwave.schemes import demapping, lookup;"
        f"print([sorted(map(str, each.signatures)) for each in ({kernels})])"
    )
    jobs = (
        "import runpy; runpy.run_module('hushwave.link.format2.precompile', run_name='__main__')",
        "import hushwave as h; k = h.Key.generate(); [h.receive(h.send(bytes(n), k), k) for n in (9, 9000)]",
    )
    beside, real = (subprocess.check_output([sys.executable, "-c", f"{job}; {listing}"]) for job in jobs)
    assert beside == real
