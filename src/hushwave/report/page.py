"""The report: one HTML file that needs no network and runs no script."""

from base64 import b64encode
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from hushwave import __version__
from hushwave.files import PathLike, write_bytes
from hushwave.report.figures import can_stack, for_paper, render

_DPI = 140
_PHONE_INCHES, _PHONE_DPI = 3.8, 190
# Shrunk to a phone's width, the type of a wider figure is too small to read.
_WIDE_INCHES = 6.5
# In characters: a line of a table on a phone, and the gap between two columns.
_PHONE_LINE, _COLUMN_GAP = 56, 2


@dataclass(frozen=True)
class Plot:
    """A figure and its caption. Plots in a row share a line on a wide screen, and stack on a narrow one."""

    figure: Figure
    caption: str

    @property
    def is_wide(self) -> bool:
        return self.figure.get_figwidth() > _WIDE_INCHES

    def image(self) -> str:
        """The figure as a data URI."""
        return _data_uri(self.figure, _DPI)

    def phone_image(self) -> str | None:
        """The same with its panels stacked, if it needs that on a phone and allows it."""
        if not (self.is_wide and can_stack(self.figure)):
            return None
        return _data_uri(for_paper(deepcopy(self.figure), _PHONE_INCHES), _PHONE_DPI)


@dataclass(frozen=True)
class Table:
    """Rows under a header. If they do not fit a phone, it shows each row as a paragraph."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""

    @property
    def fits_a_phone(self) -> bool:
        """Whether each column has room for its longest word, and no cell is longer than a line."""
        columns = [list(map(str, column)) for column in zip(self.header, *self.rows, strict=True)]
        longest_words = [max(map(len, " ".join(column).split()), default=0) for column in columns]
        longest_cell = max(len(cell) for column in columns for cell in column)
        return max(sum(longest_words) + _COLUMN_GAP * len(columns), longest_cell) <= _PHONE_LINE


Part = str | Plot | Table


@dataclass(frozen=True)
class Section:
    """A heading, then paragraphs, plots and tables in order. All text is escaped."""

    title: str
    parts: Sequence[Part]


def write_report(path: PathLike, title: str, sections: Sequence[Section], force: bool = False) -> None:
    """Write the page of `render_report` to ``path``."""
    write_bytes(path, render_report(title, sections), force)


def render_report(title: str, sections: Sequence[Section]) -> bytes:
    """Return the page as UTF-8, with links to its sections if it has more than two."""
    environment = Environment(
        loader=PackageLoader("hushwave.report", "."), autoescape=True, undefined=StrictUndefined
    )
    environment.tests["plot"] = lambda part: isinstance(part, Plot)
    page = environment.get_template("page.html").render(title=title, sections=sections, version=__version__)
    return page.encode()


def _data_uri(figure: Figure, dpi: int) -> str:
    return f"data:image/png;base64,{b64encode(render(figure, dpi=dpi)).decode()}"
