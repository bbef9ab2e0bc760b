"""Raw counts, as from single-cell sequencing: normalization for row totals, and the choice of variable columns."""

import numpy as np
import pandas as pd
from scipy import sparse

from .._base.data import Data, Floats, Integers
from .._base.messages import listing
from .._native import core

MAX_COLUMNS = 2000
_MIN_COLUMNS = 10
# Ratings do not exceed this value, and are seldom mostly zero.
_MAX_RATING = 10
# The trend of the variance over the mean is a running median over this share of the columns.
_TREND_WINDOW_SHARE = 0.05


def _get_stored_values(data: Data) -> Floats:
    return data.values.data if data.is_sparse else data.values


def are_raw_counts(data: Data) -> bool:
    """Return whether `data` holds only non-negative integers that are neither flags nor ratings."""
    values = _get_stored_values(data)
    if data.shape[1] < _MIN_COLUMNS or not (values.min(initial=0) == 0 and 1 < values.max(initial=0) < np.inf):
        return False
    is_mostly_zero = 2 * np.count_nonzero(values) < data.shape[0] * data.shape[1]
    return bool((is_mostly_zero or values.max() > _MAX_RATING) and (values == np.floor(values)).all())


def _sum_rows(data: Data) -> Floats:
    values = _get_stored_values(data)
    if not (values.min(initial=0) == 0 and np.isfinite(values.max(initial=0))):
        is_invalid = ~(np.isfinite(values) & (values >= 0))
        columns = np.unique(data.values.indices[is_invalid]) if data.is_sparse else is_invalid.any(axis=0)
        names = listing(map(repr, data.column_names[columns]))
        raise ValueError(f"counts needs finite values of at least 0, but {data.name} has others in {names}.")
    return np.asarray(data.values.sum(axis=1, dtype=np.float64)).ravel()


def compute_target_total(data: Data) -> float:
    """Return the median total of the rows that have any count."""
    totals = _sum_rows(data)
    return float(np.median(totals[totals > 0])) if totals.any() else 1.0


def normalize_counts(data: Data, target_total: float) -> Data:
    """Scale each row to sum to `target_total`, and take ln(1 + x). A sparse matrix stays sparse."""
    totals = _sum_rows(data)
    factors = (target_total / np.where(totals > 0, totals, np.inf)).astype(data.dtype)
    if not data.is_sparse:
        return data.with_values(np.log1p(data.values * factors[:, None]), data.index)
    matrix = data.values
    values = np.log1p(matrix.data * factors.repeat(np.diff(matrix.indptr)))
    return data.with_values(sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape), data.index)


def select_variable_columns(normalized: Data) -> Integers:
    """Return the indices, in order, of the MAX_COLUMNS columns whose variance most exceeds that of columns of similar
    mean, which is mostly sampling noise (Lun, McCarthy and Marioni, 2016).
    """
    if normalized.shape[1] <= MAX_COLUMNS:
        return np.arange(normalized.shape[1])
    moments = normalized.moments(core.Runner(1, None))
    order = np.argsort(moments.mean, kind="stable")
    variances = pd.Series(moments.deviation[order] ** 2)
    trend = variances.rolling(int(_TREND_WINDOW_SHARE * len(order)), min_periods=1, center=True).median()
    excess = np.where(variances > 0, variances - trend, -np.inf)
    return np.sort(order[np.argsort(-excess, kind="stable")[:MAX_COLUMNS]])
