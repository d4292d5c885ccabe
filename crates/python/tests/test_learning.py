import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import decomposition
from sklearn.utils.estimator_checks import check_estimator
from sparsid import Dictionary, DictionaryLearning, learn_dictionary


@pytest.fixture
def mixtures(rng, atoms):
    """Noisy signals of three atoms each."""
    codes = rng.permuted(np.tile(np.arange(60) < 3, (3000, 1)), axis=1) * rng.normal(
        size=(3000, 60)
    )
    return codes @ atoms + 0.01 * rng.normal(size=(3000, 24))


def cost(atoms, signals, lam):
    codes = Dictionary(atoms).lasso(signals, lam)
    return (codes.residual_norm**2).sum() / 2 + lam * abs(codes.coef).sum()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("options", [{}, {"lam": 0.15}, {"k": 3}, {"k": 3, "method": "ksvd"}])
def test_planted_atoms_are_recovered(atoms, mixtures, options, dtype):
    learned = learn_dictionary(mixtures.astype(dtype), 60, **options)
    assert (learned.shape, learned.dtype) == (atoms.shape, dtype)
    assert (abs(learned @ atoms.T).max(axis=0) > 0.99).mean() >= 0.9


def test_neither_threads_nor_layout_change_the_atoms(mixtures):
    options = {"lam": 0.1, "batch_size": 500, "max_batches": 5}
    expected = learn_dictionary(mixtures, 20, threads=1, **options)
    assert_array_equal(learn_dictionary(mixtures.copy("F"), 20, threads=2, **options), expected)


def test_a_callback_hears_of_each_batch_and_can_stop_the_run(mixtures):
    heard = []

    def listen(seen, objective):
        heard.append((seen, objective))
        return seen == 1000

    learn_dictionary(mixtures, 60, 0.1, batch_size=100, callback=listen)
    assert [seen for seen, _ in heard] == list(range(100, 1001, 100))
    assert heard[-1][1] < heard[0][1]
    with pytest.raises(ZeroDivisionError):
        learn_dictionary(mixtures, 60, 0.1, callback=lambda *_: 1 / 0)


def test_signs_and_a_start(mixtures, atoms):
    assert learn_dictionary(mixtures, 9, positive=True, positive_atoms=True).min() == 0
    assert_allclose(learn_dictionary(mixtures, 60, start=3 * atoms, max_batches=0), atoms)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("signals", {"signals": [[1.0, np.nan]]}),
        ("signals", {"signals": np.empty((0, 3))}),
        ("signals", {"signals": [1.0, 2.0]}),
        ("n_atoms", {"n_atoms": 0}),
        ("n_atoms", {"n_atoms": 10**9}),
        ("lam", {"lam": -1}),
        ("lam", {"lam": 1, "k": 1}),
        ("k", {"k": 0}),
        ("residual", {"residual": -1}),
        ("mask", {"mask": [True, False]}),
        ("method", {"method": "svd"}),
        ("start", {"start": np.ones((4, 3))}),
        ("start", {"start": np.full((4, 24), np.inf)}),
        ("batch_size", {"batch_size": 0}),
        ("tol", {"tol": -1}),
    ],
)
def test_bad_input_is_named(signals, name, options):
    with pytest.raises(ValueError, match=f"`{name}`"):
        learn_dictionary(**{"signals": signals, "n_atoms": 4} | options)


@pytest.mark.parametrize("options", [{}, {"fit_algorithm": "ksvd", "max_iter": 5}], ids=str)
def test_scikit_learn_s_own_checks(options):
    results = check_estimator(DictionaryLearning(**options), on_fail=None, on_skip=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_the_estimator_minimises_what_scikit_learn_s_does(mixtures):
    X, options = mixtures[:150], {"alpha": 0.2, "max_iter": 15, "random_state": 0}
    ours = DictionaryLearning(30, **options).fit(X)
    theirs = decomposition.DictionaryLearning(30, **options).fit(X)
    assert cost(ours.components_, X, 0.2) < 1.02 * cost(theirs.components_, X, 0.2)
    assert ours.error_[-1] == pytest.approx(cost(ours.components_, X, 0.2), rel=0.05)
    assert ours.n_iter_ == len(ours.error_)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"transform_n_nonzero_coefs": 4, "split_sign": True},
        {"transform_algorithm": "lasso_lars", "transform_alpha": 0.3},
        {"transform_algorithm": "lasso_cd", "positive_code": True, "fit_algorithm": "cd"},
        {"transform_algorithm": "threshold"},
    ],
    ids=str,
)
def test_the_estimator_codes_as_scikit_learn_s_does(mixtures, signals, options):
    ours = DictionaryLearning(30, alpha=0.2, max_iter=2, **options).fit(mixtures)
    theirs = decomposition.DictionaryLearning(**ours.get_params())
    theirs.components_ = ours.components_
    assert_allclose(ours.transform(signals), theirs.transform(signals), atol=1e-5)


@pytest.mark.parametrize("exponent", [-660, 530])
def test_the_estimator_does_not_depend_on_the_units(mixtures, exponent):
    def fit(unit):
        options = {"alpha": 0.2 * unit, "tol": 1e-3, "max_iter": 50, "random_state": 0}
        return DictionaryLearning(30, **options).fit(unit * mixtures[:500])

    scaled, plain = fit(2.0**exponent), fit(1.0)
    assert 2 < scaled.n_iter_ == plain.n_iter_ < 50
    assert_allclose(scaled.components_, plain.components_, atol=1e-6)


def test_a_tolerance_of_zero_runs_to_the_limit(signals):
    heard = []
    learn_dictionary(signals, 2, k=1, tol=0, max_batches=1000, callback=lambda *a: heard.append(a))
    assert len(heard) == 1000
    assert DictionaryLearning(2, tol=0, max_iter=300).fit(signals).n_iter_ == 300


def test_classes_in_turn_are_remembered_as_well_as_by_scikit_learn(rng, atoms):
    def mix(own):
        chosen = rng.permuted(np.tile(np.arange(10) < 3, (1000, 1)), axis=1)
        return chosen * rng.normal(size=chosen.shape) @ own

    X = np.vstack([mix(own) for own in np.split(atoms[:40], 4)])
    options = {"alpha": 0.1, "fit_algorithm": "cd", "random_state": 0}
    ours = DictionaryLearning(40, **options)
    theirs = decomposition.MiniBatchDictionaryLearning(40, **options)
    for part in np.split(X, 20):
        ours.partial_fit(part)
        theirs.partial_fit(part)
    assert cost(ours.components_, X, 0.1) < cost(theirs.components_, X, 0.1)


def test_partial_fit_continues_after_pickling(mixtures, atoms):
    whole, resumed = (DictionaryLearning(60, alpha=0.15, random_state=1) for _ in range(2))
    for part in np.split(mixtures, 6) * 8:
        whole.partial_fit(part)
        resumed = pickle.loads(pickle.dumps(resumed)).partial_fit(part)
    assert_array_equal(resumed.components_, whole.components_)
    assert (abs(whole.components_ @ atoms.T).max(axis=0) > 0.99).mean() >= 0.9
