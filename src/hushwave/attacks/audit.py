"""The audit: three verdicts on any modem."""

import math
from collections.abc import Iterable

import numpy as np
import torch
from torch.nn import Module

from hushwave.arguments import checked_arguments
from hushwave.attacks.defaults import EFFORT, VERDICTS, chosen_names
from hushwave.attacks.effort import as_effort
from hushwave.attacks.external import Attacker, CheckedAttacker, checked_attackers
from hushwave.attacks.guessers.learning import learning_on
from hushwave.attacks.keys.survey import KeySurvey
from hushwave.attacks.questions.fresh_key import WORST_BIT
from hushwave.attacks.questions.picture import Pictures, as_eve_sees, as_messages, padlock
from hushwave.attacks.results import Audit
from hushwave.attacks.tap import Tap
from hushwave.attacks.target import auditable, listening_channel
from hushwave.attacks.verdict import QUESTIONS, Case, judge
from hushwave.channels.channel import limit_snr_db
from hushwave.channels.flat import Clear
from hushwave.channels.named import ChannelSpec, recorded_name
from hushwave.errors import UsageError
from hushwave.files import PathLike
from hushwave.foreign import name_of
from hushwave.measure.chain import transmit
from hushwave.modem import Bits, Modem, checked_seed
from hushwave.progress import Progress, share, shown
from hushwave.schemes.external import CheckedModem
from hushwave.schemes.proof import prove, prove_waveform
from hushwave.units import power_of

__all__ = ["audit"]

WORST_BOB = 0.1
_BOB_BLOCKS = 1024
_TIME_SHARES = {"fresh_key": 0.75, "reused_key": 0.1, "waveform": 0.15}


@checked_arguments
def audit(
    modem: Modem | PathLike,
    *,
    seed: int = 0,
    effort: str = EFFORT,
    channel: ChannelSpec | None = None,
    eve_snr_db: float = math.inf,
    bob_snr_db: float = math.inf,
    only: str | Iterable[str] = VERDICTS,
    attackers: Attacker | Module | str | Iterable[Attacker | Module | str | CheckedAttacker] = (),
    device: str | torch.device = "cpu",
    progress: Progress | None = None,
) -> Audit:
    """Attack a modem, and say whether it keeps a message secret.

    Args:
        modem: A modem, a shipped name, a model file or ``file.py:attribute``.
        seed: Of all messages, keys, noise and attackers.
        effort: "low", "normal" or "high": more data, larger networks and longer searches.
        channel: The default is white noise if either SNR is finite, and otherwise none.
        eve_snr_db: Eve's Es/N0 in dB.
        bob_snr_db: Bob's Es/N0 in dB.
        only: Which of the verdicts "fresh_key", "reused_key" and "waveform" to give.
        attackers: One or more `Attacker` of your own, who join the built-in ones on the first two verdicts.
        device: The PyTorch device on which the attackers' networks learn.
        progress: Called with the fraction done and a few words. The default is a bar, if anyone can see it.

    Examples:
        >>> audit("qam-2", effort="low", only="waveform")
        <Audit: qam-2; waveform: leaks>
    """
    spending, names = as_effort(effort), chosen_names("verdict", only, VERDICTS)
    if not names:
        raise UsageError("only must name at least one verdict")
    seed = checked_seed(seed)
    medium = listening_channel(channel, eve_snr_db, bob_snr_db)
    is_noisy = min(eve_snr_db, bob_snr_db) < math.inf
    if is_noisy and isinstance(medium, Clear):
        raise UsageError("the clear channel has no noise, so it takes no SNR", hint="choose awgn")
    own = checked_attackers(attackers)
    if own and names == ["waveform"]:
        raise UsageError("an attacker reads messages, so she has no part in the waveform verdict")
    checked = auditable(modem)
    # Each verdict has its own stream, so that it comes out the same whether or not the others are asked for.
    streams = zip([*QUESTIONS, "bob", "key"], np.random.default_rng(seed).spawn(5), strict=True)
    taps = {name: Tap(checked, medium, eve_snr_db, rng) for name, rng in streams}

    sent = taps["bob"].messages(_BOB_BLOCKS)
    received, power = _through_bob(taps["bob"], sent, bob_snr_db)
    _check_power(checked, power, is_noisy)
    bob_error_rate = float((received != sent).mean())
    case = Case(spending, KeySurvey(taps["key"], spending), own, _bob_fault(bob_error_rate))
    proofs = {"fresh_key": prove(checked.inner), "waveform": prove_waveform(checked.inner)}

    judgements, done, total = {}, 0.0, sum(_TIME_SHARES[name] for name in names)
    with learning_on(device), shown(progress) as report:
        for name in names:
            stage = share(report, done / total, (done + _TIME_SHARES[name]) / total, name)
            judgements[name] = judge(QUESTIONS[name], taps[name], case, proofs.get(name), stage)
            done += _TIME_SHARES[name]
    fresh = judgements.get("fresh_key")
    by_bit = next(a.bit_error_rates for a in fresh.attacks if a.name == WORST_BIT) if fresh else ()
    return Audit(
        verdicts={name: judgement.verdict for name, judgement in judgements.items()},
        judgements=judgements,
        proof=proofs["fresh_key"],
        waveform_proof=proofs["waveform"],
        eve_error_by_bit=tuple(np.asarray(by_bit).tolist()),
        bob_error_rate=bob_error_rate,
        mean_power=power,
        block_bits=checked.block_bits,
        block_symbols=checked.block_symbols,
        key_bytes=checked.key_bytes,
        channel=recorded_name(channel) if channel is not None else "awgn" if is_noisy else "clear",
        bob_snr_db=limit_snr_db(medium, float(bob_snr_db)),
        eve_snr_db=limit_snr_db(medium, float(eve_snr_db)),
        effort=effort.strip().lower(),
        seed=seed,
        model=name_of(modem),
        pictures=_pictures(taps["bob"], bob_snr_db),
    )


def _bob_fault(error_rate: float) -> str | None:
    if error_rate <= WORST_BOB:
        return None
    fault = f"Bob cannot decode (his error rate is {error_rate:.2f}), so secrecy means nothing."
    return f"{fault} Check that demodulate is positive for a 1." if error_rate > 1 - WORST_BOB else fault


def _check_power(modem: CheckedModem, power: float, is_noisy: bool) -> None:
    """An SNR means nothing at another power than 1. Without noise, it need only keep float32 in range."""
    if not (0.8 <= power <= 1.25 if is_noisy else power <= 1e12):
        raise modem.broken(f"modulate must return symbols of mean power 1, not {power:.3g}")


def _through_bob(tap: Tap, bits: Bits, snr_db: float) -> tuple[Bits, float]:
    """What Bob decodes with the right keys, and the mean power that was sent."""
    exchange = transmit(tap.modem, tap.channel, bits, tap.keys(len(bits)), snr_db, tap.rng)
    return (exchange.llr > 0).view(np.uint8), float(power_of(exchange.x.astype(np.complex128)).mean())


def _pictures(tap: Tap, bob_snr_db: float) -> Pictures:
    picture = padlock()
    received, _ = _through_bob(tap, as_messages(picture, tap.modem.block_bits), bob_snr_db)
    bob = (received.mean(axis=1) > 0.5).astype(np.uint8).reshape(picture.shape)
    return Pictures(picture, bob, as_eve_sees(tap, picture), as_eve_sees(tap.under_one_key(), picture))
