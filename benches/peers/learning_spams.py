"""Time dictionary learning and simultaneous OMP beside SPAMS, and print Markdown.

Usage: learning_spams.py train | somp.
"""

import sys
from bisect import bisect_left
from collections.abc import Iterator
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import spams
import sparsid
from numpy.typing import NDArray
from sklearn.datasets import load_sample_images
from sklearn.feature_extraction.image import extract_patches_2d
from timing import fastest

Matrix = NDArray[np.floating[Any]]
BATCHES, BATCH_SIZE, SIGNALS, HELD_OUT = 400, 512, 100_000, 10_000
# What SPAMS keeps of its past at each batch, with modeParam=2.
FORGETTING = (0.9, 0.95, 0.98)


def patches(side: int, colour: bool) -> Matrix:
    """Return shuffled, centred unit patches of scikit-learn's two sample photos."""
    photos = [photo if colour else photo.mean(axis=2) for photo in load_sample_images().images]
    cut = partial(extract_patches_2d, patch_size=(side, side), max_patches=60_000, random_state=0)
    rows = np.concatenate([cut(photo) for photo in photos]).reshape(120_000, -1).astype(np.float32)
    rows -= rows.mean(axis=1, keepdims=True)
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    unit: Matrix = np.random.default_rng(0).permutation((rows / norms.clip(1))[norms[:, 0] > 1])
    return unit[: SIGNALS + HELD_OUT]


def mixtures() -> Matrix:
    """Return noisy unit signals that mix about four of 96 atoms, some far more often than others."""
    rng, count = np.random.default_rng(0), SIGNALS + HELD_OUT
    codes = rng.laplace(size=(count, 96)) * (rng.random((count, 96)) < np.geomspace(0.1, 0.01, 96))
    rows = codes @ rng.normal(size=(96, 32)) + 0.2 * rng.normal(size=(count, 32))
    unit: Matrix = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return unit


def problems() -> Iterator[tuple[str, Matrix, int, float]]:
    """Yield each problem's name, signals, number of atoms and λ."""
    yield "Grey 8×8 patches, 256 atoms, f32", patches(8, False), 256, 0.15
    yield "Colour 8×8 patches, 384 atoms, f32", patches(8, True), 384, 0.09
    yield "Mixtures of length 32, 96 atoms, f64", mixtures(), 96, 0.2


def train_spams(signals: Matrix, n_atoms: int, lam: float, **options: Any) -> tuple[float, Matrix]:
    """Return the seconds that `trainDL` takes, and its atoms."""
    options = {"iter": BATCHES, "batchsize": BATCH_SIZE, "numThreads": 1} | options
    start = perf_counter()
    atoms = spams.trainDL(signals.T, K=n_atoms, lambda1=lam, verbose=False, **options)
    return perf_counter() - start, atoms.T


def compare_training(name: str, rows: Matrix, n_atoms: int, lam: float) -> None:
    """Print how soon we reach SPAMS's objective, and how long a batch takes."""
    held_out, signals = rows[:HELD_OUT], rows[HELD_OUT:]
    learn = partial(sparsid.learn_dictionary, signals, n_atoms, lam, threads=1)

    def objective(atoms: Matrix) -> float:
        codes = sparsid.Dictionary(atoms).lasso(held_out, lam, threads=1)
        return float((np.sum(codes.residual_norm**2) / 2 + lam * abs(codes.coef).sum()) / HELD_OUT)

    def race(seconds: float, atoms: Matrix) -> str:
        target, most = objective(atoms), 64

        def reaches(batches: int) -> bool:
            return objective(learn(max_batches=batches, tol=0)) <= target

        while not reaches(most):
            most += most // 4
            if most > 2000:
                return f"{target:.4f} in {seconds:.1f} s | not reached"
        batches = bisect_left(range(most), True, most * 4 // 5, key=reaches)
        ours, _ = fastest(partial(learn, max_batches=batches, tol=0))
        return f"{target:.4f} in {seconds:.1f} s | {seconds / ours:.1f}×"

    plain = train_spams(signals, n_atoms, lam)
    forgetful = [train_spams(signals, n_atoms, lam, modeParam=2, rho=rho) for rho in FORGETTING]
    best = min(forgetful, key=lambda run: objective(run[1]))
    heard = list[int]()
    start = perf_counter()
    learn(batch_size=BATCH_SIZE, max_batches=BATCHES, tol=0, callback=lambda n, _: heard.append(n))
    batch = (perf_counter() - start) / len(heard)
    seconds, atoms = fastest(learn)
    print(
        f"| {name} | {race(*plain)} | {race(*best)} "
        f"| {plain[0] / BATCHES * 1e3:.1f} / {batch * 1e3:.1f} "
        f"| {objective(atoms):.4f} in {seconds:.1f} s |"
    )


def compare_somp(name: str, atoms: Matrix, signals: Matrix, size: int, k: int) -> None:
    """Print how much faster we code sets of `size` signals, preparation included."""
    starts = np.arange(0, len(signals), size, dtype=np.int32)
    options: dict[str, Any] = {"sizes": size, "rule": "order_recursive", "threads": 1}
    ours, codes = fastest(lambda: sparsid.Dictionary(atoms).somp(signals, k, **options).coef)
    theirs, their_codes = fastest(lambda: spams.somp(signals.T, atoms.T, starts, k, numThreads=1))
    errors = [np.linalg.norm(signals - found @ atoms) for found in (codes, their_codes.T)]
    np.testing.assert_allclose(errors[0], errors[1], rtol=1e-3)
    print(f"| {name}, sets of {size}, k = {k}, {atoms.dtype} | {theirs / ours:.1f}× |")


def main() -> None:
    """Run the task on the command line."""
    if sys.argv[1] == "train":
        print(
            "\n| Problem | SPAMS | We reach it | SPAMS, forgetting | We reach it "
            "| A batch, ms: SPAMS / us | Our own stop |\n|---|---|---|---|---|---|---|"
        )
        for problem in problems():
            compare_training(*problem)
    else:
        print("\n| Simultaneous OMP | Times faster than SPAMS |\n|---|---|")
        signals = patches(8, False)[:20_000]
        atoms = sparsid.learn_dictionary(signals, 256, 0.15, max_batches=100)
        rows = np.random.default_rng(0).normal(size=(1024 + 4000, 256))
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        for dtype in ("float32", "float64"):
            for size, k in ((10, 10), (4, 5), (50, 20)):
                compare_somp("Patches", atoms.astype(dtype), signals.astype(dtype), size, k)
            unit: Matrix = rows.astype(dtype)
            compare_somp("Gaussian 256×1,024", unit[:1024], unit[1024:], 16, 32)


if __name__ == "__main__":
    main()
