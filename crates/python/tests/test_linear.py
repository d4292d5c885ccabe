import numpy as np
import pytest
import scipy.sparse
import sklearn
import sparsid
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold, ShuffleSplit
from sklearn.utils.estimator_checks import check_estimator

NAMES = ["Lasso", "ElasticNet", "LassoCV", "ElasticNetCV"]
FORMATS = {
    "dense": np.asarray,
    "fortran": np.asfortranarray,
    "integer": lambda X: X.astype(int),
    "float32": np.float32,
    "csr": scipy.sparse.csr_matrix,
    "coo32": lambda X: scipy.sparse.coo_array(np.float32(X)),
}


@pytest.fixture
def table(rng):
    """Whole numbers, half of them zero, with a constant column; weights, some of them zero."""
    X = rng.integers(-4, 5, size=(60, 12)).clip(min=0).astype(float)
    X[:, 0] = 3
    return X, 5 + X[:, 1:4] @ [2, -1, 0.5] + rng.normal(size=60), rng.integers(4, size=60)


def both(name, **options):
    options |= {"tol": 1e-13, "max_iter": 100_000}
    return getattr(sparsid, name)(**options), getattr(linear_model, name)(**options)


def assert_same(ours, theirs, atol=1e-6):
    names = {name for name in vars(theirs) if name.endswith("_")}
    assert {name for name in vars(ours) if name.endswith("_")} == names
    for name in names:
        found, expected = getattr(ours, name), getattr(theirs, name)
        assert np.shape(found) == np.shape(expected), name
        if name != "n_iter_":
            assert_allclose(found, expected, rtol=1e-6, atol=atol, err_msg=name)


@pytest.mark.parametrize("name", NAMES)
def test_scikit_learn_s_own_checks(name):
    results = check_estimator(getattr(sparsid, name)(), on_fail=None, on_skip=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("name", NAMES)
def test_any_format_gives_scikit_learn_s_answer(table, name, form):
    X, y, weights = table
    ours, theirs = both(name, **({"alphas": [0.01, 1, 0.1]} if "CV" in name else {"alpha": 0.1}))
    ours.fit(FORMATS[form](X), y, sample_weight=weights)
    assert_same(ours, theirs.fit(X, y, sample_weight=weights))
    assert ours.coef_[0] == 0
    assert ours.coef_.dtype == (np.float32 if "32" in form else np.float64)


@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"positive": True}], ids=str)
@pytest.mark.parametrize("targets", [1, 3])
def test_several_targets(table, options, targets):
    X, y, _ = table
    Y = np.c_[y, -y, X[:, 5]][:, :targets]
    ours, theirs = both("ElasticNet", alpha=0.2, l1_ratio=0.7, **options)
    assert_same(ours.fit(X, Y), theirs.fit(X, Y))
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"l1_ratio": [0.2, 1.0], "eps": 0.01},
        {"l1_ratio": [0.0, 0.5], "alphas": [0.1, 3]},
        {"cv": ShuffleSplit(3, random_state=0), "fit_intercept": False, "n_jobs": -1},
        {"cv": [(np.arange(60) % 40, np.arange(40, 60))], "positive": True},
    ],
    ids=str,
)
def test_cross_validation_is_scikit_learn_s(table, options):
    X, y, weights = table
    ours, theirs = both("ElasticNetCV", **options)
    assert_same(ours.fit(X, y, sample_weight=weights), theirs.fit(X, y, sample_weight=weights))


def test_the_default_tolerance_hardly_moves_the_errors(rng):
    X = scipy.sparse.random(200, 400, density=0.05, random_state=0)
    y = X @ (rng.normal(size=400) * (np.arange(400) < 20)) + 0.1 * rng.normal(size=200)
    rough, exact = (sparsid.ElasticNetCV(tol=tol).fit(X, y) for tol in (1e-4, 0))
    assert_allclose(rough.mse_path_.mean(axis=1), exact.mse_path_.mean(axis=1), rtol=0.02)


def test_groups_are_routed_to_the_splitter(table):
    X, y, groups = table
    ours, theirs = both("LassoCV", cv=GroupKFold(2))
    with sklearn.config_context(enable_metadata_routing=True):
        assert_same(ours.fit(X, y, groups=groups), theirs.fit(X, y, groups=groups))


def test_a_warm_start_changes_nothing(table):
    X, y, _ = table
    warm = sparsid.Lasso(1.0, warm_start=True).fit(X, y).set_params(alpha=0.05)
    assert_same(warm.fit(X, y), sparsid.Lasso(0.05).fit(X, y))


def test_a_gap_that_cannot_be_measured_is_not_a_number(rng):
    t = rng.uniform(0, 100, 200)
    X, y = t[:, None] ** np.arange(1, 13), np.sin(0.12 * t) + 0.1 * rng.normal(size=200)
    with pytest.warns(ConvergenceWarning):
        assert np.isnan(sparsid.Lasso(0.01).fit(X, y).dual_gap_)
    assert sparsid.Lasso(0.01).fit(X[:, :2], y).dual_gap_ < 1e-8


@pytest.mark.parametrize("weights", [None, np.arange(60) != 7], ids=["plain", "weighted"])
@pytest.mark.parametrize("form", ["dense", "csr"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("name", ["Lasso", "LassoCV"])
def test_features_that_are_not_finite_are_refused(table, name, value, form, weights):
    X, y, _ = table
    X[7, 2] = value
    with pytest.raises(ValueError, match=r"\bX\b.*(NaN|infinity)"):
        getattr(sparsid, name)().fit(FORMATS[form](X), y, sample_weight=weights)


def test_the_input_is_left_alone(table):
    X, y, _ = table
    twice = scipy.sparse.csc_array(([1.0, 2.0, 4.0], [1, 1, 0], [0, 3]), shape=(60, 1))
    for features in (X, twice):
        before = features.copy()
        sparsid.Lasso(0.01, copy_X=False).fit(features, y)
        assert_array_equal(features.data, before.data)
    assert_same(sparsid.Lasso(0.01).fit(twice, y), sparsid.Lasso(0.01).fit(twice.toarray(), y))


def test_sparse_features_too_large_to_be_dense_get_an_intercept():
    X = scipy.sparse.eye_array(300_000, format="csc")
    y = np.full(300_000, 2.0)
    y[7] = 1002
    model = sparsid.Lasso(1e-3).fit(X, y)
    assert model.coef_.nonzero()[0].tolist() == [7]
    assert model.coef_[7] == pytest.approx(700, abs=0.01)
    assert model.intercept_ == pytest.approx(2.001)


@pytest.mark.parametrize(
    ("name", "model", "options"),
    [
        ("alpha", sparsid.Lasso(-1), {}),
        ("l1_ratio", sparsid.ElasticNet(l1_ratio=2), {}),
        ("l1_ratio", sparsid.ElasticNetCV(l1_ratio=0), {}),
        ("l1_ratio", sparsid.ElasticNetCV(l1_ratio=[0.5, 2]), {}),
        ("alphas", sparsid.LassoCV(alphas=[1, -1]), {}),
        ("cv", sparsid.LassoCV(cv=[]), {}),
        ("sample_weight", sparsid.Lasso(), {"sample_weight": -1}),
        ("sample_weight", sparsid.Lasso(), {"sample_weight": [1, 2]}),
        ("sample_weight", sparsid.LassoCV(), {"sample_weight": np.arange(60) < 5}),
        ("y", sparsid.LassoCV(), {"y": np.ones((60, 2))}),
    ],
)
def test_bad_input_is_named(table, name, model, options):
    with pytest.raises(ValueError, match=rf"\b{name}\b"):
        model.fit(**{"X": table[0], "y": table[1]} | options)
