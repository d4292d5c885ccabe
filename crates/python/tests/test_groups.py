import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import MultiTaskLasso
from sparsid import Dictionary


@pytest.mark.parametrize("form", [np.asarray, np.float32, scipy.sparse.csr_array])
def test_somp_finds_a_shared_support(atoms, rng, form):
    codes = np.zeros((30, 60))
    codes[:, [3, 20, 41, 59]] = rng.normal(size=(30, 4))
    found = Dictionary(form(atoms)).somp(codes @ atoms, 4)
    assert_allclose(found.coef.toarray(), codes, atol=1e-5)
    assert set(found.stop) == {"atoms"}


def test_somp_in_sets(atoms, signals):
    d = Dictionary(atoms)
    assert_allclose(d.somp(signals, 5, sizes=1).coef.toarray(), d.omp(signals, 5).coef.toarray())
    apart = np.vstack([d.somp(part, 5).coef.toarray() for part in np.split(signals, [4, 8])])
    for sizes in (4, [4, 4, 2]):
        assert_allclose(d.somp(signals, 5, sizes=sizes).coef.toarray(), apart)
    assert d.somp(signals[:0], 5).coef.shape == (0, 60)


def test_somp_does_not_depend_on_threads(atoms, rng):
    signals = rng.normal(size=(1000, 24))
    one, two = (Dictionary(atoms).somp(signals, residual=3, sizes=7, threads=n) for n in (1, 2))
    assert_array_equal(one.coef.toarray(), two.coef.toarray())


def test_the_group_lasso_solves_scikit_learn_s_multi_task_lasso(atoms, signals):
    model = MultiTaskLasso(1.5 / 24, fit_intercept=False, tol=1e-13, max_iter=100_000)
    expected = model.fit(atoms.T, signals[:3].T).coef_
    stacked = Dictionary(scipy.sparse.block_diag([atoms] * 3))
    found = stacked.group_lasso(signals[:3].ravel(), 1.5, np.tile(np.arange(60) - 30, 3))
    assert 0 < found.coef.nnz < 180
    assert_allclose(found.coef.toarray().reshape(3, 60), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("k", lambda d, y: d.somp(y)),
        ("sizes", lambda d, y: d.somp(y, 2, sizes=[3, 3])),
        ("sizes", lambda d, y: d.somp(y, 2, sizes=0)),
        ("sizes", lambda d, y: d.somp(y, 2, sizes=2.5)),
        ("signals", lambda d, y: d.somp(y.T, 2)),
        ("lam", lambda d, y: d.group_lasso(y, 0, range(60))),
        ("groups", lambda d, y: d.group_lasso(y, 1, range(59))),
        ("groups", lambda d, y: d.group_lasso(y, 1, np.ones(60))),
        ("weights", lambda d, y: d.group_lasso(y, 1, range(60), weights=[1, 2])),
        ("signals", lambda d, y: d.group_lasso(y * np.inf, 1, range(60))),
    ],
)
def test_bad_input_is_named(atoms, signals, name, call):
    with pytest.raises(ValueError, match=f"`{name}`"):
        call(Dictionary(atoms), signals)
