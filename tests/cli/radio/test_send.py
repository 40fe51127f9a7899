import errno
import io
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import sigmf

import hushwave
from hushwave.link.live import Message
from tests.link.air import KEY, content, salted

DATA = content(9000)


@pytest.fixture(autouse=True)
def files(run):
    KEY.write("key")
    Path("secret plans.txt").write_bytes(DATA)
    Path("file").write_bytes(DATA)
    with salted(0xAA):
        yield


@pytest.mark.parametrize("name", ["air", "a.1.sigmf", "a.wav", "a.cf32", "a.cs16", "a.ci8", "a.cu8"])
def test_a_file_comes_back_from_every_kind_of_recording(run, name):
    assert "9,000 bytes in 3 frames" in run(f"send file --key key -o {name}").out
    assert run(f"receive {name} --key key -o back").status == 0
    assert Path("back").read_bytes() == DATA


def test_sigmf_is_valid_and_names_neither_file_nor_key_nor_model(run):
    done = run("send --key key -o air --sample-rate 2M --model veil-6", "secret plans.txt")
    samples = Path("air.sigmf-data").stat().st_size // 8
    assert done.out.splitlines() == [
        f"wrote air.sigmf-data: 9,000 bytes in 3 frames, {samples:,} cf32 samples, "
        f"{samples / 2e6:.3g} s on the air",
        "transfer aaaaaaaa: veil-6 at code rate 2/3",
    ]
    sigmf.fromfile("air").validate()
    fields = json.loads(Path("air.sigmf-meta").read_text())["global"]
    assert sorted(fields) == ["core:datatype", "core:recorder", "core:sample_rate", "core:version"]


@pytest.mark.parametrize(("name", "part"), [("air.ci8", "i1"), ("air.ci16", "<i2")])
def test_integers_never_wrap_and_a_dropped_tail_loses_nothing(run, name, part):
    run(f"send file --key key -o {name} --model veil-8 --repair 0")
    stored, exact = np.fromfile(name, part), hushwave.send(DATA, KEY, "veil-8", repair=0, name="file")
    exact = exact.view(np.float32)
    assert abs(stored[: len(exact)] - exact * (np.iinfo(part).max + 1) / 4).max() < 0.51
    Path(name).write_bytes(stored.tobytes()[: -(1 << 18)])
    assert run(f"receive {name} --key key -o back").status == 0
    assert Path("back").read_bytes() == DATA


def test_a_wider_recording_keeps_the_signal_in_its_bandwidth(run):
    run("send file --key key -o air.cf32 --bandwidth 2M --sample-rate 8M")
    samples = np.fromfile("air.cf32", np.complex64)
    assert len(samples) == 4 * len(hushwave.send(DATA, KEY, name="file"))
    spectrum = abs(np.fft.fft(samples)) ** 2
    assert spectrum[abs(np.fft.fftfreq(len(samples), 1 / 8e6)) > 1.05e6].sum() < 1e-6 * spectrum.sum()


def test_a_pipe_is_sent_like_a_file(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(DATA)))
    run("send - --name file --key key -o piped.cf32")
    run("send file --key key -o read.cf32")
    assert Path("piped.cf32").read_bytes() == Path("read.cf32").read_bytes()


def test_veil_and_qam_never_import_pytorch():
    script = """
import sys
from contextlib import suppress
from hushwave.cli.main import main
for model in ("veil-4", "qam-8"):
    for line in (f"send file -o {model}.sigmf --model {model}", f"receive {model}.sigmf -o {model}.back"):
        with suppress(SystemExit):
            main([*line.split(), "--key", "key"])
sys.exit("torch" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    assert Path("veil-4.back").read_bytes() == Path("qam-8.back").read_bytes() == DATA


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("missing --key key -o air.cf32", 2, "missing: No such file"),
        (". --key key -o air.cf32", 2, "is a folder"),
        ("file --key missing -o air.cf32", 2, "missing: No such file"),
        ("file --key file -o air.cf32", 1, "is not a Hushwave key"),
        ("file --key key -o air.bin", 2, "pass --format"),
        ("key --key key -o file --format ci8", 2, "file already exists"),
        ("file --key key -o air --model veil", 2, "unknown model"),
        ("file --key key -o air --code-rate 9/8", 2, "rate"),
        ("--key key -o air", 2, "name the FILE"),
        ("file --key key -o air --for-snr -20", 2, "needs an SNR of at least"),
        ("file --key key -o air --loop", 2, "would fill the disk"),
        ("file --key key -o air --live", 2, "needs --sample-rate"),
        ("file --key key -o air --live --sample-rate 2M --repair 0", 2, "are for files"),
        ("file --key key -o air --offset 100k", 2, "sample rate"),
        ("file --key key -o air --repair 20", 2, "0.1 means 10 %"),
        ("file --key key -o air --sample-rate 1M --bandwidth 2M", 2, "too low"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(run, line, status, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = run(f"send {line}")
    assert (done.status, done.out) == (status, "")
    assert message in done.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    "line",
    [
        "send file --key key -o key --format ci8",
        "send file --key key -o file --format ci8",
        "receive file --format ci8 --key key -o ./key",
        "channel file --format ci8 --snr 3 -o file --output-format ci8",
    ],
)
def test_not_even_force_replaces_the_key_or_the_input(run, line):
    assert "is an input of this command too" in run(f"{line} --force").err
    assert (hushwave.Key.read("key"), Path("file").read_bytes()) == (KEY, DATA)


def test_a_name_that_would_be_misread_or_is_a_pipe_needs_a_fitting_format(run):
    os.mkfifo("radio")
    assert "pass --format" in run("send file --key key -o radio").err
    assert "contradicts the format" in run("send file --key key -o a.ci8 --format cf32").err
    assert "contradicts the format" in run("send file --key key -o a.sigmf --format wav").err


def test_an_empty_pipe_is_refused_and_an_empty_file_is_named(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO()))
    done = run("send - --key key -o air.cf32")
    assert (done.status, Path("air.cf32").exists()) == (1, False)
    assert "the standard input was empty" in done.err
    Path("file").write_bytes(b"")
    assert "file is empty" in run("send file --key key -o air.cf32").err
    assert run("receive air.cf32 --key key -o back").status == 0
    assert Path("back").read_bytes() == b""


def test_a_new_key_is_private_even_in_place_of_a_public_file(run):
    Path("file").chmod(0o644)
    assert run("keygen -o file --force").status == 0
    assert Path("file").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("option", "name"), [([], "file"), (["--name", "été"], "été"), (["--name", ""], None)]
)
def test_the_name_and_time_are_sealed_with_the_file(run, option, name):
    run("send ./file --key key -o air.cf32", *option)
    transfer = json.loads(run("receive air.cf32 --key key -o back --json").out)["reception"]["transfer"]
    assert (transfer["filename"], transfer["sent_at"]) == (name, "2027-01-01T00:00:00.000+00:00")


@pytest.mark.parametrize(
    ("sending", "receiving"),
    [
        ("-o air.wav --audio", "air.wav"),
        (
            "-o air.ci8 --bandwidth 1M --sample-rate 4M --offset 1M",
            "air.ci8 --bandwidth 1M --sample-rate 4M --offset 1M",
        ),
    ],
)
def test_sound_and_an_offset_reach_the_receiver(run, sending, receiving):
    Path("file").write_bytes(b"short")
    run(f"send file --key key {sending}")
    assert run(f"receive {receiving} --key key -o -").out == "short"


@pytest.mark.parametrize("error", [BrokenPipeError(errno.EPIPE, "Broken pipe"), KeyboardInterrupt()])
@pytest.mark.parametrize(("failed_write", "expected_status"), [(1, 1), (2, 1), (3, 0), (9, 0)])
def test_a_loop_succeeds_only_if_both_source_frames_were_written(
    run, monkeypatch, error, failed_write, expected_status
):
    def write(target, chunks):
        list(islice(chunks, failed_write))
        raise error

    monkeypatch.setattr("hushwave.recordings.Destination.write", write)
    Path("file").write_bytes(content(20_000))
    assert run("send file --key key -o - --format cf32 --loop").status == expected_status


LIVE_COMMAND = "send --live --key key --sample-rate 1M -o air.cf32"


def set_stdin(monkeypatch, chunks):
    """Make each read of the standard input return the next of ``chunks``."""
    monkeypatch.setattr(
        "sys.stdin", SimpleNamespace(buffer=SimpleNamespace(read=lambda _: next(chunks, b"")))
    )


def read_live_events(path):
    receiver = hushwave.LiveReceiver(KEY)
    events = receiver.push(np.fromfile(path, np.complex64)) + receiver.flush()
    return [event.data if isinstance(event, Message) else event.change for event in events]


def test_a_live_recording_has_no_idle_time(run, monkeypatch):
    def generate_input():
        time.sleep(0.2)
        yield b"a line"

    set_stdin(monkeypatch, generate_input())
    assert run(LIVE_COMMAND).status == 0
    sender = hushwave.LiveSender(KEY)
    assert len(np.fromfile("air.cf32", np.complex64)) == len(sender.push(b"a line")) + len(sender.end())
    assert read_live_events("air.cf32") == ["began", b"a line", "ended"]


def test_a_live_recording_survives_a_read_error(run, monkeypatch):
    def generate_input():
        yield b"a line"
        raise OSError(errno.EIO, "Input/output error")

    set_stdin(monkeypatch, generate_input())
    result = run(LIVE_COMMAND)
    assert (result.status, result.err) == (1, "error: the standard input: Input/output error\n")
    assert read_live_events("air.cf32") == ["began", b"a line", "stopped"]


@pytest.mark.skipif(sys.platform == "win32", reason="it has no file size limit")
def test_a_live_recording_survives_a_full_disk():
    data = content(100_000)
    Path("file").write_bytes(data)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, 1_500_000))"
    script = f"{limit}; from hushwave.cli.main import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", script, *LIVE_COMMAND.split(), "file"], capture_output=True
    )
    assert (result.returncode, b"File too large" in result.stderr) == (1, True)
    first, *messages, last = read_live_events("air.cf32")
    assert (first, last, len(messages) >= 2) == ("began", "broke off", True)
    assert data.startswith(b"".join(messages))


def test_stopping_a_live_sender_with_unsent_input_fails(run, monkeypatch):
    stop = threading.Event()
    stop.set()
    monkeypatch.setattr("hushwave.cli.radio.send.stop_requests", lambda: nullcontext(stop))
    Path("file").write_bytes(content(100_000))
    result = run(f"{LIVE_COMMAND} file")
    assert (result.status, "more input left unsent" in result.err) == (1, True)
    assert read_live_events("air.cf32")[-1] == "stopped"
