"""Reading WAV files and pipes. Stereo has I on the left and Q on the right, and mono is audio."""

from collections.abc import Iterator
from contextlib import ExitStack
from io import BytesIO
from pathlib import Path

from hushwave.errors import HushwaveError
from hushwave.modem import Symbols
from hushwave.recordings.formats import SampleFormat
from hushwave.recordings.lookahead import LookaheadStream
from hushwave.recordings.pipes import LivePipe, unbuffered
from hushwave.recordings.recording import Recording, SampleLoss, discard_samples, merge_short_chunks
from hushwave.recordings.riff import ChunkReader
from hushwave.recordings.sound_file import get_fixed_format, open_decoder, open_sound_file
from hushwave.recordings.wav_header import WavHeader, read_wav_header


def open_wav(path: Path | None) -> Recording:
    """A WAV or RF64 file, or one that arrives on a pipe.

    libsndfile gets only the header. It would stop where a stale one says, its read of a pipe could not be
    interrupted, and NumPy decodes several times faster.
    """
    if path is None or not path.is_file():
        return _open_pipe(path)
    with path.open("rb") as file:
        header = read_wav_header(file)
    format = _parse_format(str(path), header) if header else None
    if header is None or format is None:
        return open_sound_file(path)

    def source() -> Iterator[Symbols | SampleLoss]:
        with path.open("rb") as file:
            stream = LookaheadStream(file, path.stat().st_size, file.seek(len(header.content)))
            yield from merge_short_chunks(_read_files(str(path), stream, header, format))

    return Recording(str(path), format, header.sample_rate, source, container="wav")


def _open_pipe(path: Path | None) -> Recording:
    name = str(path or "the standard input")
    hint = "convert it on the way: ffmpeg -i FILE -ac 1 -f wav - | hushwave ..."
    with ExitStack() as stack:
        stream = LookaheadStream(LivePipe(stack.enter_context(unbuffered(path))))
        if (header := read_wav_header(stream)) is None:
            raise HushwaveError(f"{name} is not a readable WAV file: it has no WAV header", hint)
        if (format := _parse_format(name, header)) is None:
            raise HushwaveError(f"{name} holds compressed samples, which can be read only from a file", hint)
        closing = stack.pop_all()

    def source() -> Iterator[Symbols | SampleLoss]:
        with closing:
            yield from _read_files(name, stream, header, format)

    return Recording(name, format, header.sample_rate, source, live=True, container="wav")


def _read_files(
    name: str, stream: LookaheadStream, first_header: WavHeader, first_format: SampleFormat
) -> Iterator[Symbols | SampleLoss]:
    """Yield the samples of the file whose header was just read, and of those concatenated to it."""
    header: WavHeader | None = first_header
    format: SampleFormat | None = first_format
    while header and format:
        file_bytes, data_bytes = header.get_sizes()
        container_end = stream.position - len(header.content) + file_bytes
        chunks = ChunkReader(stream, format, container_end).read_samples(data_bytes)
        is_alike = (header.sample_rate, format) == (first_header.sample_rate, first_format)
        yield from chunks if is_alike else discard_samples(chunks)
        if not stream.peek(1):
            return
        header = read_wav_header(stream)
        format = _parse_format(name, header) if header else None
    yield SampleLoss(None, f"it is truncated or changes its format at byte {stream.position:,}")


def _parse_format(name: str, header: WavHeader) -> SampleFormat | None:
    """None where samples have no fixed size."""
    if header.is_compressed:
        return None
    with open_decoder(name, BytesIO(header.with_a_rate() + bytes(16))) as sound:
        return get_fixed_format(sound)
