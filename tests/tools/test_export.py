import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hushwave
from hushwave.channels.flat import Rayleigh
from hushwave.measure.chain import transmit
from hushwave.modem import random_bits, random_keys
from hushwave.tools.export import export
from tests.schemes.onnx.exporter import one_registry  # noqa: F401

WITHOUT_HUSHWAVE = """
import sys
sys.modules["hushwave"] = sys.modules["torch"] = None
import numpy as np, onnxruntime

example = np.load("example.npz")
for graph in ("modulator", "demodulator"):
    session = onnxruntime.InferenceSession(f"{graph}.onnx")
    (found,) = session.run(None, {port.name: example[port.name][:9] for port in session.get_inputs()})
    np.testing.assert_allclose(found, example[session.get_outputs()[0].name][:9], rtol=1e-3, atol=1e-3)
"""


def pairs(symbols):
    return np.stack([symbols.real, symbols.imag], axis=-1)


def run_graph(path, **inputs):
    import onnxruntime  # After hushwave, which disables its telemetry.

    session = onnxruntime.InferenceSession(path)
    return session.run(None, {name: values.astype(np.float32) for name, values in inputs.items()})[0]


@pytest.mark.parametrize("model", ["veil-4", "mist-4", "autoencoder", "paper-tuned"])
def test_the_graphs_are_the_modem_in_fading_and_with_erasures(model, tmp_path, rng):
    export(model, tmp_path)
    modem = hushwave.load(model)
    bits, keys = random_bits(rng, 33, modem.block_bits), random_keys(rng, 33, modem.key_bytes)
    keys[0], keys[1] = 0, 255
    sent, key = transmit(modem, Rayleigh(), bits, keys, 8, rng), np.unpackbits(keys, axis=1)
    np.testing.assert_allclose(
        run_graph(tmp_path / "modulator.onnx", bits=bits, key=key), pairs(sent.x), atol=2e-3
    )
    y, noise_var = sent.y.copy(), sent.noise_var.copy()
    y[:, 3], noise_var[:, 3] = np.nan, np.inf
    llr = run_graph(tmp_path / "demodulator.onnx", received=pairs(y), key=key, noise_var=noise_var)
    np.testing.assert_allclose(llr, modem.demodulate(y, keys, noise_var), rtol=0.01, atol=0.01)
    noiseless = run_graph(
        tmp_path / "demodulator.onnx", received=pairs(sent.x), key=key, noise_var=np.zeros(y.shape)
    )
    np.testing.assert_array_equal(noiseless[2:] > 0, bits[2:])


def test_the_command_writes_graphs_that_run_without_hushwave_and_replaces_nothing_unasked(run):
    assert run("export qam-4 -o out/qam").status == 0
    subprocess.run([sys.executable, "-c", WITHOUT_HUSHWAVE], cwd="out/qam", check=True)
    with Path("out/qam/points.csv").open() as file:
        point = list(csv.DictReader(file))[0b1001]
    assert complex(float(point["i"]), float(point["q"])) == pytest.approx((3 - 1j) / 10**0.5)
    assert "| in | `key` | [blocks, 192] |" in Path("out/qam/README.md").read_text()
    again = run("export veil-4 -o out/qam")
    assert (again.status, "already exists" in again.err) == (2, True)


def test_force_replaces_and_deletes_only_files_of_an_earlier_export(run):
    assert run("export qam-2 -o out").status == 0
    assert run("export paper-tuned -o out --force").status == 0
    assert not Path("out/points.csv").exists()
    Path("out/points.csv").write_text("the user's")
    assert run("export paper-tuned -o out --force").status == 0
    Path("README.md").write_text("the user's")
    for directory, name in (("out", "points.csv"), (".", "README.md")):
        result = run(f"export qam-2 -o {directory} --force")
        assert (result.status, f"{name} is not from an earlier export" in result.err) == (2, True)
        assert Path(directory, name).read_text() == "the user's"


def test_a_modem_of_python_code_is_refused(run):
    Path("mine.py").write_text("import hushwave\nmodem = hushwave.load('qam-2')")
    refused = run("export mine.py:modem -o out")
    assert (refused.status, "Python code" in refused.err, Path("out").exists()) == (2, True, False)
