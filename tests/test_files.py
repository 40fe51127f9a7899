import errno
import os
import py_compile
import stat
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from hushwave import Key
from hushwave.errors import UsageError
from hushwave.files import atomic_output, check_all_writable, guarding, write_bytes


def test_an_existing_file_needs_force(tmp_path):
    write_bytes(tmp_path / "out", b"first")
    with pytest.raises(UsageError, match="already exists"):
        write_bytes(tmp_path / "out", b"second")
    assert (tmp_path / "out").read_bytes() == b"first"
    write_bytes(tmp_path / "out", b"second", force=True)
    assert (tmp_path / "out").read_bytes() == b"second"


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def interrupted():
        with atomic_output(tmp_path / "out", force=True) as scratch:
            scratch.write_bytes(b"half")
            raise KeyboardInterrupt

    write_bytes(tmp_path / "out", b"old")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"out": b"old"}


def test_a_named_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe, heard = tmp_path / "pipe", []
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: heard.append(pipe.read_bytes()), daemon=True)
    reader.start()
    write_bytes(pipe, b"samples")
    reader.join(10)
    assert heard == [b"samples"]
    assert stat.S_ISFIFO(pipe.stat().st_mode)


MODEM = """
import pathlib, hushwave, helper
pathlib.Path("weights.png").read_bytes()
def M(): return hushwave.load("qam-2")
"""


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("victim", ["mine.py", "helper.py", "weights.png"])
def test_no_command_replaces_what_a_users_code_reads(run, monkeypatch, victim, link):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.delitem(sys.modules, "helper", raising=False)
    contents = {"mine.py": MODEM, "helper.py": "x = 1", "weights.png": "1 2 3"}
    for name, text in contents.items():
        Path(name).write_text(text)
    py_compile.compile("helper.py")
    link(victim, "plot.png")
    done = run("ber mine.py:M --no-eve --snr 3 --plot plot.png --force")
    assert (done.status, done.out) == (2, "")
    assert "plot.png is an input of this command too" in done.err
    assert Path(victim).read_text() == contents[victim]


def test_a_job_may_read_back_what_it_wrote_and_rewrite_its_own_record(tmp_path):
    path = tmp_path / "out"
    path.write_bytes(b"0")
    with guarding():
        write_bytes(path, b"1", force=True)
        write_bytes(path, path.read_bytes() + b"2", force=True, own=True)
        assert path.read_bytes() == b"12"
        with pytest.raises(UsageError, match="is an input"):
            write_bytes(path, b"3", force=True)


def test_one_file_cannot_be_two_outputs(tmp_path):
    (tmp_path / "link").symlink_to("out")
    with pytest.raises(UsageError, match="two outputs"):
        check_all_writable([tmp_path / "out", None, tmp_path / "link"])


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o755])
def test_a_replaced_file_keeps_its_mode_and_is_private_until_whole(tmp_path, mode):
    (path := tmp_path / "out").touch()
    path.chmod(mode)
    with atomic_output(path, force=True) as scratch:
        assert stat.S_IMODE(scratch.stat().st_mode) == 0o600
    assert stat.S_IMODE(path.stat().st_mode) == mode


def test_a_new_file_has_the_mode_of_any_other_and_a_secret_stays_private(tmp_path):
    (tmp_path / "usual").touch()
    write_bytes(tmp_path / "out", b"")
    assert (tmp_path / "out").stat().st_mode == (tmp_path / "usual").stat().st_mode
    write_bytes(tmp_path / "out", b"", force=True, mode=0o600)
    assert stat.S_IMODE((tmp_path / "out").stat().st_mode) == 0o600


def test_the_next_run_clears_a_killed_runs_scratch_file_but_not_a_running_ones(tmp_path):
    script = (
        "import os; from hushwave.files import atomic_output\n"
        "with atomic_output('out') as scratch: scratch.write_text('secret'); os.kill(os.getpid(), 9)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path)
    (litter,) = tmp_path.iterdir()
    with atomic_output(tmp_path / "slow") as scratch:
        write_bytes(tmp_path / "quick", b"")
        assert (litter.exists(), scratch.exists()) == (False, True)


@pytest.mark.parametrize("output", ["loop", "loop/out"])
def test_a_loop_of_links_is_named(run, output):
    Path("loop").symlink_to("loop")
    done = run(f"keygen -o {output} --force")
    assert done.status == 2
    assert f"{output} cannot be written: Too many levels of symbolic links" in done.err


def test_a_full_disk_is_named(tmp_path):
    with pytest.raises(OSError, match=r"No space left on device: '/dev/full'"):
        write_bytes("/dev/full", b"x")
    with pytest.raises(OSError, match=r"/out'"), atomic_output(tmp_path / "out"):
        raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("line", ["train paper -o -", "audit qam-2 --report -", "study rivals -o -"])
def test_a_dash_never_becomes_a_file(run, line):
    outcome = run(line)
    assert outcome.status == 2
    assert "cannot go to a pipe" in outcome.err
    assert not list(Path().iterdir())


def test_an_output_that_leads_to_stdout_is_all_that_goes_there(tmp_path):
    (tmp_path / "key").symlink_to("/dev/stdout")
    command = [sys.executable, "-c", "from hushwave.cli.main import main; main()", "keygen", "-o", "key"]
    with (tmp_path / "captured").open("wb") as captured:
        subprocess.run(command, cwd=tmp_path, stdout=captured, check=True)
    assert len((tmp_path / "captured").read_text().splitlines()) == 1
    Key.read(tmp_path / "captured")


def test_files_without_inodes_are_told_apart_by_their_paths(tmp_path, no_inodes):
    for name in ("in", "out"):
        (tmp_path / name).write_text(name)
    with guarding():
        write_bytes(tmp_path / "out", (tmp_path / "in").read_bytes(), force=True)
        with pytest.raises(UsageError, match="is an input"):
            write_bytes(tmp_path / "../" / tmp_path.name / "in", b"", force=True)
    assert (tmp_path / "out").read_text() == (tmp_path / "in").read_text() == "in"


def test_a_colon_is_refused_on_windows_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr("hushwave.files.sys", SimpleNamespace(platform="win32"))
    with pytest.raises(UsageError, match="no colon"):
        check_all_writable([tmp_path / "heard-12:30.ci16"])


def test_only_abandoned_scratch_files_that_are_no_input_are_removed(tmp_path):
    with atomic_output(tmp_path / "a.wav") as scratch:
        pass
    names = [".hushwave-partial-notes.txt", ".hushwave-partial-20270107.wav", f"{scratch.name}.bak"]
    for name in (*names, scratch.name):
        (tmp_path / name).write_text("content")
    with guarding():
        write_bytes(tmp_path / "recovered", scratch.read_bytes())
    assert {path.name for path in tmp_path.glob(".*")} == {*names, scratch.name}
    write_bytes(tmp_path / "next", b"")
    assert {path.name for path in tmp_path.glob(".*")} == set(names)
