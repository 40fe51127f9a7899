import pytest

from hushwave.training.history import History
from hushwave.training.leaks import describe_leak
from hushwave.training.request import preset_settings


@pytest.mark.parametrize(
    ("changes", "eve_ber", "expected"),
    [
        ({}, 0.001, "Eve reads the message"),
        ({}, 0.999, "Eve reads the message"),
        ({}, 0.24, "Eve reads part of the message"),
        ({"block_bits": 2}, 0.001, "Eve reads the message"),
        # Five test keys of 8 bits give a guessing Eve a standard deviation of 0.08.
        ({"block_bits": 8}, 0.35, None),
        ({"block_bits": 8, "key_ratio": 1}, 0.35, "Eve reads part of the message"),
    ],
)
def test_a_leak_is_an_error_rate_beyond_sampling_noise(changes, eve_ber, expected):
    history = History([1], [0], [0], [0], [0.5])
    assert describe_leak(eve_ber, history, preset_settings("paper", changes)) == expected


@pytest.mark.parametrize(("error_rate", "is_leak"), [(0.02, True), (0.49, False)])
def test_an_eve_with_another_challenge_is_judged_by_the_game(error_rate, is_leak):
    history = History([20, 40], [0, 0], [0, 0], [0, 0], [0.1, error_rate])
    assert bool(describe_leak(None, history, preset_settings("cryptonet", {}))) == is_leak
