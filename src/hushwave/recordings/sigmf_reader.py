"""Reading SigMF pairs and archives as a stream, so that none is ever unpacked or held in memory."""

import lzma
import math
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from io import RawIOBase
from pathlib import Path, PurePosixPath
from typing import IO, Any

from hushwave.errors import HushwaveError, UsageError
from hushwave.files import note_input
from hushwave.modem import Symbols
from hushwave.recordings.naming import DATA, META, Container, sigmf_pair
from hushwave.recordings.recording import Recording, SampleLoss, decode_stream
from hushwave.recordings.sigmf_metadata import Metadata, collected_names, read_metadata

_Members = list[tuple[str, int, Callable[[], Any]]]
_ARCHIVE_FAULTS = (
    *(tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error),
    *(OSError, EOFError, RuntimeError, UnicodeError),
)


def open_pair(path: Path) -> Recording:
    meta_path, data_path = sigmf_pair(path)
    if not meta_path.is_file():
        raise UsageError(
            f"there is no SigMF metadata {meta_path}", hint="to read a data file alone, pass --format"
        )
    with meta_path.open("rb") as file:
        meta = read_metadata(file, str(meta_path))
    if meta.whole.dataset:
        data_path = meta_path.parent / meta.whole.dataset
    if not data_path.is_file():
        reason = "it is marked as metadata only" if meta.whole.metadata_only else f"{data_path} is missing"
        raise HushwaveError(f"{meta_path} has no data: {reason}")
    note_input(data_path)

    def source() -> Iterator[Symbols | SampleLoss]:
        with data_path.open("rb") as file:
            yield from _samples(file, data_path.stat().st_size, meta)

    return _recording(data_path, "sigmf", meta, source)


def open_archive(path: Path) -> Recording:
    with _members(path) as members:
        # macOS adds a "._" file beside each member.
        names = [name for name, _, _ in members if name.endswith(META) and "/._" not in f"/{name}"]
        if len(names) != 1:
            raise HushwaveError(
                f"{path} holds {len(names)} SigMF recordings, not one",
                hint="unpack it, and name the recording that you want" if names else "it may be truncated",
            )
        openers = {name: open_member for name, _, open_member in members}
        with openers[names[0]]() as file:
            meta = read_metadata(file, str(path))
        meta_name = PurePosixPath(names[0])
        data_name = str(meta_name.parent / (meta.whole.dataset or meta_name.stem + DATA))
        if data_name not in openers:
            raise HushwaveError(f"{path} has no data: {data_name!r} is missing from it")

    def source() -> Iterator[Symbols | SampleLoss]:
        with _members(path) as members:
            *_, (_, size, open_member) = (member for member in members if member[0] == data_name)
            with open_member() as file:
                yield from _samples(file, size, meta)

    return _recording(path, "archive", meta, source)


def collection_error(path: Path) -> HushwaveError:
    with path.open("rb") as file:
        names = [f"{name}{META}" for name in collected_names(file, str(path))]
    listed = f": {', '.join(f'{name!r:.80}' for name in names[:8])}" if names else ""
    return UsageError(
        f"{path} is a SigMF collection, which only lists recordings", hint=f"name one of them{listed}"
    )


def _recording(
    path: Path, container: Container, meta: Metadata, source: Callable[[], Iterator[Symbols | SampleLoss]]
) -> Recording:
    whole = meta.whole
    recording = Recording(str(path), meta.format, whole.sample_rate or None, source, container=container)
    if whole.sample_rate:
        recording.bandwidth, recording.offset = whole.bandwidth, whole.signal_offset
    return recording


def _samples(file: IO[bytes], size: int, meta: Metadata) -> Iterator[Symbols | SampleLoss]:
    """Every sample, without the header before each capture or the trailer after the last."""
    format = meta.format
    end = size - meta.whole.trailing_bytes
    position = done = 0
    for start, skipped in [*meta.headers, (math.inf, 0)]:
        length = min((start - done) * format.sample_bytes, end - position)
        if length > 0:
            file.seek(position)
            yield from decode_stream(file, format, length)
        position += int(length) + skipped
        if position >= end:
            return
        done = int(start)


class _TarMember(RawIOBase):
    """A member's bytes up to where the archive is truncated. `tarfile` would discard the whole last read."""

    def __init__(self, tar: tarfile.TarFile, member: tarfile.TarInfo) -> None:
        self._file: Any = tar.fileobj
        self._start, self._stop = member.offset_data, member.offset_data + member.size
        self.seek(0)

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(self._start + offset) - self._start

    def readinto(self, buffer: Any) -> int:
        space, count = memoryview(buffer)[: max(0, self._stop - self._file.tell())], 0
        with suppress(EOFError):
            while count < len(space) and (size := self._file.readinto1(space[count:])):
                count += size
        return count


@contextmanager
def _members(path: Path) -> Iterator[_Members]:
    """The name and size of each regular file in a tar or zip archive, and how to open it."""
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as zipped:
                yield [
                    (str(PurePosixPath(item.filename)), item.file_size, partial(zipped.open, item))
                    for item in zipped.infolist()
                ]
        else:
            # Without ignore_zeros, a second archive after the first would go unnoticed.
            with tarfile.open(path, ignore_zeros=True) as tar:
                members: _Members = []
                with suppress(tarfile.ReadError, EOFError):  # The last member is truncated.
                    for item in filter(tarfile.TarInfo.isfile, tar):
                        opener = (
                            partial(tar.extractfile, item)
                            if item.issparse()
                            else partial(_TarMember, tar, item)
                        )
                        members.append((str(PurePosixPath(item.name)), item.size, opener))
                yield members
    except PermissionError:
        raise
    except _ARCHIVE_FAULTS:
        raise HushwaveError(f"{path} is cut short or damaged, or is not a SigMF archive") from None
