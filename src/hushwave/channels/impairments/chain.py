"""The impairments in the order in which a signal meets them: the sender, the air, then the receiver."""

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from hushwave.baseband import Mixer, resample
from hushwave.channels.channel import complex_normal
from hushwave.channels.impairments import effects
from hushwave.channels.impairments.effects import Chunks
from hushwave.channels.impairments.extent import SignalExtent, blocks
from hushwave.channels.impairments.multipath import moving_paths
from hushwave.errors import UsageError
from hushwave.modem import Symbols
from hushwave.units import from_db

if TYPE_CHECKING:
    from hushwave.channels.impairments import Impairments

SUBCARRIERS = 64

_LAST_ECHO_DB = -10
_HEADROOM = 4
# The paths' filters grow with the sample rate.
_FASTEST_WITH_PATHS = 250e6


class ImpairmentChain:
    """One run of the ``chosen`` impairments over one recording."""

    def __init__(self, chosen: Impairments, signal: SignalExtent, oversampling: float, seed: int) -> None:
        self._chosen, self._signal, self._oversampling = chosen, signal, oversampling
        self._subcarrier = 1 / (SUBCARRIERS * oversampling)
        # A generator each, so that turning one impairment on changes no other. New ones go at the end.
        names = "echoes", "fading", "phase noise", "noise", "places", "trial", "tones", "bursts"
        self._rngs = dict(zip(names, np.random.default_rng(seed).spawn(len(names)), strict=True))
        self._step_place, self._drop_place, self._dc_turn = self._rngs["places"].random(3)
        self._check()

    def run(self, chunks: Iterable[Symbols]) -> Iterator[Symbols]:
        return iter(self._receiver(self._air(self._sender(chunks))))

    def _check(self) -> None:
        """Refuse what would have no effect on this recording, or would leave nothing of it."""
        chosen, signal, edge = self._chosen, self._signal, SUBCARRIERS / 2 * self._oversampling
        if outside := [tone for tone in chosen.tones if abs(tone) > edge]:
            raise UsageError(f"tones: {outside[0]:g} is outside the recording's band of +-{edge:g}")
        if chosen.profile and chosen.in_force("bandwidth") * self._oversampling > _FASTEST_WITH_PATHS:
            raise UsageError(f"profile: the sample rate may be at most {_FASTEST_WITH_PATHS:,.0f} Hz")
        if signal.samples is None:
            return
        _check_place("gain_step_at", chosen.gain_step_at, signal.samples)
        _check_place("drop_at", chosen.drop_at, signal.samples)
        span = signal.stop - signal.start
        if chosen.drop >= span and (chosen.drop_at or 0) <= signal.start:
            raise UsageError(
                f"drop: losing {chosen.drop:,} samples would leave nothing of a signal of {span:,}",
                hint="set drop lower, or to 0",
            )

    def _sender(self, chunks: Iterable[Symbols]) -> Chunks:
        chosen, excerpt = self._chosen, self._signal.excerpt
        stream: Chunks = blocks(resample(chunks, 1 + chosen.clock_ppm * 1e-6, 1))
        if chosen.backoff_db is None:
            return stream
        saturation = math.sqrt(self._power(chosen.backoff_db))
        (compressed,) = effects.amplifier([excerpt], saturation, 1)
        return effects.amplifier(stream, saturation, _level_ratio(excerpt, compressed))

    def _air(self, stream: Chunks) -> Chunks:
        chosen, rngs, doppler = self._chosen, self._rngs, self._chosen.doppler * self._subcarrier
        if chosen.echo_span:
            stream = blocks(effects.echoes(stream, *self._echoes()))
        if chosen.profile:
            sample_rate = chosen.in_force("bandwidth") * self._oversampling
            stream = blocks(moving_paths(stream, chosen.profile, sample_rate, doppler, rngs["fading"]))
        elif doppler:
            stream = effects.flat_fading(stream, doppler, rngs["fading"])
        if chosen.carrier_offset:
            stream = map(Mixer(chosen.carrier_offset * self._subcarrier).push, stream)
        if chosen.phase_noise_deg:
            stream = effects.phase_noise(stream, math.radians(chosen.phase_noise_deg), rngs["phase noise"])
        return self._with_noise(stream, rngs["tones"], rngs["bursts"], rngs["noise"])

    def _with_noise(self, stream: Chunks, *rngs: np.random.Generator) -> Chunks:
        """Tones, bursts and noise, each with a generator. 1 / oversampling of white noise is in band."""
        chosen, (phases, arrivals, thermal) = self._chosen, rngs
        for tone in chosen.tones:
            amplitude = math.sqrt(self._power(chosen.in_force("tone_db")))
            start = amplitude * np.exp(2j * np.pi * phases.random())
            stream = effects.tone(stream, tone * self._subcarrier, start)
        if chosen.bursts:
            length = max(1, round(chosen.in_force("burst_length") * self._oversampling))
            power = self._oversampling * self._power(chosen.in_force("burst_db"))
            stream = effects.bursts(stream, chosen.bursts, length, power, arrivals)
        if chosen.snr_db is not None:
            stream = effects.noise(stream, self._oversampling * self._power(-chosen.snr_db), thermal)
        return stream

    def _receiver(self, stream: Chunks) -> Chunks:
        chosen, signal = self._chosen, self._signal
        if chosen.gain_step_db:
            stream = _reaching(stream, "gain_step_at", chosen.gain_step_at)
            at = _place(chosen.gain_step_at, signal.start, signal.stop, self._step_place)
            stream = effects.gain_step(stream, _amplitude(chosen.gain_step_db), at)
        stream = self._demodulator(stream)
        if chosen.clipped:
            noisy = self._with_noise(blocks([signal.excerpt]), *[self._rngs["trial"]] * 3)
            (excerpt,) = self._demodulator(noisy)
            peaks = np.abs(excerpt.view(np.float32)).reshape(-1, 2).max(axis=1)
            stream = effects.adc(stream, float(np.quantile(peaks, 1 - chosen.clipped)), chosen.bits)
        elif chosen.bits:
            stream = effects.adc(
                stream, _HEADROOM * math.sqrt(chosen.output_power(signal, self._oversampling)), chosen.bits
            )
        if chosen.drop:
            stream = _reaching(stream, "drop_at", chosen.drop_at)
            at = _place(chosen.drop_at, signal.start, signal.stop - chosen.drop, self._drop_place)
            stream = effects.dropout(stream, chosen.drop, at)
        return stream

    def _demodulator(self, stream: Chunks) -> Chunks:
        chosen = self._chosen
        if not (chosen.iq_gain_db or chosen.iq_phase_deg or chosen.mirror or chosen.dc_db is not None):
            return stream
        dc = 0 if chosen.dc_db is None else math.sqrt(self._power(chosen.dc_db))
        gain, skew = _amplitude(chosen.iq_gain_db), math.radians(chosen.iq_phase_deg)
        return effects.iq_imbalance(
            stream, gain, skew, chosen.mirror, dc * np.exp(2j * np.pi * self._dc_turn)
        )

    def _echoes(self) -> tuple[np.ndarray, Symbols]:
        delays = np.rint(self._oversampling * np.arange(self._chosen.echo_span + 1)).astype(np.intp)
        profile = np.sqrt(from_db(np.linspace(0, _LAST_ECHO_DB, len(delays))))
        gains = (complex_normal(self._rngs["echoes"], delays.shape) * profile).astype(np.complex64)
        excerpt = self._signal.excerpt / np.abs(self._signal.excerpt).max()
        echoed = np.concatenate(list(effects.echoes([excerpt], delays, gains)))
        return delays, gains * _level_ratio(excerpt, echoed)

    def _power(self, decibels: float) -> float:
        return self._signal.power * float(from_db(decibels))


def _level_ratio(before: Symbols, after: Symbols) -> float:
    """The gain that restores the level of the signal itself, so that the SNR stays as stated."""
    return float(np.linalg.norm(before) / np.linalg.norm(after))


def _amplitude(decibels: float) -> float:
    return float(from_db(decibels / 2))


def _place(chosen: int | None, first: int, last: int, fraction: float) -> int:
    return first + int(fraction * max(0, last - first)) if chosen is None else chosen


def _reaching(stream: Chunks, setting: str, place: int | None) -> Iterator[Symbols]:
    """The same stream, which must reach ``place``. The length of a pipe is known only at its end."""
    samples = 0
    for block in stream:
        samples += len(block)
        yield block
    _check_place(setting, place, samples)


def _check_place(setting: str, place: int | None, samples: int) -> None:
    if place is not None and place >= samples:
        raise UsageError(f"{setting}: sample {place:,} is past the end of a recording of {samples:,} samples")
