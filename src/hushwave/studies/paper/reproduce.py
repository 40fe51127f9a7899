"""`reproduce`: the shipped study of the paper's experiments, and a report in the paper's order."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from hushwave.files import PathLike
from hushwave.progress import Progress
from hushwave.report.page import Part, Section
from hushwave.report.study import effect_figure
from hushwave.studies import sections
from hushwave.studies.outputs import write_outputs
from hushwave.studies.paper import claims
from hushwave.studies.paper.claims import CHANNELS, LOSSY_SNR_DB, RECIPES, TRAINING_SNR_DB, Claim
from hushwave.studies.plan import make_plan
from hushwave.studies.results import StudyResult
from hushwave.studies.runner import run_plan
from hushwave.studies.sections import NamedPlot
from hushwave.studies.spec import SHIPPED_FOLDER, StudyFile, read_study
from hushwave.studies.summary import curve, sweep_table

_FIGURE_NAMES = frozenset(
    ["losses", "curves-paper", "curves-tuned", "effect-of-levels", "effect-of-keys", "values"]
)
_FULL_NOTE = (
    "This is the published schedule: 4,000 to 8,000 epochs of 8,000 blocks, at a learning rate of 0.001."
)
_RECIPES_NOTE = (
    "The recipe 'paper' is the published one. 'tuned' trains the same network from a paired start, by a "
    "search over many starts, and takes a fresh key for each block."
)


def reproduce(
    folder: PathLike,
    *,
    full: bool = False,
    scheduler: str | None = None,
    workers: int | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> tuple[StudyResult, list[Claim]]:
    """Run the paper's experiments, on the published schedule if ``full``. The rest is as for `study`."""
    plan = replace(make_plan(experiments(full), SHIPPED_FOLDER), figure_names=_FIGURE_NAMES)
    result = run_plan(plan, Path(folder), scheduler, workers, force, progress)
    judged = claims.judge_claims(result)
    write_outputs(Path(folder), plan, result, _sections(result, judged))
    return result, judged


def experiments(full: bool) -> StudyFile:
    short, _ = read_study(SHIPPED_FOLDER / "reproduce.toml")
    return short.model_copy(update={"presets": {}, "note": _FULL_NOTE}) if full else short


def _sections(result: StudyResult, judged: list[Claim]) -> list[Section]:
    trainings, main = result.series("train"), [f"{r}-{channel}" for r in RECIPES for channel in CHANNELS]
    chapters: dict[str, list[Part]] = {"The schedule": [result.study["note"], _RECIPES_NOTE]}
    if shown := {label: trainings[label] for label in main if label in trainings}:
        chapters["Training"] = [sections.losses_plot(shown, "losses"), sections.training_table(trainings)]
    for recipe in RECIPES:
        if sweeps := result.series("sweep", recipe):
            parts: list[Part] = [sections.curves_plot(sweeps, f"curves-{recipe}"), sweep_table(sweeps)]
            chapters[f"Bob and Eve: {recipe}"] = parts
    if result.series("sweep", "settings"):
        chapters["Levels and keys"] = [
            _effect(result, "levels", "levels", "levels L of tanh_D"),
            _effect(result, "keys", "key_ratio", "key-to-data ratio in training"),
        ]
    if probes := result.series("probe"):
        chapters["Cipher values and key search"] = [
            sections.values_plot(probes, "values"),
            sections.search_table(probes),
        ]
    if audits := result.series("audit"):
        chapters["The audit"] = [sections.audit_table(audits)]
    return [
        *(Section(title, parts) for title, parts in chapters.items()),
        sections.jobs_section(result),
        Section("The claims", [claims.claims_table(judged), claims.rules_table(judged)]),
    ]


def _effect(result: StudyResult, models: str, setting: str, words: str) -> NamedPlot:
    """The Gaussian models of both recipes, and those that differ from them in one setting."""
    trainings = {(r.label, r.seed): r.result for runs in result.series("train").values() for r in runs}
    found = [
        (trainings[sweep.label, sweep.seed]["settings"][setting], sweep)
        for sweeps in result.series("sweep", "settings").values()
        for sweep in sweeps
        if sweep.model.endswith(("-awgn", f"-{models}"))
    ]
    rates: dict[str, dict[str, dict[str, list[float]]]] = {}
    for receiver, snr_db in (("bob", LOSSY_SNR_DB), ("eve", TRAINING_SNR_DB)):
        rates[receiver] = {recipe: defaultdict(list) for recipe in RECIPES}
        # Zero levels is plain tanh, which has more than any.
        for value, sweep in sorted(found, key=lambda pair: pair[0] or float("inf")):
            by_value = rates[receiver][sweep.model.partition("-")[0]]
            by_value[f"{value:g}" if value else "plain tanh"].append(curve(sweep, receiver)[snr_db])
    caption = (
        f"A mark for each seed, on the Gaussian channel under fresh keys: Bob at {LOSSY_SNR_DB} dB, and a "
        f"retrained Eve at {TRAINING_SNR_DB} dB. Away from its own setting the tuned search has one "
        "population, and its best member is shown even if it failed validation."
    )
    return NamedPlot(effect_figure(words, rates), caption, f"effect-of-{models}")
