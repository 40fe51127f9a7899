"""A study in a few words: what the seeds of each cell come to."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import median
from typing import Any

from hushwave.attacks.defaults import VERDICTS
from hushwave.report.page import Table
from hushwave.studies.results import Record, StudyResult

SPREAD = "A figure is the median over the seeds, with the least and the most in brackets."

_SNRS_SHOWN = 5


def rate_text(rate: float) -> str:
    """
    >>> rate_text(0), rate_text(0.00042), rate_text(0.4987)
    ('0', '4.2e-04', '0.499')
    """
    return "0" if rate == 0 else f"{rate:.1e}" if rate < 0.01 else f"{rate:.3f}"


def spread(rates: Iterable[float | None]) -> str:
    """
    >>> spread([0.1, 0.3, 0.2]), spread([0, 0]), spread([None])
    ('0.200 (0.100 to 0.300)', '0', '-')
    """
    known = [rate for rate in rates if rate is not None]
    if not known:
        return "-"
    low, middle, high = (rate_text(pick(known)) for pick in (min, median, max))
    return middle if low == high else f"{middle} ({low} to {high})"


def tally(words: Iterable[str]) -> str:
    """
    >>> tally(["leaks", "leaks"]), tally(["leaks", "proved", "leaks"])
    ('leaks', '2 leaks, 1 proved')
    """
    counts = Counter(words).most_common()
    return counts[0][0] if len(counts) == 1 else ", ".join(f"{n} {word}" for word, n in counts) or "-"


def curve(sweep: Record, receiver: str) -> dict[float, float]:
    """A receiver's bit error rate by SNR. It is empty if the sweep left her out."""
    return {point["snr_db"]: point["bits"]["rate"] for point in sweep.result[receiver] or ()}


def verdicts(audits: Sequence[Record], question: str) -> list[str]:
    judged = (audit.result["judgements"] for audit in audits)
    return [judgements[question]["verdict"] for judgements in judged if question in judgements]


def summarise_trainings(trainings: Sequence[Record]) -> str:
    """Return how many of ``trainings`` did not fail, and in how many Eve beat guessing."""
    done_count = sum(record.status == "done" for record in trainings)
    leak_count = sum(bool(record.leak) for record in trainings)
    leaks = f"; Eve reads message bits in {leak_count}" if leak_count else ""
    return f"{done_count} of {len(trainings)}{leaks}"


def summary_table(result: StudyResult) -> Table:
    """A row for each model. Its columns are those that the study measured."""
    models: dict[str, list[Record]] = defaultdict(list)
    for record in result.records:
        models[record.model_label].append(record)
    rows = [{"Model": label} | _model_summary(records) for label, records in models.items()]
    header = [name for name in rows[0] if any(row[name] != "-" for row in rows)]
    caption = (
        "Trained: the runs that did not fail. The error rates are at the highest SNR of the model's first "
        f"sweep, and the verdicts are those of its first audit. {SPREAD}"
    )
    return Table(header, [[row[name] for name in header] for row in rows], caption)


def sweep_table(series: dict[str, list[Record]]) -> Table:
    """Bob's and the trained Eve's bit error rates at a few SNRs."""
    snrs = sorted({snr for sweeps in series.values() for sweep in sweeps for snr in curve(sweep, "bob")})
    shown = sorted({snrs[round(step * (len(snrs) - 1) / (_SNRS_SHOWN - 1))] for step in range(_SNRS_SHOWN)})
    rows = [
        [
            label,
            receiver.title(),
            *(spread(curve(sweep, receiver).get(snr) for sweep in sweeps) for snr in shown),
        ]
        for label, sweeps in series.items()
        for receiver in ("bob", "eve")
        if sweeps[0].result[receiver]
    ]
    return Table(["Model", "Receiver", *(f"{snr:g} dB" for snr in shown)], rows, f"Bit error rates. {SPREAD}")


def median_rows(leakages: Sequence[Record]) -> list[dict[str, Any]]:
    """A row for each SNR. It is only a bound if that of any seed is."""
    rows = []
    for seeds in zip(*(leakage.result["rows"] for leakage in leakages), strict=True):
        bound = "exact" if all(row["bound"] == "exact" for row in seeds) else "lower"
        curves = ("leaked_bits", "bob_bits", "secrecy_bits")
        rows.append(
            seeds[0] | {name: median(row[name] for row in seeds) for name in curves} | {"bound": bound}
        )
    return rows


def leakage_table(series: dict[str, list[Record]]) -> Table:
    rows = []
    for label, leakages in series.items():
        last, bound = [leakage.result["rows"][-1] for leakage in leakages], median_rows(leakages)[0]["bound"]
        shares = (
            spread(row[name] / row["block_bits"] for row in last) for name in ("leaked_bits", "secrecy_bits")
        )
        rows.append([label, f"{last[0]['eve_snr_db']:g} dB", *shares, bound])
    caption = f"In bits for each bit of the message. Under a lower bound, Eve may learn more. {SPREAD}"
    return Table(["Model", "Eve's SNR", "Leaked", "Secrecy rate", "Bound"], rows, caption)


def _model_summary(records: list[Record]) -> dict[str, str]:
    trainings = [record for record in records if record.kind == "train"]
    sweeps, audits = _first_cell(records, "sweep"), _first_cell(records, "audit")
    row = {
        "Trained": summarise_trainings(trainings) if trainings else "-",
        "Bits a symbol": f"{sweeps[0].result['bits_per_symbol']:.3g}" if sweeps else "-",
        "Measured on": f"{sweeps[0].result['channel']}, {max(curve(sweeps[0], 'bob')):g} dB"
        if sweeps
        else "-",
    }
    for receiver in ("bob", "eve"):
        curves = [curve(sweep, receiver) for sweep in sweeps]
        row[f"{receiver.title()}'s BER"] = spread(rates[max(rates)] for rates in curves if rates)
    return row | {question: tally(verdicts(audits, question)) for question in VERDICTS}


def _first_cell(records: list[Record], kind: str) -> list[Record]:
    measured = [record for record in records if record.kind == kind and record.result]
    return [r for r in measured if (r.table, r.label) == (measured[0].table, measured[0].label)]
