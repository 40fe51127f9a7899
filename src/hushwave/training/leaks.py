"""Whether the Eve who played the game does better than guessing, beyond sampling noise."""

import math

from hushwave.training.config import CommonSettings, GameSettings
from hushwave.training.history import History

# A guessing Eve is this many standard deviations from 0.5 once in a thousand runs.
_NOISE_DEVIATIONS = 3.3
# The bounds on the distance from 0.5 that counts, however large or small the sample is.
_MIN_MARGIN, _MAX_MARGIN = 0.05, 0.4


def describe_leak(eve_ber: float | None, history: History, settings: CommonSettings) -> str | None:
    """Return what Eve learns, or None if her error rate is consistent with guessing.

    Args:
        eve_ber: Her bit error rate on the test set, or None if she does not recover whole blocks.
        history: The training curves, whose last record is used if ``eve_ber`` is None.
        settings: Those of the run, which give the sample sizes.
    """
    if not isinstance(settings, GameSettings):
        return None
    if eve_ber is None:
        epoch_count = history.epoch[-1] - [0, *history.epoch][-2]
        if not _beats_guessing(history.eve_ber[-1], epoch_count * settings.batch):
            return None
        return f"Eve reads part of the message (her error rate in the game is {history.eve_ber[-1]:.3f})"
    # Blocks that share a key share Eve's errors, so only distinct keys are independent samples.
    key_count = max(1, round(settings.test_blocks * (settings.key_ratio if settings.key_length else 1)))
    if not _beats_guessing(eve_ber, key_count * settings.block_bits):
        return None
    return f"Eve reads {'' if abs(eve_ber - 0.5) > _MAX_MARGIN else 'part of '}the message"


def _beats_guessing(error_rate: float, trial_count: int) -> bool:
    """Both tails count, since an Eve who is reliably wrong need only invert her guesses."""
    margin = _NOISE_DEVIATIONS * 0.5 / math.sqrt(trial_count)
    return abs(error_rate - 0.5) > min(max(margin, _MIN_MARGIN), _MAX_MARGIN)
