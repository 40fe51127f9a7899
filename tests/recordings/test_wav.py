import os
import struct

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import wavfile

from hushwave.errors import HushwaveError, HushwaveWarning
from hushwave.recordings import open_recording, write_recording
from hushwave.recordings.formats import sample_format
from hushwave.recordings.wav_header import wav_header

PAIRS = np.random.default_rng(1).integers(-100, 100, (1000, 2)) / 128
SAMPLES = PAIRS @ [1, 1j]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("wav") / "a.wav"


def plain_wav(path):
    """With the classic header of 44 bytes."""
    wavfile.write(path, 2_400_000, (PAIRS * 32768).astype(np.int16))
    return path.read_bytes()


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "FLOAT"])
def test_every_common_kind_gives_the_same_samples(path, container, subtype):
    soundfile.write(path, PAIRS, 2_400_000, subtype, format=container)
    recording = open_recording(path)
    assert recording.sample_rate == 2.4e6
    assert np.array_equal(recording.read(), SAMPLES)


@pytest.mark.parametrize(("format", "scale", "zero"), [(None, 32768, 0), ("cu8", 128, 128), ("cf32", 1, 0)])
def test_scipy_reads_what_we_write(path, format, scale, zero):
    written = write_recording(path, 4 * SAMPLES, format, 8e6, force=True)
    rate, pairs = wavfile.read(path)
    assert (rate, len(pairs)) == (8e6, written.samples)
    assert np.array_equal(pairs[:1000], PAIRS * scale + zero)


def test_libsndfile_reads_our_header_for_more_than_four_gibibytes(tmp_path):
    header = wav_header(sample_format("ci16"), 2e7, 5 << 30, is_rf64=True)
    (tmp_path / "a.wav").write_bytes(header)
    os.truncate(tmp_path / "a.wav", len(header) + (5 << 30))  # sparse: it takes no space
    info = soundfile.info(tmp_path / "a.wav")
    (tmp_path / "a.wav").unlink()
    assert (info.format, info.frames) == ("RF64", 5 << 28)


@pytest.mark.parametrize("declared", [0, 400, 4000, 0x7FFF_FFFF, 0xFFFF_FFFF])
def test_an_interrupted_recording_gives_all_that_is_there(path, declared):
    content = bytearray(plain_wav(path)[:-401])
    struct.pack_into("<I", content, 4, min(declared + 36, 0xFFFF_FFFF))
    struct.pack_into("<I", content, 40, declared)
    path.write_bytes(content)
    with pytest.warns(HushwaveWarning, match="^101 samples" if declared == 4000 else "^1 sample of"):
        assert np.array_equal(open_recording(path).read(), SAMPLES[:899])


def test_a_chunk_after_the_samples_is_not_read_as_samples(path):
    content = bytearray(plain_wav(path) + b"auxi" + struct.pack("<I", 8) + b"12345678")
    struct.pack_into("<I", content, 4, len(content) - 8)
    path.write_bytes(content)
    assert np.array_equal(open_recording(path).read(), SAMPLES)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "ULAW", "ALAW"])
def test_a_wav_comes_through_a_pipe(path, monkeypatch, subtype):
    soundfile.write(path, PAIRS, 48_000, subtype)
    out, into = os.pipe()
    os.write(into, path.read_bytes())
    os.close(into)
    with os.fdopen(out) as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        assert np.array_equal(open_recording("-", "wav").read(), soundfile.read(path)[0] @ [1, 1j])


def test_three_channels_are_neither_i_and_q_nor_audio(path):
    soundfile.write(path, np.zeros((10, 3)), 48_000)
    with pytest.raises(HushwaveError, match="3 channels"):
        open_recording(path)


@pytest.mark.filterwarnings("ignore::hushwave.errors.HushwaveWarning")
@given(st.integers(0, 44), st.binary(min_size=1, max_size=4), st.integers(0, 5000))
def test_a_damaged_header_gives_finite_samples_or_a_clear_error(path, start, damage, length):
    content = plain_wav(path)
    path.write_bytes((content[:start] + damage + content[start + len(damage) :])[:length])
    try:
        samples = open_recording(path).read()
    except HushwaveError:
        return
    assert np.isfinite(samples).all()


@pytest.mark.parametrize(("container", "sizes"), [("WAV", slice(40, 44)), ("RF64", slice(20, 44))])
def test_a_header_that_counts_no_samples_gives_them_all(path, container, sizes):
    soundfile.write(path, PAIRS, 2_400_000, "PCM_16", format=container)
    content = bytearray(path.read_bytes())
    content[sizes] = bytes(len(content[sizes]))
    path.write_bytes(content)
    assert np.array_equal(open_recording(path).read(), SAMPLES)


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "ULAW"])
@pytest.mark.parametrize("counted", [0, 100])
def test_a_stale_header_hides_no_sample_of_any_width(path, container, subtype, counted):
    soundfile.write(path, PAIRS, 48_000, subtype, format=container)
    whole, expected = path.read_bytes(), soundfile.read(path)[0] @ [1, 1j]
    soundfile.write(path, PAIRS[:counted], 48_000, subtype, format=container)
    early = path.read_bytes()
    path.write_bytes(early + whole[len(early) :])
    assert np.array_equal(open_recording(path).read(), expected)


def test_the_wav_of_a_killed_hackrf_transfer_has_no_rate_and_all_its_samples(path):
    header = struct.pack("<4sI4s4sIHHIIHH4sI", b"RIFF", 0, b"WAVE", b"fmt ", 16, 1, 2, 0, 0, 2, 8, b"data", 0)
    path.write_bytes(header + (PAIRS * 128 + 128).astype(np.uint8).tobytes())
    assert open_recording(path).sample_rate is None
    assert np.array_equal(open_recording(path, sample_rate=8e6).read(), SAMPLES)


@pytest.mark.parametrize(("name", "subtype"), [("шум ü.wav", "IMA_ADPCM"), ("шум ü.flac", "PCM_16")])
def test_libsndfile_is_never_given_a_name_to_encode(tmp_path, monkeypatch, name, subtype):
    soundfile.write(tmp_path / name, PAIRS, 48_000, subtype)
    expected, given, real = soundfile.read(tmp_path / name)[0] @ [1, 1j], [], soundfile.SoundFile.__init__
    monkeypatch.setattr(
        soundfile.SoundFile, "__init__", lambda self, file: given.append(file) or real(self, file)
    )
    assert np.array_equal(open_recording(tmp_path / name).read(), expected)
    assert given
    assert all(hasattr(file, "read") for file in given)
