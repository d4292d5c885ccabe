"""The recipes of docs/recipes.md, timed beside the usual tools on the page's own data."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import sparsid
import spgl1
from scipy.optimize import nnls
from sklearn.decomposition import MiniBatchDictionaryLearning
from sklearn.linear_model import orthogonal_mp_gram
from timing import fastest

PAGE = Path(__file__).parents[2] / "docs/recipes.md"
# A recipe, its usual tool, our call and theirs, and what is measured of an answer, with its name.
Contest = tuple[str, str, Callable[[], Any], Callable[[], Any], Callable[[Any], float], str]


def contests(page: Any) -> Iterator[Contest]:
    """Yield each recipe. The tools run at their defaults."""

    def l1_norm(code: Any) -> float:
        return float(abs(code).sum())

    yield (
        "Fourier samples",
        "SPGL1",
        lambda: sparsid.Dictionary(page.A.T).lasso(page.samples, residual=0.5, tol=0.01).coef,
        lambda: spgl1.spg_bpdn(page.A, page.samples, 0.5, iscomplex=True)[0],
        l1_norm,
        "ℓ1 norm",
    )
    yield (
        "Directions of arrival",
        "SPGL1",
        lambda: sparsid.Dictionary(page.steering).lasso(page.heard, residual=0.35).coef,
        lambda: spgl1.spg_bpdn(page.steering.T, page.heard, 0.35, iscomplex=True)[0],
        l1_norm,
        "ℓ1 norm",
    )
    planted = page.rng.normal(size=(20, 256)) * (page.rng.random((20, 256)).argsort() < 25)
    signals = planted @ page.atoms
    yield (
        "Basis pursuit, k = 25",
        "SPGL1",
        lambda: sparsid.Dictionary(page.atoms).lasso(signals, residual=0).coef,
        lambda: np.array([spgl1.spg_bp(page.atoms.T, signal)[0] for signal in signals]),
        lambda codes: float(abs(codes - planted).max()),
        "Largest error",
    )
    centred = page.patches - page.means

    def denoise() -> Any:
        atoms = sparsid.learn_dictionary(centred, 128, residual=page.bound, max_batches=500)
        return sparsid.Dictionary(atoms).omp(centred, residual=page.bound).coef @ atoms

    def denoise_by_scikit_learn() -> Any:
        atoms = MiniBatchDictionaryLearning(128, random_state=0).fit(centred).components_
        squares = {"tol": page.bound**2, "norms_squared": (centred**2).sum(axis=1)}
        return orthogonal_mp_gram(atoms @ atoms.T, atoms @ centred.T, **squares).T @ atoms

    def noise_left(fit: Any) -> float:
        image = page.reconstruct_from_patches_2d((fit + page.means).reshape(-1, 8, 8), (256, 256))
        return float(np.std(image - page.picture))

    yield "Denoising", "scikit-learn", denoise, denoise_by_scikit_learn, noise_left, "Error"

    def unmix() -> Any:
        d = sparsid.Dictionary(np.c_[page.members, np.ones(6)])
        return d.lasso(np.c_[page.pixels, np.full(10_000, 100)], l1_norm=1, positive=True).coef

    def unmix_by_scipy() -> Any:
        heavy = np.c_[page.members, np.full(6, 1e4)].T
        return np.array([nnls(heavy, y)[0] for y in np.c_[page.pixels, np.full(10_000, 1e4)]])

    def misfit(abundances: Any) -> float:
        return float(np.linalg.norm(abundances @ page.members - page.pixels))

    yield "Unmixing", "SciPy's `nnls`", unmix, unmix_by_scipy, misfit, "Residual"


def draw(page: Any, path: Path) -> None:
    """Draw what the first four recipes found."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 5), dpi=80, layout="constrained")
    axes = figure.subplot_mosaic("abee;cdff")
    zero_filled = (page.sense.H @ page.samples).real.reshape(256, 256)
    errors = [abs(image - page.picture) for image in (zero_filled, page.recovered)]
    titles = "Error, with zeros for the rest", "Error of the lasso", "Noisy", "Denoised"
    for key, title, image in zip("abcd", titles, [*errors, page.noisy, page.denoised], strict=True):
        axes[key].imshow(image, cmap="gray", vmin=0, vmax=0.4 if key in "ab" else 4)
        axes[key].set(title=title, xticks=[], yticks=[])
    axes["e"].plot(page.angles, abs(page.steering.conj() @ page.heard) / 32, label="Beamformer")
    axes["e"].plot(page.angles, page.spectrum, label="Lasso")
    axes["e"].set(xlabel="Degrees", ylabel="Amplitude")
    for name in "lasso", "OMP", "FMP":
        axes["f"].plot(list(page.rates), [rate[name] for rate in page.rates.values()], label=name)
    axes["f"].set(xlabel="k", ylabel="Share recovered")
    axes["e"].legend()
    axes["f"].legend()
    figure.savefig(path, metadata={"Software": None})


def compare(plot: Path | None) -> None:
    """Print the times, and how good each answer is."""
    os.environ["OMP_NUM_THREADS"] = "1"
    variables: dict[str, Any] = {}
    for block in re.findall(
        r"^```python\n(.*?)^```", PAGE.read_text("utf-8"), re.MULTILINE | re.DOTALL
    ):
        exec(block, variables)  # noqa: S102
    page = SimpleNamespace(**variables)
    if plot:
        draw(page, plot)
    print("\n| Recipe | ms | Usual tool | Times faster | Ours, theirs |\n|---|---|---|---|---|")
    for name, tool, our_call, their_call, measure, unit in contests(page):
        (seconds, found), (their_seconds, theirs) = fastest(our_call), fastest(their_call)
        times = f"{1e3 * seconds:.3g} | {tool} | {their_seconds / seconds:.1f}"
        print(f"| {name} | {times} | {unit}: {measure(found):.5g}, {measure(theirs):.5g} |")
