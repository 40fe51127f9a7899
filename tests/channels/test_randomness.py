import pickle
import random
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import hushwave
from hushwave.channels.channel import Equalised, complex_normal
from hushwave.channels.named import as_channel
from hushwave.errors import HushwaveError
from hushwave.measure.sweep import Experiment, Stopping, measure_curve

STORED_NOISE = complex_normal(np.random.default_rng(1), (1 << 18,), 0.1)
TIME = np.arange(1 << 18)


def count_errors(channel, seed=0):
    return (
        hushwave.ber("qam-2", channel=channel, snr=3, eve=False, max_bits=2e4, seed=seed).bob[0].bits.errors
    )


def take_samples(samples, x):
    return samples[: x.size].reshape(x.shape)


def add_numpy_noise(x, snr_db):
    return x + np.random.normal(0, 0.5, (*x.shape, 2)) @ [1, 1j]  # noqa: NPY002


def add_torch_noise(x, snr_db):
    return x + 0.7 * torch.randn(x.shape, dtype=torch.complex64).numpy()


def add_python_noise(x, snr_db):
    return x + np.frombuffer(random.randbytes(x.size), np.int8).reshape(x.shape) / 128


def reseed_before(seed_generator, function):
    return lambda x, snr_db: (seed_generator(0), function(x, snr_db))[1]


class ReseededEve:
    def draw(self, shape, snr_db, rng, listener="bob"):
        return Equalised(complex_normal(rng if listener == "bob" else np.random.default_rng(0), shape), 1.0)


class Reseeded:
    def draw(self, shape, snr_db, rng, listener="bob"):
        return ReseededEve().draw(shape, snr_db, rng, "eve")


class TorchNoiseInApply:
    def draw(self, shape, snr_db, rng, listener="bob"):
        return SimpleNamespace(noise_var=0.49, apply=lambda x: add_torch_noise(x, snr_db))


REPEATING = {
    "class": Reseeded(),
    "seeded by the SNR": lambda x, snr_db: x + complex_normal(np.random.default_rng(int(snr_db)), x.shape),
    "legacy NumPy": reseed_before(np.random.seed, add_numpy_noise),
    "PyTorch": reseed_before(torch.manual_seed, add_torch_noise),
    "random": reseed_before(random.seed, add_python_noise),
    "torch.Generator": lambda x: x + torch.rand(x.shape, generator=torch.Generator().manual_seed(1)).numpy(),
    "block fading": lambda x: x * np.random.RandomState(0).rayleigh(0.7, (len(x), 1)),
    "jammer": lambda x, rng: x + rng.normal(size=x.shape) + (np.random.default_rng(0).random(x.shape) < 0.01),
    "stored": lambda x: x + take_samples(STORED_NOISE, x),
}
NOT_REPEATING = {
    "chirp": lambda x: x + take_samples(0.3 * np.exp(1e-3j * TIME**2), x),
    "periodic pulses": lambda x: x + take_samples(TIME % 500 < 5, x),
    "seeded taps": lambda x: x + np.roll(x, 1) * np.random.default_rng(0).normal(0, 0.1),
    "gain control": lambda x: x / x.std(),
    "seeded from rng": lambda x, rng: x + np.random.default_rng(rng.integers(1 << 30)).normal(size=x.shape),
    "unseeded": lambda x: x + np.random.default_rng().normal(size=x.shape),
    "persistent": lambda x, generator=np.random.default_rng(0): x + generator.normal(size=x.shape),  # noqa: B008
}


@pytest.mark.parametrize("name", REPEATING)
def test_repeated_noise_is_refused(name):
    with pytest.raises(HushwaveError, match=r"the noise of .* repeats"):
        count_errors(REPEATING[name])


@pytest.mark.parametrize("name", NOT_REPEATING)
def test_deterministic_impairments_and_fresh_noise_are_accepted(name):
    assert count_errors(NOT_REPEATING[name]) > 1000


@pytest.mark.parametrize(
    "call",
    [
        lambda: measure_curve(Experiment(hushwave.load("qam-2"), Reseeded()), 3, Stopping()),
        lambda: hushwave.leakage("qam-2", channel=Reseeded()),
        lambda: hushwave.audit("qam-2", channel=Reseeded()),
        lambda: hushwave.train("paper", channel=ReseededEve(), config={"epochs": 1}),
    ],
)
def test_every_tool_refuses_repeated_noise(call):
    with pytest.raises(HushwaveError, match="repeats"):
        call()


def get_global_states():
    return pickle.dumps((random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()))  # noqa: NPY002


@pytest.mark.parametrize("channel", [add_numpy_noise, add_torch_noise, add_python_noise, TorchNoiseInApply()])
def test_the_seed_determines_global_generators_and_their_states_are_restored(channel, rng):
    states = get_global_states()
    assert count_errors(channel) == count_errors(channel) != count_errors(channel, seed=1)
    assert get_global_states() == states
    checked, x = as_channel(channel), np.zeros((2, 48), np.complex64)
    assert not np.array_equal(*(checked.draw(x.shape, 3, rng).apply(x) for _ in range(2)))


def test_the_seed_determines_sionnas_generators_and_their_states_are_restored():
    phy = pytest.importorskip("sionna.phy")
    awgn = phy.channel.AWGN(device="cpu")

    def add_noise(x, snr_db):
        offset = phy.config.np_rng.normal(0, 0.1) + phy.config.py_rng.gauss(0, 0.1)
        return awgn(torch.from_numpy(x), 10 ** (-snr_db / 10)).numpy() + offset

    state = phy.config.torch_rng("cpu").get_state()
    assert count_errors(add_noise) == count_errors(add_noise) != count_errors(add_noise, seed=1)
    assert torch.equal(phy.config.torch_rng("cpu").get_state(), state)
