"""``hushwave study``."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hushwave.cli.options import Force
from hushwave.cli.output import note, print_table
from hushwave.errors import HushwaveError, UsageError
from hushwave.progress import Progress

if TYPE_CHECKING:
    from hushwave.report.page import Table
    from hushwave.studies.results import StudyResult

Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run the jobs on this Dask scheduler's workers.")
]
WorkerCount = Annotated[
    int | None, typer.Option(metavar="N", help="Local worker processes. The default is one for each core.")
]


def study(
    file: Annotated[
        str, typer.Argument(metavar="FILE.toml", help="A study file, or 'rivals' or 'hardware'.")
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="DIR", help="The folder for the results. Default: FILE-results."
        ),
    ] = None,
    scheduler: Scheduler = None,
    workers: WorkerCount = None,
    force: Force = False,
    resume: Annotated[
        bool,
        typer.Option("--resume", help="Keep the stored jobs of your Python code, unless its files changed."),
    ] = False,
) -> None:
    """Run a grid of trainings, sweeps and audits. After a stop, the same command resumes."""
    from hushwave.studies.runner import study as run_study
    from hushwave.studies.summary import summary_table

    folder = output or Path(f"{Path(file).stem}-results")
    if file.strip().lower() == "hardware" and not Path(file).is_file():
        if scheduler is not None or workers is not None or resume:
            raise UsageError(
                "the hardware study is one job, so it takes no --scheduler, --workers or --resume"
            )
        _hardware(folder, force)
        return
    with job_log(has_resume_option=True) as progress:
        result = run_study(
            file, folder, scheduler=scheduler, workers=workers, force=force, resume=resume, progress=progress
        )
    finish(result, summary_table(result), folder)


def _hardware(folder: Path, force: bool) -> None:
    from hushwave.studies.hardware.run import hardware_study
    from hushwave.studies.outputs import REPORT_FILE

    table = hardware_study(folder, force, lambda fraction, text: note(text))
    print_table(table.header, table.rows, left=(0, 2, 5))
    note(f"wrote {folder / REPORT_FILE}")


@contextmanager
def job_log(has_resume_option: bool = False) -> Iterator[Progress]:
    """A line for each job and no bar, since a study often runs for hours with stderr in a file."""
    try:
        yield lambda fraction, text: note(text)
    except KeyboardInterrupt:
        advice = ", with --resume if the study has your own code" * has_resume_option
        note(f"stopped; run the same command to carry on{advice}")
        raise


def finish(result: StudyResult, table: Table, folder: Path) -> None:
    from hushwave.studies.outputs import REPORT_FILE

    print_table(table.header, table.rows, left=range(len(table.header)))
    for record in result.failures:
        note(f"{record.status}: {record.kind} {record.label}, seed {record.seed}: {record.reason}")
    note(f"wrote {folder / REPORT_FILE}; the jobs took {result.cpu_seconds / 60:.1f} minutes of CPU time")
    if result.errors:
        raise HushwaveError(
            f"{len(result.errors)} of {len(result.records)} jobs ended in an error",
            hint="the same command tries those again",
        )
