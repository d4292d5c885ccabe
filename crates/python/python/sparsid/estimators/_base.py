"""What the estimators share."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state

from .._arrays import Floats

RandomState: TypeAlias = int | np.random.RandomState | None

EITHER_FLOAT = [np.float64, np.float32]


class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A transformer that keeps float32, with one output for each row of `components_`."""

    components_: Floats

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def seed(random_state: RandomState) -> int:
    """An integer is the seed itself, so that it means what ``--seed`` does."""
    try:
        generator = check_random_state(random_state)
    except ValueError as error:
        raise ValueError(f"`random_state`: {error}") from None
    return int(random_state if isinstance(random_state, Integral) else generator.randint(2**31))


def threads(n_jobs: int | None) -> int | None:
    """`n_jobs` as joblib reads it, except that None is this package's default: all cores."""
    return None if n_jobs is None else int(effective_n_jobs(n_jobs))


@contextmanager
def renaming(**names: str) -> Iterator[None]:
    """Make errors call each of `Dictionary`'s arguments by the name that the user knows."""
    try:
        yield
    except (TypeError, ValueError) as error:
        message = str(error)
        for inner, outer in names.items():
            message = message.replace(f"`{inner}`", f"`{outer}`")
        error.args = (message,)
        raise
