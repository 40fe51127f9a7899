import io

import numpy as np
import pytest
import soundfile
from scipy.signal import welch

from hushwave.channels.channel import complex_normal
from hushwave.recordings import destination_like, open_recording, write_recording

WHITE = complex_normal(np.random.default_rng(1), (5400,))


@pytest.mark.parametrize("rate", [None, 8000, 44_100])
def test_audio_is_mono_and_keeps_within_the_telephone_band(tmp_path, rate):
    written = write_recording(tmp_path / "a.wav", WHITE, sample_rate=rate, audio=True)
    sound, stored_rate = soundfile.read(tmp_path / "a.wav")
    assert (sound.ndim, stored_rate, written.seconds) == (1, rate or 48_000, 2.5)
    assert abs(sound).max() < 1
    hertz, density = welch(sound, stored_rate, nperseg=stored_rate // 4)
    # What is left is the click of starting and stopping.
    assert density[(hertz < 300) | (hertz > 3000)].sum() < 2e-4 * density.sum()


@pytest.mark.parametrize(("name", "subtype"), [("a.wav", "PCM_16"), ("a.wav", "ULAW"), ("a.flac", "PCM_24")])
def test_a_mono_file_is_read_as_sound_around_1650_hz(tmp_path, name, subtype):
    soundfile.write(tmp_path / name, 0.5 * np.cos(2 * np.pi * 2000 * np.arange(8000) / 8000), 8000, subtype)
    recording = open_recording(tmp_path / name)
    expected = 0.25 * np.exp(2j * np.pi * 350 * np.arange(2700) / 2700)
    assert abs(recording.read(recording.bandwidth) - expected)[200:-200].max() < 0.01


def test_a_copy_of_sound_is_sound(tmp_path):
    write_recording(tmp_path / "a.wav", WHITE, sample_rate=8000, audio=True)
    source = open_recording(tmp_path / "a.wav")
    destination_like(source, tmp_path / "b.wav").write(source.chunks(source.bandwidth), for_radio=False)
    copy = soundfile.info(tmp_path / "b.wav")
    assert (copy.channels, copy.frames) == (1, 20_000)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.ri16", {}), ("a.raw", {"format": "ri16"}), ("a.s16", {"audio": True}), ("-", {"format": "ri16"})],
)
def test_raw_audio_is_the_samples_of_the_wav(tmp_path, monkeypatch, capsysbinary, name, options):
    monkeypatch.chdir(tmp_path)
    write_recording("a.wav", WHITE, sample_rate=8000, audio=True)
    write_recording(name, WHITE, sample_rate=8000, **options)
    content = capsysbinary.readouterr().out or (tmp_path / name).read_bytes()
    assert content == soundfile.read("a.wav", dtype="<i2")[0].tobytes()


@pytest.mark.parametrize(
    "subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"]
)
def test_every_printed_format_name_is_accepted(tmp_path, subtype):
    soundfile.write(tmp_path / "a.wav", WHITE.real / 8, 8000, subtype)
    soundfile.write(tmp_path / "a.raw", WHITE.real / 8, 8000, subtype, "LITTLE")
    name, expected = open_recording(tmp_path / "a.wav").format.name, soundfile.read(tmp_path / "a.wav")[0]
    assert np.allclose(open_recording(tmp_path / "a.wav", name).read(), expected)
    assert np.allclose(open_recording(tmp_path / "a.raw", name, 8000).read(), expected)
    write_recording(tmp_path / "b.raw", WHITE, name, 8000)
    write_recording(tmp_path / "b.wav", WHITE, "rf32", 8000)
    actual = soundfile.read(
        tmp_path / "b.raw", samplerate=8000, channels=1, subtype=subtype, endian="LITTLE"
    )[0]
    assert np.allclose(actual, soundfile.read(tmp_path / "b.wav")[0], atol=0.02)


@pytest.mark.parametrize("is_piped", [False, True])
@pytest.mark.parametrize("rate", [8000, 48_000])
@pytest.mark.parametrize("stored", ["ri16", "ci16"])
def test_s16_at_an_audio_rate_is_mono_or_iq_as_its_samples_show(
    tmp_path, monkeypatch, is_piped, rate, stored
):
    path = tmp_path / "a.raw"
    write_recording(path, np.r_[np.zeros(6000), WHITE], stored, rate, 2700, offset=1650)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    recording = open_recording("-" if is_piped else path, "s16", rate)
    assert recording.format.name == stored
    assert np.array_equal(recording.read(), open_recording(path, stored, rate).read())
