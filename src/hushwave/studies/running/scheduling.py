"""Running the jobs that are not finished yet, each as soon as its model exists."""

from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait

from hushwave.studies.jobs import Finished, Job, error_text
from hushwave.studies.parcels import Parcel
from hushwave.studies.running.executors import SchedulerLostError, Submit
from hushwave.studies.running.store import JobStore


def run_jobs(
    jobs: list[Job], parcels: dict[str, Parcel], store: JobStore, submit: Submit, at_once: int
) -> Iterator[tuple[Job, Finished]]:
    """Yield each job as it ends, after storing it. An error is not stored, so the next run tries again.

    Only ``at_once`` jobs are handed out at a time, since each holds its model in memory.
    """
    to_train = {job.id for job in jobs if job.kind == "train"}
    ready: deque[Job] = deque()
    waiting: dict[str, list[Job]] = defaultdict(list)
    for job in jobs:
        (waiting[job.model] if job.model in to_train else ready).append(job)
    running: dict[Future[Finished], Job] = {}
    while ready or running:
        while ready and len(running) < at_once:
            job = ready.popleft()
            parcel = None if job.kind == "train" else parcels.get(job.model) or store.model(job.model)
            running[submit(job, parcel)] = job
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            job = running.pop(future)
            finished, followers = store.put(job, _outcome(future)), waiting.pop(job.id, [])
            yield job, finished
            if finished.error is None:
                ready += followers
            else:
                yield from ((other, Finished(error="there is no model to measure")) for other in followers)


def _outcome(future: Future[Finished]) -> Finished:
    if isinstance(error := future.exception(), SchedulerLostError):
        raise error
    return future.result() if error is None else Finished(error=error_text(error))
