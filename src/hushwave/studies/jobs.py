"""A job: one training or measurement. It is plain data, and brings its model along as bytes."""

import json
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from pydantic_core import to_json

import hushwave
from hushwave.channels.reserved import channel_name
from hushwave.dependencies import compute_digest, compute_source_digest, get_library_versions, record_inputs
from hushwave.errors import HushwaveError
from hushwave.modem import Modem
from hushwave.progress import silent
from hushwave.studies.parcels import Parcel
from hushwave.studies.probes import probe
from hushwave.training.parts import PARTS, files_read, own_code

if TYPE_CHECKING:
    from hushwave.attacks.results import Judgement

Kind = Literal["train", "sweep", "audit", "leakage", "probe"]

_ATTACK_FIELDS = ("name", "error_rate", "trained_on", "scored_on", "p_value", "leaked_bits", "finding")


@dataclass(frozen=True)
class Job:
    """``model`` is the preset to train, the id of a training job, or the id of a `Parcel`.

    ``files`` holds those that the settings name.
    """

    kind: Kind
    model: str
    settings: dict[str, Any]
    seed: int
    files: Mapping[str, Parcel] = field(default_factory=dict)
    version: str = hushwave.__version__
    source_digest: str = field(default_factory=compute_source_digest)

    @property
    def description(self) -> dict[str, Any]:
        """All that decides the result, except code and its inputs, which `JobStore` checks."""
        files = {"files": {name: parcel.id for name, parcel in self.files.items()}} if self.files else {}
        return {
            name: getattr(self, name) for name in ("kind", "model", "settings", "seed", "version")
        } | files

    @property
    def id(self) -> str:
        """Made from the description, so that renaming or extending a study repeats nothing."""
        return f"{self.kind}-{compute_digest(json.dumps(self.description, sort_keys=True).encode())}"

    @property
    def training(self) -> str | None:
        """The id of the job that trains its model, which may be itself. None if the model is loaded."""
        return self.id if self.kind == "train" else self.model if self.model.startswith("train-") else None

    @property
    def runs_users_code(self) -> bool:
        return self.model.startswith("source-") or bool(own_code(self.settings))


@dataclass(frozen=True)
class Finished:
    """What a job gave. ``error`` says why there is no ``result``; a training also gives its ``model``.

    ``inputs`` has the digest of each file that the user's code read, by absolute path.
    """

    result: dict[str, Any] | None = None
    error: str | None = None
    versions: dict[str, str] = field(default_factory=dict)
    cpu_seconds: float = 0.0
    model: bytes | None = field(default=None, repr=False)
    inputs: dict[str, str] = field(default_factory=dict)


def perform(job: Job, parcel: Parcel | None) -> Finished:
    """Do a job in this process. Whatever goes wrong becomes its ``error``."""
    with record_inputs() as inputs:
        return replace(_compute_result(job, parcel), inputs=inputs)


def _compute_result(job: Job, parcel: Parcel | None) -> Finished:
    started = time.process_time()
    try:
        if job.version != hushwave.__version__:
            raise HushwaveError(f"the worker has Hushwave {hushwave.__version__}, not {job.version}")
        if job.source_digest != compute_source_digest():
            raise HushwaveError(f"the worker has Hushwave {job.version} too, but its source is different")
        with _settings_here(job) as settings:
            here = replace(job, settings=settings)
            result, model = _train(here) if parcel is None else (_measure(here, parcel.open()), None)
        plain = json.loads(to_json(result, inf_nan_mode="null"))
    except Exception as error:
        return Finished(error=error_text(error))
    # Results name a file as the study did, and not by where a worker found it.
    as_written = {part: job.settings[part] for part in PARTS if settings.get(part) != job.settings.get(part)}
    for recorded in plain.get("rows") or [plain.get("settings", plain)]:
        recorded |= as_written
    versions = {"hushwave": hushwave.__version__} | get_library_versions()
    return Finished(plain, None, versions, round(time.process_time() - started, 2), model)


def error_text(error: BaseException) -> str:
    text = " ".join(str(error).split())
    return text if isinstance(error, HushwaveError) else f"{type(error).__name__}: {text:.300}"


@contextmanager
def _settings_here(job: Job) -> Iterator[dict[str, Any]]:
    """The settings, with the paths at which this worker has their files."""
    settings = dict(job.settings)
    with ExitStack() as stack:
        paths = {name: stack.enter_context(parcel.unpacked()) for name, parcel in job.files.items()}
        for part in PARTS:
            for file in files_read({part: settings.get(part)}):
                settings[part] = with_file(settings[part], file, paths[file])
        yield settings


def with_file(part: str, file: str, path: str) -> str:
    """A setting with ``path`` in place of the ``file`` that it names.

    >>> with_file("measured:file=m", "m", "/data/m"), with_file("a.py:a", "a.py", "/code/a.py")
    ('measured:file=/data/m', '/code/a.py:a')
    """
    start = part.index(file, part.index("file") + len("file")) if channel_name(part) == "measured" else 0
    return part[:start] + path + part[start + len(file) :]


def _train(job: Job) -> tuple[dict[str, Any], bytes]:
    trained = hushwave.train(job.model, seed=job.seed, config=job.settings, progress=silent)
    kept = ("preset", "settings", "failure", "leak", "bob_ber", "eve_ber", "history")
    assert trained.model is not None
    return {name: getattr(trained, name) for name in kept}, trained.model.to_bytes()


def _measure(job: Job, modem: Modem) -> object:
    if job.kind == "sweep":
        return hushwave.ber(modem, seed=job.seed, progress=silent, **job.settings)
    if job.kind == "audit":
        return _audit(modem, seed=job.seed, **job.settings)
    if job.kind == "leakage":
        rows = hushwave.leakage(modem, seed=job.seed, progress=silent, **job.settings).rows()
        # JSON has no infinity, and the sign says whether it is Bob or Eve who never gets there.
        gap = rows[0]["security_gap_db"]
        return {"rows": [row | {"security_gap_db": gap if math.isfinite(gap) else str(gap)} for row in rows]}
    return probe(modem, seed=job.seed, **job.settings)


def _audit(modem: Modem, effort: list[str], **settings: Any) -> dict[str, Any]:
    """A leak that was found stays found, so only a question that is still open goes on to the next effort."""
    judgements: dict[str, Any] = {}
    for spending in effort:
        audit = hushwave.audit(modem, effort=spending, progress=silent, **settings)
        for question, judgement in audit.judgements.items():
            judgements[question] = {
                "verdict": judgement.verdict,
                "reason": judgement.reason,
                "effort": spending,
                "attacks": [{name: getattr(a, name) for name in _ATTACK_FIELDS} for a in judgement.attacks],
                "controls": judgement.controls,
            }
        settings["only"] = [name for name, judgement in audit.judgements.items() if _is_open(judgement)]
        if not settings["only"]:
            break
    return {"bob_ber": audit.bob_error_rate, "judgements": judgements}


def _is_open(judgement: Judgement) -> bool:
    """Whether more effort might find a leak. It might find a key that was too short to be judged safe."""
    short_key = judgement.verdict == "inconclusive" and judgement.key.is_short
    return short_key or judgement.verdict == "no leak found"
