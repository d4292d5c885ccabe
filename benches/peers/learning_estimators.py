"""Time the estimators beside scikit-learn's, at its defaults and on one thread. Prints Markdown.

An argument keeps only the problems whose names hold it.
"""

import sys
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
import sparsid
from sklearn import linear_model
from sklearn.datasets import load_diabetes
from timing import fastest


def problems() -> Iterator[tuple[str, Any, Any]]:
    """Yield each problem's name, features and target."""
    rng = np.random.default_rng(0)

    def planted(name: str, X: Any) -> tuple[str, Any, Any]:
        signal = X[:, rng.choice(X.shape[1], 20, replace=False)] @ rng.normal(size=20)
        y = 3 + signal + signal.std() / 3 * rng.normal(size=len(signal))
        return f"{name} {X.shape[0]:,}×{X.shape[1]:,}", X, y

    def factors(rows: int, columns: int) -> Any:
        common = rng.normal(size=(rows, 10)) @ rng.normal(size=(10, columns))
        return common / 3 + rng.normal(size=(rows, columns))

    yield planted("Wide, correlated", factors(100, 5000))
    yield planted("Wide, Gaussian", rng.normal(size=(300, 3000)))
    yield planted("Square, correlated", factors(500, 500))
    yield planted("Tall, Gaussian", rng.normal(size=(20_000, 200)))
    yield planted("Tall, correlated, float32", factors(3000, 500).astype(np.float32))
    yield planted("Sparse", scipy.sparse.random_array((1000, 4000), density=0.01, rng=rng).tocsc())
    yield planted("Tall, Gaussian", rng.normal(size=(100_000, 300)))
    diabetes = load_diabetes()
    yield "Diabetes 442×10", diabetes.data, diabetes.target


def objective(model: Any, X: Any, y: Any, alpha: float) -> float:
    """Return what the estimators minimise."""
    coef, ratio = model.coef_.astype(float), getattr(model, "l1_ratio", 1.0)
    penalty = ratio * abs(coef).sum() + (1 - ratio) / 2 * coef @ coef
    return float(np.mean((y - X @ coef - model.intercept_) ** 2) / 2 + alpha * penalty)


def compare(name: str, X: Any, y: Any, **options: Any) -> tuple[str, Any]:
    """Return the ratio of the times, and our model. It fails if our answer is the worse."""
    (seconds, ours), (their_seconds, theirs) = (
        fastest(partial(getattr(library, name)(**options).fit, X, y))
        for library in (sparsid, linear_model)
    )
    if name.endswith("CV"):
        found, expected = (model.mse_path_.mean(axis=1).min() for model in (ours, theirs))
        np.testing.assert_allclose(found, expected, rtol=0.02)
    else:
        found, expected = (objective(model, X, y, options["alpha"]) for model in (ours, theirs))
        assert found <= expected * (1 + 1e-6)
    return f"{their_seconds / seconds:.1f}×", ours


def main() -> None:
    """Time the problems on the command line."""
    warnings.simplefilter("ignore")
    print(
        "\n| Problem | `LassoCV` | `ElasticNetCV` | `Lasso` | `ElasticNet` |\n|---|---|---|---|---|"
    )
    for name, X, y in problems():
        if all(word in name for word in sys.argv[1:]):
            searches = [compare(kind, X, y, n_jobs=1) for kind in ("LassoCV", "ElasticNetCV")]
            fits = [
                compare(kind, X, y, alpha=search.alpha_)
                for kind, (_, search) in zip(("Lasso", "ElasticNet"), searches, strict=True)
            ]
            print(f"| {name} | {' | '.join(ratio for ratio, _ in searches + fits)} |", flush=True)


if __name__ == "__main__":
    main()
