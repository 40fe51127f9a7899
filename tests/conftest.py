import gc
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from hushwave.cli.main import main

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
# As in the CLI: PyTorch and Numba make millions of long-lived objects, which slow the collector.
gc.set_threshold(200_000)


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("there is no GPU")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run `hushwave` in this process, in an empty folder: `run("ber qam-2 --snr 4")`."""
    monkeypatch.chdir(tmp_path)

    def run_command(line, *more):
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *map(str, more)])
        return Outcome(stop.value.code, *capsys.readouterr())

    return run_command


@pytest.fixture
def outside_data():
    if "HUSHWAVE_TEST_DATA" not in os.environ:
        pytest.skip("HUSHWAVE_TEST_DATA is not set")
    return Path(os.environ["HUSHWAVE_TEST_DATA"])


@pytest.fixture
def no_inodes(monkeypatch):
    """Give every file the inode 0, as some network drives do."""

    def unnumbered(*args, **options):
        found = stat(*args, **options)
        return os.stat_result((found.st_mode, 0, *found[2:]))

    stat = os.stat
    monkeypatch.setattr(os, "stat", unnumbered)
