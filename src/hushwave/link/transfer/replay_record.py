"""The salts of the transfers that a directory has received, in SQLite so that memory use is constant."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from hushwave.errors import HushwaveError
from hushwave.files import check_writable_folder, write_bytes
from hushwave.files.ledger import file_identity

# Time for a listener that is being restarted to release its lock.
_LOCK_TIMEOUT_SECONDS = 2
_INSERT = "INSERT OR IGNORE INTO received VALUES (?)"
_CORRUPTION_HINT = (
    "restore it from a backup, or delete it; replays of earlier transfers will then be written again"
)


class ReplayRecord:
    """A persistent set of salts. Opening it locks it, and fails unless it is intact and writable.

    Args:
        path: The database file. It and its directory are created if they do not exist.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._open(salts=[])

    def __contains__(self, salt: bytes) -> bool:
        self.reopen_if_replaced()
        with self._translate_errors():
            return bool(self._connection.execute("SELECT 1 FROM received WHERE salt = ?", [salt]).fetchone())

    def add(self, salt: bytes) -> None:
        with self._translate_errors():
            self._connection.execute(_INSERT, [salt])

    def reopen_if_replaced(self) -> None:
        """If the file or its directory was moved or deleted, merge the salts into a record at ``path``."""
        if file_identity(self._path) != self._identity:
            # SQLite deletes its journal by path, so the old connection must close before the new one opens.
            with self._translate_errors(), closing(self._connection):
                self._is_open = False
                salts = self._connection.execute("SELECT salt FROM received").fetchall()
            self._open(salts)

    def close(self) -> None:
        """Release the lock. A directory that has replaced the original gets the salts first."""
        if self._is_open and self._path.parent.is_dir():
            self.reopen_if_replaced()
        self._is_open = False
        self._connection.close()

    def _open(self, salts: Iterable[tuple[bytes]]) -> None:
        check_writable_folder(self._path.parent)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        if not os.path.lexists(self._path):
            # The file appears with its table, so one without the table has been truncated.
            with closing(sqlite3.connect(":memory:")) as template:
                template.execute("CREATE TABLE received (salt BLOB PRIMARY KEY) WITHOUT ROWID")
                write_bytes(self._path, template.serialize())
        with self._translate_errors(), ExitStack() as cleanup:
            self._connection = sqlite3.connect(
                self._path, timeout=_LOCK_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False
            )
            cleanup.callback(self._connection.close)
            self._connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE;")
            self._check_integrity()
            self._connection.executemany(_INSERT, salts)
            # SQLite opens a read-only file without an error, and only a write reveals it.
            self._connection.execute("PRAGMA user_version = 1")
            self._connection.execute("COMMIT")
            cleanup.pop_all()
        self._identity, self._is_open = file_identity(self._path), True

    def _check_integrity(self) -> None:
        """SQLite pads a truncated page with zeros, and takes an empty file for an empty database."""
        query = (
            "SELECT page_count * page_size, integrity_check "
            "FROM pragma_page_count, pragma_page_size, pragma_integrity_check, sqlite_master "
            "WHERE name = 'received'"
        )
        size = self._path.stat().st_size
        if self._connection.execute(query).fetchall() != [(size, "ok")]:
            message = f"the replay record {self._path} is truncated or corrupt: it has {size:,} bytes"
            raise HushwaveError(message, _CORRUPTION_HINT)

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if error.sqlite_errorname == "SQLITE_BUSY":
                raise HushwaveError(
                    f"another hushwave listen is writing to {self._path.parent}",
                    hint="give each listener its own output directory",
                ) from None
            is_corrupt = error.sqlite_errorname in ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")
            hint = _CORRUPTION_HINT if is_corrupt else "check its permissions and the free disk space"
            raise HushwaveError(f"cannot use the replay record {self._path}: {error}", hint) from None
