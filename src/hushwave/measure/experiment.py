"""One batch of a sweep: random bits through a code, a modem and a channel, to a count of errors."""

import hashlib
import zlib
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from hushwave.channels.channel import Channel, Listener
from hushwave.channels.external import CheckedChannel, checked_channel
from hushwave.coding.ldpc import DEFAULT_ITERATIONS, LdpcCode
from hushwave.errors import UsageError
from hushwave.foreign import is_ours
from hushwave.kernels import kernel
from hushwave.measure import defaults
from hushwave.measure.chain import Demodulate, transmit
from hushwave.measure.power import Rescaled
from hushwave.modem import Bits, Identified, Keys, Llrs, Modem, NoiseVar, Symbols, random_bits, random_keys
from hushwave.schemes.external import CheckedModem
from hushwave.schemes.gated import GatedModem
from hushwave.schemes.qam import Qam

LEAST_KEY_RATIO = 1e-4
MOST_INTERLEAVE = 1024
# Runs of this many bits are shuffled, so that each codeword keeps an even share of a symbol's strong and weak
# bits. Shuffling single bits costs 64-QAM about 0.1 dB.
_RUN_BITS = 24


@dataclass(frozen=True)
class BatchErrors:
    errors: NDArray[np.int64]
    """Wrong bits, [trials, words in a trial]."""
    checksum: int | None
    """Of all that was received and decided, if it was asked for."""


@dataclass(frozen=True)
class Experiment:
    """All that stays the same along a curve. A word is a codeword if there is a code, and else a block.

    Args:
        modem: It must send at a mean power of 1.
        channel: A channel object.
        receiver: Stands in for the modem's ``demodulate``: symbols, keys and noise variance to LLRs.
        listener: ``"bob"`` or ``"eve"``, whose draw of the channel is taken.
        code: An LDPC code around the modem.
        iterations: The decoder's limit.
        interleave: The bits of this many codewords are shuffled together; 0 sends them in order.
        key_ratio: Each key serves ``1 / key_ratio`` blocks, rounded.

    Examples:
        >>> import hushwave
        >>> from hushwave.channels.flat import Awgn
        >>> Experiment(hushwave.load("qam-4"), Awgn(), key_ratio=0.005).blocks_per_key
        200
    """

    modem: Modem
    channel: Channel
    receiver: Demodulate | None = None
    listener: Listener = "bob"
    code: LdpcCode | None = None
    iterations: int = DEFAULT_ITERATIONS
    interleave: int = defaults.INTERLEAVE
    key_ratio: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "channel", checked_channel(self.channel))
        if self.key_ratio is not None and not LEAST_KEY_RATIO <= self.key_ratio <= 1:
            raise UsageError(f"the key ratio must be from {LEAST_KEY_RATIO} to 1, not {self.key_ratio}")
        if self.interleave not in range(MOST_INTERLEAVE + 1):
            raise UsageError(f"the interleaver spans 0 to {MOST_INTERLEAVE} codewords, not {self.interleave}")

    @property
    def blocks_per_key(self) -> int:
        return 1 if self.key_ratio is None else round(1 / self.key_ratio)

    @property
    def word_bits(self) -> int:
        """Information bits in a word."""
        return self.code.info_bits if self.code else self.modem.block_bits

    @property
    def cluster_words(self) -> int:
        """Words in a row that share a key or a draw of the channel, and so may fail together."""
        if isinstance(self.channel, CheckedChannel):
            coherent_blocks = self.channel.get_coherent_blocks(self.modem.block_symbols)
        else:
            coherent_blocks = getattr(self.channel, "coherent_blocks", 1)
        blocks = max(self.blocks_per_key, coherent_blocks)
        return -(-blocks * self.modem.block_bits // self.code.length) if self.code else blocks

    @property
    def trial_words(self) -> int:
        """Words in a row that are independent of all others."""
        depth = max(self.interleave, 1) if self.code else 1
        return -(-self.cluster_words // depth) * depth

    @property
    def bits_per_symbol(self) -> float:
        """Information bits a symbol."""
        return self.modem.block_bits / self.modem.block_symbols * float(self.code.rate if self.code else 1)

    @property
    def is_thread_safe(self) -> bool:
        """Users' code may keep buffers or a generator of its own, so it gets one thread."""
        return is_ours(self)

    @property
    def is_builtin(self) -> bool:
        """Whether `identity` determines the results. Users' code may read anything."""
        modem = self.modem.inner if isinstance(self.modem, Rescaled) else self.modem
        is_wrapped = isinstance(modem, CheckedModem) or isinstance(self.channel, CheckedChannel)
        return isinstance(modem, Identified) and not is_wrapped and is_ours(self)

    @property
    def identity(self) -> str:
        """Text that changes with the code, and with the modem and the channel if they are built in."""
        modem = self.modem.inner if isinstance(self.modem, Rescaled) else self.modem
        fingerprint = modem.fingerprint.hex() if is_ours(modem) and isinstance(modem, Identified) else None
        # A batch draws only some rows of a table of gains, so its checksum does not identify the table.
        channel = is_ours(self.channel) and {
            name: hashlib.sha256(value.tobytes()).hexdigest() if isinstance(value, np.ndarray) else value
            for name, value in vars(self.channel).items()
        }
        code = self.code and (
            self.code.family,
            self.code.info_bits,
            self.code.length,
            self.iterations,
            self.interleave,
        )
        return f"{fingerprint} {channel} {code} {self.key_ratio}"

    def run(
        self, snr_db: float, trials: int, rng: np.random.Generator, checksum: bool = False
    ) -> BatchErrors:
        bits = random_bits(rng, trials * self.trial_words, self.word_bits)
        if self.code is None:
            y, llr = self._transmit(bits, snr_db, rng)
            errors = _count_errors(llr, bits)
        else:
            # Codewords follow each other across blocks, and random bits fill the last block.
            order, inverse = _interleaver(self.code.length, self.interleave)
            span = self.code.length * self.interleave
            stream = _shuffled(self.code.encode(bits).ravel(), span, order)
            padding = random_bits(rng, 1, -stream.size % self.modem.block_bits)[0]
            blocks = np.concatenate([stream, padding]).reshape(-1, self.modem.block_bits)
            y, llr = self._transmit(blocks, snr_db, rng)
            in_order = _shuffled(llr.ravel()[: stream.size], span, inverse)
            decoded = self.code.decode(in_order.reshape(len(bits), -1), self.iterations)
            errors = (decoded.bits ^ bits).sum(axis=1, dtype=np.int64)
        digest = zlib.crc32(y.tobytes()) << 32 | zlib.crc32(llr.tobytes()) if checksum else None
        return BatchErrors(errors.reshape(trials, -1), digest)

    def _transmit(self, bits: Bits, snr_db: float, rng: np.random.Generator) -> tuple[Symbols, Llrs]:
        keys = random_keys(rng, -(-len(bits) // self.blocks_per_key), self.modem.key_bytes)
        if self.blocks_per_key > 1:
            keys = np.repeat(keys, self.blocks_per_key, axis=0)[: len(bits)]
        is_demapped = self.code is None and isinstance(self.modem, GatedModem)
        receiver = self.receiver or (self._nearest_point if is_demapped else None)
        exchange = transmit(self.modem, self.channel, bits, keys, snr_db, rng, self.listener, receiver)
        return exchange.y, exchange.llr

    def _nearest_point(self, y: Symbols, keys: Keys, noise_var: NoiseVar) -> Llrs:
        # Published curves and closed forms decide on the nearest point, which a variance of 0 asks for.
        # Veil needs unequal variances for its equaliser, so it keeps those.
        if np.ndim(noise_var) == 0 or isinstance(self.modem, Qam):
            erased = np.isinf(noise_var)
            noise_var = np.where(erased, noise_var, np.float32(0)) if erased.any() else 0.0
        return self.modem.demodulate(y, keys, noise_var)


@cache
def _interleaver(length: int, codewords: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """A fixed random order of runs of bits, and its inverse."""
    order = np.random.default_rng(0).permutation(length * codewords // _RUN_BITS)
    return order, np.argsort(order)


def _shuffled(values: np.ndarray, span: int, order: NDArray[np.intp]) -> np.ndarray:
    """Each ``span`` values with their whole runs in that order. Any that are left over stay at the end."""
    if not len(order):
        return values
    spans, whole = values.reshape(-1, span), len(order) * _RUN_BITS
    runs = spans[:, :whole].reshape(len(spans), -1, _RUN_BITS).take(order, axis=1).reshape(len(spans), whole)
    return (runs if whole == span else np.hstack([runs, spans[:, whole:]])).ravel()


@kernel
def _count_errors(llr: Llrs, bits: Bits) -> NDArray[np.int64]:
    # Rows are too short for vector instructions, so the comparisons run over the whole batch.
    values, sent, is_wrong = llr.reshape(-1), bits.reshape(-1), np.empty(bits.size, np.uint8)
    for i in range(bits.size):
        is_wrong[i] = (values[i] > 0) != (sent[i] != 0)
    errors, rows = np.empty(len(bits), np.int64), is_wrong.reshape(bits.shape)
    for row in range(len(bits)):
        count = np.int32(0)
        for i in range(bits.shape[1]):
            count = np.int32(count + rows[row, i])
        errors[row] = count
    return errors
