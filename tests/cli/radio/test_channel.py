import io
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import hushwave
from hushwave.channels.channel import complex_normal
from hushwave.channels.impairments import Impairments
from hushwave.recordings import open_recording, write_recording

SAMPLES = complex_normal(np.random.default_rng(1), (150_000,))


@pytest.fixture(autouse=True)
def _recording(tmp_path):
    write_recording(tmp_path / "in.sigmf", SAMPLES, sample_rate=2e6)


def test_the_command_is_the_library_with_options_over_the_preset(run):
    assert run("channel in.sigmf -o out.sigmf --preset harsh --snr 25 --drop 0 --seed 5").status == 0
    recording = open_recording("out.sigmf")
    expected = Impairments.preset("harsh", snr_db=25, drop=0).apply(SAMPLES / 4, seed=5)
    assert recording.sample_rate == 2e6
    assert np.array_equal(recording.read(), expected)


def test_an_offset_in_hertz_is_the_same_at_any_bandwidth(run):
    run("channel in.sigmf -o out.cf32 --cfo -50k --bandwidth 0.5M")
    expected = SAMPLES / 4 * np.exp(-2j * np.pi * 0.025 * np.arange(len(SAMPLES)))
    assert np.allclose(open_recording("out.cf32").read(), expected, atol=1e-5)


def test_hertz_and_the_recordings_rate_reach_the_paths_and_tones(run):
    line = "--sample-rate 250k --profile ETU --doppler-hz 42 --tone-hz 50k --tone-hz -1k --tone-db 3"
    assert run(f"channel in.sigmf -o out.cf32 {line}").status == 0
    chosen = Impairments(profile="etu", bandwidth=250e3, doppler=0.010752, tones=[12.8, -0.256], tone_db=3)
    assert np.allclose(open_recording("out.cf32").read(), chosen.apply(SAMPLES / 4), atol=1e-4)


def test_the_stored_bandwidth_scales_the_impairments_and_is_passed_on(run):
    write_recording("wide.sigmf", SAMPLES[:9000], sample_rate=8e6, bandwidth=2e6)
    run("channel wide.sigmf -o out.sigmf --carrier-offset 4")
    before, after = open_recording("wide.sigmf").read(), open_recording("out.sigmf")
    assert (after.sample_rate, after.bandwidth) == (8e6, 2e6)
    assert np.allclose(after.read(), before * np.exp(2j * np.pi / 64 * np.arange(len(before))), atol=1e-5)


def test_a_pipe_that_is_closed_early_is_a_failure(tmp_path):
    line = [Path(sys.executable).with_name("hushwave"), "channel", "in.sigmf", "-o", "-", "--snr", "9"]
    with subprocess.Popen(line, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert len(process.stdout.read(8)) == 8
        process.stdout.close()
        assert b"error: the standard output was closed before" in process.stderr.read()
        assert process.wait() == 1


def test_a_truncated_input_is_impaired_and_is_a_failure(run):
    write_recording("a.wav", SAMPLES[:1000], for_radio=False)
    os.truncate("a.wav", 44 + 4 * 600)
    outcome = run("channel a.wav -o b.wav --snr 9")
    assert outcome.status == 1
    assert "400 samples of a.wav could not be read" in outcome.err
    assert len(open_recording("b.wav").read()) == 600


def test_a_named_pipe_that_is_closed_early_is_a_failure(run):
    os.mkfifo("radio")
    threading.Thread(target=lambda: Path("radio").open("rb").close(), daemon=True).start()
    outcome = run("channel in.sigmf -o radio --snr 9")
    assert outcome.status == 1
    assert "radio was closed before" in outcome.err


@pytest.mark.parametrize(
    ("name", "layout", "options"),
    [
        ("a.sigmf", {"sample_rate": 8e6, "bandwidth": 2e6, "offset": 1e6}, ""),
        ("a.sigmf", {"sample_rate": 2.4e6, "bandwidth": 2e6}, ""),
        ("a.cf32", {"sample_rate": 8e6, "bandwidth": 2e6}, "--sample-rate 8M --bandwidth 2M"),
        ("a.wav", {"sample_rate": 8e6, "bandwidth": 2e6}, "--bandwidth 2M"),
        ("a.wav", {"sample_rate": 16e3, "bandwidth": 2700, "offset": 5e3, "audio": True}, "--offset 5k"),
    ],
)
def test_the_receiver_measures_the_snr_that_was_requested(run, name, layout, options):
    write_recording(name, hushwave.send(bytes(100), hushwave.Key(bytes(32))), for_radio=False, **layout)
    outcome = run(f"channel {name} -o out-{name} --snr 10 {options}")
    assert outcome.status == 0
    assert "pass --bandwidth" not in outcome.err
    tuning = {key: value for key, value in layout.items() if key != "audio"}
    snrs = [preamble.snr_db for preamble in hushwave.inspect(f"out-{name}", **tuning).preambles]
    assert np.mean(snrs) == pytest.approx(10, abs=0.7)


def test_an_unknown_bandwidth_is_noted(run):
    write_recording("a.wav", SAMPLES[:1000], sample_rate=8e6, bandwidth=2e6)
    assert "pass --bandwidth" in run("channel a.wav -o b.wav --snr 10").err


def test_raw_audio_keeps_its_format_and_iq_does_not_become_audio(run):
    write_recording("a.ri16", SAMPLES[:2700], sample_rate=8000)
    assert run("channel a.ri16 --sample-rate 8k -o b.raw --snr 10").status == 0
    assert Path("b.raw").stat().st_size == Path("a.ri16").stat().st_size
    assert "ri16 is mono audio, but" in run("channel in.sigmf -o c.ri16 --snr 10").err


@pytest.mark.parametrize("bandwidth", ["2M", "250k"])
def test_integer_output_leaves_room_for_strong_noise_and_is_not_padded(run, bandwidth):
    run(f"channel in.sigmf -o out.ci8 --snr -20 --bandwidth {bandwidth}")
    received = open_recording("out.ci8").read()
    assert len(received) == len(SAMPLES)
    assert received.std() == pytest.approx(0.25, rel=0.01)


def test_a_device_takes_the_format_of_the_input(run):
    assert run("channel in.sigmf --mirror -o", os.devnull).status == 0


def test_a_pipe_goes_in_and_out_in_one_format(run, monkeypatch):
    stdout = io.TextIOWrapper(io.BytesIO())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SAMPLES.tobytes())))
    with monkeypatch.context() as patch:
        patch.setattr("sys.stdout", stdout)
        assert run("channel - -o - --format cf32 --mirror").status == 0
    assert np.array_equal(np.frombuffer(stdout.buffer.getvalue(), np.complex64), SAMPLES.conj())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("in.sigmf -o out.cf32", "no impairment"),
        ("in.sigmf -o in.sigmf --snr 3", "an input of this command"),
        ("gone.cf32 -o out.cf32 --snr 3", "no recording"),
        ("in.sigmf -o out.cf32 --snr nan", "finite"),
        ("in.sigmf -o out.cf32 --clipped 1", "--clipped: "),
        ("in.sigmf -o out.cf32 --iq-phase 90", "--iq-phase: "),
        ("in.sigmf -o out.cf32 --cfo 3M", "--cfo, in subcarriers: "),
        ("in.sigmf -o out.cf32 --cfo 3k --carrier-offset 1", "--cfo takes the place of --carrier-offset"),
        ("in.sigmf -o out.cf32 --profile eve", "--profile: input should be 'epa', 'eva' or 'etu'"),
        ("in.sigmf -o out.cf32 --tone nan", "--tone: "),
        ("in.sigmf -o out.cf32 --tone-hz 1.1M", "outside the recording"),
        ("in.sigmf -o out.cf32 --snr 3 --burst-db 10", "--burst-db has no effect without --bursts"),
        ("in.sigmf -o out.cf32 --gain-step-at 10", "--gain-step-at has no effect without --gain-step"),
        ("in.sigmf -o out.cf32 --drop 9 --drop-at 150000", "--drop-at: sample 150,000 is past the end"),
        ("in.sigmf -o out.cf32 --drop 150000", "hint: set --drop lower"),
        ("in.sigmf -o in.sigmf --snr 3 --force", "input"),
        ("in.sigmf -o out.cf32 --snr 3 --sample-rate 2,4M", "2.4M"),
        ("in.sigmf -o out.wav --snr 3 --output-format ci8", "cannot hold ci8"),
    ],
)
def test_wrong_usage_is_explained_and_leaves_no_file(run, tmp_path, line, message):
    outcome = run(f"channel {line}")
    assert outcome.status == 2
    assert message in outcome.err
    assert [path.name for path in tmp_path.iterdir()] == ["in.sigmf"]


def test_a_wav_stays_a_wav_where_the_name_does_not_say(run):
    write_recording("in.wav", SAMPLES, sample_rate=3e6)
    run("channel in.wav -o out.bin --snr 20")
    assert open_recording("out.bin", "wav").sample_rate == 3e6


def test_a_click_does_not_set_the_level_of_the_noise():
    clicked = SAMPLES.copy()
    clicked[70_000] = 120
    noise = Impairments(snr_db=20).apply(clicked) - clicked
    assert np.var(noise) == pytest.approx(0.011, rel=0.05)


@pytest.mark.parametrize("size", [5, 9000])
def test_harsh_drops_less_of_a_short_message_and_says_so(run, size):
    key = hushwave.Key.generate()
    write_recording("short.cf32", sent := hushwave.send(bytes(size), key))
    assert "so the preset drops" in run("channel short.cf32 -o out.cf32 --preset harsh --snr 25").err
    heard = open_recording("out.cf32").read()
    assert len(heard) == pytest.approx(0.9 * len(sent), rel=0.01)
    assert hushwave.receive(heard, key) == bytes(size)
