import json
import sys
from pathlib import Path

import pytest

from hushwave.attacks.results import Audit

SOURCE = """
import numpy as np
print("loading")
class Pad:
    block_bits, block_symbols, key_bytes = 8, 8, 1
    def modulate(self, bits, keys): return 2.0 * (bits ^ np.unpackbits(keys, axis=1)) - 1 + 0j
    def demodulate(self, y, keys, noise_var): return y.real * (1 - 2.0 * np.unpackbits(keys, axis=1))
class Deaf(Pad):
    def demodulate(self, y, keys, noise_var): return y.real
class Short(Pad):
    block_symbols = 9
class Signs:
    def guess(self, heard): return heard.real
"""


@pytest.fixture(autouse=True)
def own_modems(run, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("my_pads.py").write_text(SOURCE)
    yield
    sys.modules.pop("my_pads", None)


def test_the_summary_has_each_verdict_and_a_leak_is_not_a_failure(run):
    result = run("audit my_pads:Pad --effort low --details --fail-on fresh_key")
    assert result.status == 0
    for line in ("fresh_key: no leak found", "reused_key: leaks", "waveform: leaks"):
        assert line in result.out.splitlines()
    assert "retrained Eve" in result.out
    assert "caught an unkeyed modem and cleared a one-time pad" in result.out


def test_json_is_all_that_reaches_stdout_and_fail_on_sets_the_status(run):
    result = run("audit my_pads:Pad --effort low --json --only waveform --fail-on Reused-Key")
    audit = json.loads(result.out)
    assert audit["verdicts"] == {"reused_key": "leaks", "waveform": "leaks"}
    assert audit["judgements"]["reused_key"]["attacks"][0]["curve"][0]["trained_on"] == 1
    assert result.status == 1
    assert "the verdict on reused_key is 'leaks'" in result.err


def test_an_inconclusive_verdict_fails_too(run):
    result = run("audit my_pads:Deaf --effort low --only waveform --fail-on waveform")
    assert result.status == 1
    assert "Bob cannot decode" in result.err


def test_a_sweep_shows_more_leaking_as_eve_comes_closer(run):
    result = run("audit my_pads:Pad --effort low --only reused_key --eve-snr=-6,9 --report audit.html")
    far, near = (float(line.split()[3]) for line in result.out.splitlines()[1:3])
    assert 0.5 < far < 8 * 0.21  # BPSK at -6 dB carries 0.206 bits after a hard decision.
    assert near > 7
    assert "Eve&#39;s position" in Path("audit.html").read_text()


def test_a_broken_modem_gets_one_line(run):
    result = run("audit my_pads:Short")
    assert (result.status, result.out) == (1, "")
    assert "Short breaks the Modem protocol: modulate must return shape" in result.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("viel-4", "did you mean 'veil-4'"),
        ("qam-2 --fail-on fresh", "did you mean 'fresh_key'"),
        ("qam-2 --effort extreme", "choose from low, normal, high"),
        ("qam-2 --eve-snr loud", "not an SNR range"),
        ("qam-2 --bob-snr nan", "SNR"),
        ("qam-2 --report my_pads.py", "already exists"),
    ],
)
def test_wrong_usage_is_refused_before_any_work(run, arguments, words):
    result = run(f"audit {arguments}")
    assert (result.status, result.out) == (2, "")
    assert words in result.err


@pytest.mark.parametrize("arguments", ["my_pads.py:Pad", "qam-2 --attacker my_pads.py:Signs"])
def test_the_report_never_replaces_an_input(run, arguments):
    result = run(f"audit {arguments} --report my_pads.py --force")
    assert result.status == 2
    assert Path("my_pads.py").read_text() == SOURCE


def test_an_attacker_joins_from_a_file(run):
    result = run("audit my_pads:Pad --effort low --only reused_key --attacker my_pads:Signs --json")
    assert json.loads(result.out)["judgements"]["reused_key"]["attacks"][-1]["name"] == "Signs"


def test_an_interrupted_sweep_prints_the_finished_audits(run, monkeypatch):
    def audit_until_interrupted(modem, eve_snr_db, **settings):
        if eve_snr_db > 0:
            raise KeyboardInterrupt
        return Audit({}, {}, None, None, (), 0, 1, 2, 1, 1, "awgn", 0, eve_snr_db, "low", 0, "", None)

    monkeypatch.setattr("hushwave.attacks.audit.audit", audit_until_interrupted)
    stopped = run("audit qam-2 --eve-snr 0:10:10 --json")
    assert (stopped.status, [audit["eve_snr_db"] for audit in json.loads(stopped.out)]) == (130, [0])
