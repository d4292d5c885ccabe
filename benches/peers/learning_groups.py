"""Time one library's group lasso on fresh atoms, and print the results as JSON.

Usage: learning_groups.py LIBRARY [OBJECTIVE...]. A peer counts at the loosest tolerance that comes
within 1e-8 of each objective. Each runs in a process of its own, since adelie needs an older NumPy.
"""

import json
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from timing import fastest

Matrix = NDArray[np.float64]
# Rows, atoms, the size of a group, and the correlation of neighbouring atoms.
SHAPES = [
    (100, 5000, 5, 0.5),
    (500, 5000, 10, 0.0),
    (1000, 1000, 20, 0.9),
    (5000, 500, 5, 0.5),
    (200, 2000, 50, 0.7),
]


@dataclass
class Problem:
    """Atoms as columns, in consecutive groups of one size."""

    name: str
    atoms: Matrix
    signal: Matrix
    size: int
    lam: float

    def objective(self, code: Matrix) -> float:
        """Return what the group lasso minimises."""
        norms = np.linalg.norm(code.reshape(-1, self.size), axis=1)
        return float(np.sum((self.signal - self.atoms @ code) ** 2) / 2 + self.lam * norms.sum())

    def solve(self, library: str, tol: float) -> Any:
        """Return the code that `library` finds."""
        rows, count = self.atoms.shape
        if library == "sparsid":
            import sparsid

            dictionary = sparsid.Dictionary(self.atoms.T, copy=False)
            codes = dictionary.group_lasso(self.signal, self.lam, np.arange(count) // self.size)
            return codes.coef.toarray()[0]
        if library == "celer":
            import celer

            model = celer.GroupLasso(self.size, self.lam / rows, tol=tol, fit_intercept=False)
            return model.fit(self.atoms, self.signal).coef_
        import adelie

        found = adelie.grpnet(
            self.atoms,
            adelie.glm.gaussian(self.signal),
            groups=np.arange(0, count, self.size),
            penalty=np.ones(count // self.size),
            lmda_path=np.array([self.lam / rows]),
            tol=tol,
            intercept=False,
            early_exit=False,
            progress_bar=False,
        )
        return found.betas.toarray()[-1] if found.betas.shape[0] else np.zeros(count)


def problems() -> Iterator[Problem]:
    """Yield each shape at three penalties. `RandomState` draws alike in every NumPy."""
    rng = np.random.RandomState(0)
    for rows, count, size, correlation in SHAPES:
        atoms = np.asfortranarray(rng.normal(size=(rows, count)))
        for j in range(1, count):
            atoms[:, j] = correlation * atoms[:, j - 1] + np.sqrt(1 - correlation**2) * atoms[:, j]
        chosen = rng.permutation(count // size) < 8
        signal = atoms @ (rng.normal(size=count) * chosen.repeat(size))
        signal += signal.std() / 3 * rng.normal(size=rows)
        top = np.linalg.norm((signal @ atoms).reshape(-1, size), axis=1).max()
        for share in (0.3, 0.1, 0.01):
            name = f"{rows}×{count}, groups of {size}, correlation {correlation}, λ = {share}"
            yield Problem(name, atoms, signal, size, share * top)


def measure(problem: Problem, library: str, target: float) -> dict[str, Any]:
    """Return a problem's name, and the seconds and objective of the first run to reach `target`."""
    for tol in 10.0 ** -np.arange(3, 17):
        objective = problem.objective(problem.solve(library, tol))
        if objective <= target * (1 + 1e-8):
            seconds, _ = fastest(partial(problem.solve, library, tol))
            return {"name": problem.name, "seconds": seconds, "objective": objective}
    return {"name": problem.name, "seconds": None, "objective": objective}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    targets = iter(map(float, sys.argv[2:]))
    json.dump([measure(p, sys.argv[1], next(targets, np.inf)) for p in problems()], sys.stdout)
