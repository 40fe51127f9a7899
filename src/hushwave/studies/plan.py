"""From a study file to its jobs. Every setting is checked here, before any work is spent."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from hushwave.channels.named import as_channel
from hushwave.errors import UsageError, unknown_name
from hushwave.foreign import names_code
from hushwave.schemes.catalogue import load, shipped_names
from hushwave.settings import Settings
from hushwave.studies.jobs import Job, Kind, with_file
from hushwave.studies.parcels import Parcel
from hushwave.studies.spec import (
    MAX_JOBS,
    AuditSettings,
    LeakageSettings,
    ProbeSettings,
    StudyFile,
    SweepSettings,
    TomlTable,
    located,
    variants,
)
from hushwave.training.parts import PARTS, files_read

_MEASUREMENTS: dict[Kind, type[Settings]] = {
    "sweep": SweepSettings,
    "audit": AuditSettings,
    "leakage": LeakageSettings,
    "probe": ProbeSettings,
}


@dataclass(frozen=True)
class Cell:
    """A place in the grid. Cells that ask for the same thing share one job."""

    table: str
    model: str
    model_varied: TomlTable
    varied: TomlTable
    job: Job


@dataclass(frozen=True)
class Plan:
    """``parcels`` holds the models that are loaded and not trained, by id.

    Relative paths start from ``base_directory``. ``figure_names`` is set if the report does not name its
    figures after the study's tables.
    """

    study: StudyFile
    cells: list[Cell]
    parcels: dict[str, Parcel]
    base_directory: Path
    figure_names: frozenset[str] = frozenset()


@dataclass(frozen=True)
class _Model:
    table: str
    varied: TomlTable
    source: str | Parcel
    settings: TomlTable


@dataclass
class _Packer:
    """Makes jobs, each with the files that its settings name. A file is read and checked once."""

    folder: Path
    parcels: dict[str, Parcel] = field(default_factory=dict)

    def job(self, kind: Kind, model: str, settings: TomlTable, seed: int) -> Job:
        return Job(kind, model, settings, seed, {file: self.parcels[file] for file in files_read(settings)})

    def pack(self, settings: TomlTable) -> TomlTable:
        for part in PARTS:
            for file in files_read({part: settings.get(part)}):
                if file not in self.parcels:
                    self.parcels[file] = parcel = Parcel.read(self.folder, file)
                    if part == "channel" and not names_code(settings[part]):
                        as_channel(with_file(settings[part], file, parcel.home))
        return settings


def make_plan(study: StudyFile, folder: Path) -> Plan:
    if not study.models:
        raise UsageError("the study has no models", hint='add [models.NAME] with train = "paper-tuned"')
    for preset, changes in study.presets.items():
        with located(f"presets.{preset}"):
            _training_settings(preset, changes)
    models: list[_Model] = []
    packer = _Packer(folder)
    for name, table in study.models.items():
        with located(f"models.{name}"):
            models += _models(name, table, study, packer)
            _check_size(len(models) * len(study.seeds))
    cells = list(islice(_cells(study, models, packer), MAX_JOBS + 1))
    _check_size(len(cells))
    if not cells:
        raise UsageError("the study has nothing to do", hint="add [sweeps.NAME] or [audits.NAME]")
    return Plan(study, cells, {m.source.id: m.source for m in models if isinstance(m.source, Parcel)}, folder)


def _check_size(jobs: int) -> None:
    if jobs > MAX_JOBS:
        raise UsageError(f"a study has at most {MAX_JOBS:,} jobs")


def _models(name: str, table: TomlTable, study: StudyFile, packer: _Packer) -> Iterator[_Model]:
    given = [key for key in ("train", "load") if key in table]
    if not given:
        list(variants(table, ("train", "load", "note"), _setting_names("paper-tuned")))
    if len(given) != 1 or not isinstance(table[given[0]], str):
        raise UsageError('needs either train = "PRESET" or load = "MODEL"')
    if "load" in table:
        for key in table.keys() - {"load", "note"}:
            raise UsageError(f"{key!r} does not apply to a model that is loaded; it takes load and note")
        yield _Model(name, {}, _parcel(table["load"].strip(), packer.folder), {})
        return
    preset = table["train"].strip().lower()
    for varied, changes in variants(table, ("train", "note"), _setting_names(preset)):
        settings = _training_settings(preset, study.presets.get(preset, {}) | changes)
        yield _Model(name, varied, preset, packer.pack(settings))


def _setting_names(preset: str) -> list[str]:
    from hushwave.training.request import preset_settings  # Imports PyTorch, which not every study needs.

    return list(type(preset_settings(preset, {})).model_fields)


def _training_settings(preset: str, changes: TomlTable) -> TomlTable:
    """The channel, and what else differs from the preset: one spelling for each distinct training."""
    from hushwave.training.request import preset_settings

    chosen = preset_settings(preset, changes).model_dump(mode="json")
    # These move the defaults of others.
    leading = {name: chosen[name] for name in ("channel", "networks", "snr_range_db") if chosen.get(name)}
    usual = preset_settings(preset, leading).model_dump(mode="json")
    return leading | {
        name: value for name, value in chosen.items() if value != usual[name] and name in changes
    }


def _parcel(model: str, folder: Path) -> Parcel:
    if model.lower() in shipped_names():
        return Parcel(model.lower().encode(), "name")
    source, _, attribute = model.rpartition(":")
    if source.endswith(".py"):
        return Parcel.read(folder, source, attribute)
    if model.endswith(".py"):
        raise UsageError(f"{model} is Python code, so name the modem in it", hint=f"write {model}:MyModem")
    if not (folder / model).is_file() and not Path(model).suffix:
        raise unknown_name("model", model, shipped_names())
    load(folder / model)
    return Parcel((folder / model).read_bytes())


def _cells(study: StudyFile, models: list[_Model], packer: _Packer) -> Iterator[Cell]:
    for model in models:
        if isinstance(model.source, str):
            for seed in study.seeds:
                job = packer.job("train", model.source, model.settings, seed)
                yield Cell(model.table, model.table, model.varied, {}, job)
    for kind, settings_type in _MEASUREMENTS.items():
        for name, table in getattr(study, f"{kind}s").items():
            with located(f"{kind}s.{name}"):
                for varied, given in variants(table, ("models", "note"), settings_type.model_fields):
                    settings = packer.pack(settings_type.parse(given).model_dump(exclude_none=True))
                    for model in _chosen(table.get("models", list(study.models)), models):
                        for job in _measurements(kind, model, settings, study.seeds, packer):
                            yield Cell(name, model.table, model.varied, varied, job)


def _chosen(names: Any, models: list[_Model]) -> list[_Model]:
    known = list(dict.fromkeys(model.table for model in models))
    if not isinstance(names, list) or not names:
        raise UsageError(f"models must be a list of names, such as {known[:1]}")
    for name in names:
        if name not in known:
            raise unknown_name("model", str(name), known)
    return [model for name in dict.fromkeys(names) for model in models if model.table == name]


def _measurements(
    kind: Kind, model: _Model, settings: TomlTable, seeds: list[int], packer: _Packer
) -> Iterator[Job]:
    trained_on = model.settings.get("channel", "awgn")
    if kind == "sweep" or (kind == "leakage" and trained_on != "clear"):
        settings = {"channel": trained_on} | settings
    for seed in seeds:
        source = model.source
        made_by = source if isinstance(source, Parcel) else packer.job("train", source, model.settings, seed)
        yield packer.job(kind, made_by.id, settings, seed)
