"""Whole paths of linear models, each from one fit to a set of training rows."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning
from sklearn.model_selection import KFold, TimeSeriesSplit, check_cv
from sklearn.utils import gen_batches

from .._base import arguments
from .._base.axes import component_coordinates, principal_axes
from .._base.data import Data, Floats, Integers, as_array, as_data, has_dates
from .._base.memory import require_memory
from .._base.messages import notify
from .._base.running import checkpoint
from .._native import core

Folds = list[tuple[Integers, Integers]]


def read_outcome(y: Any, data: Data) -> Floats:
    if y is None:
        raise ValueError("A regression requires y to be passed, but the target y is None.")
    index = getattr(y, "index", None)
    if (
        isinstance(index, pd.Index)
        and data.index is not None
        and not index.equals(data.index)
        and index.isin(data.index).all()
    ):
        raise ValueError("X and y have the same row names in different orders. Align them first.")
    values = as_array(y, "y")
    if values.ndim == 2 and values.shape[1] == 1:
        notify("A column-vector y was passed when a 1d array was expected.", DataConversionWarning)
    elif values.ndim != 1:
        raise ValueError(f"y must be one column, but has shape {values.shape}.")
    if len(values) != data.shape[0]:
        raise ValueError(f"X has {data.shape[0]} rows, but y has {len(values)}.")
    outcome = as_data(values.reshape(-1, 1), "y").values.astype(np.float64).ravel()
    if not np.isfinite(outcome).all():
        raise ValueError(f"y contains NaN or infinity, first in row {data.row_names[np.isfinite(outcome).argmin()]}.")
    return outcome


def make_folds(cv: Any, data: Data, outcome: Floats, seed: int, groups: Any = None) -> Folds:
    """An integer means shuffled folds; or, where the index is dates, folds that only ever predict later dates."""
    if not arguments.is_integer(cv):
        return _given_folds(cv, outcome, groups)
    count = arguments.integer("cv", cv, 2)
    require_memory(8 * min(count, len(outcome)) * len(outcome), f"The rows of {count:,} folds", "Lower cv.")
    if groups is not None:
        raise ValueError("groups needs a splitter that uses them, such as cv=GroupKFold().")
    if not has_dates(data):
        return list(KFold(min(count, len(outcome)), shuffle=True, random_state=seed % 2**32).split(outcome))
    period, dates = pd.factorize(data.row_names, sort=True)
    if len(dates) < 3:
        raise ValueError(
            "The index of X holds dates, so each fold predicts later ones. "
            f"That needs 3 different dates, not {len(dates)}."
        )
    splits = TimeSeriesSplit(min(count, max(len(dates) // 2 - 1, 2))).split(dates)
    return [
        (np.flatnonzero(period <= earlier[-1]), np.flatnonzero(np.isin(period, later))) for earlier, later in splits
    ]


def _given_folds(cv: Any, outcome: Floats, groups: Any) -> Folds:
    """The folds of a splitter or a list, as positions. A fold may also give masks."""
    rows = np.arange(len(outcome))
    try:
        folds = [(rows[train], rows[test]) for train, test in check_cv(cv).split(rows[:, None], outcome, groups)]
    except (TypeError, ValueError, IndexError) as error:
        raise ValueError(f"cv must be an integer, or give pairs of training and test rows of X: {error}") from None
    if not folds or not all(part.ndim == 1 and part.size for fold in folds for part in fold):
        raise ValueError("cv must give at least one fold, and each must have both training and test rows.")
    return folds


class PLSComponents(NamedTuple):
    """A row for each. The `directions` give scores of unit length, on which the other two are the regressions."""

    weights: Floats
    directions: Floats
    loadings: Floats
    slopes: Floats


class Training:
    """Training rows with their own centring and scaling. Paths have a column of working coefficients per step."""

    def __init__(self, run: core.Runner, data: Data, outcome: Floats, scale: bool) -> None:
        self.run, self.data, self.moments = run, data, data.moments(run)
        self.coordinates = component_coordinates(self.moments, data.shape[0], True, scale)
        self.mean = float(outcome.mean())
        self.residual = outcome - self.mean

    def table(self) -> Floats:
        require_memory(
            16 * self.data.shape[0] * self.data.shape[1], "A standardized copy of X", "Use PCR, which needs none."
        )
        return self.coordinates.to_working(self.data.dense())

    def predict(self, data: Data, path: Floats) -> Floats:
        return core.project(self.run, self.coordinates.rows(data), path, 1.0) + np.float64(self.mean)

    def components(self, most: int) -> tuple[Floats, Floats, Floats]:
        """The singular values and axes that are not null, and the outcome's product with each axis's scores."""
        values, vectors, _ = principal_axes(
            self.run, self.data, self.moments, self.coordinates, min(most, *self.data.shape)
        )
        products = core.back_project(self.run, self.coordinates.rows(self.data), self.residual[:, None]).ravel()
        return values[values > 0], vectors[:, values > 0], products @ vectors[:, values > 0]

    def pcr_path(self, most: int) -> Floats:
        """Scores are uncorrelated, so each component adds its own term and changes no other."""
        values, vectors, products = self.components(most)
        return running_path(vectors * (products / values**2), most)

    def _few_rows(self, outcome: Floats, most: int) -> tuple[Floats, Floats]:
        """A table and an outcome with the same inner products, which are all that PLS sees.

        Each step of PLS passes over the table. One that is too long for the cache is replaced by the triangle of
        its QR factorization, if that takes fewer passes' time.
        """
        rows, columns = self.data.shape
        if rows * columns < 2**20 or rows < 8 * columns or columns > 16 * most or self.data.is_sparse:
            return self.table(), outcome
        triangle: Any = np.empty((0, columns + 1))
        for block in gen_batches(rows, max(2**15 // columns, 4 * columns)):
            checkpoint()
            part = np.column_stack([self.coordinates.to_working(self.data.values[block]), outcome[block]])
            triangle = np.linalg.qr(np.vstack([triangle, part]), "r")
        return triangle[:, :-1], triangle[:, -1]

    def pls_path(self, most: int) -> Floats:
        found = self.pls_components(most)
        return running_path(found.directions.T * found.slopes, most)

    def pls_components(self, most: int) -> PLSComponents:
        """Each direction is the covariance with what is left of the outcome, made to give scores orthogonal to the
        earlier ones.
        """
        unit = np.abs(self.residual).max() or 1
        table, outcome = self._few_rows(self.residual / unit, most)
        left = outcome
        directions, scores = np.zeros((most, table.shape[1])), np.zeros((most, len(table)))
        weights, size = directions.copy(), np.linalg.norm(table)
        floor = np.finfo(self.data.dtype).eps ** 0.75 * size
        for found in range(most + 1):
            checkpoint()
            direction = left @ table
            if found == most or not np.linalg.norm(direction) > 1e-14 * size:
                break
            direction /= np.linalg.norm(direction)
            weights[found], score = direction, table @ direction
            for _ in range(2):
                overlap = scores[:found] @ score
                score, direction = score - overlap @ scores[:found], direction - overlap @ directions[:found]
            if (length := np.linalg.norm(score)) <= floor * np.linalg.norm(direction):
                break
            scores[found], directions[found] = score / length, direction / length
            left = left - (left @ scores[found]) * scores[found]
        return PLSComponents(
            weights[:found], directions[:found], scores[:found] @ table, scores[:found] @ outcome * unit
        )


def running_path(terms: Floats, most: int) -> Floats:
    """The sums of the first 0 to `most` terms. Past the rank of the rows, the path stands still."""
    terms = terms[:, :most]
    return np.cumsum(np.pad(terms, ((0, 0), (1, most - terms.shape[1]))), axis=1)


def error_table(squared_errors: list[Floats]) -> pd.DataFrame:
    """Pool each fold's rows-by-steps errors, as R's pls does. The first step is the model of the mean alone."""
    mse = np.vstack(squared_errors).mean(axis=0)
    by_fold = np.array([errors.mean(axis=0) for errors in squared_errors])
    spread = (by_fold / (mse[0] or 1)).std(axis=0) * mse[0]
    return pd.DataFrame(
        {"mse": mse, "se": spread / np.sqrt(max(len(by_fold) - 1, 1)), "r2": 1 - mse / mse[0] if mse[0] else 0.0}
    )
