import csv
import json
from pathlib import Path
from unittest.mock import Mock

import pytest

from hushwave.attacks.information.meter import InformationMeter


def test_the_table_json_and_csv_agree(run):
    command = "leakage qam-2 --eve-snr=-3 --bob-snr 30"
    (result,) = json.loads(run(f"{command} --json --plot curves.svg").out)
    (row,) = csv.DictReader(run(f"{command} --csv").out.splitlines())
    assert result["points"][0]["secrecy_bits"] == float(row["secrecy_bits"]) == pytest.approx(96)
    assert run(command).out.splitlines()[2].split() == [
        "-3.00",
        "0.00",
        "0.00",
        "96.00",
        "30.00",
        "96.00",
        "96.00",
    ]
    assert Path("curves.svg").stat().st_size


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("paper viel-4", "did you mean 'veil-4'"),
        ("paper --json --csv", "not both"),
        ("paper --plot-width 3", "needs --plot"),
        ("paper --plot curves.gif", "plot format"),
        ("paper --eve-snr loud", "not an SNR range"),
    ],
)
def test_wrong_usage_is_refused_before_any_work(run, arguments, words):
    result = run(f"leakage {arguments}")
    assert (result.status, result.out) == (2, "")
    assert words in result.err


def test_ctrl_c_prints_the_points_so_far(run, monkeypatch):
    monkeypatch.setattr(InformationMeter, "bob", Mock(side_effect=[10.0, 20.0, KeyboardInterrupt]))
    outcome = run("leakage qam-2 --eve-snr 0:30:10")
    heading, _, *rows, footer = outcome.out.splitlines()
    assert (outcome.status, [row.split()[5] for row in rows]) == (130, ["10.00", "20.00"])
    assert heading.startswith("qam-2 on awgn")
    assert footer.startswith("Interrupted")
