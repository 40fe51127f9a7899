"""What a study writes in its directory: JSON, CSV, figures and the report.

A manifest lists those files with their digests. A file that does not match it is the user's, and is neither
replaced nor deleted.
"""

import json
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from hushwave import __version__
from hushwave.dependencies import compute_digest, compute_file_digest
from hushwave.errors import HushwaveError, UsageError
from hushwave.files import check_writable, check_writable_folder, write_bytes
from hushwave.measure.results import csv_text
from hushwave.report.figures import render
from hushwave.report.page import Section, render_report
from hushwave.studies.plan import Plan
from hushwave.studies.results import RESULTS_FILE, StudyResult
from hushwave.studies.running.store import JOBS_DIRECTORY
from hushwave.studies.sections import list_figure_names, named_plots
from hushwave.studies.tidy import list_csv_files, tidy_tables
from hushwave.units import counted

REPORT_FILE = "report.html"
FIGURES_FOLDER = "figures"
_FIGURE_FORMATS = ("png", "pdf")
_MANIFEST_FILE = f"{JOBS_DIRECTORY}/outputs.json"


def check_folder(folder: Path, plan: Plan, force: bool) -> None:
    """Refuse a folder that cannot be written, or in which this study would write over something else.

    The same study, or one that adds to it, writes all that the folder held again, and so loses nothing.
    """
    for directory in (folder, folder / FIGURES_FOLDER, folder / JOBS_DIRECTORY):
        check_writable_folder(directory)
    names = _list_outputs([(cell.job.kind, cell.table) for cell in plan.cells], plan.figure_names)
    _check_replaceable(folder, names, _find_written_files(folder, plan))
    if force or not (earlier := _read_result(folder)):
        return
    hint = "choose another folder, or pass --force"
    if earlier.version != __version__:
        raise UsageError(
            f"{folder} was written by Hushwave {earlier.version:.20}, so its jobs would run again", hint
        )
    before = {record.job for record in earlier.records if record.result}
    if dropped := len(before - {cell.job.id for cell in plan.cells}):
        raise UsageError(
            f"{folder} reports on {counted(dropped, 'job')} that this study does not have",
            f"{hint}; the finished jobs are kept either way",
        )


def write_outputs(folder: Path, plan: Plan, result: StudyResult, sections: Sequence[Section]) -> None:
    """Write this study's files, and delete those of an earlier study that would pass for this one's."""
    contents = {RESULTS_FILE: result.to_json()}
    contents |= {name: csv_text(rows).encode() for name, rows in tidy_tables(result).items() if rows}
    for plot in named_plots(sections):
        for extension in _FIGURE_FORMATS:
            contents[f"{FIGURES_FOLDER}/{plot.name}.{extension}"] = render(plot.figure, extension)
    contents[REPORT_FILE] = render_report(result.study["title"], sections)

    written_files = _find_written_files(folder, plan)
    _check_replaceable(folder, contents, written_files)
    # The manifest is written first and lists both versions, so that it is true after a kill at any point.
    entries = [
        *written_files.items(),
        *((name, compute_digest(content)) for name, content in contents.items()),
    ]
    (folder / JOBS_DIRECTORY).mkdir(parents=True, exist_ok=True)
    write_bytes(folder / _MANIFEST_FILE, json.dumps(entries).encode(), force=True, own=True)
    for name in written_files.keys() - contents.keys():
        (folder / name).unlink()
    for name, content in contents.items():
        (folder / name).parent.mkdir(exist_ok=True)
        write_bytes(folder / name, content, force=True, own=True)


def _list_outputs(tables: Collection[tuple[str, str]], figure_names: Collection[str]) -> list[str]:
    """Return the relative paths of the outputs for ``tables``, which are pairs of a job kind and a name."""
    stems = sorted(figure_names or list_figure_names(tables))
    figures = [f"{FIGURES_FOLDER}/{stem}.{extension}" for stem in stems for extension in _FIGURE_FORMATS]
    return [RESULTS_FILE, REPORT_FILE, *list_csv_files({kind for kind, _ in tables}), *figures]


def _check_replaceable(folder: Path, names: Iterable[str], written_files: Collection[str]) -> None:
    for name in names:
        if (path := folder / name).exists(follow_symlinks=False):
            check_writable(path, force=True, own=True)
            if name not in written_files:
                raise UsageError(
                    f"{path} already exists, and is not as a study wrote it",
                    hint="move or delete that file, or choose another folder",
                )


def _find_written_files(folder: Path, plan: Plan) -> dict[str, str]:
    """Return the digest, by relative path, of each file in ``folder`` that is still as a study wrote it."""
    # A manifest that came from elsewhere must not lead to files outside the directory.
    present = {
        path.relative_to(folder).as_posix()
        for path in (*folder.glob("*"), *folder.glob(f"{FIGURES_FOLDER}/*"))
    }
    with suppress(FileNotFoundError, ValueError, TypeError):
        entries = json.loads((folder / _MANIFEST_FILE).read_bytes())
        return {
            name: digest
            for name, digest in entries
            if name in present and compute_file_digest(folder / name) == digest
        }
    # Without a manifest, as from Hushwave 0.2.0, results.json says which files were written.
    if not (earlier := _read_result(folder)):
        return {}
    names = _list_outputs([(r.kind, r.table) for r in earlier.records if r.result], plan.figure_names)
    return {
        name: digest
        for name in names
        if (digest := compute_file_digest(folder / name))
        and (not name.endswith(".csv") or (folder / name).read_bytes().startswith(b"table,model,"))
    }


def _read_result(folder: Path) -> StudyResult | None:
    try:
        return StudyResult.read(folder / RESULTS_FILE)
    except FileNotFoundError, IsADirectoryError, HushwaveError:
        return None
