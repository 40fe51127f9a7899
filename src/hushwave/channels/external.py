"""Channels that users bring, held to the protocol on every call."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from hushwave.arrays import library_of
from hushwave.channels.calibration import PROBE_BLOCKS, calibrate_powers, is_batch_coherent
from hushwave.channels.channel import Channel, Equalised, Listener, Realisation
from hushwave.channels.function import FunctionChannel
from hushwave.channels.randomness import find_repeated_noise, seed_global_generators
from hushwave.device_rng import on_host
from hushwave.errors import HushwaveError, UsageError
from hushwave.foreign import is_ours, name_of, users_code
from hushwave.modem import NoiseVar, Symbols
from hushwave.units import from_db

_MAX_PROBE_SNR_DB = 20.0


class CheckedChannel:
    """A channel whose every answer is checked and copied. Its optional members are those of ``inner``.

    It runs with the global generators seeded from ``rng``, so that a seed determines its noise. If it draws
    one fade for a whole batch, which would end a point of a sweep after a single fade, the batch is split.
    """

    def __init__(self, channel: Channel) -> None:
        if isinstance(channel, type):
            raise UsageError(
                f"{channel.__name__} is a class, not a channel", hint=f"pass {channel.__name__}()"
            )
        self.inner = channel
        self._verified_listeners: set[Listener] = set()
        self._is_split_by_block_symbols: dict[int, bool] = {}
        with users_code(self.accused):
            coherent = getattr(channel, "coherent_blocks", 1)
            getattr(channel, "noise_floor", 0.0)  # It calibrates a function, which may raise.
        if not isinstance(coherent, int | np.integer) or coherent < 1:
            raise HushwaveError(f"{self.accused}: coherent_blocks must be 1 or more, not {coherent!r:.60}")

    def __getattr__(self, name: str) -> Any:
        if name == "inner" or name.startswith("__"):  # As when it is copied, and not yet filled in.
            raise AttributeError(name)
        return getattr(self.inner, name)

    @property
    def accused(self) -> str:
        return f"{name_of(self.inner)} breaks the Channel protocol"

    def draw(
        self, shape: tuple[int, int], snr_db: float, rng: np.random.Generator, listener: Listener = "bob"
    ) -> Realisation:
        if listener not in self._verified_listeners:
            self._verify_fresh_noise(shape[1], min(snr_db, _MAX_PROBE_SNR_DB), listener)
        if not self._is_split(shape[1]):
            return self._draw_once(shape, snr_db, rng, listener)
        shapes = [(min(PROBE_BLOCKS, shape[0] - n), shape[1]) for n in range(0, shape[0], PROBE_BLOCKS)]
        return _ConcatenatedRealisation(
            [(size, self._draw_once(size, snr_db, rng, listener)) for size in shapes]
        )

    def get_coherent_blocks(self, block_symbols: int) -> int:
        """Return the number of consecutive blocks of ``block_symbols`` symbols that share a draw."""
        return PROBE_BLOCKS if self._is_split(block_symbols) else getattr(self.inner, "coherent_blocks", 1)

    def measure_sinr_db(self, block_symbols: int, snr_db: float) -> float:
        """Return Bob's signal power over the power of all noise and interference at ``snr_db``, in dB."""
        with users_code(self.accused):
            sinr_db = self.inner.compute_sinr_db(snr_db) if isinstance(self.inner, FunctionChannel) else None
        if sinr_db is None:
            return calibrate_powers(partial(self._probe, snr_db=snr_db), block_symbols).compute_sinr_db()
        return sinr_db

    def _is_split(self, block_symbols: int) -> bool:
        if block_symbols not in self._is_split_by_block_symbols:
            is_split = False
            with suppress(HushwaveError):  # The caller's own draw reports it, with the caller's shape.
                is_declared = getattr(self.inner, "coherent_blocks", 1) > 1
                is_split = not is_declared and is_batch_coherent(self._probe, block_symbols)
            self._is_split_by_block_symbols[block_symbols] = is_split
        return self._is_split_by_block_symbols[block_symbols]

    def _probe(self, x: Symbols, seed: int, snr_db: float = _MAX_PROBE_SNR_DB) -> Symbols:
        """Return Bob's output before his equaliser, so that a known fade is a gain, and an erasure is 0."""
        drawn = self._draw_once((len(x), x.shape[1]), snr_db, np.random.default_rng(seed), "bob")
        noise_var = np.where(np.equal(drawn.noise_var, 0), from_db(-snr_db), drawn.noise_var)
        return np.where(np.isinf(noise_var), 0, drawn.apply(x)) * np.sqrt(from_db(-snr_db) / noise_var)

    def _draw_once(
        self, shape: tuple[int, int], snr_db: float, rng: np.random.Generator, listener: Listener
    ) -> Realisation:
        # Spawning leaves the stream that the channel itself reads from `rng` unchanged.
        (seed_rng,) = on_host(rng).spawn(1)
        with users_code(f"{self.accused}: draw"), seed_global_generators(seed_rng):
            drawn = self.inner.draw(shape, snr_db, on_host(rng), listener=listener)
            is_realisation = hasattr(drawn, "apply") and hasattr(drawn, "noise_var")
            variance = np.array(drawn.noise_var, np.float64) if is_realisation else None
            if type(drawn) is Equalised:  # Bob's draw must outlast Eve's, which may reuse its buffers.
                gain = None if drawn.gain is None else np.array(drawn.gain)
                drawn = replace(drawn, noise=np.array(drawn.noise), gain=gain)
        if variance is None:
            fault = f"draw must return an object with apply and noise_var, not {type(drawn).__name__}"
        elif variance.ndim not in (0, 2) or any(n not in (1, m) for n, m in zip(variance.shape, shape)):  # noqa: B905
            fault = f"noise_var must be a scalar or have shape {list(shape)}, not {list(variance.shape)}"
        elif not variance.min(initial=0) >= 0:
            fault = "noise_var must be 0 or more, and not NaN"
        else:
            with np.errstate(over="ignore"):
                told = (
                    np.broadcast_to(variance.astype(np.float32), shape) if variance.ndim else float(variance)
                )
            return _CheckedRealisation(drawn, told, self.accused, int(seed_rng.integers(1 << 63)))
        raise HushwaveError(f"{self.accused}: {fault}")

    def _verify_fresh_noise(self, block_symbols: int, snr_db: float, listener: Listener) -> None:
        reason = None
        # The draw that follows reports a channel that raises, with the shape that the caller requested.
        with users_code(self.accused), suppress(Exception):
            reason = find_repeated_noise(self.inner, block_symbols, snr_db, listener)
        if reason:
            raise HushwaveError(
                f"the noise of {name_of(self.inner)} repeats: {reason}",
                hint="draw every random value from the rng argument, and seed no generator in the channel",
            )
        self._verified_listeners.add(listener)


@dataclass(frozen=True)
class _CheckedRealisation:
    inner: Realisation
    noise_var: NoiseVar
    accused: str
    seed: int

    def __getattr__(self, name: str) -> Any:
        if name == "inner" or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.inner, name)

    def apply(self, x: Any) -> Any:
        is_array = isinstance(x, np.ndarray)
        with users_code(f"{self.accused}: apply"), seed_global_generators(np.random.default_rng(self.seed)):
            y = self.inner.apply(x.copy() if is_array else x.clone())
            if is_array and isinstance(y, np.ndarray) and y.dtype.kind == "c":
                y = np.array(y, np.complex64, order="C")
        if not isinstance(y, np.ndarray if is_array else type(x)):
            fault = f"apply must return the type that it is given, {type(x).__name__}, not {type(y).__name__}"
        elif tuple(y.shape) != tuple(x.shape):
            fault = f"apply must return shape {list(x.shape)}, not {list(y.shape)}"
        elif "complex" not in str(y.dtype):
            fault = f"apply must return complex symbols, not {y.dtype}"
        elif is_array and not (np.isfinite(y) | np.isinf(self.noise_var)).all():
            fault = "apply returned NaN or infinity where noise_var does not mark an erasure"
        else:
            return y
        raise HushwaveError(f"{self.accused}: {fault}")


@dataclass(frozen=True)
class _ConcatenatedRealisation:
    parts: list[tuple[tuple[int, int], Realisation]]
    """The shape and the realisation of each run of ``PROBE_BLOCKS`` blocks."""

    @cached_property
    def noise_var(self) -> NoiseVar:
        return np.concatenate([np.full(shape, part.noise_var, np.float32) for shape, part in self.parts])

    @cached_property
    def gain(self) -> Symbols | None:
        gains = [(shape, getattr(part, "gain", None)) for shape, part in self.parts]
        if all(gain is None for _, gain in gains):
            return None
        return np.concatenate([np.full(shape, 1 if g is None else g, np.complex64) for shape, g in gains])

    def apply(self, x: Any) -> Any:
        batches = (x[..., n : n + PROBE_BLOCKS, :] for n in range(0, x.shape[-2], PROBE_BLOCKS))
        outputs = [part.apply(batch) for (_, part), batch in zip(self.parts, batches, strict=True)]
        return library_of(x).concatenate(outputs, axis=-2)


def checked_channel(channel: Channel) -> Channel:
    """The channel itself if it is all Hushwave's own code, and otherwise a `CheckedChannel`."""
    return channel if isinstance(channel, CheckedChannel) or is_ours(channel) else CheckedChannel(channel)
