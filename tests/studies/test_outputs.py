import pytest
from matplotlib.figure import Figure

import hushwave
from hushwave.studies import outputs

SWEEP = {"snr": 0, "eve": False, "max_bits": 1e3}
SWEEPS = {"models": {"qam": {"load": "qam-2"}}, "sweeps": {"old": SWEEP}}
OTHER_SWEEPS = SWEEPS | {"sweeps": {"new": SWEEP}}
PROBES = {"models": SWEEPS["models"], "probes": {"p": {}}}


@pytest.fixture(autouse=True)
def skip_drawing(monkeypatch, performed):
    monkeypatch.setattr(Figure, "savefig", lambda figure, file, **_: file.write(b"figure"))


@pytest.fixture(params=["with a manifest", "as 0.2.0 left it"])
def results_directory(request, tmp_path):
    hushwave.study(SWEEPS, tmp_path)
    if request.param != "with a manifest":
        (tmp_path / "jobs" / "outputs.json").unlink(missing_ok=True)
    return tmp_path


@pytest.mark.parametrize("force", [False, True])
def test_a_rerun_keeps_user_files_that_have_the_names_of_other_outputs(results_directory, force):
    paths = [results_directory / name for name in ("values.csv", "training.csv", "figures/training.png")]
    for path in paths:
        path.write_text("mine")
    hushwave.study(SWEEPS, results_directory, force=force)
    assert [path.read_text() for path in paths] == ["mine"] * 3


@pytest.mark.parametrize(
    ("study", "name"),
    [(PROBES, "values.csv"), (SWEEPS, "sweeps.csv"), (OTHER_SWEEPS, "figures/sweep-new.pdf")],
)
def test_force_does_not_replace_a_user_file(results_directory, performed, study, name):
    (results_directory / name).write_text("mine")
    with pytest.raises(hushwave.UsageError, match="is not as a study wrote it"):
        hushwave.study(study, results_directory, force=True)
    assert ((results_directory / name).read_text(), len(performed)) == ("mine", 1)


def test_the_outputs_of_a_replaced_study_are_deleted(results_directory):
    hushwave.study(PROBES, results_directory, force=True)
    assert {path.name for path in results_directory.glob("*.csv")} == {"jobs.csv", "probes.csv", "values.csv"}
    assert {path.stem for path in (results_directory / "figures").iterdir()} == {"probe-p"}


def test_an_edited_figure_of_a_replaced_study_is_kept(tmp_path):
    hushwave.study(SWEEPS, tmp_path)
    (tmp_path / "figures" / "sweep-old.pdf").write_text("annotated")
    hushwave.study(OTHER_SWEEPS, tmp_path)
    names = {path.name for path in (tmp_path / "figures").iterdir()}
    assert names == {"sweep-old.pdf", "sweep-new.pdf", "sweep-new.png"}


@pytest.mark.parametrize("write_count", [0, 1, 2, 4])
def test_a_study_recognises_its_files_after_an_interrupted_write(results_directory, monkeypatch, write_count):
    write_bytes, calls = outputs.write_bytes, iter(range(write_count))

    def write_until_interrupted(*arguments, **options):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        write_bytes(*arguments, **options)

    monkeypatch.setattr(outputs, "write_bytes", write_until_interrupted)
    with pytest.raises(KeyboardInterrupt):
        hushwave.study(OTHER_SWEEPS, results_directory)
    monkeypatch.setattr(outputs, "write_bytes", write_bytes)
    hushwave.study(OTHER_SWEEPS, results_directory)
    assert {path.stem for path in (results_directory / "figures").iterdir()} == {"sweep-new"}
