"""Operators, complex atoms, joint codes, and a goal for each signal."""

import pickle

import numpy as np
import pylops
import pytest
import sparsid
from numpy.testing import assert_allclose
from scipy.optimize import nnls
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from sklearn import linear_model


def normal(rng, shape, dtype):
    values = rng.normal(size=shape) + 1j * rng.normal(size=shape)
    return (values if np.dtype(dtype).kind == "c" else values.real).astype(dtype)


def violation(atoms, signals, coef, lam):
    """That of the ℓ2,1 conditions, which for one signal are the lasso's."""
    slopes = (np.atleast_2d(signals) - coef @ atoms) @ atoms.conj().T
    sizes = np.linalg.norm(coef, axis=0)
    used = sizes > 0
    on = np.linalg.norm(slopes[:, used] - lam * coef[:, used] / sizes[used], axis=0)
    return max(on.max(initial=0), np.linalg.norm(slopes, axis=0).max() - lam) / lam


@pytest.mark.parametrize("dtype", ["float64", "float32", "complex128", "complex64"])
@pytest.mark.parametrize("wrap", [np.asarray, aslinearoperator])
def test_every_goal_is_met(rng, dtype, wrap):
    atoms, signals = normal(rng, (70, 30), dtype), normal(rng, (3, 30), dtype)
    d, close = sparsid.Dictionary(wrap(atoms)), 3 * np.finfo(dtype).eps ** 0.4
    assert (d.shape, d.dtype) == (atoms.shape, dtype)
    codes = d.lasso(signals, [3.0, 4.0, 5.0])
    coef = codes.coef.toarray()
    assert coef.dtype == dtype and codes.coef.has_canonical_format
    for signal, row, lam in zip(signals, coef, codes.lam, strict=True):
        assert violation(atoms, signal, row[None], lam) < close
    for goal in {"residual": codes.residual_norm}, {"l1_norm": abs(coef).sum(axis=1)}:
        bound = d.lasso(signals, **goal)
        assert set(bound.stop) == set(goal)
        assert_allclose(bound.coef.toarray(), coef, atol=close)
    assert d.lasso(signals, codes.lam, start=codes).steps.max() < codes.steps.min()

    joint = d.joint_lasso(signals, 9.0)
    assert violation(atoms, signals, joint.coef.toarray(), 9.0) < close
    bound = d.joint_lasso(signals, residual=np.linalg.norm(joint.residual_norm))
    assert_allclose(bound.coef.toarray(), joint.coef.toarray(), atol=close)

    for greedy in d.omp(signals, 5), d.somp(signals, 5):
        for signal, row in zip(signals, greedy.coef.toarray(), strict=True):
            used = np.flatnonzero(row)
            assert len(used) == 5
            assert_allclose(row[used], np.linalg.lstsq(atoms[used].T, signal)[0], atol=close)

    known = np.arange(30) % 3 > 0
    masked = d.lasso(np.where(known, signals[0], np.nan), 3.0, mask=known).coef.toarray()
    assert violation(atoms[:, known], signals[0, known], masked, 3.0) < close
    again = pickle.loads(pickle.dumps(d)).lasso(signals, codes.lam)
    assert_allclose(again.coef.toarray(), coef, atol=close)


def test_real_values_in_a_complex_dictionary_stay_real(atoms, signals):
    expected = sparsid.Dictionary(atoms).lasso(signals, 0.5).coef.toarray()
    codes = sparsid.Dictionary(atoms, dtype=complex).lasso(np.r_[signals, 1j * signals], 0.5)
    assert_allclose(codes.coef.toarray(), np.r_[expected, 1j * expected], atol=1e-7)


def test_a_large_operator_is_asked_for_few_products(rng):
    length, calls = 2**14, []
    A = pylops.Restriction(length, rng.permutation(length)[:4000]) @ pylops.signalprocessing.DCT(
        length
    )
    planted = rng.normal(size=length) * (rng.random(length) < 0.02)

    def counting(product):
        return lambda vector: calls.append(1) or product(vector)

    counted = LinearOperator(A.shape, counting(A.matvec), counting(A.rmatvec), dtype=float)
    for operator in A, counted:
        codes = sparsid.Dictionary(operator.T).lasso(A @ planted, residual=0, tol=1e-3)
        assert_allclose(codes.coef.toarray()[0], planted, atol=1e-3)
        assert codes.stop == ["residual"]
    assert len(calls) < 1000


@pytest.mark.parametrize("kind", [ZeroDivisionError, KeyboardInterrupt])
@pytest.mark.parametrize("patience", [0, 5])
def test_an_operator_s_exception_comes_back_as_it_is(atoms, signals, kind, patience):
    raised, calls = kind("mine"), []

    def forward(code):
        calls.append(1)
        if len(calls) > patience:
            raise raised
        return code @ atoms

    A = LinearOperator(atoms.T.shape, forward, atoms.dot, dtype=float)
    for method in "lasso", "omp", "fmp", "somp", "joint_lasso", "lasso_path":
        calls.clear()
        given = signals[0] if method == "lasso_path" else signals
        with pytest.raises(kind) as caught:
            getattr(sparsid.Dictionary(A.T), method)(given, 0.1 if "lasso" in method else 12)
        assert caught.value is raised and len(calls) == patience + 1
    assert sparsid.Dictionary(atoms).omp(signals, 2).coef.nnz == 20


def test_what_is_missing_is_an_error_that_says_so(atoms, signals):
    free, wide = sparsid.Dictionary(aslinearoperator(atoms)), sparsid.Dictionary(1j * atoms)
    unconjugated = LinearOperator(atoms.shape, (1j * atoms).dot, (1j * atoms).T.dot, dtype=complex)
    for words, call in [
        ("dot test", lambda: sparsid.Dictionary(unconjugated)),
        ("matrix-free", lambda: free.atoms),
        ("matrix-free", lambda: free.append(atoms)),
        ("matrix-free", lambda: free.omp(signals, 2, rule="order_recursive")),
        ("matrix-free", lambda: sparsid.Dictionary(aslinearoperator(atoms), gram="whole")),
        ("complex", lambda: wide.lasso(signals, 1.0, positive=True)),
        ("complex", lambda: wide.lasso_path(signals[0])),
        ("complex", lambda: wide.fmp(signals, 2)),
        ("complex", lambda: sparsid.Dictionary(csr_array(1j * atoms))),
        ("`signals`", lambda: free.lasso(1j * signals, 1.0)),
        ("`signals`", lambda: wide.lasso(signals[:, 1:], 1.0)),
        ("`lam`", lambda: wide.lasso(signals, [1.0, 2.0])),
        ("`residual`", lambda: wide.omp(signals, residual=-np.ones(10))),
        (
            "`positive`",
            lambda: sparsid.Dictionary(atoms).omp(
                signals, 2, positive=True, rule="order_recursive"
            ),
        ),
        ("`groups`", lambda: free.group_lasso(signals, 1.0)),
    ]:
        with pytest.raises((ValueError, TypeError), match=words):
            call()


def test_non_negative_omp_ends_at_the_non_negative_fit(atoms, signals):
    codes = sparsid.Dictionary(atoms[:20]).omp(signals, 20, positive=True)
    assert_allclose(codes.coef.toarray(), [nnls(atoms[:20].T, y)[0] for y in signals], atol=1e-9)


def test_a_group_lasso_meets_each_signal_s_bound(atoms, signals):
    d, groups = sparsid.Dictionary(atoms), np.arange(60) // 4
    expected = d.group_lasso(signals, np.linspace(0.5, 1.5, 10), groups)
    codes = d.group_lasso(signals, groups=groups, residual=expected.residual_norm)
    assert_allclose(codes.coef.toarray(), expected.coef.toarray(), atol=1e-6)


@pytest.mark.parametrize("options", [{"residual": 0.2}, {"k": 2, "positive": True}, {"lam": 0.2}])
@pytest.mark.parametrize("is_masked", [False, True])
def test_learning_finds_planted_atoms(rng, options, is_masked):
    planted = np.linalg.qr(rng.normal(size=(32, 12)))[0].T
    codes = rng.uniform(1, 2, (4000, 12)) * (rng.random((4000, 12)).argsort() < 2)
    signals = codes @ planted + 0.02 * rng.normal(size=(4000, 32))
    known = rng.random(signals.shape) < 0.7 if is_masked else None
    given = np.where(known, signals, 1e6) if is_masked else signals
    learned = sparsid.learn_dictionary(given, 12, mask=known, **options)
    assert (abs(learned @ planted.T).max(axis=0) > 0.98).sum() >= 11


@pytest.mark.parametrize("shape", [(40, 90), (400, 15)])
@pytest.mark.parametrize("wrap", [np.asarray, csr_array])
def test_the_multi_task_lasso_is_scikit_learn_s(rng, shape, wrap):
    X = 3 + rng.normal(size=shape) * rng.uniform(0.1, 10, shape[1])
    Y = X[:, :5] @ rng.normal(size=(5, 4)) + rng.normal(size=(len(X), 4))
    theirs = linear_model.MultiTaskLasso(0.3, tol=1e-13, max_iter=10**5).fit(X, Y)
    ours = sparsid.MultiTaskLasso(0.3).fit(wrap(X), Y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-5)
    assert 0 <= ours.dual_gap_ < 1e-6


def test_a_tolerance_never_excuses_a_missed_bound(rng):
    atoms = rng.normal(size=(100, 40))
    atoms[0] = 100
    signal = 10 * atoms[0] + atoms[1:6].sum(axis=0)
    codes = sparsid.Dictionary(aslinearoperator(atoms)).lasso(signal, residual=0.1, tol=0.01)
    assert np.linalg.norm(signal - codes.coef @ atoms) <= 0.1 * (1 + 1e-6)


def test_an_operator_with_no_penalty_is_fitted(rng):
    atoms, signal = rng.normal(size=(20, 10)), rng.normal(size=10)
    dictionary = sparsid.Dictionary(aslinearoperator(atoms))
    codes = dictionary.lasso(signal, residual=1.0, weights=np.zeros(20))
    assert np.linalg.norm(signal - codes.coef @ atoms) <= 1.0 + 1e-6


@pytest.mark.parametrize("bound", [1e-1, 1e-3, 1e-5])
def test_a_small_l1_norm_is_met_on_complex_atoms(rng, bound):
    codes = sparsid.Dictionary(normal(rng, (20, 10), complex)).lasso(np.ones(10), l1_norm=bound)
    assert codes.stop[0] == "l1_norm"
    assert abs(codes.coef).sum() == pytest.approx(bound)


@pytest.mark.parametrize(
    "atoms",
    [np.complex64([[1, 0], [1, 2e-3]]), aslinearoperator(np.complex64([[1, 0], [0, 1e-3]]))],
)
def test_complex_omp_takes_alike_and_short_atoms(atoms):
    assert sparsid.Dictionary(atoms).omp(np.ones(2), 2).residual_norm[0] < 1e-3
