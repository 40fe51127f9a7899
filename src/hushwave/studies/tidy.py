"""A study's results as tidy tables: a row for each observation, and a column for each setting that varies."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from pydantic import TypeAdapter

from hushwave.measure.results import BerResult
from hushwave.studies.results import Record, StudyResult
from hushwave.training.history import History

Row = dict[str, Any]

_SWEEP = TypeAdapter(BerResult)


def tidy_tables(result: StudyResult) -> dict[str, list[Row]]:
    """By file name. A table that the study has no rows for is empty."""
    tables = {"jobs.csv": [_place(record) | _job(record) for record in result.records]}
    for name, (kind, rows) in _TABLES.items():
        records = [record for record in result.records if record.kind == kind and record.result]
        tables[name] = [row for r in records for row in _placed(r, rows(r.result))]
    return tables


def list_csv_files(kinds: Collection[str]) -> list[str]:
    """Return the names of the tables that have rows in a study whose jobs are of these ``kinds``."""
    return ["jobs.csv", *(name for name, (kind, _) in _TABLES.items() if kind in kinds)]


def _place(record: Record) -> Row:
    own = {f"{record.kind}.{name}": value for name, value in record.varied.items()}
    trained = {f"train.{name}": value for name, value in record.model_varied.items()}
    return {"table": record.table, "model": record.model, **trained, **own, "seed": record.seed}


def _placed(record: Record, rows: Iterable[Row]) -> Iterator[Row]:
    place = _place(record)
    # The place comes first, and wins over a row's own idea of its model's name.
    return (place | row | place for row in rows)


def _job(record: Record) -> Row:
    facts = {name: getattr(record, name) for name in ("kind", "status", "reason", "cpu_seconds", "job")}
    tested = {name: record.result.get(name) for name in ("bob_ber", "eve_ber")}
    return facts | tested | record.versions


def _attacks(audit: Row) -> Iterator[Row]:
    for question, judgement in audit["judgements"].items():
        shared = {"question": question, "verdict": judgement["verdict"], "effort": judgement["effort"]}
        for attack in judgement["attacks"]:
            yield shared | {"attack" if name == "name" else name: value for name, value in attack.items()}


def _information(leakage: Row) -> Iterator[Row]:
    return (row | {"security_gap_db": float(row["security_gap_db"])} for row in leakage["rows"])


def _searches(probe: Row) -> Iterator[Row]:
    yield {name: value for name, value in probe.items() if name not in ("edges", "shares")}


def _values(probe: Row) -> Iterator[Row]:
    for low, high, share in zip(probe["edges"], probe["edges"][1:], probe["shares"], strict=False):
        yield {"low": low, "high": high, "share": share}


_TABLES: dict[str, tuple[str, Callable[[Row], Iterable[Row]]]] = {
    "training.csv": ("train", lambda training: History(**training["history"]).rows()),
    "sweeps.csv": ("sweep", lambda sweep: _SWEEP.validate_python(sweep).rows()),
    "audits.csv": ("audit", _attacks),
    "leakages.csv": ("leakage", _information),
    "probes.csv": ("probe", _searches),
    "values.csv": ("probe", _values),
}
