"""Groups of atoms and sets of signals, as the Rust side takes them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import numbers


def group_numbers(groups: ArrayLike | None) -> NDArray[np.uintp]:
    """Return each atom's group, in numbers that keep their order and are not negative."""
    return np.unique(_integers("groups", groups), return_inverse=True)[1].astype(np.uintp)


def set_sizes(sizes: ArrayLike | None, count: int) -> NDArray[np.uintp]:
    """Return the size of each set of `count` signals. Given one size, the last may be short."""
    if sizes is None:
        return np.array([count], np.uintp)
    given = _integers("sizes", np.atleast_1d(sizes))
    if (given < 1).any():
        raise ValueError("`sizes` must be at least 1")
    if np.ndim(sizes) == 0:
        given = np.diff(np.arange(0, count, given[0]), append=count)
    if sum(given.tolist()) != count:
        raise ValueError(f"`sizes` must add up to the number of signals, which is {count}")
    return given.astype(np.uintp)


def _integers(name: str, value: object) -> NDArray[np.integer[Any]]:
    array = numbers(name, value)
    if array.dtype.kind not in "iu" or array.ndim != 1:
        raise ValueError(f"`{name}` must be a vector of integers")
    return array
