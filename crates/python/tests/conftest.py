import multiprocessing
import os
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def atoms(rng):
    atoms = rng.normal(size=(60, 24))
    return atoms / np.linalg.norm(atoms, axis=1, keepdims=True)


@pytest.fixture
def signals(rng):
    return rng.normal(size=(10, 24))


@pytest.fixture(scope="session")
def outside():
    """Gives the path that an environment variable names, or skips the test."""
    return lambda name: Path(os.environ.get(name) or pytest.skip(f"needs {name}"))


@pytest.fixture
def in_fork():
    """Gives what a function returns in a forked process, and fails if that hangs."""
    if "fork" not in multiprocessing.get_all_start_methods():
        pytest.skip("needs fork")

    def run(work):
        context = multiprocessing.get_context("fork")
        answers = context.Queue()
        child = context.Process(target=lambda: answers.put(work()))
        child.start()
        try:
            return answers.get(timeout=120)
        finally:
            child.kill()

    return run
