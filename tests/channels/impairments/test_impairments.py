from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import resample_poly
from scipy.special import j0

from hushwave.channels.channel import complex_normal
from hushwave.channels.impairments import Impairments
from hushwave.channels.impairments.extent import measure_signal
from hushwave.errors import HushwaveError, UsageError

COUNT = 200_000
TIME = np.arange(COUNT)
ONES = np.ones(COUNT, np.complex64)
GAUSSIAN = complex_normal(np.random.default_rng(1), (COUNT,))


def level_db(samples):
    return 10 * np.log10(np.mean(np.abs(samples.astype(np.complex128)) ** 2))


def tone(frequency, time=TIME):
    return np.exp(2j * np.pi * frequency * time)


def test_no_impairment_changes_nothing_and_the_input_is_never_touched():
    samples = GAUSSIAN.copy()
    assert (Impairments().apply(samples) == GAUSSIAN).all()
    Impairments(snr_db=0, mirror=True).apply(samples)
    assert (samples == GAUSSIAN).all()


@pytest.mark.parametrize("scale", [1e-4, 1, 4000])
@pytest.mark.parametrize("silence", [0, 0.01])
def test_silence_does_not_count_as_signal(scale, silence):
    padding = np.full(150_001, silence)
    samples = (scale * np.concatenate([padding, GAUSSIAN, padding])).astype(np.complex64)
    noise = Impairments(snr_db=7).apply(samples) - samples
    assert level_db(scale * GAUSSIAN) - level_db(noise) == pytest.approx(7, abs=0.03)


@pytest.mark.parametrize("ppm", [100, -100, 0.5])
@pytest.mark.parametrize("subcarrier", [1, -26])
def test_a_clock_error_stretches_time_exactly(ppm, subcarrier):
    received = Impairments(clock_ppm=ppm).apply(tone(subcarrier / 64))
    assert len(received) == round(COUNT / (1 + ppm * 1e-6))
    expected = tone(subcarrier / 64 * (1 + ppm * 1e-6), np.arange(len(received)))
    assert level_db((received - expected)[500:-500]) < -60


@pytest.mark.parametrize("oversampling", [1, 4])
def test_a_carrier_offset_is_in_the_modems_subcarriers(oversampling):
    received = Impairments(carrier_offset=-4.3).apply(ONES, oversampling=oversampling)
    assert np.abs(received - tone(-4.3 / 64 / oversampling)).max() < 1e-5


def test_echoes_are_one_convolution_that_keeps_the_power_of_a_narrow_signal():
    received = Impairments(echo_span=8).apply(GAUSSIAN)
    taps = np.fft.ifft(np.fft.fft(received, 1 << 18) / np.fft.fft(GAUSSIAN, 1 << 18))[:20]
    assert np.flatnonzero(np.abs(taps) > 1e-3).tolist() == list(range(9))
    assert level_db(received - np.convolve(GAUSSIAN, taps[:9])) < -80
    assert level_db(Impairments(echo_span=8).apply(tone(0.1))) == pytest.approx(0, abs=0.02)


def test_fading_is_rayleigh_with_clarkes_correlation():
    gain = Impairments(doppler=0.1).apply(np.ones(10 * COUNT))
    assert level_db(gain) == pytest.approx(0, abs=0.15)
    assert np.mean(np.abs(gain) ** 2 < 0.1) == pytest.approx(1 - np.exp(-0.1), abs=0.01)
    assert np.abs(np.diff(gain)).max() < 0.04
    for lag in (100, 245, 390):
        assert np.mean(gain[lag:] * gain[:-lag].conj()) == pytest.approx(j0(np.pi * lag / 320), abs=0.06)


def test_phase_noise_has_its_rms_and_leaves_the_level():
    received = Impairments(phase_noise_deg=1.5).apply(ONES)
    assert np.angle(received, deg=True).std() == pytest.approx(1.5, rel=0.03)
    assert np.allclose(np.abs(received), 1)


def test_iq_imbalance_and_dc_have_their_textbook_levels():
    received = Impairments(iq_gain_db=0.5, iq_phase_deg=3, dc_db=-20).apply(tone(0.1))
    wanted, image, dc = (abs(np.mean(received * tone(-f))) ** 2 for f in (0.1, -0.1, 0))
    gain, cosine = 10 ** (0.5 / 20), np.cos(np.radians(3))
    rejection = (1 + 2 * gain * cosine + gain**2) / (1 - 2 * gain * cosine + gain**2)
    assert wanted / image == pytest.approx(rejection, rel=1e-3)
    assert dc == pytest.approx(0.01, rel=1e-3)


def test_the_stated_share_clips_even_under_dc_and_noise():
    received = Impairments(clipped=0.01, dc_db=0, snr_db=5).apply(GAUSSIAN)
    peaks = np.maximum(np.abs(received.real), np.abs(received.imag))
    assert np.mean(peaks == peaks.max()) == pytest.approx(0.01, rel=0.15)


def test_eight_bits_add_the_noise_of_their_step():
    received = Impairments(bits=8).apply(GAUSSIAN)
    assert len(np.unique(received.real)) <= 256
    assert level_db(received - GAUSSIAN) == pytest.approx(10 * np.log10((8 / 256) ** 2 / 6), abs=0.1)


@given(st.integers(0, COUNT - 1), st.integers(1, 100_000), st.integers(0, COUNT - 1))
def test_a_gain_step_and_a_drop_fall_where_asked(drop_at, drop, step_at):
    impairments = Impairments(drop=drop, drop_at=drop_at, gain_step_db=20, gain_step_at=step_at)
    stepped = np.concatenate([GAUSSIAN[:step_at], 10 * GAUSSIAN[step_at:]])
    assert np.array_equal(impairments.apply(GAUSSIAN), np.delete(stepped, slice(drop_at, drop_at + drop)))


@pytest.mark.parametrize("seed", range(4))
def test_a_random_drop_takes_signal_and_not_padding(seed):
    received = Impairments(drop=131_072).apply(np.pad(ONES, 64 * 8000), seed)
    assert np.count_nonzero(received) == COUNT - 131_072


def test_a_stream_gives_the_samples_of_the_array_however_it_is_cut(rng):
    samples = np.pad(np.tile(GAUSSIAN, 2)[:260_000], (70_000, 0))
    harsh = Impairments.preset("harsh", snr_db=25, doppler=0.01, profile="epa", tones=[3], bursts=0.1)
    chunks = np.split(samples, np.sort(rng.integers(len(samples), size=40)))
    streamed = np.concatenate(list(harsh.stream(chunks, seed=3)))
    assert np.array_equal(streamed, harsh.apply(samples, seed=3))
    assert not np.allclose(streamed, harsh.apply(samples, seed=4))


def test_an_endless_stream_is_read_only_a_little_ahead():
    def source():
        yield from [GAUSSIAN] * 12
        pytest.fail("read too far")

    assert len(next(Impairments.preset("typical").stream(source()))) > 0


def test_faults_are_named():
    with pytest.raises(HushwaveError, match="no signal"):
        Impairments(snr_db=10).apply(np.zeros(100))
    with pytest.raises(HushwaveError, match="NaN"):
        Impairments(snr_db=10).apply([1, np.nan])
    with pytest.raises(UsageError, match="did you mean 'harsh'"):
        Impairments.preset("harsch")


@pytest.mark.parametrize("setting", [{"drop": 5, "drop_at": 3000}, {"gain_step_db": 3, "gain_step_at": 3000}])
def test_a_place_past_the_end_is_refused_at_once_or_at_the_end_of_a_pipe(setting):
    with pytest.raises(UsageError, match="_at: sample 3,000 is past the end of a recording of 3,000"):
        Impairments(**setting).stream([ONES[:3000]])
    stream = Impairments(**setting).stream(
        [ONES[:3000]], signal=replace(measure_signal([ONES]), samples=None)
    )
    with pytest.raises(UsageError, match="past the end"):
        list(stream)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"tone_db": 3}, "tone_db has no effect without tones"),
        ({"burst_length": 3}, "without bursts"),
        ({"bandwidth": 1e6}, "without profile"),
        ({"profile": "etu", "bandwidth": 1e12}, "at most 250,000,000 Hz"),
        ({"tones": [33]}, "outside the recording"),
        ({"drop": COUNT}, "would leave nothing"),
    ],
)
def test_a_setting_that_cannot_act_is_refused(setting, message):
    with pytest.raises(UsageError, match=message):
        Impairments.parse(setting).apply(ONES)


def test_tones_have_their_frequencies_and_level():
    added = Impairments(tones=[7, -40], tone_db=10).apply(GAUSSIAN, oversampling=2) - GAUSSIAN
    levels = [abs(np.mean(added * tone(-subcarrier / 128))) ** 2 for subcarrier in (7, -40)]
    assert levels == pytest.approx([10, 10], rel=0.01)
    assert level_db(added) == pytest.approx(13, abs=0.05)


def test_bursts_have_their_share_length_and_level():
    added = Impairments(bursts=0.2, burst_length=50, burst_db=10).apply(ONES, oversampling=2) - ONES
    edges = np.flatnonzero(np.diff(added != 0, prepend=False, append=False))
    assert set(np.diff(edges)[:-2:2] % 100) == {0}
    assert np.mean(added != 0) == pytest.approx(0.2, rel=0.1)
    assert level_db(resample_poly(added[added != 0], 1, 2)) == pytest.approx(10, abs=0.3)


@pytest.mark.parametrize("oversampling", [4, 512])
def test_the_snr_counts_only_the_noise_in_the_signals_band(oversampling):
    signal = resample_poly(GAUSSIAN[: 2**19 // oversampling], oversampling, 1)
    noise = Impairments(snr_db=10).apply(signal, oversampling=oversampling) - signal
    assert level_db(signal) - level_db(noise) + 10 * np.log10(oversampling) == pytest.approx(10, abs=0.1)


def test_the_amplifier_distorts_as_bussgangs_integral_says_and_keeps_the_level():
    power = np.arange(0.0005, 30, 0.001)
    gain, density = (1 + (power / 10**0.3) ** 2) ** -0.25, np.exp(-power) * 0.001
    linear_share = np.sum(density * power * gain) ** 2 / np.sum(density * power * gain**2)
    received = Impairments(backoff_db=3).apply(GAUSSIAN)
    assert level_db(received) == pytest.approx(0, abs=0.03)
    distortion = received - GAUSSIAN * np.vdot(GAUSSIAN, received) / np.vdot(GAUSSIAN, GAUSSIAN)
    assert level_db(distortion) == pytest.approx(10 * np.log10(1 - linear_share), abs=0.15)


@pytest.mark.parametrize("wrong", ["12", b"12", None, 3, {}, ["1"], [[1, 2], [3]], np.ones((3, 2))])
def test_what_is_not_samples_is_refused_in_words(wrong):
    with pytest.raises(UsageError, match=r"^samples must (be an array of numbers|have one axis)"):
        Impairments().apply(wrong)
    with pytest.raises(UsageError, match=r"^samples must"):
        Impairments().stream([wrong])


def test_a_negative_seed_and_a_preset_that_is_no_name_are_refused():
    with pytest.raises(UsageError, match="seed must be 0 or more"):
        Impairments().apply([1], seed=-1)
    with pytest.raises(UsageError, match="name must be text"):
        Impairments.preset(3)
