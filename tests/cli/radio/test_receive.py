import errno
import json
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import resample_poly

import hushwave
from hushwave.channels.channel import complex_normal
from hushwave.channels.impairments import Impairments
from hushwave.recordings import write_recording
from tests.link.air import FRAME, KEY, OTHER_KEY, filling, sent

DATA = filling(3)


@pytest.fixture(scope="module")
def samples():
    return sent(DATA)


@pytest.fixture
def receive(run):
    KEY.write("key")

    def receive_file(line, arrives=True):
        done = run(f"receive {line} --key key -o back --force")
        if arrives:
            assert (done.status, Path("back").read_bytes()) == (0, DATA)
        else:
            assert done.status == 1
            assert not [*Path().glob("back"), *Path().glob(".partial*")]
        return done

    return receive_file


def hertz(summary):
    return int(re.search(r"\(([-+\d,]+) Hz\)", summary)[1].replace(",", ""))


def store(name, samples, part=np.float32):
    np.asarray(samples, np.complex64).view(np.float32).astype(part).tofile(name)
    return name


def test_the_summary_gives_both_errors_and_the_orientation(receive, samples):
    heard = Impairments(snr_db=12, carrier_offset=5, clock_ppm=-100, mirror=True).apply(samples)
    first, second, third, *_ = receive(f"{store('air.cf32', heard)} --sample-rate 640k").out.splitlines()
    assert first == "received 11,609 bytes in transfer aaaaaaaa: 7 good frames, 0 damaged"
    assert "carrier offset -5.00 subcarriers" in second
    assert hertz(second) == pytest.approx(-50_000, abs=20)
    assert second.endswith("clock error -100 ppm")
    assert third == "the spectrum was mirrored, or I and Q were swapped"


@pytest.mark.parametrize(("name", "part", "peak"), [("a.ci16", "<i2", 2047), ("a.cf32", "<f4", 4000)])
def test_a_radios_own_scale_decodes(receive, samples, name, part, peak):
    receive(store(name, samples * peak / abs(samples.view(np.float32)).max(), part))


def test_an_rtl_sdr_recording_at_another_rate_is_found_and_with_both_rates_is_in_hertz(receive, samples):
    heard = resample_poly(Impairments.preset("typical", snr_db=20).apply(samples), 6, 5)
    store("air.cu8", np.rint(25 * heard + (127.4 + 127.4j)), np.uint8)
    assert "found the signal" in receive("air.cu8").err
    assert hertz(receive("air.cu8 --sample-rate 2.4M --bandwidth 2M").out) == pytest.approx(22_875, abs=30)


def test_five_faults_have_five_messages_each_with_what_to_try(receive, samples, rng):
    plain = replace(hushwave.load("veil-4"), rotation=False)
    clipped = np.clip(sent(DATA, "veil-6").view(np.float32) * 400, -128, 127).view(np.complex64)
    faults = [
        (store("noise.cf32", complex_normal(rng, (100_000,))), "only noise", "check the frequency"),
        (store("clipped.ci8", clipped, np.int8), "heavily clipped", "lower the receiver's gain"),
        (store("key.cf32", sent(DATA, key=OTHER_KEY)), "7 frames, but none opens", "use the key file"),
        (store("model.cf32", sent(DATA, plain)), plain.fingerprint.hex(), "with --model"),
        (store("signed.cu8", 25 * samples, np.int8), "signed bytes read as unsigned", "--format ci8"),
    ]
    for name, problem, advice in faults:
        error, hint = receive(name, arrives=False).err.splitlines()
        assert problem in error
        assert advice in hint
    plain.to_file().write("plain.safetensors")
    assert receive("model.cf32 --model plain.safetensors").err == ""
    assert "was not used" in receive(f"{store('a.cf32', samples)} --model plain.safetensors").err


def test_what_is_there_decodes_from_a_broken_file(receive, samples):
    Path("cut.cf32").write_bytes(samples.tobytes()[: 3 * FRAME * 8 + 5])
    receive("cut.cf32")
    write_recording("cut.wav", samples)
    Path("cut.wav").write_bytes(Path("cut.wav").read_bytes()[: 4 * FRAME * 4 + 1])
    receive("cut.wav")
    holed = np.where(np.arange(len(samples)) // 50_000 == 1, np.nan, samples)
    assert "50,000 samples were NaN" in receive(store("nan.cf32", holed)).err


def test_an_empty_file_is_named_as_such(receive):
    assert "air.cf32 is empty" in receive(store("air.cf32", []), arrives=False).err


def test_a_failure_spares_the_file_that_force_would_replace(run, samples):
    KEY.write("key")
    Path("back").write_text("precious")
    store("air.cf32", samples[: 2 * FRAME])
    assert run("receive air.cf32 --key key -o back").status == 2
    assert "missing at least 1 frame" in run("receive air.cf32 --key key -o back --force").err
    assert Path("back").read_text() == "precious"


def test_each_frame_is_reported_even_when_the_file_is_lost(receive, samples, rng):
    heard = Impairments(snr_db=10).apply(samples[: 3 * FRAME])
    heard[FRAME + 3000 : 2 * FRAME] = complex_normal(rng, (FRAME - 3000,))
    rows = [line.split() for line in receive(f"{store('a.cf32', heard)} --frames", False).out.splitlines()]
    assert [(row[0], row[2], row[-1]) for row in rows[1:]] == [
        ("192", "0", "ok"),
        (str(192 + FRAME), "1", "damaged"),
        (str(192 + 2 * FRAME), "2", "ok"),
    ]
    report = json.loads(receive("a.cf32 --json", arrives=False).out)
    assert "missing at least 1 frame" in report["error"]
    assert [frame["failed_codewords"] > 0 for frame in report["frames"]] == [False, True, False]
    assert [str(frame["corrected_bits"]) for frame in report["frames"][::2]] == [row[5] for row in rows[1::2]]


def test_the_user_is_told_of_a_second_transfer_and_can_choose_it(run, receive, samples):
    done = receive(store("air.cf32", np.concatenate([samples, sent(b"second", salt=0xBB)])))
    assert "transfer bbbbbbbb is whole, with 6 bytes" in done.err
    assert "--transfer NAME" in done.err
    assert run("receive air.cf32 --key key -o - --transfer bbbbbbbb").out == "second"


def test_a_pipe_that_stays_open_ends_as_soon_as_the_file_is_whole(receive, samples):
    line = ["receive", "-", "--format", "cu8", "--key", "key", "-o", "back"]
    command = [sys.executable, "-c", "from hushwave.cli.main import main; main()", *line]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=0) as process:
        process.stdin.write((25 * samples[: 3 * FRAME].view(np.float32) + 128).astype(np.uint8).tobytes())
        assert process.wait(timeout=120) == 0
    assert Path("back").read_bytes() == DATA


def test_ctrl_c_on_an_open_pipe_says_what_was_heard(receive, samples):
    line = ["receive", "-", "--format", "wav", "--key", "key", "-o", "back", "--frames"]
    command = [sys.executable, "-c", "from hushwave.cli.main import main; main()", *line]
    write_recording("air.wav", sent(DATA, key=OTHER_KEY)[: 2 * FRAME])
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, bufsize=0, **pipes) as process:
        process.stdin.write(Path("air.wav").read_bytes()[:-4])
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=120) == 1
        assert b"none opens with this key" in process.stderr.read()


def test_a_name_that_fits_two_recordings_is_refused(run, samples):
    KEY.write("key")
    write_recording("air.sigmf", sent(b"stale"))
    store("air", samples)
    assert "air could mean air or air.sigmf" in run("receive air --key key -o back").err


def test_no_message_joins_the_data_on_dev_stdout(run):
    KEY.write("key")
    assert run(f"receive {store('air.cf32', sent(b'text'))} --key key -o /dev/stdout").out == "text"


def test_several_recordings_add_up(receive, samples):
    receive(store("a.cf32", samples[: 2 * FRAME]), arrives=False)
    receive(f"a.cf32 {store('b.ci16', 5000 * samples[6 * FRAME :], '<i2')}")


@pytest.mark.parametrize("index", [0, 1, 2])
@pytest.mark.parametrize("name", ["empty.cf32", "missing.cf32", "corrupt.wav", "noise.cf32"])
def test_an_unusable_input_is_skipped_if_the_others_suffice(receive, samples, rng, name, index):
    store("empty.cf32", [])
    store("noise.cf32", complex_normal(rng, (5000,)))
    Path("corrupt.wav").write_bytes(b"RIFF")
    names = [store("a.cf32", samples[: 2 * FRAME]), store("b.cf32", samples[6 * FRAME :])]
    names.insert(index, name)
    assert f"note: skipped {name}: " in receive(" ".join(names)).err


def test_the_samples_before_a_read_error_are_decoded(receive, samples, monkeypatch):
    def generate_chunks(recording):
        yield samples[: 3 * FRAME]
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr("hushwave.recordings.Recording.chunks", generate_chunks)
    assert "the rest of a.cf32: a.cf32: Input/output error" in receive(store("a.cf32", samples)).err


def test_a_skipped_input_neither_hides_the_cause_of_a_failure_nor_is_overwritten(run, receive, samples):
    store("a.cf32", samples[: 2 * FRAME])
    note, error, _ = receive(f"a.cf32 {store('empty.cf32', [])}", arrives=False).err.splitlines()
    assert ("empty.cf32 is empty" in note, "missing at least 1 frame" in error) == (True, True)
    assert run("receive missing.cf32 absent.cf32 --key key -o back").status == 2
    Path("notes.txt").write_text("not a recording")
    assert run(f"receive {store('b.cf32', samples)} notes.txt --key key -o notes.txt --force").status == 2
    assert Path("notes.txt").read_text() == "not a recording"


def test_the_summary_says_when_it_was_sent_and_what_the_link_would_bear(run, receive):
    heard = Impairments(snr_db=14).apply(sent(DATA, name="../\x1b[2Jplans.txt"))
    *_, sending, advice = receive(store("air.cf32", heard)).out.splitlines()
    assert re.fullmatch(r"sent 2027-01-01 00:00:00 UTC \(.*\), as _\[2Jplans.txt", sending)
    snr_db = float(advice.partition("send --for-snr ")[2])
    assert 13 < snr_db < 14.3
    faster = sent(DATA, for_snr=snr_db)
    assert len(faster) < 0.6 * len(heard)
    receive(store("air.cf32", Impairments(snr_db=14).apply(faster)))
    assert "refused as too old" in run("receive air.cf32 --key key -o old --max-age 1s").err


def test_pipelines_end_well_when_a_reader_leaves_early(receive, samples):
    """The receiver leaves before the repair frames."""
    Path("file").write_bytes(DATA)
    hushwave_ = f"{sys.executable} -c 'from hushwave.cli.main import main; main()'"
    line = (
        f"{hushwave_} send file --key key -o - --format ci16 --loop | "
        f"{hushwave_} receive - --format ci16 --key key -o back"
    )
    subprocess.run(["bash", "-o", "pipefail", "-c", line], check=True, timeout=300)
    assert Path("back").read_bytes() == DATA


def test_a_long_transfer_lets_its_writer_finish_the_repair_frames(receive, samples, monkeypatch):
    monkeypatch.setattr("hushwave.cli.radio._streams._LINGER_SECONDS", 0)
    monkeypatch.setattr("hushwave.cli.radio.receive.monotonic", partial(next, count(0, 1000)))
    read_descriptor, write_descriptor = os.pipe()

    def write_input():
        with os.fdopen(write_descriptor, "wb") as pipe:
            pipe.write(samples.tobytes() + bytes(1 << 24))
            time.sleep(0.2)
            pipe.write(bytes(1 << 22))

    with ThreadPoolExecutor(1) as executor, os.fdopen(read_descriptor) as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        writer = executor.submit(write_input)
        receive("- --format cf32")
    assert writer.exception() is None


def test_only_the_data_goes_through_a_link_to_standard_output(receive, samples):
    Path("link").symlink_to("/dev/stdout")
    line = ["receive", store("air.cf32", samples), "--key", "key", "-o", "link"]
    command = [sys.executable, "-c", "from hushwave.cli.main import main; main()", *line]
    assert subprocess.run(command, check=True, capture_output=True).stdout == DATA
