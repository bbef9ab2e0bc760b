"""Preparation: the one fitted step from a table to a matrix."""

import functools
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri
from sklearn.base import clone
from sklearn.utils import Tags

from .._base import arguments
from .._base.arguments import Seed
from .._base.coordinates import column_scale
from .._base.data import Data, Floats, MatrixLike, as_weights, rescale_small_weights, without_zero_weights
from .._base.estimator import Transformer
from .._base.messages import counted, notify
from .._base.missing import column_moments, empty_rows, incomplete_rows
from .._base.running import running
from .._base.stored import fields
from .._native import core
from ..io.arrays import matrix_frame
from .encoding import Encoding, as_table
from .low_rank import LowRankModel, fit_low_rank, times
from .support import Support

_PHASES, _FREQUENCY, _ENOUGH_PATTERNS = 8, 6.0, 100
# Bounds the slope of the normal quantile function, which would amplify rounding.
_MIN_TAIL = 1e-4


def _noise_from_cells(run: core.Runner, rows: Floats, count: int, seed: int, is_normal: bool) -> Floats:
    """Values of mean 0 and variance 1 that depend on each row alone: random Fourier features of its cells.

    They swing too fast to correlate with the cells or with each other, yet unlike a hash they are continuous,
    so the rounding that comes with another unit does not change them. With `is_normal` they are standard normal.
    """
    random = np.random.default_rng(seed)
    directions = random.normal(size=(rows.shape[1], _PHASES)) / np.sqrt(rows.shape[1])
    phases = times(run, np.where(np.isnan(rows), random.normal(size=rows.shape[1]), rows), directions)
    angles = times(run, phases, _FREQUENCY * random.normal(size=(_PHASES, count))) + random.uniform(0, 2 * np.pi, count)
    noise = np.sqrt(2) * np.sin(angles)
    if is_normal:
        # The arcsine of the sine of a uniform angle is uniform.
        noise = ndtri(np.clip(0.5 + np.arcsin(np.sin(angles)) / np.pi, _MIN_TAIL, 1 - _MIN_TAIL))
    # Rows with no cell are all alike, and would all be moved the same way.
    return noise * ~np.isnan(rows).all(axis=1, keepdims=True)


def _damping(data: Data, weights: Floats | None) -> Floats:
    """For each column, how much of its residual to add.

    Identical rows share one, so a few patterns would shift means and invent correlations. This holds that error to a
    tenth of the residual, or to what independent draws would give.
    """
    factors, rows = np.ones(data.shape[1]), np.setdiff1d(incomplete_rows(data), np.flatnonzero(empty_rows(data)))
    if len(rows):
        _, first, patterns = np.unique(
            pd.util.hash_pandas_object(pd.DataFrame(data.values[rows] + 0.0), index=False),
            return_index=True,
            return_inverse=True,
        )
        mass = np.ones(len(rows)) if weights is None else weights[rows]
        sizes, gaps = np.bincount(patterns, mass), np.isnan(data.values[rows[first]])
        totals, squares = (np.einsum("p,pj->j", terms, gaps) for terms in (sizes, sizes**2))
        np.divide(
            totals**2 / np.minimum(np.maximum(totals, 1e-300), _ENOUGH_PATTERNS),
            squares,
            out=factors,
            where=squares > 0,
        )
    return np.sqrt(np.minimum(factors, 1))


class Preparation(Transformer):
    """Turn a table with categories and gaps into a matrix: take logs, standardize, code categories, and impute.

    Parameters
    ----------
    scale : bool, default True
        Centre each measurement and divide it by its standard deviation. Sparse columns are not centred.
    log : list of columns, optional
        Measurements to replace by their natural logarithm, or by ln(1 + x) if they hold a zero.
    categorical : "auto", list of columns or False, default "auto"
        Each level of these columns becomes a centred indicator, divided by the square root of its share as in FAMD.
        "auto" takes those whose labels recur. Other columns without numbers are left out, with a notice.
    missing : {"impute", "expected", "keep", "error"}, default "impute"
        "impute" gives a missing cell its expectation plus a residual, so that variances and correlations stay right.
        It lies in its column's support, as in `impute`. "expected" gives the expectation alone, within the column's
        bounds, which is the best guess, as for prediction. "keep" leaves NaN, for `PCA` and `KMeans` to handle with
        missing="impute". A level that `fit` did not see counts as missing.
    counts : bool or "auto", default False
        Treat the measurements as raw counts: scale each row to the median total, take ln(1 + x), and keep the 2,000
        most variable columns. Sparse input stays sparse. "auto" does so for 10 or more columns of non-negative
        integers, unless they look like flags or ratings.
    scale_levels : bool, default True
        False leaves the indicators at 0 and 1 before centring, so that any two levels are equally far apart. Use that
        for clustering: under FAMD's weights, the rows of a rare level are far from all others.
    random_state : int, generator or None, default 0
        For the residuals. A row's do not depend on the rows that come with it, so identical rows get the same.
        Where the fit has many such, as with a few discrete columns, residuals are damped: prefer `impute` there.
    n_jobs : int, optional

    Attributes
    ----------
    categories_ : dict
        The levels of each categorical column.
    mean_, scale_ : ndarray
        What was subtracted from each output column, and what it was divided by.

    Examples
    --------
    >>> import lowdim, pandas as pd
    >>> frame = pd.DataFrame({"wage": [10, 100, 1000, None], "sector": ["farm", "farm", "mill", "mill"]})
    >>> lowdim.Preparation(log=["wage"], missing="keep").fit(frame).frame(frame).round(2)
       wage  sector=farm  sector=mill
    0  -1.0         0.61        -0.61
    1   0.0         0.61        -0.61
    2   1.0        -0.61         0.61
    3   NaN        -0.61         0.61
    """

    _stored = fields(
        "mean_",
        "scale_",
        encoding="_encoding",
        factors="_factor",
        imputer="_imputer",
        seed="_seed",
        damping="_damping",
        support="_support",
    )
    _takes_sparse = True
    _imputer: LowRankModel | None
    _support: Support | None = None

    def __init__(
        self,
        scale: bool = True,
        log: Iterable[Any] | None = None,
        categorical: Any = "auto",
        missing: str = "impute",
        *,
        counts: bool | str = False,
        scale_levels: bool = True,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.scale = scale
        self.log = log
        self.categorical = categorical
        self.missing = missing
        self.counts = counts
        self.scale_levels = scale_levels
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: MatrixLike, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the levels, the means and deviations, and the model of missing cells. Weights are as in `FAMD`."""
        arguments.choice("missing", self.missing, ("impute", "expected", "keep", "error"))
        self._seed, table = arguments.seed(self.random_state), as_table(X)
        weights = rescale_small_weights(as_weights(sample_weight, table))
        counts = "auto" if arguments.is_auto(self.counts) else arguments.flag("counts", self.counts)
        self._encoding = Encoding.of(table, self.categorical, self.log, counts)
        data, weights = without_zero_weights(self._encoding.encode(table, self.missing == "error"), weights)
        with running(self.n_jobs) as run:
            if self.missing == "error":
                data.require_finite(run, "Drop or fill them, or pass missing='impute'.")
            moments, totals = column_moments(run, data, weights)
            is_indicator = np.arange(data.shape[1]) >= len(self._encoding.measured)
            scale = column_scale(moments, totals, arguments.flag("scale", self.scale))
            # FAMD divides by deviations with the divisor n. Beside ours, with n - 1, an indicator shrinks alike.
            share = np.where(is_indicator, moments.mean, 1) * totals / (totals - (totals > 1))
            if not arguments.flag("scale_levels", self.scale_levels):
                share = (share > 0).astype(np.float64)
            self._factor = 1 / np.where(is_indicator, np.sqrt(np.where(share > 0, share, np.inf)), scale)
            self.mean_ = moments.mean * (is_indicator | (self.scale and not data.is_sparse))
            self.scale_ = 1 / np.where(self._factor > 0, self._factor, 1)
            imputes = self.missing in ("impute", "expected") and not data.is_sparse
            self._imputer = self._support = None
            if imputes:
                standardized = self._standardize(data)
                self._imputer = fit_low_rank(run, standardized, weights)
                support = Support.from_data(data, self._encoding.sources).rescale(self.mean_, self._factor)
                self._support = support.add_residuals(run, self._imputer, standardized, weights)
        self._damping = _damping(data, weights) if imputes else np.ones(data.shape[1])
        self._remember_columns(table)
        return self

    def _standardize(self, data: Data) -> Data:
        if not self.mean_.any() and (self._factor == 1).all():
            return data
        if data.is_sparse:
            if self.mean_.any():
                raise TypeError("X is sparse, but the fit was to dense rows and so centres them. Call toarray().")
            return data.with_values((data.values @ sparse.diags_array(self._factor)).astype(data.dtype), data.index)
        values = np.empty_like(data.values)
        for start in range(0, len(values), 4096):
            values[start : start + 4096] = (data.values[start : start + 4096] - self.mean_) * self._factor
        return data.with_values(values, data.index)

    def _matrix(self, X: MatrixLike) -> Data:
        self._require_fit()
        table = as_table(X)
        self._check_columns(table)
        data = self._encoding.encode(table, self.missing == "error")
        with running(self.n_jobs) as run:
            if data.is_sparse or self.missing == "error":
                data.require_finite(run, "Drop or fill them, or pass missing='impute' for a dense table.")
            has_gaps, data = len(incomplete_rows(data)), self._standardize(data)
            if not has_gaps or self.missing == "keep":
                return data
            if self._imputer is None:
                raise ValueError("X has missing cells (NaN), and the fit has no model of them. Fit to a dense table.")
            if count := int(empty_rows(data).sum()):
                notify(f"{counted(count, 'row')} with no observed cell could only be made up. Leave such rows out.")
            # A model that was saved without a support keeps its own imputation.
            expected, support = self._imputer.fill(run, data), self._support
            if self.missing == "expected":
                return support.clip(data, expected) if support else expected
            noise = functools.partial(_noise_from_cells, run, seed=self._seed, is_normal=support is not None)
            drawn = self._imputer.draw(run, data, noise, self._damping)
            return support.restrict(data, expected, drawn) if support else drawn

    def transform(self, X: MatrixLike) -> Any:
        """Give the matrix, with the measurements first and then the indicators. Sparse input stays sparse."""
        values = self._matrix(X).values
        return values.copy() if not self.mean_.any() else values

    def frame(self, X: MatrixLike) -> pd.DataFrame:
        """Give the result of `transform` as a table with the names of its rows and columns."""
        data = self._matrix(X)
        return matrix_frame(data.values.copy(), data.row_names, data.column_names)

    @property
    def categories_(self) -> dict[Any, list[Any]]:
        """The levels of each categorical column."""
        names = self._column_names[self._encoding.categorical]
        return {name: list(levels) for name, levels in zip(names, self._encoding.levels, strict=True)}

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """Measurements keep their names, and indicators are called column=level."""
        self._check_input_features(input_features)
        names = self._column_names if input_features is None else pd.Index(input_features)
        return np.array(list(map(str, self._encoding.names(names))), dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing != "error"
        return tags


def fill_expected(data: Data, weights: Floats | None, n_jobs: int | None) -> Data:
    """Return `data` with the expectations of its missing values, for methods that need complete rows."""
    if len(incomplete_rows(data)) == 0:
        return data
    return Preparation(False, missing="expected", n_jobs=n_jobs).fit(data, sample_weight=weights)._matrix(data)


def check_preparation(preparation: Any, scale: bool) -> None:
    """For functions that take both."""
    if preparation is not None and not isinstance(preparation, Preparation):
        raise ValueError(f"preparation must be a Preparation, not {preparation!r}.")
    if preparation is not None and preparation.scale != scale:
        raise ValueError(f"preparation has scale={preparation.scale}, so pass the same as scale.")


def refitted(preparation: Preparation, table: MatrixLike, weights: Floats | None = None, **changes: Any) -> Preparation:
    return clone(preparation).set_params(**changes).fit(table, sample_weight=weights)
