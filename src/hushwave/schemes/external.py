"""Modems that users bring, held to the protocol on every call."""

import os
from typing import Any

import numpy as np

from hushwave.errors import HushwaveError, UsageError
from hushwave.files import PathLike
from hushwave.foreign import is_ours, load_object, names_code, users_code
from hushwave.modem import Bits, Keys, Llrs, Modem, NoiseVar, Symbols, random_bits, random_keys
from hushwave.schemes.batch_dependence import (
    PROBE_BLOCKS,
    demodulator_depends_on_batch,
    modulator_depends_on_batch,
)
from hushwave.schemes.catalogue import load

_MEMBERS = ("block_bits", "block_symbols", "key_bytes", "modulate", "demodulate")
_PROBE_NOISE_VAR = 0.01


class CheckedModem:
    """A modem whose every answer is checked, so that a fault is named where it happens.

    Arrays are copied both ways: a modem that works in place, or reuses a buffer, cannot spoil a measurement.
    """

    def __init__(self, modem: Modem) -> None:
        if isinstance(modem, type):
            raise UsageError(f"{modem.__name__} is a class, not a modem", hint=f"pass {modem.__name__}()")
        self.inner = modem
        if missing := [member for member in _MEMBERS if self._member(member) is None]:
            raise UsageError(f"{type(modem).__name__} is not a Modem: it lacks {', '.join(missing)}")
        self.block_bits = self._size("block_bits", least=1)
        self.block_symbols = self._size("block_symbols", least=1)
        self.key_bytes = self._size("key_bytes", least=0)
        self.takes_gain = bool(self._member("takes_gain"))
        self._is_modulator_checked = self._is_demodulator_checked = False

    def modulate(self, bits: Bits, keys: Keys) -> Symbols:
        symbols = self._modulate(bits, keys)
        if not self._is_modulator_checked and modulator_depends_on_batch(
            self._modulate, *self._sample_probe()
        ):
            raise self.broken(
                "modulate gives a block other symbols alone than in a batch",
                hint="compute each block from its own row; scale by a constant, not by the batch's power",
            )
        self._is_modulator_checked = True
        return symbols

    def demodulate(self, y: Symbols, keys: Keys, noise_var: NoiseVar, **state: Any) -> Llrs:
        llrs = self._demodulate(y, keys, noise_var, **state)
        if not self._is_demodulator_checked and self._demodulator_depends_on_batch(noise_var, state):
            raise self.broken(
                "demodulate makes more errors on a block alone than in a batch",
                hint="compute each block from its own row; the symbols that it gets are already equalised",
            )
        self._is_demodulator_checked = True
        return llrs

    def _sample_probe(self) -> tuple[Bits, Keys]:
        rng = np.random.default_rng(0)
        return random_bits(rng, PROBE_BLOCKS, self.block_bits), random_keys(rng, PROBE_BLOCKS, self.key_bytes)

    def _demodulator_depends_on_batch(self, noise_var: NoiseVar, state: dict[str, Any]) -> bool:
        def decide_bits(y: Symbols, keys: Keys) -> Bits:
            # The arguments have the forms that the demodulator has just accepted.
            variance = (
                np.full(y.shape, _PROBE_NOISE_VAR, np.float32) if np.ndim(noise_var) else _PROBE_NOISE_VAR
            )
            llrs = self._demodulate(y, keys, variance, **dict.fromkeys(state, np.ones_like(y)))
            return (llrs > 0).astype(np.uint8)

        bits, keys = self._sample_probe()
        return demodulator_depends_on_batch(decide_bits, self._modulate(bits, keys), bits, keys)

    def _modulate(self, bits: Bits, keys: Keys) -> Symbols:
        symbols = self._call("modulate", "block_symbols", _own(bits), _own(keys))
        if symbols.dtype.kind != "c":
            raise self.broken(f"modulate must return complex symbols, not {symbols.dtype}")
        with np.errstate(over="ignore"):
            symbols = symbols.astype(np.complex64, copy=False)
        if not np.isfinite(symbols.view(np.float32)).all():
            raise self.broken("modulate returned NaN or infinity")
        return symbols

    def _demodulate(self, y: Symbols, keys: Keys, noise_var: NoiseVar, **told: Any) -> Llrs:
        variance = _own(noise_var) if np.ndim(noise_var) else noise_var
        hint = (
            "noise_var may be 0, so give it a floor before dividing by it" if np.min(noise_var) == 0 else None
        )
        llrs = self._call("demodulate", "block_bits", _own(y), _own(keys), variance, hint=hint, **told)
        if llrs.dtype.kind not in "fi":
            raise self.broken(f"demodulate must return real log-likelihood ratios, not {llrs.dtype}")
        if np.isnan(llrs).any():
            raise self.broken("demodulate returned NaN", hint)
        with np.errstate(over="ignore"):
            return llrs.astype(np.float32, copy=False)

    def broken(self, fault: str, hint: str | None = None) -> HushwaveError:
        return HushwaveError(self._accusation(fault), hint)

    def _accusation(self, fault: str) -> str:
        return f"{type(self.inner).__name__} breaks the Modem protocol: {fault}"

    def _member(self, member: str) -> Any:
        with users_code(self._accusation(member)):
            return getattr(self.inner, member, None)

    def _size(self, member: str, least: int) -> int:
        size = self._member(member)
        if isinstance(size, bool) or not isinstance(size, int | np.integer) or size < least:
            raise self.broken(f"{member} must be a whole number, {least} or more, not {size!r:.60}")
        return int(size)

    def _call(
        self, method: str, width: str, *arguments: Any, hint: str | None = None, **told: Any
    ) -> np.ndarray:
        try:
            with users_code(self._accusation(method)):
                answer = getattr(self.inner, method)(*arguments, **told)
                # Before another thread's call can write over a buffer that the modem reuses.
                answer = _own(answer) if isinstance(answer, np.ndarray) else answer
        except HushwaveError as error:
            error.hint = hint if isinstance(error.__cause__, ZeroDivisionError) else None
            raise
        if not isinstance(answer, np.ndarray):
            raise self.broken(f"{method} must return a NumPy array, not {type(answer).__name__}")
        wanted = [len(arguments[0]), getattr(self, width)]
        if list(answer.shape) != wanted:
            raise self.broken(
                f"{method} must return shape [blocks, {width}] = {wanted}, not {list(answer.shape)}"
            )
        return answer


def checked_modem(model: PathLike | Modem) -> Modem:
    """The modem that ``model`` stands for. A user's own is held to the protocol on every call."""
    modem = resolve_modem(os.fspath(model)) if isinstance(model, str | os.PathLike) else model
    is_checked = isinstance(modem, CheckedModem) or (is_ours(modem) and isinstance(modem, Modem))
    return modem if is_checked else CheckedModem(modem)


def resolve_modem(spec: str) -> Modem:
    """The modem for a shipped name, a model file, or ``file.py:attribute`` as `load_object` takes it.

    The attribute is a modem, or a class or function that makes one unaided.
    """
    if names_code(spec):
        return CheckedModem(load_object(spec, lambda found: not hasattr(found, "modulate")))
    if spec.strip().endswith(".py"):
        raise UsageError(f"{spec} is Python code, so name the modem in it", hint=f"write {spec}:MyModem")
    if spec.strip().endswith(":") or spec.strip().startswith(":"):
        raise UsageError(f"{spec!r} is neither a model file nor module:attribute")
    return load(spec)


def _own(array: Any) -> np.ndarray:
    """A writable copy in row order, on which a modem may take a view of another type."""
    return np.array(array, order="C")
