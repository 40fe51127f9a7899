import io
import shlex
import signal
import struct

import numpy as np
import pytest
import soundfile

from hushwave.errors import HushwaveError, HushwaveWarning
from hushwave.recordings import open_recording

pytestmark = pytest.mark.filterwarnings("error::hushwave.errors.HushwaveWarning")

AUDIO = np.random.default_rng(1).integers(-(2**13), 2**13, 40_000) / 2**15
CONTAINERS = ["aiff", "au", "caf", "flac", "mp3", "ogg", "w64"]


def encode(container, audio=AUDIO, rate=8000, **options):
    soundfile.write(file := io.BytesIO(), audio, rate, format=container, **options)
    return file.getvalue()


def decode_at_once(content):
    with soundfile.SoundFile(io.BytesIO(content)) as sound:
        return sound.read(dtype="float32")


def set_flac_length(content, sample_count):
    return content[:22] + struct.pack(">I", sample_count) + content[26:]


@pytest.fixture
def read_audio(tmp_path):
    def read_content(container, content):
        (tmp_path / f"a.{container}").write_bytes(content)
        return open_recording(tmp_path / f"a.{container}").read().real

    return read_content


@pytest.mark.parametrize("declared", [0, 1000])
def test_flac_with_no_length_or_a_stale_one_is_read(read_audio, declared):
    assert np.array_equal(read_audio("flac", set_flac_length(encode("flac"), declared)), AUDIO)


def test_a_tag_around_flac_is_no_damage(read_audio):
    content = b"ID3\4\0\0\0\0\0\x20" + bytes(32) + encode("flac") + b"TAG" + bytes(125)
    assert np.array_equal(read_audio("flac", content), AUDIO)


@pytest.mark.parametrize(("declared", "amount"), [(40_000, "3,136 samples"), (0, "an unknown number")])
def test_truncated_flac_gives_every_complete_block(read_audio, declared, amount):
    with pytest.warns(HushwaveWarning, match=f"^{amount}"):
        actual = read_audio("flac", set_flac_length(encode("flac"), declared)[:-300])
    assert np.array_equal(actual, AUDIO[: 9 * 4096])


def test_mp3_has_no_error_at_the_edge_of_a_chunk(read_audio):
    content = encode("mp3", 0.5 * np.sin(0.3 * np.arange(560_000)), 48_000)
    assert np.allclose(read_audio("mp3", content), decode_at_once(content), atol=1e-5)


def test_variable_rate_mp3_without_a_length_is_read_past_the_estimate(read_audio):
    content = encode("mp3", np.r_[AUDIO[:8000], np.zeros(200_000)], 48_000, bitrate_mode="VARIABLE")
    first_audio_frame = content.index(content[:2], content.index(b"Xing") + 160)
    assert len(decode_at_once(content[first_audio_frame:])) < 200_000
    assert len(read_audio("mp3", content[first_audio_frame:])) >= 208_000


@pytest.mark.parametrize("container", CONTAINERS)
def test_concatenated_files_are_all_read(read_audio, container):
    first, second = encode(container), encode(container, -AUDIO[:9000])
    expected = np.r_[decode_at_once(first), decode_at_once(second)]
    assert np.allclose(read_audio(container, first + second), expected, atol=1e-5)


def test_a_concatenated_file_at_another_rate_is_counted(read_audio):
    with pytest.warns(HushwaveWarning, match="^40,000 samples .* another sample rate"):
        assert np.array_equal(read_audio("flac", encode("flac") + encode("flac", rate=16_000)), AUDIO)


@pytest.mark.parametrize("container", ["aiff", "au", "w64"])
def test_the_samples_missing_from_a_truncated_file_are_counted(read_audio, container):
    with pytest.warns(HushwaveWarning, match="^150 samples .* truncated"):
        assert np.array_equal(read_audio(container, encode(container)[:-300]), AUDIO[:-150])


@pytest.mark.parametrize("container", ["mp3", "ogg"])
def test_a_truncated_lossy_file_is_reported(read_audio, container):
    content = encode(container)
    with pytest.warns(HushwaveWarning, match="truncated"):
        actual = read_audio(container, content[:-300])
    assert len(actual) > 20_000
    assert np.allclose(actual, decode_at_once(content)[: len(actual)], atol=1e-5)


@pytest.mark.parametrize("container", ["aiff", "au", "caf", "w64"])
@pytest.mark.parametrize(("subtype", "width"), [("PCM_16", 2), ("PCM_24", 3), ("ULAW", 1)])
def test_a_stale_header_hides_no_sample(read_audio, container, subtype, width):
    complete, early = encode(container, subtype=subtype), encode(container, AUDIO[:1000], subtype=subtype)
    header_bytes = len(early) - 1000 * width
    actual = read_audio(container, early[:header_bytes] + complete[header_bytes:])
    assert np.array_equal(actual, decode_at_once(complete))


@pytest.mark.parametrize(("container", "length_format"), [("aiff", ">I"), ("caf", ">Q")])
def test_a_trailing_chunk_is_no_sample(read_audio, container, length_format):
    trailer = b"xyz1" + struct.pack(length_format, 6) + b"a note"
    assert np.array_equal(read_audio(container, encode(container) + trailer), AUDIO)


def test_compressed_samples_past_a_stale_length_are_reported(read_audio):
    complete, early = (encode("aiff", audio, subtype="IMA_ADPCM") for audio in (AUDIO, AUDIO[:1000]))
    with pytest.warns(HushwaveWarning, match=f"{len(complete) - len(early):,} bytes of IMA_ADPCM"):
        read_audio("aiff", early + complete[len(early) :])


@pytest.mark.parametrize("subtype", ["IMA_ADPCM", "MS_ADPCM", "GSM610"])
@pytest.mark.parametrize("declared_count", [0, 1000])
@pytest.mark.parametrize("trailer", [b"", b"LIST\4\0\0\0INFO"])
def test_a_compressed_wav_is_read_past_a_stale_length(read_audio, subtype, declared_count, trailer):
    complete, early = (encode("wav", audio, subtype=subtype) for audio in (AUDIO, AUDIO[:declared_count]))
    header_bytes = complete.index(b"data") + 8
    content = early[:header_bytes] + complete[header_bytes:] + trailer
    expected = soundfile.read(io.BytesIO(complete), len(AUDIO), dtype="float32")[0]
    assert np.array_equal(read_audio("wav", content)[: len(AUDIO)], expected)


def test_the_repeated_headers_of_a_piped_caf_are_no_loss(read_audio):
    """SoX writes an empty header twice, then the samples, and then the final header."""
    complete, empty = encode("caf"), encode("caf", AUDIO[:0])
    content = 2 * empty + complete[len(empty) :] + complete[: len(empty)]
    assert np.array_equal(read_audio("caf", content), AUDIO)


@pytest.mark.parametrize("name", ["Bob's memo $1.m4a", "12:30.webm", "-a.caf", "renamed.wav"])
def test_an_unreadable_container_gives_the_command_that_converts_it(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(b"\0\0\0\x1cftypM4A " + bytes(100))
    with pytest.raises(HushwaveError) as caught:
        open_recording(name)
    argument = str(tmp_path / name) if name[0] in "1-" else name
    command = shlex.split(caught.value.hint.partition(": ")[2])
    assert command == ["ffmpeg", "-i", argument, "-ac", "1", f"{argument}.wav"]


def test_ctrl_c_within_a_read_callback_is_not_taken_for_the_end(tmp_path, monkeypatch):
    class InterruptedFile(io.FileIO):
        def read(self, size):
            self.check_position()
            return super().read(size)

        def readinto(self, buffer):
            self.check_position()
            return super().readinto(buffer)

        def check_position(self):
            if 30_000 < self.tell() < 40_000 and not interrupts:
                interrupts.append(self.tell())
                signal.raise_signal(signal.SIGINT)

    interrupts = []
    (tmp_path / "a.flac").write_bytes(encode("flac"))
    recording = open_recording(tmp_path / "a.flac")
    monkeypatch.setattr("pathlib.Path.open", lambda path, _: InterruptedFile(path))
    with pytest.raises(KeyboardInterrupt):
        recording.read()
