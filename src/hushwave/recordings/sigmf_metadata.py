"""The keys of SigMF metadata that say where the samples and the signal are. All others are passed over."""

import json
from dataclasses import dataclass
from typing import IO, Annotated, Any

import pydantic
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hushwave.baseband import MAX_SAMPLE_RATE
from hushwave.errors import HushwaveError
from hushwave.recordings import sound
from hushwave.recordings.formats import FORMATS, SampleFormat

MAX_BYTES = 64 << 20
# An object takes 2 bytes in the file and some hundreds in memory, so the size alone is no bound.
MAX_OBJECTS = 500_000
MAX_VALUES = 10 * MAX_OBJECTS

_Count = Annotated[int, Field(ge=0, lt=2**63)]


def _core(name: str) -> str:
    return f"core:{name}"


class _Global(BaseModel, alias_generator=_core):
    datatype: str
    # Some recorders write 0 for a rate that they do not know.
    sample_rate: float | None = Field(None, ge=0, le=MAX_SAMPLE_RATE)
    num_channels: int = 1
    dataset: str | None = None
    metadata_only: bool = False
    offset: _Count = 0
    trailing_bytes: _Count = 0
    recorder: Any = None
    bandwidth: float | None = Field(None, alias="hushwave:bandwidth", gt=0, le=MAX_SAMPLE_RATE)
    signal_offset: float = Field(0.0, alias="hushwave:offset", allow_inf_nan=False)


@pydantic.dataclasses.dataclass(config=ConfigDict(alias_generator=_core), slots=True)
class _Capture:
    sample_start: _Count = 0
    header_bytes: _Count = 0


class _Document(BaseModel):
    whole: _Global = Field(alias="global")
    captures: list[_Capture] = Field([], fail_fast=True)


class _Streams(BaseModel, alias_generator=_core):
    streams: list[Any] = []


class _Collection(BaseModel):
    collection: _Streams


@dataclass(frozen=True)
class Metadata:
    """``headers`` holds the sample before which each header stands, and its size in bytes."""

    whole: _Global
    format: SampleFormat
    headers: list[tuple[int, int]]


def read_metadata(file: IO[bytes], name: str) -> Metadata:
    document = _parse(_Document, file, name)
    whole, captures = document.whole, document.captures
    format = _format(whole, name)
    if whole.dataset and (len(whole.dataset) > 255 or set(whole.dataset) & set("/\\:\0")):
        raise HushwaveError(f"{name} is not valid SigMF: core:dataset must be a plain file name")
    if whole.metadata_only and not whole.dataset:
        raise HushwaveError(f"{name} has no data: it is marked as metadata only")
    if any(capture.header_bytes for capture in captures[1:]):
        starts = [capture.sample_start for capture in captures]
        if starts != sorted(starts):
            raise HushwaveError(f"{name} is not valid SigMF: its captures are out of order")
        # The specification can be read as counting sample_start from the offset, or from the file's start.
        if whole.offset:
            raise HushwaveError(
                f"{name} has both core:offset and headers between captures, which is ambiguous"
            )
    headers = [(c.sample_start if i else 0, c.header_bytes) for i, c in enumerate(captures) if c.header_bytes]
    return Metadata(whole, format, headers)


def collected_names(file: IO[bytes], name: str) -> list[str]:
    """The recordings of a collection, which lists each as an object, or in older files as a pair."""
    streams = _parse(_Collection, file, name).collection.streams
    names = [each.get("name") for each in streams if isinstance(each, dict)]
    names += [each[0] for each in streams if isinstance(each, list) and each]
    return [each for each in names if isinstance(each, str)]


def _parse[Model: BaseModel](model: type[Model], file: IO[bytes], name: str) -> Model:
    content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise HushwaveError(f"the metadata in {name} is larger than 64 MiB")
    if content.count(b"{") + content.count(b"[") > MAX_OBJECTS or content.count(b",") > MAX_VALUES:
        raise HushwaveError(
            f"the metadata in {name} has more than {MAX_OBJECTS:,} objects or {MAX_VALUES:,} values",
            hint="remove its annotations and captures",
        )
    try:
        return model.model_validate(json.loads(content))
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "the top level"
        is_shape = fault["type"] in ("model_type", "dataclass_type")
        reason = "should be an object" if is_shape else fault["msg"].lower()
        raise HushwaveError(f"{name} is not valid SigMF: {place}: {reason}") from None
    except (ValueError, RecursionError) as error:
        raise HushwaveError(f"{name} is not valid JSON: {error}") from None


def _format(whole: _Global, name: str) -> SampleFormat:
    datatype = whole.datatype.strip().lower()
    # sigmf_convert calls the bytes of an 8-bit WAV signed, which they never are.
    if datatype == "ri8" and whole.recorder == "Official SigMF WAV converter":
        datatype = "ru8"
    is_real = datatype.startswith("r")
    format = FORMATS.get(f"c{datatype[1:]}" if is_real else datatype)
    if format is None or format.part.kind == "V":
        raise HushwaveError(f"{name} has an unknown datatype: {datatype!r:.40}")
    # Two real channels are interleaved just as I and Q are.
    if whole.num_channels == (2 if is_real else 1):
        return format
    if whole.num_channels != 1:
        raise HushwaveError(f"{name} has {whole.num_channels} channels", hint="save one channel by itself")
    if not 0 < (whole.sample_rate or 0) <= sound.MAX_SAMPLE_RATE:
        raise HushwaveError(f"{name} has real-valued samples that are not audio, so I and Q are needed")
    return format.as_real()
