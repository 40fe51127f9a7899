"""Where jobs run: on this machine, or on the workers of a Dask scheduler."""

import asyncio
import logging
import secrets
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress

from hushwave.errors import HushwaveError, UsageError
from hushwave.studies.jobs import Finished, Job
from hushwave.studies.parcels import Parcel
from hushwave.studies.running.worker import Workers

Submit = Callable[[Job, Parcel | None], Future[Finished]]

_CONNECT_SECONDS = 10

# Used only inside a Dask worker. Each run has its own processes, since they keep users' modules imported.
_CLUSTER_WORKERS: dict[str, Workers] = defaultdict(Workers)


class SchedulerLostError(HushwaveError):
    """The Dask scheduler is gone. That ends the study, and is not the error of one job."""


@contextmanager
def local_processes(count: int) -> Iterator[Submit]:
    workers, threads = Workers(), ThreadPoolExecutor(count)
    try:
        yield lambda job, parcel: threads.submit(workers.run, job, parcel)
    finally:
        workers.close()
        threads.shutdown(cancel_futures=True)


@contextmanager
def dask_cluster(address: str, say: Callable[[str], None]) -> Iterator[Submit]:
    """The scheduler gives the jobs of a worker that dies to another."""
    try:
        from distributed import Client
        from distributed.utils import silence_logging_cmgr
    except ImportError:
        raise UsageError("a scheduler needs Dask", hint="pip install 'dask[distributed]'") from None
    try:
        client = Client(address.strip(), timeout=_CONNECT_SECONDS, set_as_default=False)
    except (ValueError, TypeError) as error:
        raise UsageError(
            f"{address!r} is not a scheduler's address: {error}", "write tcp://HOST:PORT"
        ) from None
    except OSError:
        raise HushwaveError(f"no Dask scheduler answers at {address}", "start one: dask scheduler") from None
    run_id, loop = secrets.token_hex(8), client.loop.asyncio_loop  # type: ignore[union-attr]

    @contextmanager
    def report_lost_scheduler() -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise SchedulerLostError(
                f"the connection to the scheduler at {address} was lost",
                hint="run the same command to carry on, with --resume if the study has your own code",
            ) from None

    async def get_result(task: Awaitable[Finished]) -> Finished:
        with report_lost_scheduler():
            return await task

    def submit(job: Job, parcel: Parcel | None) -> Future[Finished]:
        with report_lost_scheduler():
            task = client.submit(_run_on_cluster, run_id, job, parcel, pure=False)
        # Not Dask's executor, whose future never completes if the scheduler dies while a result is fetched.
        return asyncio.run_coroutine_threadsafe(get_result(task), loop)

    # Dask logs a traceback for each failed attempt to reconnect.
    with silence_logging_cmgr(logging.CRITICAL), client:
        with report_lost_scheduler():
            worker_threads = client.nthreads()
        if not worker_threads:
            say(f"waiting for a worker to join {address}")
        yield submit
        with suppress(OSError, RuntimeError):  # Every result is stored, so the scheduler is not needed.
            client.run(_release_idle, on_error="ignore")


def _run_on_cluster(run_id: str, job: Job, parcel: Parcel | None) -> Finished:
    if run_id not in _CLUSTER_WORKERS:
        _release_idle()  # A run that was interrupted left its processes.
    return _CLUSTER_WORKERS[run_id].run(job, parcel)


def _release_idle() -> None:
    for workers in list(_CLUSTER_WORKERS.values()):
        workers.release_idle()
