"""Runs both sides of each line in the manual's tables for other libraries, as they are printed."""

import re
from inspect import signature
from pathlib import Path

import numpy as np
import pytest
import sparsid
from numpy.testing import assert_allclose
from sklearn import decomposition, linear_model

MANUAL = (Path(__file__).parents[3] / "docs/python.md").read_text(encoding="utf-8")
SKLEARN = vars(decomposition) | vars(linear_model)
# Of each signal's 24 values.
KNOWN = 18


def table(heading):
    """The code in each cell of the table whose first column has this heading."""
    lines = MANUAL.split(f"\n| {heading} |")[1].split("\n\n")[0].splitlines()[2:]
    return [[re.findall("`(.+?)`", cell) for cell in line.split("|")[1:-1]] for line in lines]


def calls(heading):
    return [pytest.param(theirs[0], ours[0], id=theirs[0]) for theirs, ours in table(heading)]


@pytest.fixture
def lengths(rng):
    return rng.uniform(0.5, 2, size=(60, 1))


@pytest.fixture
def spams():
    return pytest.importorskip("spams")


@pytest.fixture
def mask(rng):
    return np.asfortranarray(rng.permuted(np.tile(np.arange(24) < KNOWN, (10, 1)), axis=1).T)


@pytest.mark.parametrize("name", [name for names, _ in table("Name") for name in names])
def test_a_name_has_scikit_learn_s_parameters(name):
    def defaults(function):
        return {name: it.default for name, it in signature(function).parameters.items()}

    ours, theirs = defaults(getattr(sparsid, name)), defaults(SKLEARN[name])
    if name == "lasso_path":
        # Their defaults stand for 100, in words that change with the version.
        theirs |= {"alphas": None, "n_alphas": None}
    assert list(ours.items()) == list(theirs.items())


@pytest.mark.parametrize(("theirs", "ours"), calls("scikit-learn"))
def test_a_line_for_scikit_learn(atoms, signals, lengths, theirs, ours):
    X = (atoms if theirs.startswith("orthogonal_mp") else atoms * lengths)[:15].T
    names = {"np": np, "d": sparsid.Dictionary(X.T), "X": X, "Y": signals, "y": signals[0]}
    names |= {"alphas": np.array([0.02, 0.05, 0.01]), "a": 0.3, "t": 0.6 * signals[0] @ signals[0]}
    expected, found = eval(theirs, SKLEARN | names), eval(ours, names)
    if isinstance(expected, tuple):
        assert_allclose(found.lam, expected[0] * len(X), atol=1e-9)
        expected = next(part for part in expected if np.ndim(part) == 2).T
    assert expected.any()
    # Its descent stops early.
    accuracy = 1e-3 if theirs.startswith("lasso_path") else 1e-9
    assert_allclose(found.coef.toarray().squeeze(), expected, atol=accuracy)


@pytest.mark.parametrize(("theirs", "ours"), calls("SPAMS"))
def test_a_line_for_spams(spams, atoms, signals, lengths, mask, rng, theirs, ours):
    if theirs.startswith("lasso"):
        atoms = atoms * lengths
    if theirs.startswith("ompMask"):
        atoms = np.sign(atoms) / KNOWN**0.5
    if theirs.startswith("trainDL"):
        signals = rng.normal(0, 5, (500, 8)) * (rng.random((500, 8)) < 0.25) @ atoms[:8]
        theirs = theirs.replace(")", ", iter=200, batchsize=50, numThreads=1, verbose=False)")
    names = {"np": np, "sparsid": sparsid, "d": sparsid.Dictionary(atoms), "Y": signals}
    names |= {"X": signals.T, "D": atoms.T, "W": np.tile(lengths.T[:, ::-1], (10, 1)).T, "B": mask}
    names |= {"a": 1.0, "b": 0.2, "e": 6.0, "t": 3.0, "k": 6, "n": 2, "n_atoms": 8, "s": KNOWN / 24}
    names |= {
        "starts": np.array([0, 3, 7], np.int32),
        "rule": re.search('rule = "(.+)"', MANUAL)[1],
    }
    function = theirs.split("(")[0]
    expected = eval(theirs, names | {function: getattr(spams, function)})
    found = eval(ours, names)
    if function == "trainDL":
        assert found.shape == expected.shape
        assert cost(found, signals) == pytest.approx(cost(expected, signals), rel=0.02)
    else:
        assert expected.nnz > 0
        assert_allclose(found.coef.toarray().T, expected.toarray(), atol=1e-7)


def cost(columns, signals):
    codes = sparsid.Dictionary(columns.T).lasso(signals, 1.0)
    return (codes.residual_norm**2).sum() / 2 + abs(codes.coef).sum()


def test_spams_stops_an_elastic_net_at_as_many_atoms_as_values(spams, atoms, signals):
    theirs = spams.lasso(signals.T, atoms.T, lambda1=0.1, lambda2=1.0).toarray()
    ours = sparsid.Dictionary(atoms).lasso(signals, 0.1, ridge=1.0).coef.toarray()
    assert (np.count_nonzero(theirs, axis=0) == 24).all()
    assert (np.count_nonzero(ours, axis=1) > 24).all()


def test_only_spams_counts_the_ridge_in_a_bound_on_the_residual(spams, atoms, signals):
    theirs = spams.lasso(signals.T, atoms.T, lambda1=12.0, lambda2=0.2, mode=1).toarray().T
    ours = sparsid.Dictionary(atoms).lasso(signals, residual=12**0.5, ridge=0.2).coef
    assert_allclose(((signals - theirs @ atoms) ** 2).sum(1) + 0.2 * (theirs**2).sum(1), 12)
    assert_allclose(((signals - ours @ atoms) ** 2).sum(1), 12)


def test_only_our_masked_omp_fits_any_atoms_by_least_squares(spams, atoms, signals, mask):
    def largest_gradient(coef):
        return abs(((signals - coef @ atoms) * mask.T @ atoms.T)[coef != 0]).max()

    theirs = spams.ompMask(signals.T, atoms.T, mask, L=5, eps=0.0).toarray().T
    ours = sparsid.Dictionary(atoms).omp(signals, 5, mask=mask.T).coef.toarray()
    assert largest_gradient(ours) < 1e-12
    assert largest_gradient(theirs) > 0.1


def test_only_scikit_learn_s_omp_favours_long_atoms():
    X, y = np.diag([1.0, 10.0]), np.array([2.0, 1.0])
    assert_allclose(linear_model.orthogonal_mp(X, y, n_nonzero_coefs=1), [0, 0.1])
    assert_allclose(sparsid.Dictionary(X.T).omp(y, 1).coef.toarray(), [[2, 0]])
