"""Time the Python package, the Rust call under it, and SPAMS, in this one process.

Usage: binding.py FOLDER ROWS K LAMBDA, with FOLDER as for solvers.py. Prints the seconds per signal
as JSON. It fails if the answers' costs differ.
"""

import json
import sys
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import scipy.sparse
import sparsid
from solvers import Matrix, Problem, measure
from timing import fastest

SINGLES = 16
native: Any = vars(sparsid)["_native"]


def time_method(problem: Problem, signals: Matrix, method: str) -> dict[str, float]:
    """Return the times of a batch from fresh atoms, and of one signal on prepared ones."""
    atoms, rows = problem.atoms.T, signals.T
    options: dict[str, Any]
    if method == "lasso":
        solver = native.homotopy(problem.lam, None, None, None, False, 0.0, None)
        options = {"lam": problem.lam}
    else:
        solver = native.omp(problem.k, None, "order_recursive")
        options = {"k": problem.k, "rule": "order_recursive"}

    # In turns, so that both meet the same caches, heap and neighbours.
    rust, python = list[float](), list[float]()
    while len(rust) < 5 or sum(rust) < 0.25:
        rust.append(native.time_in_rust(solver, atoms, rows, 1))
        start = perf_counter()
        solve = partial(getattr(sparsid.Dictionary(atoms), method), threads=1, **options)
        batch = solve(rows).coef
        python.append(perf_counter() - start)
    few = list(rows[:SINGLES])
    single, codes = fastest(lambda: [solve(signal).coef for signal in few])

    def spams(ours: Any, kind: str) -> float:
        [timing] = measure(problem, signals, SINGLES, f"{method}-{kind}")
        costs = problem.costs(method, signals[:, : ours.shape[0]], ours.T)
        # Rounding can turn a greedy choice, so OMP's costs agree only on average.
        tolerance = 1e-4 if method == "lasso" else 1e-2
        np.testing.assert_allclose(sum(costs), sum(timing["costs"]), rtol=tolerance)
        return float(timing["seconds"])

    singles = scipy.sparse.vstack(codes)
    return {
        "rust": min(rust) / len(rows),
        "batch": min(python) / len(rows),
        "single": single / len(few),
        "spams_batch": spams(batch, "float64"),
        "spams_single": spams(singles, "spams"),
    } | ({"spams_with_gram": spams(singles, "gram")} if method == "lasso" else {})


def main() -> None:
    """Time the lasso and OMP on the problem on the command line."""
    folder, rows, k, lam = sys.argv[1:]
    atoms, signals = (
        np.fromfile(Path(folder, name)).reshape(-1, int(rows)).T for name in ("atoms", "signals")
    )
    problem = Problem(atoms, int(k), float(lam), threads=1)
    json.dump([time_method(problem, signals, method) for method in ("lasso", "omp")], sys.stdout)


if __name__ == "__main__":
    main()
