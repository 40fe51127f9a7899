import json
import sys
from pathlib import Path

import numpy as np
import pytest

from hushwave.measure.experiment import Experiment

CHANNEL_SOURCE = """
from pathlib import Path
import counted_helper
LEVEL = float(Path("level.txt").read_text())
def channel(x):
    return x
"""
BATCH_COUNT = 4
COMMAND = "ber qam-2 --no-eve --snr 3 --errors 99999 --max-bits 1e6 --channel"
USER_COMMAND = f"{COMMAND} counted_channel.py:channel"


@pytest.fixture
def count_batches(run, tmp_path, monkeypatch):
    """Run a command, with Ctrl-C in its last batch if requested, and return how many batches it started."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HUSHWAVE_THREADS", "1")
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("counted_channel.py").write_text(CHANNEL_SOURCE)
    Path("counted_helper.py").write_text("VALUE = 1\n")
    Path("level.txt").write_text("1")
    run_batch = Experiment.run

    def run_command(line, interrupted_batch=None):
        calls = []

        def count_batch(*arguments):
            calls.append(arguments)
            if len(calls) == interrupted_batch:
                raise KeyboardInterrupt
            return run_batch(*arguments)

        monkeypatch.setattr(Experiment, "run", count_batch)
        assert run(line).status == (130 if interrupted_batch else 0)
        return len(calls)

    yield run_command
    sys.modules.pop("counted_helper", None)


@pytest.mark.parametrize("edited_file", [None, "counted_channel.py", "counted_helper.py", "level.txt"])
def test_counts_of_users_code_are_resumed_only_if_its_files_are_unchanged(count_batches, edited_file):
    count_batches(f"{USER_COMMAND} --resume", BATCH_COUNT)
    if edited_file:
        Path(edited_file).write_text(Path(edited_file).read_text() + "\n")
    assert count_batches(f"{USER_COMMAND} --resume") == (BATCH_COUNT if edited_file else 2)


def test_a_partial_rerun_discards_the_counts_of_users_code(count_batches):
    count_batches(f"{USER_COMMAND} --resume", BATCH_COUNT)
    count_batches(USER_COMMAND, 2)
    assert count_batches(f"{USER_COMMAND} --resume") == BATCH_COUNT


@pytest.mark.parametrize("is_replaced", [False, True])
def test_counts_are_resumed_only_for_the_same_table_of_gains(count_batches, is_replaced):
    gains = np.ones(200_000, np.complex64)
    np.save("gains.npy", gains)
    count_batches(f"{COMMAND} gains.npy", BATCH_COUNT)
    gains[-1] *= -1 if is_replaced else 1  # The first batch's checksum cannot show this.
    np.save("gains.npy", gains)
    assert count_batches(f"{COMMAND} gains.npy") == (BATCH_COUNT if is_replaced else 2)


def test_counts_of_other_source_code_are_discarded(count_batches):
    count_batches(f"{COMMAND} awgn", BATCH_COUNT)
    (path,) = Path("cache").rglob("*.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"code": "another digest"}))
    assert count_batches(f"{COMMAND} awgn") == BATCH_COUNT
