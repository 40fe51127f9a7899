"""The report of any study, and the figures in it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice

from matplotlib.figure import Figure

from hushwave.report.leakage import leakage_figure
from hushwave.report.page import Part, Plot, Section, Table
from hushwave.report.study import curves_figure, loss_figure, values_figure
from hushwave.studies.jobs import Kind
from hushwave.studies.results import Record, StudyResult
from hushwave.studies.summary import (
    SPREAD,
    curve,
    leakage_table,
    median_rows,
    spread,
    summarise_trainings,
    summary_table,
    sweep_table,
    tally,
    verdicts,
)

Series = dict[str, list[Record]]

# More would not be legible, and the CSV files hold them all.
MOST_PLOTTED = 12
CURVES_CAPTION = (
    "Bold lines are medians, and faint ones single seeds. Bob's line ends where he made no errors. "
    "Eve was trained afresh against each finished model."
)


@dataclass(frozen=True)
class NamedPlot(Plot):
    """A plot that is also saved, as ``figures/NAME.png`` and ``figures/NAME.pdf``."""

    name: str


def study_sections(result: StudyResult) -> list[Section]:
    notes = [f"{name}: {table['note']}" for name, table in result.study["models"].items() if "note" in table]
    sections = [Section("Summary", [*filter(None, [result.study["note"]]), summary_table(result), *notes])]
    if trainings := result.series("train"):
        sections.append(Section("Training", [losses_plot(trainings, "training"), training_table(trainings)]))
    for kind, parts in _MEASUREMENTS.items():
        for name, table in result.study.get(f"{kind}s", {}).items():
            if series := result.series(kind, name):
                note = [str(table["note"])] if "note" in table else []
                sections.append(Section(f"{kind.title()}: {name}", [*note, *parts(series, f"{kind}-{name}")]))
    return [*sections, jobs_section(result)]


def list_figure_names(tables: Iterable[tuple[str, str]]) -> set[str]:
    """Return `study_sections`' names for the plots of ``tables``, each a job kind and a name."""
    return {"training" if kind == "train" else f"{kind}-{table}" for kind, table in tables if kind != "audit"}


def named_plots(sections: Iterable[Section]) -> list[NamedPlot]:
    return [part for section in sections for part in section.parts if isinstance(part, NamedPlot)]


def losses_plot(series: Series, name: str) -> NamedPlot:
    def draw(shown: Series) -> Figure:
        return loss_figure({label: [r.result["history"] for r in runs] for label, runs in shown.items()})

    return _plot(draw, series, "Each side's loss in training, with a line for each seed.", name)


def curves_plot(series: Series, name: str) -> NamedPlot:
    def receivers(sweeps: list[Record]) -> Mapping[str, list[dict[float, float]]]:
        measured = [receiver for receiver in ("bob", "eve", "untrained_eve") if sweeps[0].result[receiver]]
        return {receiver: [curve(sweep, receiver) for sweep in sweeps] for receiver in measured}

    def draw(shown: Series) -> Figure:
        return curves_figure({label: receivers(sweeps) for label, sweeps in shown.items()})

    return _plot(draw, series, CURVES_CAPTION, name)


def values_plot(series: Series, name: str) -> NamedPlot:
    def draw(shown: Series) -> Figure:
        return values_figure({label: [r.result for r in probes] for label, probes in shown.items()})

    return _plot(draw, series, "The values sent, at a mean symbol power of 1. The seeds are overlaid.", name)


def leakage_plot(series: Series, name: str) -> NamedPlot:
    def draw(shown: Series) -> Figure:
        return leakage_figure({label: median_rows(records) for label, records in shown.items()})

    return _plot(draw, series, "Information against Eve's SNR: medians over the seeds.", name)


def training_table(series: Series) -> Table:
    rows = [
        [
            label,
            summarise_trainings(runs),
            *(spread(run.result[name] for run in runs) for name in ("bob_ber", "eve_ber")),
        ]
        for label, runs in series.items()
    ]
    caption = f"On unseen keys, over the training channel. This Eve is the one who played the game. {SPREAD}"
    return Table(["Model", "Trained", "Bob's BER", "Eve's BER"], rows, caption)


def audit_table(series: Series) -> Table:
    rows = []
    for label, audits in series.items():
        for question, first in audits[0].result["judgements"].items():
            rows.append(
                [label, question, tally(verdicts(audits, question)), first["effort"], first["reason"]]
            )
    return Table(
        ["Model", "Question", "Verdict", "Effort", "Why"], rows, "Effort and reason are the first seed's."
    )


def search_table(series: Series) -> Table:
    rows = [
        [
            label,
            probes[0].result["key_bits"],
            f"{max(probe.result['keys_tried'] for probe in probes):,}",
            spread(probe.result["search_ber"] for probe in probes),
        ]
        for label, probes in series.items()
    ]
    caption = f"A search for the key, one bit at a time, from a few known blocks. {SPREAD}"
    return Table(["Model", "Key bits", "Keys tried, at most", "BER with the key found"], rows, caption)


def jobs_section(result: StudyResult) -> Section:
    """Every failure, and then every seed of every cell."""
    versions = dict.fromkeys(f"{name} {v}" for r in result.records for name, v in r.versions.items())
    parts: list[Part] = [
        f"The jobs took {result.cpu_seconds / 60:.1f} minutes of CPU time, with {', '.join(versions)}. "
        "results.json holds every setting and result."
    ]
    if result.failures:
        rows = [[r.kind, r.table, r.label, r.seed, r.status, r.reason] for r in result.failures]
        caption = "A training that failed is still measured, and counts in every table and figure."
        parts.append(Table(["Job", "Table", "Model", "Seed", "Status", "Why"], rows, caption))
    cells: dict[tuple[str, str, str], dict[str, list[str]]] = {}
    for r in result.records:
        cells.setdefault((r.kind, r.table, r.label), {}).setdefault(r.status, []).append(str(r.seed))
    seeds = [
        [*cell, *(", ".join(by_status.get(status, "-")) for status in ("done", "failed", "error"))]
        for cell, by_status in cells.items()
    ]
    parts.append(Table(["Job", "Table", "Model", "Seeds done", "Failed", "In error"], seeds))
    return Section("Jobs and failures", parts)


def _plot(draw: Callable[[Series], Figure], series: Series, caption: str, name: str) -> NamedPlot:
    if len(series) > MOST_PLOTTED:
        caption += f" These are the first {MOST_PLOTTED} of {len(series)}; the CSV files have them all."
    return NamedPlot(draw(dict(islice(series.items(), MOST_PLOTTED))), caption, name)


_MEASUREMENTS: dict[Kind, Callable[[Series, str], list[Part]]] = {
    "sweep": lambda series, name: [curves_plot(series, name), sweep_table(series)],
    "audit": lambda series, name: [audit_table(series)],
    "leakage": lambda series, name: [leakage_plot(series, name), leakage_table(series)],
    "probe": lambda series, name: [values_plot(series, name), search_table(series)],
}
