"""The attacks on a modem that takes a new key for every block."""

from collections.abc import Iterator, Sequence
from itertools import chain
from statistics import NormalDist

import numpy as np

from hushwave.attacks.effort import Effort
from hushwave.attacks.eve import fit_eve, untrained_eve
from hushwave.attacks.games import Challenge, Guesser, random_messages
from hushwave.attacks.guessers import views
from hushwave.attacks.guessers.histograms import histograms
from hushwave.attacks.guessers.linear import linear_fit
from hushwave.attacks.guessers.moments import block_moments, symbol_moments
from hushwave.attacks.guessers.network import larger_network
from hushwave.attacks.guessers.public_bob import guessed_keys, ordinary_receiver
from hushwave.attacks.questions import chosen
from hushwave.attacks.scoring import (
    AttackResult,
    describe_bits,
    least_information,
    score,
    score_best,
    tail_bound,
    wilson,
)
from hushwave.attacks.tap import Tap

RETRAINED_EVE = "retrained Eve"
WORST_BIT = "worst bit position"


def fresh_key_attacks(tap: Tap, effort: Effort) -> Iterator[AttackResult]:
    blocks = effort.blocks_for(tap.modem)
    readers = []
    for result in _read_the_message(tap, blocks, effort):
        readers.append(result)
        yield result
    yield worst_bit(readers)
    yield chosen.two_messages(tap, blocks)
    yield from chosen.fixed_message(tap, blocks, effort)
    yield chosen.neighbouring_blocks(tap, blocks, effort)


def _read_the_message(tap: Tap, blocks: int, effort: Effort) -> Iterator[AttackResult]:
    lessons = random_messages(tap, 2 * blocks)
    game = Challenge(lessons.first(blocks), random_messages(tap, blocks))
    tables = histograms(game, (views.AMPLITUDE, views.PHASE, views.EXACT, views.ENERGY))
    yield score_best("single symbols", game, chain(symbol_moments(game), tables, [block_moments(game)]))
    yield score_best("Bob with a guessed key", game, guessed_keys(tap))
    yield from (score("ordinary receiver", game, guesser) for guesser in ordinary_receiver(tap.modem))
    yield score("linear fit", game, linear_fit(lessons, widest=blocks // 2))
    yield score("untrained Eve", game, Guesser(untrained_eve(tap.modem, int(tap.rng.integers(1 << 32)))))
    eve = fit_eve(lessons.symbols, lessons.secrets, effort.steps, tap.rng)
    yield score(RETRAINED_EVE, game, Guesser(eve, len(lessons)))
    yield score("larger network", game, larger_network(lessons, effort.hidden, effort.steps, tap.rng))


def worst_bit(readers: Sequence[AttackResult]) -> AttackResult:
    """The position that any reader got furthest from chance. All were scored on the same blocks."""
    rates, blocks = np.array([reader.bit_error_rates for reader in readers]), readers[0].scored_on
    furthest = np.abs(rates - 0.5).argmax(axis=0)
    by_bit = rates[furthest, np.arange(rates.shape[1])]
    bit = int(np.abs(by_bit - 0.5).argmax())
    # Several readers are themselves the best of up to six tries.
    tests = 6 * rates.size
    # The rate is the most extreme of them, so its interval must hold for all at once.
    low, high = wilson(by_bit[bit], blocks, NormalDist().inv_cdf(1 - 0.025 / tests))
    return AttackResult(
        name=WORST_BIT,
        error_rate=float(by_bit[bit]),
        interval=(float(low), float(high)),
        trained_on=readers[furthest[bit]].trained_on,
        scored_on=blocks,
        p_value=min(1.0, tests * tail_bound((1 - 2 * by_bit[bit]) * blocks**0.5)),
        leaked_bits=float(least_information(by_bit[bit], blocks, tests)),
        finding=describe_bits([bit], by_bit),
        message_bits=(bit,),
        bit_error_rates=by_bit,
    )
