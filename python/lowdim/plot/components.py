"""Figures of components."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from .._base.data import MatrixLike
from ..decomposition import FAMD, PCA
from ..selection.bootstrap import PCABootstrap
from ..selection.rank import RankChoice
from .style import BLUE, COLOURS, GREY, RED, canvas, named_scatter, place_labels, text


def axis_title(model: PCA, component: str) -> str:
    return f"{component} ({model.importance_.loc[component, 'share']:.1%})"


def scree(result: PCA | FAMD | RankChoice, most: int = 20, ax: Axes | None = None) -> Axes:
    """Draw each component's variance, with Kaiser's line and, from `choose_rank`, the band of shuffled tables."""
    ax = canvas(ax, "Component", "Variance", whole_x=True)
    if isinstance(result, PCA | FAMD):
        variances = result.explained_variance_[:most]
        average = variances[0] / (result.explained_variance_ratio_[0] or 1) / result.n_features_in_
    else:
        table = result.components.head(most)
        variances, average = table["eigenvalue"], table["kaiser"].iloc[0]
        ax.fill_between(
            np.arange(len(table)) + 1,
            table["parallel_05"],
            table["parallel_95"],
            color=COLOURS[1],
            alpha=0.5,
            label="shuffled columns, 5% to 95%",
        )
    ax.plot(np.arange(len(variances)) + 1, variances, "o-", color=BLUE, label="these data")
    ax.axhline(average, color=GREY, linestyle="--", linewidth=1, label="an average column (Kaiser)")
    ax.set_ylim(bottom=0)
    ax.legend(frameon=False)
    return ax


def cumulative_share(result: PCA | FAMD | PCABootstrap, ax: Axes | None = None) -> Axes:
    """Draw the share of variance that the first components carry, with its interval from `bootstrap_pca`."""
    ax = canvas(ax, "Components", "Cumulative share of variance", whole_x=True)
    shares = result.importance_["cumulative"] if isinstance(result, PCA | FAMD) else result.cumulative_share["estimate"]
    counts = np.arange(len(shares)) + 1
    if isinstance(result, PCABootstrap):
        ax.vlines(
            counts,
            result.cumulative_share["lower"],
            result.cumulative_share["upper"],
            color=BLUE,
            alpha=0.3,
            linewidth=6,
        )
    ax.plot(counts, shares, "o-" if len(shares) <= 40 else "-", color=BLUE)
    ax.set_ylim(0, 1.02)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return ax


def cv_curve(result: Any, ax: Axes | None = None) -> Axes:
    """Draw the cross-validated error of `choose_rank`, `PCR` or `PLS`, with a band of one standard error."""
    path = result.cross_validation if isinstance(result, RankChoice) else result.cv_path_
    if path is None:
        raise ValueError("The model has no cross-validation path. Fit it with n_components='cv'.")
    chosen = result.table.loc["cv", "rank"] if isinstance(result, RankChoice) else result.n_components_
    ax = canvas(ax, "Components", "Cross-validated squared error", whole_x=True)
    ax.fill_between(path.index, path["mse"] - path["se"], path["mse"] + path["se"], color=BLUE, alpha=0.2, linewidth=0)
    ax.plot(path["mse"], color=BLUE)
    ax.plot(chosen, path.loc[chosen, "mse"], "o", color=RED, label=f"chosen: {chosen}")
    ax.legend(frameon=False)
    return ax


def loadings(result: Any, component: str | None = None, most: int = 15, ax: Axes | None = None) -> Axes:
    """Draw the largest loadings of one component of a model, or of `bootstrap_pca` with their intervals."""
    if isinstance(result, PCABootstrap):
        table = result.loadings.loc[component := component or "PC1"]
    else:
        table = result.loadings_[component := component or result.loadings_.columns[0]].to_frame("estimate")
    shown = table.iloc[np.argsort(-table["estimate"].abs().to_numpy(), kind="stable")[:most]].sort_values("estimate")
    ax = canvas(ax, f"Loading on {component}" + (f", top {most} of {len(table):,}" if len(table) > most else ""))
    places = np.arange(len(shown))
    ax.barh(places, shown["estimate"], color=np.where(shown["estimate"] < 0, COLOURS[1], COLOURS[4]))
    if "lower" in shown:
        ax.hlines(places, shown["lower"], shown["upper"], color="black", linewidth=1)
    ax.set_yticks(places, [text(name, 24) for name in shown.index])
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.locator_params("x", nbins=5)
    return ax


def scores(
    model: PCA,
    X: MatrixLike,
    groups: Any = None,
    components: Sequence[str] = ("PC1", "PC2"),
    labels: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows on two components, coloured by `groups`, naming as many as there is room for."""
    ax = canvas(ax, *(axis_title(model, component) for component in components))
    named_scatter(ax, model.scores(X)[list(components)], groups, labels)
    return ax


def biplot(
    model: PCA,
    X: MatrixLike,
    groups: Any = None,
    components: Sequence[str] = ("PC1", "PC2"),
    most: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows, and arrows for the `most` columns that load most heavily."""
    if most == 0:
        return scores(model, X, groups, components, True, ax)
    points, arrows = model.scores(X)[list(components)], model.loadings_[list(components)]
    lengths = np.hypot(*arrows.to_numpy().T)
    reach = np.nanquantile(np.hypot(*points.to_numpy().T), 0.95)
    arrows = arrows.iloc[np.argsort(-lengths)[:most]] * (0.9 * reach / lengths.max())
    ax = scores(model, X, groups, components, False, ax)
    ax.quiver(
        *np.zeros((2, len(arrows))),
        *arrows.to_numpy().T,
        angles="xy",
        scale_units="xy",
        scale=1,
        color=RED,
        width=0.003,
    )
    ax.update_datalim(arrows.to_numpy())
    ax.margins(0.12)
    place_labels(ax, arrows, arrows.index, "#8a3000", tips=True)
    if not isinstance(points.index, pd.RangeIndex):
        place_labels(ax, points, points.index, most=40 if len(points) <= 60 else 8)
    return ax


def bootstrap(result: PCABootstrap, component: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the resampled cumulative share up to a component, with the estimate and its interval."""
    component = component or result.replicates.columns[-1]
    estimate, lower, upper = result.cumulative_share.loc[component]
    ax = canvas(ax, f"Share of variance up to {component}", "Resamples")
    ax.hist(result.replicates[component].round(12), bins=30, color=COLOURS[4])
    ax.axvline(estimate, color=RED, label="estimate")
    ax.vlines(
        [lower, upper],
        0,
        1,
        transform=ax.get_xaxis_transform(),
        color=GREY,
        linestyle="--",
        label=f"{result.level:.0%} interval",
    )
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(frameon=False)
    return ax
