"""WAV files, built from bytes, whose lengths do not describe their samples."""

import io
import struct

import numpy as np
import pytest

from hushwave.errors import HushwaveWarning
from hushwave.recordings import open_recording

pytestmark = pytest.mark.filterwarnings("error::hushwave.errors.HushwaveWarning")

VALUES = np.random.default_rng(1).integers(-(2**15), 2**15, 4096).astype("<i2")
DATA, SAMPLES = VALUES.tobytes(), VALUES.reshape(-1, 2) @ [1, 1j] / 2**15


def make_chunk(chunk_id, content, declared=None):
    length = len(content) if declared is None else declared
    return chunk_id + struct.pack("<I", length) + content + bytes(len(content) % 2)


def make_wav(body, declared=None, rate=12_000, bits=16, before=b""):
    layout = make_chunk(b"fmt ", struct.pack("<HHIIHH", 1, 2, rate, rate * bits // 4, bits // 4, bits))
    return make_chunk(b"RIFF", b"WAVE" + before + layout + body, declared)


TRAILERS = {
    "none": b"",
    "LIST": make_chunk(b"LIST", b"INFO" + make_chunk(b"ISFT", b"a recorder\0")),
    "odd id3": make_chunk(b"id3 ", b"ID3\3\0" + bytes(6)),
    "unknown": make_chunk(b"auxi", bytes(range(35))) + make_chunk(b"xyz1", DATA),
    "ID3v1": b"TAG" + bytes(125),
    "ID3v2": b"ID3\4\0\0\0\0\1\2" + bytes(130),
}


class ShortReads(io.BytesIO):
    def readinto(self, buffer):
        return super().readinto(buffer[:1001])


@pytest.fixture(params=["file", "pipe"])
def read_wav(request, tmp_path, monkeypatch):
    def read_content(content):
        if request.param == "pipe":
            monkeypatch.setattr("sys.stdin", io.TextIOWrapper(ShortReads(content)))
            return open_recording("-", "wav").read()
        (tmp_path / "a.wav").write_bytes(content)
        return open_recording(tmp_path / "a.wav").read()

    return read_content


@pytest.mark.parametrize("separator", [b"kiwi", b"gnss"])
@pytest.mark.parametrize("riff_bytes", [None, 0, 2110, 0xFFFF_FFFF])
def test_every_data_chunk_of_a_kiwisdr_is_read(read_wav, separator, riff_bytes):
    blocks = (DATA[start : start + 2048] for start in range(0, len(DATA), 2048))
    body = b"".join(make_chunk(separator, bytes(range(10))) + make_chunk(b"data", block) for block in blocks)
    assert np.array_equal(read_wav(make_wav(body, riff_bytes)), SAMPLES)


@pytest.mark.parametrize("trailer", TRAILERS)
@pytest.mark.parametrize("declared", [0, 400, 401, len(DATA) - 4, len(DATA)])
def test_a_short_data_length_hides_no_sample_and_metadata_adds_none(read_wav, trailer, declared):
    assert np.array_equal(
        read_wav(make_wav(make_chunk(b"data", DATA, declared) + TRAILERS[trailer])), SAMPLES
    )


def test_a_stale_file_longer_than_the_trailer_search_is_read(read_wav):
    content = make_wav(make_chunk(b"data", 150 * DATA, 400) + TRAILERS["LIST"])
    assert np.array_equal(read_wav(content), np.tile(SAMPLES, 150))


def test_samples_that_resemble_a_chunk_header_are_samples(read_wav):
    data = DATA[:400] + b"abcd" + struct.pack("<I", 16) + DATA[408:]
    actual = read_wav(make_wav(make_chunk(b"data", data, 400)))
    assert np.array_equal(actual.view(np.float32) * 2**15, np.frombuffer(data, "<i2"))


@pytest.mark.parametrize("declared", [None, 0, 0x7FFF_F000])
def test_concatenated_files_stay_aligned(read_wav, declared):
    values = VALUES.astype("<i4") << 16
    content = make_wav(make_chunk(b"data", values.tobytes(), declared), declared, bits=32)
    assert np.array_equal(read_wav(3 * content), np.tile(SAMPLES, 3))


def test_a_concatenated_file_at_another_rate_is_counted(read_wav):
    body = make_chunk(b"data", DATA)
    with pytest.warns(HushwaveWarning, match="^2,048 samples .* another sample rate"):
        assert np.array_equal(read_wav(make_wav(body) + make_wav(body, rate=8000)), SAMPLES)


def test_the_samples_missing_from_a_truncated_file_are_counted(read_wav):
    with pytest.warns(HushwaveWarning, match="^76 samples .* truncated"):
        assert np.array_equal(read_wav(make_wav(make_chunk(b"data", DATA))[:-301]), SAMPLES[:-76])


@pytest.mark.parametrize("declared", [None, 0xFFFF_FFFF])
def test_the_header_of_version_0_2_is_read(read_wav, declared):
    content = make_wav(make_chunk(b"data", DATA, declared), declared, before=make_chunk(b"JUNK", bytes(28)))
    assert np.array_equal(read_wav(content), SAMPLES)
