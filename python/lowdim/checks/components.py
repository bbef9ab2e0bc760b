"""Checks of principal components."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._base import arguments
from .._base.data import Data, Floats, has_dates
from .._base.series import is_trending
from ..decomposition import PCA
from ..preparation.outliers import centres_and_spreads
from .finding import Finding, verdict

_CHECKED = 3
_STRONG = 0.8


def _leading_scores(model: PCA, data: Data) -> pd.DataFrame:
    scores = model._leading(min(_CHECKED, model.n_components_)).scores(data).astype(np.float64).reset_index(drop=True)
    return (scores / scores.abs().max()).dropna(axis=1)


def _closest(scores: pd.DataFrame, values: Any) -> tuple[str, float]:
    """The component that correlates most with `values`."""
    if np.ptp(values) == 0 or scores.empty:
        return "", 0.0
    correlations = scores.corrwith(pd.Series(values, dtype=np.float64)).fillna(0)
    return correlations.abs().idxmax(), correlations[correlations.abs().idxmax()]


def activity(model: PCA, data: Data, raw: Data | None = None) -> Finding:
    """`raw` has the cells in their own units, where `data` has them prepared."""
    cells = (raw or data).values
    if data.shape[0] < 15:
        return Finding("activity", "not run", "There are too few rows to tell.")
    if data.is_sparse:
        counts = {"zeros": cells.shape[1] - np.asarray((cells != 0).sum(axis=1)).ravel()}
    else:
        counts = {"zeros": (cells == 0).sum(axis=1), "missing cells": np.isnan(data.values).sum(axis=1)}
    scores = _leading_scores(model, data)
    kind, (component, correlation) = max(
        ((kind, _closest(scores, count)) for kind, count in counts.items()), key=lambda found: abs(found[1][1])
    )
    return verdict(
        "activity",
        abs(correlation) > _STRONG,
        f"{component} tracks the count of {kind} per row (r = {correlation:.3f}). "
        "Does it measure how active or complete a row is, rather than what the row is like?",
        "No leading component tracks the count of zeros or of missing cells per row.",
    )


def few_rows(model: PCA, data: Data) -> Finding:
    squares = _leading_scores(model, data) ** 2
    if data.shape[0] < 20 or squares.empty:
        return Finding("few-rows", "not run", "There are too few different rows to tell.")
    count = int(np.ceil(0.05 * len(squares)))
    shares = squares.apply(lambda column: column.nlargest(count).sum()) / squares.sum()
    worst = shares.idxmax()
    finding = verdict(
        "few-rows",
        shares[worst] > 0.7,
        f"{count / len(squares):.0%} of the rows hold {shares[worst]:.0%} of {worst}, "
        "so it describes a few unusual rows and not the rest.",
        "The leading components are spread over many rows: "
        f"the top {count / len(squares):.0%} hold at most {shares[worst]:.0%} of one.",
    )
    if finding.status == "pass":
        return replace(finding, basis=count, gist="The leading components are spread over many rows.")
    extreme = tuple(data.row_names[squares[worst].nlargest(min(count, 5)).index])
    return replace(finding, rows=extreme, basis=count, gist=f"{worst} describes a few unusual rows and not the rest.")


def trend(model: PCA, data: Data, series: bool) -> Finding:
    if data.shape[0] < 15 or not series:
        return Finding("trend", "not run", "It needs a series of at least 15 rows.")
    is_dated, wanders = has_dates(data), False
    if not data.is_sparse:
        rows = arguments.sample_rows(data.shape[0], 20_000, 0)
        rows = rows[data.row_names[rows].argsort(kind="stable")] if is_dated else rows
        cells = data.values[np.ix_(rows, arguments.sample_rows(data.shape[1], 200, 0))].astype(np.float64)
        centres, spreads = centres_and_spreads(cells)
        # Carrying the last value forward keeps a gap from looking like a jump.
        filled = pd.DataFrame((cells - centres) / spreads).ffill().bfill().fillna(0).to_numpy()
        wanders = is_trending(filled[:, np.isfinite(spreads)], True)
    time = pd.factorize(data.row_names, sort=True)[0] if is_dated else np.arange(data.shape[0])
    component, correlation = _closest(_leading_scores(model, data), time)
    is_time = abs(correlation) > _STRONG
    seen = (
        f"{component} is mostly time (r = {correlation:.2f})." if is_time else "The columns wander like random walks."
    )
    return verdict(
        "trend",
        is_time or wanders,
        f"{seen} Any series that trend go together; analyse their changes instead.",
        "No leading component is just a trend in time.",
    )


def near_tie(model: PCA, data: Data, weights: Floats | None = None) -> Finding:
    """A variance's standard error is sqrt(2 / n) of itself (North and others, 1982)."""
    shares = model.explained_variance_ratio_[:6]
    if len(shares) < min(6, *data.shape):
        options = {name: getattr(model, name) for name in ("center", "scale", "missing", "n_jobs")}
        shares = PCA(len(shares) + 1, **options).fit(data, sample_weight=weights).explained_variance_ratio_
    tied = [
        f"PC{first + 1} and PC{first + 2} ({shares[first]:.1%} and {shares[first + 1]:.1%})"
        for first in range(len(shares) - 1)
        if shares[first] * data.shape[1] > 1 and shares[first + 1] > shares[first] * (1 - np.sqrt(2 / data.shape[0]))
    ]
    return verdict(
        "near-tie",
        tied,
        f"{'; '.join(tied)} are too close to tell apart. Read each pair as a plane: "
        "its two axes could turn in another sample.",
        "The leading components differ in variance by more than sampling error.",
    )
