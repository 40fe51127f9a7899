"""Eve's information and Bob's, as functions of the SNR."""

from dataclasses import dataclass, replace

import numpy as np

from hushwave.arrays import as_values
from hushwave.attacks.information.codebook import Codebook, codebooks
from hushwave.attacks.information.decoders import carried_bits, successive_llrs
from hushwave.attacks.information.parts import parts_by_counts, parts_by_flips
from hushwave.attacks.tap import block_slices, block_width
from hushwave.channels.channel import Channel
from hushwave.channels.flat import Awgn, Rayleigh
from hushwave.measure.chain import carry, random_inputs, transmit
from hushwave.modem import Llrs, Modem, NoiseVar, Symbols

_VALUES_SCORED = 1 << 19
_LESSONS_PER_SCORED = 8
_FEWEST_BLOCKS, _MOST_BLOCKS = 256, 1 << 16
_LIKELIHOODS = 1 << 24
_DRAWS = 1024
_NOISE_DEVIATIONS = 4


@dataclass(frozen=True)
class Estimate:
    """Bits a block, the standard error that sampling the noise leaves, and what gave them."""

    bits: float
    standard_error: float
    method: str


class InformationMeter:
    """Every SNR gets the same messages, keys and noise, which keeps the curves smooth.

    ``is_exact`` says whether `eve` is the information itself, or a lower bound on it.
    """

    def __init__(self, modem: Modem, channel: Channel, seed: int, is_proved: bool) -> None:
        self._modem, self._channel, self._seed, self._is_proved = modem, channel, seed, is_proved
        rng = np.random.default_rng([seed, 0])
        self._books: list[Codebook] | None = None
        self.is_exact, self._books_method = is_proved, "enumeration"
        if not is_proved:
            parts = parts_by_flips(modem, rng)
            self._books = None if parts is None else codebooks(modem, parts, 1, rng)
            # Only on these is the noise known to be Gaussian, with the variance that Eve is told.
            self.is_exact = self._books is not None and type(channel) in (Awgn, Rayleigh)
            if self._books is None:
                self._books = codebooks(modem, parts_by_counts(modem, rng), _DRAWS, rng)
                self._books_method = "sampled codebook"
        self._scored = int(np.clip(_VALUES_SCORED // block_width(modem), _FEWEST_BLOCKS, _MOST_BLOCKS))
        blocks = self._scored * (1 if self.is_exact else 1 + _LESSONS_PER_SCORED)
        self._bits, self._keys = random_inputs(modem, blocks, rng)
        self._sent = np.vstack(
            [modem.modulate(self._bits[r], self._keys[r]) for r in block_slices(modem, blocks)]
        )

    def bob(self, snr_db: float) -> float:
        """The bits a block that his LLRs carry, which is the rate that a good binary code reaches."""
        bits, keys = self._bits[: self._scored], self._keys[: self._scored]
        exchange = transmit(self._modem, self._channel, bits, keys, snr_db, self._noise_rng())
        return self._estimate(carried_bits(exchange.llr, bits), "Bob").bits

    def eve(self, snr_db: float) -> Estimate:
        if self._is_proved:
            return Estimate(0.0, 0.0, "proof")
        y, noise_var = self._overheard(snr_db)
        estimates = [] if self._books is None else [self._by_codebooks(self._books, y, noise_var)]
        if not self.is_exact:
            lessons = len(y) - self._scored
            unseen = self._bits[lessons:]
            # Shrinking by the noise keeps deep fades from ruling the fit.
            fitted = successive_llrs(y / (1 + noise_var), self._bits, lessons)
            keyless = self._without_key(y[lessons:], noise_var[lessons:])
            estimates.append(self._estimate(carried_bits(fitted, unseen), "successive linear decoder"))
            estimates.append(self._estimate(carried_bits(keyless, unseen), "Bob without the key"))
            # A lower bound must not be sampling noise.
            estimates = [
                e if e.bits > _NOISE_DEVIATIONS * e.standard_error else replace(e, bits=0.0)
                for e in estimates
            ]
        return max(estimates, key=lambda estimate: estimate.bits)

    def _noise_rng(self) -> np.random.Generator:
        return np.random.default_rng([self._seed, 1])

    def _overheard(self, snr_db: float) -> tuple[Symbols, np.ndarray]:
        y, noise_var = carry(self._channel, self._sent, snr_db, self._noise_rng(), "eve")
        noise_var = np.broadcast_to(np.asarray(noise_var, np.float32), y.shape)
        return np.where(noise_var < np.inf, y, 0).astype(np.complex64), noise_var

    def _without_key(self, y: Symbols, noise_var: np.ndarray) -> Llrs:
        def variance(rows: slice) -> NoiseVar:
            return noise_var[rows] if any(noise_var.strides) else float(noise_var[0, 0])

        keys, batches = np.zeros_like(self._keys[: len(y)]), block_slices(self._modem, len(y))
        return np.vstack([self._modem.demodulate(y[rows], keys[rows], variance(rows)) for rows in batches])

    def _by_codebooks(self, books: list[Codebook], y: Symbols, noise_var: np.ndarray) -> Estimate:
        affordable = _LIKELIHOODS // max(1, sum(book.counts.nnz for book in books))
        blocks = min(self._scored, max(2 * _FEWEST_BLOCKS, affordable), len(y))
        precision = 1 / np.maximum(noise_var[:blocks].repeat(2, axis=1), 1e-9, dtype=np.float64)
        each = (book.information(as_values(y[:blocks]), precision, self._bits[:blocks]) for book in books)
        return self._estimate(sum(each, np.zeros(blocks)), self._books_method)

    def _estimate(self, by_block: np.ndarray, method: str) -> Estimate:
        bits = float(np.clip(by_block.mean(), 0, self._modem.block_bits))
        return Estimate(round(bits, 9), float(by_block.std() / len(by_block) ** 0.5), method)
