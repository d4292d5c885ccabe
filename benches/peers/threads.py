"""What a second thread gains, and by Amdahl's law the serial share and what it allows on 16 cores.

Usage: threads.py [FILTER]. Training on photos needs SPARSID_DATA and SPARSID_MODELS.
"""

import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import sparsid
from solver_problems import Problem, counts, gaussian
from timing import fastest

# Takes the number of threads, and returns an array that must not depend on it.
Work = Callable[[int], Any]


def solve(problem: Problem, share: float) -> Work:
    """Return one lasso on a fresh dictionary."""
    lam = share * abs(problem.atoms @ problem.signals[0]).max()

    def work(threads: int) -> Any:
        dictionary = sparsid.Dictionary(problem.atoms, threads=threads)
        return dictionary.lasso(problem.signals[0], lam, threads=threads).coef.toarray()

    return work


def cross_validate(problem: Problem) -> Work:
    """Return a search over five folds."""
    X, y = problem.atoms.T, problem.signals[0]
    return lambda threads: sparsid.LassoCV(n_jobs=threads).fit(X, y).mse_path_


def learn(problem: Problem) -> Work:
    """Return dictionary learning."""
    return lambda threads: sparsid.learn_dictionary(problem.signals, 256, threads=threads)


def train(people: Path) -> Work:
    """Return training on a folder of photos."""
    probe = next(people.glob("*/*.jpg"))
    return lambda threads: sparsid.Recognizer.train(people, threads=threads).identify(probe).score


def jobs() -> Iterator[tuple[str, Callable[[], Work]]]:
    """Yield each job's name, and what prepares it."""
    yield "One lasso, 2,000×8,000", lambda: solve(gaussian(2000, 8000, 300), 0.1)
    yield "The same at a tenth of that λ", lambda: solve(gaussian(2000, 8000, 300), 0.01)
    yield "One lasso, sparse 20,000×50,000", lambda: solve(counts(20_000, 50_000, 500, 100), 0.1)
    yield "`LassoCV`, 50,000×300", lambda: cross_validate(gaussian(50_000, 300, 30, noise=0.3))
    yield "`LassoCV`, 500×3,000", lambda: cross_validate(gaussian(500, 3000, 30, noise=0.3))
    yield "Learning 256 atoms of length 64", lambda: learn(gaussian(64, 256, 8, 20_000))
    if "SPARSID_DATA" in os.environ:
        yield "Training on LFW's photos", lambda: train(Path(os.environ["SPARSID_DATA"], "lfw"))


def main() -> None:
    """Run the jobs whose names hold the argument."""
    print("\n| Work | Gain from two threads | Serial share | Estimate for 16 |\n|---|---|---|---|")
    for name, prepare in jobs():
        if all(word in name for word in sys.argv[1:]):
            work = prepare()
            (one, expected), (two, found) = (fastest(partial(work, threads)) for threads in (1, 2))
            np.testing.assert_array_equal(found, expected)
            serial = float(np.clip(2 * two / one - 1, 0, 1))
            estimate = 1 / (serial + (1 - serial) / 16)
            print(f"| {name} | {one / two:.2f} | {serial:.0%} | {estimate:.1f} |", flush=True)


if __name__ == "__main__":
    main()
