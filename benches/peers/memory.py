"""Peak memory beyond the input and the output, at a usual size and at ten times that. For Linux."""

import resource
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import scipy.sparse  # noqa: F401 (or its import would count)
from sparsid import Dictionary, learn_dictionary

# Takes the atoms and the signals.
Work = Callable[[Any, Any], Any]


def lasso(atoms: Any, signals: Any) -> Any:
    """Code at half of the first signal's largest penalty."""
    lam = abs(atoms @ signals[0]).max() / 2
    return Dictionary(atoms, copy=False).lasso(signals, lam)


def omp(atoms: Any, signals: Any) -> Any:
    """Code with eight atoms."""
    return Dictionary(atoms, copy=False).omp(signals, 8)


def learn(atoms: Any, signals: Any) -> Any:
    """Learn as many atoms."""
    return learn_dictionary(signals, len(atoms), max_batches=200)


def peak_bytes() -> int:
    """Return the most that this process has held."""
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def measure(work: Work, length: int, n_atoms: int, n_signals: int) -> str:
    """Return the megabytes of the input, of the output, and of the rest."""
    rng = np.random.default_rng(0)
    atoms, signals = rng.normal(size=(n_atoms, length)), rng.normal(size=(n_signals, length))
    before = peak_bytes()
    found = work(atoms, signals)
    growth = peak_bytes() - before
    parts = [found]
    if work is not learn:
        parts = [found.coef.data, found.coef.indices, found.coef.indptr, found.residual_norm]
        parts += [found.steps, found.lam, found.stop]
    output = sum(part.nbytes for part in parts)
    sizes = atoms.nbytes + signals.nbytes, output, growth - output
    return " | ".join(f"{size / 1e6:.0f}" for size in sizes)


def main() -> None:
    """Measure each job in a process of its own."""
    print("\n| Work | Length, atoms, signals | Input, MB | Output | The rest |")
    print("|---|---|---|---|---|")
    batches = [(64, 256, 100_000), (64, 256, 1_000_000)]
    singles = [(1000, 8000, 1), (1000, 80_000, 1)]
    for work, shapes in (lasso, batches + singles), (omp, batches), (learn, batches):
        for shape in shapes:
            with ProcessPoolExecutor(1) as process:
                cells = process.submit(measure, work, *shape).result()
            print(f"| {work.__name__} | {shape} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
