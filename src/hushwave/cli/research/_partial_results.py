"""Printing a command's results even if Ctrl-C ends it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from hushwave.measure.interruption import MeasurementInterrupt


@contextmanager
def collect_results(print_results: Callable[[Sequence[Any]], None]) -> Iterator[list[Any]]:
    """Yield a list for each model's result, and print it on exit, with any partial result at its end."""
    results: list[Any] = []
    try:
        yield results
    except MeasurementInterrupt as interrupt:
        results.append(interrupt.partial_result)
        raise
    finally:
        if results:
            print_results(results)
