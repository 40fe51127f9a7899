import io
import os
import struct
import sys
import zlib

import numpy as np
import pytest

from hushwave.channels.channel import complex_normal
from hushwave.errors import HushwaveError, HushwaveWarning, UsageError
from hushwave.recordings import open_recording, write_recording

SAMPLES = complex_normal(np.random.default_rng(1), (300_000,))


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("a.cu8", np.array([192, 64], "u1")),
        ("a.CS8", np.array([64, -64], "i1")),
        ("a.2.4.sc16", np.array([16384, -16384], "<i2")),
        ("a.cfile", np.array([0.5, -0.5], "<f4")),
        ("urh.complex16u", np.array([192, 64], "u1")),
        ("urh.complex16s", np.array([64, -64], "i1")),
        ("urh.complex32s", np.array([16384, -16384], "<i2")),
        ("satdump.f32", np.array([0.5, -0.5], "<f4")),
        ("satdump.s16", np.array([16384, -16384], "<i2")),
        ("satdump.s8", np.array([64, -64], "i1")),
        ("BBD_0001.C16", np.array([16384, -16384], "<i2")),
        ("blade.sc16q11", np.array([1024, -1024], "<i2")),
        ("gqrx_20230806_151838_428000000_200000_fc.raw", np.array([0.5, -0.5], "<f4")),
    ],
)
def test_the_extension_gives_the_format_and_a_cut_last_sample_is_reported(tmp_path, name, stored):
    (tmp_path / name).write_bytes((stored.tobytes() * 3)[:-1])
    with pytest.warns(HushwaveWarning, match="^1 sample of .* ends within a sample"):
        assert open_recording(tmp_path / name).read().tolist() == [0.5 - 0.5j] * 2


@pytest.mark.parametrize(
    ("format", "step"),
    [("ci8", 2**-7), ("cu8", 2**-7), ("ci16", 2**-15), ("ci32", 1e-7), ("sc16q11", 2**-11)],
)
def test_integers_are_backed_off_saturate_and_survive_a_dropped_buffer(tmp_path, format, step):
    path = tmp_path / "a.bin"
    write_recording(path, [SAMPLES, np.array([100 - 100j])], format)
    assert path.stat().st_size % 2**18 == 0
    os.truncate(path, path.stat().st_size - 2**18)
    read = open_recording(path, format).read()
    assert np.abs(read[: len(SAMPLES)] - SAMPLES / 4).max() < step
    assert read[len(SAMPLES)] == pytest.approx(1 - 1j, abs=2 * step)
    assert not read[len(SAMPLES) + 1 :].any()


def test_floats_stay_within_a_radios_full_scale(tmp_path):
    write_recording(tmp_path / "a.cf32", SAMPLES)
    assert np.array_equal(np.fromfile(tmp_path / "a.cf32", np.complex64), SAMPLES / 4)


def test_nan_samples_become_zero_and_are_counted(tmp_path):
    np.array([1, np.nan, complex(2, np.inf), 1e300, 3j]).tofile(tmp_path / "a.cf64")
    recording = open_recording(tmp_path / "a.cf64")
    assert recording.read().tolist() == [1, 0, 0, 0, 3j]
    assert recording.invalid_samples == 3


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [("a.ci8", b"", "empty"), ("a.bin", b"1234", "pass --format"), ("a.cf32", b"\xff" * 16, "only NaN")],
)
def test_an_unusable_file_is_explained(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(HushwaveError, match=message):
        open_recording(tmp_path / name).read()


def test_a_live_pipe_yields_what_has_arrived_and_rejoins_a_split_sample(monkeypatch):
    out, into = os.pipe()
    with os.fdopen(out) as stdin, os.fdopen(into, "wb", buffering=0) as radio:
        monkeypatch.setattr("sys.stdin", stdin)
        chunks = open_recording("-", "ci8").chunks()
        radio.write(bytes([64, 0, 32]))
        assert next(chunks).tolist() == [0.5]
        radio.write(bytes([64]))
        assert next(chunks).tolist() == [0.25 + 0.5j]


@pytest.mark.parametrize("sample_rate", [2.4e6, 8e6])
def test_a_tone_keeps_its_frequency_and_time_at_another_rate(tmp_path, sample_rate):
    def tone(rate):
        return np.exp(-2j * np.pi * 812_500 * np.arange(round(rate / 20)) / rate)

    write_recording(tmp_path / "a.sigmf", np.array_split(tone(2e6), 7), None, sample_rate, bandwidth=2e6)
    recording = open_recording(tmp_path / "a.sigmf")
    assert np.abs(4 * recording.read() - tone(sample_rate))[2000:-2000].max() < 1e-3
    assert np.abs(4 * recording.read(bandwidth=2e6) - tone(2e6))[2000:-2000].max() < 1e-3


@pytest.mark.parametrize(
    ("sample_rate", "bandwidth", "message"),
    [(2e6, 8e6, "too low"), (2e6, 2, "1,000 times"), (0, None, "above 0"), (None, np.nan, "above 0")],
)
def test_impossible_rates_are_refused(tmp_path, sample_rate, bandwidth, message):
    with pytest.raises(UsageError, match=message):
        write_recording(tmp_path / "a.cf32", SAMPLES, None, sample_rate, bandwidth)


@pytest.mark.parametrize("name", ["a.ci8", "a.wav", "a.sigmf", "a.sigmf-meta"])
def test_a_failed_write_leaves_nothing_and_spares_the_old_recording(tmp_path, name):
    def interrupted():
        yield SAMPLES
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_recording(tmp_path / name, interrupted())
    assert not list(tmp_path.iterdir())
    written = write_recording(tmp_path / name, SAMPLES[:10])
    with pytest.raises(UsageError, match="already exists"):
        write_recording(tmp_path / name, SAMPLES)
    with pytest.raises(KeyboardInterrupt):
        write_recording(tmp_path / name, interrupted(), force=True)
    assert set(tmp_path.iterdir()) == set(written.paths)
    assert len(open_recording(tmp_path / name).read()) == written.samples


def test_a_real_capture_reads_as_numpy_reads_it(outside_data):
    path = outside_data / "captures" / "dot11a_6mbps.ci16"
    assert np.array_equal(open_recording(path).read().view(np.float32) * 32768, np.fromfile(path, "<i2"))


@pytest.mark.parametrize(
    "name",
    [
        "gqrx_20230806_151838_428000000_500000_fc.raw",
        "2023-08-05_08-02-00_500000SPS_2274000000Hz.s8",
        "A.C16",
    ],
)
def test_the_rate_comes_from_the_name_or_from_a_portapacks_text_file(tmp_path, name):
    (tmp_path / name).write_bytes(bytes(8))
    (tmp_path / "A.TXT").write_bytes(b"center_frequency=433920000\r\nsample_rate=500000\r\n")
    assert open_recording(tmp_path / name).sample_rate == 5e5


@pytest.mark.parametrize(("bits", "part"), [(16, "<i2"), (24, "<i4")])
def test_sdrangels_header_gives_the_rate_and_the_sample_size(tmp_path, bits, part):
    header = struct.pack("<IQQII", 2_400_000, 433_920_000, 1_700_000_000_000, bits, 0)
    samples = (np.array([0.5, -0.25]) * 2 ** (bits - 1)).astype(part).tobytes()
    (tmp_path / "a.sdriq").write_bytes(header + struct.pack("<I", zlib.crc32(header)) + samples)
    recording = open_recording(tmp_path / "a.sdriq")
    assert (recording.sample_rate, recording.read().tolist()) == (2.4e6, [0.5 - 0.25j])
    (tmp_path / "a.sdriq").write_bytes(header + bytes(4) + samples)
    with pytest.raises(HushwaveError, match="SDRangel header"):
        open_recording(tmp_path / "a.sdriq")


def test_no_value_for_a_bladerf_wraps_in_twelve_bits(tmp_path):
    write_recording(tmp_path / "a.sc16q11", [SAMPLES, np.array([9 - 9j])])
    values = np.fromfile(tmp_path / "a.sc16q11", "<i2")
    assert (values.min(), values.max()) == (-2048, 2047)


@pytest.mark.parametrize("stored", ["cf32", "ci16", "ci8", "cu8"])
@pytest.mark.parametrize("read_as", ["cf32", "ci16", "cu8"])
@pytest.mark.parametrize("level", [1, 0.05])
def test_a_format_of_the_wrong_width_is_named_and_the_right_one_never(tmp_path, stored, read_as, level):
    write_recording(tmp_path / "a.bin", level * SAMPLES[:5000], stored)
    recording = open_recording(tmp_path / "a.bin", read_as)
    recording.read()
    assert recording.likely_format == (None if stored[2:] == read_as[2:] else stored)


def test_a_bandwidth_without_a_sample_rate_is_not_ignored_in_silence(tmp_path):
    write_recording(tmp_path / "a.cf32", SAMPLES[:10])
    with pytest.warns(HushwaveWarning, match="no sample rate"):
        open_recording(tmp_path / "a.cf32").read(bandwidth=2e6)
    with pytest.raises(UsageError, match="needs the sample rate"):
        open_recording(tmp_path / "a.cf32", offset=1e5)


def test_an_offset_moves_a_tone_and_is_undone(tmp_path):
    tone = np.exp(2j * np.pi * 300e3 * np.arange(20_000) / 2e6)
    write_recording(tmp_path / "a.cf32", np.array_split(tone, 7), None, 8e6, 2e6, offset=-2.5e6)
    moved = np.exp(2j * np.pi * -2.2e6 * np.arange(80_000) / 8e6)
    assert np.abs(4 * np.fromfile(tmp_path / "a.cf32", np.complex64) - moved)[2000:-2000].max() < 1e-3
    back = open_recording(tmp_path / "a.cf32", sample_rate=8e6, offset=-2.5e6).read(2e6)
    assert np.abs(4 * back - tone)[500:-500].max() < 1e-3


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.cf32", {"sample_rate": 2e6, "offset": 5e5}, "past the edge"),
        ("a.cf32", {"sample_rate": 8e6, "bandwidth": 2e6, "offset": 915e6}, "more than half"),
        ("a.cf32", {"audio": True}, "written as WAV"),
        ("a.wav", {"audio": True, "sample_rate": 4000}, "cannot hold a signal"),
        ("a.wav", {"format": "sc16q11"}, "cannot hold sc16q11"),
        ("a.sdriq", {}, "cannot be written"),
        ("a.bin", {}, "pass --format"),
        ("gqrx_20230806_151838_428000000_500000_fc.raw", {"sample_rate": 2e6}, "contradicts"),
    ],
)
def test_what_could_not_be_written_is_refused_before_the_first_sample(tmp_path, name, options, message):
    with pytest.raises(UsageError, match=message):
        write_recording(tmp_path / name, map(pytest.fail, ["a sample was asked for"]), **options)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_named_pipe_is_not_taken_for_the_stem_of_a_sigmf_pair(tmp_path):
    os.mkfifo(tmp_path / "radio")
    with pytest.raises(UsageError, match="SigMF is two files"):
        write_recording(tmp_path / "radio", SAMPLES, "sigmf")
    assert [path.name for path in tmp_path.iterdir()] == ["radio"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no such device")  # noqa: PTH110
def test_a_full_disk_is_named():
    with pytest.raises(OSError, match="/dev/full"):
        write_recording("/dev/full", SAMPLES, "ci8")


def test_floats_that_begin_with_nan_are_not_taken_for_another_format(tmp_path):
    np.r_[np.full(50_000, np.nan), SAMPLES].astype(np.complex64).tofile(tmp_path / "a.cf32")
    recording = open_recording(tmp_path / "a.cf32")
    recording.read()
    assert recording.remarks() == ["50,000 samples were NaN or infinite, and were read as 0"]


def test_eight_bits_in_sixteen_are_not_taken_for_bytes(tmp_path):
    (np.rint(20 * SAMPLES[:5000].view(np.float32)) * 256).astype("<i2").tofile(tmp_path / "a.ci16")
    recording = open_recording(tmp_path / "a.ci16")
    recording.read()
    assert recording.remarks() == []


def test_an_offset_alone_takes_effect_and_a_rate_in_words_is_refused(tmp_path):
    (1j ** np.arange(100)).astype(np.complex64).tofile(tmp_path / "a.cf32")
    recording = open_recording(tmp_path / "a.cf32", sample_rate=4e6, offset=1e6)
    assert np.allclose(recording.read(recording.bandwidth), 1)
    with pytest.raises(UsageError, match="sample_rate"):
        open_recording(tmp_path / "a.cf32", sample_rate="4M")


def test_a_non_blocking_pipe_is_waited_for(monkeypatch):
    def write_once_awaited(*_):
        if not radio.closed:
            with radio:
                radio.write(bytes([64, 0]))
        return [stdin], [], []

    out, into = os.pipe()
    os.set_blocking(out, False)
    with os.fdopen(out) as stdin, os.fdopen(into, "wb") as radio:
        monkeypatch.setattr("sys.stdin", stdin)
        monkeypatch.setattr("select.select", write_once_awaited)
        assert open_recording("-", "ci8").read().tolist() == [0.5]


def test_an_unbuffered_standard_output_that_takes_parts_gets_every_byte(monkeypatch):
    class Slow(io.BytesIO):
        def write(self, content):
            return super().write(content[:1000])

    samples, taken = np.arange(5000).astype(np.complex64), Slow()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(taken))
    assert write_recording("-", samples, "cf32", for_radio=False).samples == 5000
    assert taken.getvalue() == samples.tobytes()
