import json
import signal
import subprocess
import sys
from datetime import timedelta
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from hushwave.link.live import LiveSender
from hushwave.recordings import write_recording
from tests.link.air import FRAME, KEY, OTHER_KEY, SENT_AT, filling, salted, sent

COMMAND = [sys.executable, "-c", "from hushwave.cli.main import main; main()"]


@pytest.fixture
def listen(run):
    KEY.write("key")

    def listen_to(chunks, options):
        np.concatenate(chunks).tofile("air.cf32")
        return run(f"listen air.cf32 --key key {options}")

    return listen_to


def test_each_transfer_gets_a_line_and_no_control_code_reaches_it(listen):
    whole, cut = sent(b"hello", name="\x1b]0;a\n.txt"), sent(filling(2), salt=0xBB)[:FRAME]
    done = listen([whole, cut, whole], "-o in")
    assert done.status == 1
    assert done.err.endswith("error: not delivered in full: transfer bbbbbbbb (incomplete)\n")
    written, repeat, unfinished = done.out.splitlines()
    assert written.startswith("transfer aaaaaaaa: wrote in/_]0;a_.txt, 5 bytes, sent 2027-01-01 00:00:00 UTC")
    assert repeat == "transfer aaaaaaaa: skipped as a repeat"
    assert unfinished.startswith("gave up: transfer bbbbbbbb is missing at least 1 frame")
    assert Path("in/_]0;a_.txt").read_bytes() == b"hello"


def test_json_has_a_line_for_each_event(listen):
    air = [sent(b"hello", name="\x1b.txt")]
    old, new = (json.loads(listen(air, f"-o in --json {option}").out) for option in ("--max-age 1", ""))
    assert (old["event"], old["path"]) == ("too old", None)
    assert (new["event"], new["path"], new["filename"], new["length"]) == (
        "written",
        "in/_.txt",
        "\x1b.txt",
        5,
    )
    assert new["sent_at"] == "2027-01-01T00:00:00.000+00:00"


def test_a_live_stream_goes_to_stdout_and_its_gaps_to_stderr(listen):
    sender = LiveSender(KEY)
    air = [sender.push(line) for line in (b"missed\n", b"one\n", b"lost\n", b"two\n")]
    done = listen([air[1], air[3], sender.end()], "-o -")
    assert (done.status, done.out) == (1, "one\ntwo\n")
    assert "gap at byte 0: joined midway, and missed 7 bytes" in done.err
    assert "gap at byte 11: lost 5 bytes" in done.err


@pytest.mark.parametrize(
    ("parts", "expected_status", "expected_text"),
    [
        ("one two end", 0, "ended"),
        ("one two end one two end", 0, "repeat"),
        ("one end", 1, "(gap)"),
        ("two end", 1, "(gap)"),
        ("one two", 1, "(broke off)"),
        ("one two end undecodable", 1, "(no frame decoded)"),
        ("one two end backdated", 1, "the sender's clock has stepped back"),
    ],
)
def test_a_live_stream_succeeds_only_if_every_byte_is_delivered(
    listen, parts, expected_status, expected_text
):
    with salted(0xAA):
        sender = LiveSender(KEY)
        frames = {"one": sender.push(b"one"), "two": sender.push(b"two"), "end": sender.end()}
    with salted(0xBB):
        frames["undecodable"] = LiveSender(KEY).push(bytes(1000))
        frames["undecodable"][2500:] = 0
        with mock.patch("hushwave.link.transfer.payloads.now", return_value=SENT_AT - timedelta(seconds=30)):
            frames["backdated"] = LiveSender(KEY).push(b"backdated")
        result = listen([frames[part] for part in parts.split()], "-o -")
    assert (result.status, expected_text in result.err) == (expected_status, True)
    assert "backdated" not in result.out


def test_a_refused_transfer_fails_the_run_and_a_repeat_does_not(listen):
    samples = [sent(b"hello")]
    assert [listen(samples, f"-o in {option}").status for option in ("--max-age 1", "", "")] == [1, 0, 0]


def test_a_transfer_that_is_given_up_and_then_written_is_no_loss(listen, monkeypatch):
    monkeypatch.setattr("hushwave.link.transfer.transfers.MAX_OPEN_TRANSFERS", 1)
    first, second = sent(filling(2), repair=0), sent(filling(2), repair=0, salt=0xBB)
    result = listen([first[:FRAME], second, first], "-o in")
    assert (result.status, result.out.count("gave up"), result.out.count("wrote")) == (0, 1, 2)


def test_an_interrupt_before_the_end_of_a_stored_recording_fails(listen, monkeypatch):
    monkeypatch.setattr("hushwave.cli.radio._listen_log.say", lambda *_: signal.raise_signal(signal.SIGTERM))
    result = listen([sent(b"first"), np.zeros(3 << 19, np.complex64), sent(b"second", salt=0xBB)], "-o in")
    assert (result.status, "stopped before the end of air.cf32" in result.err) == (1, True)


def test_a_truncated_recording_fails_after_its_transfers_are_written(run):
    KEY.write("key")
    write_recording("air.wav", sent(b"hello", name="a.txt"), sample_rate=1e6)
    Path("air.wav").write_bytes(Path("air.wav").read_bytes()[:-4000])
    result = run("listen air.wav --key key -o in")
    assert (result.status, Path("in/a.txt").read_bytes()) == (1, b"hello")
    assert "a transfer may be missing" in result.err


def test_a_deleted_replay_record_is_reported(listen):
    samples = [sent(b"hello")]
    assert "replay record" not in listen(samples, "-o in").err
    Path("in/.hushwave-received").unlink()
    assert "no replay record" in listen(samples, "-o in").err


@pytest.mark.parametrize(
    ("key", "options", "status", "message"),
    [
        (OTHER_KEY, "-o in", 1, "none opens with this key"),
        (OTHER_KEY, "-o -", 1, "none opens with this key"),
        (KEY, "-o -", 1, "heard only files"),
        (KEY, "-o key", 2, "key is a file, not a folder"),
        (KEY, "-o in --max-age soon", 2, "not a span of time"),
        (KEY, "-o in --max-age 0", 2, "above 0 seconds"),
    ],
)
def test_hearing_nothing_and_mistakes_are_explained(listen, key, options, status, message):
    done = listen([sent(b"hello", key=key)], options)
    assert (done.status, done.out) == (status, "")
    assert message in done.err


def test_a_line_passes_while_the_pipes_stay_open_and_a_stop_ends_the_stream(listen):
    options = ["--key", "key", "--format", "ci16", "--sample-rate", "200k", "-o", "-"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    with (
        subprocess.Popen([*COMMAND, "send", "--live", *options], stdin=subprocess.PIPE, **pipes) as sender,
        subprocess.Popen([*COMMAND, "listen", "-", *options], stdin=sender.stdout, **pipes) as listener,
    ):
        sender.stdin.write(b"a line\n")
        assert listener.stdout.readline() == b"a line\n"
        sender.send_signal(signal.SIGTERM)
        assert (sender.wait(timeout=120), listener.wait(timeout=120)) == (0, 1)
        assert b": stopped by the sender" in listener.stderr.read()
