"""What a sweep found."""

import csv
import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal

from hushwave.arguments import checked_arguments
from hushwave.measure.intervals import Rate
from hushwave.results import Tabular

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["BerResult", "Point", "Rate", "csv_text", "snr_at"]


@dataclass(frozen=True)
class Point:
    """Errors at one SNR.

    Attributes:
        snr_db: Es/N0 in dB. It is less than was requested if the channel's own white noise limits it.
        ebn0_db: Eb/N0 in dB, for an information bit.
        bits: Wrong information bits.
        blocks: Wrong blocks, or with a code wrong codewords.
        sinr_db: The measured signal power over noise and interference, where a user's channel makes that
            differ from ``snr_db``.

    Examples:
        >>> import hushwave
        >>> round(hushwave.ber("qam-2", snr=3, eve=False).bob[0].ebn0_db, 2)
        -0.01
    """

    snr_db: float
    ebn0_db: float
    bits: Rate
    blocks: Rate
    sinr_db: float | None = None


Curve = tuple[Point, ...]


@dataclass(frozen=True)
class BerResult(Tabular):
    """One model's curves, and the settings that gave them. `hushwave.ber` makes it.

    Examples:
        >>> import hushwave
        >>> hushwave.ber("qam-2", snr="0:4:2", eve=False)
        <BerResult: qam-2 on awgn, 3 points from 0 to 4 dB; Bob's BER falls to 5.6e-02>
    """

    model: str
    channel: str
    bits_per_symbol: float
    """Information bits, so after any code."""
    code_rate: str | None
    iterations: int | None
    interleave: int | None
    blocks_per_key: int
    seed: int
    transmit_power: float
    """As measured. The noise is set against it."""
    bob: Curve
    eve: Curve | None
    untrained_eve: Curve | None
    eve_snr_db: float | None
    """The SNR at which Eve was trained."""
    qam_theory: tuple[float, ...] | None
    """The closed-form BER of uncoded Gray QAM with as many bits a symbol, at each of Bob's points."""
    shannon_snr_db: float | None
    version: str
    received_power: float | None = None
    """With next to no noise, for a transmit power of 1."""
    code: str | None = None
    """The code's family. Results that name none used 802.11n's code of 1,944 bits."""
    code_length: int | None = None
    attacker: str | None = None
    """The name of the user's own Eve."""
    is_complete: bool = True
    """False after Ctrl-C: points may be missing or have fewer bits than requested, and Eve is absent."""

    @property
    def curves(self) -> dict[str, Curve]:
        """The curves that were measured, by receiver."""
        every = {"bob": self.bob, "eve": self.eve, "untrained_eve": self.untrained_eve}
        return {receiver: curve for receiver, curve in every.items() if curve}

    def rows(self) -> list[dict[str, object]]:
        """A tidy table, with a row for each receiver and SNR."""
        shared = ("model", "channel", "code_rate", "blocks_per_key", "seed")
        return [
            {name: getattr(self, name) for name in shared}
            | {"receiver": receiver, "snr_db": point.snr_db, "ebn0_db": point.ebn0_db}
            | ({} if point.sinr_db is None else {"sinr_db": point.sinr_db})
            | _columns(point.bits, "bit", "ber")
            | _columns(point.blocks, "block", "bler")
            | {"qam_theory": self.qam_theory[i] if self.qam_theory and receiver == "bob" else None}
            for receiver, curve in self.curves.items()
            for i, point in enumerate(curve)
        ]

    def plot(self, **options: Any) -> "Figure":
        """The curves as a Matplotlib figure. ``options`` are those of `hushwave.report.curves.ber_figure`."""
        from hushwave.report.curves import ber_figure

        return ber_figure([self], **options)

    def _headline(self) -> str:
        first, last = self.bob[0], self.bob[-1]
        span = f"{len(self.bob)} points from {first.snr_db:g} to" if len(self.bob) > 1 else "at"
        bob = f"to {last.bits.rate:.1e}" if last.bits.errors else f"below {last.bits.high:.1e}"
        eve = f", and Eve's to {min(point.bits.rate for point in self.eve):.3f}" if self.eve else ""
        return f"{self.model} on {self.channel}, {span} {last.snr_db:g} dB; Bob's BER falls {bob}{eve}"

    def _shown_rows(self) -> list[dict[str, object]]:
        shown = (
            "receiver",
            "snr_db",
            "ebn0_db",
            *(["sinr_db"] if any(point.sinr_db is not None for point in self.bob) else []),
            "bit_errors",
            "ber",
            "ber_low",
            "ber_high",
            "bler",
            "qam_theory",
        )
        return [{name: row.get(name) for name in shown} for row in self.rows()]


@checked_arguments
def snr_at(curve: Sequence[Point], rate: float, of: Literal["bits", "blocks"] = "blocks") -> float | None:
    """The Es/N0 in dB at which an error rate first falls through ``rate``, interpolated on a log scale.

    None unless two neighbouring points, both with errors, lie on either side of it.

    Args:
        curve: Points in rising order of SNR, such as a result's ``bob``.
        rate: The error rate, between 0 and 1.
        of: Whether that is a rate of ``"bits"`` or of ``"blocks"``.

    Examples:
        >>> import hushwave
        >>> round(snr_at(hushwave.ber("qam-2", snr="6:9", eve=False).bob, 0.01, of="bits"), 1)
        7.3
    """
    for before, after in pairwise(curve):
        above, below = getattr(before, of).rate, getattr(after, of).rate
        if above >= rate > below > 0:
            share = math.log(above / rate) / math.log(above / below)
            return before.snr_db + share * (after.snr_db - before.snr_db)
    return None


def csv_text(rows: Sequence[Mapping[str, object]]) -> str:
    """CSV with a header. Text that a spreadsheet would run as a formula gets a leading apostrophe.

    Args:
        rows: A tidy table, as any result's ``rows()`` gives it.

    Examples:
        >>> csv_text([{"model": "=1+1", "ber": 0.5}]).splitlines()
        ['model,ber', "'=1+1,0.5"]
    """
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in rows for name in row}), lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _defused(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def _columns(rate: Rate, unit: str, name: str) -> dict[str, object]:
    counts: dict[str, object] = {f"{unit}_errors": rate.errors, f"{unit}s": rate.total}
    return counts | {name: rate.rate, f"{name}_low": rate.low, f"{name}_high": rate.high}


def _defused(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
