"""The random number generators of users' channels: seeding the global ones, and finding repeated noise."""

import pickle
import random
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from hushwave.channels.channel import Channel, Listener, complex_normal
from hushwave.modem import Symbols
from hushwave.units import power_of

_PROBE_SYMBOLS, _NEGLIGIBLE_POWER, _NOISELESS_DB = 2048, 1e-14, 200.0
# sys.monitoring assigns 0, 1, 2 and 5 to debuggers, coverage, profilers and optimisers.
_MONITORING_TOOL_ID = 4


@contextmanager
def seed_global_generators(rng: np.random.Generator) -> Iterator[None]:
    """Seed the global generators of ``random``, NumPy, PyTorch and Sionna, and restore their states on exit.

    Each gets a separate seed from ``rng``, which is independent of the libraries that have been imported.
    """
    numpy_seed, python_seed, torch_seed, sionna_seed = rng.integers(1 << 32, size=4).tolist()
    python_generators: list[Any] = [random]
    torch_generators = []
    with ExitStack() as stack:
        stack.callback(np.random.set_state, np.random.get_state(legacy=False))  # noqa: NPY002
        np.random.seed(numpy_seed)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            torch_generators += [torch.default_generator, *torch.cuda.default_generators]
        if sionna := sys.modules.get("sionna.phy"):
            python_generators.append(sionna.config.py_rng)
            torch_generators += map(sionna.config.torch_rng, sionna.config.available_devices)
            bit_generator = sionna.config.np_rng.bit_generator
            stack.callback(setattr, bit_generator, "state", bit_generator.state)
            bit_generator.state = type(bit_generator)(sionna_seed).state
        for seed, generator in enumerate(python_generators, python_seed):
            stack.callback(generator.setstate, generator.getstate())
            generator.seed(seed)
        for seed, generator in enumerate(torch_generators, torch_seed):
            stack.callback(generator.set_state, generator.get_state())
            generator.manual_seed(seed)
        yield


def find_repeated_noise(
    channel: Channel, block_symbols: int, snr_db: float, listener: Listener
) -> str | None:
    """Return the reason why a channel's noise is the same in every draw, or None if it is not.

    Outputs alone cannot distinguish a repeated fade or jammer from a deterministic one, such as a chirp.
    So this compares the states of the generators that the channel calls. A state that is independent of
    ``rng`` and of the input, but depends on the batch size, produced per-symbol or per-block values from a
    constant seed. A constant seed for a fixed number of parameters, such as multipath taps, is accepted.
    """
    rng, block_count = np.random.default_rng(0), max(_PROBE_SYMBOLS // block_symbols, 2)

    def probe(shape: tuple[int, int], power: float, snr_db: float) -> Symbols:
        drawn = channel.draw(shape, snr_db, rng.spawn(1)[0], listener=listener)
        return np.array(drawn.apply(complex_normal(rng, shape, power))).ravel()

    shape, states = (block_count, block_symbols), []
    with seed_global_generators(rng):  # The channel's imports and compilation need no monitoring.
        probe(shape, 1, snr_db)
    for factor in (1, 1, 2):
        with seed_global_generators(rng), _record_generators() as generators:
            probe((factor * block_count, block_symbols), 1, snr_db)
            states.append(set(map(_serialise_state, list(generators))))
    if (states[0] & states[1]) - states[2]:
        return "it seeds a random number generator with the same value on every call"
    # A stored array, or a generator in compiled code, makes no call that can be monitored.
    for probe_db in (snr_db, _NOISELESS_DB):
        with seed_global_generators(rng):
            first, second = (probe(shape, _NEGLIGIBLE_POWER, probe_db) for _ in range(2))
        if power_of(first - second).sum() < 1e-3 * power_of(first).sum() and is_white_gaussian(first, 0.5):
            return "it adds the same noise samples on every call"
    return None


def is_white_gaussian(samples: np.ndarray, tolerance: float) -> bool:
    """Whether ``samples`` [n] and their spectrum have a complex Gaussian's kurtosis of 2, ± ``tolerance``."""
    powers = power_of(np.stack([samples, np.fft.fft(samples)]).astype(np.complex128))
    squared_means = powers.mean(axis=1) ** 2
    return bool((np.abs((powers**2).mean(axis=1) - 2 * squared_means) < tolerance * squared_means).all())


def _serialise_state(generator: Any) -> bytes:
    if isinstance(generator, random.SystemRandom):
        return b""  # It has no state.
    is_torch = type(generator).__module__.startswith("torch")
    return pickle.dumps(generator.get_state().numpy() if is_torch else generator)


@contextmanager
def _record_generators() -> Iterator[set[Any]]:
    """Collect the generators whose methods this thread calls from Python code."""
    generator_types: tuple[type, ...] = np.random.Generator, np.random.RandomState, random.Random
    if torch := sys.modules.get("torch"):
        generator_types += (torch.Generator,)
    generators: set[Any] = set()
    thread_id, monitoring = threading.get_ident(), sys.monitoring

    def record_call(code: object, offset: int, function: object, first_argument: object) -> None:
        for owner in (first_argument, getattr(function, "__self__", None)):
            if issubclass(type(owner), generator_types) and threading.get_ident() == thread_id:
                generators.add(owner)

    monitoring.use_tool_id(_MONITORING_TOOL_ID, "hushwave")
    try:
        monitoring.register_callback(_MONITORING_TOOL_ID, monitoring.events.CALL, record_call)
        monitoring.set_events(_MONITORING_TOOL_ID, monitoring.events.CALL)
        yield generators
    finally:
        monitoring.free_tool_id(_MONITORING_TOOL_ID)
