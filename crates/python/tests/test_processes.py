import doctest
import pickle
import re
import runpy
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import sparsid
from dask.distributed import Client
from numpy.testing import assert_allclose, assert_array_equal
from sparsid import Dictionary

CRATE = Path(__file__).parents[1]


def test_dictionaries_and_results_pickle(atoms, signals):
    dictionary = Dictionary(3 * atoms, dtype=np.float32, gram="none")
    codes, path = dictionary.lasso(signals, 1), dictionary.lasso_path(signals[0])
    copy, same_codes, same_path = pickle.loads(pickle.dumps((dictionary, codes, path)))
    assert copy.dtype == np.float32
    assert_allclose(copy.lasso(signals, 1).coef.toarray(), codes.coef.toarray(), atol=1e-4)
    assert_array_equal(same_codes.coef.toarray(), codes.coef.toarray())
    assert_array_equal(same_path.lam, path.lam)


def test_threads_work_again_after_a_fork(atoms, rng, in_fork):
    dictionary, signals = Dictionary(atoms), rng.normal(size=(500, 24))

    def work():
        classifier = sparsid.SRClassifier(threads=2).fit(signals, np.arange(500) % 5)
        return (
            dictionary.omp(signals, 3, threads=2).coef.indices.tolist(),
            classifier.predict(signals).tolist(),
            sparsid.mutual_coherence(signals, threads=2),
            sparsid.CoherenceProjection(4, threads=2).fit(signals).components_.tolist(),
        )

    assert work() == in_fork(work)


def test_threads_share_a_dictionary_that_grows(atoms, signals):
    dictionary = Dictionary(atoms)
    expected = dictionary.lasso(signals, 0.3).residual_norm

    def work(_):
        dictionary.append(np.zeros(24))
        return dictionary.lasso(signals, 0.3).residual_norm

    with ThreadPoolExecutor(4) as pool:
        assert_allclose(list(pool.map(work, range(200))), np.tile(expected, (200, 1)))


def test_other_threads_run_during_a_solve(atoms, signals):
    dictionary, go, ran = Dictionary(atoms), threading.Event(), []
    many = np.tile(signals, (1000, 1))
    dictionary.lasso(many[:2], 0.1)
    thread = threading.Thread(target=lambda: ran.append(go.wait()))
    interval = sys.getswitchinterval()
    # The other thread now runs only if the solve gives up the GIL.
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        dictionary.lasso(many, 0.01, threads=1)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        thread.join()


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_batch_that_would_take_days(threads):
    script = f"""
import os, signal, threading, numpy as np, sparsid
signal.signal(signal.SIGINT, signal.default_int_handler)
dictionary = sparsid.Dictionary(np.random.default_rng(0).normal(size=(256, 64)))
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
dictionary.omp(np.broadcast_to(np.arange(64.0), (10**11, 64)), 32, threads={threads})
"""
    run = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, timeout=60, check=False
    )
    assert run.returncode == -signal.SIGINT
    assert b"in _solve" in run.stderr and b"KeyboardInterrupt" in run.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
@pytest.mark.parametrize("call", ["lasso_path(y, ridge=1)", "lasso(y, residual=0, ridge=1)"])
def test_ctrl_c_stops_one_solve_that_would_take_hours(call):
    script = f"""
import os, signal, threading, numpy as np, sparsid
signal.signal(signal.SIGINT, signal.default_int_handler)
y, *atoms = np.random.default_rng(0).normal(size=(15_000, 50))
dictionary = sparsid.Dictionary(atoms)
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
dictionary.{call}
"""
    run = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, timeout=60, check=False
    )
    assert run.returncode == -signal.SIGINT and b"KeyboardInterrupt" in run.stderr


def test_the_dask_example(atoms, rng):
    lasso = runpy.run_path(str(CRATE / "examples/code_on_dask.py"))["lasso"]
    dictionary, signals = Dictionary(atoms), rng.normal(size=(250, 24))
    with Client(n_workers=2, host="127.0.0.1", dashboard_address=None) as client:
        codes = lasso(client, dictionary, da.from_array(signals, chunks=(100, 10)), 0.3).compute()
    assert_allclose(codes.toarray(), dictionary.lasso(signals, 0.3).coef.toarray(), atol=1e-9)


def test_the_examples_in_the_readme_and_the_docstrings():
    names = {}
    exec(re.findall(r"```python\n(.*?)```", (CRATE / "README.md").read_text(), re.DOTALL)[0], names)  # noqa: S102
    assert names["fit"].shape == names["signals"].shape
    results = doctest.testmod(sparsid.coding)
    assert results.attempted and not results.failed
