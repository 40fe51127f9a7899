"""Putting files together from whatever frames arrive, and saying why when that fails."""

import itertools
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import resample_poly

import hushwave
from benchmarks.link_damage import outcomes
from hushwave.channels.channel import complex_normal
from hushwave.channels.impairments import Impairments
from hushwave.link.bare import send_bare
from hushwave.link.frames import FrameSender, Status
from hushwave.link.transfer.transfers import MAX_OPEN_TRANSFERS
from hushwave.recordings import open_recording
from tests.link.air import FRAME, KEY, OTHER_KEY, content, filling, frames_of, hear, salted, sent

FIXTURES = Path(__file__).parents[1] / "fixtures/format-1"
DATA, SECOND = filling(12), filling(12, seed=1)


@pytest.fixture(scope="module")
def frames():
    """12 source frames and 7 repair frames."""
    return frames_of(sent(DATA))


@pytest.fixture(scope="module")
def second():
    return frames_of(sent(SECOND, salt=0xBB))


@pytest.mark.parametrize(("preset", "snr_db"), [("typical", 15), ("harsh", 25)])
def test_a_file_crosses_each_preset(preset, snr_db):
    with salted(0xAA):
        samples = hushwave.send(data := content(200_000), KEY)
    assert hushwave.receive(Impairments.preset(preset, snr_db=snr_db).apply(samples), KEY) == data


@pytest.mark.parametrize("at", [0, FRAME - 1, 3 * FRAME + 1500])
@pytest.mark.parametrize("count", [7, 131_072])
def test_repair_frames_cover_dropped_samples(frames, at, count):
    assert hear(Impairments(drop=count, drop_at=at, snr_db=15).apply(frames.ravel())).data == DATA


@pytest.mark.parametrize("step_db", [-30, -6, 6, 30])
def test_a_gain_step_costs_at_most_its_own_frame(frames, step_db):
    heard = hear(Impairments(gain_step_db=step_db, gain_step_at=70_000, snr_db=15).apply(frames.ravel()))
    assert heard.data == DATA
    assert set(heard.good) >= set(range(19)) - {2}


def test_a_loop_joined_midway_is_whole_after_one_turn():
    looped = np.tile(sent(DATA, repair=0), 2)
    assert hear(looped[5 * FRAME + 9000 :][: 13 * FRAME]).data == DATA


def test_any_order_and_repeats_give_the_file(frames, rng):
    order = rng.permutation(19)[:12]
    assert hear(frames[np.repeat(order, 2)].ravel()).data == DATA


def test_the_error_counts_the_missing_frames(frames):
    heard = hear(frames[[0, 0, 1, 2, 3, 4, 16, 17, 18]].ravel())
    assert "transfer aaaaaaaa is missing at least 4 frames" in str(heard.error)
    assert "--repair" in heard.error.hint


def test_the_frames_of_several_recordings_add_up(frames):
    first, second = frames[:7].ravel()[:-5000], frames[13:].ravel()
    assert hear(first).data is hear(second).data is None
    assert hushwave.receive([first, second], KEY) == DATA


@pytest.mark.parametrize("index", [0, 2])
@pytest.mark.parametrize("unusable", [[], np.zeros(5000, complex), np.ones(5), None])
def test_an_unusable_recording_is_named_if_the_others_suffice(unusable, index):
    recordings = list(frames_of(sent(filling(2), repair=0)))
    recordings.insert(index, unusable)
    with pytest.warns(hushwave.HushwaveWarning, match=rf"skipped samples\[{index}\]"):
        assert hushwave.receive(recordings, KEY) == filling(2)


def test_a_read_error_after_the_file_is_complete_is_a_warning():
    def generate_chunks():
        yield np.pad(sent(b"hello"), (0, 5000))
        raise OSError("truncated input")

    with pytest.warns(hushwave.HushwaveWarning, match="truncated input"):
        *_, data = hushwave.receive_stream(generate_chunks(), KEY, read_to_end=True)
    assert data == b"hello"


def test_a_hundred_transfers_are_all_counted():
    heard = hear(np.concatenate([sent(bytes([salt]), salt=salt, repair=0) for salt in range(100)]))
    assert [row["length"] for row in heard.reception.rows()] == [1] * 100
    locked = [sent(b"", salt=salt, repair=0, key=OTHER_KEY) for salt in range(100)]
    assert len(hear(*locked, sent(b"ours")).reception.locked) == 100


def test_format_1_needs_raptorq_only_for_repair(monkeypatch):
    monkeypatch.setitem(sys.modules, "raptorq", None)
    assert (
        hushwave.receive(open_recording(FIXTURES / "hello.sigmf-meta").read(), KEY) == b"Hello, format 1.\n"
    )
    error = hear(open_recording(FIXTURES / "repaired.ci8").read(), model=FIXTURES / "psk-8.safetensors").error
    assert "pip install raptorq" in error.hint


def test_a_kind_of_payload_from_a_later_version_is_named():
    assert hear(FrameSender(KEY).push(b"\x30 something new")).error.hint.startswith("upgrade Hushwave")


def test_two_transfers_are_never_mixed_and_each_is_named(frames, second):
    both = np.stack([second, frames], axis=1).ravel()
    with pytest.warns(UserWarning, match="returning transfer bbbbbbbb, but transfer aaaaaaaa is whole"):
        assert hushwave.receive(both, KEY) == SECOND
    assert hushwave.receive(both, KEY, transfer=" AAAAAAAA") == DATA
    assert "found no transfer cc" in str(hear(both, transfer="cc").error)


def test_halves_of_two_transfers_make_no_file(frames, second):
    error = str(hear(frames[:6].ravel(), second[6:12].ravel()).error)
    assert "aaaaaaaa is missing at least 6" in error
    assert "bbbbbbbb is missing at least 6" in error


@pytest.mark.parametrize("donor", ["same transfer", "other transfer"])
def test_a_payload_under_another_header_is_refused(frames, second, donor):
    spliced = frames[:12].copy()
    spliced[3, 2480:] = frames[4, 2480:] if donor == "same transfer" else second[3, 2480:]
    heard = hear(spliced.ravel())
    assert heard.frames[3].status is Status.DAMAGED
    assert heard.data is None


def test_frames_of_another_key_are_mentioned(frames):
    locked = sent(b"not ours", key=OTHER_KEY, salt=0xCC)
    heard = hear(locked, frames.ravel())
    assert heard.data == DATA
    assert heard.reception.remarks() == ["transfer cccccccc needs another key (3 frames)"]


def test_real_wifi_traffic_between_frames_is_mentioned(frames, outside_data):
    wifi = np.fromfile(outside_data / "captures/dot11a_24mbps.ci16", "<i2").astype(np.float32) / 8000
    heard = hear(frames[:5].ravel(), wifi.view(np.complex64), frames[5:12].ravel())
    assert heard.data == DATA
    assert heard.reception.remarks() == ["19 preambles led to other traffic or to unreadable frames"]


def test_a_crowd_of_transfers_is_counted_and_spares_the_one_under_way(frames):
    crowd = [sent(DATA[:3900], "qam-8", salt=salt, repair=0)[:6500] for salt in range(MAX_OPEN_TRANSFERS + 6)]
    heard = hear(frames[:2].ravel(), *crowd, frames[2:12].ravel())
    assert heard.data == DATA
    assert len(heard.reception.others) == MAX_OPEN_TRANSFERS + 6


def test_an_endless_stream_ends_with_the_frame_that_completes_the_file(frames):
    asked = itertools.count()
    events = list(hushwave.receive_stream((frames[n % 19] for n in asked), KEY))
    assert events[-1] == DATA
    assert next(asked) == 12


def test_a_file_too_large_for_memory_waits_on_disk(frames, monkeypatch):
    monkeypatch.setattr("hushwave.link.transfer.spool.IN_MEMORY_BYTES", 1000)
    assert hear(frames[4:].ravel()).data == DATA


def test_each_failure_has_its_own_words(frames, rng):
    weak = Impairments(snr_db=3.5).apply(frames.ravel())
    failures = {
        "empty or silent": [np.zeros(0), np.zeros(50_000, complex)],
        "only noise": [complex_normal(rng, (50_000,)), np.exp(1j * np.arange(999))],
        "1 preamble, but no readable Hushwave header": [frames[0, :400]],
        "1 bare frame": [send_bare([[1j]])],
        "the SNR is 3.": [weak],
    }
    for words, recordings in failures.items():
        for recording in recordings:
            error = hear(recording).error
            assert words in f"{error} {error.hint}"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"samples": np.ones(10)}, "one-dimensional complex array, not float64"),
        ({"samples": np.ones((2, 5), complex)}, r"of shape \[2, 5\]"),
        ({"samples": "file.cf32"}, "one-dimensional complex array"),
        ({"key": "secret"}, "key must be a"),
        ({"transfer": "first"}, "8 hexadecimal digits"),
    ],
)
def test_wrong_arguments_are_named(arguments, message):
    with pytest.raises(hushwave.UsageError, match=message):
        hushwave.receive(**{"samples": np.ones(5, complex), "key": KEY} | arguments)


def test_damaged_recordings_give_the_file_or_an_error(tmp_path, monkeypatch, rng):
    monkeypatch.setattr("hushwave.link.format2.nonces.secrets.token_bytes", rng.bytes)
    results = list(itertools.islice(outcomes(tmp_path), 60))
    assert {outcome for _, outcome in results} == {"whole", "refused"}


@pytest.mark.parametrize("clock_ppm", [-290, 290])
def test_a_strong_signal_bears_as_much_clock_error_as_a_weak_one(frames, clock_ppm):
    assert len(hear(Impairments(clock_ppm=clock_ppm, snr_db=40).apply(frames.ravel())).good) == 19


def test_a_failure_gives_the_advice_that_fits_it(frames, rng):
    locked = sent(b"not ours", key=OTHER_KEY, salt=0xCC)
    assert "record the whole transmission" in hear(frames.ravel()[: 5 * FRAME // 2]).error.hint
    assert "cccccccc needs another key" in str(hear(frames[0], locked).error)
    assert "key file" in hear(frames.ravel(), locked, transfer="cc").error.hint
    faint = np.rint(complex_normal(rng, (500_000,), 0.3)) / 128
    assert hear(faint).error.hint == "raise the receiver's gain"
    assert hushwave.inspect(np.exp(0.1j * np.arange(50_000))).clipped == 0


def test_receive_finds_a_signal_off_centre_in_a_wide_capture():
    wide = resample_poly(hushwave.send(b"found", KEY), 4, 1)
    assert hushwave.receive(wide * np.exp(2j * np.pi * 0.3 * np.arange(len(wide))), KEY) == b"found"
