"""Keeping a sweep's counts through Ctrl-C or a crash."""

import json
import time
from contextlib import ExitStack, suppress
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Self

from hushwave.dependencies import compute_code_digest, find_changed_input, record_inputs
from hushwave.errors import UsageError
from hushwave.files import PathLike, write_bytes
from hushwave.measure.intervals import Tally

FORMAT_VERSION = 1
SECONDS_BETWEEN_SAVES = 10

_MARK, _USER_PREFIX = "hushwave_sweep", "user "


@dataclass(frozen=True)
class Counts:
    """One point so far."""

    batches: int = 0
    bits: Tally = field(default_factory=Tally)
    words: Tally = field(default_factory=Tally)


class CountStore:
    """Counts by point, as a context: saved now and then and on any exception, and removed on success.

    Counts are valid for one version of Hushwave's source and libraries. A point's name identifies its modem
    and channel, and has a checksum of its first batch, which is run afresh. Counts of users' code are stored
    only with ``trusts_users_code``, and are discarded once a file that it read has changed.
    With no path nothing is stored.
    """

    def __init__(self, path: PathLike | None = None, trusts_users_code: bool = False) -> None:
        self.trusts_users_code = trusts_users_code
        self.path = None if path is None else Path(path)
        self._counts, self._stored_inputs = _read(self.path) if self.path and self.path.exists() else ({}, {})
        if not trusts_users_code or find_changed_input(self._stored_inputs):
            self._counts = {name: c for name, c in self._counts.items() if not name.startswith(_USER_PREFIX)}
            self._stored_inputs = {}
        self._inputs: dict[str, str] = {}
        self._recording = ExitStack()
        self._saved_at = time.monotonic()

    def __len__(self) -> int:
        return len(self._counts)

    def __enter__(self) -> Self:
        if self.trusts_users_code:
            self._inputs = self._recording.enter_context(record_inputs())
        self.save()  # Discarded counts must not outlive a crash.
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._recording.close()
        if error_type:
            self.save()
        elif self.path:
            with suppress(FileNotFoundError, NotADirectoryError):
                self.path.unlink()

    def make_name(self, description: str, is_builtin: bool) -> str:
        """Return the name of a point. For users' code, it depends on the files that have been read so far."""
        return description if is_builtin else f"{_USER_PREFIX}{description} {sorted(self._inputs.values())}"

    def get(self, name: str) -> Counts | None:
        return self._counts.get(name)

    def put(self, name: str, counts: Counts) -> None:
        self._counts[name] = counts
        if time.monotonic() - self._saved_at >= SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> bool:
        """Write the counts, and say whether that worked: a full disk is no reason to end the sweep."""
        self._saved_at = time.monotonic()
        if self.path:
            points = {name: astuple(counts) for name, counts in self._counts.items()}
            content = {_MARK: FORMAT_VERSION, "code": compute_code_digest(), "points": points}
            content["inputs"] = self._inputs | self._stored_inputs
            with suppress(OSError, UsageError):
                if not points:
                    self.path.unlink()
                    return False
                self.path.parent.mkdir(parents=True, exist_ok=True)
                write_bytes(self.path, json.dumps(content).encode(), True, own=True)
                return True
        return False


def _read(path: Path) -> tuple[dict[str, Counts], dict[str, str]]:
    """Return the counts that this version of the code stored, and the digests of users' files by path."""
    with suppress(ValueError, KeyError, TypeError, AttributeError), path.open(encoding="utf-8") as file:
        stored = json.load(file)
        if stored[_MARK] == FORMAT_VERSION:
            if stored.get("code") != compute_code_digest():
                return {}, {}
            return {
                name: Counts(int(batches), Tally(*map(int, bits)), Tally(*map(int, words)))
                for name, (batches, bits, words) in stored["points"].items()
            }, dict(stored["inputs"])
    raise UsageError(f"{path} is not a checkpoint of a sweep", hint="remove it, or choose another name")
