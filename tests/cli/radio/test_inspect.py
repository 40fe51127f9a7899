import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread
from scipy.signal import resample_poly

import hushwave
from hushwave.channels.channel import complex_normal
from hushwave.channels.impairments import Impairments
from hushwave.link.bare import send_bare
from hushwave.recordings import write_recording
from tests.link.air import sent


@pytest.mark.parametrize(
    ("rate", "count", "first", "offset_hz"),
    [(6, 20, 211, -35_100), (12, 20, 194, -34_900), (24, 19, 203, -35_000)],
)
def test_real_wifi_gives_the_figures_of_a_plain_correlation(run, outside_data, rate, count, first, offset_hz):
    done = run("inspect --sample-rate 20M --json", outside_data / f"captures/dot11a_{rate}mbps.ci16")
    found = json.loads(done.out)["preambles"]
    assert (len(found), found[0]["start"]) == (count, first)
    assert np.median([each["cfo_hz"] for each in found]) == pytest.approx(offset_hz, abs=200)
    assert {(each["kind"], each["wifi"]) for each in found} == {("other", True)}


def test_real_wifis_signal_field_is_equalised_to_bpsk(outside_data):
    points = hushwave.inspect(outside_data / "captures/dot11a_6mbps.ci16").constellation
    assert len(points) == 20 * 52
    assert np.median(abs(points - np.sign(points.real))) < 0.1


def test_levels_and_preambles_are_those_that_were_put_in(run):
    clean = 0.1 * np.concatenate([sent(b"", repair=0), send_bare(np.exp(1j * np.arange(99) ** 2)[None])])
    heard = Impairments(snr_db=20, dc_db=-10, carrier_offset=-1.6).apply(clean)
    write_recording("air", heard, sample_rate=2e6, for_radio=False)
    found = json.loads(run("inspect air --json").out)
    assert (found["samples"], found["sample_rate"], found["clipped"]) == (len(clean), 2e6, 0)
    assert (found["level_dbfs"], found["dc_dbfs"]) == pytest.approx((-20, -30), abs=0.2)
    seen = [(each["start"], each["kind"], each["transfer"]) for each in found["preambles"]]
    assert seen == [(192, "hushwave", "aaaaaaaa"), (len(sent(b"", repair=0)) + 192, "bare", None)]
    for each in found["preambles"]:
        assert each["cfo_hz"] == pytest.approx(-50_000, abs=30)
        assert each["snr_db"] == pytest.approx(20, abs=2)
    assert "2 preambles, median carrier offset -1.600 subcarriers" in run("inspect air").out


def test_positions_are_in_the_recordings_own_samples(run):
    write_recording("air", Impairments(carrier_offset=2).apply(sent(b"")), sample_rate=8e6, bandwidth=2e6)
    second = json.loads(run("inspect air --json").out)["preambles"][1]
    assert (second["start"], second["cfo_hz"]) == pytest.approx(
        (4 * (len(sent(b"", repair=0)) + 192), 62_500), abs=2
    )


def test_clipping_is_measured_and_warned_of(run):
    write_recording("air.cf32", Impairments(clipped=0.2).apply(sent(b"")))
    done = run("inspect air.cf32 --json")
    assert json.loads(done.out)["clipped"] == pytest.approx(0.2, abs=0.02)
    assert "heavily clipped" in done.err


def test_the_spectrogram_of_a_long_recording_shows_a_tone_where_and_when_it_is():
    samples = np.exp(2j * np.pi * -0.25 * np.arange(1 << 20)) * (np.arange(1 << 20) >= 1 << 19)
    rows = hushwave.inspect(samples).spectrogram
    assert rows.sum(axis=1) == pytest.approx(np.repeat([0, 1], 512), abs=1e-3)
    assert rows[-1].argmax() == 64


def test_anything_can_be_plotted(run, rng):
    for samples in (sent(b""), complex_normal(rng, (3000,)), np.zeros(5, np.complex64)):
        samples.tofile("air.cf32")
        assert run("inspect air.cf32 --plot air.png --force").status == 0
        assert imread("air.png").std() > 0.01
    assert run("inspect air.cf32 --plot air.jpeg").status == 2
    assert not Path("air.jpeg").exists()


def test_an_inspection_shows_itself_briefly_and_as_a_table():
    found = hushwave.inspect(sent(b""), sample_rate=2e6)
    assert len(repr(found)) < 100
    assert [row["index"] for row in found.rows()] == list(range(len(found.preambles)))
    assert found._repr_html_().count("<td>aaaaaaaa</td>") == len(found.preambles) > 0
    assert found.plot(width=3.5).get_figwidth() == 3.5


@pytest.mark.parametrize(
    "argument", [{"format": "cu8"}, {"offset": 1e3}, {"sample_rate": "2M"}, {"sample_rate": 0}]
)
def test_an_argument_that_cannot_act_on_an_array_is_refused(argument):
    with pytest.raises(hushwave.UsageError):
        hushwave.inspect(np.ones(9, complex), **argument)


def test_tones_are_named_only_as_they_lie_beside_the_signal_that_was_found(run):
    key = hushwave.Key.generate()
    key.write("my.key")
    wide = resample_poly(np.r_[np.zeros(30_000), hushwave.send(bytes(3000), key)], 4, 1)
    turns = 2j * np.pi * np.arange(len(wide))
    air = wide * np.exp(0.25 * turns) + 2 * np.exp(0.27 * turns) + 3 * np.exp(-0.3 * turns)
    (air + 0.2 * complex_normal(np.random.default_rng(0), air.shape)).astype("<c8").tofile("air.cf32")
    for command, hertz in [("inspect", 2160e3), ("receive --key my.key -o copy", 160e3)]:
        done = run(f"{command} air.cf32 --sample-rate 8M")
        tones = re.findall(r"a tone at (\S+) Hz", done.out + done.err)
        assert [float(tone.replace(",", "")) for tone in tones] == [pytest.approx(hertz, abs=500)]


def test_a_report_that_nobody_reads_is_a_failure(tmp_path):
    write_recording(tmp_path / "a.cf32", np.ones(100))
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = [Path(sys.executable).with_name("hushwave"), "inspect", "a.cf32", "--json"]
    result = subprocess.run(command, cwd=tmp_path, stdout=write_end, stderr=subprocess.PIPE)
    os.close(write_end)
    assert result.returncode == 1
    assert b"the standard output: Broken pipe" in result.stderr
