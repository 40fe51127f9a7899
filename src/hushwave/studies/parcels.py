"""What a job needs from the disk, packed for a worker that may not share it."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from hushwave.dependencies import compute_digest
from hushwave.errors import HushwaveError, UsageError
from hushwave.modem import Modem
from hushwave.schemes.external import resolve_modem


@dataclass(frozen=True)
class Parcel:
    """A shipped model's name, a file of data, or Python source with the attribute that is the modem.

    ``origin`` is the file as the study wrote it, and ``home`` is where it was read.
    """

    content: bytes = field(repr=False)
    form: Literal["name", "file", "source"] = "file"
    attribute: str = ""
    origin: str = "the model"
    home: str = ""

    @classmethod
    def read(cls, folder: Path, file: str, attribute: str = "") -> Self:
        if not (path := folder / file).is_file():
            raise UsageError(f"there is no file {path}")
        form: Literal["file", "source"] = "source" if file.endswith(".py") else "file"
        return cls(path.read_bytes(), form, attribute, file, str(path.absolute()))

    @cached_property
    def id(self) -> str:
        return f"{self.form}-{compute_digest(self.content + self.attribute.encode())}"

    @contextmanager
    def unpacked(self) -> Iterator[str]:
        """A path to the content. Source runs at home if it is still there, and so finds its neighbours."""
        if self._is_at_home():
            yield self.home
            return
        # Windows deletes no file that is still mapped, as one may be by the traceback of a failure.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            suffix = ".py" if self.form == "source" else Path(self.origin).suffix or ".safetensors"
            path = Path(folder, Path(folder).name).with_suffix(suffix)
            path.write_bytes(self.content)
            try:
                yield str(path)
            except HushwaveError as error:
                named = str(error).replace(str(path), self.origin).replace(path.stem, self.origin)
                raise HushwaveError(named, error.hint) from None

    def open(self) -> Modem:
        if self.form == "name":
            return resolve_modem(self.content.decode())
        with self.unpacked() as path:
            return resolve_modem(f"{path}:{self.attribute}" if self.form == "source" else path)

    def _is_at_home(self) -> bool:
        with suppress(OSError):
            return self.form == "source" and Path(self.home).read_bytes() == self.content
        return False
