"""Calls that Ctrl-C must not abort midway."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor


def call_uninterrupted[Result](function: Callable[[], Result]) -> Result:
    """Call ``function`` on another thread, so that a `KeyboardInterrupt` is raised only after it returns.

    In one of libsndfile's read callbacks, cffi would discard the exception and report the end of the file.
    """
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(function).result()
