"""A model that compare_regressions has fitted."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from .._base.coordinates import Coordinates
from .._base.data import Floats, MatrixLike, as_data, check_same_columns
from .._base.running import running
from .._base.summary import Summarized, Summary
from .._native import core
from ..preparation import Preparation


@dataclass(frozen=True, eq=False, repr=False)
class LinearModel(Summarized):
    name: str
    coefficients_: pd.Series
    """In the input's units, or those of its logarithms. For a binary outcome they are changes in the log odds."""
    intercept_: float
    classes_: Any
    """The two values of a binary outcome, in order, or None."""
    _preparation: Preparation | None
    _columns: pd.Index | None
    _coordinates: Coordinates
    _slopes: Floats
    _level: float

    @property
    def coef_(self) -> Floats:
        return self.coefficients_.to_numpy(copy=True)

    def _linear(self, X: MatrixLike) -> Floats:
        data = as_data(X) if self._preparation is None else self._preparation._matrix(X)
        check_same_columns(self._columns, data)
        if data.shape[1] != len(self._slopes):
            raise ValueError(f"X has {data.shape[1]} columns, but the model was fitted to {len(self._slopes)}.")
        with running(None) as run:
            data.require_finite(run)
            return core.project(run, self._coordinates.rows(data), self._slopes, 1.0).ravel() + np.float64(self._level)

    def predict(self, X: MatrixLike) -> Any:
        """The outcome of each row; if it is binary, the likelier value."""
        return self._linear(X) if self.classes_ is None else self.classes_[(self._linear(X) > 0).astype(int)]

    def predict_proba(self, X: MatrixLike) -> Floats:
        """The chances of the two values of a binary outcome, in the order of `classes_`."""
        if self.classes_ is None:
            raise ValueError("predict_proba needs a binary outcome. Use predict.")
        return expit(np.outer(self._linear(X), [-1, 1]))

    def summary(self) -> Summary:
        odds = "" if self.classes_ is None else f" It gives the log odds of {self.classes_[1]}."
        return Summary(
            self.name,
            [f"The intercept is {self.intercept_:.6g}.{odds}"],
            {"Coefficients": self.coefficients_.to_frame()},
        )
