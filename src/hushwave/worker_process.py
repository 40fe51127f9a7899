"""Child processes that run one of Hushwave's modules on one thread, with pipes for requests and responses.

They are started as ``python -m``, not by ``multiprocessing``, which would run the caller's script again,
could not set the thread count before NumPy loads, and is not allowed inside a Dask worker.
"""

import os
import subprocess
import sys
from contextlib import suppress

_THREAD_VARIABLES = ("HUSHWAVE_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def start_worker(module_name: str, stderr: int | None = None) -> subprocess.Popen[bytes]:
    """Run ``module_name`` with this process's import path. ``stderr`` is as for `subprocess.Popen`."""
    python_path = os.pathsep.join(map(str, sys.path))
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module_name],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env=os.environ | dict.fromkeys(_THREAD_VARIABLES, "1") | {"PYTHONPATH": python_path},
        # In a separate session or group, Ctrl-C reaches only the parent, which decides what to stop.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def stop_worker(process: subprocess.Popen[bytes]) -> int:
    """Kill ``process`` unless it has ended, close its pipes, and return its exit status."""
    with suppress(OSError), process:
        process.kill()
    return process.wait()
