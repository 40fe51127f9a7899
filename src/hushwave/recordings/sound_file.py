"""Reading FLAC, Ogg, MP3, AIFF and the like with libsndfile, also past the lengths at which it would stop."""

import io
import re
import shlex
import subprocess
import sys
from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import numpy as np
import soundfile

from hushwave.errors import HushwaveError
from hushwave.modem import Symbols
from hushwave.recordings.formats import FORMATS, SampleFormat
from hushwave.recordings.lookahead import LookaheadStream
from hushwave.recordings.recording import (
    CHUNK_SAMPLES,
    Recording,
    SampleLoss,
    count_samples,
    discard_samples,
    merge_short_chunks,
)
from hushwave.recordings.riff import ChunkReader, get_id3v2_bytes
from hushwave.recordings.uninterrupted import call_uninterrupted
from hushwave.recordings.wav_header import is_placeholder, read_wav_header

_SUBTYPES = {
    "PCM_S8": "ci8",
    "PCM_U8": "cu8",
    "PCM_16": "ci16",
    "PCM_24": "ci24",
    "PCM_32": "ci32",
    "FLOAT": "cf32",
    "DOUBLE": "cf64",
    "ULAW": "mu-law",
    "ALAW": "a-law",
}
# How each of several concatenated files begins. Multiplexed Ogg streams have their first pages together.
_SIGNATURES = (
    rb"FORM....AIF[FC]",
    rb"\.snd\x00\x00.{6}\x00{3}",
    rb"dns\...\x00\x00.{5}\x00{3}",
    rb"caff\x00\x01\x00\x00desc",
    rb"fLaC[\x00\x80]\x00\x00\x22",
    rb"OggS\x00\x02\x00{8}.{0,128}",
    rb"riff\x2e\x91\xcf\x11\xa5\xd6",
    rb"RIF[FX]....WAVE",
)
_NEXT_MP3 = re.compile(rb"\A\xff|(?<=\ATAG.{125})\xff|ID3[\2-\4]\0", re.DOTALL)
# libsndfile reports a truncated file only in its log.
_LOGGED_TRUNCATION = re.compile(r"(?:SSND|Data Size|data|riff) *: (\d+) \(should be (\d+)\)")
_MAX_OGG_PAGE_BYTES = 1 << 16
_ID3V1_BYTES = 128
_MP3_FRAME_SAMPLES = 1152
_SCAN_BYTES = 1 << 24


class SequentialSoundFile(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Otherwise soundfile seeks after each read, which resets MP3's decoder and fails in piped FLAC."""
        return False


class _FileView(io.RawIOBase):
    """Bytes ``start`` to ``stop`` of ``file``, as libsndfile is to see them.

    ``prefix`` replaces the first bytes. ``reported_size`` is where a seek to the end leads.
    """

    def __init__(self, file: IO[bytes], start: int, stop: int) -> None:
        self._file, self._start, self._position = file, start, 0
        self.size = self.reported_size = stop - start
        self.prefix = b""

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if (position := offset + (0, self._position, self.reported_size)[whence]) in range(2**63):
            self._position = position
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position < self.size:
            self._file.seek(self._start + self._position)
            content = self._file.read(min(len(buffer), self.size - self._position))
            prefix = self.prefix[self._position : self._position + len(content)]
            content = prefix + content[len(prefix) :]
        else:  # libmpg123 must be able to look for an ID3v1 tag at the reported end.
            is_at_tag = self.size < self.reported_size == self._position + _ID3V1_BYTES
            content = bytes(min(len(buffer), _ID3V1_BYTES) if is_at_tag else 0)
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)

    def peek(self, size: int, offset: int = 0) -> bytes:
        self._file.seek(self._start + offset)
        return self._file.read(size)


def open_sound_file(path: Path) -> Recording:
    """Any file that libsndfile reads. For another, the error gives the command that converts it."""
    # An open file, because libsndfile reads a name in Windows's local code page.
    with path.open("rb") as file:
        view = _FileView(file, *next(pairwise(_find_boundaries(file))))
        with open_decoder(str(path), view, _describe_conversion(path)) as sound:
            container, layout = sound.format, (sound.samplerate, sound.channels)

    def decode() -> Generator[Symbols | SampleLoss]:
        with path.open("rb") as file:
            for start, stop in pairwise(_find_boundaries(file)):
                while start < stop:
                    start += yield from _read_stream(_FileView(file, start, stop), container, layout)

    def source() -> Iterator[Symbols | SampleLoss]:
        chunks = merge_short_chunks(decode())
        while (chunk := call_uninterrupted(partial(next, chunks, None))) is not None:
            yield chunk

    return Recording(
        str(path), FORMATS["rf32" if layout[1] == 1 else "cf32"], float(layout[0]), source, container="sound"
    )


def open_decoder(name: str, file: IO[bytes] | io.RawIOBase, hint: str | None = None) -> SequentialSoundFile:
    """Open ``file`` in libsndfile, or raise an error that calls it ``name``."""
    try:
        sound = call_uninterrupted(partial(SequentialSoundFile, file))
    except soundfile.LibsndfileError as error:
        raise HushwaveError(
            f"{name} is not a readable WAV or sound file: {error.error_string}", hint
        ) from None
    if sound.channels > 2:
        raise HushwaveError(f"{name} has {sound.channels} channels, but I and Q are two, and audio one", hint)
    return sound


def get_fixed_format(sound: SequentialSoundFile) -> SampleFormat | None:
    """Return the format of the samples as if they were little-endian, or None if they have no fixed size."""
    if sound.subtype not in _SUBTYPES:
        return None
    format = FORMATS[_SUBTYPES[sound.subtype]]
    return format.as_real() if sound.channels == 1 else replace(format, is_real=False)


def _describe_conversion(path: Path) -> str:
    # ffmpeg would take a relative name with a colon for a URL, and one with a leading dash for an option.
    name = str(path) if re.fullmatch(r"[^-][^:]*", str(path)) else str(path.absolute())
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return f"convert it to mono WAV: {join(['ffmpeg', '-i', name, '-ac', '1', f'{name}.wav'])}"


def _find_boundaries(file: IO[bytes]) -> Iterator[int]:
    """Yield the offset of each concatenated file, and then the end."""
    size = file.seek(0, io.SEEK_END)
    view = _FileView(file, 0, size)
    first_offset = get_id3v2_bytes(view.peek(10))
    header = view.peek(16, first_offset)
    if signature := next((pattern for pattern in _SIGNATURES if re.match(pattern, header, re.DOTALL)), None):
        for start in range(first_offset, size, _SCAN_BYTES):
            matches = re.finditer(signature, view.peek(_SCAN_BYTES + len(header), start), re.DOTALL)
            yield from [start + match.start() for match in matches if match.start() < _SCAN_BYTES]
    else:
        yield 0
    yield size


def _read_stream(
    view: _FileView, container: str, layout: tuple[int, int]
) -> Generator[Symbols | SampleLoss, None, int]:
    """Yield the first stream in ``view``, whose rate and channels must be ``layout``. Return its end."""
    declared_count = 0
    if container == "FLAC":
        # STREAMINFO's 36-bit sample count is cleared, since libsndfile would stop at a stale one.
        header = int.from_bytes(view.peek(26))
        declared_count = header % 2**36
        view.prefix = (header - declared_count).to_bytes(26)
    if view.peek(4) == b"RIFF":
        view.prefix = _correct_wav_length(view)
    has_length = container == "OGG"
    if container == "MP3":
        has_length = bool(re.search(b"Xing|Info", view.peek(48, get_id3v2_bytes(view.peek(10)))))
        if not has_length:
            # libsndfile would stop at an estimate from the file's size and the first frame's bit rate.
            view.reported_size = 64 * view.size + 2 * _ID3V1_BYTES
    try:
        sound = SequentialSoundFile(view)
    except soundfile.LibsndfileError as error:
        # SoX ends a piped CAF with a second header: its data chunk has only a length and an edit count.
        if not (container == "CAF" and view.peek(4, view.size - 16) == b"data"):
            yield SampleLoss(None, f"{view.size:,} bytes of it cannot be decoded: {error.error_string}")
        return view.size
    with sound:
        chunks = _decode_samples(sound, view, sound.frames if has_length else declared_count)
        yield from chunks if (sound.samplerate, sound.channels) == layout else discard_samples(chunks)
    position = view.tell()
    if (
        container == "MP3"
        and has_length
        and (following := _NEXT_MP3.search(view.peek(_SCAN_BYTES, position)))
    ):
        return position + following.start()
    return view.size


def _correct_wav_length(view: _FileView) -> bytes:
    """Return the WAV header with a data length that covers all samples. ``view`` stays at offset 0."""
    content = b""
    if header := read_wav_header(view):
        declared_bytes = header.get_sizes()[1]
        reader = ChunkReader(LookaheadStream(view, view.size, view.tell()), FORMATS["ru8"])
        data_bytes = max(declared_bytes, count_samples(reader.read_samples(declared_bytes)))
        content = header.content[:-4] + min(data_bytes, 2**32 - 1).to_bytes(4, "little")
    view.seek(0)
    return content


def _decode_samples(
    sound: SequentialSoundFile, view: _FileView, declared_count: int
) -> Iterator[Symbols | SampleLoss]:
    format, count, failure = FORMATS["rf32" if sound.channels == 1 else "cf32"], 0, None
    # An error in an MP3 frame discards all that the same read decoded.
    read_count = _MP3_FRAME_SAMPLES if sound.format == "MP3" else CHUNK_SAMPLES
    has_remainder = sound.format in ("AIFF", "AU", "CAF", "WAV", "WAVEX") and not sound.subtype.startswith(
        ("ALAC", "MPEG")
    )
    while failure is None:
        # `_read_remainder` begins at the file position, which a longer read would move past the samples.
        values = np.empty(
            (min(read_count, sound.frames - count) if has_remainder else read_count, sound.channels), "<f4"
        )
        try:
            values = sound.read(out=values)
        except soundfile.LibsndfileError as error:
            values, failure = values[: sound.tell() - count], error.error_string
        if not len(values):
            break
        count += len(values)
        yield format.decode(values.tobytes())
    truncation = _LOGGED_TRUNCATION.search(sound.extra_info)
    declared_bytes, stored_bytes = map(int, truncation.groups()) if truncation else (0, 0)
    if declared_bytes > stored_bytes > 0 and not is_placeholder(declared_bytes):
        yield SampleLoss(round(count * (declared_bytes / stored_bytes - 1)) or 1, "it is truncated")
    elif count < declared_count:
        yield SampleLoss(declared_count - count, "it is truncated or damaged")
    elif (sound.format == "OGG" and not _has_last_ogg_page(view)) or (
        # A tag after the last frame also fails the decoder.
        failure and (count != declared_count or view.tell() < view.size)
    ):
        yield SampleLoss(None, f"it is truncated or damaged after sample {count:,}")
    elif has_remainder:
        yield from _read_remainder(sound, view)


def _has_last_ogg_page(view: _FileView) -> bool:
    """Whether the last page is complete and has the end-of-stream flag (RFC 3533, section 6)."""
    offset = max(0, view.size - _MAX_OGG_PAGE_BYTES)
    content = view.peek(view.size - offset, offset)
    page = content[content.rfind(b"OggS\0") :]
    return len(page) > 26 and page[5] & 4 > 0 and len(page) >= 27 + page[26] + sum(page[27 : 27 + page[26]])


def _read_remainder(sound: SequentialSoundFile, view: _FileView) -> Iterator[Symbols | SampleLoss]:
    """Yield the samples after a stale length."""
    is_riff = view.peek(4) == b"RIFF"
    format = get_fixed_format(sound)
    if format and not (is_riff or sound.endian == "LITTLE"):
        format = format.as_big_endian()
    stream = LookaheadStream(view, view.size, view.tell())
    reader = ChunkReader(
        stream,
        format or FORMATS["ru8"],
        byteorder="little" if is_riff else "big",
        length_bytes=8 if sound.format == "CAF" else 4,
    )
    if format:
        yield from reader.read_samples(0)
    elif byte_count := count_samples(reader.read_samples(0)):
        yield SampleLoss(None, f"{byte_count:,} bytes of {sound.subtype} lie beyond its declared length")
