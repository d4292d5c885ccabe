"""Look for cliffs: time sparsid beside its peers on problems that are drawn from a seed.

Prints each problem's speed against the fastest peer whose answer is as good, worst first, and the
geometric mean. It fails if a peer's lasso is better than ours.
"""

import argparse
import json
import math
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import scipy.sparse
from numpy.random import Generator
from solver_problems import Matrix, Problem, counts, gaussian, unit
from solvers import PEERS, Order, Times, fastest_peer, measure, run

PROBLEMS = 48
# Each job as (method, mode), and its share of the problems.
JOBS = {
    ("lasso", "batch"): 0.35,
    ("order_recursive", "batch"): 0.2,
    ("lasso", "one"): 0.3,
    ("lasso", "path"): 0.1,
    ("correlation", "fresh"): 0.05,
}
MOST_ROWS, MOST_ATOMS, MOST_SIGNALS, MOST_PLANTED = 30_000, 30_000, 200_000, 300
# These keep a seed to a minute or two: the entries of the atoms, and a batch's multiply-adds.
MOST_ENTRIES, MOST_WORK = 6e6, 3e8
# A dictionary with fewer entries is solved once in less time than Python takes to call it.
LEAST_LONE_ENTRIES = 1e4
# A sparse one may have this many times the entries, most of which are zero.
SPARSE_GROWTH = 16
# A `float32` problem is solved in `float64` too, for up to this many times as long.
WIDE_TIMES = 4


def spread(rng: Generator, low: float, high: float) -> float:
    """Return a number whose logarithm is uniform."""
    return math.exp(rng.uniform(math.log(low), math.log(max(low, high))))


def draw_shape(rng: Generator, least_entries: float) -> tuple[int, int]:
    """Return the numbers of rows and of atoms."""
    while True:
        rows, atoms = round(spread(rng, 3, MOST_ROWS)), round(spread(rng, 2, MOST_ATOMS))
        if least_entries <= rows * atoms <= MOST_ENTRIES:
            return rows, atoms


def draw_atoms(rng: Generator, rows: int, count: int, may_be_sparse: bool) -> tuple[str, Any]:
    """Return a kind of atoms, and atoms of that kind at unit norm."""
    kind = str(
        rng.choice(["gaussian", "chained", "factors", "alike", "sparse"][: 4 + may_be_sparse])
    )
    if kind == "sparse":
        side = round(math.sqrt(SPARSE_GROWTH))
        return kind, counts(side * rows, side * count, count, round(spread(rng, 3, 50))).atoms
    likeness = 1 - spread(rng, 0.005, 0.5)
    if kind == "chained":
        return f"{kind} {likeness:.3f}", gaussian(rows, count, 1, correlation=likeness).atoms
    own = unit(rng.normal(size=(count, rows)))
    if kind == "gaussian":
        return kind, own
    rank = 1 if kind == "alike" else round(spread(rng, 2, 20))
    loadings = np.ones((count, 1)) if kind == "alike" else rng.normal(size=(count, rank))
    shared = unit(loadings @ rng.normal(size=(rank, rows)))
    atoms = math.sqrt(likeness) * shared + math.sqrt(1 - likeness) * own
    return f"{kind} {likeness:.3f}", unit(atoms)


def draw_codes(rng: Generator, count: int, atoms: int, k: int, positive: bool) -> Any:
    """Return codes of up to `k` atoms, as the rows of a sparse matrix."""
    values = rng.normal(size=count * k)
    parts = abs(values) if positive else values, rng.integers(atoms, size=count * k)
    return scipy.sparse.csr_matrix((*parts, k * np.arange(count + 1)), shape=(count, atoms))


def draw(rng: Generator, file: Path) -> tuple[str, Order]:
    """Write a problem to `file`, and return its name and its job."""
    method, mode = list(JOBS)[rng.choice(len(JOBS), p=list(JOBS.values()))]
    is_lasso, is_batch = method == "lasso", mode == "batch"
    goals = ["lam", "lam", "residual", "l1_norm"] if is_lasso else ["lam", "residual"]
    goal = str(rng.choice(goals)) if mode in ("batch", "one") else "lam"
    rows, size = draw_shape(rng, 0 if is_batch else LEAST_LONE_ENTRIES)
    kind, atoms = draw_atoms(rng, rows, size, is_lasso and not is_batch and goal == "lam")
    size, rows = atoms.shape
    rank = min(rows, size)
    k = round(spread(rng, 1, min(rank / 2, MOST_PLANTED)))
    most = min(MOST_SIGNALS, MOST_WORK / (rows * size + min(rank, 4 * k) ** 2 * size))
    count = round(spread(rng, max(2, most / 100), most)) if is_batch else 2

    positive = is_lasso and rng.random() < 0.3
    if is_lasso and rng.random() < 0.3:
        # The peers' OMP takes only unit atoms.
        atoms = scipy.sparse.diags(10 ** rng.uniform(-0.5, 0.5, size)) @ atoms
        atoms = atoms.sorted_indices() if kind == "sparse" else atoms
        kind += ", unlike norms"
    codes = draw_codes(rng, count, size, k, positive)
    clean: Matrix = (codes @ atoms).toarray() if scipy.sparse.issparse(atoms) else codes @ atoms
    lengths = np.linalg.norm(clean, axis=1).clip(min=np.finfo(float).tiny)
    noise, scale = spread(rng, 0.01, 0.5), spread(rng, 1e-2, 1e3)
    signals = scale * (clean / lengths[:, None] + noise * unit(rng.normal(size=clean.shape)))

    share = spread(rng, 1e-3, 0.1 if mode == "path" else 0.5)
    has_ridge = is_lasso and goal == "lam" and rng.random() < 0.2
    ridge = spread(rng, 1e-3, 1) if has_ridge else 0.0
    dtype = np.float32 if rng.random() < 0.4 else np.float64
    Problem(atoms, signals, k, ridge).astype(dtype).save(file)

    options: dict[str, Any] = {"positive": positive}
    aim = f"λ {share:.1g}" if is_lasso else f"k {k}"
    if goal != "lam":
        planted_size = float(np.median(abs(codes).sum(axis=1).A1 / lengths))
        bound = (
            noise * spread(rng, 1, 2) if goal == "residual" else planted_size * rng.uniform(0.3, 1)
        )
        options |= {"goal": goal, "bound": scale * bound}
        aim = f"{goal} {bound:.2g}"
    job = f"{'lasso' if is_lasso else 'OMP'} {f'batch of {count}' if is_batch else mode}"
    words = [job, f"{rows}x{size} {kind}", aim, np.dtype(dtype).name]
    words += ["positive"] * positive + [f"ridge {ridge:.1g}"] * has_ridge
    order = {"method": method, "mode": mode, "share": share, "options": options}
    return ", ".join(words), order | {"file": str(file), "limit": 600, "may_stall": True}


def measure_in_f64(times: Times, orders: dict[str, Order]) -> None:
    """Time sparsid again in `float64`. A time that is far longer is cut short, and left out."""
    limited = [order | {"limit": WIDE_TIMES * times[n]["sparsid"]} for n, order in orders.items()]
    for name, result in zip(orders, run("sparsid in f64", limited), strict=True):
        times[name].pop("sparsid in f64", None)
        if result["seconds"] < math.inf:
            times[name]["sparsid in f64"] = result["seconds"]


def report(times: Times) -> None:
    """Print the table and its summary."""
    judged = {
        name: s for name, s in times.items() if any(s.get(p, math.inf) < math.inf for p in PEERS)
    }
    ratios = {name: fastest_peer(s)[0] / s["sparsid"] for name, s in times.items()}
    print("| Problem (rows x atoms) | ms | Fastest peer | Times faster | f32 ÷ f64 |")
    print("|---|---|---|---|---|")
    narrow = {
        n: s["sparsid"] / s["sparsid in f64"] for n, s in times.items() if "sparsid in f64" in s
    }
    for name in sorted(ratios, key=ratios.__getitem__):
        cells = [name, f"{1e3 * times[name]['sparsid']:.3g}", fastest_peer(times[name])[1]]
        cells += [f"{ratios[name]:.2f}", f"{narrow[name]:.2f}" if name in narrow else ""]
        print(f"| {' | '.join(cells)} |")
    found = [ratios[name] for name in judged]
    print(f"\nOn the {len(found)} of {len(ratios)} problems that a peer solved in time:")
    print(f"geometric mean {geometric_mean(found):.2f}, worst {min(found):.2f}")
    for name in (name for name, seconds in times.items() if seconds["stalled"]):
        print(f"sparsid marked a code as stalled in {name}")
    if narrow:
        print(f"f32 takes at most {max(narrow.values()):.2f} times as long as f64")


def main() -> None:
    """Run the sweep."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", nargs="?", type=int, default=0)
    parser.add_argument("--problems", type=int, default=PROBLEMS, help="how many to draw")
    parser.add_argument("--keep", type=Path, help="a folder to keep problems and peers' times in")
    options = parser.parse_args()
    with TemporaryDirectory() as temporary:
        (folder := (options.keep or Path(temporary)) / f"seed-{options.seed}").mkdir(
            parents=True, exist_ok=True
        )
        orders: dict[str, Order] = {}
        for index in range(options.problems):
            name, order = draw(
                np.random.default_rng([options.seed, index]), folder / f"{index}.npz"
            )
            orders[f"{index}: {name}"] = order
        file = folder / "times.json"
        times: Times = json.loads(file.read_text()) if file.exists() else {}
        for _ in measure(times, orders, folder, ours=("sparsid",)):
            file.write_text(json.dumps(times, indent=1))
        measure_in_f64(times, {name: order for name, order in orders.items() if "float32" in name})
    report({name: times[name] for name in orders})


if __name__ == "__main__":
    main()
