"""Time one library on the jobs given as JSON on standard input, and print the results as JSON.

Each ladder runs in a forked process, which is ended as soon as a call passes the job's limit.
Times are CPU times, so that other work on the machine disturbs them little.
"""

import json
import math
import multiprocessing
import signal
import sys
import warnings
from collections.abc import Iterable
from functools import lru_cache
from multiprocessing.connection import Connection
from pathlib import Path
from time import thread_time
from typing import Any

import numpy as np
from solver_calls import LIBRARIES, Call, Job
from solver_problems import Problem, counts, gaussian

# A lasso answer counts if each objective is within this share of ours. Rounding can turn one of
# OMP's choices, so its residuals need only agree on average.
LASSO_TOLERANCE, NARROW_LASSO_TOLERANCE, OMP_TOLERANCE = 1e-8, 1e-3, 1e-3
# The first call pays for page faults that later ones do not, so it may overrun its limit.
GRACE, GRACE_SECONDS = 1.1, 0.03
REPEAT_SECONDS = 0.15


def is_accurate(job: Job, costs: Any, ours: Any) -> bool:
    """Return whether a peer's answer is as good as ours. Fails if it is better."""
    if job.method != "lasso" and job.mode == "masked":
        # SPAMS leaves residuals several times ours here. Its time counts all the same.
        return bool(costs.sum() <= 10 * sum(ours))
    if job.method != "lasso":
        return bool(costs.sum() <= (1 + OMP_TOLERANCE) * sum(ours))
    if len(costs) != len(ours):
        return False
    # A signal within its residual bound has an objective of zero.
    excess = (costs - ours) / np.maximum(ours, LASSO_TOLERANCE * np.max(ours))
    tolerance = NARROW_LASSO_TOLERANCE if job.is_narrow else LASSO_TOLERANCE
    if excess.min() < -tolerance:
        raise RuntimeError(f"a peer's objective is {-excess.min():.1e} below ours")
    return bool(excess.max() <= tolerance)


def climb(job: Job, ladder: Iterable[Call], order: dict[str, Any], pipe: Connection) -> None:
    """Send the least time of the first call that is accurate, and its costs."""
    stalls: list[object] = []
    if order.get("may_stall"):
        warnings.filterwarnings("always", message=".* only estimates")
        warnings.showwarning = lambda *warning, **_: stalls.append(warning)
    for call in ladder:
        signal.setitimer(signal.ITIMER_PROF, GRACE * order["limit"] + GRACE_SECONDS)
        start = thread_time()
        codes = call()
        times = [thread_time() - start]
        signal.setitimer(signal.ITIMER_PROF, 0)
        costs = job.costs(codes)
        if "costs" not in order or is_accurate(job, costs, order["costs"]):
            while sum(times) < REPEAT_SECONDS or (len(times) < 3 and sum(times) < 1):
                start = thread_time()
                call()
                times.append(thread_time() - start)
            pipe.send({"seconds": min(times), "costs": costs.tolist(), "stalled": bool(stalls)})
            return


def measure(library: str, problem: Problem, order: dict[str, Any]) -> dict[str, Any]:
    """Return the library's best result; its time is infinite if it has none within the limit."""
    job = Job(problem, order["method"], order["mode"], order["share"], **order.get("options", {}))
    best: dict[str, Any] = {"seconds": math.inf}
    context = multiprocessing.get_context("fork")
    for ladder in LIBRARIES[library](job):
        receiver, sender = context.Pipe(duplex=False)
        limited = order | {"limit": min(order["limit"], best["seconds"])}
        child = context.Process(target=climb, args=(job, ladder, limited, sender))
        child.start()
        sender.close()
        try:
            best = min(best, receiver.recv(), key=lambda result: result["seconds"])
        except EOFError:
            child.join()
            if child.exitcode not in (0, -signal.SIGPROF):
                raise RuntimeError(f"{library} failed on {order['file']}") from None
        child.join()
    return best


def warm_up(library: str) -> None:
    """Let a library import, and compile, what it needs before any clock runs."""
    for problem in gaussian(40, 60, 3), counts(40, 60, 3, 10):
        for mode in "one", "path":
            for ladder in LIBRARIES[library](Job(problem, "lasso", mode, 0.5)):
                next(iter(ladder))()


def main() -> None:
    """Run the jobs of the library on the command line."""
    library, load = sys.argv[1], lru_cache(maxsize=1)(Problem.load)
    warnings.simplefilter("error" if library.startswith("sparsid") else "ignore")
    np.seterr(all="ignore")
    warm_up(library)
    orders = json.load(sys.stdin)
    print(json.dumps([measure(library, load(Path(order["file"])), order) for order in orders]))


if __name__ == "__main__":
    main()
