"""Time dictionary learning, the group solvers and the estimators beside their peers, from Python.

Usage: learning.py [train | methods | somp | groups | estimators]. Prints Markdown tables. Each
library runs on one thread.
"""

import json
import math
import os
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

from solvers import best_blas_kernel

TASKS = ("train", "methods", "somp", "groups", "estimators")


def run(script: str, *arguments: str, python: str = sys.executable, kernel: str = "") -> str:
    """Return what a script prints. OpenBLAS uses `kernel`, or else its own choice."""
    settings = {name: value for name, value in os.environ.items() if "OPENBLAS" not in name}
    settings |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    if kernel:
        settings["OPENBLAS_CORETYPE"] = kernel
    command = [python, str(Path(__file__).with_name(script)), *arguments]
    return subprocess.check_output(command, env=settings, text=True)


def compare_groups() -> None:
    """Print how much faster our group lasso is than the faster of celer and adelie."""
    ours = json.loads(run("learning_groups.py", "sparsid"))
    targets = [repr(result["objective"]) for result in ours]
    pythons = {"celer": sys.executable, "adelie": os.environ["SPARSID_ADELIE_PYTHON"]}
    peers = [
        json.loads(run("learning_groups.py", peer, *targets, python=python).splitlines()[-1])
        for peer, python in pythons.items()
    ]
    print("\n| Group lasso | ms | Times faster than celer | than adelie |\n|---|---|---|---|")
    least = []
    for result, *others in zip(ours, *peers, strict=True):
        assert all(other["objective"] >= result["objective"] * (1 - 1e-8) for other in others)
        ratios = [(other["seconds"] or math.inf) / result["seconds"] for other in others]
        cells = " | ".join(f"{ratio:.1f}" if ratio < math.inf else "inexact" for ratio in ratios)
        print(f"| {result['name']} | {1e3 * result['seconds']:.3g} | {cells} |")
        least += [min(ratios)] if min(ratios) < math.inf else []
    print(
        f"\nAgainst the faster: {geometric_mean(least):.1f}× on average, {min(least):.1f}× at worst."
    )


def main() -> None:
    """Run the tasks whose names hold the argument."""
    tasks = [task for task in TASKS if all(word in task for word in sys.argv[1:])]
    if not tasks:
        sys.exit(f"the tasks are: {', '.join(TASKS)}")
    for task in tasks:
        if task == "groups":
            compare_groups()
        elif task in ("methods", "estimators"):
            print(run(f"learning_{task}.py"))
        else:
            with TemporaryDirectory() as folder:
                print(run("learning_spams.py", task, kernel=best_blas_kernel(Path(folder))))


if __name__ == "__main__":
    main()
