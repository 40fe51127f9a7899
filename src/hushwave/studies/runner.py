"""`study`: plan the grid, run what is not finished, and write the tables, the figures and the report."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hushwave import __version__, files
from hushwave.arguments import checked_arguments
from hushwave.errors import UsageError
from hushwave.files import PathLike
from hushwave.parallel import thread_count
from hushwave.progress import Progress, shown
from hushwave.studies.jobs import Finished
from hushwave.studies.outputs import check_folder, write_outputs
from hushwave.studies.plan import Cell, Plan, make_plan
from hushwave.studies.results import Record, StudyResult
from hushwave.studies.running.executors import dask_cluster, local_processes
from hushwave.studies.running.scheduling import run_jobs
from hushwave.studies.running.store import JobStore
from hushwave.studies.sections import study_sections
from hushwave.studies.spec import read_study

MAX_WORKERS = 1024

__all__ = ["study"]


@files.job
@checked_arguments
def study(
    source: PathLike | Mapping[str, Any],
    folder: PathLike,
    *,
    scheduler: str | None = None,
    workers: int | None = None,
    force: bool = False,
    resume: bool = False,
    progress: Progress | None = None,
) -> StudyResult:
    """Run a grid of trainings, sweeps and audits. A job that goes wrong is listed in the result, not raised.

    Args:
        source: A TOML file, the name of a shipped study, or the tables themselves.
        folder: Takes the results. A job that it holds is not run again, unless it runs code of yours.
        scheduler: The address of a Dask scheduler. The default is processes on this machine.
        workers: How many of those processes. The default is one for each core.
        force: Replace a report in ``folder`` that holds results which this study does not. A file that no
            study wrote is never replaced.
        resume: Keep the stored jobs that ran code of yours too, unless a file that it read has changed.
        progress: Called with the fraction of the jobs done, and a line of text.

    Examples:
        >>> grid = {"models": {"qam": {"load": "qam-2"}}, "sweeps": {"awgn": {"snr": "0:8:4"}}}
        >>> study(grid, "qam-results")  # doctest: +SKIP
        <StudyResult: Study, 1 job>
    """
    plan = make_plan(*read_study(source))
    with shown(progress) as report:
        result = run_plan(plan, Path(folder), scheduler, workers, force, report, resume)
    write_outputs(Path(folder), plan, result, study_sections(result))
    return result


def run_plan(
    plan: Plan,
    folder: Path,
    scheduler: str | None,
    workers: int | None,
    force: bool,
    progress: Progress | None,
    resume: bool = False,
) -> StudyResult:
    if workers is not None and scheduler is not None:
        raise UsageError("a cluster has its own workers, so give either a scheduler or a number of workers")
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise UsageError(f"the number of workers must be from 1 to {MAX_WORKERS}, not {workers}")
    check_folder(folder, plan, force)
    store, cells = JobStore(folder, plan.base_directory), {cell.job.id: cell for cell in reversed(plan.cells)}
    finished, rerun_reason = _reusable(plan, store), None
    if any(cell.job.runs_users_code for cell in plan.cells):
        if not resume:
            rerun_reason = "it may have changed and --resume was not given"
        elif changed_input := store.find_changed_input():
            rerun_reason = f"{changed_input} has changed"
    stored_count = len(finished)
    if rerun_reason:
        store.start_generation()
        finished = _reusable(plan, store)
    left = sorted((c.job for c in reversed(cells.values()) if c.job.id not in finished), key=lambda j: j.seed)

    def say(text: str) -> None:
        if progress:
            progress(len(finished) / len(cells), text)

    say(f"{len(finished)} of {len(cells)} jobs already finished")
    if len(finished) < stored_count:
        say(f"those with your own code run again, since {rerun_reason}")
    if left:
        count = workers or thread_count()
        with local_processes(count) if scheduler is None else dask_cluster(scheduler, say) as submit:
            at_once = count if scheduler is None else MAX_WORKERS
            for job, outcome in run_jobs(left, plan.parcels, store, submit, at_once):
                finished[job.id] = outcome
                record = _record(cells[job.id], outcome)
                what = f"{job.kind} {record.label}, seed {job.seed}"
                status = ", ".join(filter(None, [record.status, record.leak]))
                say(f"{len(finished)}/{len(cells)} {what}: {status}")
    records = [_record(cell, finished[cell.job.id]) for cell in plan.cells]
    return StudyResult(plan.study.model_dump(), records, __version__)


def _reusable(plan: Plan, store: JobStore) -> dict[str, Finished]:
    """The stored jobs that would surely give the same again. A plan lists its trainings first."""
    finished: dict[str, Finished] = {}
    for name, job in {cell.job.id: cell.job for cell in plan.cells}.items():
        has_model = job.training in (None, name) or job.training in finished
        if has_model and (found := store.get(job)):
            finished[name] = found
    return finished


def _record(cell: Cell, finished: Finished) -> Record:
    job, result = cell.job, finished.result or {}
    failure = result.get("failure")
    return Record(
        kind=job.kind,
        table=cell.table,
        model=cell.model,
        model_varied=cell.model_varied,
        varied=cell.varied,
        seed=job.seed,
        settings=job.settings,
        job=job.id,
        status="error" if finished.error else "failed" if failure else "done",
        reason=finished.error or failure or result.get("leak"),
        versions=finished.versions,
        cpu_seconds=finished.cpu_seconds,
        result=result,
    )
