from types import SimpleNamespace

import numpy as np
import pytest

from hushwave.channels.channel import Equalised
from hushwave.channels.external import checked_channel
from hushwave.errors import HushwaveError

X = np.ones((2, 3), np.complex64)


class Mine:
    def __init__(self, make):
        self.make = make

    def draw(self, shape, snr_db, rng, listener="bob"):
        return self.make()


def realisation(apply=lambda x: x, noise_var=0.1):
    return lambda: SimpleNamespace(apply=apply, noise_var=noise_var)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: 1 / 0, "draw raised ZeroDivisionError"),
        (lambda: X, "draw must return an object with apply and noise_var"),
        (realisation(noise_var=np.ones(3)), "noise_var must be a scalar or have shape"),
        (realisation(noise_var=-1), "noise_var must be 0 or more"),
        (realisation(lambda x: x.ravel()), "apply must return shape"),
        (realisation(lambda x: x.real), "apply must return complex"),
        (realisation(lambda x: None), "apply must return the type"),
        (realisation(lambda x: x * np.nan), "apply returned NaN"),
    ],
)
def test_a_broken_channel_is_told_which_part_it_broke(make, words, rng):
    with pytest.raises(HushwaveError, match=f"Mine breaks the Channel protocol: {words}"):
        checked_channel(Mine(make)).draw(X.shape, 0, rng).apply(X)


def test_a_channel_may_work_in_place_and_reuse_its_buffers(rng):
    doubled = checked_channel(Mine(realisation(lambda x: x.__imul__(2)))).draw(X.shape, 0, rng).apply(X)
    assert (X.sum(), doubled.sum()) == (6, 12)
    noise = np.zeros_like(X)
    channel = checked_channel(Mine(lambda: Equalised(noise.__iadd__(1), 1.0)))
    first, second = (channel.draw(X.shape, 0, rng) for _ in range(2))
    assert second.apply(X).mean() == first.apply(X).mean() + 1 == noise.mean() + 1
