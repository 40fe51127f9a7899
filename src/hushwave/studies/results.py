"""What a study found. This is the content of ``results.json``, which later releases must still open."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import TypeAdapter, ValidationError

from hushwave.arguments import checked_arguments
from hushwave.errors import HushwaveError, UsageError, unknown_name
from hushwave.files import PathLike
from hushwave.results import Tabular
from hushwave.studies.jobs import Kind
from hushwave.units import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Record", "StudyResult"]

FORMAT_VERSION = 1
RESULTS_FILE = "results.json"


@dataclass(frozen=True)
class Record:
    """One cell of the grid, for one seed.

    A training that ran to its end and fell short has ``failed``. It has a result, and its model is measured
    like any other. After an ``error`` there is no result.

    Examples:
        >>> Record("train", "a", "a", {"levels": 3}, {}, 0, {}, "", "done", None, {}, 1.5, {}).label
        'a, levels=3'
    """

    kind: Kind
    table: str
    model: str
    model_varied: dict[str, Any]
    varied: dict[str, Any]
    seed: int
    settings: dict[str, Any]
    job: str
    status: Literal["done", "failed", "error"]
    reason: str | None
    versions: dict[str, str]
    cpu_seconds: float
    result: dict[str, Any] = field(repr=False)

    @property
    def leak(self) -> str | None:
        """For a training, its `Trained.leak`: a sentence if Eve beat guessing, or else None."""
        return self.result.get("leak")

    @property
    def model_label(self) -> str:
        return _label(self.model, self.model_varied.items())

    @property
    def label(self) -> str:
        """The same for all seeds of a cell, and different for any other cell of its table."""
        own = [(f"tested {k}" if k in self.model_varied else k, v) for k, v in self.varied.items()]
        return _label(self.model, [*self.model_varied.items(), *own])


@dataclass(frozen=True)
class StudyResult(Tabular):
    """What a study found.

    Attributes:
        study: The study file as it was read.
        records: One for each job, in the order of the file's tables and seeds.
        version: Of the Hushwave that ran it.

    Examples:
        >>> StudyResult({"title": "Levels"}, [], "0.1.0")
        <StudyResult: Levels, 0 jobs>
    """

    study: dict[str, Any] = field(repr=False)
    records: list[Record] = field(repr=False)
    version: str
    format: int = FORMAT_VERSION

    @property
    def failures(self) -> list[Record]:
        return [record for record in self.records if record.status != "done"]

    @property
    def errors(self) -> list[Record]:
        return [record for record in self.records if record.status == "error"]

    @property
    def cpu_seconds(self) -> float:
        """Of all the jobs, in this run or an earlier one. A job that cells share counts once."""
        return sum({record.job: record.cpu_seconds for record in self.records}.values())

    def series(self, kind: Kind, table: str | None = None) -> dict[str, list[Record]]:
        """The records that have a result, by label: one for each seed."""
        groups = defaultdict(list)
        for record in self.records:
            if record.kind == kind and table in (None, record.table) and record.result:
                groups[record.label].append(record)
        return dict(groups)

    def rows(self, table: str | None = None) -> list[dict[str, Any]]:
        """One of the tidy tables that the study wrote as CSV.

        Args:
            table: Its file's name without the ending, such as ``"jobs"``. The default is ``"sweeps"``, or
                ``"jobs"`` for a study without any.
        """
        from hushwave.studies.tidy import tidy_tables

        tables = {name.removesuffix(".csv"): rows for name, rows in tidy_tables(self).items()}
        if table is not None and table not in tables:
            raise unknown_name("table", table, tables)
        return tables[table] if table else tables["sweeps"] or tables["jobs"]

    def plot(self, name: str | None = None, width: float | None = None) -> "Figure":
        """One of the figures of the report.

        Args:
            name: That of its file in ``figures/``, such as ``"training"`` or ``"sweep-curves"``. The default
                is the first measurement's, or else the training's.
            width: In inches, for a column of a paper.
        """
        from hushwave.report.figures import for_paper
        from hushwave.studies.sections import named_plots, study_sections

        plots = {plot.name: plot.figure for plot in named_plots(study_sections(self))}
        if not plots:
            raise UsageError("this study has nothing to draw")
        if name is not None and name not in plots:
            raise unknown_name("figure", name, plots)
        return for_paper(plots[name or min(plots, key=lambda first: first == "training")], width)

    def _headline(self) -> str:
        short = f", of which {len(self.failures)} failed or ended in an error" if self.failures else ""
        leak_count = sum(bool(record.leak) for record in self.records)
        leaks = f"; Eve reads message bits after {counted(leak_count, 'training')}" if leak_count else ""
        return f"{self.study['title']}, {counted(len(self.records), 'job')}{short}{leaks}"

    def _shown_rows(self) -> list[dict[str, Any]]:
        from hushwave.studies.summary import summary_table

        table = summary_table(self)
        return [dict(zip(table.header, row, strict=True)) for row in table.rows]

    def to_json(self) -> bytes:
        return TypeAdapter(StudyResult).dump_json(self)

    @classmethod
    @checked_arguments
    def read(cls, path: PathLike) -> Self:
        """Open a study's results again.

        Args:
            path: The study's folder, or its ``results.json``.
        """
        file = Path(path, RESULTS_FILE) if Path(path).is_dir() else Path(path)
        try:
            stored = json.loads(file.read_bytes())
            if stored["format"] != FORMAT_VERSION:
                raise HushwaveError(
                    f"{file} has study format {stored['format']!r}, which this Hushwave cannot read",
                    hint="upgrade Hushwave",
                )
            return TypeAdapter(cls).validate_python(stored)
        except ValidationError, ValueError, KeyError, TypeError:
            raise HushwaveError(f"{file} is damaged, or is not the result of a study") from None


def _label(name: str, settings: Iterable[tuple[str, Any]]) -> str:
    return ", ".join([name, *(f"{key}={value}" for key, value in settings)])
