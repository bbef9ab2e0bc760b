"""Direct forecasts: the target h periods on, regressed on its own lags and on the factors (Stock and Watson, 2002)."""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg

from .._base.data import Floats
from .factors import PanelFactors

MODELS = ("autoregression", "first factor", "factors", "factors by BIC")
_FACTOR_LAGS = 3
# Lags of the target, and terms in the factors, each take at most one in so many of the rows.
_ROWS_PER_TERM = 5
# Keeps the products positive definite where terms are collinear.
_RIDGE = 1e-11


class _Fit(NamedTuple):
    bic: float
    forecast: float


def outcomes(target: Floats, horizon: int, cumulative: bool) -> Floats:
    """For each period, what is forecast for it: its value, or the mean of `horizon` periods up to it."""
    return _lagged(target[:, None], horizon).mean(axis=1) if cumulative else target


def _lagged(series: Floats, lags: int) -> Floats:
    """Columns at lag 0, then at lag 1, and so on."""
    padded = np.vstack([np.full((lags - 1, series.shape[1]), np.nan), series])
    return sliding_window_view(padded, lags, axis=0)[..., ::-1].transpose(0, 2, 1).reshape(len(series), -1)


class _Regressions:
    """Every model's terms are among the same columns and rows, so one matrix of products serves them all."""

    def __init__(self, terms: Floats, outcome: Floats, latest: Floats) -> None:
        table = np.column_stack([terms, outcome])
        means = table.mean(axis=0)
        centred, self._rows = table - means, len(table)
        reach = np.abs(centred).max(axis=0)
        units = np.where(reach > 1e-12 * np.abs(means), reach, np.inf)
        centred /= units
        self._products = centred.T @ centred + _RIDGE * self._rows * np.eye(table.shape[1])
        self._latest = (latest - means[:-1]) / units[:-1]
        self._mean, self._unit = means[-1], reach[-1]

    def best(self, fixed: list[int], optional: list[int]) -> _Fit:
        """With the `fixed` terms, and as many of the `optional` ones, in their order, as BIC chooses.

        In the Cholesky factor, the outcome's row holds its coordinates on the terms made orthogonal in turn.
        """
        terms = [*fixed, *optional]
        root = np.linalg.cholesky(self._products[np.ix_([*terms, -1], [*terms, -1])])
        steps = root[-1, :-1] * linalg.solve_triangular(root, np.append(self._latest[terms], 0), lower=True)[:-1]
        residuals = np.square(root[-1])[::-1].cumsum()[::-1]
        criteria = self._rows * np.log(residuals) + np.log(self._rows) * np.arange(len(residuals))
        size = len(fixed) + int(criteria[len(fixed) :].argmin())
        return _Fit(criteria[size], self._mean + self._unit * steps[:size].sum())


def direct_forecasts(
    target: Floats, factors: PanelFactors, horizon: int, cumulative: bool, max_lags: int
) -> list[float]:
    """Each model's forecast for `horizon` periods after the last. As a lag, a gap takes the last value before it."""
    outcome = outcomes(target, horizon, cumulative)[horizon:]
    allowed = max(int(np.count_nonzero(~np.isnan(outcome))) // _ROWS_PER_TERM, 1)
    lags, width = min(max_lags, allowed), factors.scores.shape[1]
    own = _lagged(pd.Series(target).ffill().to_numpy()[:, None], lags)
    terms = np.hstack([own, _lagged(factors.scores, _FACTOR_LAGS)]) if width else own
    usable = ~np.isnan(terms[:-horizon].sum(axis=1) + outcome)
    regressions = _Regressions(terms[:-horizon][usable], outcome[usable], terms[-1])

    def fit(count: int, depth: int = 1) -> _Fit:
        fixed = [lags + lag * width + factor for lag in range(depth) for factor in range(min(count, width, allowed))]
        return regressions.best(fixed, list(range(lags)))

    shapes = itertools.product(range(1, width + 1), range(1, _FACTOR_LAGS + 1))
    by_bic = min([alone := fit(0), *(fit(count, depth) for count, depth in shapes if count * depth <= allowed)])
    return [found.forecast for found in (alone, fit(1), fit(factors.rank), by_bic)]
