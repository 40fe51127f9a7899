"""What a recording's name, and the format option, say about it."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from hushwave.errors import UsageError
from hushwave.files import PathLike, is_special
from hushwave.recordings.formats import AMBIGUOUS_NAMES, FORMATS, SampleFormat, sample_format

META, DATA, COLLECTION = ".sigmf-meta", ".sigmf-data", ".sigmf-collection"
ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")

Container = Literal["raw", "wav", "sigmf", "archive", "collection", "sdriq", "sound"]

_CONTAINERS: dict[Container, tuple[str, ...]] = {
    "archive": ARCHIVES,
    "collection": (COLLECTION,),
    "sdriq": (".sdriq",),
    "sound": (".flac", ".ogg", ".opus", ".mp3", ".au", ".aiff", ".aif", ".w64"),
}
# Phones and browsers record these. Where libsndfile cannot read one, the error says how to convert it.
_OTHER_SOUND = (
    ".3gp",
    ".aac",
    ".aifc",
    ".amr",
    ".caf",
    ".m4a",
    ".mka",
    ".mkv",
    ".mov",
    ".mp2",
    ".mp4",
    ".oga",
    ".weba",
    ".webm",
    ".wma",
)
_GQRX = re.compile(r"_\d{8}_\d{6}_\d+_(\d{1,12})_fc\.raw$")
_SATDUMP = re.compile(r"_(\d{1,12})sps_\d+hz\.\w+$")


@dataclass(frozen=True)
class RecordingName:
    """``path`` is None for a standard stream. ``container`` and ``format`` are None where nothing tells them.

    ``may_be_mono`` is set for raw samples whose format, such as s16, is also a name for mono audio.
    """

    path: Path | None
    container: Container | None
    format: SampleFormat | None
    may_be_mono: bool = False

    @classmethod
    def parse(cls, name: PathLike, format: str | None) -> Self:
        path = None if str(name) == "-" else Path(name)
        filename = path.name.lower() if path else ""
        option = format.strip().lower() if format is not None else None
        chosen = None if option is None or option in ("wav", "sigmf") else sample_format(option)
        if option == "wav" or (filename.endswith((".wav", ".rf64")) and option != "sigmf"):
            return cls(path, "wav", chosen)
        for container, endings in _CONTAINERS.items():
            if filename.endswith(endings):
                return cls(path, container, chosen)
        if option == "sigmf" or filename.endswith((META, DATA)):
            if path is None:
                raise UsageError("SigMF cannot go through a pipe", hint="use a raw format, or wav")
            return cls(path, "sigmf", chosen)
        if chosen is None and filename.endswith(_OTHER_SOUND):
            return cls(path, "sound", None)
        extension = "cf32" if _GQRX.search(filename) else Path(filename).suffix.removeprefix(".")
        chosen = chosen or FORMATS.get(extension)
        may_be_mono = (option or extension) in AMBIGUOUS_NAMES and not _SATDUMP.search(filename)
        return cls(path, "raw" if chosen else None, chosen, may_be_mono)

    @property
    def is_stem(self) -> bool:
        """Whether the name has no extension. The ends of ``cap.915.0MHz`` and ``ism.433.92`` are none."""
        return self.path is not None and not re.fullmatch(r"\.\D.*", self.path.suffix)

    @property
    def sample_rate(self) -> float | None:
        """The rate that gqrx and SatDump put in the name.

        >>> RecordingName.parse("gqrx_20230806_151838_428000000_200000_fc.raw", None).sample_rate
        200000.0
        """
        filename = self.path.name.lower() if self.path else ""
        stated = _GQRX.search(filename) or _SATDUMP.search(filename)
        return float(stated[1]) or None if stated else None

    def unknown_format(self) -> UsageError:
        subject = "a pipe" if self.path is None else f"the name {self.path}"
        return UsageError(
            f"{subject} does not say how the samples are stored, so pass --format",
            hint="cu8 for RTL-SDR, ci8 for HackRF, ci16 for Pluto and USRP, cf32 for GNU Radio, "
            "ri16 for mono audio, or wav",
        )


def sigmf_pair(path: Path) -> tuple[Path, Path]:
    """The metadata and data files, given either of them or their stem, which may hold dots.

    >>> [file.name for file in sigmf_pair(Path("ism.433.92"))]
    ['ism.433.92.sigmf-meta', 'ism.433.92.sigmf-data']
    """
    if path.suffix.lower() not in (META, DATA):
        return Path(f"{path}{META}"), Path(f"{path}{DATA}")
    meta, data = (
        path
        if path.suffix.lower() == end
        else path.with_suffix(end.upper() if path.suffix.isupper() else end)
        for end in (META, DATA)
    )
    return meta, data


def writable_container(named: RecordingName, format: str | None, audio: bool) -> Container:
    """The container for an output of this name, if one can be written and would be read back rightly."""
    path, container = named.path, named.container
    if path is None and sys.stdout.isatty():
        raise UsageError("refusing to write samples to a terminal", hint="pipe them, or name a file")
    is_file = path is not None and not is_special(path)
    is_raw_audio = (
        container == "raw" and named.format and (named.format.is_real or (named.may_be_mono and is_file))
    )
    if audio and not is_raw_audio:
        if container != "wav" and is_file:
            raise UsageError(
                f"audio is written as WAV or raw mono samples, and {path} is neither",
                hint="end the name with .wav or .ri16",
            )
        container = "wav"
    if container is None:
        if path is None or not named.is_stem or is_special(path):
            raise named.unknown_format()
        container = "sigmf"
    if container in ("sigmf", "archive") and named.format and named.format.part.kind == "V":
        raise UsageError(f"SigMF cannot hold {named.format.name}", hint="use ci16 or cf32")
    if path is None:
        return container
    if container in ("collection", "sdriq", "sound"):
        raise UsageError(f"{path.suffix} files cannot be written", hint="end the name with .sigmf or .wav")
    if container == "archive" and path.suffix.lower() != ".sigmf":
        raise UsageError("compressed SigMF can be read but not written", hint="end the name with .sigmf")
    if container == "archive" and is_special(path):
        raise UsageError(f"a SigMF archive must be an ordinary file, and {path} is not")
    if container == "sigmf" and is_special(path) and not path.is_dir() and path not in sigmf_pair(path):
        raise UsageError(f"SigMF is two files, which cannot go to {path}", hint="use a raw format, or wav")
    # It would be read back by its extension, and so misread.
    alone = RecordingName.parse(path, None)
    differs = (
        alone.format
        and named.format
        and (
            alone.format.part != named.format.part
            or (alone.format.is_real != named.format.is_real and not alone.may_be_mono)
        )
    )
    if alone.container not in (None, container) or differs:
        raise UsageError(f"the name {path} contradicts the format {format}", hint="change one of them")
    return container
