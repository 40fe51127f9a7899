import os
import py_compile
import sys
import time
from functools import partial

import numpy as np

import hushwave
from hushwave.channels.flat import Awgn
from hushwave.foreign import is_ours, load_object
from hushwave.measure.power import Rescaled
from hushwave.modem import random_bits, random_keys
from hushwave.parallel import ordered_map
from hushwave.schemes.external import checked_modem


class OneBuffer:
    """Returns the same array from every call, and is slow enough for another thread to write over it."""

    block_bits, block_symbols, key_bytes = 1, 1, 0
    buffer = np.zeros((1024, 1), np.complex64)

    def modulate(self, bits, keys):
        self.buffer[: len(bits)] = bits
        time.sleep(0.001)
        return self.buffer[: len(bits)]

    def demodulate(self, y, keys, noise_var):
        return y.real


def test_a_users_modem_never_runs_on_two_threads_at_once(monkeypatch):
    monkeypatch.setenv("HUSHWAVE_THREADS", "4")
    modem, bits = checked_modem(OneBuffer()), np.arange(40).reshape(-1, 1, 1) % 2
    sent = list(ordered_map(partial(modem.modulate, keys=np.zeros((1, 0))), bits))
    assert np.array_equal(sent, bits)


def test_a_users_modem_may_call_one_of_ours_that_uses_the_threads(monkeypatch, rng):
    monkeypatch.setenv("HUSHWAVE_THREADS", "2")
    inner = hushwave.load("qam-2")
    modem, bits, keys = checked_modem(inner), random_bits(rng, 20_000, 96), random_keys(rng, 20_000, 12)
    members = {name: getattr(inner, name) for name in hushwave.Modem.__dict__ if not name.startswith("_")}
    wrapped = checked_modem(type("Mine", (), members)())
    for sent in ordered_map(lambda _: wrapped.modulate(bits, keys), range(4)):
        assert np.array_equal(sent, modem.modulate(bits, keys))


def test_an_edit_to_a_file_takes_effect_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for value in (1, 2):
        (tmp_path / "edited.py").write_text(f"value = {value}")
        assert load_object(f"{tmp_path / 'edited.py'}:value") == value


def test_our_objects_are_not_ours_once_they_hold_a_users_code():
    modem = hushwave.load("paper")
    assert is_ours(modem)
    assert is_ours(Awgn())
    assert not is_ours(type("Mine", (Awgn,), {})())
    assert not is_ours(Rescaled(OneBuffer(), 2.0))
    modem.alice.register_forward_hook(lambda *_: None)
    assert not is_ours(modem)


def test_a_file_gets_the_current_helper_module_of_its_own_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    loaded = []
    for directory, value in (("first", 1), ("second", 2), ("second", 3), ("first", 4)):
        (tmp_path / directory).mkdir(exist_ok=True)
        (tmp_path / directory / "importer.py").write_text("from sibling import value")
        (tmp_path / directory / "sibling.py").write_text(f"value = {value}")
        loaded.append(load_object(f"{tmp_path / directory / 'importer.py'}:value"))
    assert loaded == [1, 2, 3, 4]


def test_two_files_share_one_instance_of_an_unchanged_helper_module(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "bench_driver.py").write_text("port = object()")
    for name in ("bench_modem.py", "bench_channel.py"):
        (tmp_path / name).write_text("from bench_driver import port")
    assert load_object(f"{tmp_path}/bench_modem.py:port") is load_object(f"{tmp_path}/bench_channel.py:port")


def test_reloading_does_not_delete_a_helper_module_that_has_only_bytecode(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "vendor_user.py").write_text("import vendor_driver\nfrom vendor_settings import value")
    py_compile.compile(os.devnull, tmp_path / "vendor_driver.pyc", doraise=True)
    for value in (1, 2):
        (tmp_path / "vendor_settings.py").write_text(f"value = {value}")
        assert load_object(f"{tmp_path}/vendor_user.py:value") == value
