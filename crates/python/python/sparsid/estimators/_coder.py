"""Sparse codes as features."""

from typing import Any, Literal

from numpy.typing import ArrayLike
from sklearn.utils.extmath import safe_sparse_dot
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from .._arrays import Floats, Sparse, floats
from ..coding import Codes, Dictionary, Rule
from ._base import EITHER_FLOAT, Transformer

# Each solver's own options.
_OPTIONS = {
    "lasso": ("lam", "l1_norm", "positive", "ridge", "weights"),
    "omp": ("rule",),
    "fmp": ("alpha", "beta", "min_gain"),
}


class SparseCoder(Transformer):
    """Turns each sample into its sparse code over a fixed dictionary.

    Parameters
    ----------
    dictionary : array-like of shape (n_atoms, n_features), optional
        The atoms, of any norm. The default is the samples that `fit` is given.
    solver : {"omp", "lasso", "fmp"}
    k : int, optional
        The most atoms in a code. For OMP and FMP the default is a tenth of the features.
    lam : float, optional
        The lasso's penalty. The default is 1 if none of `k`, `residual` and `l1_norm` is given.
    residual : float, optional
        The residual norm at which the solver stops.
    l1_norm, positive, ridge, weights
        The lasso's other options; see `Dictionary.lasso`.
    rule
        OMP's; see `Dictionary.omp`.
    alpha, beta, min_gain
        FMP's; see `Dictionary.fmp`. An option of another solver than `solver` is an error.
    sparse_output : bool
        Whether `transform` returns a CSR array.
    threads : int, optional
        The default is all cores, or ``OMP_NUM_THREADS`` if that is set.

    Attributes
    ----------
    dictionary_ : Dictionary
    components_ : ndarray of shape (n_atoms, n_features)
    """

    def __init__(
        self,
        dictionary: ArrayLike | None = None,
        *,
        solver: Literal["omp", "lasso", "fmp"] = "omp",
        k: int | None = None,
        lam: float | None = None,
        residual: float | None = None,
        l1_norm: float | None = None,
        positive: bool | None = None,
        ridge: float | None = None,
        weights: ArrayLike | None = None,
        rule: Rule | None = None,
        alpha: float | None = None,
        beta: float | None = None,
        min_gain: float | None = None,
        sparse_output: bool = False,
        threads: int | None = None,
    ) -> None:
        self.dictionary = dictionary
        self.solver = solver
        self.k = k
        self.lam = lam
        self.residual = residual
        self.l1_norm = l1_norm
        self.positive = positive
        self.ridge = ridge
        self.weights = weights
        self.rule = rule
        self.alpha = alpha
        self.beta = beta
        self.min_gain = min_gain
        self.sparse_output = sparse_output
        self.threads = threads

    def fit(self, X: ArrayLike, y: object = None) -> "SparseCoder":
        """Prepare the dictionary. With one given, `transform` also works without this."""
        samples = validate_data(self, X, dtype=EITHER_FLOAT)
        atoms = samples.copy() if self.dictionary is None else floats("dictionary", self.dictionary)
        dictionary = Dictionary(atoms)
        self._code(dictionary, samples[:0])
        self.components_, self.dictionary_ = atoms, dictionary
        return self

    def transform(self, X: ArrayLike) -> "Floats | Sparse":
        """Return the codes, of shape (n_samples, n_atoms)."""
        if self.dictionary is None or hasattr(self, "dictionary_"):
            check_is_fitted(self)
            dictionary = self.dictionary_
        else:
            dictionary = Dictionary(floats("dictionary", self.dictionary))
        samples = validate_data(self, X, dtype=EITHER_FLOAT, reset=False)
        coef = self._code(dictionary, samples).astype(samples.dtype, copy=False)
        codes: Floats | Sparse = coef if self.sparse_output else coef.toarray()
        return codes

    def inverse_transform(self, X: "ArrayLike | Sparse") -> Floats:
        """Return the samples that the codes `X` rebuild."""
        check_is_fitted(self)
        codes = check_array(X, accept_sparse=True, input_name="X")
        atoms = floats("dictionary", getattr(self, "components_", self.dictionary))
        samples: Floats = safe_sparse_dot(codes, atoms)
        return samples

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self.dictionary is None
        return tags

    def _code(self, dictionary: Dictionary, samples: Floats) -> Sparse:
        n_features = dictionary.shape[1]
        if samples.shape[1] != n_features:
            raise ValueError(f"`X` has {samples.shape[1]} features, and `dictionary` {n_features}")
        codes: Codes = getattr(dictionary, self._solver())(samples, **self._options(n_features))
        return codes.coef

    def _solver(self) -> str:
        if self.solver not in tuple(_OPTIONS):
            raise ValueError(f"`solver` must be 'omp', 'lasso' or 'fmp', not {self.solver!r}")
        return self.solver

    def _options(self, n_features: int) -> dict[str, Any]:
        options: dict[str, Any] = {"k": self.k, "residual": self.residual, "threads": self.threads}
        for solver, names in _OPTIONS.items():
            for name in names:
                if (value := getattr(self, name)) is None:
                    continue
                if solver != self.solver:
                    raise ValueError(f"`{name}` goes with solver={solver!r}, not {self.solver!r}")
                options[name] = value
        if self.solver == "lasso":
            if self.k is None and self.residual is None and self.l1_norm is None:
                options.setdefault("lam", 1.0)
        elif self.k is None and (self.residual is None or self.solver == "fmp"):
            options["k"] = max(1, n_features // 10)
        return options
