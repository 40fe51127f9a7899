import os
import shutil
import sqlite3
from contextlib import closing
from functools import partial

import pytest

from hushwave import HushwaveError
from hushwave.link.transfer.inbox import RECORD, Inbox
from tests.link.air import content

SALTS = [content(16, seed) for seed in range(500)]
NEW_SALT = bytes(16)


@pytest.fixture
def directory(tmp_path):
    """An output directory whose record has ``SALTS``, in the schema of version 0.2.0."""
    (directory := tmp_path / "inbox").mkdir()
    with closing(sqlite3.connect(directory / RECORD)) as connection, connection:
        connection.execute("CREATE TABLE IF NOT EXISTS received (salt BLOB PRIMARY KEY) WITHOUT ROWID")
        connection.executemany("INSERT INTO received VALUES (?)", zip(SALTS))
    return directory


def count_recorded(directory, salts):
    with closing(Inbox(directory)) as inbox:
        return sum(salt in inbox for salt in salts)


def test_a_record_from_version_0_2_opens_with_every_salt(directory):
    assert count_recorded(directory, [*SALTS, NEW_SALT]) == len(SALTS)


@pytest.mark.parametrize("end", [0, 1, 100, 4096, 8192, -4096, -100, -1])
def test_a_truncated_record_is_refused_on_every_start(directory, end):
    truncated = (directory / RECORD).read_bytes()[:end]
    (directory / RECORD).write_bytes(truncated)
    for _ in range(2):
        with pytest.raises(HushwaveError, match="replay record") as raised:
            Inbox(directory)
        assert "delete it" in raised.value.hint


def test_a_read_only_record_is_refused_at_start_up(directory, monkeypatch):
    # File modes do not bind root, so this requests the mode to which SQLite falls back for other users.
    connect = partial(sqlite3.connect, f"{(directory / RECORD).as_uri()}?mode=ro", uri=True)
    monkeypatch.setattr("sqlite3.connect", lambda _, **options: connect(**options))
    with pytest.raises(HushwaveError, match="readonly"):
        Inbox(directory)


def rotate_directory(directory):
    directory.rename(directory.with_name("previous"))
    directory.mkdir()


def delete_record(directory):
    (directory / RECORD).unlink()


@pytest.mark.skipif(os.name == "nt", reason="an open file cannot be moved there")
@pytest.mark.parametrize("replace", [rotate_directory, shutil.rmtree, delete_record])
def test_the_salts_survive_a_replacement_while_listening(directory, replace):
    with closing(Inbox(directory)) as inbox:
        replace(directory)
        assert inbox.add(NEW_SALT, "a.txt", lambda: [b"new"]) == directory / "a.txt"
        assert SALTS[0] in inbox
    assert count_recorded(directory, [*SALTS, NEW_SALT]) == len(SALTS) + 1


@pytest.mark.skipif(os.name == "nt", reason="an open file cannot be moved there")
def test_a_new_directory_gets_the_salts_even_if_no_transfer_follows(directory):
    with closing(Inbox(directory)):
        rotate_directory(directory)
    assert count_recorded(directory, SALTS) == len(SALTS)
