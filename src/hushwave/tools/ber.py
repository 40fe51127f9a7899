"""Error rates against SNR for Bob, a freshly trained Eve and an untrained Eve."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

from hushwave import __version__, files
from hushwave.arguments import checked_arguments
from hushwave.arrays import usable_device
from hushwave.channels.channel import Channel, limit_snr_db
from hushwave.channels.named import ChannelSpec, as_channel, recorded_name
from hushwave.coding import ldpc
from hushwave.dependencies import mark_user_call
from hushwave.errors import UsageError
from hushwave.files import PathLike
from hushwave.foreign import is_ours, name_of
from hushwave.measure import defaults
from hushwave.measure.checks import check_llrs, received_power
from hushwave.measure.counts import CountStore
from hushwave.measure.experiment import Experiment
from hushwave.measure.grid import SnrSpec, snr_grid, waterfall_grid
from hushwave.measure.interruption import MeasurementInterrupt
from hushwave.measure.power import at_unit_power
from hushwave.measure.results import BerResult, Curve
from hushwave.measure.settings import BerSettings
from hushwave.measure.sweep import Stopping, measure_curve
from hushwave.measure.theory import qam_ber, shannon_limit
from hushwave.modem import Modem, checked_seed
from hushwave.progress import Progress, share, shown
from hushwave.schemes.external import checked_modem

if TYPE_CHECKING:
    from torch.nn import Module

    from hushwave.attacks.external import Attacker, CheckedAttacker

# Measures an experiment's curve under a label, as the stretch of the whole job between two fractions.
_Measure = Callable[[Experiment, str, float, float], Curve]


@files.job
@checked_arguments
def ber(
    model: PathLike | Modem,
    *,
    channel: ChannelSpec = defaults.CHANNEL,
    snr: SnrSpec | None = None,
    key_ratio: float | None = None,
    coded: bool | None = None,
    code: str | None = None,
    code_rate: Fraction | str | float | None = None,
    code_length: int | None = None,
    iterations: int | None = None,
    interleave: int | None = None,
    eve: "bool | Attacker | Module | str | None" = None,
    eve_snr_db: float | None = None,
    errors: int = defaults.ERRORS,
    max_bits: float = defaults.MAX_BITS,
    seed: int = 0,
    device: str | None = None,
    checkpoint: PathLike | CountStore | None = None,
    resume: bool = False,
    progress: Progress | None = None,
) -> BerResult:
    """Measure bit and block error rates against Es/N0 in dB.

    Args:
        model: A shipped name, a model file, ``file.py:attribute`` or a modem.
        channel: A channel's name with any settings, a fitted twin, ``file.py:attribute`` or a channel.
        snr: Es/N0 in dB: a number, several, or text such as ``"0:40:2"``, which is the default. For a coded
            sweep the default is the span of the waterfall.
        key_ratio: Keys for each block. The default is a fresh key every time; the paper has 0.005.
        coded: Use an LDPC code. Each of the next four arguments implies it.
        code: ``"802.11n"`` or ``"nr"``. The default is 802.11n where it has the rate and the length.
        code_rate: The default is the modem's own, or 1/2.
        code_length: Bits in a codeword. The default is 1,944 for 802.11n, and the longest for NR.
        iterations: The decoder's limit. The default is 50.
        interleave: How many codewords have their bits shuffled together: 32 by default, and 0 for none.
        eve: Also measure both Eves, which needs PyTorch. The default is to do so unless coded. An `Attacker`
            of your own, a network or ``file.py:attribute`` is trained and measured in their place.
        eve_snr_db: Where Eve is trained. The default is 25 dB, or the nearer end of the sweep.
        errors: A point ends after this many wrong blocks,
        max_bits: or after this many information bits.
        seed: Of every random draw.
        device: The PyTorch device on which Eve learns. The default is the processor.
        checkpoint: A file that keeps the counts if the sweep is cut short, for the same call to resume from.
        resume: Keep and resume the counts of your own Python objects too. They are discarded if a file that
            the objects read has changed. Only you know that the objects themselves are still the same.
        progress: Called with the fraction done and a few words. The default draws a bar.

    Raises:
        KeyboardInterrupt: On Ctrl-C. Once a point has counts, its ``partial_result`` has Bob's curve so far.

    Examples:
        >>> point = ber("qam-2", snr=7, eve=False).bob[0]
        >>> f"{point.bits.low:.3f} {point.bits.high:.3f}"
        '0.012 0.013'
    """
    arguments = locals() | {"eve": eve if isinstance(eve, bool | None) else True}
    settings = BerSettings.parse({name: arguments[name] for name in BerSettings.model_fields})
    seed, stopping = checked_seed(seed), Stopping(errors, max_bits)
    if device is not None:
        if not settings.has_eve:
            raise UsageError("only Eve learns on a device, and this sweep has no Eve")
        usable_device(device)
    with _count_store(checkpoint, resume) as store:
        with mark_user_call():  # Stored counts depend on the files that are loaded here.
            attacker = None if isinstance(eve, bool | None) else _checked_attacker(eve)
            modem, medium = checked_modem(model), as_channel(channel)
        names = name_of(model), recorded_name(channel)
        return _measure_ber(modem, medium, names, attacker, settings, stopping, seed, device, store, progress)


def _measure_ber(
    modem: Modem,
    channel: Channel,
    names: tuple[str, str],
    attacker: CheckedAttacker | None,
    settings: BerSettings,
    stopping: Stopping,
    seed: int,
    device: str | None,
    store: CountStore | None,
    progress: Progress | None,
) -> BerResult:
    """`ber` for loaded objects. ``names`` are those of the model and the channel in the result."""
    name, channel_name = names
    bob, power = _bobs_experiment(modem, channel, settings)
    if not is_ours(bob.modem):
        check_llrs(bob)
    heard_power = received_power(bob)
    grid = tuple(settings.snr or (waterfall_grid(bob, seed) if bob.code else snr_grid(defaults.SNR)))
    training_db = settings.eve_training_db(grid)

    def make_result(
        bob_curve: Curve, eve_curve: Curve | None = None, untrained_curve: Curve | None = None
    ) -> BerResult:
        return BerResult(
            model=name,
            channel=channel_name,
            bits_per_symbol=bob.bits_per_symbol,
            code_rate=str(bob.code.rate) if bob.code else None,
            iterations=bob.iterations if bob.code else None,
            interleave=bob.interleave if bob.code else None,
            blocks_per_key=bob.blocks_per_key,
            seed=seed,
            transmit_power=power,
            bob=bob_curve,
            eve=eve_curve,
            untrained_eve=untrained_curve,
            eve_snr_db=None if training_db is None else limit_snr_db(bob.channel, training_db),
            qam_theory=None if bob.code else _qam_theory(bob, tuple(point.snr_db for point in bob_curve)),
            shannon_snr_db=shannon_limit(bob.bits_per_symbol, bob.channel) if bob.code else None,
            version=__version__,
            received_power=heard_power,
            attacker=attacker.name if attacker else None,
            code=bob.code.family if bob.code else None,
            code_length=bob.code.length if bob.code else None,
        )

    bob_curve: Curve = ()
    try:
        with shown(progress) as report:

            def measure(experiment: Experiment, who: str, start: float, end: float) -> Curve:
                stage = share(report, start, end, f"{name}, {who}")
                return measure_curve(experiment, grid, stopping, seed, store, stage)

            bob_curve = measure(bob, "Bob", 0, 1 if training_db is None else 0.4)
            if training_db is None:
                return make_result(bob_curve)
            report(0.4, f"{name}: training Eve")
            eve_curves = _eves_curves(bob, training_db, seed, measure, attacker, device or "cpu")
            return make_result(bob_curve, *eve_curves)
    except KeyboardInterrupt as interrupt:
        # Eve is omitted: until all her receivers are measured, her error rate could be overstated.
        if bob_curve := bob_curve or getattr(interrupt, "partial_result", ()):
            raise MeasurementInterrupt(replace(make_result(bob_curve), is_complete=False)) from None
        raise KeyboardInterrupt from None


def _count_store(
    checkpoint: PathLike | CountStore | None, resume: bool
) -> AbstractContextManager[CountStore | None]:
    if isinstance(checkpoint, str | os.PathLike):
        files.check_writable_folder(Path(checkpoint).parent)
        return CountStore(checkpoint, trusts_users_code=resume)
    if resume and checkpoint is None:
        raise UsageError("there is nothing to resume from without a checkpoint")
    return nullcontext(checkpoint)


def _bobs_experiment(modem: Modem, channel: Channel, settings: BerSettings) -> tuple[Experiment, float]:
    """The experiment with the modem at a power of 1, and the power that it had."""
    code = settings.code_for(getattr(getattr(modem, "inner", modem), "code_rate", "1/2"))
    modem, power = at_unit_power(modem)
    iterations = settings.iterations or ldpc.DEFAULT_ITERATIONS
    interleave = defaults.INTERLEAVE if settings.interleave is None else settings.interleave
    return Experiment(modem, channel, None, "bob", code, iterations, interleave, settings.key_ratio), power


def _checked_attacker(eve: object) -> CheckedAttacker:
    from hushwave.attacks.external import checked_attacker  # Imports PyTorch, which Bob may not need.

    return checked_attacker(eve)


def _eves_curves(
    bob: Experiment,
    snr_db: float,
    seed: int,
    measure: _Measure,
    attacker: CheckedAttacker | None,
    device: str,
) -> tuple[Curve, Curve | None]:
    """The curves of the paper's Eve, trained and untrained, or that of the user's own."""
    from hushwave.attacks.eve import train_eve, untrained_eve

    def as_eve(reader: Callable | None) -> Experiment:
        receiver = None if reader is None else lambda y, keys, noise_var: reader(y)
        return replace(bob, receiver=receiver, listener="eve")

    trained = train_eve(
        bob.modem,
        channel=bob.channel,
        snr_db=snr_db,
        key_ratio=bob.key_ratio,
        seed=seed,
        attacker=attacker,
        device=device,
    )
    curve = measure(as_eve(trained), "Eve", 0.9, 0.95)
    if attacker:
        return curve, None
    if not bob.modem.key_bytes:
        # With no key to lack, she can run Bob's own receiver.
        as_bob = measure(as_eve(None), "Eve", 0.95, 0.95)
        curve = tuple(min(two, key=lambda p: p.bits.rate) for two in zip(curve, as_bob, strict=True))
    return curve, measure(as_eve(untrained_eve(bob.modem, seed)), "untrained Eve", 0.95, 1)


def _qam_theory(bob: Experiment, grid: tuple[float, ...]) -> tuple[float, ...] | None:
    if bob.bits_per_symbol not in range(1, 11):
        return None
    rates = [qam_ber(int(bob.bits_per_symbol), snr_db, bob.channel) for snr_db in grid]
    known = tuple(rate for rate in rates if rate is not None)
    return known if len(known) == len(grid) else None
