import itertools
import json
import sys
from pathlib import Path

import numpy as np
import pytest

from hushwave.errors import HushwaveError, UsageError
from hushwave.schemes.external import CheckedModem, resolve_modem

SOURCE = """
class Bpsk:
    block_bits, block_symbols, key_bytes = 4, 4, 0
    def modulate(self, bits, keys): return 2.0 * bits - 1 + 0j
    def demodulate(self, y, keys, noise_var): return y.real
ready = Bpsk()
def make(): return Bpsk()
def needs(size): return Bpsk()
"""
BITS, KEYS = np.eye(4, dtype=np.uint8)[:3], np.zeros((3, 2), np.uint8)


def modem(**members):
    sound = {
        "block_bits": 4,
        "block_symbols": 4,
        "key_bytes": 2,
        "modulate": lambda self, bits, keys: 2.0 * bits - 1 + 0j,
        "demodulate": lambda self, y, keys, noise_var: y.real,
    }
    return type("Mine", (), sound | members)()


def round_trip(inner):
    checked = CheckedModem(inner)
    return checked.demodulate(checked.modulate(BITS, KEYS), KEYS, 0.0)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "my_bpsk.py").write_text(SOURCE)
    yield tmp_path
    sys.modules.pop("my_bpsk", None)


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"block_bits": 0}, "block_bits must be a whole number"),
        ({"key_bytes": property(lambda self: {}["size"])}, "key_bytes raised KeyError"),
        ({"key_bytes": 1.5}, "key_bytes must be a whole number"),
        ({"modulate": lambda *_: np.ones((3, 5), complex)}, r"modulate must return shape .*not \[3, 5\]"),
        ({"modulate": lambda *_: np.ones((3, 4))}, "modulate must return complex"),
        ({"modulate": lambda *_: np.full((3, 4), np.nan + 0j)}, "modulate returned NaN"),
        ({"modulate": lambda *_: None}, "modulate must return a NumPy array"),
        ({"modulate": lambda *_: {}["lost"]}, "modulate raised KeyError"),
        ({"modulate": lambda *_: sys.exit(0)}, "modulate raised SystemExit"),
        ({"demodulate": lambda *_: np.ones(12)}, "demodulate must return shape"),
        ({"demodulate": lambda *_: BITS}, "demodulate must return real log-likelihood"),
        ({"demodulate": lambda *_: np.full((3, 4), np.nan)}, "demodulate returned NaN"),
    ],
)
def test_a_broken_modem_is_told_which_part_it_broke(members, words):
    with pytest.raises(HushwaveError, match=f"Mine breaks the Modem protocol: {words}"):
        round_trip(modem(**members))


def map_to_pam4(bits):
    return (np.array([-3, -1, 3, 1]) / 5**0.5)[2 * bits[:, 0::2] + bits[:, 1::2]] + 0j


def demap_pam4(y):
    return np.stack([y.real, 2 / 5**0.5 - np.abs(y.real)], axis=-1).reshape(len(y), -1)


def normalize_batch(x):
    return x / np.sqrt(np.mean(np.abs(x) ** 2))


def add_dither(x, rng=np.random.default_rng(0)):  # noqa: B008
    return x + 0.05j * rng.normal(size=x.shape)


def make_pam4(transform_tx=np.asarray, transform_rx=np.asarray):
    return modem(
        block_symbols=2,
        modulate=lambda self, bits, keys: transform_tx(map_to_pam4(bits)),
        demodulate=lambda self, y, keys, noise_var: demap_pam4(transform_rx(y)),
    )


@pytest.mark.parametrize(
    ("transforms", "message"),
    [
        ({"transform_tx": normalize_batch}, "other symbols alone"),
        ({"transform_tx": lambda x: x - x.mean(axis=0)}, "other symbols alone"),
        ({"transform_tx": lambda x: normalize_batch(add_dither(x))}, "other symbols alone"),
        ({"transform_tx": lambda x: add_dither(normalize_batch(x))}, "other symbols alone"),
        ({"transform_rx": normalize_batch}, "more errors on a block alone"),
    ],
)
def test_a_modem_that_normalises_over_the_batch_is_refused(transforms, message):
    with pytest.raises(HushwaveError, match=message):
        round_trip(make_pam4(**transforms))


def test_a_randomised_modem_is_accepted():
    np.testing.assert_array_equal(round_trip(make_pam4(add_dither, add_dither)) > 0, BITS)


def test_a_modem_with_a_short_nonce_is_accepted():
    block_counter, rng = itertools.count(), np.random.default_rng(0)

    def add_counter(x):
        return x + 1j * np.array([[next(block_counter) % 16] for _ in x])

    for transform in [add_counter, *[lambda x: x + 1j * rng.integers(2)] * 20]:
        np.testing.assert_array_equal(round_trip(make_pam4(transform)) > 0, BITS)


def test_dividing_by_no_noise_gets_a_hint():
    with pytest.raises(HushwaveError) as failure:
        round_trip(modem(demodulate=lambda self, y, keys, noise_var: y.real * (2 / noise_var)))
    assert "noise_var may be 0" in failure.value.hint


def test_a_modem_gets_its_own_arrays_in_row_order():
    def modulate(self, bits, keys):
        bits ^= keys.view(np.uint16).astype(np.uint8)
        return bits + 0j

    bits = BITS.copy()
    x = CheckedModem(modem(modulate=modulate)).modulate(bits, np.broadcast_to(np.uint8(1), (3, 2)))
    assert np.array_equal(x, 1 - BITS)
    assert np.array_equal(bits, BITS)


@pytest.mark.parametrize("spec", ["my_bpsk:Bpsk", "my_bpsk:ready", " my_bpsk : make ", "my_bpsk.py:Bpsk"])
def test_a_modem_is_found_as_a_class_an_object_or_a_function(folder, spec):
    assert resolve_modem(spec).modulate(BITS, KEYS[:, :0])[0].tolist() == [1, -1, -1, -1]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("my_bpsk:Qpsk", "has no attribute 'Qpsk'"),
        ("my_bpsk:needs", r"calling needs\(\) raised TypeError"),
        ("my_bpsk:__doc__", "is not a Modem"),
        ("my_bpsk.py", "name the modem in it"),
        ("absent:Bpsk", "importing absent raised ModuleNotFoundError"),
        ("absent.py:Bpsk", "there is no file"),
        ("my_bpsk:", "neither a model file nor"),
    ],
)
def test_a_wrong_name_is_explained(folder, spec, words):
    with pytest.raises(UsageError, match=words):
        resolve_modem(spec)


def test_a_file_named_like_a_loaded_module_is_not_mistaken_for_it(folder):
    (folder / "json.py").write_text(SOURCE)
    with pytest.raises(UsageError, match="another module is already called json"):
        resolve_modem("json:Bpsk")


def test_a_modem_that_exits_while_it_is_made_cannot_pass_an_audit(run, folder):
    Path("quitter.py").write_text("import sys\ndef make(): sys.exit(0)")
    done = run("audit quitter:make --fail-on fresh_key")
    assert done.status == 2
    assert "calling make() raised SystemExit" in done.err


def test_what_a_modem_prints_stays_out_of_the_result(run, folder):
    Path("chatty.py").write_text("import hushwave\nprint('loading')\nmodem = hushwave.load('qam-2')")
    assert json.loads(run("ber chatty:modem --no-eve --snr 3 --json").out)[0]["model"] == "chatty:modem"
