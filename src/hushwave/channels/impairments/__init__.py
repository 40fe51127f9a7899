"""What the air and two cheap radios do to a recording."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from hushwave.arguments import checked_arguments
from hushwave.baseband import as_samples
from hushwave.channels.impairments.chain import SUBCARRIERS, ImpairmentChain
from hushwave.channels.impairments.extent import SignalExtent, measure_ahead, measure_signal
from hushwave.channels.impairments.multipath import Profile
from hushwave.channels.impairments.presets import PRESETS, fitted_drop
from hushwave.errors import UsageError, unknown_name
from hushwave.modem import Symbols
from hushwave.settings import Settings
from hushwave.units import from_db

__all__ = ["PRESETS", "SUBCARRIERS", "Impairments"]

# Settings that only qualify another: the one that each needs, and its value when it is left open.
_QUALIFIERS: dict[str, tuple[str, float | None]] = {
    "bandwidth": ("profile", 2e6),
    "tone_db": ("tones", 0),
    "burst_length": ("bursts", 200),
    "burst_db": ("bursts", 10),
    "gain_step_at": ("gain_step_db", None),
    "drop_at": ("drop", None),
}


class Impairments(Settings):
    """What happens to a recording between two radios. Each impairment is off unless it is set.

    They act in the order below. Levels in dB are against the signal's power, and frequencies are in
    subcarriers, a 64th of the modem's bandwidth. A position left open is drawn from within the signal. Noise
    and bursts fill the whole recording, and their levels count only the part within the modem's bandwidth.

    Args:
        clock_ppm: Positive when the sender's sample clock is the faster, which shortens the recording.
        backoff_db: How far the signal is under the saturation of the sender's amplifier (Rapp, p = 2).
        echo_span: Still Rayleigh paths at each of the modem's samples up to this delay, the last 10 dB down.
        profile: 3GPP's ``"epa"``, ``"eva"`` or ``"etu"``, whose paths each fade at the rate of ``doppler``.
        bandwidth: The modem's bandwidth in Hz, which gives ``profile`` its scale; 2 MHz by default.
        doppler: The largest Doppler shift. Without a ``profile``, the fading is flat.
        carrier_offset: How far the signal is shifted up.
        phase_noise_deg: Rms jitter of the carrier's phase.
        tones: The frequencies of steady carriers.
        tone_db: The power of each of them; 0 by default.
        bursts: The share of the time under bursts of white noise.
        burst_length: The length of each burst, in the modem's samples; 200 by default.
        burst_db: The power of a burst while it lasts; 10 by default.
        snr_db: Signal power over the noise power within the modem's bandwidth.
        gain_step_db: A sudden change of the receiver's gain.
        gain_step_at: The sample at which it comes.
        iq_gain_db: The gain of Q over I.
        iq_phase_deg: How far I and Q are out of square.
        mirror: Whether the spectrum is mirrored.
        dc_db: The power of a DC offset.
        clipped: The share of the signal's samples in which I or Q saturates.
        bits: The resolution to which I and Q are rounded.
        drop: How many samples are lost, in one piece.
        drop_at: The first of them.

    Examples:
        >>> Impairments(mirror=True).apply([1 + 2j])
        array([1.-2.j], dtype=complex64)
    """

    clock_ppm: float = Field(0, ge=-10_000, le=10_000)
    backoff_db: float | None = Field(None, ge=-20, le=100)
    echo_span: int = Field(0, ge=0, le=256)
    profile: Profile | None = None
    bandwidth: float | None = Field(None, gt=0)
    doppler: float = Field(0, ge=0, le=0.1)
    carrier_offset: float = Field(0, ge=-32, le=32)
    phase_noise_deg: float = Field(0, ge=0, le=180)
    tones: tuple[float, ...] = Field((), max_length=64)
    tone_db: float | None = Field(None, ge=-100, le=100)
    bursts: float = Field(0, ge=0, le=1)
    burst_length: int | None = Field(None, ge=1, le=2**32)
    burst_db: float | None = Field(None, ge=-100, le=100)
    snr_db: float | None = Field(None, ge=-100, le=300)
    gain_step_db: float = Field(0, ge=-100, le=100)
    gain_step_at: int | None = Field(None, ge=0)
    iq_gain_db: float = Field(0, ge=-20, le=20)
    iq_phase_deg: float = Field(0, gt=-90, lt=90)
    mirror: bool = False
    dc_db: float | None = Field(None, ge=-300, le=100)
    clipped: float = Field(0, ge=0, lt=1)
    bits: int | None = Field(None, ge=2, le=24)
    drop: int = Field(0, ge=0, le=2**48)
    drop_at: int | None = Field(None, ge=0)
    _drop_is_the_presets: bool = False

    @field_validator("profile", mode="before")
    @classmethod
    def _in_any_case(cls, name: object) -> object:
        return name.strip().lower() if isinstance(name, str) else name

    @model_validator(mode="after")
    def _check_needs(self) -> Self:
        for setting, (needed, _) in _QUALIFIERS.items():
            if getattr(self, setting) is not None and not getattr(self, needed):
                raise ValueError(f"{setting} has no effect without {needed}")
        return self

    def in_force(self, setting: str) -> Any:
        """The value of a setting that qualifies another, such as ``burst_db``, or else its default."""
        value = getattr(self, setting)
        return _QUALIFIERS[setting][1] if value is None else value

    @classmethod
    @checked_arguments
    def preset(cls, name: str, **changes: Any) -> Self:
        """A named set of impairments. None adds noise unless ``snr_db`` is among the changes.

        Args:
            name: ``"typical"``, ``"mobile"`` or ``"harsh"``, which drops less of a short message.
            **changes: Settings that replace the preset's.

        Examples:
            >>> Impairments.preset("mobile", snr_db=20).profile
            'eva'
        """
        if name.strip().lower() not in PRESETS:
            raise unknown_name("preset", name, PRESETS)
        chosen = cls.parse(PRESETS[name.strip().lower()] | changes)
        chosen._drop_is_the_presets = chosen.drop > 0 and "drop" not in changes
        return chosen

    @checked_arguments
    def apply(self, samples: Any, seed: int = 0, oversampling: float = 1.0) -> Symbols:
        """A new complex64 array of the impaired samples, in which the signal keeps its level.

        Args:
            samples: The recording, [samples].
            seed: Fixes every random draw.
            oversampling: The sample rate over the modem's bandwidth.

        Examples:
            >>> len(Impairments(drop=30).apply(np.ones(100)))
            70
        """
        whole = [as_samples(samples)]
        signal = measure_signal(whole, oversampling)
        return np.concatenate([whole[0][:0], *self.stream(whole, seed, oversampling, signal)])

    @checked_arguments
    def stream(
        self,
        chunks: Iterable[Symbols],
        seed: int = 0,
        oversampling: float = 1.0,
        signal: SignalExtent | None = None,
    ) -> Iterator[Symbols]:
        """`apply` in flat memory. The result does not depend on how the recording is cut.

        Args:
            chunks: The recording, in pieces of any length.
            seed: Fixes every random draw.
            oversampling: The sample rate over the modem's bandwidth.
            signal: `measure_signal` of the whole recording. Without it, the first two million samples of
                signal stand for all of it.

        Examples:
            >>> sum(map(len, Impairments(drop=30).stream([np.ones(60), np.ones(40)])))
            70
        """
        if not 0 < oversampling < math.inf:
            raise UsageError(f"oversampling must be above 0, not {oversampling!r}")
        if seed < 0:
            raise UsageError(f"seed must be 0 or more, not {seed}")
        if signal is None:
            signal, chunks = measure_ahead(
                [chunks] if isinstance(chunks, np.ndarray) else chunks, oversampling
            )
        drop = fitted_drop(self.drop, signal) if self._drop_is_the_presets else self.drop
        return ImpairmentChain(self.model_copy(update={"drop": drop}), signal, oversampling, seed).run(chunks)

    def output_power(self, signal: SignalExtent, oversampling: float = 1.0) -> float:
        """The power that a converter must leave room for: within a burst, on the loud side of a gain step."""
        noise = 0 if self.snr_db is None else oversampling * from_db(-self.snr_db)
        tones = len(self.tones) * from_db(self.in_force("tone_db"))
        bursts = bool(self.bursts) * oversampling * from_db(self.in_force("burst_db"))
        dc = 0 if self.dc_db is None else from_db(self.dc_db)
        gain = from_db(max(0, self.gain_step_db) + max(0, self.iq_gain_db))
        # Fading rises 6 dB above its mean 2 % of the time.
        fading = 4 if self.profile else 1
        return float(signal.power * ((fading + noise + tones + bursts) * gain + dc))
