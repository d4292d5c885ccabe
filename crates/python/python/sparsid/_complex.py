"""Complex arrays as the Rust side has them: each real part, then its imaginary part."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import CsrParts, Floats

COMPLEX64, COMPLEX128 = np.dtype(np.complex64), np.dtype(np.complex128)


def split(array: NDArray[Any]) -> Floats:
    """Return real values as they are, and complex ones as twice as many along the last axis."""
    if array.dtype.kind != "c":
        return array
    return np.ascontiguousarray(array).view(array.real.dtype)


def split_rows(parts: CsrParts) -> CsrParts:
    """Do so for the parts of a complex CSR matrix."""
    data, indices, indptr = parts
    return split(data), (2 * indices[:, None] + [0, 1]).ravel(), 2 * indptr


def join_rows(parts: CsrParts) -> CsrParts:
    """Undo `split_rows`, where the indices ascend and a part that is zero may be absent."""
    data, indices, indptr = parts
    is_first = np.diff(indices // 2, prepend=-1) != 0
    is_first[indptr[indptr < len(indices)]] = True
    counts = np.concatenate([[0], np.cumsum(is_first)])
    pairs = np.zeros((counts[-1], 2), data.dtype)
    pairs[counts[1:] - 1, indices % 2] = data
    values = pairs.view(np.promote_types(data.dtype, COMPLEX64)).ravel()
    return values, indices[is_first] // 2, counts[indptr].astype(indptr.dtype)
