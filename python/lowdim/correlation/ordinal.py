"""Answers on ordered scales, as cuts through normal variables."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from .._base.data import Floats
from .._base.running import checkpoint
from .._native import core

# A scale from 0 to 10 is the longest in common use.
_MOST_POINTS = 11


def count_levels(values: Floats) -> Any:
    """Each column's number of different values."""
    return np.array([np.count_nonzero(~np.isnan(pd.unique(column))) for column in values.T], int)


def is_ordinal(values: Floats) -> Any:
    """Which columns have a few values that recur, whatever their units."""
    levels = count_levels(values)
    return (levels >= 2) & (levels <= min(_MOST_POINTS, len(values) / 3))


def is_rating(values: Floats) -> Any:
    """Which ordinal columns also look like points on a scale."""
    span = np.fmax.reduce(values) - np.fmin.reduce(values)
    return is_ordinal(values) & (span < _MOST_POINTS) & ~(values % 1 > 0).any(axis=0)


class OrdinalItems:
    """Columns that vary. One with more values than the core has levels is cut at its quantiles."""

    def __init__(self, values: Floats, weights: Floats | None) -> None:
        self.answers = np.full(values.shape[::-1], core.most_levels, np.uint8)
        self.is_grouped = np.zeros(values.shape[1], bool)
        for place, column in enumerate(values.T):
            checkpoint()
            codes, levels = pd.factorize(column, sort=True)
            seen, steps = codes >= 0, np.arange(len(levels))
            if len(levels) > core.most_levels:
                mass = np.bincount(codes[seen], None if weights is None else weights[seen])
                parts = np.minimum(core.most_levels * (mass.cumsum() - mass / 2) // mass.sum(), core.most_levels - 1)
                steps, self.is_grouped[place] = np.unique(parts, return_inverse=True)[1], True
            self.answers[place, seen] = steps[codes[seen]]

    def correlations(self, run: core.Runner, weights: Floats | None) -> Floats:
        return core.polychoric(run, self.answers, thresholds(self.answers, weights), weights)


def thresholds(answers: Any, weights: Floats | None) -> list[Floats]:
    """For each item, the normal quantiles of its cumulative shares."""
    masses = (np.trim_zeros(np.bincount(item, weights)[: core.most_levels], "b") for item in answers)
    return [ndtri(np.clip(mass.cumsum()[:-1] / mass.sum(), 1e-15, 1 - 1e-15)) for mass in masses]
