import numpy as np
from sparsid import SRClassifier


def classes(rng, each):
    centres = np.random.default_rng(0).normal(size=(3, 200))
    labels = np.tile(["c", "a", "b"], each)
    return np.tile(centres, (each, 1)) + 0.3 * rng.normal(size=(3 * each, 200)), labels


def test_codes_and_residuals_explain_the_prediction():
    rng = np.random.default_rng(1)
    (X, y), (probes, truth) = classes(rng, 10), classes(rng, 4)
    model = SRClassifier().fit(X, y)
    codes, residuals = model.sparse_code(probes), model.class_residuals(probes)
    assert codes.shape == (12, 30)
    assert list(y[codes.toarray().argmax(axis=1)]) == list(truth)
    assert list(model.classes_[residuals.argmin(axis=1)]) == list(truth)
    assert list(model.sparse_code(X[5:7]).toarray().argmax(axis=1)) == [5, 6]


def test_a_robust_model_sets_corrupted_features_aside():
    rng = np.random.default_rng(2)
    (X, y), (probes, truth) = classes(rng, 10), classes(rng, 10)
    probes += 100 * rng.normal(size=probes.shape) * (rng.random(probes.shape) < 0.5)
    plain, robust = (SRClassifier(robust=r).fit(X, y).score(probes, truth) for r in (False, True))
    assert robust == 1 > plain
