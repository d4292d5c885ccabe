"""Classification by sparse representation."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
)
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import _native
from .._arrays import Floats
from ._base import RandomState, seed


class SRClassifier(ClassifierMixin, BaseEstimator):
    """Classification by sparse representation.

    A sample is coded over the training samples, and gets the class whose share of the code
    rebuilds it best. It suits data with tens of features or more, and works in float32.

    Parameters
    ----------
    projection : str, default "whiten"
        How samples are compressed before they are coded: "whiten", "pca", "slpp", "random",
        "greedy", "tabu", "elad", "duarte" or "none".
    dims : int, optional
        The most dimensions after the projection.
    solver : {"homotopy", "omp", "fmp"}
    lam : float, optional
        The homotopy's penalty, below 1, for samples of unit norm.
    residual : float, optional
        The residual norm at which any solver stops, below 1. It excludes `lam`.
    k : int, optional
        The most training samples in a code. What is left at None follows the data's shape.
    residuals : {"compressed", "full"}
        Whether classes are ranked after the projection or before it.
    robust : bool, default False
        Whether a sample is coded with a sparse error beside it, which absorbs corrupted features
        (Wright et al. 2009). There is then no projection.
    random_state : int, RandomState or None, default 0
        The seed of the random projections.
    threads : int, optional
        The default is all cores, or ``OMP_NUM_THREADS`` if that is set.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    """

    def __init__(
        self,
        *,
        projection: str = "whiten",
        dims: int | None = None,
        solver: Literal["homotopy", "omp", "fmp"] = "homotopy",
        lam: float | None = None,
        residual: float | None = None,
        k: int | None = None,
        residuals: Literal["compressed", "full"] = "compressed",
        robust: bool = False,
        random_state: RandomState = 0,
        threads: int | None = None,
    ) -> None:
        self.projection = projection
        self.dims = dims
        self.solver = solver
        self.lam = lam
        self.residual = residual
        self.k = k
        self.residuals = residuals
        self.robust = robust
        self.random_state = random_state
        self.threads = threads

    def fit(self, X: ArrayLike, y: ArrayLike) -> "SRClassifier":
        """Learn the samples `X` of the classes `y`, and forget all earlier ones."""
        return self._learn(X, y, None, reset=True)

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None
    ) -> "SRClassifier":
        """Add samples. New classes may come at any time, so `classes` is optional."""
        return self._learn(X, y, classes, reset=not hasattr(self, "classes_"))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the class of each sample."""
        rows = self._rows(X)
        labels: NDArray[Any] = self._arrivals[self._model.best(rows, self.threads)]
        return labels

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return 1 − each class's residual, of shape (n_samples, n_classes).

        It is 1 for a perfect fit, about 0 for a class with no share of the code, and −1 for one
        with no samples yet. For two classes it is the second's lead, of shape (n_samples,).
        """
        scores = 1.0 - self.class_residuals(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def class_residuals(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return what each class's share of the code leaves of each sample, in `classes_` order.

        Samples have unit norm, so it is about 1 for a class with no share of the code.
        """
        rows = self._rows(X)
        residuals = self._model.residuals(rows, len(self._arrivals), self.threads)
        return residuals[:, np.argsort(self._arrivals)]

    def sparse_code(self, X: ArrayLike) -> csr_array:
        """Return each sample's code, with a column for each training sample in the order given.

        The coefficients are for samples that are projected and of unit norm.
        """
        rows = self._rows(X)
        values, samples, ends, count = self._model.codes(rows, self.threads)
        arrays = np.array(values, np.float32), np.array(samples, np.intp), np.array(ends, np.intp)
        return csr_array(arrays, shape=(len(rows), count)).sorted_indices()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def _learn(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None, *, reset: bool
    ) -> "SRClassifier":
        rows, labels = validate_data(self, X, y, dtype=np.float32, order="C", reset=reset)
        check_classification_targets(labels)
        known = labels[:0] if reset else self._arrivals
        every = unique_labels(labels, *([] if classes is None else [classes]))
        every = every if reset else unique_labels(every, known)
        # The model numbers classes as they arrive, so that a new one disturbs no other.
        arrivals = np.concatenate([known, every[~np.isin(every, known)]])
        numbers = np.argsort(arrivals)[np.searchsorted(every, labels)]
        model = self._new_model(rows.shape[1]) if reset else self._model
        model.learn(rows, numbers.tolist(), self.threads)
        self._model: _native.Classifier = model
        self._arrivals: NDArray[Any] = arrivals
        self.classes_ = np.sort(arrivals)
        return self

    def _new_model(self, n_features: int) -> _native.Classifier:
        names = "projection", "dims", "solver", "lam", "residual", "k", "residuals", "robust"
        options = {name: getattr(self, name) for name in names}
        return _native.Classifier(n_features, options | {"seed": seed(self.random_state)})

    def _rows(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        rows: Floats = validate_data(self, X, dtype=np.float32, order="C", reset=False)
        return rows
