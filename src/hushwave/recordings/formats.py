"""How a sample is stored: I, then Q, as two numbers of one type; or one number, for sound."""

from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO

import numpy as np

from hushwave.errors import unknown_name
from hushwave.modem import Symbols
from hushwave.recordings.uninterrupted import call_uninterrupted

# What UHD, GNU Radio, SoapySDR, rtl_433, inspectrum, SatDump, URH and PortaPack call the same things.
# URH counts the bits of I and Q together, and PortaPack those of one.
_ALIASES = {
    "cf64": ("fc64",),
    "cf32": ("fc32", "cfile", "complex", "complex64", "f32"),
    "ci32": ("cs32", "sc32"),
    "ci16": ("cs16", "sc16", "int16", "s16", "c16", "complex32s"),
    "cu16": ("complex32u",),
    "ci8": ("cs8", "sc8", "int8", "s8", "c8", "complex16s"),
    "cu8": ("uc8", "uint8", "u8", "complex16u"),
}
# SatDump means I and Q by these names, and SoX and codec2 mean mono audio.
AMBIGUOUS_NAMES = ("f32", "s16", "s8", "u8")


@dataclass(frozen=True)
class SampleFormat:
    """``name`` is SigMF's, where it has one, without ``_le``. An integer's full scale is read as 1.

    ``bits`` is given where only the low bits of an integer are in use.
    """

    name: str
    part: np.dtype
    bits: int | None = None
    is_real: bool = False

    @property
    def is_float(self) -> bool:
        return self.part.kind == "f"

    @property
    def channels(self) -> int:
        return 1 if self.is_real else 2

    @property
    def sample_bytes(self) -> int:
        return self.channels * self.part.itemsize

    @property
    def datatype(self) -> str:
        """SigMF's name for these bytes."""
        order = {"<": "_le", ">": "_be", "|": ""}[self.part.str[0]]
        return f"{'r' if self.is_real else 'c'}{self.part.kind}{8 * self.part.itemsize}{order}"

    @property
    def _full_scale(self) -> float:
        return 1.0 if self.is_float else 2.0 ** ((self.bits or 8 * self.part.itemsize) - 1)

    def as_real(self) -> SampleFormat:
        """One channel of the same numbers."""
        return self if self.is_real else replace(self, name=f"r{self.name[1:]}", is_real=True)

    def as_big_endian(self) -> SampleFormat:
        """The same numbers with their most significant byte first."""
        return (
            self
            if self.part.itemsize == 1
            else replace(self, name=f"{self.name}_be", part=self.part.newbyteorder(">"))
        )

    def decode(self, content: bytes | memoryview) -> Symbols:
        """The whole samples in ``content``, whose memory they may share if it is writable.

        >>> sample_format("cu8").decode(bytes([192, 0, 7]))
        array([0.5-1.j], dtype=complex64)
        """
        parts = self._parts(memoryview(content)[: len(content) - len(content) % self.sample_bytes])
        return parts.astype(np.complex64) if self.is_real else parts.view(np.complex64)

    def _parts(self, content: memoryview) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):
            parts = np.require(np.frombuffer(content, self.part), np.float32, ["ALIGNED", "WRITEABLE"])
        if not self.is_float:
            parts *= np.float32(1 / self._full_scale)
        if self.part.kind == "u":
            parts -= np.float32(1)
        return parts

    def encode(self, samples: Symbols, gain: float = 1.0) -> np.ndarray:
        """I and Q of ``gain * samples`` in turn, or I alone if real. Integers saturate, and never wrap."""
        samples = np.ascontiguousarray(samples, np.complex64)
        parts = samples.real if self.is_real else samples.view(np.float32)
        # float32 cannot hold the largest 32-bit integer.
        wide = not self.is_float and self.part.itemsize > 2
        parts = parts * (np.float64 if wide else np.float32)(gain * self._full_scale)
        if not self.is_float:
            np.rint(parts, out=parts)
            np.clip(parts, -self._full_scale, self._full_scale - 1, out=parts)
        if self.part.kind == "u":
            parts += self._full_scale
        return parts.astype(self.part, copy=False)


@dataclass(frozen=True)
class _CodedFormat(SampleFormat):
    """Values of a fixed size that have no NumPy type. libsndfile converts them."""

    subtype: str = ""
    endian: str = "LITTLE"

    def as_big_endian(self) -> SampleFormat:
        return replace(self, endian="BIG")

    def _parts(self, content: memoryview) -> np.ndarray:
        import soundfile

        layout = {"format": "RAW", "subtype": self.subtype, "endian": self.endian, "samplerate": 1}
        return call_uninterrupted(
            partial(soundfile.read, BytesIO(content), dtype="float32", channels=1, **layout)
        )[0]

    def encode(self, samples: Symbols, gain: float = 1.0) -> np.ndarray:
        import soundfile

        # libsndfile does not clip for G.711.
        parts = np.clip(FORMATS["rf32" if self.is_real else "cf32"].encode(samples, gain), -1, 1)
        call_uninterrupted(
            partial(soundfile.write, file := BytesIO(), parts, 1, self.subtype, self.endian, "RAW")
        )
        return np.frombuffer(file.getvalue(), np.uint8)


def _every_format() -> dict[str, SampleFormat]:
    formats = {
        "sc16q11": SampleFormat("sc16q11", np.dtype("<i2"), bits=12),
        "ci24": _CodedFormat("ci24", np.dtype("V3"), subtype="PCM_24"),
        "ri24": _CodedFormat("ri24", np.dtype("V3"), is_real=True, subtype="PCM_24"),
        "mu-law": _CodedFormat("mu-law", np.dtype("V1"), is_real=True, subtype="ULAW"),
        "a-law": _CodedFormat("a-law", np.dtype("V1"), is_real=True, subtype="ALAW"),
    }
    for name in ("cf32", "ci16", "ci8", "cu8", "cf64", "ci32", "cu16", "cu32"):
        iq_format = SampleFormat(name, np.dtype(f"<{name[1]}{int(name[2:]) // 8}"))
        formats |= dict.fromkeys(_ALIASES.get(name, ()), iq_format)
        for format in (iq_format, iq_format.as_real()):
            formats |= {format.name: format, f"{format.name}_le": format}
            formats[f"{format.name}_be"] = format.as_big_endian()
    return formats


FORMATS = _every_format()


def sample_format(name: str) -> SampleFormat:
    """The format with that name or alias."""
    try:
        return FORMATS[name.strip().lower()]
    except KeyError:
        raise unknown_name(
            "format", name, ["cf32", "ci16", "ci8", "cu8", "sc16q11", "ri16", "wav", "sigmf"]
        ) from None


def likely_format(content: bytes | memoryview) -> SampleFormat | None:
    """Which of the four common formats these bytes look like, if they show it.

    Floats keep to a narrow range of exponents. The two bytes of a 16-bit integer vary by very different
    amounts. Signed bytes gather near 0, and unsigned ones near 128.

    >>> likely_format(np.random.default_rng(0).normal(0, 900, 4096).astype("<i2").tobytes()).name
    'ci16'
    """
    words = np.frombuffer(content, "<u4", len(content) // 4)
    # Silence tells nothing, and neither does a run of one NaN or infinity.
    words = words[(words != 0) & ~np.isin(words & 0x7FFF_FFFF, [0x7F80_0000, 0x7FC0_0000])]
    if len(words) < 256:
        return None
    exponents = ((words >> 23) & 0xFF).astype(np.int16)
    if np.mean(abs(exponents - np.median(exponents)) < 12) > 0.9 and 60 < np.median(exponents) < 190:
        return FORMATS["cf32"]
    low, high = abs(words.view(np.int8).reshape(-1, 2).astype(np.int16)).mean(axis=0)
    if max(low, high) > 1.5 * min(low, high):
        return FORMATS["ci16"]
    return FORMATS["ci8"] if low < 48 else FORMATS["cu8"] if low > 80 else None


def is_mono_audio(values: np.ndarray) -> bool:
    """Whether ``values`` [n] are consecutive samples of audio, as opposed to I and Q in turn.

    In audio, neighbours are correlated equally within pairs and between them. I and Q are uncorrelated.
    """
    values = np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0)
    values -= values.mean()
    products, energy = values[:-1] * values[1:], values @ values / 2
    within_pairs, between_pairs = products[::2].sum(), products[1::2].sum()
    threshold = max(0.05, 6 / np.sqrt(len(values))) * energy
    return bool(abs(within_pairs) > threshold > abs(within_pairs - between_pairs))
