"""The twin of a measured channel, and its file."""

import cmath
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from hushwave.arguments import checked_arguments
from hushwave.arrays import indices_for, library_of
from hushwave.channels.channel import Distorted, Listener, complex_normal, white_noise
from hushwave.channels.pulses import matched_filter, shape_pulses
from hushwave.channels.reserved import check_twin_name
from hushwave.channels.twin.polynomial import STREAMS, TAPS, delayed, polynomial_output
from hushwave.errors import HushwaveError, UsageError
from hushwave.files import PathLike
from hushwave.modem import Symbols
from hushwave.results import Tabular
from hushwave.schemes.modelfile import ModelFile
from hushwave.settings import Settings
from hushwave.units import from_db, to_db

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Twin"]

MOST_SAMPLES_PER_SYMBOL = 64.0
# Long streams are worked on in pieces, each with margins that the filters have crossed by its start.
_PIECE, _MARGIN = 1 << 15, 64

Variance = Annotated[float, Field(ge=0, le=1e6)]
Shift = Annotated[float, Field(ge=-16, le=16)]


class Measurements(Settings):
    """What a fit finds besides the weights. Times are in samples, and frequencies in cycles a sample."""

    error_db: float
    gain_only_error_db: float
    samples: int
    delay: float
    frequency_offset: float
    clock_offset_ppm: float = 0.0
    peak: float = Field(gt=0)
    """The largest amplitude that was sent. The polynomial's input is in these units."""
    drive: float = Field(gt=0, le=1)
    """The RMS amplitude that was sent, in those units."""
    level: float = Field(gt=0)
    phase: float
    """With ``level``, what a plain gain makes of that amplitude: the unit of the polynomial's output."""
    own_delay: Shift
    """From the polynomial's output to the heard recording, once ``delay`` is taken from that."""
    timing: Shift
    """From the polynomial's output to the best instants to sample symbols."""
    samples_per_symbol: float = Field(ge=1, le=MOST_SAMPLES_PER_SYMBOL)
    centre: float = Field(ge=-0.5, le=0.5)
    noise: Variance
    amplitude_noise: Variance
    phase_noise: float = Field(ge=0, le=10)


@dataclass(frozen=True, eq=False)
class Twin(Tabular):
    """A channel that `hushwave.fit` learned. Pass it, or its file, as any ``channel``.

    As a channel it drives the device as hard as the recording did, with pulses that fill its band.
    The listener undoes the plain gain. Noise is added to the device's own until the SNR is met.

    Examples:
        >>> import hushwave
        >>> sent = complex_normal(np.random.default_rng(0), (2000,))
        >>> twin = hushwave.fit(sent, 2j * sent)
        >>> np.allclose(twin.predict([1, 0.5]), [2j, 1j], atol=1e-4), twin.delay
        (True, 0.0)
    """

    weights: np.ndarray
    constant: complex
    measured: Measurements
    version: str

    @property
    def error_db(self) -> float:
        """The error's power, noise included, over the heard power, on samples that the fit did not see."""
        return self.measured.error_db

    @property
    def delay(self) -> float:
        """By how many samples the heard recording lagged. Up to 4 count as the device's own, and give 0."""
        return self.measured.delay

    @property
    def frequency_offset(self) -> float:
        """Of the heard recording, in cycles a sample. Its phase is 0 at that recording's first sample."""
        return self.measured.frequency_offset

    @property
    def clock_offset_ppm(self) -> float:
        """By how much the heard recording's sample rate was higher. It was resampled before all else."""
        return self.measured.clock_offset_ppm

    @property
    def noise_floor(self) -> float:
        """The variance of the device's noise for a signal of power 1, which no SNR removes."""
        return self.measured.noise

    def predict(self, x: ArrayLike) -> Symbols:
        """The mean of what is heard, in the recordings' own scale, without `delay` and `frequency_offset`.

        Args:
            x: Complex samples [..., samples], at the rate and in the scale of the sent recording.
        """
        samples, measured = np.asarray(x), self.measured
        if (
            samples.dtype.kind not in "iufc"
            or not (samples.ndim and samples.size)
            or not np.isfinite(samples).all()
        ):
            raise UsageError("x must be an array of finite samples")
        # A waveform is continued smoothly, since a jump would ring at frequencies that the fit never saw.
        ends: Any = {"mode": "reflect", "reflect_type": "odd"} if measured.samples_per_symbol > 1 else {}
        padded = np.pad(samples / measured.peak, [(0, 0)] * (samples.ndim - 1) + [(_MARGIN, _MARGIN)], **ends)
        heard = delayed(self._output(padded.astype(np.complex64)), measured.own_delay)[..., _MARGIN:-_MARGIN]
        return (heard + self.constant) * cmath.rect(measured.level, measured.phase)

    def draw(
        self, shape: tuple[int, int], snr_db: float, rng: np.random.Generator, listener: Listener = "bob"
    ) -> Distorted:
        """One realisation; see `Channel.draw`."""
        measured, normals = self.measured, complex_normal(rng, shape, 2.0)
        # The fit is of the mean, which phase noise has already shrunk.
        radians = math.sqrt(measured.phase_noise) * normals.imag
        turn = library_of(normals).exp(1j * radians + measured.phase_noise / 2)
        gain = turn * (1 + math.sqrt(measured.amplitude_noise) * normals.real)
        return Distorted(
            self.distort, white_noise(rng, shape, max(float(from_db(-snr_db)), measured.noise), gain)
        )

    def distort(self, x: Any) -> Any:
        """What the listener would hear without noise.

        Args:
            x: Symbols [blocks, symbols] of power 1, as an array or a tensor. Blocks follow without a gap.
        """
        measured, stream = self.measured, x.reshape(*x.shape[:-2], -1) * self.measured.drive
        if measured.samples_per_symbol == 1:
            return self._output(stream).reshape(x.shape) + self.constant
        count = stream.shape[-1]
        waveform = shape_pulses(stream, math.ceil(count * measured.samples_per_symbol), measured.centre)
        heard = delayed(self._output(waveform) + self.constant, measured.timing)
        return matched_filter(heard, count, measured.centre).reshape(x.shape)

    def rows(self) -> list[dict[str, Any]]:
        """One row, of what the fit found."""
        measured = self.measured
        shown = "error_db", "gain_only_error_db", "samples", "delay", "frequency_offset", "samples_per_symbol"
        derived = {
            "clock_offset_ppm": measured.clock_offset_ppm,
            "gain_db": float(2 * to_db(measured.level / measured.peak / measured.drive)),
            "phase_degrees": math.degrees(measured.phase),
            "noise_db": float(to_db(measured.noise)),
            "phase_noise_degrees": math.degrees(math.sqrt(measured.phase_noise)),
            "terms": int(np.count_nonzero(self.weights)),
        }
        return [{name: getattr(measured, name) for name in shown} | derived]

    def plot(self, width: float | None = None) -> "Figure":
        """The gain and the phase against the input's amplitude.

        Args:
            width: In inches, for a paper's column.
        """
        from hushwave.report.twin import twin_figure

        return twin_figure(self, width)

    @checked_arguments
    def save(self, path: PathLike, force: bool = False) -> None:
        """Write a file of numbers alone, which runs no code when it is opened.

        Args:
            path: Usually ``NAME.safetensors``.
            force: Replace a file that is there.
        """
        check_twin_name(path)
        parts = {"weights": self.weights, "constant": np.array([self.constant], np.complex64)}
        tensors = {name: values.view(np.float32) for name, values in parts.items()}
        ModelFile("twin", self.measured.model_dump(), tensors, {"hushwave": self.version}).write(path, force)

    def _headline(self) -> str:
        return f"an error of {self.error_db:.1f} dB on unseen samples"

    def _output(self, x: Any) -> Any:
        count = x.shape[-1]
        if count <= _PIECE:
            return polynomial_output(self.weights, x)
        pieces = (
            np.arange(a - _MARGIN, min(a + _PIECE, count) + _MARGIN) % count for a in range(0, count, _PIECE)
        )
        outputs = [
            polynomial_output(self.weights, x[..., indices_for(x, piece)])[..., _MARGIN:-_MARGIN]
            for piece in pieces
        ]
        return library_of(x).concatenate(outputs, -1)


def read_twin(path: PathLike) -> Twin:
    """The twin in a file, which may come from anyone."""
    try:
        stored = ModelFile.read(path)
    except HushwaveError as error:
        raise UsageError(str(error).replace("Hushwave model", "twin from hushwave fit"), error.hint) from None
    if stored.scheme != "twin":
        raise UsageError(f"{path} is a model, not a channel", hint="hushwave fit makes a channel's file")
    layout = {name: (values.dtype, values.shape) for name, values in stored.tensors.items()}
    try:
        if layout != {"weights": (np.float32, (len(TAPS), 2 * STREAMS)), "constant": (np.float32, (2,))}:
            raise UsageError("its tensors have the wrong names or shapes")
        weights, constant = (stored.tensors[name].view(np.complex64) for name in ("weights", "constant"))
        if not 0 < np.abs(weights).max() < 1e9:
            raise UsageError("its weights are all 0, or are huge")
        measured = Measurements.parse(stored.settings)
    except UsageError as error:
        raise UsageError(f"{path} is not a valid twin: {error}") from None
    return Twin(weights, complex(constant[0]), measured, str(stored.provenance.get("hushwave")))
