"""Fast, exact sparse coding, and recognition by sparse representation.

Each atom, signal or sample is a row, as in scikit-learn.
"""

from typing import TYPE_CHECKING

from . import _native
from .answers import Comparison, EnrolledPhoto, Explanation, Identification
from .codes import Codes, LassoPath
from .coding import Dictionary, lasso_violation
from .coherence import mutual_coherence, row_coherence, spectral_norm, welch_bound
from .learning import learn_dictionary
from .recognizer import Recognizer, compare
from .watching import Event, Watch

if TYPE_CHECKING:
    from .estimators import (
        CoherenceProjection,
        DictionaryLearning,
        ElasticNet,
        ElasticNetCV,
        Lasso,
        LassoCV,
        MiniBatchDictionaryLearning,
        MultiTaskLasso,
        OrthogonalMatchingPursuit,
        SparseCoder,
        SRClassifier,
        lasso_path,
        orthogonal_mp,
        sparse_encode,
    )
else:

    def __getattr__(name: str) -> object:
        """Import scikit-learn, which takes most of a second, only once an estimator is used."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import estimators

        return getattr(estimators, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__version__ = _native.VERSION
__all__ = [
    "Codes",
    "CoherenceProjection",
    "Comparison",
    "Dictionary",
    "DictionaryLearning",
    "ElasticNet",
    "ElasticNetCV",
    "EnrolledPhoto",
    "Event",
    "Explanation",
    "Identification",
    "Lasso",
    "LassoCV",
    "LassoPath",
    "MiniBatchDictionaryLearning",
    "MultiTaskLasso",
    "OrthogonalMatchingPursuit",
    "Recognizer",
    "SRClassifier",
    "SparseCoder",
    "Watch",
    "compare",
    "lasso_path",
    "lasso_violation",
    "learn_dictionary",
    "mutual_coherence",
    "orthogonal_mp",
    "row_coherence",
    "sparse_encode",
    "spectral_norm",
    "welch_bound",
]
