"""Figures of a panel of series."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._base import arguments
from .._base.data import MatrixLike
from ..decomposition import PCA
from ..decomposition.pca_tables import column_groups
from ..forecasting.evaluation import Forecast
from ..forecasting.periods import as_time
from ..io.spans import dated_spans, read_spans
from .components import axis_title
from .style import BLUE, COLOURS, GREY, RED, canvas, place_labels, text


def _over_time(series: pd.Series) -> pd.Series:
    dates = as_time(series.index)
    series = series.reset_index(drop=True) if dates is None else series.set_axis(dates).sort_index()
    return series.to_timestamp() if isinstance(series.index, pd.PeriodIndex) else series


def _shade(ax: Axes, dates: pd.Index, shaded: Any) -> None:
    """Only as far as the series goes, so that a long list of recessions does not stretch the axis."""
    if isinstance(dates, pd.DatetimeIndex):
        spans = [(start.tz_localize(dates.tz), end.tz_localize(dates.tz)) for start, end in dated_spans(shaded)]
    else:
        spans = [
            (start, end)
            if all(isinstance(side, int | float | np.number) for side in (start, end))
            else tuple(date.year + (date.month - 1) / 12 for date in dated_spans([(start, end)])[0])
            for start, end in read_spans(shaded)
        ]
    for start, end in spans:
        if start <= dates[-1] and end >= dates[0]:
            ax.axvspan(max(start, dates[0]), min(end, dates[-1]), color=GREY, alpha=0.2, linewidth=0)


def factor(model: PCA, X: MatrixLike, component: str = "PC1", shaded: Any = (), ax: Axes | None = None) -> Axes:
    """Draw a component over time, with some periods `shaded`, such as recessions.

    They are pairs of a start and an end, a series of 0 and 1 by date such as FRED's USREC, or a file of either.
    """
    series, ax = _over_time(model.scores(X)[component]), canvas(ax, "", axis_title(model, component))
    ax.plot(series, color=BLUE, linewidth=1)
    ax.axhline(0, color=GREY, linewidth=0.6)
    _shade(ax, series.index, shaded)
    return ax


def forecasts(result: Forecast, model: str | None = None, shaded: Any = (), ax: Axes | None = None) -> Axes:
    """Draw what happened, beside the autoregression's forecasts and those of the best other model, or of `model`."""
    baseline, *others = result.table.index
    model = result.table["relative_mse"][others].idxmin() if model is None else arguments.choice("model", model, others)
    actual, ax = _over_time(result.actual), canvas(ax, "", text(result.actual.name))
    ax.plot(actual, color="#999999", linewidth=0.8, label="actual")
    for name, colour in ((baseline, RED), (model, BLUE)):
        ax.plot(_over_time(result.predictions[name]), color=colour, linewidth=1, label=name)
    _shade(ax, actual.index, shaded)
    ax.legend(frameon=False, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
    return ax


def r_squared(result: PCA | Forecast, component: str | None = None, groups: Any = None, ax: Axes | None = None) -> Axes:
    """Draw each series' R² on one factor as a bar, side by side within `groups`, naming the highest."""
    table = result.r_squared()
    shares = table[table.columns[0] if component is None else arguments.choice("component", component, table.columns)]
    codes, names = pd.factorize(np.zeros(len(table)) if groups is None else column_groups(groups, table.index))
    places, ax = np.argsort(codes, kind="stable").argsort(), canvas(ax, "Series", f"R² on {shares.name}")
    for code, name in enumerate(names):
        ax.bar(places[codes == code], shares[codes == code], 0.9, color=COLOURS[code % len(COLOURS)], label=text(name))
    ax.set(xticks=[], ylim=(0, 1.08))
    if groups is not None:
        ax.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5), fontsize=9)
    top = np.argsort(-shares.to_numpy(), kind="stable")[:6]
    place_labels(ax, np.column_stack([places[top], shares.iloc[top]]), shares.index[top])
    return ax
