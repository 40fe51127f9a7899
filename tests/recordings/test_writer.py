import errno
import resource
import struct
import tarfile
import wave
from contextlib import contextmanager

import numpy as np
import pytest
import soundfile

from hushwave.errors import HushwaveError, UsageError
from hushwave.recordings import check_destination, open_recording, write_recording

SAMPLES = (np.random.default_rng(1).integers(-100, 100, (5001, 2)) / 128 @ [1, 1j]).astype(np.complex64)
NAMES = ["a.wav", "a.sigmf-data", "a.sigmf", "a.cf32"]


def generate_until(error, chunks=(SAMPLES,)):
    yield from chunks
    raise error


@contextmanager
def limit_file_size(byte_count):
    """Python ignores SIGXFSZ, so a write past the limit fails as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def check_container(path, sample_count):
    if path.suffix == ".wav":
        content = path.read_bytes()
        assert int.from_bytes(content[4:8], "little") == len(content) - 8
        assert soundfile.info(path).frames == sample_count
    if path.suffix == ".sigmf":
        with tarfile.open(path) as archive:
            assert archive.getmembers()[-1].size == 8 * sample_count
        assert path.read_bytes().endswith(bytes(1024))
    assert np.array_equal(open_recording(path).read(), SAMPLES[:sample_count])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("error_type", [KeyboardInterrupt, HushwaveError, RuntimeError])
def test_keep_partial_keeps_the_samples_before_an_error(tmp_path, name, error_type):
    target = check_destination(tmp_path / name, "cf32", sample_rate=2e6)
    with pytest.raises(error_type, match="the first 5,001 samples were kept in"):
        target.write(generate_until(error_type("stopped")), for_radio=False, keep_partial=True)
    check_container(tmp_path / name, len(SAMPLES))
    assert set(tmp_path.iterdir()) == set(target.paths)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("max_bytes", [20_000, 20_003])
def test_keep_partial_keeps_what_fits_on_a_full_disk(tmp_path, name, max_bytes):
    target = check_destination(tmp_path / name, "cf32", sample_rate=2e6)
    with pytest.raises(OSError, match="samples were kept") as caught, limit_file_size(max_bytes):
        target.write(SAMPLES, for_radio=False, keep_partial=True)
    assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, str(tmp_path / name))
    sample_count = len(open_recording(tmp_path / name).read())
    assert sample_count > 1900
    assert f"the first {sample_count:,} samples" in caught.value.strerror
    check_container(tmp_path / name, sample_count)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("keep_partial", "chunks"), [(False, [SAMPLES]), (True, [])])
def test_a_failed_write_that_keeps_nothing_leaves_the_old_file(tmp_path, name, keep_partial, chunks):
    (tmp_path / name).write_bytes(b"old")
    target = check_destination(tmp_path / name, force=True, sample_rate=2e6)
    with pytest.raises(HushwaveError, match=r"^stopped$"):
        target.write(generate_until(HushwaveError("stopped"), chunks), keep_partial=keep_partial)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {name: b"old"}


@pytest.mark.parametrize("name", ["a.wav", "a.sigmf", "a.cf32"])
def test_keep_partial_leaves_a_readable_file_if_the_process_is_killed(tmp_path, name):
    def generate_chunks():
        for chunk_count in (1, 2):
            yield SAMPLES
            (partial,) = tmp_path.glob("a.partial-*")
            assert np.array_equal(open_recording(partial).read(), np.tile(SAMPLES, chunk_count))

    check_destination(tmp_path / name, "cf32").write(generate_chunks(), for_radio=False, keep_partial=True)
    assert np.array_equal(open_recording(tmp_path / name).read(), np.tile(SAMPLES, 2))


def test_keep_partial_survives_an_output_that_appears_meanwhile(tmp_path):
    def generate_chunks():
        yield SAMPLES
        (tmp_path / "a.cf32").write_bytes(b"another job's")

    with pytest.raises(UsageError, match="already exists"):
        check_destination(tmp_path / "a.cf32").write(generate_chunks(), for_radio=False, keep_partial=True)
    write_recording(tmp_path / "next.cf32", SAMPLES)
    (partial,) = tmp_path.glob("a.partial-*.cf32")
    assert partial.read_bytes() == SAMPLES.tobytes()


@pytest.mark.parametrize(("format", "sample_bytes"), [("ci16", 4), ("ci24", 6), ("ru8", 1)])
def test_a_wav_has_the_header_of_the_standard_library(tmp_path, format, sample_bytes):
    written = write_recording(tmp_path / "a.wav", SAMPLES, format, 8100, 2700, for_radio=False)
    content = (tmp_path / "a.wav").read_bytes()
    data_bytes, channel_count = written.samples * sample_bytes, written.format.channels
    with wave.open(str(tmp_path / "b.wav"), "wb") as expected:
        expected.setparams((channel_count, sample_bytes // channel_count, 8100, 0, "NONE", ""))
        expected.writeframes(bytes(data_bytes))
    assert content[8:44] == (tmp_path / "b.wav").read_bytes()[8:44]
    assert len(content) == 44 + data_bytes + data_bytes % 2 == 8 + int.from_bytes(content[4:8], "little")
    assert len(open_recording(tmp_path / "a.wav").read()) == written.samples


@pytest.mark.parametrize("max_data_bytes", [0, 17_000, 40_007, 40_008])
def test_a_wav_becomes_rf64_past_the_limit_and_loses_no_sample(tmp_path, monkeypatch, max_data_bytes):
    monkeypatch.setattr("hushwave.recordings.writer.MAX_RIFF_DATA_BYTES", max_data_bytes)
    monkeypatch.setattr("hushwave.recordings.writer._MOVE_BYTES", 1001)
    write_recording(tmp_path / "a.wav", np.array_split(SAMPLES, 7), "cf32", for_radio=False)
    assert soundfile.info(tmp_path / "a.wav").format == ("RF64" if max_data_bytes < SAMPLES.nbytes else "WAV")
    assert np.array_equal(soundfile.read(tmp_path / "a.wav")[0] @ [1, 1j], SAMPLES)
    assert np.array_equal(open_recording(tmp_path / "a.wav").read(), SAMPLES)


def test_a_piped_wav_declares_the_length_that_sox_takes_as_unknown(capsysbinary):
    write_recording("-", SAMPLES, audio=True)
    fields = struct.unpack("<4sI4s4s20x4sI", capsysbinary.readouterr().out[:44])
    assert fields == (b"RIFF", 0x7FFF_F024, b"WAVE", b"fmt ", b"data", 0x7FFF_F000)
