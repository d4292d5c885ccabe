"""Estimators and functions for scikit-learn."""

from ._classifier import SRClassifier
from ._coder import SparseCoder, sparse_encode
from ._learning import DictionaryLearning
from ._linear import ElasticNet, ElasticNetCV, Lasso, LassoCV, MultiTaskLasso
from ._minibatch import MiniBatchDictionaryLearning
from ._omp import OrthogonalMatchingPursuit, orthogonal_mp
from ._path import lasso_path
from ._projection import CoherenceProjection

__all__ = [
    "CoherenceProjection",
    "DictionaryLearning",
    "ElasticNet",
    "ElasticNetCV",
    "Lasso",
    "LassoCV",
    "MiniBatchDictionaryLearning",
    "MultiTaskLasso",
    "OrthogonalMatchingPursuit",
    "SRClassifier",
    "SparseCoder",
    "lasso_path",
    "orthogonal_mp",
    "sparse_encode",
]
