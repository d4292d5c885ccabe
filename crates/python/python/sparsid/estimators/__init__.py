"""Estimators for scikit-learn."""

from ._classifier import SRClassifier
from ._coder import SparseCoder
from ._learning import DictionaryLearning
from ._linear import ElasticNet, ElasticNetCV, Lasso, LassoCV
from ._projection import CoherenceProjection

__all__ = [
    "CoherenceProjection",
    "DictionaryLearning",
    "ElasticNet",
    "ElasticNetCV",
    "Lasso",
    "LassoCV",
    "SRClassifier",
    "SparseCoder",
]
