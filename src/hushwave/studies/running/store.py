"""The finished jobs in a study's folder, one file each, written whole or not at all."""

import json
import secrets
from dataclasses import replace
from pathlib import Path

from hushwave.dependencies import compute_code_digest, find_changed_input, make_paths_relative
from hushwave.files import write_bytes
from hushwave.studies.jobs import Finished, Job
from hushwave.studies.parcels import Parcel
from hushwave.studies.results import FORMAT_VERSION

JOBS_DIRECTORY = "jobs"


class JobStore:
    """Each job is stored with a digest of Hushwave's code, and of the model that it made or measured.

    The jobs that run users' code are valid only together, as one generation. ``generation.json`` has its id
    and the digests of the files that the code read, relative to ``base_directory``.
    """

    def __init__(self, folder: Path, base_directory: Path) -> None:
        self.folder, self._base_directory = folder / JOBS_DIRECTORY, base_directory.resolve()
        self._model_ids: dict[str, str] = {}
        self._generation_path = self.folder / "generation.json"
        try:
            stored = json.loads(self._generation_path.read_bytes())
            self._generation, self._inputs = stored["id"], dict(stored["inputs"])
        except FileNotFoundError, ValueError, KeyError, TypeError:
            self._generation, self._inputs = secrets.token_hex(8), {}

    def find_changed_input(self) -> str | None:
        """Return a file that the generation's jobs read and that has changed since, or None."""
        return find_changed_input(self._inputs, self._base_directory)

    def start_generation(self) -> None:
        """Invalidate every stored job that ran users' code, in one atomic write."""
        self._generation, self._inputs = secrets.token_hex(8), {}
        self._save_generation()

    def get(self, job: Job) -> Finished | None:
        """What the job gave, unless it never finished, its files are damaged or a dependency has changed."""
        try:
            stored = json.loads((self.folder / f"{job.id}.json").read_bytes())
            if any(stored[name] != value for name, value in self._get_dependencies(job).items()):
                return None
            return Finished(stored["result"], None, stored["versions"], stored["cpu_seconds"])
        except FileNotFoundError, ValueError, KeyError, TypeError:
            return None

    def put(self, job: Job, finished: Finished) -> Finished:
        """Store a job unless it has an error, and return it without the model, which need not stay in memory.

        A job that read another version of a file than the rest of its generation gets an error.
        """
        # A remote worker's own files cannot be checked from here.
        local_inputs = {path: digest for path, digest in finished.inputs.items() if Path(path).exists()}
        inputs = make_paths_relative(local_inputs, self._base_directory)
        # Also after an error, since the worker's later jobs do not read an imported module again.
        if inputs.keys() - self._inputs.keys():
            self._inputs = inputs | self._inputs
            self._save_generation()
        if finished.error is not None:
            return finished
        for path, digest in inputs.items():
            if digest != self._inputs[path]:
                return Finished(error=f"{path} changed during the study, so its jobs read different versions")
        self.folder.mkdir(parents=True, exist_ok=True)
        if finished.model is not None:
            write_bytes(self._model_path(job.id), finished.model, force=True, own=True)
            self._model_ids[job.id] = Parcel(finished.model).id
        stored = {"job": job.description} | self._get_dependencies(job)
        stored |= {name: getattr(finished, name) for name in ("versions", "cpu_seconds", "result")}
        write_bytes(self.folder / f"{job.id}.json", json.dumps(stored).encode(), force=True, own=True)
        return replace(finished, model=None)

    def model(self, training_id: str) -> Parcel:
        return Parcel(self._model_path(training_id).read_bytes())

    def _get_dependencies(self, job: Job) -> dict[str, object]:
        return {
            "format": FORMAT_VERSION,
            "code": compute_code_digest(),
            "model": self._model_id(job),
            "generation": self._generation if job.runs_users_code else None,
        }

    def _save_generation(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        content = json.dumps({"id": self._generation, "inputs": self._inputs})
        write_bytes(self._generation_path, content.encode(), force=True, own=True)

    def _model_id(self, job: Job) -> str:
        if (training := job.training) is None:
            return job.model
        if training not in self._model_ids:
            self._model_ids[training] = self.model(training).id
        return self._model_ids[training]

    def _model_path(self, training_id: str) -> Path:
        return self.folder / f"{training_id}.safetensors"
