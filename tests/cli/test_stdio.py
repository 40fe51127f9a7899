import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.link.air import KEY, sent

MAIN = "from hushwave.cli.main import main; main()"


@pytest.fixture
def command(tmp_path):
    """Run `hushwave` as a process of its own, after some Python that takes something away from it."""
    KEY.write(tmp_path / "key")
    sent(bytes(3000), name="\N{CYRILLIC SMALL LETTER YA}.txt").tofile(tmp_path / "air.cf32")

    def run(line, before="pass", stdout=subprocess.PIPE, **variables):
        words = [sys.executable, "-c", f"{before}; {MAIN}", *line.split()]
        streams = {"stdout": stdout, "stderr": subprocess.PIPE, "text": True}
        return subprocess.run(words, cwd=tmp_path, env=os.environ | variables, **streams)

    return run


@pytest.mark.skipif(sys.platform != "linux", reason="/dev/full")
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_full_disk_under_standard_output_is_named_once(command, unbuffered):
    with Path("/dev/full").open("wb") as full:
        done = command("keygen -o -", stdout=full, PYTHONUNBUFFERED=unbuffered)
    assert (done.returncode, done.stderr) == (1, "error: the standard output: No space left on device\n")


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on a file's size")
def test_a_last_write_that_is_cut_short_is_an_error(command, tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    with (tmp_path / "copy").open("wb") as copy:
        done = command("receive air.cf32 --key key -o -", limit, copy, PYTHONUNBUFFERED="1")
    assert done.returncode == 1
    assert done.stderr.endswith("error: the standard output: File too large\n")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux reports a pipe's unread bytes")
@pytest.mark.parametrize(("byte_count", "reader"), [(12_000, "false"), (100, "head -c 100")])
def test_send_fails_if_the_reader_exits_before_it_has_read_the_file(tmp_path, byte_count, reader):
    """The only source frame of the short file fits in the pipe, so its write succeeds."""
    KEY.write(tmp_path / "key")
    (tmp_path / "file").write_bytes(bytes(byte_count))
    line = f"{sys.executable} -c '{MAIN}' send file --key key -o - --format cf32 --loop | {reader}"
    result = subprocess.run(["bash", "-c", f"{line}; exit $PIPESTATUS"], cwd=tmp_path, capture_output=True)
    assert result.returncode == 1
    assert result.stderr.endswith(b"error: the output ended before all of file had been sent\n")


@pytest.mark.skipif(sys.platform == "win32", reason="a closed pipe has another errno there")
def test_a_lost_report_fails_the_command_after_the_file_is_written(command, tmp_path):
    read_end, write_end = os.pipe()
    os.close(read_end)
    with os.fdopen(write_end, "wb") as closed_pipe:
        result = command("receive air.cf32 --key key -o copy --frames", stdout=closed_pipe)
    assert result.returncode == 1
    assert result.stderr.endswith("error: the standard output: Broken pipe\n")
    assert (tmp_path / "copy").read_bytes() == bytes(3000)


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a POSIX shell")
def test_a_result_for_a_closed_standard_output_is_an_error():
    result = subprocess.run(f"{sys.executable} -c '{MAIN}' --version >&-", shell=True, capture_output=True)
    assert (result.returncode, result.stderr) == (1, b"error: the standard output: Bad file descriptor\n")


def test_a_name_that_the_code_page_lacks_is_escaped_even_with_no_standard_error(command, tmp_path):
    done = command(
        "listen air.cf32 --key key -o in", "import sys; sys.stderr = None", PYTHONIOENCODING="cp1252"
    )
    assert done.returncode == 0
    assert "\\u044f.txt, 3,000 bytes" in done.stdout
    assert (tmp_path / "in/\N{CYRILLIC SMALL LETTER YA}.txt").read_bytes() == bytes(3000)


@pytest.mark.parametrize("line", ["listen air.cf32 --key key -o", "keygen -o", "inspect"])
def test_an_empty_name_is_not_the_current_folder(run, line):
    done = run(line, "")
    assert done.status == 2
    assert done.err.endswith("put is empty\n")


def test_a_training_prints_nothing_as_its_process_ends(tmp_path):
    line = "train paper -o model --set epochs=1 --set batch=8 --set block_bits=4 --set max_bob_ber=1"
    words = [sys.executable, "-c", "from hushwave.cli.main import main; main()", *line.split()]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert [each for each in done.stderr.splitlines() if not each.startswith("compiling")] == []
