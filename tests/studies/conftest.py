import time
from concurrent.futures import Future
from contextlib import nullcontext

import pytest

from hushwave.studies import runner
from hushwave.studies.jobs import perform

# Logs the process of each job that opens it. If the file `hold` exists, the third waits to be killed.
LOGGING_MODEM = """
import contextlib, os, pathlib, time
import hushwave

def make():
    folder = pathlib.Path({folder!r})
    with (folder / "log").open("a") as log:
        print(os.getpid(), os.getppid(), file=log)
    print("a modem may print")
    if len((folder / "log").read_text().splitlines()) >= 3 and (folder / "hold").exists():
        with contextlib.suppress(FileExistsError):
            with (folder / "held").open("x") as held:
                print(os.getpid(), os.getppid(), file=held)
            time.sleep(600)
    return hushwave.load("qam-2")
"""
LOGGED_STUDY = """
seeds = 5
models.mine.load = "mine.py:make"
sweeps.quick = { snr = [0, 4], eve = false, max_bits = 5e3 }
"""


@pytest.fixture
def performed(monkeypatch):
    """Run the jobs of a local study in this process, and list them."""
    jobs = []

    def submit(job, parcel):
        jobs.append(job)
        future = Future()
        future.set_result(perform(job, parcel))
        return future

    monkeypatch.setattr(runner, "local_processes", lambda count: nullcontext(submit))
    return jobs


@pytest.fixture
def logged_study(tmp_path):
    (tmp_path / "mine.py").write_text(LOGGING_MODEM.format(folder=str(tmp_path)))
    (tmp_path / "logged.toml").write_text(LOGGED_STUDY)
    return tmp_path / "logged.toml"


@pytest.fixture
def wait_for():
    def wait(condition):
        deadline = time.monotonic() + 240
        while not (value := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.05)
        return value

    return wait
