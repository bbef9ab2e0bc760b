"""forecast: models refitted at every date, and scored against an autoregression."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from .._base import arguments
from .._base.blas import serial_blas
from .._base.data import Floats, MatrixLike
from .._base.estimator import numbered
from .._base.messages import counted, name_text
from .._base.running import parallel_map
from .._base.summary import Summarized, Summary
from ..decomposition.pca_tables import r_squared_table
from .direct import MODELS, direct_forecasts, outcomes
from .factors import PanelFactors, panel_factors
from .periods import Periods, date_after

FEWEST_TRAINING, FEWEST_FORECASTS = 18, 10
# By default the later half of the dates is forecast, but no more than this many.
_MOST_FORECASTS = 500


def diebold_mariano(gains: Floats, horizon: int) -> tuple[float, float]:
    """The statistic for a mean gain in squared error, and its one-sided p-value.

    Errors h periods ahead overlap, so the variance takes h - 1 autocovariances: with Bartlett's weights if it would
    otherwise not be positive. The correction for small samples is Harvey, Leybourne and Newbold's (1997).
    """
    size, centred = len(gains), gains - gains.mean()
    if not centred.any() or size < 2 * horizon:
        return 0.0, 1.0
    lags = np.arange(horizon)
    covariances = np.array([centred[lag:] @ centred[: size - lag] for lag in lags]) * np.where(lags, 2, 1) / size
    variance = covariances.sum() if covariances.sum() > 0 else covariances @ (1 - lags / horizon)
    statistic = gains.mean() * np.sqrt((size + 1 - 2 * horizon + horizon * (horizon - 1) / size) / variance)
    return float(statistic), float(stats.t.sf(statistic, size - 1))


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Summarized):
    table: pd.DataFrame
    """A row per model."""
    predictions: pd.DataFrame
    """A row per date forecast, and a column per model."""
    actual: pd.Series
    ahead: pd.Series
    """Each model's forecast for `horizon` periods after the panel's last date."""
    n_factors: pd.Series
    """Bai and Ng's number, in the fit behind each forecast."""
    factors: pd.DataFrame
    """Those of the whole panel."""
    horizon: int
    cumulative: bool
    factors_are_of_changes: bool
    _explained: pd.DataFrame = field(repr=False)

    @property
    def best(self) -> str:
        """The model with the least squared error, which may be the autoregression."""
        return str(self.table["relative_mse"].idxmin())

    @property
    def date_ahead(self) -> Any:
        """The date that `ahead` is for."""
        return date_after(self.factors.index, self.horizon)

    @property
    def finding(self) -> str:
        """The verdict, which allows for having tried several models."""
        periods = counted(self.horizon, "period")
        when = f"over the next {periods}" if self.cumulative and self.horizon > 1 else f"{periods} ahead"
        aim = f"{self.actual.name} {when}"
        ratio, p_value = self.table.loc[self.best, ["relative_mse", "p_value"]]
        if ratio >= 1:
            return f"No model with factors forecasts {aim} better than its own past does."
        p_value = min(p_value * (len(MODELS) - 1), 1)
        chance = f"p {'< 0.001' if p_value < 0.001 else f'= {p_value:.3f}'}, allowing for {len(MODELS) - 1} models"
        verdict = "more than chance" if p_value < 0.05 else "a gain that could be chance"
        return (
            f"In forecasting {aim}, the model '{self.best}' has {ratio:.2f} times the squared error of an "
            f"autoregression: {verdict} ({chance})."
        )

    def r_squared(self, groups: Any = None) -> pd.DataFrame:
        """Give the share of each series' variance that each of `factors` explains, or its mean in each of `groups`."""
        return r_squared_table(self._explained, groups)

    def summary(self) -> Summary:
        first, last = (name_text(date) for date in self.predictions.index[[0, -1]])
        sentences = [
            self.finding,
            f"That is over {self.actual.count():,} forecasts, from {first} to {last}, each fitted to the past alone.",
        ]
        errors = (self.predictions[MODELS[0]] - self.actual).abs().dropna()
        worst = np.square(errors / (errors.max() or 1)).sort_values(ascending=False)
        if len(worst) >= 60 and (share := worst.iloc[:3].sum() / (worst.sum() or 1)) > 0.5:
            sentences.append(
                f"Three dates, led by {name_text(worst.index[0])}, make {share:.0%} of the autoregression's squared "
                "error, so they decide relative_mse. relative_mae is steadier."
            )
        if self.factors_are_of_changes:
            sentences.append("The series trend, so the factors are those of their changes.")
        sentences.append(f"The column 'ahead' has the forecasts for {name_text(self.date_ahead)}.")
        return Summary("Forecasts", sentences, {"Models": self.table.assign(ahead=self.ahead)})


def _scores(errors: Floats, horizon: int) -> pd.DataFrame:
    unit = np.abs(errors).max() or 1
    sizes = np.abs(errors) / unit
    # Models with the same terms must tie, whatever the order of their sums.
    sizes = np.where(np.abs(sizes - sizes[:, :1]) < 1e-9, sizes[:, :1], sizes)
    squares, means = np.square(sizes).mean(axis=0), sizes.mean(axis=0)
    tests = [diebold_mariano(sizes[:, 0] ** 2 - own**2, horizon) for own in sizes.T]
    columns = {
        "rmse": np.sqrt(squares) * unit,
        "relative_mse": (squares + 1e-300) / (squares[0] + 1e-300),
        "relative_mae": (means + 1e-300) / (means[0] + 1e-300),
        **dict(zip(["dm_statistic", "p_value"], np.transpose(tests), strict=True)),
    }
    return pd.DataFrame(columns, pd.Index(MODELS, name="model"))


def _explained(found: PanelFactors, scores: Floats) -> Floats:
    """Each series' squared correlation with each factor, over its observed cells."""
    seen, cells = ~np.isnan(found.standard), np.nan_to_num(found.standard)
    counts = seen.sum(axis=0)[:, None]
    variances = seen.T @ scores**2 / counts - (seen.T @ scores / counts) ** 2
    return np.clip((cells.T @ scores / counts) ** 2 / np.maximum(variances, 1e-12), 0, 1)


def _rows_to_forecast(periods: Periods, outcome: Floats, horizon: int, start: Any) -> Any:
    known = np.flatnonzero(~np.isnan(outcome))
    # The first fit needs outcomes that lie a horizon after the target began, and are known a horizon before its date.
    training = known[known >= np.argmax(~np.isnan(periods.target)) + horizon]
    earliest = training[FEWEST_TRAINING - 1] + horizon if len(training) >= FEWEST_TRAINING else len(outcome)
    if np.count_nonzero(known >= earliest) < FEWEST_FORECASTS:
        raise ValueError(
            f"The target has {counted(len(known), 'value')}, too few for horizon={horizon}: a first fit takes "
            f"{FEWEST_TRAINING}, and a comparison {FEWEST_FORECASTS} forecasts."
        )
    first = max(earliest, known[-min(len(known) // 2, _MOST_FORECASTS)]) if start is None else periods.first_from(start)
    if first < earliest:
        date = name_text(periods.dates[periods.places >= earliest][0])
        raise ValueError(f"start={start!r} leaves too little to learn from. The earliest is {date}.")
    if first > known[-1]:
        raise ValueError(f"The target has no value from start={start!r} on.")
    return periods.places[periods.places >= first]


def forecast(
    panel: MatrixLike,
    target: Any,
    horizon: int = 1,
    *,
    start: Any = None,
    cumulative: bool = False,
    max_factors: int = 8,
    max_lags: int = 12,
    remove_outliers: bool = True,
    n_jobs: int | None = None,
) -> Forecast:
    """Forecast a series from its own past and the factors of a panel, and test whether the factors help.

    At every date, the outliers, the scaling, the imputation, the factors, their number and the regressions are all
    found again from the past alone.

    Parameters
    ----------
    panel : frame or array
        A row per period and a column per series. It may have gaps. Rows are sorted by their dates, if they have any.
    target : column name or position, or a series
    horizon : int, default 1
        In periods.
    start : date, year or row, optional
        The first date to forecast. By default the later half is forecast, up to 500 dates.
    cumulative : bool, default False
        Forecast the mean over the next `horizon` periods, and not the last of them. For a monthly growth rate and
        a horizon of 12, that is the coming year's growth, as in Stock and Watson (2002).
    max_factors : int, default 8
    max_lags : int, default 12
        Of the target. BIC chooses how many.
    remove_outliers : bool, default True
        Impute the panel's cells that lie over 10 interquartile ranges from their median. The target keeps its own.
    n_jobs : int, optional

    Returns
    -------
    Forecast
        `table` has a row per model, with `relative_mse` against the autoregression and the one-sided `p_value` of
        Diebold and Mariano's test. `predictions` has a row per date forecast, beside `actual`. `ahead` looks past the
        panel's end. `factors` and `r_squared(groups)` describe the last fit.

    Examples
    --------
    >>> import lowdim
    >>> panel, factors = lowdim.datasets.make_factor_model(120, 20, 2)
    >>> found = lowdim.forecast(panel, factors["Factor1"].shift(1))
    >>> found.predictions.shape, bool(found.table.loc["factors", "relative_mse"] < 0.2)
    ((59, 4), True)
    """
    periods, most = Periods(panel, target), arguments.integer("max_factors", max_factors)
    horizon, lags = (
        arguments.integer("horizon", horizon, 1, len(periods.target)),
        arguments.integer("max_lags", max_lags),
    )
    cumulative, removes = arguments.flag("cumulative", cumulative), arguments.flag("remove_outliers", remove_outliers)
    outcome = outcomes(periods.target, horizon, cumulative)
    rows, last = _rows_to_forecast(periods, outcome, horizon, start), len(outcome) - 1

    def refit(_: object, origin: int) -> tuple[list[float], int, PanelFactors | None]:
        found = panel_factors(periods.values[: origin + 1], most, removes)
        forecasts = direct_forecasts(periods.target[: origin + 1], found, horizon, cumulative, lags)
        return forecasts, found.rank, found if origin == last else None

    *fits, (ahead, count, whole) = parallel_map(refit, [*(rows - horizon), last], n_jobs, "Refitting")
    assert whole is not None
    dates, values = periods.dates[-len(rows) :], np.array([forecasts for forecasts, _, _ in fits])
    errors, scores = (values - outcome[rows, None])[~np.isnan(outcome[rows])], whole.scores[:, : max(count, 1)]
    names = numbered("Factor", scores.shape[1])
    with serial_blas:
        table, explained = _scores(errors, horizon), _explained(whole, scores)
    return Forecast(
        table,
        pd.DataFrame(values, dates, list(MODELS)),
        pd.Series(outcome[rows], dates, name=periods.name),
        pd.Series(ahead, table.index, name="ahead"),
        pd.Series([count for _, count, _ in fits], dates, name="n_factors"),
        pd.DataFrame(scores[periods.places], periods.dates, names),
        horizon,
        cumulative,
        whole.are_of_changes,
        pd.DataFrame(explained, periods.series[whole.used], names),
    )
