import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import hushwave
from hushwave import UsageError
from hushwave.measure.theory import qam_ber
from hushwave.studies import outputs
from hushwave.studies.jobs import Job, perform
from hushwave.studies.parcels import Parcel
from hushwave.studies.results import StudyResult

SWEEP = {"snr": [0, 4], "eve": False, "max_bits": 2e4}
QAM = {"seeds": 2, "models": {"qam": {"load": "qam-2"}}, "sweeps": {"s": SWEEP}}
TINY = {"train": "paper", "block_bits": 4, "epochs": 3, "batch": 8, "train_blocks": 64}


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes most of the time of a small study."""
    monkeypatch.setattr("hushwave.studies.runner.study_sections", lambda result: [])


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_a_study_writes_the_numbers_of_direct_calls_and_keeps_text_as_text(tmp_path, performed):
    (tmp_path / "rude.py").write_text(
        "class Rude:\n"
        "    block_bits = block_symbols = key_bytes = 2\n"
        "    def modulate(self, bits, keys): raise ValueError('<script>, \"x\"')\n"
        "    demodulate = modulate\n"
    )
    models = {
        "tiny": TINY,
        "qam": {"load": "qam-2", "note": "<i>"},
        "rude": {"load": f"{tmp_path}/rude.py:Rude"},
    }
    study = {"title": "<b>$\\x$", "seeds": [7], "models": models, "sweeps": {"s": SWEEP}, "probes": {"p": {}}}
    folder = tmp_path / "new" / "out"
    result = hushwave.study(study, folder)

    config = {name: value for name, value in TINY.items() if name != "train"}
    trained = hushwave.train("paper", seed=7, config=config)
    expected = [p.bits.errors for m in (trained.modem, "qam-2") for p in hushwave.ber(m, seed=7, **SWEEP).bob]
    points = rows(folder / "sweeps.csv")
    assert [int(row["bit_errors"]) for row in points] == expected
    assert float(points[-1]["ber_low"]) < qam_ber(2, 4) < float(points[-1]["ber_high"])
    assert [float(row["bob_loss"]) for row in rows(folder / "training.csv")] == trained.history.bob_loss

    assert [(r.model, r.status) for r in result.failures] == [("tiny", "failed"), *[("rude", "error")] * 2]
    jobs = rows(folder / "jobs.csv")
    assert jobs[0]["torch"]
    assert '<script>, "x"' in jobs[-1]["reason"]
    page = (folder / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert not any(tag in page for tag in ("<script", "<b>", "<i>"))
    assert (folder / "figures" / "sweep-s.pdf").read_bytes().startswith(b"%PDF")
    assert (folder / "figures" / "training.png").read_bytes().startswith(b"\x89PNG")
    assert StudyResult.read(folder) == result


def test_only_errors_new_jobs_and_damaged_ones_run_again(tmp_path, performed, no_figures):
    first = hushwave.study(QAM, tmp_path)
    damaged = tmp_path / "jobs" / f"{first.records[1].job}.json"
    damaged.write_bytes(damaged.read_bytes()[:50])
    performed.clear()
    grown = hushwave.study(QAM | {"seeds": 3, "sweeps": {"renamed": SWEEP}}, tmp_path)
    assert [job.seed for job in performed] == [1, 2]
    assert [r.result for r in grown.records[:2]] == [r.result for r in first.records]


def test_a_training_in_error_stops_only_its_own_measurements_and_is_tried_again(
    tmp_path, performed, no_figures, monkeypatch
):
    study = QAM | {"seeds": 1, "models": {"tiny": TINY} | QAM["models"]}
    with monkeypatch.context() as patch:
        patch.setattr("hushwave.train", lambda *_, **__: 1 / 0)
        reasons = [record.reason for record in hushwave.study(study, tmp_path).records]
    assert reasons == ["ZeroDivisionError: division by zero", "there is no model to measure", None]
    performed.clear()
    assert not hushwave.study(study, tmp_path).errors
    assert [job.kind for job in performed] == ["train", "sweep"]


def test_only_a_verdict_of_no_leak_goes_on_to_a_higher_effort(tmp_path, performed, no_figures, monkeypatch):
    calls, audit = [], hushwave.audit

    def cheap_audit(modem, effort, **settings):
        calls.append((effort, settings.get("only")))
        return audit(modem, effort="low", **{"only": ["reused_key", "waveform"]} | settings)

    monkeypatch.setattr("hushwave.audit", cheap_audit)
    study = {"models": {"veil": {"load": "veil-2"}}, "audits": {"a": {"effort": ["normal", "low"]}}}
    hushwave.study(study, tmp_path)
    assert calls == [("low", None), ("normal", ["waveform"])]
    found = {(row["question"], row["verdict"], row["effort"]) for row in rows(tmp_path / "audits.csv")}
    assert found == {("reused_key", "leaks", "low"), ("waveform", "no leak found", "normal")}


def test_a_report_on_other_jobs_is_replaced_only_by_force(tmp_path, performed, no_figures):
    hushwave.study(QAM, tmp_path)
    with pytest.raises(UsageError, match="reports on 1 job"):
        hushwave.study(QAM | {"seeds": 1}, tmp_path)
    assert len(json.loads((tmp_path / "results.json").read_text())["records"]) == 2
    assert len(hushwave.study(QAM | {"seeds": 1}, tmp_path, force=True).records) == 1
    hushwave.study(QAM, tmp_path)
    assert len(performed) == 2


@pytest.mark.parametrize("name", [outputs.REPORT_FILE, "sweeps.csv", "results.json"])
def test_a_stranger_s_file_is_not_overwritten(tmp_path, performed, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(UsageError, match=name):
        hushwave.study(QAM, tmp_path)
    with pytest.raises(UsageError, match="is a file, not a folder"):
        hushwave.study(QAM, tmp_path / name / "below")
    assert (tmp_path / name).read_text() == "mine"
    assert not performed


KEYLESS_BPSK = """
class Bpsk:
    block_bits, block_symbols, key_bytes = 1, 1, 0
    def modulate(self, bits, keys): return 2.0 * bits - 1 + 0j
    def demodulate(self, y, keys, noise_var): return 4 * y.real / (noise_var + 1e-9)
"""
READS_WEIGHTS = """
import pathlib, hushwave
def make():
    return hushwave.load(pathlib.Path(__file__).with_name("weights").read_text())
"""


def test_resume_keeps_jobs_with_user_code_until_a_file_that_it_read_changes(tmp_path, performed, no_figures):
    (tmp_path / "reader.py").write_text(READS_WEIGHTS)
    study = {"models": {"mine": {"load": f"{tmp_path}/reader.py:make"}}, "sweeps": {"s": SWEEP}}
    outcomes = []
    for weights, resume in (("qam-2", False), ("qam-2", False), ("qam-2", True), ("qam-6", True)):
        (tmp_path / "weights").write_text(weights)
        (record,) = hushwave.study(study, tmp_path / "out", resume=resume).records
        outcomes.append((record.result["bits_per_symbol"], len(performed)))
    assert outcomes == [(2, 1), (2, 2), (2, 2), (6, 3)]


def write_project(directory, helper_source):
    directory.mkdir(exist_ok=True)
    (directory / "helper.py").write_text(helper_source)
    (directory / "modem.py").write_text(
        "import helper, hushwave\ndef make(): return hushwave.load(helper.get_name())"
    )
    (directory / "s.toml").write_text(
        'seeds = 6\nmodels.mine.load = "modem.py:make"\nsweeps.s = { snr = 0, eve = false, max_bits = 1e3 }'
    )
    return directory / "s.toml"


def get_orders(result):
    return [record.result.get("bits_per_symbol") for record in result.records]


@pytest.mark.parametrize("finished_count", [0, 2])
def test_resume_after_a_partial_rerun_uses_no_job_from_before_it(
    tmp_path, performed, no_figures, monkeypatch, finished_count
):
    # No file changes, so only the rerun itself can invalidate the first run's jobs.
    study = write_project(tmp_path, "import os\ndef get_name(): return os.environ['MODEM_NAME']")
    monkeypatch.setenv("MODEM_NAME", "qam-2")
    hushwave.study(study, tmp_path / "out")
    monkeypatch.setenv("MODEM_NAME", "qam-4")

    def interrupt(fraction, text):
        if fraction >= finished_count / 6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        hushwave.study(study, tmp_path / "out", workers=1, progress=interrupt)
    performed.clear()
    assert get_orders(hushwave.study(study, tmp_path / "out", resume=True)) == [4] * 6
    assert len(performed) == 6 - finished_count


def test_resume_checks_the_helper_module_of_a_moved_project(tmp_path, performed, no_figures):
    hushwave.study(write_project(tmp_path / "a", "def get_name(): return 'qam-2'"), tmp_path / "a" / "out")
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    hushwave.study(tmp_path / "b" / "s.toml", tmp_path / "b" / "out", resume=True)
    assert len(performed) == 6
    study = write_project(tmp_path / "b", "def get_name(): return 'qam-4'")
    assert get_orders(hushwave.study(study, tmp_path / "b" / "out", resume=True)) == [4] * 6


def test_a_data_file_that_changes_during_a_study_is_an_error(tmp_path, performed, no_figures):
    (tmp_path / "reader.py").write_text(READS_WEIGHTS)
    (tmp_path / "weights").write_text("qam-2")
    study = QAM | {"models": {"mine": {"load": f"{tmp_path}/reader.py:make"}}}

    def replace_weights(fraction, text):
        (tmp_path / "weights").write_text("qam-4" if fraction else "qam-2")

    first = hushwave.study(study, tmp_path / "out", workers=1, progress=replace_weights)
    assert get_orders(first) == [2, None]
    assert "weights changed during the study" in first.errors[0].reason
    assert get_orders(hushwave.study(study, tmp_path / "out", resume=True)) == [4, 4]


def test_a_job_is_not_reused_after_a_change_to_the_source(tmp_path, performed, no_figures, monkeypatch):
    hushwave.study(QAM, tmp_path)
    monkeypatch.setattr("hushwave.studies.running.store.compute_code_digest", lambda: "edited", raising=False)
    hushwave.study(QAM, tmp_path)
    assert len(performed) == 4


def test_a_worker_with_other_source_refuses_the_job():
    finished = perform(Job("probe", "", {}, 0, source_digest="edited"), Parcel(b"qam-2", "name"))
    assert "its source is different" in finished.error


def test_a_study_says_that_eve_reads_the_message(tmp_path, performed, no_figures):
    leaky = {"train": "wiretap", "epochs": 30, "learning_rate": 0.05, "eve_weight": 0, "eve_snr_db": 20}
    log = []
    result = hushwave.study({"models": {"leaky": leaky}}, tmp_path, progress=lambda _, text: log.append(text))
    (job,) = rows(tmp_path / "jobs.csv")
    assert (job["status"], float(job["eve_ber"]) < 0.05) == ("done", True)
    assert all("Eve reads" in text for text in (job["reason"], log[-1], repr(result), result._repr_html_()))


def test_a_measurement_is_kept_only_for_the_very_model_that_it_measured(tmp_path, performed, no_figures):
    study = {"models": {"tiny": TINY}, "sweeps": {"s": SWEEP}}
    training, sweep = hushwave.study(study, tmp_path).records
    earlier_sweep = (tmp_path / "jobs" / f"{sweep.job}.json").read_text()
    model = tmp_path / "jobs" / f"{training.job}.safetensors"
    model.write_bytes(model.read_bytes()[:-1] + b"\0")
    hushwave.study(study, tmp_path)
    assert [job.kind for job in performed] == ["train", "sweep"] * 2

    # As after a stop between a training that came out differently and its sweep.
    (tmp_path / "jobs" / f"{sweep.job}.json").write_text(earlier_sweep.replace('"file-', '"file-other'))
    hushwave.study(study, tmp_path)
    assert [job.kind for job in performed[4:]] == ["sweep"]


def test_a_channel_s_file_is_found_beside_the_study_and_known_by_its_content(tmp_path, performed, no_figures):
    (tmp_path / "s.toml").write_text(
        'models.qam.load = "qam-2"\n'
        'sweeps.s = { channel = "Gains.npy", snr = 10, eve = false, max_bits = 2e4 }'
    )
    rates = []
    for gains in ([1, 1], [1, 0.04], [1, 0.04]):
        np.save(tmp_path / "Gains.npy", np.tile(np.complex64(gains), (50, 24)))
        (row,) = hushwave.study(tmp_path / "s.toml", tmp_path / "out", force=True).rows()
        rates.append(row["ber"])
    assert rates[0] < 0.002 < 0.2 < rates[1]
    assert (len(performed), row["channel"]) == (2, "Gains.npy")


def test_a_study_takes_numpy_s_numbers_and_every_setting_of_ber_and_shows_itself(tmp_path, performed):
    sweep = {
        "snr": np.array([1.0]),
        "code": "nr",
        "code_length": np.int64(480),
        "interleave": 2,
        "max_bits": 1e4,
    }
    result = hushwave.study(QAM | {"seeds": np.int64(1), "sweeps": {"s": sweep}}, tmp_path)
    assert [row["bit_errors"] for row in result.rows()] == [hushwave.ber("qam-2", **sweep).bob[0].bits.errors]
    assert repr(result) == "<StudyResult: Study, 1 job>"
    assert "<td>qam</td>" in result._repr_html_()
    assert result.plot(width=3.5).get_figwidth() == 3.5


def test_an_output_that_cannot_be_written_is_refused_before_any_job(tmp_path, performed):
    (tmp_path / "report.html").mkdir()
    with pytest.raises(UsageError, match="is a folder"):
        hushwave.study(QAM, tmp_path, force=True)
    assert not performed


def test_a_study_measures_leakage(tmp_path, performed):
    (tmp_path / "bare.py").write_text(KEYLESS_BPSK)
    models = {"bare": {"load": f"{tmp_path}/bare.py:Bpsk"}} | QAM["models"]
    result = hushwave.study({"models": models, "leakages": {"l": {"eve_snr": [-2.82]}}}, tmp_path / "out")
    # BPSK carries half a bit at this Es/N0, and a one-time pad nothing.
    found = rows(tmp_path / "out" / "leakages.csv")
    assert [float(row["leaked_bits"]) for row in found] == pytest.approx([0.5, 0], abs=0.02)
    assert float(found[1]["security_gap_db"]) == -np.inf
    assert StudyResult.read(tmp_path / "out") == result
    assert (tmp_path / "out" / "figures" / "leakage-l.png").is_file()


def test_a_folder_of_another_version_is_named_as_such(tmp_path, performed):
    (tmp_path / "results.json").write_bytes(Path(__file__).with_name("format-1.json").read_bytes())
    with pytest.raises(UsageError, match=r"written by Hushwave 0\.1\.0"):
        hushwave.study(QAM, tmp_path)
