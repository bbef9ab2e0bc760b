"""The paths of the eight models for a numeric outcome."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import lasso_path

from .._base.data import Floats, Integers
from .._base.running import checkpoint
from .paths import Training, running_path

# Penalties are relative to each training set's own scale, so that no held-out row informs them.
RIDGE_PENALTIES = np.logspace(1, -7, 40)
LASSO_PENALTIES = np.logspace(0, -2.5, 30)


class Path(NamedTuple):
    coefficients: Floats
    columns: Any
    """How many columns each step uses: one number for all steps, or one for each."""
    scores: Any
    """How many scores, likewise."""
    intercepts: Any = 0.0
    """At the training rows' means. Least squares leaves out the outcome's mean."""


def _lasso(inputs: Floats, outcome: Floats) -> Floats:
    """Coefficients along the path, with each input penalized on the standardized scale."""
    spread, unit = np.sqrt(np.square(inputs).mean(axis=0)), float(np.abs(outcome).max())
    spread[spread == 0] = np.inf
    if unit == 0 or not np.isfinite(spread).any():
        return np.zeros((inputs.shape[1], len(LASSO_PENALTIES)))
    standard = np.asfortranarray(inputs / spread)
    target = outcome / unit
    products = target @ standard
    strongest = max(np.abs(products).max() / len(outcome), 1e-300)
    shortcuts = {"precompute": standard.T @ standard, "Xy": products} if len(standard) > standard.shape[1] else {}
    path = [np.zeros((standard.shape[1], 1))]
    # In stretches, between which Ctrl-C can land.
    for penalties in np.array_split(strongest * LASSO_PENALTIES, 10):
        checkpoint()
        start = path[-1][:, -1].copy()
        path.append(lasso_path(standard, target, alphas=penalties, coef_init=start, check_input=False, **shortcuts)[1])
    return np.hstack(path[1:]) * unit / spread[:, None]


def least_squares_paths(training: Training, most: int) -> dict[str, Path]:
    table, outcome = training.table(), training.residual
    columns = table.shape[1]
    values, vectors, products = training.components(columns)
    leading = vectors[:, :most]
    scores = table @ leading
    penalties = values.max(initial=0) ** 2 * RIDGE_PENALTIES
    ridge = vectors @ (products[:, None] / (values[:, None] ** 2 + penalties))
    on_columns, on_scores, on_both = (_lasso(inputs, outcome) for inputs in (table, scores, np.hstack([table, scores])))

    def used(coefficients: Floats) -> Integers:
        return np.count_nonzero(coefficients, axis=0)

    return {
        "null": Path(np.zeros((columns, 1)), 0, 0),
        "OLS": Path(vectors @ (products / values**2)[:, None], columns, 0),
        "PCR": Path(running_path(vectors * (products / values**2), most), 0, np.arange(most + 1)),
        "PLS": Path(training.pls_path(min(most, 20)), 0, np.arange(min(most, 20) + 1)),
        "ridge": Path(ridge, columns, 0),
        "lasso on columns": Path(on_columns, used(on_columns), 0),
        "lasso on scores": Path(leading @ on_scores, 0, used(on_scores)),
        "lasso on both": Path(
            on_both[:columns] + leading @ on_both[columns:], used(on_both[:columns]), used(on_both[columns:])
        ),
    }
