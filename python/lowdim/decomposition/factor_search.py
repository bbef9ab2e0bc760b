"""The uniquenesses of greatest likelihood, for a matrix of correlations."""

from typing import NamedTuple

import numpy as np
from scipy import optimize

from .._base.axes import largest_eigenpairs
from .._base.data import Floats

LEAST_UNIQUENESS = 0.005
# Set by bench/optima.py and the row "factor-analysis". The budget is in the cube of the number of columns.
_BUDGET, _MOST_STARTS, _UNANIMOUS = 4e6, 40, 8
# The largest slope at which a descent ends: for comparing starts, and for the result.
_ROUGH, _FINE = 1e-3, 1e-7


class Descent(NamedTuple):
    uniquenesses: Floats
    deviance: float
    """ln |S| + tr(R / S), for the correlation R and the model's S. It is -2 times the mean log-likelihood, shifted."""
    steps: int
    path: list[float]
    """The deviance after each step."""


def best_loadings(correlation: Floats, uniquenesses: Floats, count: int) -> tuple[Floats, Floats]:
    """The loadings that go best with given uniquenesses (Jöreskog, 1967), and the eigenvalues behind them."""
    roots = np.sqrt(uniquenesses)
    values, vectors = largest_eigenpairs(correlation / np.outer(roots, roots), count)
    values = np.maximum(values, 1)
    return roots[:, None] * vectors * np.sqrt(values - 1), values


def _descend(correlation: Floats, start: Floats, count: int, max_steps: int, tolerance: float) -> Descent:
    """Quasi-Newton steps on the logs of the uniquenesses, until no slope exceeds `tolerance`.

    In logs the curvature is near 1 or less, so what is left to gain is about the square of the slopes.
    """

    def objective(logs: Floats) -> tuple[float, Floats]:
        uniquenesses = np.exp(logs)
        loadings, values = best_loadings(correlation, uniquenesses, count)
        value = (logs + 1 / uniquenesses).sum() + (np.log(values) + 1 - values).sum()
        return float(value), (np.square(loadings).sum(axis=1) + uniquenesses - 1) / uniquenesses

    path: list[float] = []
    found = optimize.minimize(
        objective,
        np.log(np.clip(start, LEAST_UNIQUENESS, 1)),
        jac=True,
        callback=lambda intermediate_result: path.append(intermediate_result.fun),
        method="L-BFGS-B",
        bounds=optimize.Bounds(np.log(LEAST_UNIQUENESS), 0),
        options={"maxiter": max_steps, "ftol": 1e-15, "gtol": tolerance},
    )
    return Descent(np.exp(found.x), found.fun, found.nit, path or [found.fun])


def best_descent(
    correlation: Floats,
    start: Floats,
    count: int,
    starts: int | None,
    max_steps: int,
    random: np.random.Generator,
) -> Descent:
    """Compare several starts roughly, and finish the best.

    After the first `start`, they are random. Without a number of `starts`, the size sets one,
    and the search ends early if the first few all agree.
    """
    size = len(correlation)
    first = leader = _descend(correlation, start, count, max_steps, _FINE)
    all_agree = starts is None
    for number in range(1, starts or int(np.clip(_BUDGET // size**3, 2, _MOST_STARTS))):
        if all_agree and number == _UNANIMOUS:
            break
        trial = _descend(correlation, random.random(size), count, max_steps, _ROUGH)
        all_agree &= abs(trial.deviance - first.deviance) < _ROUGH
        # An equal optimum is no better, even where the likelihood is flat and its place differs.
        if trial.deviance < leader.deviance - 1e-6:
            leader = trial
    if leader is first:
        return first
    finished = _descend(correlation, leader.uniquenesses, count, max_steps, _FINE)
    return finished._replace(steps=max(finished.steps, leader.steps), path=leader.path + finished.path)
