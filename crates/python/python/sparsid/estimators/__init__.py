"""Estimators for scikit-learn."""

from ._classifier import SRClassifier
from ._coder import SparseCoder
from ._projection import CoherenceProjection

__all__ = ["CoherenceProjection", "SRClassifier", "SparseCoder"]
