"""A channel that is no more than a user's function from sent symbols to heard ones."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np

from hushwave.channels.calibration import Calibration, calibrate_powers
from hushwave.channels.channel import Distorted, Equalised, Listener, complex_normal
from hushwave.errors import HushwaveError
from hushwave.modem import Symbols
from hushwave.units import from_db

_OFFERED = ("snr_db", "rng", "listener")
_PROBE_SHAPE = 32, 48
# A saturating function sets its own reference level, as `Amplifier` does, if its powers are in this range.
_MIN_OVERDRIVEN_POWER, _MAX_SIGNAL_POWER = 0.25, 2.0


class FunctionChannel:
    """``function(x)`` gets a NumPy array, and also ``snr_db``, ``rng`` and ``listener`` if it names them.

    A function that takes the SNR makes all the noise. For any other, the gain is divided out and white noise
    is added at the SNR. What the function adds counts towards that noise only if it is white Gaussian noise
    too: at equal power, a pulse jammer or a tone can cause fewer errors than the noise that it would replace.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.inner = function
        self._wanted: set[str] = set()
        with suppress(ValueError):  # Compiled functions may have no signature.
            self._wanted = set(_OFFERED).intersection(inspect.signature(function).parameters)

    def draw(
        self, shape: tuple[int, int], snr_db: float, rng: np.random.Generator, listener: Listener = "bob"
    ) -> Distorted:
        added_var, noise_var, gain = 0.0, float(from_db(-snr_db)), None
        if "snr_db" not in self._wanted:
            # Both listeners are normalised by Bob's gain, so a loss or noise that only Eve has remains.
            bob, reference = self._calibration, self._reference_power
            powers = self._eve_calibration if listener == "eve" and "listener" in self._wanted else bob
            added_var = max(noise_var - min(bob.white_noise, powers.white_noise) / reference, 0)
            noise_var = added_var + powers.impairment / reference
            gain = None if reference == 1 else np.full((1, 1), reference**-0.5, np.complex64)
        noise = complex_normal(rng, shape, added_var)
        hear = partial(self._hear, seed=int(rng.integers(1 << 63)), snr_db=snr_db, listener=listener)
        return Distorted(hear, Equalised(noise, noise_var, gain))

    @property
    def noise_floor(self) -> float:
        """The variance of the function's white noise, which no SNR removes."""
        if "snr_db" in self._wanted:
            return 0.0
        return self._calibration.white_noise / self._reference_power

    def compute_sinr_db(self, snr_db: float) -> float | None:
        """Return Bob's SINR in dB at ``snr_db``, or None if the function makes all the noise."""
        if "snr_db" in self._wanted:
            return None
        noise_var = self._reference_power * float(from_db(-snr_db))
        return self._calibration.compute_sinr_db(max(noise_var - self._calibration.white_noise, 0))

    def _hear(self, x: Symbols, seed: int, snr_db: float = 20.0, listener: Listener = "bob") -> Symbols:
        if not isinstance(x, np.ndarray):
            raise TypeError("a function is given NumPy arrays only")
        sent = x if self._takes_blocks else x.ravel()
        return self._call(sent, seed, snr_db, listener).reshape(x.shape)

    def _call(self, x: Symbols, seed: int = 0, snr_db: float = 20.0, listener: Listener = "bob") -> Symbols:
        offered = {"snr_db": snr_db, "rng": np.random.default_rng(seed), "listener": listener}
        heard = np.asarray(self.inner(x.copy(), **{name: offered[name] for name in self._wanted}))
        if heard.shape != x.shape or heard.dtype.kind not in "fc":
            found = f"{heard.dtype} {list(heard.shape)}"
            raise HushwaveError(f"it must return as many symbols as it gets, {list(x.shape)}, not {found}")
        if not np.isfinite(heard).all():
            raise HushwaveError("it returned NaN or infinity")
        return heard.astype(np.complex64)

    @cached_property
    def _takes_blocks(self) -> bool:
        """Whether it takes [blocks, symbols]. One that does not is written for a stream, with one axis."""
        with suppress(Exception):
            self._call(complex_normal(np.random.default_rng(0), _PROBE_SHAPE))
            return True
        return False

    @cached_property
    def _calibration(self) -> Calibration:
        return calibrate_powers(self._hear, _PROBE_SHAPE[1])

    @cached_property
    def _eve_calibration(self) -> Calibration:
        return calibrate_powers(partial(self._hear, listener="eve"), _PROBE_SHAPE[1])

    @property
    def _reference_power(self) -> float:
        """The power that the output is normalised by."""
        powers = self._calibration
        is_near_unit_power = powers.overdriven >= _MIN_OVERDRIVEN_POWER and powers.signal <= _MAX_SIGNAL_POWER
        return 1.0 if is_near_unit_power and not powers.is_linear else powers.signal or 1.0
