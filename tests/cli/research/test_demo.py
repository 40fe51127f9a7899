import re
from functools import partial
from pathlib import Path

import hushwave
from hushwave.attacks import eve
from hushwave.studies.hardware import contests
from hushwave.studies.paper import demo


def test_the_demo_writes_a_model_and_a_page_that_stands_alone(run, monkeypatch):
    # Every stage runs, but with fewer training steps for Eve, a smaller population, shorter sweeps and
    # smaller images.
    brief_eve = partial(eve.train_eve, steps=300)
    for module in (eve, demo):
        monkeypatch.setattr(module, "train_eve", brief_eve)
    monkeypatch.setattr(demo, "train", partial(demo.train, config={"population": 16}))
    for name in ("_DPI", "_PHONE_DPI"):
        monkeypatch.setattr(f"hushwave.report.page.{name}", 30)
    monkeypatch.setattr(demo, "_MOST_BITS", 2e5)
    monkeypatch.setattr(demo, "_CODED", ["veil-4", "qam-4"])
    monkeypatch.setattr(contests, "SYMBOLS", 40_000)
    done = run("demo -o shown")

    assert done.status == 0
    rows = {name: cells for name, *cells in (re.split(r"  +", line) for line in done.out.splitlines()[1:5])}
    assert [cells[2] for cells in rows.values()] == ["leaks", "no leak found", "proved", "proved"]
    assert float(rows["paper"][1]) < 0.25 < 0.49 < float(rows["paper-tuned"][1])
    assert float(rows["paper-tuned"][0]) < 1.5e-3
    assert hushwave.load("shown/paper-tuned.safetensors").block_bits == 96
    page = Path("shown/report.html").read_text()
    assert set(re.findall(r'(?:src|href)="(data:image/png|#|.)', page)) == {"data:image/png", "#"}
    assert "0 of 129,600" in page
    assert 1.4 < float(re.search(r"needs ([\d.]+) dB less than Gray QAM", page)[1]) < 1.9


def test_an_earlier_report_is_kept(run):
    Path("hushwave-demo").mkdir()
    Path("hushwave-demo/report.html").write_text("mine")
    refused = run("demo")
    assert (refused.status, Path("hushwave-demo/report.html").read_text()) == (2, "mine")
    assert "already exists" in refused.err
