"""A game's state on disk, so that an interrupted run goes on to the very same model."""

import os
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hushwave import __version__
from hushwave.dependencies import (
    add_inputs,
    compute_code_digest,
    compute_file_digest,
    find_changed_input,
    make_paths_relative,
)
from hushwave.errors import HushwaveError, HushwaveWarning, UsageError
from hushwave.files import PathLike, check_writable
from hushwave.schemes.modelfile import ModelFile
from hushwave.training.parts import files_read, own_code


@dataclass(frozen=True)
class Snapshot:
    """Weights, optimiser moments and curves after ``epoch`` epochs of one attempt."""

    attempt: int
    epoch: int
    tensors: dict[str, np.ndarray]


@dataclass(frozen=True)
class Checkpoint:
    """``identity`` holds the seed and the settings, which a resumed run must share.

    ``inputs`` has the digests of the files that users' code has read, and grows during the run.
    """

    path: Path
    identity: dict[str, Any]
    inputs: dict[str, str]
    base_directory: Path

    def save(self, snapshot: Snapshot) -> None:
        position = {"position": np.array([snapshot.attempt, snapshot.epoch], np.int64)}
        provenance = {"inputs": make_paths_relative(self.inputs, self.base_directory)}
        stored = ModelFile("checkpoint", self.identity, snapshot.tensors | position, provenance)
        stored.write(self.path, force=True, own=True)

    def load(self) -> Snapshot | None:
        if not self.path.exists():
            return None
        stored = _read_checkpoint(self.path)
        for name, value in self.identity.items():
            if stored.settings.get(name) != value:
                raise UsageError(
                    f"{self.path} is from a run with {name} = {stored.settings.get(name)!r}, not {value!r}",
                    hint="repeat that run's command to resume it, or delete the checkpoint to start again",
                )
        tensors = dict(stored.tensors)
        attempt, epoch = tensors.pop("position").tolist()
        return Snapshot(attempt, epoch, tensors)


def open_checkpoint(
    path: PathLike, run: Mapping[str, Any], inputs: dict[str, str], resume: bool
) -> Checkpoint:
    """Return the checkpoint of a run with the settings ``run``. One that another run left is refused.

    ``inputs`` is the run's dictionary from `record_inputs`. Users' code may depend on more than those files,
    so without ``resume`` the earlier state of a run that has such code is set aside.
    """
    check_writable(path, force=True, own=True)
    free, user_parts = changeable_settings(run), own_code(run)
    identity: dict[str, Any] = {
        "version": __version__,
        "the hash of Hushwave and its libraries": compute_code_digest(),
    }
    identity |= {name: value for name, value in run.items() if name not in free}
    for file in [] if "channel" in user_parts else files_read({"channel": run["channel"]}):
        identity[f"the hash of {file}"] = compute_file_digest(file)
    checkpoint = Checkpoint(Path(path), identity, inputs, Path.cwd())
    if checkpoint.load() and user_parts:
        if resume:
            stored_inputs = _read_checkpoint(checkpoint.path).provenance["inputs"]
            if changed_input := find_changed_input(stored_inputs):
                raise UsageError(
                    f"{changed_input} has changed since {path} was written",
                    hint="omit --resume to start again",
                )
            add_inputs(
                {os.path.normpath(Path.cwd() / file): digest for file, digest in stored_inputs.items()}
            )
        else:
            earlier = _get_earlier_path(checkpoint.path)
            if earlier.exists():
                _read_checkpoint(earlier)
            checkpoint.path.replace(earlier)
            warnings.warn(
                f"starting again, since your {' and '.join(user_parts)} may have changed. To go on instead, "
                f"rename {earlier} to {checkpoint.path.name} and pass --resume",
                HushwaveWarning,
                stacklevel=2,
            )
    for file in files_read({part: run[part] for part in user_parts}):
        add_inputs({os.path.normpath(Path.cwd() / file): str(compute_file_digest(file))})
    return checkpoint


def delete_checkpoints(path: Path) -> None:
    """Delete the checkpoint at ``path`` and the one that was set aside, but no other file of those names."""
    for candidate in filter(Path.is_file, (path, _get_earlier_path(path))):
        with suppress(UsageError):
            _read_checkpoint(candidate)
            candidate.unlink()


def _get_earlier_path(checkpoint: Path) -> Path:
    return checkpoint.with_name(f"{checkpoint.name}.earlier")


def _read_checkpoint(path: Path) -> ModelFile:
    try:
        stored = ModelFile.read(path)
    except HushwaveError as error:
        raise UsageError(str(error), hint="move or delete that file to start again") from None
    if stored.scheme != "checkpoint":
        raise UsageError(f"{path} exists, and is not a checkpoint")
    return stored


def changeable_settings(settings: Mapping[str, Any]) -> list[str]:
    """What a run that fell short may change and still go on, since it ends where a new run would."""
    if "attempts" in settings:
        return ["attempts"]
    return ["max_bob_ber"] if settings.get("cooldown", 1) else ["epochs", "max_bob_ber"]
