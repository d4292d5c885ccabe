import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sparsid
from numpy.testing import assert_allclose
from sparsid import Dictionary


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def in_records(array):
    records = np.zeros(array.shape, dtype=[("tag", "u1"), ("value", "f8")])
    records["value"] = array
    return records["value"]


VIEWS = {
    "c": np.ascontiguousarray,
    "fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(np.repeat(a, 2, 0), 3, 1)[::2, ::3],
    "reversed": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": read_only,
}
COPIES = {
    "unaligned": in_records,
    "big-endian": lambda a: a.astype(">f8"),
    "integer": lambda a: a.astype(np.int16),
    "long double": lambda a: a.astype(np.longdouble),
    "objects": lambda a: a.astype(object),
    "list": np.ndarray.tolist,
    "frame": pd.DataFrame,
    "masked": np.ma.array,
}


@pytest.mark.parametrize("form", VIEWS | COPIES)
@pytest.mark.parametrize("count", [1, 3, 10])
def test_every_form_gives_the_same_codes(atoms, signals, form, count):
    atoms, signals = np.round(100 * atoms), np.round(100 * signals[:count])
    convert = (VIEWS | COPIES)[form]
    expected = Dictionary(atoms).lasso(signals, 500).coef.toarray()
    assert_allclose(
        Dictionary(convert(atoms)).lasso(convert(signals), 500).coef.toarray(), expected
    )


@pytest.mark.parametrize("form", VIEWS)
def test_views_are_not_copied(atoms, rng, form):
    dictionary, signals = Dictionary(atoms), VIEWS[form](rng.normal(size=(5000, 24)))
    tracemalloc.start()
    dictionary.omp(signals, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < signals.nbytes / 4


def test_one_signal_none_or_a_broadcast_one(atoms, signals):
    dictionary = Dictionary(atoms)
    one = dictionary.omp(signals[0], 3)
    assert one.coef.shape == (1, 60) and one.residual_norm.shape == one.stop.shape == (1,)
    many = dictionary.omp(np.broadcast_to(signals[0], (9, 24)), 3)
    assert_allclose(many.coef.toarray(), np.tile(one.coef.toarray(), (9, 1)))
    for nothing in [], signals[:0]:
        assert dictionary.omp(nothing, 3).coef.shape == (0, 60)


def test_the_dictionary_decides_the_precision(atoms, signals):
    assert Dictionary(np.float32(atoms)).omp(signals, 3).coef.dtype == np.float32
    assert Dictionary(atoms).omp(np.float32(signals), 3).coef.dtype == np.float64
    for dtype in np.float32, "float32":
        assert Dictionary(atoms, dtype=dtype).dtype == np.float32


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_signal_does_not_spoil_the_next(bad):
    dictionary = Dictionary(np.eye(3))
    with pytest.raises(ValueError, match="`signals`"):
        dictionary.omp([1, bad, 1], 1)
    assert_allclose(dictionary.omp([1, 2, 1], 1).coef.toarray(), [[0, 2, 0]])


EYE, Y = Dictionary(np.eye(3)), [1.0, 2.0, 3.0]
BAD = [
    (ValueError, "atoms", lambda: Dictionary(np.zeros((0, 3)))),
    (ValueError, "atoms", lambda: Dictionary(np.zeros((3, 0)))),
    (ValueError, "atoms", lambda: Dictionary(Y)),
    (ValueError, "atoms", lambda: Dictionary([[1, np.inf]])),
    (ValueError, "atoms", lambda: Dictionary([[1, 2], [3]])),
    (ValueError, "atoms", lambda: Dictionary([[1e300]], dtype=np.float32)),
    (ValueError, "atoms", lambda: EYE.append([1, 2])),
    (ValueError, "atoms", lambda: sparsid.mutual_coherence([[np.nan]])),
    (TypeError, "atoms", lambda: Dictionary(np.eye(3) * 1j, dtype=float)),
    (TypeError, "atoms", lambda: Dictionary(scipy.sparse.eye(3, dtype=complex))),
    (TypeError, "atoms", lambda: Dictionary(None)),
    (MemoryError, "atoms", lambda: Dictionary(np.broadcast_to(1.0, (2**23, 2**36)))),
    (ValueError, "dtype", lambda: Dictionary(np.eye(3), dtype=int)),
    (ValueError, "dtype", lambda: Dictionary(np.eye(3), dtype="short float")),
    (ValueError, "gram", lambda: Dictionary(np.eye(3), gram="all")),
    (ValueError, "keep", lambda: EYE.retain([0, 1, 2])),
    (ValueError, "signals", lambda: EYE.lasso([1, 2], 0.1)),
    (ValueError, "signals", lambda: EYE.lasso(np.ones((9, 2)), 0.1)),
    (ValueError, "signals", lambda: EYE.lasso(np.ones((9, 0)), 0.1)),
    (ValueError, "signals", lambda: EYE.lasso(np.ones((2, 2, 3)), 0.1)),
    (ValueError, "signals", lambda: EYE.lasso(1.0, 0.1)),
    (ValueError, "signals", lambda: EYE.lasso([1, None, 3], 0.1)),
    (ValueError, "signals", lambda: EYE.lasso(np.ma.masked_less(Y, 2), 0.1)),
    (TypeError, "signals", lambda: EYE.lasso("123", 0.1)),
    (ValueError, "signal", lambda: EYE.lasso_path([Y, Y])),
    (ValueError, "lam", lambda: EYE.lasso(Y)),
    (ValueError, "lam", lambda: EYE.lasso(Y, -1)),
    (ValueError, "lam", lambda: EYE.lasso(Y, np.nan)),
    (ValueError, "lam", lambda: EYE.lasso(Y, 0.1, residual=0.1)),
    (TypeError, "lam", lambda: EYE.lasso(Y, "0.1")),
    (ValueError, "ridge", lambda: EYE.lasso(Y, 0.1, ridge=-1)),
    (ValueError, "weights", lambda: EYE.lasso(Y, 0.1, weights=[1, 1])),
    (TypeError, "positive", lambda: EYE.lasso(Y, 0.1, positive="no")),
    (ValueError, "k", lambda: EYE.omp(Y)),
    (ValueError, "k", lambda: EYE.omp(Y, -1)),
    (TypeError, "k", lambda: EYE.omp(Y, 1.5)),
    (ValueError, "rule", lambda: EYE.omp(Y, 1, rule="best")),
    (ValueError, "threads", lambda: EYE.omp(Y, 1, threads=0)),
    (ValueError, "alpha", lambda: EYE.fmp(Y, 1, alpha=2)),
    (ValueError, "beta", lambda: EYE.fmp(Y, 1, beta=0)),
    (ValueError, "min_gain", lambda: EYE.fmp(Y, 1, min_gain=-1)),
]


@pytest.mark.parametrize(("error", "name", "call"), BAD)
def test_bad_input_names_its_argument(error, name, call):
    with pytest.raises(error, match=f"`{name}`"):
        call()
