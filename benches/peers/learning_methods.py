"""Time K-SVD beside online learning, each at its defaults, and see how well their atoms denoise.

Prints Markdown.
"""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
import sparsid
from numpy.typing import NDArray
from sklearn.datasets import load_sample_images
from sklearn.feature_extraction.image import extract_patches_2d, reconstruct_from_patches_2d
from timing import fastest

Matrix = NDArray[np.floating[Any]]
SIDE, ATOMS, NOISE = 8, 256, 20.0


def compare(name: str, photo: Matrix, **coding: Any) -> None:
    """Print each method's time, and the peak signal-to-noise ratio of the denoised photo."""
    noisy = photo + NOISE * np.random.default_rng(0).normal(size=photo.shape)
    patches = extract_patches_2d(noisy, (SIDE, SIDE)).reshape(-1, SIDE * SIDE)
    means = patches.mean(axis=1, keepdims=True)
    signals = (patches - means).astype(np.float32)
    learn = partial(sparsid.learn_dictionary, signals, ATOMS, threads=1, **coding)
    cells = []
    for seconds, atoms in (fastest(learn), fastest(partial(learn, method="ksvd"))):
        codes = sparsid.Dictionary(atoms).omp(signals, residual=1.15 * NOISE * SIDE)
        rebuilt = (codes.coef @ atoms + means).reshape(-1, SIDE, SIDE)
        error = np.mean((reconstruct_from_patches_2d(rebuilt, photo.shape) - photo) ** 2)
        cells.append(f"{seconds:.1f} s, {10 * np.log10(255**2 / error):.2f} dB")
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    """Compare them on the middle of each of scikit-learn's sample photos."""
    print("\n| Noisy 8×8 patches, 256 atoms | Online | K-SVD |\n|---|---|---|")
    photos = zip(("Temple", "Flower"), load_sample_images().images, strict=True)
    for (name, photo), k in product(photos, (None, 4)):
        grey = photo.mean(axis=2)[80:336, 190:446]
        compare(f"{name}, {f'k = {k}' if k else 'lasso'}", grey, k=k)


if __name__ == "__main__":
    main()
