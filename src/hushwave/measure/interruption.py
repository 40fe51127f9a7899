"""Returning the finished part of a measurement through Ctrl-C."""

from typing import Any


class MeasurementInterrupt(KeyboardInterrupt):
    """Ctrl-C during a measurement.

    Args:
        partial_result: The points so far, in the type that the interrupted function returns.
    """

    def __init__(self, partial_result: Any) -> None:
        super().__init__()
        self.partial_result = partial_result
