"""The interface that training, sweeps and the audit share."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np

from hushwave.arrays import library_of, like
from hushwave.device_rng import DeviceRng, HostRng
from hushwave.modem import NoiseVar, Symbols
from hushwave.units import from_db, power_of, to_db

__all__ = ["Channel", "Distorted", "Equalised", "Listener", "Realisation", "complex_normal"]

Listener = Literal["bob", "eve"]

# Uniform integers below this are too coarse for the tail of the noise, which is then drawn afresh.
_TAIL_BELOW = 1 << 16
# A measured SNR that is this close to the requested one differs from it by sampling error.
SNR_TOLERANCE_DB = 0.1


class Realisation(Protocol):
    """One draw of a channel, as it stands after the listener's equaliser.

    Examples:
        >>> drawn: Realisation = Equalised(np.zeros((1, 2), np.complex64), 0.0)
        >>> drawn.apply(np.array([[1, 1j]], np.complex64)).tolist()
        [[(1+0j), 1j]]
    """

    @property
    def noise_var(self) -> NoiseVar:
        """The complex noise variance that the listener is told: a scalar, or float32 [blocks, symbols]."""

    def apply(self, x: Any) -> Any:
        """What the listener hears, of the same shape and kind as ``x``.

        Args:
            x: Symbols, complex64 [blocks, symbols], as a NumPy array. Training first tries a PyTorch tensor,
                and backpropagates through the channel if that works.
        """


@runtime_checkable
class Channel(Protocol):
    """A random channel: any object with this method. Bob and Eve each take a draw of their own.

    Examples:
        >>> class Quiet:
        ...     def draw(self, shape, snr_db, rng, listener="bob"):
        ...         return Equalised(np.zeros(shape, np.complex64), 0.0)
        >>> isinstance(Quiet(), Channel)
        True
    """

    def draw(
        self, shape: tuple[int, int], snr_db: float, rng: np.random.Generator, listener: Listener = "bob"
    ) -> Realisation:
        """Make the random choices for one batch.

        Args:
            shape: The batch's blocks, and the symbols in each. They have a mean power of 1.
            snr_db: Es/N0 in dB. Infinity means no noise.
            rng: The source of every random choice, so that a seed repeats a run.
            listener: Whose draw this is.
        """


@dataclass(frozen=True)
class Equalised:
    """The linear realisation ``gain * x + noise``, for NumPy arrays and PyTorch tensors alike.

    Args:
        noise: complex64 [blocks, symbols].
        noise_var: The variance that the listener is told: a scalar, or float32 [blocks, symbols].
        gain: complex64, of a shape that broadcasts to the noise's. Leave it out for a listener who knows the
            gain and has divided by it.

    Examples:
        >>> drawn = Equalised(np.full((1, 1), 0.5, np.complex64), 0.25, gain=np.array([[2j]]))
        >>> drawn.apply(np.ones((1, 1), np.complex64)).tolist()
        [[(0.5+2j)]]
    """

    noise: Symbols
    noise_var: NoiseVar
    gain: Symbols | None = None

    def apply(self, x: Any) -> Any:
        """What the listener hears of symbols ``x`` [blocks, symbols]."""
        return (x if self.gain is None else like(x, self.gain) * x) + like(x, self.noise)


@dataclass(frozen=True)
class Distorted:
    """A realisation in which a fixed function acts on the symbols first, as a transmitter's hardware does.

    Args:
        distortion: From symbols [blocks, symbols] to as many.
        then: The rest of the channel.

    Examples:
        >>> drawn = Distorted(np.conj, Equalised(np.zeros((1, 1), np.complex64), 0.0))
        >>> drawn.apply(np.array([[1 + 1j]], np.complex64)).tolist()
        [[(1-1j)]]
    """

    distortion: Callable[[Any], Any]
    then: Realisation

    @property
    def noise_var(self) -> NoiseVar:
        """That of the rest of the channel. The listener is told nothing of the distortion."""
        return self.then.noise_var

    def apply(self, x: Any) -> Any:
        """What the listener hears of symbols ``x`` [blocks, symbols]."""
        return self.then.apply(self.distortion(x))


def limit_snr_db(channel: Channel, snr_db: float) -> float:
    """Return the SNR in dB that ``channel`` reaches at ``snr_db``, which its ``noise_floor`` may limit."""
    max_snr_db = -float(to_db(getattr(channel, "noise_floor", 0.0)))
    return round(max_snr_db, 2) if max_snr_db < snr_db - SNR_TOLERANCE_DB else snr_db


def white_noise(
    rng: np.random.Generator, shape: tuple[int, int], variance: float, gain: Symbols | None = None
) -> Equalised:
    """Noise of one variance, behind a gain that the listener is not told."""
    return Equalised(_noise(rng, shape, variance), variance, gain)


def known_fading(
    rng: np.random.Generator, shape: tuple[int, int], snr_db: float, power: np.ndarray
) -> Equalised:
    """What is left once the listener divides by gains of this power. Circular noise hides their phases."""
    return uneven_noise(rng, shape, float(from_db(-snr_db)) / power.clip(1e-12, None))


def uneven_noise(rng: np.random.Generator, shape: tuple[int, int], variance: np.ndarray) -> Equalised:
    """Noise whose variance, float32 of a shape that broadcasts to ``shape``, the listener is told."""
    library = library_of(variance)
    return Equalised(_noise(rng, shape, 1.0) * library.sqrt(variance), library.broadcast_to(variance, shape))


def fading(
    rng: np.random.Generator, shape: tuple[int, int], snr_db: float, gains: Symbols, known: bool
) -> Equalised:
    """Noise behind ``gains``, which the listener divides out if they are ``known``."""
    if known:
        return known_fading(rng, shape, snr_db, power_of(gains))
    return white_noise(rng, shape, float(from_db(-snr_db)), gains)


def complex_normal(rng: np.random.Generator, shape: tuple[int, ...], variance: float = 1.0) -> Symbols:
    """Circular Gaussian samples, complex64.

    Args:
        rng: The source of randomness.
        shape: That of the result.
        variance: E|z|^2, of which I and Q each have half.

    Examples:
        >>> f"{complex_normal(np.random.default_rng(0), (100_000,), 2.0).var():.1f}"
        '2.0'
    """
    if isinstance(rng, DeviceRng):
        return rng.complex_normal(shape, variance)
    # Box and Muller's method takes only vector instructions, where NumPy's ziggurat branches on every sample.
    words, tail, beyond = _uniform_words(rng, shape)
    samples = words.astype(np.float32)
    radius, angle = samples
    radius += np.float32(0.5)
    radius *= np.float32(2.0**-31)
    np.log(radius, out=radius)
    radius[tail] = math.log(_TAIL_BELOW * 2.0**-31) - beyond
    radius *= np.float32(-variance)
    np.sqrt(radius, out=radius)
    angle *= np.float32(math.pi * 2.0**-31)
    cosine = np.cos(angle, out=words[0].view(np.float32))
    np.sin(angle, out=angle)
    angle *= radius
    radius *= cosine
    # The two halves are independent normals, so which of them become I and which Q is free to choose.
    return samples.ravel().view(np.complex64).reshape(shape)


def _noise(rng: np.random.Generator, shape: tuple[int, ...], variance: float) -> Symbols:
    """`complex_normal`, to rounding, in under half the time. That one spares its callers Numba's start-up."""
    if isinstance(rng, DeviceRng | HostRng):
        return complex_normal(rng, shape, variance)
    from hushwave.channels.box_muller import box_muller

    words, tail, beyond = _uniform_words(rng, shape)
    samples = box_muller(words, np.float32(variance))
    samples[:, tail] *= np.sqrt(1 - beyond / math.log(_TAIL_BELOW * 2.0**-31))
    return samples.ravel().view(np.complex64).reshape(shape)


def _uniform_words(rng: np.random.Generator, shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """The words [2, n] of radii and angles, which radii are in the tail, and how far those reach into it."""
    words = rng.integers(1 << 64, size=math.prod(shape), dtype=np.uint64).view(np.int32).reshape(2, -1)
    words[0] &= 0x7FFFFFFF
    tail = np.flatnonzero(words[0] < _TAIL_BELOW)
    words[0, tail] = _TAIL_BELOW
    # An exponential has no memory: beyond any point it is that point plus another exponential.
    return words, tail, rng.standard_exponential(len(tail))
