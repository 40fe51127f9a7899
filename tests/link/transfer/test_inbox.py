import errno
import os
import unicodedata
from contextlib import closing
from pathlib import PureWindowsPath
from unittest import mock

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import hushwave
from hushwave.link.transfer.inbox import RECORD, Inbox
from hushwave.link.transfer.names import safe_name

SALT, SECOND = b"\xaa" * 16, b"\xbb" * 16


class Killed(BaseException):
    pass


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != RECORD}


@settings(max_examples=150)
@given(st.text() | st.text("./\\ -~aé\x00\n\x1b\u202e:", max_size=300))
@example("C:evil")
@example("é" * 127 + ".jpg")
@example(" .hidden")
@example("com1.txt")
def test_a_name_from_the_air_is_only_a_name(sealed):
    name = safe_name(sealed, "aaaaaaaa")
    assert PureWindowsPath(name).name == name == name.strip(". ")
    assert not name.startswith(("-", "~", "com1"))
    assert 0 < len(name.encode()) <= 201
    assert not any(unicodedata.category(character).startswith("C") for character in name)


@pytest.mark.parametrize("has_links", [True, False])
def test_no_file_or_link_is_replaced(tmp_path, monkeypatch, has_links):
    if not has_links:
        monkeypatch.setattr("os.link", mock.Mock(side_effect=OSError(errno.EPERM, "as on FAT")))
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.txt").write_text("mine")
    (tmp_path / "in/a-aaaaaaaa.txt").symlink_to(tmp_path / "outside")
    with closing(Inbox(tmp_path / "in")) as inbox:
        path = inbox.add(SALT, "../a.txt", lambda: [b"new"])
        assert inbox.add(SECOND, "é" * 127, lambda: [b"long"]).read_bytes() == b"long"
    assert (path, path.read_bytes()) == (tmp_path / "in/a-aaaaaaaa-2.txt", b"new")
    assert ((tmp_path / "in/a.txt").read_text(), os.listdir(tmp_path)) == ("mine", ["in"])  # noqa: PTH208


@pytest.mark.parametrize(
    "step", ["os.fsync", "hushwave.link.transfer.inbox.Inbox._publish", "os.link", "pathlib.Path.unlink"]
)
def test_a_run_that_dies_at_any_step_leaves_the_file_whole_and_once(tmp_path, step):
    def die(*arguments, **_):
        if step != "pathlib.Path.unlink" or "whole" in arguments[0].name:
            raise Killed

    with closing(Inbox(tmp_path)) as inbox, mock.patch(step, die), pytest.raises(Killed):
        inbox.add(SALT, "a.txt", lambda: [b"who", b"le"])
    assert files(tmp_path).get("a.txt", b"whole") == b"whole"
    with closing(Inbox(tmp_path)) as inbox:
        assert inbox.recovered == ({} if step == "os.fsync" else {"aaaaaaaa": tmp_path / "a.txt"})
        if SALT not in inbox:
            inbox.add(SALT, "a.txt", lambda: [b"whole"])
    assert files(tmp_path) == {"a.txt": b"whole"}


def test_a_second_listener_and_a_damaged_record_are_named(tmp_path, monkeypatch):
    monkeypatch.setattr("hushwave.link.transfer.replay_record._LOCK_TIMEOUT_SECONDS", 0)
    with closing(Inbox(tmp_path)), pytest.raises(hushwave.HushwaveError, match="another hushwave listen"):
        Inbox(tmp_path)
    (tmp_path / RECORD).write_bytes(b"x" * 500)
    with pytest.raises(hushwave.HushwaveError, match=RECORD) as raised:
        Inbox(tmp_path)
    assert "delete it" in raised.value.hint


@pytest.mark.parametrize(
    ("sealed", "name"),
    [("\u3164", "_"), ("\ufe0f", "_\ufe0f"), ("a.pdf" + " " * 50 + "\u2003.exe", "a.pdf _.exe")],
)
def test_blanks_hide_neither_a_name_nor_its_end(sealed, name):
    assert safe_name(sealed, "aaaaaaaa") == name


def test_a_name_that_the_file_system_refuses_gives_way_to_the_transfers(tmp_path, monkeypatch):
    monkeypatch.setattr("hushwave.link.transfer.names._MOST_BYTES", 255)
    with closing(Inbox(tmp_path)) as inbox:
        inbox.add(SALT, "a" * 255, lambda: [b"kept"])
    assert files(tmp_path) == {"aaaaaaaa": b"kept"}


def test_a_taken_name_loses_no_file_where_files_have_no_inodes(tmp_path, no_inodes):
    (tmp_path / "a.txt").write_text("mine")
    with closing(Inbox(tmp_path)) as inbox:
        inbox.add(SALT, "a.txt", lambda: [b"new"])
    assert files(tmp_path) == {"a.txt": b"mine", "a-aaaaaaaa.txt": b"new"}
