"""Array-likes in, and sparse arrays out."""

from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

Floats: TypeAlias = NDArray[np.floating[Any]]
Sparse: TypeAlias = "csr_array[np.floating[Any], tuple[int, int]]"
CsrParts: TypeAlias = tuple[Floats, NDArray[Any], NDArray[Any]]
# The coefficients, the number of atoms, the other fields of `Codes`, and how many stalled.
CodeParts: TypeAlias = tuple[
    CsrParts, int, Floats, NDArray[np.object_], NDArray[np.int64], Floats, int
]

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


def numbers(name: str, value: object, may_be_complex: bool = False) -> NDArray[Any]:
    """Return `value` as an array of real numbers, or of any if it `may_be_complex`."""
    if issparse(value):
        raise TypeError(f"`{name}` must be dense; call .toarray() on it")
    if value is None:
        raise TypeError(f"`{name}` must be an array of real numbers, not None")
    if isinstance(value, np.ma.MaskedArray) and np.any(value.mask):
        raise ValueError(f"`{name}` has masked entries")
    try:
        array = np.asarray(value)
        if array.dtype == object:
            array = array.astype(FLOAT64)
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"`{name}` is not an array of real numbers: {error}") from None
    if array.dtype.kind not in ("biufc" if may_be_complex else "biuf"):
        raise TypeError(f"`{name}` must hold real numbers, not {array.dtype}")
    return array


def working_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return the type in which values of `dtype` are worked on."""
    if dtype.kind == "c":
        return np.dtype(np.complex64 if dtype.itemsize <= 8 else np.complex128)
    return FLOAT32 if dtype.kind == "f" and dtype.itemsize <= 4 else FLOAT64


def floats(name: str, value: object, dtype: np.dtype[Any] | None = None) -> Floats:
    """Return `value` as an aligned array of `dtype`, with no copy if it is one.

    The default `dtype` is float32 for float32 and float16, and float64 for the rest. Only a complex
    `dtype` takes complex values.
    """
    if type(value) is np.ndarray and value.dtype is dtype and value.flags.aligned:
        return value
    array = numbers(name, value, dtype is not None and dtype.kind == "c")
    if dtype is None:
        dtype = working_type(array.dtype)
    # What overflows becomes infinite, which the Rust side reports with its row.
    with np.errstate(over="ignore"):
        return array.astype(dtype, copy=not array.flags.aligned)


def matrix(name: str, value: object, dtype: np.dtype[Any] | None = None) -> Floats:
    """As `floats`, for exactly two dimensions."""
    array = floats(name, value, dtype)
    if array.ndim != 2:
        raise ValueError(f"`{name}` must have 2 dimensions, not {array.ndim}")
    return array


def csr_parts(name: str, value: Any, dtype: np.dtype[Any] | None = None) -> CsrParts:
    """Return the parts of any SciPy sparse matrix in CSR form, with ascending indices."""
    if value.ndim != 2:
        raise ValueError(f"`{name}` must have 2 dimensions, not {value.ndim}")
    rows = value.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    index = np.promote_types(rows.indices.dtype, rows.indptr.dtype)
    return (
        np.ascontiguousarray(floats(name, rows.data[: rows.nnz], dtype)),
        np.ascontiguousarray(rows.indices[: rows.nnz], index),
        np.ascontiguousarray(rows.indptr, index),
    )


def booleans(name: str, value: object, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """Return `value`, which holds booleans or 0 and 1, broadcast to `shape`."""
    array = numbers(name, value)
    if array.dtype != bool and not np.isin(array, (0, 1)).all():
        raise ValueError(f"`{name}` must hold only True and False")
    try:
        return np.broadcast_to(array.astype(bool, copy=False), shape)
    except ValueError:
        raise ValueError(f"`{name}` has shape {array.shape} where {shape} is needed") from None


def sparse(parts: CsrParts, columns: int) -> Sparse:
    """Return a CSR array of parts that are known to be sound.

    SciPy's constructor checks them for longer than a small solve takes, so this restores the
    array from its state, as unpickling does.
    """
    array: Sparse = object.__new__(csr_array)
    array.__dict__ = _csr_state(len(parts[2]) - 1, columns).copy()
    array.data, array.indices, array.indptr = parts
    return array


@lru_cache(maxsize=64)
def _csr_state(rows: int, columns: int) -> dict[str, Any]:
    return vars(csr_array((rows, columns))) | dict.fromkeys(("data", "indices", "indptr"))
