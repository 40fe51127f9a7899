"""Real processes: a study that is killed, and a Dask scheduler with two workers on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

import hushwave
from hushwave.studies.jobs import Job
from hushwave.studies.parcels import Parcel
from hushwave.studies.plan import make_plan
from hushwave.studies.runner import run_plan
from hushwave.studies.running import executors
from hushwave.studies.running.worker import Workers
from hushwave.studies.spec import read_study

BIN = Path(sys.executable).parent
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="signals and /proc")


def run_jobs(study, folder):
    result = run_plan(make_plan(*read_study(study)), folder, None, 1, False, None, resume=True)
    assert not result.errors
    return [(record.job, record.result) for record in result.records]


def held_processes(folder):
    """The job that is being held, and its parent."""
    return (folder / "held").exists() and [int(pid) for pid in (folder / "held").read_text().split()]


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except FileNotFoundError, ProcessLookupError:
        return True


def start(stack, folder, *command):
    process = stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
    stack.callback(process.kill)
    return process


def test_a_killed_study_leaves_no_process_and_repeats_no_finished_job(
    logged_study, tmp_path, wait_for, performed
):
    (tmp_path / "hold").touch()
    with ExitStack() as stack:
        study = start(stack, tmp_path, BIN / "hushwave", "study", logged_study, "-o", "out", "--workers", "1")
        child, _ = wait_for(lambda: held_processes(tmp_path))
        study.kill()
    wait_for(lambda: has_ended(child))

    resumed = run_jobs(logged_study, tmp_path / "out")
    assert [job.seed for job in performed] == [2, 3, 4]
    assert resumed == run_jobs(logged_study, tmp_path / "unbroken")


def test_a_cluster_gives_the_local_numbers_though_a_worker_is_killed(
    logged_study, tmp_path, wait_for, performed
):
    pytest.importorskip("distributed")
    # A model that goes to the workers as a file. They run elsewhere, and it is gone before they start.
    shipped = Path(hushwave.__file__).parent / "schemes" / "shipped" / "veil-2.safetensors"
    (tmp_path / "veil.safetensors").write_bytes(shipped.read_bytes())
    logged_study.write_text(f'{logged_study.read_text()}models.veil.load = "veil.safetensors"\n')
    local = run_jobs(logged_study, tmp_path / "local")
    plan = make_plan(*read_study(logged_study))
    for name in ("log", "veil.safetensors", "mine.py"):
        (tmp_path / name).unlink()
    (tmp_path / "hold").touch()

    contact, home = tmp_path / "scheduler.json", tmp_path / "cluster"
    home.mkdir()
    private = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    with ThreadPoolExecutor(1) as thread, ExitStack() as stack:
        start(stack, home, BIN / "dask", "scheduler", *private, "--port", "0", "--scheduler-file", contact)
        wait_for(lambda: contact.exists() and contact.read_text().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        worker = (
            BIN / "dask",
            "worker",
            address,
            *private,
            "--nthreads",
            "1",
            "--no-nanny",
            "--local-directory",
            ".",
        )
        workers = [start(stack, home, *worker).pid for _ in range(2)]
        running = thread.submit(run_plan, plan, tmp_path / "remote", address, None, False, None)

        child, parent = wait_for(lambda: held_processes(tmp_path))
        assert parent in workers
        time.sleep(1)  # A result that the worker has not yet handed over would rightly be computed again.
        os.kill(parent, signal.SIGKILL)
        remote = running.result(timeout=240)
        wait_for(lambda: has_ended(child))

    assert [(record.job, record.result) for record in remote.records] == local
    parents = [int(line.split()[1]) for line in (tmp_path / "log").read_text().splitlines()]
    assert len(parents) == 6
    assert set(parents) == set(workers)


def test_a_scheduler_that_dies_gives_one_message_and_no_traceback(logged_study, tmp_path, wait_for):
    pytest.importorskip("distributed")
    contact = tmp_path / "scheduler.json"
    private = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--port", "0"
    with ExitStack() as stack:
        scheduler = start(stack, tmp_path, BIN / "dask", "scheduler", *private, "--scheduler-file", contact)
        wait_for(lambda: contact.exists() and contact.read_text().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        command = BIN / "hushwave", "study", logged_study, "--scheduler", address
        study = stack.enter_context(
            subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
        )
        stack.callback(study.kill)
        assert any(line.startswith("waiting for a worker") for line in study.stderr)
        peers = {connection.raddr[:] for connection in psutil.Process(study.pid).net_connections()}
        assert peers == {("127.0.0.1", int(address.rpartition(":")[2]))}
        scheduler.kill()
        lines = study.stderr.read().splitlines()
        assert study.wait() == 1
    assert [line.partition(":")[0] for line in lines] == ["error", "hint"]
    assert "scheduler" in lines[0]


def test_a_cluster_worker_gives_each_run_its_own_processes():
    job = Job("probe", "", {}, 0)
    parcel = Parcel(b"import os; raise ValueError(os.getpid())", "source", "modem")
    errors = [executors._run_on_cluster(run_id, job, parcel).error for run_id in ("first", "first", "second")]
    executors._release_idle()
    first, again, second = (int(error.split()[-1]) for error in errors)
    assert first == again != second


def test_a_job_that_kills_its_process_is_an_error():
    workers = Workers()
    finished = workers.run(Job("probe", "", {}, 0), Parcel(b"import os; os._exit(7)", "source", "modem"))
    workers.close()
    assert finished.error == "its worker process died with status 7"


def test_a_job_finds_its_standard_input_at_its_end():
    workers, source = Workers(), b"import os, sys; os._exit(40 + len(sys.stdin.read()))"
    finished = workers.run(Job("probe", "", {}, 0), Parcel(source, "source", "modem"))
    workers.close()
    assert finished.error == "its worker process died with status 40"


def test_an_absent_scheduler_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(executors, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{not_listening.getsockname()[1]}"
        with pytest.raises(hushwave.HushwaveError, match="no Dask scheduler answers"), ExitStack() as stack:
            stack.enter_context(executors.dask_cluster(address, print))
