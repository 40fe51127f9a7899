"""Error rate against SNR, by Monte Carlo, for any modem, channel and receiver."""

import math
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from hushwave.arguments import checked_arguments
from hushwave.channels.channel import SNR_TOLERANCE_DB, Channel, limit_snr_db
from hushwave.channels.external import CheckedChannel
from hushwave.channels.named import as_channel
from hushwave.errors import UsageError
from hushwave.measure import defaults
from hushwave.measure.counts import Counts, CountStore
from hushwave.measure.experiment import BatchErrors, Experiment
from hushwave.measure.grid import SnrSpec, snr_grid
from hushwave.measure.interruption import MeasurementInterrupt
from hushwave.measure.power import at_unit_power
from hushwave.measure.results import Curve, Point
from hushwave.modem import Modem, checked_seed
from hushwave.parallel import one_blas_thread, ordered_map
from hushwave.progress import Progress
from hushwave.schemes.external import checked_modem
from hushwave.units import to_db

__all__ = ["Experiment", "Stopping", "measure_curve", "sweep"]

MOST_BITS = 1e15

# Small enough to stay in the cache, and large enough to hide Python's overhead.
_BATCH_BITS = 1 << 18
# Fewer failed trials than this give a poor idea of their spread.
_LEAST_FAILED_TRIALS = 30
# Weaker noise is lost in the rounding of complex64 symbols.
_MAX_MEASURABLE_DB = 120.0


@dataclass(frozen=True)
class Stopping:
    """When a point of a curve ends.

    Args:
        errors: Once this many blocks were wrong,
        max_bits: or this many information bits were sent.

    Examples:
        >>> Stopping(errors=1000).max_bits
        10000000.0
    """

    errors: int = defaults.ERRORS
    max_bits: float = defaults.MAX_BITS

    def __post_init__(self) -> None:
        if not self.errors >= 1:
            raise UsageError(f"the number of errors to stop at must be 1 or more, not {self.errors}")
        if not 1 <= self.max_bits <= MOST_BITS:
            raise UsageError(f"the most bits a point must be from 1 to {MOST_BITS:g}, not {self.max_bits:g}")

    def share_of_errors(self, counts: Counts) -> float:
        failed_trials = min(self.errors, _LEAST_FAILED_TRIALS)
        return min(counts.words.errors / self.errors, counts.words.failed_trials / failed_trials)


@checked_arguments
def sweep(
    modem: Modem,
    channel: str | Channel = defaults.CHANNEL,
    snr: SnrSpec = defaults.SNR,
    *,
    errors: int = defaults.ERRORS,
    max_bits: float = defaults.MAX_BITS,
    seed: int = 0,
) -> Curve:
    """Bob's uncoded curve. `measure_curve` takes a code, a pool of keys or another receiver.

    Args:
        modem: Any modem. It is brought to a mean power of 1.
        channel: A channel's name, or a channel.
        snr: Es/N0 in dB: a number, several, or text such as ``"0:40:2"``.
        errors: A point ends after this many wrong blocks,
        max_bits: or after this many bits.
        seed: Of every random draw.

    Examples:
        >>> import hushwave
        >>> [round(point.bits.rate, 2) for point in sweep(hushwave.load("qam-2"), snr=[0, 4])]
        [0.16, 0.06]
    """
    experiment = Experiment(at_unit_power(checked_modem(modem))[0], as_channel(channel))
    return measure_curve(experiment, snr, Stopping(errors, max_bits), seed)


@checked_arguments
def measure_curve(
    experiment: Experiment,
    snr: SnrSpec,
    stopping: Stopping,
    seed: int = 0,
    checkpoint: CountStore | None = None,
    progress: Progress | None = None,
) -> Curve:
    """Run each SNR until it stops.

    A batch is seeded by the seed, the listener, its SNR and its number, and batches are counted in order.
    So a point depends neither on the other points, nor on the number of threads, nor on an interruption.

    Args:
        experiment: The modem, channel, code and receiver.
        snr: Es/N0 in dB: a number, several, or text such as ``"0:40:2"``.
        stopping: When a point ends.
        seed: Of every random draw.
        checkpoint: Keeps the counts, and gives back those of an experiment that is surely the same.
        progress: Called with the fraction done and a few words.

    Raises:
        MeasurementInterrupt: On Ctrl-C. Its ``partial_result`` has the points with at least one batch.

    Examples:
        >>> import hushwave
        >>> from hushwave.channels.flat import Awgn
        >>> deaf = Experiment(hushwave.load("qam-2"), Awgn(), lambda y, keys, noise_var: y.view("f4"))
        >>> round(measure_curve(deaf, 20, Stopping())[0].bits.rate, 2)  # The pad is still on.
        0.5
    """
    seed, identity, is_builtin = checked_seed(seed), experiment.identity, experiment.is_builtin
    if checkpoint is not None and not is_builtin and not checkpoint.trusts_users_code:
        checkpoint = None
    trial_bits = experiment.trial_words * experiment.word_bits
    most_batches = math.ceil(stopping.max_bits / max(_BATCH_BITS, trial_bits))
    trials = math.ceil(stopping.max_bits / most_batches / trial_bits)
    most_batches = math.ceil(stopping.max_bits / (trials * trial_bits))
    counts = dict.fromkeys(snr_grid(snr), Counts())
    names: dict[float, str] = {}

    def batches_needed(so_far: Counts) -> float:
        share = min(stopping.share_of_errors(so_far), 1)
        return min(so_far.batches / share, most_batches) if share else most_batches

    def is_done(snr_db: float) -> bool:
        return counts[snr_db].batches >= batches_needed(counts[snr_db])

    def jobs() -> Iterator[tuple[float, int]]:
        # Taking the points in turn means that threads seldom run ahead of a point that is about to stop.
        following = dict.fromkeys(counts, 0)
        while following := {s: n for s, n in following.items() if n < most_batches and not is_done(s)}:
            for snr_db, number in following.items():
                number = max(number, counts[snr_db].batches)
                following[snr_db] = number + 1
                yield snr_db, number
            if progress:
                done = sum(so_far.batches for so_far in counts.values())
                progress(done / sum(map(batches_needed, counts.values())), f"{len(following)} points running")

    def run(job: tuple[float, int]) -> tuple[float, int, BatchErrors]:
        snr_db, number = job
        place = int(experiment.listener == "eve"), int(np.float64(snr_db).view("u8")), number
        rng = np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=place)))
        return snr_db, number, experiment.run(snr_db, trials, rng, checkpoint is not None and number == 0)

    def count_batch(snr_db: float, batch: BatchErrors) -> None:
        counts[snr_db] = _added(counts[snr_db], batch)
        if checkpoint is not None:
            if snr_db not in names:
                description = f"{snr_db} {seed} {identity} {stopping} {batch.checksum}"
                names[snr_db] = checkpoint.make_name(description, is_builtin)
                counts[snr_db] = checkpoint.get(names[snr_db]) or counts[snr_db]
            checkpoint.put(names[snr_db], counts[snr_db])

    batches = ordered_map(run, jobs()) if experiment.is_thread_safe else map(run, jobs())
    try:
        with one_blas_thread() if experiment.is_thread_safe else nullcontext():
            for snr_db, number, batch in batches:
                if number == counts[snr_db].batches and not is_done(snr_db):
                    count_batch(snr_db, batch)
    except KeyboardInterrupt:
        raise MeasurementInterrupt(_make_curve(experiment, counts)) from None
    return _make_curve(experiment, counts)


def _added(counts: Counts, batch: BatchErrors) -> Counts:
    bits, words = batch.errors.sum(axis=1), np.count_nonzero(batch.errors, axis=1)
    return Counts(counts.batches + 1, counts.bits.plus(bits), counts.words.plus(words))


def _make_curve(experiment: Experiment, counts: dict[float, Counts]) -> Curve:
    return tuple(_point(experiment, snr_db, total) for snr_db, total in counts.items() if total.batches)


def _point(experiment: Experiment, requested_db: float, counts: Counts) -> Point:
    bits, channel, sinr_db = experiment.word_bits, experiment.channel, None
    snr_db = limit_snr_db(channel, requested_db)
    if experiment.listener == "bob" and isinstance(channel, CheckedChannel):
        measured_db = channel.measure_sinr_db(experiment.modem.block_symbols, requested_db)
        if abs(min(measured_db, _MAX_MEASURABLE_DB) - min(snr_db, _MAX_MEASURABLE_DB)) > SNR_TOLERANCE_DB:
            sinr_db = round(measured_db, 2)
    return Point(
        snr_db,
        ebn0_db=snr_db - float(to_db(experiment.bits_per_symbol)),
        bits=counts.bits.rate(experiment.trial_words * bits, experiment.cluster_words * bits),
        blocks=counts.words.rate(experiment.trial_words, experiment.cluster_words),
        sinr_db=sinr_db,
    )
