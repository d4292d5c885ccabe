"""How each library is called for each job of the solvers' benchmark.

A library gives ladders. A ladder holds one solver's calls from the loosest tolerance to the
tightest, and the first that is accurate enough counts. Each library gets the atoms in the memory
order that it prefers, and is told not to copy them if it can be.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy.sparse
from solver_problems import Matrix, Problem

# Returns the codes as rows, or a list of blocks of such rows.
Call = Callable[[], Any]
Ladders = Iterator[Iterable[Call]]

TOLERANCES = [10.0**-digits for digits in range(2, 13)]
CODING_PENALTY = 0.01
SINGLES = 16


@dataclass
class Job:
    """One measurement.

    `method` is "lasso" or a rule of OMP. `mode` is "one" (a fresh dictionary, with λ at `share` of
    its maximum), "path" (100 penalties down to there), "batch", "masked" (a batch with half of its
    values known), "fresh" or "prepared" (a different signal in each call).
    A `goal` of "residual" or "l1_norm" holds that to `bound`, in place of λ or of OMP's k.
    """

    problem: Problem
    method: str
    mode: str
    share: float
    goal: str = "lam"
    bound: float = 0.0
    positive: bool = False

    @property
    def is_narrow(self) -> bool:
        """Whether it is in `float32`."""
        return bool(self.problem.signals.dtype == np.float32)

    @cached_property
    def wide(self) -> "Job":
        """The same in `float64`."""
        return replace(self, problem=self.problem.astype(np.float64)) if self.is_narrow else self

    @cached_property
    def signals(self) -> Matrix:
        """The signals that are coded."""
        few = {"one": 1, "path": 1, "fresh": 2, "prepared": SINGLES, "masked": 500}
        return self.problem.signals[: few.get(self.mode)]

    @cached_property
    def mask(self) -> Any:
        """Which values are known."""
        return np.random.default_rng(2).random(self.signals.shape) < 0.5

    @cached_property
    def penalties(self) -> tuple[Matrix, Matrix]:
        """Each λ, and its ridge, which along a path is in proportion to it as in scikit-learn."""
        if self.is_narrow:
            return self.wide.penalties
        lam = CODING_PENALTY
        if self.share:
            lam = self.share * np.abs(self.problem.atoms @ self.signals[0]).max()
        steps = np.geomspace(1 / self.share, 1, 100) if self.mode == "path" else np.ones(1)
        return lam * steps, self.problem.ridge * steps

    @property
    def glmnet(self) -> tuple[Matrix, float]:
        """The penalties as scikit-learn's alphas and l1_ratio."""
        lams, ridges = self.penalties
        return (lams + ridges) / self.signals.shape[1], float(lams[0] / (lams[0] + ridges[0]))

    def costs(self, codes: Any) -> Matrix:
        """Return each code's objective, or its residual norm for OMP."""
        if self.is_narrow:
            return self.wide.costs(codes)
        blocks = codes if isinstance(codes, list) else [codes]
        rows = scipy.sparse.vstack([scipy.sparse.csr_matrix(block) for block in blocks])
        rows = rows.tocsr().astype(np.float64)
        fits = rows @ self.problem.atoms
        residuals = self.signals - (fits.toarray() if scipy.sparse.issparse(fits) else fits)
        norms: Matrix = np.linalg.norm(residuals * (self.mode != "masked" or self.mask), axis=1)
        if self.method != "lasso":
            return norms
        sizes: Matrix = abs(rows).sum(axis=1).A1
        if self.goal != "lam":
            return self.bounded_costs(residuals, norms, sizes)
        lams, ridges = self.penalties
        penalty: Matrix = lams * sizes + ridges * rows.power(2).sum(axis=1).A1 / 2
        return norms**2 / 2 + penalty

    def bounded_costs(self, residuals: Matrix, norms: Matrix, sizes: Matrix) -> Matrix:
        """Return the objectives under a bound. A code that passes it pays twice what that gains."""
        lams = np.abs(residuals @ self.problem.atoms.T).max(axis=1)
        if self.goal == "residual":
            excess = np.maximum(norms**2 - self.bound**2, 0)
            return np.asarray(sizes + np.divide(excess, lams, out=excess, where=excess > 0))
        # The fit can be exact, so errors are judged beside the signal's own square.
        squares = norms**2 + (self.signals**2).sum(axis=1)
        return np.asarray(squares / 2 + 2 * lams * np.maximum(sizes - self.bound, 0))


def sparsid(job: Job, copy: bool) -> Ladders:
    """Yield this package's call."""
    import sparsid

    (lams, ridges), signals = job.penalties, job.signals
    fresh = partial(sparsid.Dictionary, job.problem.atoms, copy=copy)
    options: dict[str, Any] = {"k": job.problem.k, "rule": job.method}
    if job.method == "lasso":
        options = {"lam": lams[0], "ridge": ridges[0], "positive": job.positive}
    if job.goal != "lam":
        options |= {"lam" if job.method == "lasso" else "k": None, job.goal: job.bound}
    if job.mode == "masked":
        options["mask"] = job.mask
    method: Any = sparsid.Dictionary.lasso if job.method == "lasso" else sparsid.Dictionary.omp
    solve = partial(method, threads=1, **options)
    if job.mode == "path":
        options = {"ridge": ridges, "positive": job.positive}
        yield [lambda: fresh().lasso_grid(signals[0], lams, **options).coef]
    elif job.mode == "fresh":
        yield [lambda: [solve(fresh(), signal).coef for signal in signals]]
    elif job.mode == "prepared":
        prepared = fresh(gram="whole")
        yield [lambda: [solve(prepared, signal).coef for signal in signals]]
    else:
        yield [lambda: solve(fresh(), signals).coef]


def spams(job: Job) -> Ladders:
    """Yield SPAMS's call."""
    import spams

    atoms, signals, (lams, ridges) = job.problem.atoms.T, job.signals.T, job.penalties
    if job.method == "correlation" or scipy.sparse.issparse(atoms):
        return
    is_lasso, is_masked = job.method == "lasso", job.mode == "masked"
    solve = partial(spams.ompMask if is_masked else spams.omp, L=job.problem.k, eps=0.0)
    if is_lasso:
        goals = {"l1_norm": (0, job.bound), "residual": (1, job.bound**2), "lam": (2, lams[-1])}
        mode, level = goals[job.goal]
        lasso = spams.lassoMask if is_masked else spams.lasso
        solve = partial(lasso, mode=mode, lambda1=level, lambda2=ridges[-1], pos=job.positive)
    elif job.goal == "residual":
        solve = partial(solve, L=min(atoms.shape), eps=job.bound**2)
    solve = partial(solve, numThreads=1)
    columns = [np.asfortranarray(signal[:, None]) for signal in job.signals[:SINGLES]]
    if job.mode == "path":
        yield from [] if job.problem.ridge else [[partial(spams_path, job, solve)]]
    elif job.mode == "fresh":
        yield [lambda: [solve(y, D=atoms).T for y in columns]]
    elif job.mode == "prepared" and is_lasso:
        gram = (atoms.T @ atoms).T
        yield [lambda: [solve(y, Q=gram, q=np.asfortranarray(atoms.T @ y)).T for y in columns]]
    elif is_masked:
        # SPAMS multiplies λ by the share of the values that is known, and this undoes that.
        scales = job.mask.mean(axis=1) if is_lasso else np.ones(len(job.mask))
        scaled = np.asfortranarray(signals * scales)
        yield [lambda: solve(scaled, atoms, job.mask.T).T.multiply(1 / scales[:, None])]
    elif job.mode != "prepared":
        yield [lambda: solve(signals, D=atoms).T]


def spams_path(job: Job, solve: Callable[..., Any]) -> Matrix:
    """Return SPAMS's path at the job's penalties."""
    atoms, signals = job.problem.atoms, job.signals
    length = 3 * min(atoms.shape)
    knots = solve(signals.T, D=atoms.T, return_reg_path=True, max_length_path=length)[1].T
    knots = knots[np.flatnonzero(knots.any(axis=1))]
    # A knot's λ is the correlation of any of its atoms.
    used, largest = np.flatnonzero(knots.any(axis=0)), np.abs(knots).argmax(axis=1)
    levels = np.abs(((signals - knots[:, used] @ atoms[used]) * atoms[largest]).sum(axis=1))
    lams = job.penalties[0]
    return between(np.r_[lams[0], levels], np.vstack([0 * knots[0], knots]), lams)


def between(levels: Matrix, knots: Matrix, lams: Matrix) -> Matrix:
    """Return the points at `lams` of a path whose `levels` fall."""
    places = np.interp(-lams, -levels, np.arange(len(levels)))
    shares = (places % 1)[:, None]
    low, high = knots[np.floor(places).astype(int)], knots[np.ceil(places).astype(int)]
    return np.asarray((1 - shares) * low + shares * high)


def scikit_learn(job: Job) -> Ladders:
    """Yield scikit-learn's OMP, or its coordinate descent with and without AᵀA, and its LARS."""
    from sklearn import linear_model

    atoms, signals, k = job.problem.atoms.T, job.signals, job.problem.k
    if job.method == "correlation" and job.mode == "fresh":
        omp = partial(linear_model.orthogonal_mp, atoms, n_nonzero_coefs=k)
        yield [lambda: [omp(signal) for signal in signals]]
    if job.method == "correlation" and job.mode == "prepared":
        gram = (atoms.T @ atoms).T
        omp = partial(linear_model.orthogonal_mp_gram, gram, n_nonzero_coefs=k, copy_Gram=False)
        # It permutes a Gram matrix that it has not copied, so each call must copy it.
        yield [lambda: [omp(signal @ atoms, copy_Gram=True) for signal in signals]]
    if job.mode not in ("one", "path") or job.goal != "lam":
        return
    (alphas, ratio), is_dense = job.glmnet, not scipy.sparse.issparse(atoms)

    def descend(gram: bool, tol: float) -> Any:
        options = {"precompute": gram, "copy_X": False, "max_iter": 10**6, "tol": tol}
        options["positive"] = job.positive
        path = linear_model.enet_path(atoms, signals[0], l1_ratio=ratio, alphas=alphas, **options)
        return path[1].T

    def lars() -> Matrix:
        options = {"method": "lasso", "max_iter": 10**6, "return_path": job.mode == "path"}
        levels, _, knots = linear_model.lars_path(
            atoms, signals[0], alpha_min=alphas[-1], positive=job.positive, **options
        )
        return between(levels, knots.T, alphas) if job.mode == "path" else np.asarray(knots)

    for gram in [False, True][: 1 + (is_dense and atoms.shape[0] >= atoms.shape[1])]:
        yield (partial(descend, gram, tol) for tol in TOLERANCES)
    if is_dense and ratio == 1:
        yield [lars]


def celer(job: Job) -> Ladders:
    """Yield celer's calls."""
    import celer

    alphas, ratio = job.glmnet
    alphas = alphas.astype(job.signals.dtype)

    def solve(tol: float) -> Any:
        options = {"alphas": alphas, "l1_ratio": ratio, "tol": tol, "prune": True, "max_iter": 1000}
        options["positive"] = job.positive
        return celer.celer_path(job.problem.atoms.T, job.signals[0], "lasso", **options)[1].T

    yield (partial(solve, tol) for tol in TOLERANCES)


def skglm(job: Job) -> Ladders:
    """Yield skglm's calls."""
    import skglm

    (alphas, ratio), atoms, signal = job.glmnet, job.problem.atoms.T, job.signals[0]

    def solve(tol: float) -> Any:
        options = {"fit_intercept": False, "tol": tol * alphas[-1], "max_iter": 1000}
        model = skglm.ElasticNet(alphas[-1], ratio, positive=job.positive, **options)
        if job.mode == "path":
            return model.path(atoms, signal, alphas)[1].T
        return model.fit(atoms, signal).coef_

    yield (partial(solve, tol) for tol in TOLERANCES)


def adelie(job: Job) -> Ladders:
    """Yield adelie's calls, for one penalty both directly and by way of a few larger ones."""
    import adelie

    (alphas, ratio), atoms = job.glmnet, job.problem.atoms.T

    def solve(path: Matrix, tol: float) -> Any:
        matrix = adelie.matrix.sparse(atoms) if scipy.sparse.issparse(atoms) else atoms
        options = {"intercept": False, "early_exit": False, "progress_bar": False, "tol": tol}
        loss = adelie.glm.gaussian(job.signals[0])
        state = adelie.grpnet(matrix, loss, alpha=ratio, lmda_path=path, **options)
        return state.betas[-len(alphas) :]

    paths = [alphas] if job.mode == "path" else [alphas, alphas * np.geomspace(1 / job.share, 1, 8)]
    for path in [] if job.positive else paths:
        # Its tolerance is on squares.
        yield (partial(solve, path, 1e-5 * tol) for tol in TOLERANCES)


def in_either_type(library: Callable[[Job], Ladders], job: Job) -> Ladders:
    """Yield a peer's calls, and those in `float64` too, since `float32` may not be accurate."""
    yield from library(job)
    if job.is_narrow:
        yield from library(job.wide)


LIBRARIES: dict[str, Callable[[Job], Ladders]] = {
    "sparsid": partial(sparsid, copy=True),
    "sparsid, no copy": partial(sparsid, copy=False),
    "sparsid in f64": lambda job: sparsid(job.wide, copy=True),
    "scikit-learn": partial(in_either_type, scikit_learn),
    "SPAMS": partial(in_either_type, spams),
    "adelie": partial(in_either_type, adelie),
    "celer": partial(in_either_type, celer),
    # It would compile again for another type, on the clock.
    "skglm": lambda job: skglm(job.wide),
}
