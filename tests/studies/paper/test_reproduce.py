from functools import partial

import pytest

from hushwave.attacks import eve
from hushwave.studies.paper import reproduce
from hushwave.studies.results import StudyResult

TINY = {"block_bits": 4, "epochs": 2, "batch": 8, "test_blocks": 8}


@pytest.fixture
def tiny_experiments(monkeypatch):
    """The shipped grid, with every job cut down to almost nothing."""
    shipped = reproduce.experiments(full=False)
    smaller = {
        "seeds": [0],
        "presets": {"paper": TINY, "paper-tuned": TINY | {"population": 2, "attempts": 1, "search_bits": 64}},
        "sweeps": {
            name: table | {"snr": [10, 25], "max_bits": 400} for name, table in shipped.sweeps.items()
        },
        "audits": {name: table | {"effort": "low"} for name, table in shipped.audits.items()},
    }
    monkeypatch.setattr(reproduce, "experiments", lambda full: shipped.model_copy(update=smaller))
    monkeypatch.setattr(eve, "train_eve", partial(eve.train_eve, steps=2))
    monkeypatch.setattr("hushwave.training.recipes.single._CALIBRATION_BITS", 1024)


def test_every_claim_is_measured_and_untrained_networks_earn_none(
    run, tmp_path, performed, tiny_experiments, monkeypatch
):
    outcome = run("reproduce")
    assert outcome.status == 0
    assert outcome.out.startswith("This is the SHORT schedule")
    claims = [line for line in outcome.out.splitlines() if line[:1].isdigit()]
    assert len(claims) == 10
    assert all(" not held " in line and " 0 of 1 " in line for line in claims)

    folder = tmp_path / "reproduce-results"
    assert len(StudyResult.read(folder).failures) == outcome.err.count("failed: train") == 14
    figures = {"losses", "curves-paper", "curves-tuned", "effect-of-levels", "effect-of-keys", "values"}
    assert {path.stem for path in (folder / "figures").iterdir()} == figures
    page = (folder / "report.html").read_text()
    assert page.rindex("<h2") < page.index("Keys may repeat")

    # Without a manifest, as 0.2.0 left it, the figures still count as its own.
    (folder / "jobs" / "outputs.json").unlink()
    monkeypatch.setattr(reproduce, "write_outputs", lambda *_: None)
    assert run("reproduce").status == 0
