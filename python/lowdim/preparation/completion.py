"""impute: a table with its gaps filled."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from .._base import arguments
from .._base.arguments import Seed
from .._base.data import Data, MatrixLike, as_weights, without_zero_weights
from .._base.messages import Notice
from .._base.running import running
from .encoding import Encoding, as_table
from .low_rank import fit_low_rank
from .support import Support


def impute(
    X: MatrixLike,
    *,
    residuals: bool = True,
    sample_weight: Any = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Any:
    """Fill the missing cells of a table from the other cells of their rows.

    The model is probabilistic PCA of the standardized measurements and of the categories' indicators, so no unit
    matters. Observed cells are untouched, as are columns of IDs, dates and free text. A filled cell lies in its
    column's support: it is a level of a flag, a rating or a category, an integer among integers, and not negative in
    a column without negative values.

    Parameters
    ----------
    X : frame or array
    residuals : bool, default True
        Add to each expectation a draw of its residual, so that variances and correlations stay right.
        False gives the best guess for each cell, and so a table that is more regular than the truth.
    sample_weight : array, optional
    random_state : int, generator or None, default 0
    n_jobs : int, optional

    Returns
    -------
    DataFrame or ndarray
        A pandas frame if `X` has names.

    Examples
    --------
    >>> import lowdim, numpy as np, pandas as pd
    >>> frame = pd.DataFrame({"metres": np.arange(40.0), "feet": np.arange(40) / 0.3048})
    >>> frame.loc[10, "feet"] = np.nan
    >>> round(float(lowdim.impute(frame).loc[10, "feet"]))
    33
    """
    table, random = as_table(X, "impute"), np.random.default_rng(arguments.seed(random_state))
    weights = as_weights(sample_weight, table)
    with warnings.catch_warnings(action="ignore", category=Notice):
        encoding = Encoding.of(table, "auto", None)
        data = encoding.encode(table)
    with running(n_jobs) as run:
        fitted_rows, weights = without_zero_weights(data, weights)
        model = fit_low_rank(run, fitted_rows, weights)
        support = Support.from_data(fitted_rows, encoding.sources).add_residuals(run, model, fitted_rows, weights)
        drawn = model.draw_at_random(run, data, random) if arguments.flag("residuals", residuals) else None
        filled = support.restrict(data, model.fill(run, data), drawn).values
    if not isinstance(X, pd.DataFrame) and isinstance(table, Data):
        return filled.copy() if table.columns is None else pd.DataFrame(filled, table.index, table.columns, copy=True)

    frame = pd.DataFrame(X if isinstance(X, pd.DataFrame) else table).copy()
    levels = dict(zip(encoding.categorical, encoding.levels, strict=True))
    for place in np.unique(encoding.sources[np.isnan(data.values).any(axis=0)]):
        cells, values = frame.iloc[:, place], filled[:, encoding.sources == place]
        if place in levels:
            cells, gaps = cells.copy(), cells.isna().to_numpy()
            cells[gaps] = levels[place][values[gaps].argmax(axis=1)].tolist()
        frame.isetitem(
            place,
            cells.array
            if place in levels
            else values[:, 0].astype(cells.dtype if cells.dtype == np.float32 else np.float64),
        )
    return frame
