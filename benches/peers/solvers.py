"""Time SPAMS, scikit-learn and celer on one problem.

Usage: solvers.py FOLDER ROWS K LAMBDA THREADS SINGLES TASK...

FOLDER holds `atoms` and `signals`, as columns of raw float64. Prints a JSON list with each call's
time per signal and the cost of each of its answers, which the Rust side checks.
"""

import json
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
import spams
from numpy.typing import NDArray
from timing import fastest

Matrix = NDArray[np.floating[Any]]
Call = Callable[[Matrix], Any]


@dataclass
class Problem:
    """The dictionary and the settings."""

    atoms: Matrix
    k: int
    lam: float
    threads: int

    def spams_call(self, method: str, atoms: Matrix) -> Call:
        """Return SPAMS's solver for `method`, in the precision of `atoms`."""
        if method == "lasso":
            return partial(spams.lasso, D=atoms, lambda1=self.lam, numThreads=self.threads)
        # Without `eps` and `lambda1`, the float32 solver often returns zeros.
        return partial(spams.omp, D=atoms, L=self.k, eps=0.0, lambda1=0.0, numThreads=self.threads)

    def spams_with_gram(self) -> Call:
        """Return SPAMS's lasso on a Gram matrix that is computed beforehand."""
        gram = (self.atoms.T @ self.atoms).T
        solve = partial(spams.lasso, Q=gram, lambda1=self.lam, numThreads=1)
        return lambda y: solve(y, q=np.asfortranarray(self.atoms.T @ y))

    def others(self, method: str) -> Iterator[tuple[str, Call]]:
        """Yield the solvers of scikit-learn and celer, for one signal."""
        import celer
        from sklearn import linear_model

        atoms, alpha = self.atoms, self.lam / len(self.atoms)
        if method == "omp":
            omp = partial(linear_model.orthogonal_mp, n_nonzero_coefs=self.k)
            yield "scikit-learn", lambda y: omp(atoms, y[:, 0])
            return
        lars = partial(linear_model.lars_path, method="lasso", return_path=False, max_iter=10**5)
        yield "scikit-learn", lambda y: lars(atoms, y[:, 0], alpha_min=alpha)[2]
        # An iterative solver counts at the loosest tolerance that reaches the objective.
        for peer, estimator in (("scikit-learn", linear_model.Lasso), ("celer", celer.Lasso)):
            for tol in (1e-4, 1e-6):
                model = estimator(alpha, fit_intercept=False, max_iter=10**4, tol=tol)
                yield peer, partial(lambda model, y: model.fit(atoms, y[:, 0]).coef_, model)

    def costs(self, method: str, signals: Matrix, codes: Any) -> list[float]:
        """Return each code's lasso objective, or its residual norm for OMP."""
        codes = scipy.sparse.csc_array(codes).astype(np.float64)
        residuals = np.linalg.norm(signals - self.atoms @ codes, axis=0)
        if method == "lasso":
            residuals = residuals**2 / 2 + self.lam * abs(codes).sum(axis=0)
        return [float(cost) for cost in np.nan_to_num(residuals, nan=1e300)]


def measure(problem: Problem, signals: Matrix, singles: int, task: str) -> Iterator[dict[str, Any]]:
    """Yield the timings of a task: METHOD-float64, -float32, -spams, -gram or -others."""
    method, kind = task.split("-")

    def timing(peer: str, seconds: float, codes: Any) -> dict[str, Any]:
        costs = problem.costs(method, signals[:, : codes.shape[1]], codes)
        return {"task": task, "peer": peer, "seconds": seconds / len(costs), "costs": costs}

    if kind.startswith("float"):
        solve = problem.spams_call(method, problem.atoms.astype(kind, order="F"))
        yield timing("SPAMS", *fastest(partial(solve, signals.astype(kind, order="F"))))
        return
    if kind == "others":
        calls = list(problem.others(method))
    elif kind == "gram":
        calls = [("SPAMS", problem.spams_with_gram())]
    else:
        calls = [("SPAMS", problem.spams_call(method, problem.atoms))]
    columns = [np.asfortranarray(signals[:, [j]]) for j in range(singles)]
    for peer, call in calls:
        seconds, codes = fastest(partial(lambda call: [call(y) for y in columns], call))
        sparse = [scipy.sparse.csc_array(code.reshape((-1, 1))) for code in codes]
        yield timing(peer, seconds, scipy.sparse.hstack(sparse))


def main() -> None:
    """Run the tasks on the command line."""
    folder, rows, k, lam, threads, singles, *tasks = sys.argv[1:]
    atoms, signals = (
        np.fromfile(Path(folder, name)).reshape(-1, int(rows)).T for name in ("atoms", "signals")
    )
    warnings.simplefilter("ignore")
    problem = Problem(atoms, int(k), float(lam), int(threads))
    timings = [t for task in tasks for t in measure(problem, signals, int(singles), task)]
    json.dump(timings, sys.stdout)


if __name__ == "__main__":
    main()
