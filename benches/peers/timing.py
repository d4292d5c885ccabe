"""A stopwatch that works as the Rust side's does (`benches/src/timing.rs`)."""

import math
from collections.abc import Callable
from time import perf_counter
from typing import TypeVar

Result = TypeVar("Result")


def fastest(work: Callable[[], Result]) -> tuple[float, Result]:
    """Return the seconds that the fastest call of `work` took, and the last result."""
    began, best = perf_counter(), math.inf
    while True:
        is_repeat = best < math.inf
        start = perf_counter()
        result = work()
        best = min(best, perf_counter() - start)
        if perf_counter() - began > (0.25 if is_repeat else 2.0):
            return best, result
