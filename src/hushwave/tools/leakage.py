"""Information curves: what Eve learns of the message, and what is left for Bob, against her SNR."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from scipy.optimize import brentq

from hushwave.arguments import checked_arguments
from hushwave.attacks.defaults import LEAKAGE_SNR
from hushwave.attacks.information.meter import InformationMeter
from hushwave.attacks.target import auditable
from hushwave.channels.channel import limit_snr_db
from hushwave.channels.flat import Clear
from hushwave.channels.named import ChannelSpec, as_channel, recorded_name
from hushwave.errors import UsageError
from hushwave.files import PathLike
from hushwave.foreign import name_of
from hushwave.measure.checks import check_llrs, received_power
from hushwave.measure.defaults import CHANNEL
from hushwave.measure.experiment import Experiment
from hushwave.measure.grid import SnrSpec, snr_grid
from hushwave.measure.interruption import MeasurementInterrupt
from hushwave.measure.power import at_unit_power
from hushwave.modem import Modem, checked_seed
from hushwave.progress import Progress, shown
from hushwave.results import Tabular
from hushwave.schemes.proof import prove

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Leakage", "LeakagePoint", "leakage"]

# The security gap runs from where Eve has this share of the message to where Bob has that one.
EVE_SHARE, BOB_SHARE = 0.1, 0.9
_GAP_RANGE_DB = (-40, 40)
_GAP_EVALUATIONS = 8


@dataclass(frozen=True)
class LeakagePoint:
    """Bits a block at one SNR, for uniform messages and a fresh key for each block.

    Attributes:
        leaked_bits: I(message; what Eve hears), or a lower bound on it.
        standard_error: Of ``leaked_bits``, from sampling the noise.
        equivocation_bits: H(message | what Eve hears): the block's bits less ``leaked_bits``.
        bob_bits: What Bob's LLRs carry at ``bob_snr_db``.
        secrecy_bits: ``bob_bits`` less ``leaked_bits``, or 0.
        method: What gave ``leaked_bits``.

    Examples:
        >>> point = leakage("qam-2", eve_snr=0).points[0]
        >>> point.equivocation_bits, round(point.secrecy_bits / 96, 1), point.method
        (96.0, 0.5, 'proof')
    """

    eve_snr_db: float
    leaked_bits: float
    standard_error: float
    equivocation_bits: float
    bob_snr_db: float
    bob_bits: float
    secrecy_bits: float
    method: str


@dataclass(frozen=True)
class Leakage(Tabular):
    """A modem's information curves.

    Attributes:
        bound: "exact", or "lower" if Eve may learn more than ``leaked_bits``. Then the equivocation and the
            secrecy rate may be smaller than is shown, and the security gap larger.
        bob_needs_db: The Es/N0 at which Bob gets 90 % of the message's bits. Infinite if 40 dB is too little.
        eve_needs_db: The same for Eve to get 10 %.
        security_gap_db: ``bob_needs_db`` less ``eve_needs_db``: how much better Bob's channel must be.
        is_complete: False after Ctrl-C. Points may then be missing, and the three values above are NaN.

    Examples:
        >>> curves = leakage("qam-2", eve_snr=0)
        >>> curves.bound, curves.security_gap_db
        ('exact', -inf)
    """

    model: str
    channel: str
    block_bits: int
    block_symbols: int
    seed: int
    bound: Literal["exact", "lower"]
    bob_needs_db: float
    eve_needs_db: float
    security_gap_db: float
    points: tuple[LeakagePoint, ...]
    is_complete: bool = True

    def rows(self) -> list[dict[str, Any]]:
        """A row for each SNR, which ``pandas.DataFrame`` takes."""
        shared = {"block_bits": self.block_bits, "bound": self.bound, "security_gap_db": self.security_gap_db}
        return [
            {"model": self.model, "channel": self.channel} | asdict(point) | shared for point in self.points
        ]

    def plot(self, *, width: float | None = None) -> "Figure":
        """Eve's information, Bob's and the secrecy rate against her SNR.

        Args:
            width: In inches, such as 3.5 for a column of a paper.
        """
        from hushwave.report.figures import for_paper
        from hushwave.report.leakage import leakage_figure

        return for_paper(leakage_figure({self.model: self.rows()}), width)

    def _headline(self) -> str:
        last, at_least = self.points[-1], "at least " * (self.bound == "lower")
        return (
            f"{self.model} on {self.channel} leaks {at_least}{last.leaked_bits:.3g} of {self.block_bits:,} "
            f"bits at {last.eve_snr_db:g} dB"
        )


@checked_arguments
def leakage(
    modem: Modem | PathLike,
    *,
    eve_snr: SnrSpec = LEAKAGE_SNR,
    bob_snr_db: float | None = None,
    channel: ChannelSpec = CHANNEL,
    seed: int = 0,
    progress: Progress | None = None,
) -> Leakage:
    """Measure the information that Eve gets about the message, against her Es/N0.

    It is exact if the block splits into parts small enough to enumerate, and otherwise a lower bound.

    Args:
        modem: A modem, a shipped name, a model file or ``file.py:attribute``. It is brought to power 1.
        eve_snr: Es/N0 in dB: numbers, or text such as "0:20:2".
        bob_snr_db: Bob's Es/N0 in dB. By default he has the same as Eve.
        channel: Bob and Eve each have one of this kind, and know its gains.
        seed: Of the messages, keys and noise.
        progress: Called with the fraction done and a few words. The default is a bar, if anyone can see it.

    Raises:
        KeyboardInterrupt: On Ctrl-C. Once a point is finished, its ``partial_result`` has the points so far.

    Examples:
        >>> leakage("qam-2", eve_snr=[10])
        <Leakage: qam-2 on awgn leaks 0 of 96 bits at 10 dB>
    """
    grid, seed, medium = snr_grid(eve_snr), checked_seed(seed), as_channel(channel)
    fixed_db = bob_snr_db if bob_snr_db in (None, math.inf) else snr_grid(bob_snr_db or 0)[0]
    if isinstance(medium, Clear):
        raise UsageError("the clear channel has no noise, so it takes no SNR", hint="choose awgn")
    checked = auditable(modem)
    experiment = Experiment(at_unit_power(checked)[0], medium)
    # Each names a slip in a user's modem or channel that would show only as a rate of 0.
    check_llrs(experiment)
    received_power(experiment)
    bits, points = checked.block_bits, list[LeakagePoint]()

    def make_result(bob_needs: float, eve_needs: float) -> Leakage:
        return Leakage(
            model=name_of(modem),
            channel=recorded_name(channel),
            block_bits=bits,
            block_symbols=checked.block_symbols,
            seed=seed,
            bound="exact" if meter.is_exact else "lower",
            bob_needs_db=bob_needs,
            eve_needs_db=eve_needs,
            security_gap_db=math.inf if bob_needs == math.inf else round(bob_needs - eve_needs, 1),
            points=tuple(points),
        )

    try:
        with shown(progress) as report:
            report(0, "finding the block's parts")
            meter = InformationMeter(experiment.modem, medium, seed, prove(checked.inner) is not None)
            bob = cache(meter.bob)
            for index, snr_db in enumerate(grid):
                report(index / (len(grid) + _GAP_EVALUATIONS), f"Eve at {snr_db:g} dB")
                eve, bob_db = meter.eve(snr_db), snr_db if fixed_db is None else float(fixed_db)
                points.append(
                    LeakagePoint(
                        eve_snr_db=limit_snr_db(medium, snr_db),
                        leaked_bits=eve.bits,
                        standard_error=eve.standard_error,
                        equivocation_bits=bits - eve.bits,
                        bob_snr_db=limit_snr_db(medium, bob_db),
                        bob_bits=bob(bob_db),
                        secrecy_bits=max(0.0, bob(bob_db) - eve.bits),
                        method=eve.method,
                    )
                )
            report(len(grid) / (len(grid) + _GAP_EVALUATIONS), "the security gap")
            bob_needs = _snr_for(bob, BOB_SHARE * bits)
            eve_needs = _snr_for(cache(lambda snr_db: meter.eve(snr_db).bits), EVE_SHARE * bits)
            report(1, "done")
    except KeyboardInterrupt:
        if points:
            raise MeasurementInterrupt(replace(make_result(math.nan, math.nan), is_complete=False)) from None
        raise
    return make_result(bob_needs, eve_needs)


def _snr_for(information: Callable[[float], float], bits: float) -> float:
    """The Es/N0 at which a rising curve reaches ``bits``. It is infinite if the curve never does."""
    low, high = _GAP_RANGE_DB
    if information(high) < bits:
        return math.inf
    if information(low) >= bits:
        return low
    # Information grows in proportion to a low SNR, so its logarithm is nearly straight.
    return round(
        brentq(lambda snr_db: math.log(max(information(snr_db) / bits, 1e-4)), low, high, xtol=0.05), 1
    )
