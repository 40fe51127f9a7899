"""Tests of whether a block's output depends on the rest of its batch.

Tools measure a modem in large batches, so their figures would not hold for a block that is sent alone.
"""

from collections.abc import Callable, Mapping

import numpy as np

from hushwave.modem import Bits, Keys, Symbols

_TOLERANCE = 2e-3
# A modem that quantises may occasionally round the other way in another library or batch size.
_MAX_MISMATCH_FRACTION = 0.01
# A randomised modem's mean squared difference must exceed that between repeated calls by this factor.
_MIN_DIFFERENCE_RATIO = 10

PROBE_BLOCKS = 16


def outputs_match(actual: np.ndarray, expected: np.ndarray) -> bool:
    """Return whether two outputs differ by no more than the rounding of two libraries."""
    if actual.shape != expected.shape:
        return False
    scale = np.abs(np.nan_to_num(expected, posinf=0, neginf=0)).mean(dtype=float)
    is_close = np.isclose(actual, expected, _TOLERANCE, _TOLERANCE * scale, equal_nan=True)
    return bool(is_close.mean() >= 1 - _MAX_MISMATCH_FRACTION)


def graph_depends_on_batch(
    run_graph: Callable[[Mapping[str, np.ndarray]], np.ndarray], batch: Mapping[str, np.ndarray]
) -> bool:
    """Return whether a block's output changes with its index, or with the other blocks, at one batch size."""
    expected = run_graph(batch)
    moved_count = len(expected) // 4
    # Copies of one block shift the batch's statistics, unless that block is typical. Hence three trials.
    for filler_index in range(moved_count, moved_count + 3):
        rows = np.r_[np.full(len(expected) - moved_count, filler_index), np.arange(moved_count)[::-1]]
        actual = run_graph({name: values[rows] for name, values in batch.items()})[-moved_count:][::-1]
        if not outputs_match(actual, expected[:moved_count]):
            return _exceeds_randomness(actual, expected[:moved_count], run_graph(batch)[:moved_count])
    return False


def modulator_depends_on_batch(modulate: Callable[[Bits, Keys], Symbols], bits: Bits, keys: Keys) -> bool:
    """Return whether a block has other symbols alone than in a batch. The inputs have `PROBE_BLOCKS` rows."""
    single, batched, repeated = _call_batched_and_singly(modulate, bits, keys)
    if outputs_match(single, batched):
        return False
    if _exceeds_randomness(batched, single, repeated):
        return True
    # A randomised encoder that normalises its batch gives every single block the same power.
    single_range, batched_range = (np.ptp(np.mean(np.abs(x) ** 2, axis=1)) for x in (single, batched))
    return bool(batched_range > _TOLERANCE and single_range < _TOLERANCE * batched_range)


def demodulator_depends_on_batch(
    decide_bits: Callable[[Symbols, Keys], Bits], symbols: Symbols, bits: Bits, keys: Keys
) -> bool:
    """Return whether bits that are right in a batch are wrong alone. The inputs have `PROBE_BLOCKS` rows.

    Only decisions are compared, so a demodulator may estimate the noise from its batch.
    """
    single, batched, repeated = _call_batched_and_singly(decide_bits, symbols, keys)
    added_errors = np.mean(single != bits) - np.mean(batched != bits)
    return added_errors > _MAX_MISMATCH_FRACTION and np.array_equal(single, repeated)


def _exceeds_randomness(actual: np.ndarray, expected: np.ndarray, repeated: np.ndarray) -> bool:
    """Return whether ``actual`` differs from ``expected`` by more than a ``repeated`` call explains."""
    if outputs_match(repeated, expected):
        return True
    difference, random_difference = (np.mean(np.abs(x - expected) ** 2) for x in (actual, repeated))
    return bool(difference > _MIN_DIFFERENCE_RATIO * random_difference)


def _call_batched_and_singly(
    function: Callable[[np.ndarray, Keys], np.ndarray], rows: np.ndarray, keys: Keys
) -> np.ndarray:
    """Return the output of each block alone, at index 0 of a batch, and alone again, as [3, blocks, width].

    Index 0 admits modems that count or chain their blocks, which the audit must be able to attack. A block
    counter advances by an odd number between the two single calls, so a short one does not repeat.
    """
    orders = [np.roll(np.arange(len(rows)), -index) for index in range(len(rows))]
    outputs = [[function(rows[i], keys[i])[0] for i in (order[:1], order, order[:1])] for order in orders]
    return np.swapaxes(outputs, 0, 1)
