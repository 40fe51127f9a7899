"""Jobs run in child processes of one thread each, here and on a cluster, so the numbers are the same."""

import os
import pickle
import queue
import subprocess
import threading
from typing import IO, Any

from hushwave import foreign
from hushwave.studies.jobs import Finished, Job, perform
from hushwave.studies.parcels import Parcel
from hushwave.worker_process import start_worker, stop_worker


class Workers:
    """Children that are started as they are needed, and kept for further jobs. Any thread may call `run`."""

    def __init__(self) -> None:
        self._idle: list[subprocess.Popen[bytes]] = []
        self._busy: set[subprocess.Popen[bytes]] = set()
        self._lock = threading.Lock()
        self._closed = False

    def run(self, job: Job, parcel: Parcel | None) -> Finished:
        with self._lock:
            if self._closed:
                return Finished(error="the study was stopped")
            child = self._idle.pop() if self._idle else start_worker(__name__)
            self._busy.add(child)
        assert child.stdin
        assert child.stdout
        try:
            _send((job, parcel), child.stdin)
            finished: Finished = pickle.load(child.stdout)
        except EOFError, OSError, pickle.UnpicklingError:
            finished = Finished(error=f"its worker process died with status {stop_worker(child)}")
        with self._lock:
            self._busy.remove(child)
            if child.poll() is None and not self._closed:
                self._idle.append(child)
            else:
                stop_worker(child)
        return finished

    def release_idle(self) -> None:
        with self._lock:
            while self._idle:
                stop_worker(self._idle.pop())

    def close(self) -> None:
        """End every child now. The jobs in progress come back as errors."""
        with self._lock:
            self._closed = True
            for child in self._busy:
                child.kill()
        self.release_idle()


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _serve() -> None:
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # A user's modem may print, and that must not end up among the answers.
    os.dup2(2, 1)
    # On Windows, loading SciPy queries the standard input, and would wait for the read in `listen` to end.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    foreign.reloads_edited_helpers = False
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        # The pipe closes however the parent ends, so no child outlives it, even in the middle of a job.
        try:
            while True:
                inbox.put(pickle.load(requests))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        _send(perform(*inbox.get()), answers)


if __name__ == "__main__":
    _serve()
