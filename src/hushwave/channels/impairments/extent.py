"""Where the signal is in a recording, and how strong. Silence and padding are not signal."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from hushwave.baseband import as_samples
from hushwave.errors import HushwaveError
from hushwave.modem import Symbols

BLOCK = 1 << 15
LOOKAHEAD = 1 << 21

_WINDOW = 64
_SILENCE_DB = 20
# So many of the strongest windows may be clicks, which do not set the signal's level.
_CLICKS = 4
# One bin for each dB, over all the powers that float32 samples can have.
_BINS = 2000


@dataclass(frozen=True)
class SignalExtent:
    """The signal's mean ``power``, the samples that it spans, and a stretch of it.

    ``samples`` is the length of the whole recording, or None if only its beginning was measured.
    """

    power: float
    start: int
    stop: int
    samples: int | None
    excerpt: Symbols = field(repr=False)


def measure_signal(chunks: Iterable[Symbols], oversampling: float = 1.0) -> SignalExtent:
    """Measure the windows of 64 modem samples that are within 20 dB of the strongest, in flat memory."""
    # A shorter window would follow the envelope, and take its dips for silence.
    window = _WINDOW << int(np.log2(min(max(1, oversampling), BLOCK // _WINDOW)))
    energy, samples = np.zeros(_BINS), np.zeros(_BINS)
    first, last = np.full(_BINS, np.iinfo(np.int64).max), np.zeros(_BINS, np.int64)
    excerpt, excerpt_energy, position = np.zeros(0, np.complex64), 0.0, 0
    for block in blocks(chunks):
        starts = np.arange(0, len(block), window)
        lengths = np.minimum(window, len(block) - starts)
        energies = np.add.reduceat(np.square(block.view(np.float32), dtype=np.float64), 2 * starts)
        if not np.isfinite(energies.sum()):
            raise HushwaveError("the samples hold NaN or infinity")
        bins = (10 * np.log10(energies / window + 1e-99) + _BINS // 2).astype(np.intp)
        np.add.at(energy, bins, energies)
        np.add.at(samples, bins, lengths.astype(np.float64))
        np.minimum.at(first, bins, position + starts)
        np.maximum.at(last, bins, position + starts + lengths)
        if energies.sum() > excerpt_energy:
            loud_windows = bins >= _top(np.bincount(bins[energies > 0])) - _SILENCE_DB
            excerpt, excerpt_energy = block[np.repeat(loud_windows, lengths)], energies.sum()
        position += len(block)
    if not excerpt_energy:
        raise HushwaveError("there is no signal to impair: every sample is 0")
    loud = slice(_top(np.where(energy > 0, np.ceil(samples / window), 0)) - _SILENCE_DB, None)
    power = float(energy[loud].sum() / samples[loud].sum())
    return SignalExtent(power, int(first[loud].min()), int(last[loud].max()), position, excerpt)


def _top(windows: np.ndarray) -> int:
    """The highest bin that is no click, given the number of windows in each."""
    at_or_above = np.cumsum(windows[::-1])[::-1]
    return int(np.flatnonzero(at_or_above >= min(_CLICKS + 1, at_or_above[0]))[-1])


def measure_ahead(
    chunks: Iterable[Symbols], oversampling: float = 1.0
) -> tuple[SignalExtent, Iterator[Symbols]]:
    """Measure the first two million samples of signal in a stream, and give the whole stream back."""
    rest = blocks(chunks)
    held: list[Symbols] = []
    silent_blocks = 0
    for block in rest:
        if not held and not block.any():
            silent_blocks += 1
            continue
        held.append(block)
        if len(held) * BLOCK >= LOOKAHEAD:
            break

    def start() -> Iterator[Symbols]:
        return chain((np.zeros(BLOCK, np.complex64) for _ in range(silent_blocks)), held)

    found = measure_signal(start(), oversampling)
    return replace(found, samples=None) if len(held) * BLOCK >= LOOKAHEAD else found, chain(start(), rest)


def blocks(chunks: Iterable[Symbols]) -> Iterator[Symbols]:
    """The same samples as new arrays of `BLOCK` each, so that no result depends on how they were cut."""
    block, filled = np.empty(BLOCK, np.complex64), 0
    for chunk in map(as_samples, chunks):
        while len(chunk):
            taken = min(BLOCK - filled, len(chunk))
            block[filled : filled + taken], chunk = chunk[:taken], chunk[taken:]
            filled += taken
            if filled == BLOCK:
                yield block
                block, filled = np.empty(BLOCK, np.complex64), 0
    if filled:
        yield block[:filled]
