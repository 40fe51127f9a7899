"""The attacks on a modem that keeps one key for many blocks, as the paper does."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hushwave.attacks.effort import Effort
from hushwave.attacks.games import Challenge, Guesser, Sample, as_signs, random_messages, same_or_different
from hushwave.attacks.guessers.linear import folded_fit, linear_fit
from hushwave.attacks.guessers.network import larger_network
from hushwave.attacks.guessers.public_bob import bob_reads, public_bob
from hushwave.attacks.guessers.shrinkage import fit_features
from hushwave.attacks.questions import chosen
from hushwave.attacks.questions.picture import colour_game
from hushwave.attacks.scoring import AttackResult, best_of, score, score_best
from hushwave.attacks.tap import Tap, block_width, clipped_values
from hushwave.modem import Modem, Symbols
from hushwave.units import counted

KNOWN_PLAINTEXT = "known plaintext"
FLIPPED_KEY_BIT = "one key bit flipped"
_KNOWN_BLOCKS = (1, 3, 10, 30, 100, 300, 1000, 3000, 10_000)
_MOST_KNOWN_VALUES = 20_000_000
_MOST_BITS_FOLDED = 400


def reused_key_attacks(tap: Tap, effort: Effort) -> Iterator[AttackResult]:
    tap = tap.under_one_key()
    blocks = max(512, effort.blocks_for(tap.modem) // 8)
    yield known_plaintext(tap, blocks, effort)
    yield repeated_blocks(tap, blocks)
    yield score("two-colour picture", *colour_game(tap, blocks))
    if tap.modem.key_bytes:
        yield flipped_key_bit(tap, blocks)
    # A modem with a nonce survives those, and may still leak in any way that a fresh key can.
    lighter = replace(effort, steps=effort.steps // 3, search=effort.search / 4)
    yield replace(best_of([*chosen.fixed_message(tap, 4 * blocks, lighter)]), name="a fixed message")


def known_plaintext(tap: Tap, blocks: int, effort: Effort) -> AttackResult:
    """Eve knows the first blocks that were sent, and reads the rest. ``curve`` has each number of them."""
    modem = tap.modem
    most = min(effort.known_blocks, _MOST_KNOWN_VALUES // block_width(modem))
    counts = [count for count in _KNOWN_BLOCKS if count <= most]
    game = Challenge(random_messages(tap, counts[-1]), random_messages(tap, blocks))
    curve = []
    for count in counts:
        known = game.train.first(count)
        guessers = [_recovered_pad(modem, known), linear_fit(known, widest=1024)]
        if modem.block_bits <= _MOST_BITS_FOLDED and count > modem.block_bits:
            guessers.append(folded_fit(known, guessers[1]))
        if count == counts[-1]:
            guessers.append(larger_network(known, effort.hidden, effort.steps // 4, tap.rng))
        curve.append(score_best(KNOWN_PLAINTEXT, game, guessers))
    best = best_of(curve)
    finding = f"with {counted(best.trained_on, 'known block')}, {best.finding}"
    return replace(best, finding=finding, curve=tuple(curve))


def _recovered_pad(modem: Modem, known: Sample) -> Guesser:
    """Bob with a key of zeros, and each bit turned round if he mostly gets it wrong."""
    trust = as_signs(bob_reads(modem, known.symbols, 0) == known.secrets).mean(axis=0)
    return Guesser(lambda y: as_signs(bob_reads(modem, y, 0)) * trust, len(known))


def repeated_blocks(tap: Tap, rounds: int) -> AttackResult:
    game = same_or_different(tap, rounds)

    def likeness(y: Symbols) -> np.ndarray:
        first, second = np.hsplit(clipped_values(y, game.size), 2)
        return np.stack([(first == second).mean(1), np.square(first - second).mean(1)], 1, dtype=np.float32)

    clues = ("the values that two blocks share", "the distance between two blocks")
    return score("repeated blocks", game, fit_features(game, likeness, clues.__getitem__))


def flipped_key_bit(tap: Tap, blocks: int) -> AttackResult:
    """Bob's receiver under a key that is wrong in one bit, another for each block.

    This listener has nearly all of the key, so what she reads makes a note, and never a leak. Each block has
    a fresh key: under one key, a flipped bit repeats its error pattern, and the blocks are not independent.
    """
    bits, keys = tap.messages(blocks), replace(tap, pool=None).keys(blocks)
    sample = Sample(tap.carry(tap.send(bits, keys)), bits)
    flipped = tap.rng.integers(8 * tap.modem.key_bytes, size=blocks)
    keys[np.arange(blocks), flipped // 8] ^= (128 >> flipped % 8).astype(np.uint8)
    guesser = public_bob(tap.modem, keys, "running Bob with a key that is wrong in one bit")
    return score(FLIPPED_KEY_BIT, Challenge(sample.first(0), sample), guesser)
