"""Checks of a factor model."""

import numpy as np
import pandas as pd

from .._base.blas import serial_blas
from .._base.data import Data
from .._base.messages import listing
from ..decomposition import FactorAnalysis
from ..decomposition.factor_tables import SALIENT
from ..decomposition.rotation import rotated
from .finding import Finding, verdict

_FEWEST_ITEMS = 3
# Browne and Cudeck's limit for a reasonable fit.
_POOR_RMSEA, _POOR_TLI = 0.08, 0.9


def _sizes(model: FactorAnalysis) -> tuple[pd.DataFrame, str]:
    """The loadings' sizes. Unrotated ones have no simple structure to judge, so those are rotated first."""
    loadings = model.loadings_
    if model.rotation is not None or model.n_components_ == 1:
        return loadings.abs(), ""
    with serial_blas:
        loadings[:] = rotated(model._unrotated, "oblimin")[0]
    return loadings.abs(), " That is after an oblimin rotation."


def heywood(model: FactorAnalysis, data: Data) -> Finding:
    names = listing(map(repr, model.heywood_.index[model.heywood_]))
    return verdict(
        "heywood",
        names,
        f"The factors leave {names} no variance of its own, so the solution is improper. "
        "There may be too many factors, too few rows, or an item that repeats another.",
        "Every item keeps some variance of its own.",
    )


def cross_loadings(model: FactorAnalysis, data: Data) -> Finding:
    if model.n_components_ == 1:
        return Finding("cross-loadings", "not run", "There is only one factor.")
    sizes, how = _sizes(model)
    names = listing(map(repr, sizes.index[(sizes >= SALIENT).sum(axis=1) > 1]), 8)
    return verdict(
        "cross-loadings",
        names,
        f"More than one factor has a loading of {SALIENT} or more on {names}.{how}",
        f"No item loads {SALIENT} or more on two factors.{how}",
    )


def few_items(model: FactorAnalysis, data: Data) -> Finding:
    sizes, how = _sizes(model)
    strongest = sizes.to_numpy().argmax(axis=1)[sizes.max(axis=1) >= SALIENT]
    counts = np.bincount(strongest, minlength=sizes.shape[1])
    thin = [f"{name} ({count})" for name, count in zip(sizes.columns, counts, strict=True) if count < _FEWEST_ITEMS]
    return verdict(
        "few-items",
        thin,
        f"Fewer than {_FEWEST_ITEMS} items belong to {listing(thin)}. Such a factor seldom replicates.{how}",
        f"Every factor is the strongest, at {SALIENT} or more, for at least {_FEWEST_ITEMS} items.{how}",
    )


def weak_items(model: FactorAnalysis, data: Data) -> Finding:
    sizes, how = _sizes(model)
    names = listing(map(repr, sizes.index[sizes.max(axis=1) < SALIENT]), 8)
    return verdict(
        "weak-items",
        names,
        f"No factor has a loading of {SALIENT} on {names}.{how}",
        f"Every item loads {SALIENT} or more on some factor.{how}",
    )


def misfit(model: FactorAnalysis, data: Data) -> Finding:
    if "rmsea" not in (known := model.fit_indices_) or known.empty:
        return Finding("misfit", "not run", "The model has no test of fit.")
    rmsea, tli, p_value = known[["rmsea", "tli", "p_value"]].iloc[-1]
    indices = f"RMSEA {rmsea:.3f} and TLI {tli:.3f}"
    return verdict(
        "misfit",
        (rmsea > _POOR_RMSEA or tli < _POOR_TLI) and p_value < 0.05,
        f"The factors leave much of the correlations unexplained: {indices}, where at most {_POOR_RMSEA} "
        f"and at least {_POOR_TLI} are usual.",
        f"There is no evidence of a poor fit: {indices}.",
    )


CHECKS = {
    "heywood": heywood,
    "cross-loadings": cross_loadings,
    "few-items": few_items,
    "weak-items": weak_items,
    "misfit": misfit,
}
