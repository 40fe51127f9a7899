"""Bare samples, and what SDRangel and PortaPack put before or beside them."""

import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO, cast

import numpy as np

from hushwave.errors import HushwaveError
from hushwave.files import note_input
from hushwave.modem import Symbols
from hushwave.recordings.formats import FORMATS, SampleFormat, is_mono_audio, likely_format
from hushwave.recordings.lookahead import LookaheadStream
from hushwave.recordings.naming import RecordingName
from hushwave.recordings.pipes import LivePipe, unbuffered
from hushwave.recordings.recording import Recording, SampleLoss, decode_stream
from hushwave.recordings.sound import MAX_SAMPLE_RATE

_JUDGED_BYTES = 1 << 16
_MAX_PROBE_BYTES = 1 << 24
_PIPE_PROBE_VALUES = 1 << 14
# FileRecord::Header: the sample rate, centre frequency, start time, bits of a value, filler and CRC-32.
_SDRIQ_HEADER = struct.Struct("<IQQIII")
_SDRIQ_FORMATS = {16: FORMATS["ci16"], 24: replace(FORMATS["ci32"], bits=24)}


def open_raw(named: RecordingName, sample_rate: float | None) -> Recording:
    path, format = named.path, named.format
    if format is None:
        raise named.unknown_format()
    live = path is None or not path.is_file()
    judged, pipe, stack = False, None, ExitStack()
    if named.may_be_mono and sample_rate and sample_rate <= MAX_SAMPLE_RATE:
        probe = LookaheadStream(LivePipe(stack.enter_context(unbuffered(path))))
        format = _choose_channels(probe, format, live)
        if live:
            pipe = probe  # It cannot be opened again.
        else:
            stack.close()

    def judge(content: memoryview) -> None:
        nonlocal judged
        if not judged and (looks := likely_format(content[:_JUDGED_BYTES])):
            judged = True
            # Only the width is judged, and only among the formats that `likely_format` knows.
            if looks.sample_bytes != format.sample_bytes and format.name in ("cf32", "ci16", "ci8", "cu8"):
                recording.likely_format = looks.name

    def source() -> Iterator[Symbols | SampleLoss]:
        with stack if pipe else unbuffered(path) as file:
            yield from decode_stream(
                pipe or (LivePipe(file) if live else cast(IO[bytes], file)), format, watch=judge
            )

    if path:
        note_input(path)
    rate = named.sample_rate or (_portapack_rate(path) if path else None)
    recording = Recording(str(path or "the standard input"), format, rate, source, live)
    return recording


def _choose_channels(stream: LookaheadStream, format: SampleFormat, live: bool) -> SampleFormat:
    """Return ``format`` or its mono form, by the first samples. A pipe is read until it is not silent."""
    mono, step = format.as_real(), _PIPE_PROBE_VALUES * format.part.itemsize if live else _MAX_PROBE_BYTES
    for offset in range(0, _MAX_PROBE_BYTES, step):
        values = mono.decode(bytes(stream.peek(step, offset))).real
        if np.count_nonzero(values) > (len(values) // 2 if live else 0):
            return mono if is_mono_audio(values) else format
    return format


def open_sdriq(path: Path) -> Recording:
    with path.open("rb") as file:
        header = file.read(_SDRIQ_HEADER.size)
    rate, _, _, bits, _, checksum = _SDRIQ_HEADER.unpack(header.ljust(_SDRIQ_HEADER.size, b"\0"))
    if checksum != zlib.crc32(header[:-4]) or bits not in _SDRIQ_FORMATS:
        raise HushwaveError(
            f"{path} does not begin with a whole SDRangel header",
            hint="rename it to end in .ci16, or .ci32 for 24 bits, to read it as raw samples",
        )

    def source() -> Iterator[Symbols | SampleLoss]:
        with path.open("rb") as file:
            file.seek(_SDRIQ_HEADER.size)
            yield from decode_stream(file, _SDRIQ_FORMATS[bits])

    return Recording(str(path), _SDRIQ_FORMATS[bits], float(rate) or None, source, container="sdriq")


def _portapack_rate(path: Path) -> float | None:
    """The rate in the text file that a PortaPack writes beside a capture."""
    if path.suffix.lower() not in (".c16", ".c8"):
        return None
    for beside in filter(Path.is_file, map(path.with_suffix, (".TXT", ".txt"))):
        with beside.open("rb") as file:
            if stated := re.search(rb"sample_rate *= *(\d{1,12})\b", file.read(4096)):
                return float(stated[1]) or None
    return None
