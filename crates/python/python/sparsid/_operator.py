"""Matrix-free atoms, as the Rust side calls them."""

from typing import Any

import numpy as np

from ._arrays import Floats, floats
from ._complex import split


def is_operator(atoms: object) -> bool:
    """Return whether `atoms` is one of SciPy's linear operators, or can stand for one."""
    return hasattr(atoms, "matvec") and hasattr(atoms, "shape")


class Products:
    """The products of `atoms`, which has a row for each atom, in the type `dtype`."""

    def __init__(self, atoms: Any, dtype: np.dtype[Any]) -> None:
        from scipy.sparse.linalg import LinearOperator

        # SciPy's transposes conjugate every vector twice, and a second does not undo the first.
        transposed = type(LinearOperator((1, 1), matvec=np.asarray, dtype=dtype).T)
        self.matrix = atoms.args[0] if isinstance(atoms, transposed) else atoms.T
        self.dtype = dtype
        self.shape = int(atoms.shape[1]), int(atoms.shape[0])

    def forward(self, code: Floats) -> Floats:
        """Return ``code @ atoms``."""
        return self._product(self.matrix.matvec, code)

    def adjoint(self, signal: Floats) -> Floats:
        """Return ``conj(atoms) @ signal``."""
        return self._product(self.matrix.rmatvec, signal)

    def _product(self, function: Any, vector: Floats) -> Floats:
        return split(floats("atoms", function(vector.view(self.dtype)), self.dtype).ravel())
