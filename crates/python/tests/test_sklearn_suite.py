"""Runs scikit-learn's installed tests with our names in the place of its own.

They run in another process, since they need scikit-learn's `conftest.py` and patch its modules.
There this file is a plugin.
"""

import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import sklearn
import sparsid

NAMES = {
    "MiniBatchDictionaryLearning": "decomposition",
    "SparseCoder": "decomposition",
    "sparse_encode": "decomposition",
    "MultiTaskLasso": "linear_model",
    "OrthogonalMatchingPursuit": "linear_model",
    "lasso_path": "linear_model",
    "orthogonal_mp": "linear_model",
}
FILES = [
    "decomposition/tests/test_dict_learning.py",
    "linear_model/tests/test_common.py",
    "linear_model/tests/test_coordinate_descent.py",
    "linear_model/tests/test_omp.py",
]
# These must fail.
INTERNALS = {
    "test_max_iter": "its descent runs out of iterations, where ours is exact",
    "test_path_function_deprecated_n_alphas": "it retires `n_alphas`, which we keep",
}


def test_scikit_learn_s_own_tests_pass(tmp_path):
    here, package = Path(__file__), Path(sklearn.__file__).parent
    paths = filter(None, [str(here.parent), os.environ.get("PYTHONPATH")])
    options = ["-q", "-rx", "-p", here.stem, "-p", "no:cacheprovider", "--rootdir", package]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *(package / file for file in FILES)],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert re.search(r"\d+ passed", run.stdout), run.stdout
    # scikit-learn expects some failures of its own, so ours are counted by their reasons.
    for name, reason in INTERNALS.items():
        assert re.findall(rf"XFAIL \S*::(\w+).* - {reason}", run.stdout) == [name], run.stdout


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Lends our names while the tests are imported. Ours may call the originals afterwards."""
    ours = {name: getattr(sparsid, name) for name in NAMES}
    with pytest.MonkeyPatch.context() as patch:
        for name, module in NAMES.items():
            patch.setattr(importlib.import_module(f"sklearn.{module}"), name, ours[name])
        return (yield)


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if names_used(item)]
    assert set().union(*map(names_used, items)) == set(NAMES)
    for item in items:
        if reason := INTERNALS.get(item.originalname):
            item.add_marker(pytest.mark.xfail(reason=reason, strict=True))


def names_used(item):
    """Those of ours that a test mentions, or is given as a parameter."""
    used = [vars(item.module).get(name) for name in item.function.__code__.co_names]
    if hasattr(item, "callspec"):
        used += item.callspec.params.values()
    ours = [thing for thing in used if getattr(thing, "__module__", "").startswith("sparsid")]
    return {getattr(thing, "__name__", type(thing).__name__) for thing in ours}
