"""Fading from a table of gains that somebody measured."""

import warnings
from pathlib import Path
from tokenize import TokenError
from typing import Any, Literal
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from hushwave.arguments import checked_arguments
from hushwave.arrays import indices_for, library_of
from hushwave.channels.channel import Equalised, Listener, fading
from hushwave.errors import HushwaveWarning, UsageError
from hushwave.files import note_input
from hushwave.settings import Settings
from hushwave.units import counted, from_db, power_of

__all__ = ["MeasuredGains"]

MAX_GAINS = 1 << 26
DEFAULT_NULL_DB = -30.0
# A snapshot's level varies with path loss, so only a numerical residue marks it as empty.
_EMPTY_SNAPSHOT_DB = -120.0
_MAX_LISTED = 16

Normalise = Literal["all", "rows"]

# Not an attribute, so that a channel that has trained on a GPU can still be sent to a process without one.
_on_devices: WeakKeyDictionary[MeasuredGains, dict[object, Any]] = WeakKeyDictionary()


class MeasuredGains:
    """Each block takes a random row of measured gains, and its symbols run along that row, round and round.

    Null subcarriers and empty snapshots carry no data, so they are excluded, with a `HushwaveWarning`.

    Args:
        gains: Complex [snapshots, subcarriers], at any scale. Further leading axes, such as antennas, count
            as snapshots. A single axis is a list of flat gains, one for a block. A gain of 0 erases a symbol.
        normalise: Bring the mean power to 1 over ``"all"`` the table, which keeps the differences between
            snapshots, or in each of its ``"rows"``, as a gain control would.
        known: Whether the listener is told the gains, and divides them out.
        null_db: A subcarrier is null if its mean power is this far below the upper quartile of all
            subcarriers' mean powers, or if all its gains are 0, NaN or infinite.

    Attributes:
        null_subcarriers: The indices of the excluded columns.
        empty_snapshots: The indices of the excluded rows, whose gains are all 0, NaN or infinite.

    Examples:
        >>> channel = MeasuredGains([[3, 4j]])
        >>> channel.draw((1, 3), 0, np.random.default_rng(0)).noise_var.astype(float).round(2).tolist()
        [[1.39, 0.78, 1.39]]
    """

    @checked_arguments
    def __init__(
        self,
        gains: object,
        normalise: Normalise = "all",
        known: bool = True,
        null_db: float = DEFAULT_NULL_DB,
    ) -> None:
        if not null_db < 0:
            raise UsageError(f"null_db must be negative, got {null_db:g}")
        table, self.null_subcarriers, self.empty_snapshots = _exclude_nulls(_checked_table(gains), null_db)  # type: ignore[arg-type]
        power = power_of(table).mean(axis=1 if normalise == "rows" else None, keepdims=True)
        self.gains = (table / np.sqrt(power)).astype(np.complex64)
        self.known = known

    def __repr__(self) -> str:
        return f"MeasuredGains({len(self.gains):,} by {self.gains.shape[1]:,}, known={self.known})"

    def draw(
        self, shape: tuple[int, int], snr_db: float, rng: np.random.Generator, listener: Listener = "bob"
    ) -> Equalised:
        """One realisation; see `Channel.draw`."""
        rows = rng.integers(len(self.gains), size=(shape[0], 1))
        gains = self._table_beside(rows)[rows, indices_for(rows, np.arange(shape[1]) % self.gains.shape[1])]
        return fading(rng, shape, snr_db, gains, self.known)

    def _table_beside(self, rows: Any) -> Any:
        if isinstance(rows, np.ndarray):
            return self.gains
        tables = _on_devices.setdefault(self, {})
        if rows.device not in tables:
            tables[rows.device] = library_of(rows).tensor(self.gains, device=rows.device)
        return tables[rows.device]


class MeasuredFile(Settings):
    """The settings of ``measured:file=gains.npy``."""

    file: str = Field(min_length=1)
    normalise: Normalise = "all"
    known: bool = True
    null_db: float = DEFAULT_NULL_DB

    def read(self) -> MeasuredGains:
        if not Path(self.file).is_file():
            raise UsageError(f"there is no file {self.file}")
        note_input(self.file)  # Here, as its refusal is a ValueError too.
        try:
            # Mapped, so that a header cannot ask for more memory than the file has bytes.
            gains = np.lib.format.open_memmap(self.file, mode="r")
        except ValueError, OverflowError, SyntaxError, TokenError:
            raise UsageError(f"{self.file} is damaged, or is not an array from numpy.save") from None
        return MeasuredGains(gains, self.normalise, self.known, self.null_db)


def _checked_table(gains: ArrayLike) -> np.ndarray:
    try:
        table = np.asarray(gains)
    except ValueError:
        raise UsageError("the gains' rows must be equally long") from None
    if table.dtype.kind not in "iufc":
        raise UsageError(f"the gains must be numbers, not {table.dtype}")
    if not 0 < table.size <= MAX_GAINS:
        raise UsageError(f"there must be from 1 to {MAX_GAINS:,} gains, not {table.size:,}")
    return table.astype(np.complex128).reshape(-1, table.shape[-1] if table.ndim > 1 else 1)


def _exclude_nulls(table: np.ndarray, null_db: float) -> tuple[np.ndarray, list[int], list[int]]:
    """Return the gains that carry data, at a peak of 1, and the indices of the other columns and rows."""
    is_finite = np.isfinite(table)
    table[~is_finite] = 0
    if not table.any():
        raise UsageError("the gains are all 0, NaN or infinite")
    table /= np.abs(table).max()
    power = power_of(table)
    is_null = _is_negligible(power.mean(axis=0), null_db)
    is_empty = _is_negligible(power.mean(axis=1, where=~is_null), _EMPTY_SNAPSHOT_DB)
    if (is_invalid := ~(is_finite | is_null | is_empty[:, None])).any():
        row, column = np.unravel_index(is_invalid.argmax(), table.shape)
        raise UsageError(
            f"the gain of snapshot {row}, subcarrier {column} is NaN or infinite",
            hint="remove that snapshot, or set the gain to 0 to erase its symbols",
        )
    columns, rows = np.flatnonzero(is_null).tolist(), np.flatnonzero(is_empty).tolist()
    for indices, noun in ((columns, "null subcarrier"), (rows, "empty snapshot")):
        if indices:
            listed = ", ".join(map(str, indices[:_MAX_LISTED])) + ", ..." * (len(indices) > _MAX_LISTED)
            message = f"the measured gains have {counted(len(indices), noun)}, excluded from data: {listed}"
            warnings.warn(message, HushwaveWarning, stacklevel=2)
    return table[np.ix_(~is_empty, ~is_null)], columns, rows


def _is_negligible(powers: np.ndarray, threshold_db: float) -> np.ndarray:
    return powers <= from_db(threshold_db) * np.quantile(powers[powers > 0], 0.75)
