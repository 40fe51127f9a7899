import copy
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import islice
from unittest import mock

import numpy as np
import pytest

import hushwave
from hushwave.link.live import Gap, LiveReceiver, LiveSender, Message, StreamChange
from hushwave.link.live.sender import generate_samples
from tests.link.air import KEY, OTHER_KEY, content

LINES = [b"one\n", b"", b"three\n", b"four\n", b"five\n"]


def stream(messages=LINES, ago=0, key=KEY):
    """The samples of each message, and then of the end."""
    sent_at = datetime.now(UTC) - timedelta(seconds=ago)
    with mock.patch("hushwave.link.transfer.payloads.now", return_value=sent_at):
        sender = LiveSender(key)
        return [*map(sender.push, messages), sender.end()]


def heard(*chunks, **options):
    receiver = LiveReceiver(KEY, **options)
    events = [event for chunk in chunks for event in receiver.push(chunk)] + receiver.flush()
    words = {
        Message: lambda event: event.data,
        Gap: lambda event: (event.offset, event.length, event.messages),
        StreamChange: lambda event: event.change,
    }
    return [words[type(event)](event) for event in events]


@pytest.fixture(scope="module")
def air():
    return stream()


def test_messages_arrive_in_order_beside_files_and_other_keys(air):
    others = hushwave.send(b"a file", KEY), stream(key=OTHER_KEY)[0]
    assert heard(*air[:2], *others, *air[2:]) == ["began", *LINES, "ended"]


def test_a_message_is_given_without_waiting_for_the_next(air):
    events = LiveReceiver(KEY).push(np.pad(air[0], (0, 1000)))
    assert events[-1].data == b"one\n"


def test_every_gap_is_measured_from_joining_to_the_end(air):
    assert heard(air[1], air[3], air[5]) == [
        "began",
        (0, 4, 1),
        b"",
        (4, 6, 1),
        b"four\n",
        (15, 5, 1),
        "ended",
    ]
    assert heard(air[0], air[2]) == ["began", b"one\n", (4, 0, 1), b"three\n", "broke off"]


def test_a_long_message_arrives_whole_or_is_a_gap():
    long = content(2 * LiveSender(KEY).capacity + 1)
    frames, short, end = stream([long, b"next"])
    assert heard(frames, short, end) == ["began", long, b"next", "ended"]
    frames[len(frames) * 5 // 8 : len(frames) * 7 // 8] = 0
    assert heard(frames, short, end) == ["began", (0, len(long), 1), b"next", "ended"]


def test_a_replay_is_never_mixed_in_and_a_restart_takes_over(air):
    older, newer = stream([b"old"], ago=3600), stream([b"new"])
    events = heard(air[0], air[2], air[0], older[0], air[3], newer[0], air[4], newer[1])
    assert [event for event in events if isinstance(event, bytes)] == [
        b"one\n",
        b"three\n",
        b"four\n",
        b"new",
    ]
    changes = [event for event in events if isinstance(event, str)]
    assert changes == ["began", "repeat", "clock behind", "broke off", "began", "clock behind", "ended"]


@pytest.mark.parametrize("ago", [7200, -7200])
def test_a_stream_far_from_this_clock_is_refused(air, ago):
    assert heard(*stream(ago=ago), air[0], max_age=timedelta(hours=1)) == [
        "too old",
        "began",
        b"one\n",
        "broke off",
    ]


def test_a_sender_whose_clock_was_ahead_bars_no_timely_stream():
    events = heard(stream([b"ahead"], ago=-86_400)[0], stream([b"old"], ago=3600)[0], *stream([b"real"]))
    assert events == ["began", b"ahead", "clock behind", "broke off", "began", b"real", "ended"]


def test_a_restart_with_an_earlier_clock_names_the_clock_and_then_takes_over():
    previous, restarted = stream([b"before"]), LiveSender(KEY)
    with mock.patch(
        "hushwave.link.transfer.payloads.now", return_value=datetime.now(UTC) - timedelta(seconds=30)
    ):
        backdated = restarted.push(b"early")
    events = heard(*previous, backdated, restarted.push(b"later"), *previous, restarted.end())
    assert events[3:] == ["clock behind", "began", (0, 5, 1), b"later", "repeat", "ended"]


def test_a_stream_with_no_decodable_frame_is_not_dropped_silently():
    samples = LiveSender(KEY).push(bytes(1000))
    samples[2500:] = 0
    with pytest.warns(hushwave.HushwaveWarning, match="no frame of stream"):
        assert heard(samples) == []


def test_a_stream_resumes_after_another_has_come_between():
    sender = LiveSender(KEY)
    air = [sender.push(b"a0"), *stream([b"b0"]), sender.push(b"lost"), sender.push(b"a2"), sender.end()]
    events = heard(*air[:3], *air[4:])
    assert events[2:] == ["broke off", "began", b"b0", "ended", "resumed", (2, 4, 1), b"a2", "ended"]


def test_threads_that_share_a_sender_number_their_messages_apart():
    sender, messages = LiveSender(KEY), [bytes([n]) * 10 for n in range(8)]
    with ThreadPoolExecutor(4) as pool:
        air = list(pool.map(sender.push, messages))
    offsets = [LiveReceiver(KEY).push(np.pad(samples, (0, 1000)))[-1].offset for samples in air]
    assert sorted(offsets) == list(range(0, 80, 10))
    with pytest.raises(hushwave.UsageError, match="cannot be copied"):
        copy.copy(sender)


@pytest.mark.parametrize(("ended", "last_word"), [(True, "ended"), (False, "stopped")])
def test_a_stop_sends_what_was_read_and_is_not_taken_for_the_end(ended, last_word):
    feed = mock.Mock(ended=ended, take=lambda timeout: [b"read"])
    assert heard(*generate_samples(LiveSender(KEY), feed, 1e6, lambda: True)) == ["began", b"read", last_word]


def test_an_ended_stream_and_a_vast_message_are_refused():
    sender = LiveSender(KEY)
    with pytest.raises(hushwave.UsageError, match="16 MiB"):
        sender.push(bytes(17 << 20))
    sender.end()
    with pytest.raises(hushwave.UsageError, match="has ended"):
        sender.push(b"late")


def test_silence_keeps_just_ahead_of_the_clock(monkeypatch):
    clock = mock.Mock(now=0.0)
    clock.monotonic = lambda: clock.now
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr("hushwave.link.live.sender.time", clock)
    arriving = iter([[], [b"a ", b"line"], *[[]] * 999])
    feed = mock.Mock(ended=False, take=lambda timeout: next(arriving))
    chunks = []
    for chunk in islice(generate_samples(LiveSender(KEY), feed, 100_000, lambda: False), 100):
        assert 0 <= sum(map(len, chunks)) / 100_000 - clock.now < 0.05
        chunks.append(chunk)
    assert [n for n, chunk in enumerate(chunks) if chunk.any()] == [1]
    assert heard(np.concatenate(chunks)) == ["began", b"a line", "broke off"]
