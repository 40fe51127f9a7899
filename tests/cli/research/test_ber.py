import csv
import json
import sys
from itertools import count
from unittest.mock import Mock

import pytest

from hushwave.measure.experiment import Experiment

QUICK = "--no-eve --max-bits 1e5"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_the_table_shows_theory_and_a_bound_for_no_errors(run):
    outcome = run(f"ber qam-2 --snr 10,200 {QUICK}")
    _, _, noisy, clean = outcome.out.splitlines()
    assert (outcome.status, outcome.err) == (0, "")
    assert noisy.split()[-1] == "7.83e-04"
    assert clean.split()[3:5] == ["0", "<3.5e-03"]


def test_a_coded_table_counts_codewords(run):
    out = run("ber qam-4 --code-rate 3/4 --snr 5 --max-bits 1e5").out
    assert "Shannon's limit at Es/N0 = 8.45 dB" in out
    assert out.splitlines()[2].split()[:5] == ["5.00", "0.23", "96", "96", "1.00e+00"]


def test_json_and_csv_agree_for_several_models(run):
    line = f"ber qam-2 qam-4 --channel Rayleigh --snr -2:2:4 {QUICK}"
    results, rows = json.loads(run(line, "--json").out), csv.DictReader(run(line, "--csv").out.splitlines())
    from_json = [(r["model"], p["snr_db"], p["bits"]["errors"]) for r in results for p in r["bob"]]
    assert [(row["model"], float(row["snr_db"]), int(row["bit_errors"])) for row in rows] == from_json
    assert len(from_json) == 4


def test_a_plot_is_written_but_never_over_a_file(run, tmp_path):
    line = f"ber qam-2 --snr 4 {QUICK} --plot curve.png"
    assert run(line).status == 0
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    refused = run(line)
    assert (refused.status, refused.out) == (2, "")


def test_ctrl_c_keeps_the_work_and_the_same_command_resumes(run, monkeypatch, cache):
    monkeypatch.setenv("HUSHWAVE_THREADS", "1")
    line = "ber qam-2 qam-4 --no-eve --snr 18 --errors 9999 --max-bits 2.6e6"
    whole = run(line)
    calls, real = count(1), Experiment.run

    def interrupted_once(*arguments):
        if next(calls) == 16:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(Experiment, "run", interrupted_once)
    stopped = run(line)
    assert stopped.status == 130
    assert "same command" in stopped.err
    resumed = run(line)
    assert resumed.out == whole.out
    assert "resuming" in resumed.err
    assert next(calls) == 16 + 1 + 6 + 1
    assert not list(cache.rglob("*.json"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("qam-2 --snr 40:0:2", "must rise"),
        ("qam-2 qam4", "did you mean 'qam-4'"),
        ("qam-2 --channel raleigh", "did you mean 'rayleigh'"),
        ("qam-2 --key-ratio 2", "key_ratio"),
        ("qam-2 --plot-x ebn0", "--plot-x needs --plot"),
        ("qam-2 --json --csv", "not both"),
        ("qam-2 --plot curve.doc", "plot format"),
    ],
)
def test_wrong_usage_gets_one_line(arguments, message, run):
    outcome = run(f"ber {arguments}")
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err.splitlines()[0]


RARE_BUG = """
import numpy as np, os
calls = 0
class M:
    block_bits, block_symbols, key_bytes = 96, 96, 2
    def modulate(self, bits, keys): return 2.0 * bits - 1 + 0j
    def demodulate(self, y, keys, noise_var):
        global calls
        calls += len(y) > 1000
        if calls == 60 and os.path.exists("bug"): raise KeyboardInterrupt
        strikes = (keys == 7).all(axis=1, keepdims=True) & os.path.exists("bug")
        return np.where(strikes, -y.real, y.real)
"""


@pytest.mark.parametrize("resume", ["", "--resume"])
def test_counts_of_a_users_code_carry_over_only_on_request(run, tmp_path, monkeypatch, resume):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "rare_bug.py").write_text(RARE_BUG)
    (tmp_path / "bug").touch()
    line = f"ber rare_bug.py:M --no-eve --snr 30 --max-bits 1.7e7 --json {resume}"
    assert run(line).status == 130
    (tmp_path / "bug").unlink()
    assert bool(json.loads(run(line).out)[0]["bob"][0]["bits"]["errors"]) == bool(resume)


def test_a_damaged_cache_costs_only_its_counts(run, monkeypatch, cache):
    cache.mkdir()
    (cache / "counts.json").touch()
    monkeypatch.setattr("hushwave.cli.research.ber._counts_path", lambda _: cache / "counts.json")
    assert run(f"ber qam-2 --snr 3 {QUICK}").status == 0


@pytest.mark.parametrize("interrupted_call", [2, 4, 5])
def test_ctrl_c_prints_the_points_so_far(run, monkeypatch, interrupted_call):
    monkeypatch.setenv("HUSHWAVE_THREADS", "1")
    line = f"ber qam-2 qam-4 --snr 0:4:2 {QUICK} --csv"
    complete_lines = run(line).out.splitlines()
    calls, run_batch = count(1), Experiment.run

    def interrupt_batch(*arguments):
        if next(calls) == interrupted_call:
            raise KeyboardInterrupt
        return run_batch(*arguments)

    monkeypatch.setattr(Experiment, "run", interrupt_batch)
    outcome = run(line)
    assert (outcome.status, outcome.out.splitlines()) == (130, complete_lines[:interrupted_call])


def test_ctrl_c_while_eve_trains_prints_bobs_curve(run, monkeypatch):
    monkeypatch.setattr("hushwave.tools.ber._eves_curves", Mock(side_effect=KeyboardInterrupt))
    outcome = run("ber qam-2 --snr 0,2")
    heading, _, *rows = outcome.out.splitlines()
    assert (outcome.status, heading.endswith("interrupted"), len(rows)) == (130, True, 2)
