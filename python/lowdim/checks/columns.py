"""Checks of the columns, whatever the model."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._base import arguments
from .._base.data import Data, Floats
from .._base.messages import listing
from .._base.missing import column_moments
from .._base.running import running
from ..geometry.metrics import OWN_SCALE
from .finding import Finding, verdict

STANDARDIZED = Finding("scale", "pass", "The columns were standardized, so their units play no part.")
_HEAVY_SKEW = 2


def scale(model: Any, data: Data) -> Finding:
    if getattr(model, "scale", False) or getattr(model, "metric", None) in OWN_SCALE:
        return STANDARDIZED
    if data.shape[1] == 1 or getattr(model, "metric", None) == "precomputed":
        return Finding("scale", "not run", "There are no columns to compare.")
    with running(model.n_jobs) as run:
        deviations = column_moments(run, data, None)[0].deviation
    share = 1 / np.square(deviations / deviations.max()).sum() if deviations.any() else 0.0
    finding = verdict(
        "scale",
        share > 0.8,
        f"The column {data.column_names[deviations.argmax()]!r} holds {share:.1%} of the variance, "
        "so it alone decides the fit. "
        "Standardize, or set it aside if it is an ID.",
        f"No column decides the fit: the largest holds {share:.{int(share < 0.05)}%} of the variance.",
    )
    gist = "One column alone decides the fit. Standardize, or set it aside if it is an ID."
    return replace(finding, gist=gist) if finding.status == "warning" else finding


def _skewness(values: Floats) -> float:
    deviations = values / np.abs(values).max() - np.mean(values / np.abs(values).max())
    return float(np.mean(deviations**3) / np.mean(deviations**2) ** 1.5)


def _wants_a_log(cells: Floats) -> bool:
    """Positive but for some zeros, heavily skewed, and far less so in logs."""
    values = cells[~np.isnan(cells)].astype(np.float64)
    if (
        len(values) < 20
        or values.min() < 0
        or 2 * np.count_nonzero(values) <= len(values)
        or len(np.unique(values)) < 10
    ):
        return False
    logs = np.log(values + (values.min() == 0))
    return bool(np.ptp(logs) > 0 and _skewness(values) > max(_HEAVY_SKEW, 2 * abs(_skewness(logs))))


def skew(model: Any, data: Data, logged: Any = ()) -> Finding:
    if data.shape[0] < 20 or getattr(model, "metric", None) == "precomputed":
        return Finding("skew", "not run", "It needs at least 20 rows of measurements.")
    sample = data.values[arguments.sample_rows(data.shape[0], 5000, 0)]
    columns = data.column_names
    if data.is_sparse:
        is_filled = 2 * np.bincount(sample.indices, minlength=data.shape[1]) > sample.shape[0]
        sample, columns = sample[:, is_filled].toarray(), columns[is_filled]
    # Only a column whose top lies far above its mean can be skewed this much.
    with np.errstate(all="ignore"):
        typical = np.nansum(sample, axis=0, dtype=np.float64) / np.count_nonzero(~np.isnan(sample), axis=0)
    places = np.flatnonzero((np.fmin.reduce(sample) >= 0) & (np.fmax.reduce(sample) > 2 * typical))
    names = [columns[place] for place in places if _wants_a_log(sample[:, place])]
    names = [name for name in names if name not in logged]
    advice = "so a few large values weigh most. Take logarithms with --log, or with log= in Python."
    finding = verdict(
        "skew",
        names,
        f"{listing(map(repr, names), 12)} {'is' if len(names) == 1 else 'are'} heavily skewed, {advice}",
        "No positive column is so skewed that it calls for a logarithm.",
    )
    return replace(finding, gist=f"Some columns are heavily skewed, {advice}") if names else finding
