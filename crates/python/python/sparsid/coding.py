"""Sparse codes of signals over a dictionary."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy.sparse import csr_array, issparse, sparray, spmatrix

from . import _native
from ._arrays import (
    FLOAT32,
    FLOAT64,
    CodeParts,
    CsrParts,
    Floats,
    Sparse,
    booleans,
    csr_parts,
    floats,
    matrix,
    sparse,
)
from ._groups import group_numbers, set_sizes

Rule: TypeAlias = Literal["correlation", "order_recursive"]
Matrix: TypeAlias = "ArrayLike | sparray | spmatrix"


@dataclass(slots=True, eq=False)
class Codes:
    """What a solver found, with one row or entry for each signal, even if there is only one.

    Attributes
    ----------
    coef : scipy.sparse.csr_array of shape (n_signals, n_atoms)
        The codes, for the atoms as they were given: ``signals ≈ coef @ atoms``.
    residual_norm : ndarray of shape (n_signals,)
        The Euclidean norm of what each code leaves of its signal.
    stop : ndarray of str, of shape (n_signals,)
        Why each solve ended. "penalty", "residual", "l1_norm" and "atoms" name the goal that was
        reached. "least_squares": the goal is out of reach, and the code is the best fit.
        "plateau" and "iterations" are FMP's other rules. "stalled": the problem is too
        ill-conditioned for the float type, and the code is only an estimate; this also raises
        scikit-learn's `ConvergenceWarning`.
    steps : ndarray of shape (n_signals,)
        Path segments and sweeps for the lasso, iterations for OMP and FMP.
    lam : ndarray of shape (n_signals,)
        The penalty at which each code is the lasso solution; 0 for OMP and FMP.
    """

    coef: Sparse
    residual_norm: Floats
    stop: NDArray[np.object_]
    steps: NDArray[np.int64]
    lam: Floats


@dataclass(slots=True, eq=False)
class LassoPath:
    """The lasso solution at each knot, where an atom joins or leaves. It is linear between them.

    Attributes
    ----------
    coef : scipy.sparse.csr_array of shape (n_knots, n_atoms)
    lam : ndarray of shape (n_knots,)
        The penalties, falling.
    stop : str
        Why the path ends; see `Codes`.
    """

    coef: Sparse
    lam: Floats
    stop: str


class Dictionary:
    """Atoms, prepared once for any number of solves and threads.

    Every solver takes `signals` of shape (n_signals, n_features) or (n_features,), in any layout
    and of any real type, and works in the dictionary's `dtype`. Its `threads` defaults to all
    cores, or to ``OMP_NUM_THREADS`` if that is set; the codes do not depend on it.

    Parameters
    ----------
    atoms : array-like or SciPy sparse array of shape (n_atoms, n_features)
        Of any norm. Sparse atoms stay sparse.
    dtype : float32 or float64, optional
        The default is float32 for float32 and float16 atoms, and float64 for the rest.
    gram : {"auto", "whole", "columns", "none"}
        How much of the atoms' Gram matrix to keep. "auto" keeps the columns that single solves
        use, builds the rest once batches make it pay, and keeps none if it would pass the budget.
    gram_budget : int, optional
        The most bytes for "auto" and "columns". The default is 1 GiB.
    copy : bool
        With False, C-ordered atoms of the right `dtype` are used where they are, which is faster
        for a single solve on a large array. They must not change while the dictionary lives.
    centre : (offsets, shared), optional
        Makes atom j ``atoms[j] - offsets[j] * shared``, without making sparse atoms dense.

    Examples
    --------
    >>> dictionary = Dictionary([[1, 0], [0, 1], [1, 1]])
    >>> dictionary.omp([3, 3], k=1).coef.toarray().round(6)
    array([[0., 0., 3.]])
    """

    _dtype: np.dtype[np.floating[Any]]
    _prepared: _native.Dictionary

    def __init__(
        self,
        atoms: Matrix,
        *,
        dtype: DTypeLike | None = None,
        gram: Literal["auto", "whole", "columns", "none"] = "auto",
        gram_budget: int | None = None,
        copy: bool = True,
        centre: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> None:
        if dtype is not None and dtype not in (FLOAT32, FLOAT64):
            raise ValueError(f"`dtype` must be float32 or float64, not {dtype!r}")
        wanted = None if dtype is None else np.dtype(dtype)
        self._gram = gram, gram_budget
        if issparse(atoms):
            parts = csr_parts("atoms", atoms, wanted)
            self._dtype = FLOAT32 if parts[0].itemsize == 4 else FLOAT64
            vectors = None if centre is None else _centre(centre, atoms.shape, self._dtype)
            self._prepared = _native.Dictionary.sparse(parts, atoms.shape[1], vectors, *self._gram)
            return
        array = matrix("atoms", atoms, wanted)
        self._dtype = FLOAT32 if array.itemsize == 4 else FLOAT64
        if centre is not None:
            array = array - np.outer(*_centre(centre, array.shape, self._dtype))
        self._prepared = _native.Dictionary(array, copy, *self._gram)

    def lasso(
        self,
        signals: ArrayLike,
        lam: float | None = None,
        *,
        residual: float | None = None,
        l1_norm: float | None = None,
        k: int | None = None,
        positive: bool = False,
        ridge: float = 0.0,
        weights: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        start: "Codes | Matrix | None" = None,
        threads: int | None = None,
    ) -> Codes:
        """Minimise ½‖y − x @ atoms‖² + lam·Σ wⱼ|xⱼ| + ½·ridge·‖x‖² exactly, for each signal y.

        Give one of `lam`, `residual` and `l1_norm`, or `k` alone.

        Parameters
        ----------
        signals : array-like of shape (n_signals, n_features) or (n_features,)
        lam : float, optional
            The penalty. It is scikit-learn's ``Lasso`` alpha times n_features.
        residual : float, optional
            Find the least ℓ1 norm whose residual norm (not squared) is at most this.
        l1_norm : float, optional
            Find the best fit whose Σ wⱼ|xⱼ| is at most this.
        k : int, optional
            Stop at the latest where the path is about to have more than `k` atoms.
        positive : bool
            Allow no negative coefficient.
        ridge : float
            The elastic net's second penalty.
        weights : array-like of shape (n_atoms,), optional
            Each atom's wⱼ; the default is 1, and 0 leaves an atom unpenalised.
        mask : boolean array-like of the signals' shape, optional
            True where a value is known. The others, which may be NaN, count neither in the fit nor
            in the residual, so ``coef @ atoms`` fills them in.
        start : Codes, or array of shape (n_signals, n_atoms), optional
            Codes near the answer, to start from. They change only the time that it takes, and are
            used only with `lam` and no `k`.
        threads : int, optional
        """
        solver = _homotopy(lam, residual, l1_norm, k, positive, ridge, weights)
        return self._solve(solver, signals, threads, mask, start)

    def lasso_grid(
        self,
        signal: ArrayLike,
        lams: ArrayLike,
        *,
        positive: bool = False,
        ridge: ArrayLike = 0.0,
        weights: ArrayLike | None = None,
        tol: float = 0.0,
    ) -> Codes:
        """Return one signal's code at each of the penalties `lams`, which may come in any order.

        It is much faster than calling `lasso` for each. `ridge` is one number, or one for each.
        With `tol`, a code may stop once its duality gap is at most ``tol * signal @ signal``.
        """
        penalties, ridges = floats("lams", lams, FLOAT64), floats("ridge", ridge, FLOAT64)
        if penalties.ndim != 1 or ridges.shape not in ((), penalties.shape):
            raise ValueError("`lams` must be a vector, and `ridge` a number or as long as `lams`")
        solver = _homotopy(0.0, None, None, None, positive, 0.0, weights)
        vector = floats("signal", signal, self._dtype)
        ridges = np.broadcast_to(ridges, penalties.shape)
        return _codes(self._prepared.grid(solver, vector, penalties, ridges, tol), stacklevel=3)

    def lasso_path(
        self,
        signal: ArrayLike,
        lam: float | None = None,
        *,
        residual: float | None = None,
        l1_norm: float | None = None,
        k: int | None = None,
        positive: bool = False,
        ridge: float = 0.0,
        weights: ArrayLike | None = None,
    ) -> LassoPath:
        """Return one signal's path, down to where `lasso` would stop. The default is lam = 0."""
        if lam is None and residual is None and l1_norm is None:
            lam = 0.0
        solver = _homotopy(lam, residual, l1_norm, k, positive, ridge, weights)
        parts, atoms, lams, stop = self._prepared.path(
            solver, floats("signal", signal, self._dtype)
        )
        if stop == "stalled":
            _warn_of_stall("The path ends early", stacklevel=2)
        return LassoPath(sparse(parts, atoms), lams, stop)

    def omp(
        self,
        signals: ArrayLike,
        k: int | None = None,
        *,
        residual: float | None = None,
        rule: Rule = "correlation",
        mask: ArrayLike | None = None,
        threads: int | None = None,
    ) -> Codes:
        """Code each signal by orthogonal matching pursuit. Give `k`, `residual` or both.

        Parameters
        ----------
        signals : array-like of shape (n_signals, n_features) or (n_features,)
        k : int, optional
            Stop at this many atoms.
        residual : float, optional
            Stop once the residual norm (not squared) is at most this.
        rule : {"correlation", "order_recursive"}
            Add the atom most correlated with the residual, as scikit-learn does, or the one that
            lowers the residual most, as SPAMS does. Neither depends on the atoms' norms.
        mask : boolean array-like of the signals' shape, optional
            True where a value is known; see `lasso`.
        threads : int, optional
        """
        return self._solve(_native.omp(k, residual, rule), signals, threads, mask)

    def fmp(
        self,
        signals: ArrayLike,
        k: int,
        *,
        residual: float | None = None,
        alpha: float | None = None,
        beta: float | None = None,
        min_gain: float | None = None,
        threads: int | None = None,
    ) -> Codes:
        """Code each signal by fast matching pursuit: add several atoms, fit, and prune to `k`.

        Parameters
        ----------
        signals : array-like of shape (n_signals, n_features) or (n_features,)
        k : int
            The most atoms, and the most iterations.
        residual : float, optional
            Stop once the residual norm is at most this.
        alpha : float, default 0.7
            An atom joins only if its correlation is at least this share of the largest.
        beta : float, default 0.25
            At most max(1, round(beta·k)) atoms join at a time.
        min_gain : float, default 0.01
            Stop once an iteration that prunes lowers the residual norm by less than this share.
        threads : int, optional
        """
        return self._solve(_native.fmp(k, residual, alpha, beta, min_gain), signals, threads)

    def somp(
        self,
        signals: ArrayLike,
        k: int | None = None,
        *,
        residual: float | None = None,
        rule: Rule = "correlation",
        sizes: ArrayLike | None = None,
        threads: int | None = None,
    ) -> Codes:
        """Code all the signals with the same atoms, by simultaneous orthogonal matching pursuit.

        Parameters
        ----------
        signals : array-like of shape (n_signals, n_features)
        k : int, optional
            Stop at this many atoms.
        residual : float, optional
            Stop once the Frobenius norm of a set's residuals is at most this.
        rule : {"correlation", "order_recursive"}
            As in `omp`, with squares summed over the signals. The second is SPAMS's.
        sizes : int or sequence of int, optional
            Cut the signals into consecutive sets of this size, or of these sizes, and give each
            set atoms of its own.
        threads : int, optional
        """
        array = floats("signals", signals, self._dtype)
        sets = set_sizes(sizes, len(array) if array.ndim == 2 else 1)
        solver = _native.omp(k, residual, rule)
        return _codes(self._prepared.somp(solver, array, sets, threads), stacklevel=3)

    def group_lasso(
        self,
        signals: ArrayLike,
        lam: float,
        groups: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        start: "Codes | Matrix | None" = None,
        threads: int | None = None,
    ) -> Codes:
        """Minimise ½‖y − x @ atoms‖² + lam·Σ w_g‖x_g‖₂ for each signal y, over groups g of atoms.

        `groups` has an integer for each atom. `weights` has the w_g, in the order of those
        integers; the default is 1. They and `lam` must be above 0. The rest is as in `lasso`. A
        code's duality gap is at most 1e-8 of its objective (1e-4 in float32).
        """
        array = None if weights is None else floats("weights", weights, FLOAT64)
        solver = _native.group_lasso(lam, group_numbers(groups), array)
        return self._solve(solver, signals, threads, mask, start)

    def append(self, atoms: Matrix) -> None:
        """Add one atom or several at the end, without preparing the others again."""
        dense = atoms.toarray() if issparse(atoms) else atoms
        self._prepared.append(floats("atoms", dense, self._dtype))

    def retain(self, keep: ArrayLike) -> None:
        """Keep only the atoms for which the boolean mask `keep` is true."""
        mask = np.asarray(keep)
        if mask.dtype != bool or mask.shape != (len(self),):
            raise ValueError(f"`keep` must be a boolean mask of {len(self)} entries")
        self._prepared.retain(mask.tolist())

    @property
    def atoms(self) -> Floats:
        """A dense copy of the atoms, equal to those given to within rounding."""
        return self._prepared.atoms()

    @property
    def shape(self) -> tuple[int, int]:
        """(n_atoms, n_features)."""
        return self._prepared.shape()

    @property
    def dtype(self) -> np.dtype[np.floating[Any]]:
        """The type that solves work in and return."""
        return self._dtype

    @property
    def simd(self) -> str:
        """The instruction set that solves use on this CPU."""
        return self._prepared.simd()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Floats:
        """Let a dictionary stand wherever its atoms can."""
        if copy is False:
            raise ValueError("a dictionary's atoms can only be had as a copy")
        return np.asarray(self.atoms, dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<Dictionary of {len(self)} atoms with {self.shape[1]} features, {self._dtype}>"

    def __getstate__(self) -> dict[str, Any]:
        state = {"gram": self._gram[0], "gram_budget": self._gram[1]}
        if (stored := self._prepared.sparse_parts()) is None:
            return {"atoms": self.atoms, **state}
        (data, indices, indptr), centre = stored
        parts = data, indices.astype(np.int64), indptr.astype(np.int64)
        return {"atoms": csr_array(parts, shape=self.shape), "centre": centre, **state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Dictionary.__init__(self, **state)

    def _solve(
        self,
        solver: _native.Solver,
        signals: ArrayLike,
        threads: int | None,
        mask: ArrayLike | None = None,
        start: "Codes | Matrix | None" = None,
    ) -> Codes:
        array = floats("signals", signals, self._dtype)
        known = None if mask is None else booleans("mask", mask, array.shape)
        count = len(array) if array.ndim == 2 else 1
        starts = None if start is None else _starts(start, (count, len(self)), self._dtype)
        return _codes(self._prepared.solve(solver, array, known, starts, threads), stacklevel=4)


def lasso_violation(
    atoms: ArrayLike,
    signal: ArrayLike,
    coef: "ArrayLike | Sparse",
    lam: float,
    *,
    positive: bool = False,
    ridge: float = 0.0,
    weights: ArrayLike | None = None,
) -> float:
    """Return how far one code, from any library, is from the solution of `Dictionary.lasso`.

    It is the largest violation of the optimality conditions, divided by the largest product of
    the signal with an atom, and is 0 only at the solution.
    """
    return _native.lasso_violation(
        _homotopy(lam, None, None, None, positive, ridge, weights),
        matrix("atoms", atoms, FLOAT64),
        floats("signal", signal, FLOAT64),
        floats("coef", coef.toarray() if issparse(coef) else coef, FLOAT64),
        lam,
    )


def _codes(parts: CodeParts, stacklevel: int) -> Codes:
    """Return the codes, with a warning for the frame `stacklevel` if any has stalled."""
    coef, atoms, norms, stops, steps, lams, stalled = parts
    if stalled:
        _warn_of_stall(f"{stalled} of {len(stops)} codes are only estimates", stacklevel)
    return Codes(sparse(coef, atoms), norms, stops, steps, lams)


def _warn_of_stall(consequence: str, stacklevel: int) -> None:
    # Importing scikit-learn takes most of a second.
    from sklearn.exceptions import ConvergenceWarning

    message = f"{consequence}: the atoms are too ill-conditioned for their float type"
    warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel + 1)


def _starts(start: "Codes | Matrix", shape: tuple[int, int], dtype: np.dtype[Any]) -> CsrParts:
    """Return the codes to start from as a CSR matrix's parts."""
    given = start.coef if isinstance(start, Codes) else start
    rows = csr_array(given if issparse(given) else np.atleast_2d(floats("start", given, dtype)))
    if rows.shape != shape:
        raise ValueError(f"`start` has shape {rows.shape} where {shape} is needed")
    rows.check_format()
    data, indices, indptr = csr_parts("start", rows, dtype)
    return data, indices.astype(np.int64), indptr.astype(np.int64)


def _centre(
    centre: tuple[ArrayLike, ArrayLike], shape: tuple[int, ...], dtype: np.dtype[Any]
) -> tuple[Floats, Floats]:
    vectors = [floats("centre", vector, dtype) for vector in centre]
    if [vector.shape for vector in vectors] != [(length,) for length in shape]:
        raise ValueError(f"`centre` must be two vectors, of {shape[0]} and {shape[1]} entries")
    return vectors[0], vectors[1]


def _homotopy(
    lam: float | None,
    residual: float | None,
    l1_norm: float | None,
    k: int | None,
    positive: bool,
    ridge: float,
    weights: ArrayLike | None,
) -> _native.Solver:
    array = None if weights is None else floats("weights", weights, FLOAT64)
    return _native.homotopy(lam, residual, l1_norm, k, positive, ridge, array)
