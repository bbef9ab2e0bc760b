"""The paths of the eight models for an outcome of 0 and 1."""

from typing import Any

import numpy as np
from scipy.special import expit, logit

from .._base.data import Floats
from .._base.running import checkpoint
from .least_squares import LASSO_PENALTIES, RIDGE_PENALTIES, Path
from .paths import Training


def _fits(inputs: Floats, outcome: Floats, lasso: Any, ridge: Any, steps: int) -> tuple[Floats, Floats]:
    """Penalized maximum likelihood for centred inputs of unit variance, by FISTA with restarts.

    `lasso` and `ridge` have a row per input and a column per fit. An infinite lasso penalty leaves an input out.
    """
    lasso, ridge = (np.pad(part, ((1, 0), (0, 0))) for part in np.broadcast_arrays(lasso, ridge))
    design = np.column_stack([np.ones(len(inputs)), inputs])
    # The logistic function's slope is at most a quarter.
    rate = (
        4
        * len(design)
        / np.linalg.eigvalsh(design.T @ design if len(design) > design.shape[1] else design @ design.T)[-1]
    )
    current = np.zeros(lasso.shape)
    current[0] = logit(np.clip(outcome.mean(), 1e-9, 1 - 1e-9))
    ahead, age = current, np.zeros(lasso.shape[1])
    for _ in range(steps):
        checkpoint()
        moved = ahead - rate / len(design) * (design.T @ (expit(design @ ahead) - outcome[:, None]))
        moved = np.sign(moved) * np.maximum(np.abs(moved) - rate * lasso, 0) / (1 + rate * ridge)
        change = moved - current
        age = np.where(((ahead - moved) * change).sum(axis=0) > 0, 0, age + 1)
        current, ahead = moved, moved + age / (age + 3) * change
        if np.abs(change).max() < 1e-9:
            break
    return current[1:], current[0]


def logistic_paths(training: Training, most: int, steps: int) -> dict[str, Path]:
    """Each fit takes at most `steps` steps, which keeps its coefficients finite if the classes do not overlap."""
    table, outcome = training.table(), training.residual + training.mean
    rows, columns = table.shape

    def fits(directions: Floats | None, lasso: Any, ridge: Any = 0.0) -> tuple[Floats, Floats, Floats]:
        """On the table's projections: their own coefficients, the columns', and the intercepts."""
        inputs = table if directions is None else table @ directions
        spread = np.sqrt(np.square(inputs).mean(axis=0))
        spread[spread == 0] = np.inf
        if lasso is None:
            strongest = np.abs(training.residual @ inputs / spread).max(initial=0) / rows
            lasso = np.outer(np.ones(len(spread)), strongest * LASSO_PENALTIES)
        own, intercepts = _fits(inputs / spread, outcome, lasso, ridge, steps)
        own = own / spread[:, None]
        return own, own if directions is None else directions @ own, intercepts

    def first(directions: Floats, most: int) -> Path:
        barred = np.where(np.arange(directions.shape[1])[:, None] < np.arange(most + 1), 0, np.inf)
        _, coefficients, intercepts = fits(directions, barred)
        return Path(coefficients, 0, np.arange(most + 1), intercepts)

    values, vectors, _ = training.components(columns)
    leading, penalties = vectors[:, :most], np.r_[0, RIDGE_PENALTIES]
    # On scores of unit variance, ridge penalizes each in inverse proportion to its component's variance.
    _, ridge, levels = fits(vectors, 0.0, np.outer((values.max(initial=0) / values) ** 2, penalties / 4))
    on_columns, on_scores, on_both = (
        fits(part, None) for part in (None, leading, np.hstack([np.eye(columns), leading]))
    )
    used = [np.count_nonzero(part, axis=0) for part in (on_columns[0], on_scores[0], *np.split(on_both[0], [columns]))]
    return {
        "null": Path(np.zeros((columns, 1)), 0, 0, logit(np.clip([training.mean], 1e-9, 1 - 1e-9))),
        "logistic": Path(ridge[:, :1], columns, 0, levels[:1]),
        "PCR": first(leading, most),
        "PLS": first(np.diff(training.pls_path(min(most, 20)), axis=1), min(most, 20)),
        "ridge": Path(ridge[:, 1:], columns, 0, levels[1:]),
        "lasso on columns": Path(on_columns[1], used[0], 0, on_columns[2]),
        "lasso on scores": Path(on_scores[1], 0, used[1], on_scores[2]),
        "lasso on both": Path(on_both[1], used[2], used[3], on_both[2]),
    }
