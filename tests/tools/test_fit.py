import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import signal

import hushwave
from hushwave.channels.channel import complex_normal
from hushwave.channels.named import as_channel
from hushwave.schemes.modelfile import ModelFile


def saleh(x):
    """With a filter on each side. It is not a polynomial."""
    u = signal.lfilter([1, 0.08j], 1, x)
    power = np.abs(u) ** 2
    return signal.lfilter(
        [1, -0.2, 0.05j], 1, u / (1 + 0.05 * power) * np.exp(0.1j * power / (1 + 0.2 * power))
    )


def error_db(found, expected):
    return 10 * np.log10(np.sum(np.abs(found - expected) ** 2) / np.sum(np.abs(expected) ** 2))


def waveform(rng, samples=6000):
    return signal.resample(complex_normal(rng, (samples // 3,)), samples) * np.exp(0.6j * np.arange(samples))


@pytest.fixture(scope="module")
def twin():
    sent = waveform(np.random.default_rng(1))
    return hushwave.fit(1e-3 * sent, 500j * saleh(sent))


def test_a_real_amplifier_is_predicted_on_a_part_that_the_fit_never_saw(outside_data):
    train_sent, train_heard, sent, heard = (
        np.fromfile(outside_data / f"amplifier/{part}-{role}.cf32", np.complex64)
        for part in ("train", "test")
        for role in ("sent", "heard")
    )
    twin = hushwave.fit(train_sent[:20_000], train_heard[:20_000])
    assert error_db(twin.predict(sent), heard) < -38
    assert twin.error_db == pytest.approx(error_db(twin.predict(sent), heard), abs=1.5)


def test_predictions_are_in_the_recordings_own_scale_at_any_length(twin, rng):
    fresh = waveform(rng, 36_000)
    assert error_db(twin.predict(1e-3 * fresh), 500j * saleh(fresh)) < -38


@pytest.mark.parametrize("delay", [-300, 41.4])
def test_delay_gain_and_frequency_are_found_and_the_noise_is_measured(rng, delay):
    sent = complex_normal(rng, (6000,))
    clean = (sent - 0.03 * sent * np.abs(sent) ** 2) * np.exp(1j * np.radians(2) * rng.normal(size=6000))
    late = np.fft.ifft(np.fft.fft(clean) * np.exp(-2j * np.pi * delay * np.fft.fftfreq(6000)))
    heard = 0.01 * (late + complex_normal(rng, (6000,), 1e-3)) * np.exp(2j * np.pi * 0.0321 * np.arange(6000))
    (found,) = hushwave.fit(sent, heard).rows()
    assert (found["delay"], found["frequency_offset"]) == pytest.approx((delay, 0.0321), rel=1e-4)
    assert found["gain_db"] == pytest.approx(20 * np.log10(0.0094), abs=0.1)
    assert found["noise_db"] == pytest.approx(-29.5, abs=1)
    assert found["phase_noise_degrees"] == pytest.approx(2, abs=0.2)


def test_a_delay_and_an_offset_are_told_from_the_devices_own_memory_and_phase(rng):
    def device(x):
        return saleh(signal.lfilter([1, 0.5], 1, x) / 1.5)

    sent, fresh = waveform(rng), waveform(rng)
    twin = hushwave.fit(sent, np.roll(device(sent), 137) * np.exp(2j * np.pi * 0.0013 * np.arange(6000)))
    assert twin.delay == 137
    assert error_db(twin.predict(fresh)[50:], device(fresh)[50:]) < -35


def test_the_twin_is_a_channel_in_a_file_and_passes_a_gradient(twin, tmp_path, rng):
    twin.save(tmp_path / "PA.safetensors")
    x = complex_normal(rng, (20, 48))
    tensor = torch.tensor(x, requires_grad=True)
    heard = as_channel(tmp_path / "PA.safetensors").draw(x.shape, np.inf, rng).apply(tensor)
    heard.real.sum().backward()
    assert error_db(heard.detach().numpy(), twin.distort(x)) < -35
    assert -30 < error_db(twin.distort(x), x) < -15
    assert tensor.grad.real.mean() == pytest.approx(1, abs=0.15)
    rate = hushwave.ber("qam-2", channel=str(tmp_path / "PA.safetensors"), snr=7, eve=False).bob[0].bits.rate
    assert 0.011 < rate < 0.02


def test_a_forged_twin_or_a_model_is_no_channel(twin, tmp_path):
    twin.save(path := tmp_path / "t.safetensors")
    stored = ModelFile.read(path)
    for change, message in [
        ({"settings": stored.settings | {"samples_per_symbol": 1e9}}, "samples_per_symbol"),
        ({"tensors": {}}, "tensors"),
        ({"scheme": "veil"}, "a model, not a channel"),
    ]:
        replace(stored, **change).write(path, force=True)
        with pytest.raises(hushwave.UsageError, match=message):
            as_channel(path)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: x[:-1], "different lengths"),
        (lambda x: x[:99], "fewer"),
        (lambda x: x[::-1], "does not follow"),
        (lambda x: x.conj(), "does not follow"),
        (lambda x: x.real, "complex"),
        (lambda x: 0 * x, "no signal"),
        (lambda x: np.append(x[1:], np.nan), "NaN"),
        (lambda x: x * (np.arange(6000) // 100 != 20), "dropout .* 1,9.. and 2,1.."),
        (lambda x: x + 1e4 * (np.arange(6000) == 1500), "sample 1,500 is a spike"),
        (lambda x: x * (np.arange(6000) < 4000), "does not hold at the end"),
    ],
)
def test_bad_recordings_are_refused(rng, spoil, message):
    sent = waveform(rng)
    with pytest.raises(hushwave.HushwaveError, match=message):
        hushwave.fit(sent, spoil(sent))


def sample_tones(frequencies, amplitudes, times):
    return np.exp(2j * np.pi * np.outer(times, frequencies)) @ amplitudes


@pytest.mark.parametrize(("ppm", "frequency_offset"), [(125, 0), (-600, 0.02)])
def test_a_clock_offset_is_measured_and_corrected(rng, ppm, frequency_offset):
    tones, indices = (rng.uniform(-0.1, 0.3, 400), complex_normal(rng, (400,), 1 / 400)), np.arange(1400)
    sent, late = sample_tones(*tones, indices), sample_tones(*tones, indices / (1 + ppm * 1e-6) - 20)
    twin = hushwave.fit(
        sent, late * (1 - 0.02 * abs(late) ** 2) * np.exp(2j * np.pi * frequency_offset * indices)
    )
    assert twin.error_db < -45
    assert (twin.clock_offset_ppm, twin.delay) == pytest.approx((ppm, 20), rel=0.01)


@pytest.mark.parametrize(
    ("make_drive", "cause"),
    [
        (lambda x: x.real + 0j, "real-valued"),
        (lambda x: 0.1 + x.real * (1 + 1j), "real-valued"),
        (lambda x: x.real * np.exp(0.5j * np.arange(len(x))), "real-valued"),
        (lambda x: np.convolve(x.real, [1, 1j], "same"), "real-valued"),
        (lambda x: np.convolve(x.real, [1, 0.6j, 0.3], "same") * 1j ** np.arange(len(x)), "real-valued"),
        (lambda x: x / abs(x), "constant envelope"),
        (lambda x: x / abs(x) * (x.real > 0), "constant envelope"),
        (lambda x: signal.resample(x[:40], len(x)), "too narrowband"),
        (lambda x: np.tile(x[:16], 75), "too repetitive"),
    ],
)
def test_a_drive_that_cannot_identify_the_model_is_refused(rng, make_drive, cause):
    sent = make_drive(complex_normal(rng, (1200,)))
    with pytest.raises(hushwave.HushwaveError, match=f"the sent recording .*{cause}"):
        hushwave.fit(sent, saleh(sent))


@pytest.mark.parametrize(
    ("impair", "cause"),
    [
        (lambda y: y.real + 0j, "heard recording is real-valued"),
        (lambda y: y.real.clip(-1.2, 1.2) + 1j * y.imag.clip(-1.2, 1.2), "clipped"),
        (lambda y: y * (1 + 0.3 * (np.arange(1200) > 500)), "changes during the recordings"),
        (lambda y: y + 0.7 * np.roll(y, 100), "explains too little"),
    ],
)
def test_a_capture_that_would_give_a_wrong_twin_is_refused(rng, impair, cause):
    sent = complex_normal(rng, (1200,))
    with pytest.raises(hushwave.HushwaveError, match=cause):
        hushwave.fit(sent, impair(sent))


def test_a_saturated_amplifier_in_8_bits_is_not_taken_for_a_clipped_receiver(rng):
    sent = complex_normal(rng, (1200,), 2)
    assert hushwave.fit(sent, np.round(100 * sent / (1 + abs(sent) ** 4) ** 0.25)).error_db < -35


def test_a_row_above_the_twins_noise_floor_has_the_snr_that_was_reached(twin):
    noisy = replace(twin, measured=twin.measured.model_copy(update={"noise": 0.01}))
    curve = hushwave.ber("qam-2", channel=noisy, snr=[10, 40], eve=False, max_bits=1).bob
    assert [point.snr_db for point in curve] == [10, 20]


def test_the_command_trims_a_longer_capture_and_never_replaces_its_input(run, rng):
    sent = complex_normal(rng, (1500,))
    sent.tofile("tx.cf32")
    np.pad(2 * sent, (700, 90)).tofile("rx.cf32")
    assert "--trim" in run("fit tx.cf32 rx.cf32 -o t.safetensors").err
    assert run("fit tx.cf32 rx.cf32 -o rx.cf32 --trim --force").status == 2
    done = run("fit tx.cf32 rx.cf32 -o t.safetensors --trim --json --plot t.png")
    assert json.loads(done.out)["delay"] == 700
    assert Path("t.png").exists()
    assert np.allclose(as_channel("t.safetensors").predict(sent), 2 * sent, atol=1e-3)


@pytest.mark.parametrize("name", ["amplifier", "Optical", "twin.npy", "twin.py"])
def test_a_twin_gets_no_name_that_means_another_channel(run, twin, name):
    assert "would not open a twin" in run(f"fit tx.cf32 rx.cf32 -o {name}").err
    with pytest.raises(hushwave.UsageError, match="would not open a twin"):
        twin.save(name)
    with pytest.raises(hushwave.UsageError, match="path must be"):
        twin.save(3)


@pytest.mark.filterwarnings("ignore::hushwave.HushwaveWarning")
def test_a_recording_with_unread_samples_is_refused(tmp_path, rng):
    sent = waveform(rng).astype(np.complex64)
    (tmp_path / "sent.cf32").write_bytes(sent.tobytes())
    (tmp_path / "received.cf32").write_bytes(saleh(sent).astype(np.complex64).tobytes()[:-3])
    with pytest.raises(hushwave.HushwaveError, match=r"received.cf32 is damaged: at least 1 of its samples"):
        hushwave.fit(tmp_path / "sent.cf32", tmp_path / "received.cf32")
