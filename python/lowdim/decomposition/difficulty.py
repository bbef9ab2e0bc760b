"""Ordinal items without the factors that are only their difficulty.

An item is a step function of a normal variable z, and so a sum of Hermite polynomials in z. Two items' Pearson
correlation is then the sum over m of a_m b_m rho^m (Mehler's formula). The first term has the rank of the factors
behind rho. The others make items of like skew go together, which looks like further factors.
"""

import itertools

import numpy as np
import pandas as pd
from scipy import stats

from .._base.data import Floats
from .._native import core
from ..correlation.ordinal import OrdinalItems, is_ordinal, thresholds

# The time grows with the pairs of columns. At this many it is about that of the count itself.
MOST_ITEMS = 400


def _are_contrasts(first: Floats, second: Floats) -> bool:
    """Whether one column follows from the other without being correlated with it, as two codes of a category do."""
    pairs = pd.DataFrame({"first": first, "second": second}).dropna()
    levels = pairs.nunique()
    return (
        levels.min() > 1
        and len(pairs.drop_duplicates()) == levels.max() < len(pairs) / 3
        and abs(pairs.corr().iloc[0, 1]) < 0.5
    )


def are_items(cells: Floats) -> bool:
    if not 3 <= cells.shape[1] <= MOST_ITEMS or is_ordinal(cells).mean() < 0.5:
        return False
    return not any(_are_contrasts(*pair) for pair in itertools.pairwise(cells[:2000].T))


def _power(symmetric: Floats, exponent: float) -> Floats:
    values, vectors = np.linalg.eigh(symmetric)
    return vectors * np.where(values > 1e-9, np.maximum(values, 1e-9) ** exponent, 0) @ vectors.T


def _first_coefficient(cuts: Floats) -> float:
    """a_1: the correlation of z with the number of cuts below it."""
    shares, steps = np.diff(stats.norm.cdf(cuts), prepend=0, append=1), np.arange(len(cuts) + 1)
    return float(stats.norm.pdf(cuts).sum() / np.sqrt(shares @ np.square(steps - shares @ steps)))


def without_difficulty(run: core.Runner, cells: Floats, table: Floats) -> Floats:
    """`table`, which is `cells` completed and centred, changed as little as gives it the first term's correlations.

    It stays as it is if no normal variables could lie behind the cells, as with indicators that exclude each other.
    """
    items, lengths = OrdinalItems(cells, None), np.linalg.norm(table, axis=0)
    coefficients = np.array([_first_coefficient(cuts) for cuts in thresholds(items.answers, None)])
    linear = np.nan_to_num(items.correlations(run, None)) * np.outer(coefficients, coefficients)
    np.fill_diagonal(linear, 1)
    if len(table) > 5 * len(linear) and np.linalg.eigvalsh(linear)[0] < -0.1:
        return table
    standard = table / lengths
    return standard @ _power(standard.T @ standard, -0.5) @ _power(linear, 0.5) * lengths
