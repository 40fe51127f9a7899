"""What commands print: results on stdout, and progress on stderr."""

import dataclasses
import json
import math
import os
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import typer

from hushwave.cli.stdio import redirect_to_null


def note(text: str) -> None:
    """Tell the user something that is not the result. The job goes on if nobody reads it."""
    try:
        typer.echo(text, err=True)
    except OSError:
        redirect_to_null(sys.stderr)


def describe_error(error: Exception) -> str:
    """Return an error's message. That of an `OSError` starts with its file name and omits its errno."""
    if not isinstance(error, OSError):
        return str(error)
    prefix = f"{os.fsdecode(error.filename)}: " if isinstance(error.filename, str | bytes) else ""
    return f"{prefix}{error.strerror or error}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: Sequence[int] = ()) -> None:
    """Print columns that are never wrapped or cut, right-aligned but for those numbered in ``left``."""
    from rich.console import Console
    from rich.table import Column, Table

    columns = [Column(name, justify="left" if i in left else "right") for i, name in enumerate(header)]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(str, row))
    console = Console(width=10_000, markup=False, highlight=False, emoji=False)
    with console.capture() as captured:
        console.print(table)
    typer.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


def print_json(result: object) -> None:
    typer.echo(as_json(result, indent=2))


def as_json(result: object, indent: int | None = None) -> str:
    """Dataclasses, arrays, paths and plain values as strict JSON, in which NaN and infinity are null."""
    return json.dumps(_plain(result), indent=indent, allow_nan=False, default=os.fspath)


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        shown = [field.name for field in dataclasses.fields(value) if field.repr]
        return {name: _plain(getattr(value, name)) for name in shown}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds")
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value
