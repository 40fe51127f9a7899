"""`export`: a model as ONNX graphs and tables, for programs that do not have Hushwave."""

import io
from pathlib import Path

import numpy as np
import onnx

from hushwave.arguments import checked_arguments
from hushwave.arrays import as_pairs
from hushwave.channels.flat import Awgn
from hushwave.errors import HushwaveError, UsageError
from hushwave.files import PathLike, check_writable, check_writable_folder, job, write_bytes
from hushwave.measure.chain import random_inputs, transmit
from hushwave.measure.results import csv_text
from hushwave.modem import Modem
from hushwave.schemes.batch_dependence import outputs_match
from hushwave.schemes.external import checked_modem
from hushwave.schemes.onnx.conversion import OUTPUTS
from hushwave.schemes.onnx.isolation import BATCH_BLOCKS
from hushwave.schemes.onnx.modem import GRAPHS, GraphModem, open_graph
from hushwave.schemes.onnx.portable import Portable, portable

__all__ = ["export"]

_POINTS_FILE = "points.csv"
_README_FILE = "README.md"
_README_TITLE = "# A Hushwave modem as ONNX graphs"
_EXAMPLE_SNR_DB = 10
_MEANINGS = {
    "bits": "The message, as 0 and 1",
    "key": "A fresh key for each block, as 0 and 1: each byte's bits, the most significant first",
    "symbols": "I and Q. The mean of I^2 + Q^2 is 1",
    "received": "I and Q after the equaliser, in the scale of `symbols`",
    "noise_var": "The complex noise's variance, 10^(-Es/N0 / 10). It may be 0; infinity marks an erasure",
    "gain": "I and Q of the gain that the equaliser left in `received`; (1, 0) if none",
    "llr": "log P(1)/P(0) for each message bit, so a positive value means 1",
}
_FILLERS = "This model has no key. Give the modulator fresh random bits here; the demodulator ignores them"


@job
@checked_arguments
def export(model: PathLike | Modem, folder: PathLike, *, force: bool = False) -> list[Path]:
    """Write a model's modulator and demodulator as ONNX graphs, with a note on their inputs and scale.

    The folder also gets an example to test against, and the constellation as CSV if the model has one.

    Args:
        model: A shipped name, a model file, or a modem from `load` or `train`.
        folder: It is made if it is not there.
        force: Replace the files of an earlier export. No other file is ever replaced.

    Returns:
        The files that were written.

    Examples:
        >>> [path.name for path in export("veil-4", "veil")]  # doctest: +SKIP
        ['modulator.onnx', 'demodulator.onnx', 'example.npz', 'README.md', 'points.csv']
    """
    modem, folder = checked_modem(model), Path(folder)
    check_writable_folder(folder)
    exported = portable(modem)
    contents = {f"{graph}.onnx": exported.contents[graph] for graph in GRAPHS}
    contents |= {"example.npz": _example(modem, exported), _README_FILE: _note(exported).encode()}
    if exported.points is not None:
        contents[_POINTS_FILE] = csv_text(_point_rows(exported.points)).encode()
    folder.mkdir(parents=True, exist_ok=True)
    earlier_readme = _read_earlier_readme(folder)
    for name in contents:
        is_earlier_export = name in earlier_readme or (earlier_readme and name == _README_FILE)
        if (folder / name).exists() and not is_earlier_export:
            raise UsageError(f"{folder / name} is not from an earlier export", "choose another directory")
        check_writable(folder / name, force, own=name == _README_FILE)
    if _POINTS_FILE in earlier_readme:  # Another model's points must not pass for this one's.
        (folder / _POINTS_FILE).unlink(missing_ok=True)
    # The README goes first, because it is the record of which files are ours.
    for name in sorted(contents, key=lambda name: name != _README_FILE):
        write_bytes(folder / name, contents[name], force, own=name == _README_FILE)
    return [folder / name for name in contents]


def _read_earlier_readme(directory: Path) -> str:
    """Return the README of an earlier export, which names its other files, or else an empty string."""
    path = directory / _README_FILE
    text = path.read_text("utf-8", "replace") if path.is_file() else ""
    return text if text.startswith(_README_TITLE) else ""


def _example(modem: Modem, made: Portable) -> bytes:
    """A batch of every input and output, once the graphs have been seen to give what the modem does."""
    rng, ports = np.random.default_rng(0), made.ports
    graphs = GraphModem(ports, {graph: open_graph(made.contents[graph], ports, graph) for graph in GRAPHS})
    if graphs.reference_batches:
        raise HushwaveError(
            "the model's output for a block depends on the rest of the batch, so its graphs would be wrong",
            hint="train it again with networks that compute each block from its own row",
        )
    bits, keys = random_inputs(graphs, BATCH_BLOCKS, rng)
    found = transmit(graphs, Awgn(), bits, keys, _EXAMPLE_SNR_DB, rng)
    same_llrs = outputs_match(
        found.llr, modem.demodulate(found.y, keys[:, : modem.key_bytes], found.noise_var)
    )
    if not same_llrs or not (made.fillers or outputs_match(found.x, modem.modulate(bits, keys))):
        raise HushwaveError("the graphs do not give what the model gives, so nothing was written")
    arrays = {
        "bits": bits,
        "key": np.unpackbits(keys, axis=1),
        "symbols": as_pairs(found.x),
        "received": as_pairs(found.y),
        "noise_var": np.full(found.y.shape, found.noise_var),
        "llr": found.llr,
    } | ({"gain": as_pairs(np.ones_like(found.y))} if ports.takes_gain else {})
    file = io.BytesIO()
    np.savez_compressed(file, allow_pickle=False, **{n: a.astype(np.float32) for n, a in arrays.items()})
    return file.getvalue()


def _note(made: Portable) -> str:
    ports, meanings = made.ports, _MEANINGS | ({"key": _FILLERS} if made.fillers else {})
    lines = [
        _README_TITLE,
        "",
        f"A block is {ports.block_bits} bits on {ports.block_symbols} symbols. Every tensor is float32.",
    ]
    for graph in GRAPHS:
        batch = onnx.load_model_from_string(made.contents[graph]).graph.input[0].type.tensor_type.shape.dim[0]
        blocks = batch.dim_value or "blocks"
        rule = (
            f"just {blocks} blocks at a time, so pad a shorter batch"
            if batch.dim_value
            else "any number of blocks"
        )
        lines += [
            "",
            f"## {graph}.onnx",
            "",
            f"It takes {rule}.",
            "",
            "| | Name | Shape | Content |",
            "|---|---|---|---|",
        ]
        rows = [("in", *port) for port in ports.inputs(graph, 0).items()]
        for side, name, shape in [*rows, ("out", OUTPUTS[graph], ports.output(graph, 0))]:
            lines.append(f"| {side} | `{name}` | [{blocks}, {str(list(shape[1:]))[1:]} | {meanings[name]} |")
    lines += [
        "",
        "## The other files",
        "",
        "`example.npz` holds one batch of each tensor above, under its name.",
    ]
    if made.points is not None:
        lines.append(
            "`points.csv` holds the points before any keyed disguise. A label is a symbol's bits after the "
            "one-time pad, the most significant first."
        )
    lines += [
        "",
        "The graphs hold no error-correcting code, framing or authentication. Never use a key twice.",
        "ONNX Runtime sends usage data unless `ORT_DISABLE_TELEMETRY=1` is set before it is imported.",
    ]
    return "\n".join(lines) + "\n"


def _point_rows(points: np.ndarray) -> list[dict[str, object]]:
    return [
        ({"constellation": chosen} if len(points) > 1 else {})
        | {"label": label, "i": point.real, "q": point.imag}
        for (chosen, label), point in np.ndenumerate(points)
    ]
