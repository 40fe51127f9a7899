"""The folder that `listen` fills, and its record of the transfers that it has had.

A file takes three steps: it is written whole under a hidden name, its salt is recorded, and it gets its real
name. The next run finishes the last two for any hidden file that it finds. So a kill at any moment leaves no
partial file under a real name, and writes none twice.
"""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from hushwave.errors import UsageError
from hushwave.files import atomic_output, naming
from hushwave.files.ledger import file_identity
from hushwave.files.scratch import remove_abandoned
from hushwave.link.sealing import transfer_name
from hushwave.link.transfer.names import alternatives, safe_name
from hushwave.link.transfer.replay_record import ReplayRecord

RECORD = ".hushwave-received"

_WHOLE = ".hushwave-whole-"


class Inbox:
    """One process at a time holds a folder.

    ``recovered`` holds the files that a killed run had left hidden, by their transfers' names.
    ``is_record_missing`` is True if the directory had files but no replay record when it was opened.
    """

    def __init__(self, folder: Path) -> None:
        self.is_record_missing = not os.path.lexists(folder / RECORD) and any(folder.glob("*"))
        self._folder = folder
        self.recovered: dict[str, Path] = {}
        self._record = ReplayRecord(folder / RECORD)
        remove_abandoned(folder)
        for hidden in folder.glob(f"{_WHOLE}*"):
            if found := re.fullmatch("((?:[0-9a-f]{2})+)-(.+)", hidden.name.removeprefix(_WHOLE)):
                salt = bytes.fromhex(found[1])
                self.recovered[transfer_name(salt)] = self._publish(hidden, salt, found[2])

    def __contains__(self, salt: bytes) -> bool:
        return salt in self._record

    def add(self, salt: bytes, filename: str | None, contents: Callable[[], Iterable[bytes]]) -> Path:
        """Write a file under a safe form of its name that is not yet taken."""
        self._record.reopen_if_replaced()
        name = safe_name(filename, transfer_name(salt))
        hidden = self._folder / f"{_WHOLE}{salt.hex()}-{name}"
        try:
            with (
                atomic_output(hidden, force=True) as scratch,
                naming(self._folder),
                scratch.open("wb") as file,
            ):
                file.writelines(contents())
                file.flush()
                os.fsync(file.fileno())
        except OSError, UsageError:
            if filename is None:
                raise
            # Each file system has limits of its own on names. Any other fault will strike again.
            return self.add(salt, None, contents)
        return self._publish(hidden, salt, name)

    def close(self) -> None:
        self._record.close()

    def _publish(self, hidden: Path, salt: bytes, name: str) -> Path:
        self._record.add(salt)
        paths = (self._folder / each for each in alternatives(name, transfer_name(salt)))
        path = next(path for path in paths if _takes_name(hidden, path))
        hidden.unlink(missing_ok=True)
        return path


def _takes_name(file: Path, path: Path) -> bool:
    """Give ``file`` the name ``path`` too, unless another has it. Unlike renaming, linking never replaces."""
    try:
        os.link(file, path)
    except FileExistsError:
        return file_identity(file) == file_identity(path)  # A killed run may have come this far.
    except OSError:  # FAT has no links.
        if os.path.lexists(path):
            return False
        file.rename(path)
    return True
