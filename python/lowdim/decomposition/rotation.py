"""Rotations of factor loadings. Each returns T, for the rotated loadings L T; none changes the fit."""

import numpy as np

from .._base.axes import column_signs
from .._base.data import Floats


def _unit_rows(loadings: Floats) -> Floats:
    """Kaiser's normalization: every column of the data counts alike, whatever its communality."""
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    return loadings / np.where(lengths > 0, lengths, 1)


def orthomax(loadings: Floats, weight: float) -> Floats:
    """Varimax has weight 1 and quartimax 0. Each pair of factors in turn gets its best angle (Kaiser, 1958)."""
    rows, count = loadings.shape
    rotated, turn = _unit_rows(loadings), np.eye(count)
    for _ in range(500):
        largest = 0.0
        for pair in zip(*np.triu_indices(count, 1), strict=True):
            squares = (rotated[:, pair[0]] + 1j * rotated[:, pair[1]]) ** 2
            direction = np.square(squares).sum() - weight * squares.sum() ** 2 / rows
            angle = np.angle(direction) / 4 if abs(direction) > 1e-12 else 0
            plane = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
            rotated[:, pair], turn[:, pair] = rotated[:, pair] @ plane, turn[:, pair] @ plane
            largest = max(largest, abs(angle))
        if largest < 1e-9:
            break
    return turn


def promax(loadings: Floats) -> Floats:
    """The least-squares approach to the varimax loadings' fourth powers (Hendrickson and White, 1964)."""
    turn = orthomax(loadings, 1)
    varimax = loadings @ turn
    stretch = np.linalg.lstsq(varimax, varimax * np.abs(varimax) ** 3, rcond=None)[0]
    return turn @ stretch * np.linalg.norm(np.linalg.inv(stretch), axis=1)


def oblimin(loadings: Floats) -> Floats:
    """Direct quartimin by gradient projection (Jennrich, 2002), unnormalized as in R's GPArotation."""

    def evaluate(axes: Floats) -> tuple[float, Floats]:
        inverse = np.linalg.inv(axes)
        pattern = loadings @ inverse.T
        others = np.square(pattern).sum(axis=1, keepdims=True) - pattern**2
        gradient = -(pattern.T @ (pattern * others) @ inverse).T
        return float((pattern**2 * others).sum() / 4), gradient - axes * (axes * gradient).sum(axis=0)

    axes, step = orthomax(loadings, 1), 1.0
    value, gradient = evaluate(axes)
    for _ in range(5000):
        slope = np.square(gradient).sum()
        if slope < 1e-14:
            break
        for step in 2 * step * 0.5 ** np.arange(30):  # noqa: B020
            trial = axes - step * gradient
            trial /= np.linalg.norm(trial, axis=0)
            if value - (found := evaluate(trial))[0] > 0.5 * slope * step:
                break
        axes, (value, gradient) = trial, found
    return np.linalg.inv(axes).T


ROTATIONS = {
    "varimax": lambda loadings: orthomax(loadings, 1),
    "quartimax": lambda loadings: orthomax(loadings, 0),
    "promax": promax,
    "oblimin": oblimin,
}


def rotated(unrotated: Floats, name: str | None) -> tuple[Floats, Floats]:
    """The loadings and the factors' correlations.

    Factors that are not null are rotated. Then all are ordered by strength, each with a positive sum, as in R.
    """
    turn, real = np.eye(unrotated.shape[1]), np.flatnonzero(np.abs(unrotated).max(axis=0) > 1e-6)
    if name is not None and len(real) > 1:
        turn[np.ix_(real, real)] = ROTATIONS[name](unrotated[:, real] * column_signs(unrotated[:, real]))
        turn[real] *= column_signs(unrotated[:, real])[:, None]
    turn = turn[:, np.argsort(-np.square(unrotated @ turn).sum(axis=0), kind="stable")]
    sums = (unrotated @ turn).sum(axis=0)
    turn *= np.where(np.abs(sums) > 1e-6, np.sign(sums), column_signs(unrotated @ turn))
    return unrotated @ turn, np.linalg.inv(turn.T @ turn)
