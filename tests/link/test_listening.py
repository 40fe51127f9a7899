from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from scipy.signal import resample_poly

import hushwave
from hushwave.link.listening import listen
from hushwave.link.live import LiveSender
from hushwave.link.transfer.inbox import RECORD
from hushwave.recordings import open_recording
from tests.link.air import KEY, OTHER_KEY, SENT_AT, content, filling, frames_of, hear, sent

FIXTURES = Path(__file__).parents[1] / "fixtures/format-1"


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != RECORD}


def outcomes(chunks, folder, **options):
    return [arrival.outcome for arrival in listen(chunks, KEY, folder, **options)]


def test_each_transfer_is_written_once_among_repeats_and_other_keys(tmp_path):
    sent = {f"{n}.bin": content(10 * n, n) for n in range(12)}
    ours = [hushwave.send(data, KEY, name=name) for name, data in sent.items()]
    theirs = hushwave.send(b"not ours", OTHER_KEY, name="0.bin")
    air = [chunk for n, samples in enumerate(ours) for chunk in (samples, theirs, ours[n // 2])]
    heard = outcomes([np.concatenate(air)], tmp_path)
    assert (heard.count("written"), heard.count("repeat"), len(heard)) == (12, 6, 18)
    assert files(tmp_path) == sent


def test_a_restart_remembers_even_a_file_that_was_taken_away(tmp_path):
    air = hushwave.send(b"once", KEY)
    (arrival,) = listen([air], KEY, tmp_path)
    assert files(tmp_path) == {arrival.transfer: b"once"}
    assert abs(datetime.now(UTC) - arrival.report.sent_at) < timedelta(hours=1)
    arrival.path.unlink()
    assert (outcomes([air], tmp_path), files(tmp_path)) == (["repeat"], {})


def test_the_same_name_twice_gives_two_files(tmp_path):
    outcomes([hushwave.send(data, KEY, name="../a.txt") for data in (b"first", b"second")], tmp_path)
    assert sorted(files(tmp_path).values()) == [b"first", b"second"]
    assert files(tmp_path)["a.txt"] == b"first"


def test_an_age_limit_refuses_the_old_and_the_undated_but_does_not_record_them(tmp_path):
    with mock.patch("hushwave.link.transfer.payloads.now", return_value=datetime(2020, 1, 1, tzinfo=UTC)):
        old = hushwave.send(b"old", KEY)
    air = [old, open_recording(FIXTURES / "hello.sigmf-meta").read(), hushwave.send(b"new", KEY)]
    assert outcomes(air, tmp_path, max_age=3600) == ["too old", "too old", "written"]
    assert outcomes(air, tmp_path) == ["written", "written", "repeat"]
    with pytest.raises(
        hushwave.HushwaveError, match=r"too old: transfer \w+ was sent 2020-01-01 00:00:00 UTC"
    ):
        hushwave.receive(old, KEY, max_age=3600)
    assert "leave out --max-age" in hear(air[1], max_age=3600).error.hint
    with pytest.warns(UserWarning, match="is whole, with 3 bytes"):
        assert hushwave.receive([old, air[-1]], KEY, max_age=3600) == b"new"


def generate_loop_with_clock_correction(clock):
    """Yield 3 frames of a 2-frame file while ``clock`` is a day slow, and 1 more after it is corrected."""
    frames = frames_of(sent(filling(2), name=""))
    clock.return_value = SENT_AT - timedelta(days=1)
    yield np.pad(frames[:3].ravel(), (0, 5000))
    clock.return_value = SENT_AT
    yield frames[3]


def test_a_refused_transfer_is_accepted_once_the_clock_is_corrected(tmp_path):
    with mock.patch("hushwave.link.transfer.payloads.now") as clock:
        assert outcomes(generate_loop_with_clock_correction(clock), tmp_path, max_age=600) == [
            "too old",
            "written",
        ]
        *_, data = hushwave.receive_stream(generate_loop_with_clock_correction(clock), KEY, max_age=600)
    assert (files(tmp_path), data) == ({"aaaaaaaa": filling(2)}, filling(2))


def test_refused_transfers_do_not_evict_one_in_progress(tmp_path, monkeypatch):
    monkeypatch.setattr("hushwave.link.transfer.transfers.MAX_OPEN_TRANSFERS", 2)
    first, second = hushwave.send_stream([bytes(20_000)], KEY, repair=0)
    chunks = [first, sent(b"old", salt=1), sent(b"old", salt=2), second]
    assert outcomes(chunks, tmp_path, max_age=600) == ["too old", "too old", "written"]


def unfinished():
    return hushwave.send_stream([bytes(20_000)], KEY)


def test_unfinished_transfers_are_given_up_when_crowded_or_stale(tmp_path, monkeypatch):
    monkeypatch.setattr("hushwave.link.transfer.transfers.MAX_OPEN_TRANSFERS", 2)
    monkeypatch.setattr("hushwave.link.listening._PATIENCE_SAMPLES", 2_000_000)
    log = []

    def air():
        yield np.concatenate([*(next(unfinished()) for _ in range(3)), np.zeros(1000, np.complex64)])
        log.append("three heard")
        yield np.zeros(2_100_000, np.complex64)
        log.append("silence heard")

    log.extend(arrival.outcome for arrival in listen(air(), KEY, tmp_path))
    assert log == ["incomplete", "three heard", "incomplete", "incomplete", "silence heard"]
    assert files(tmp_path) == {}


def test_a_live_stream_is_named_once_and_makes_no_file(tmp_path):
    sender = LiveSender(KEY)
    air = [sender.push(b"one"), sender.push(b"two"), sender.end()]
    assert (outcomes(air, tmp_path), files(tmp_path)) == (["live stream"], {})
    with pytest.raises(hushwave.HushwaveError, match="is a live stream, not a file"):
        hushwave.receive(np.concatenate(air), KEY)


def test_a_signal_off_centre_in_a_wide_capture_is_found(tmp_path):
    wide = resample_poly(hushwave.send(b"found", KEY, name="a"), 4, 1)
    assert outcomes([wide * np.exp(2j * np.pi * 0.3 * np.arange(len(wide)))], tmp_path) == ["written"]
    assert files(tmp_path) == {"a": b"found"}
