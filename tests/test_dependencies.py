import os
import time

from hushwave import dependencies
from hushwave.foreign import users_code
from hushwave.schemes.catalogue import load, shipped_file


def test_the_source_digest_covers_modules_and_models_but_not_caches(tmp_path, monkeypatch):
    monkeypatch.setattr(dependencies, "_PACKAGE_DIRECTORY", tmp_path)
    (tmp_path / "nested").mkdir()
    digests = []
    for name, content in [
        ("nested/a.py", b"x = 1\n"),
        ("nested/a.py", b"x = 1\r\n"),
        ("nested/a.pyc", b"cache"),
        ("nested/a.py", b"x = 2\n"),
        ("model.safetensors", b"weights"),
    ]:
        (tmp_path / name).write_bytes(content)
        digests.append(dependencies.compute_source_digest.__wrapped__())
    assert [digests.index(digest) for digest in digests] == [0, 0, 0, 3, 4]


def test_only_files_that_user_code_reads_and_does_not_write_are_inputs(tmp_path):
    (tmp_path / "__pycache__").mkdir()
    for name in ("weights", "counter", "external_output", "unrelated", "__pycache__/numba_index.nbi"):
        (tmp_path / name).write_text(name)
    with dependencies.record_inputs() as inputs:
        (tmp_path / "unrelated").read_text()
        with users_code("the modem"):
            (tmp_path / "weights").read_text()
            (tmp_path / "__pycache__/numba_index.nbi").read_text()
            (tmp_path / "counter").write_text((tmp_path / "counter").read_text())
            os.utime(tmp_path / "external_output", ns=(time.time_ns() + 1,) * 2)
            (tmp_path / "external_output").read_text()
    inputs = dependencies.make_paths_relative(inputs, tmp_path)
    assert list(inputs) == ["weights"]
    assert dependencies.find_changed_input(inputs, tmp_path) is None
    (tmp_path / "weights").write_text("WEIGHTS")
    assert dependencies.find_changed_input(inputs, tmp_path) == "weights"


def test_a_model_file_that_user_code_loads_is_an_input(tmp_path):
    path = tmp_path / "model.safetensors"
    shipped_file("veil-2").write(path)
    with dependencies.record_inputs() as inputs, users_code("the modem"):
        load(path)
    assert list(inputs) == [str(path)]
