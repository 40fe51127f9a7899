"""What `train` returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from hushwave.arguments import checked_arguments
from hushwave.errors import HushwaveError, UsageError
from hushwave.files import PathLike
from hushwave.modem import Llrs, Modem
from hushwave.results import Tabular
from hushwave.schemes.catalogue import check_model_name
from hushwave.schemes.modelfile import ModelFile
from hushwave.training.history import History

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Trained"]

_EPOCHS_SHOWN = 10


@dataclass(frozen=True)
class Trained(Tabular):
    """A finished run, whether or not it succeeded.

    Attributes:
        settings: Every setting, as it took effect.
        failure: Why the run fell short, or None.
        bob_ber: On unseen messages and keys, over the training channel at ``snr_db``.
        eve_ber: The same for the Eve who played the game, where she attacks whole blocks.
        history: The training curves; in a search, those of the member that was kept.
        population: The curves of every member of a search's last population.
        modem: What was learned, for any other tool.
        eve: That Eve, from symbols [blocks, block_symbols] to LLRs [blocks, block_bits].
        model: What `save` writes.
        leak: A sentence if the Eve who played the game beats guessing, or else None.

    Examples:
        >>> import hushwave
        >>> hushwave.train("wiretap", config={"epochs": 2}).rows()[-1]["epoch"]
        2
    """

    preset: str
    seed: int
    settings: dict[str, Any]
    failure: str | None
    bob_ber: float
    eve_ber: float | None
    history: History = field(repr=False)
    population: list[History] = field(repr=False)
    modem: Modem = field(repr=False)
    eve: Callable[..., Llrs] | None = field(repr=False)
    model: ModelFile | None = field(repr=False)
    leak: str | None = None

    @property
    def succeeded(self) -> bool:
        """Whether Bob decodes, and a search found what it looked for. For secrecy, see ``leak``."""
        return self.failure is None

    @checked_arguments
    def save(self, path: PathLike, force: bool = False) -> None:
        """Write a model file, which `hushwave.load` opens.

        Args:
            path: By custom it ends in ``.safetensors``.
            force: Replace a file that is there.
        """
        if self.failure:
            raise HushwaveError(f"training failed, so there is no model to save: {self.failure}")
        if self.model is None:
            raise UsageError("this run had storable=False, so it made no model", hint="save the state_dict")
        check_model_name(path)
        self.model.write(path, force)

    def rows(self) -> list[dict[str, Any]]:
        """A row for each recorded epoch, with each side's loss and bit error rate."""
        return self.history.rows()

    def plot(self, width: float | None = None) -> "Figure":
        """Bob's and Eve's error rates by epoch.

        Args:
            width: In inches, for a column of a paper.
        """
        from hushwave.report.figures import for_paper
        from hushwave.report.training import training_figure

        return for_paper(training_figure(self.preset, self.history, self.population), width)

    def _headline(self) -> str:
        eve = "" if self.eve_ber is None else f", Eve's {self.eve_ber:.3g}"
        problems = [self.failure and f"failed: {self.failure}", self.leak and f"not secret: {self.leak}"]
        outcome = "; ".join(filter(None, problems)) or "succeeded"
        return f"{self.preset}, seed {self.seed}, {outcome}; Bob's BER {self.bob_ber:.3g}{eve}"

    def _shown_rows(self) -> list[dict[str, Any]]:
        rows = self.rows()
        return rows[:: -max(1, len(rows) // _EPOCHS_SHOWN)][::-1]
