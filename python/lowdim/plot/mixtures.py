"""Figures of Gaussian mixtures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from .._base.data import MatrixLike
from ..cluster import GaussianMixture
from ..decomposition import PCA
from ..selection.mixtures import UNSURE, MixtureChoice
from .components import axis_title
from .style import COLOURS, MARKERS, canvas, scatter, text


def mixture(model: GaussianMixture, X: MatrixLike, column: Any = None, ax: Axes | None = None) -> Axes:
    """Draw one column's histogram, with the mixture's density and its weighted components."""
    data = model._read_new(X)
    place = 0 if column is None else data.column_names.get_loc(column)
    variances = model._parameters.variances()[:, place]
    values, ax = data.values[:, place], canvas(ax, text(data.column_names[place]), "Density")
    grid = np.linspace(values.min(), values.max(), 400)
    parts = model.weights_ * stats.norm.pdf(
        grid[:, None], model.means_[:, place], np.sqrt(variances) / model._coordinates.factor[place]
    )
    ax.hist(values, bins=int(np.clip(len(values) ** 0.5, 8, 80)), density=True, color="#dddddd")
    for component, part in enumerate(parts.T):
        ax.plot(grid, part, color=COLOURS[component % len(COLOURS)], label=f"component {component}")
    ax.plot(grid, parts.sum(axis=1), color="black", linestyle="--", label="mixture")
    ax.legend(frameon=False)
    return ax


def bic(choice: MixtureChoice, ax: Axes | None = None) -> Axes:
    """Draw the BIC of `choose_mixture` against K, with a line for each covariance type. The lowest is ringed."""
    ax, best = canvas(ax, "Components", "BIC (lower is better)", whole_x=True), choice.table.iloc[0]
    for (kind, curve), colour, marker in zip(choice.bic.items(), COLOURS, MARKERS, strict=False):
        ax.plot(curve, marker=marker, markersize=4, color=colour, label=kind)
    ax.plot(best["n_components"], best["bic"], "o", markersize=13, color="black", fillstyle="none")
    # A type that fits far worse than the others, as spheres do in unlike units, would flatten their curves.
    curves = choice.bic
    top = curves.loc[:, curves.min() <= curves.iloc[0].min() + 0.5 * np.ptp(curves.min(axis=1).dropna())].max(axis=None)
    if top > best["bic"]:
        ax.set_ylim(best["bic"] - 0.06 * (top - best["bic"]), top + 0.06 * (top - best["bic"]))
    ax.legend(frameon=False, title="Covariances")
    return ax


def ellipses(
    model: GaussianMixture | MixtureChoice, X: MatrixLike, columns: Sequence[Any] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the rows with each component's 95% ellipse, on two named columns or by default on the score map.

    Rows with a chance above 20% of belonging to another component are ringed.
    """
    fitted = model.best if isinstance(model, MixtureChoice) else model
    data, parameters, units = fitted._read_new(X), fitted._parameters, 1 / fitted._coordinates.factor
    if data.shape[1] < 2:
        raise ValueError("Ellipses need two columns. plot.mixture draws one.")
    if is_map := columns is None and data.shape[1] > 2:
        components = PCA(2, scale=fitted.covariance_type != "spherical").fit(data)
        origin, axes = components.mean_, components.loadings_.to_numpy() / components.scale_[:, None]
        titles = [axis_title(components, name) for name in components.loadings_]
    else:
        places = [0, 1] if columns is None else [data.column_names.get_loc(name) for name in columns]
        origin, axes = np.zeros(data.shape[1]), np.eye(data.shape[1])[:, places]
        titles = [text(name) for name in data.column_names[places]]
    ax, points, chances = canvas(ax, *titles), (data.values - origin) @ axes, fitted.predict_proba(data)
    labels = pd.Series(chances.argmax(axis=1), name="component")
    scatter(ax, points, labels)
    unsure = points[chances.max(axis=1) < 1 - UNSURE]
    ax.scatter(
        unsure[:, 0],
        unsure[:, 1],
        s=np.clip(2e4 / len(points) ** 0.85, 1, 70),
        facecolors="none",
        edgecolors="black",
        linewidths=0.5,
    )
    angles, working = np.linspace(0, 2 * np.pi, 120), axes * units[:, None]
    circle = np.sqrt(stats.chi2.ppf(0.95, 2)) * np.column_stack([np.cos(angles), np.sin(angles)])
    # The scatter gives colours only to the components that have rows.
    for code, component in enumerate([*np.unique(labels), *np.setdiff1d(range(len(fitted.means_)), labels)]):
        covariance = parameters.covariances[component]
        values, vectors = np.linalg.eigh(
            working.T @ (np.diag(covariance) if parameters.is_diagonal else covariance) @ working
        )
        outline = (fitted.means_[component] - origin) @ axes + circle * np.sqrt(np.maximum(values, 0)) @ vectors.T
        ax.plot(*outline.T, color=COLOURS[code % len(COLOURS)], linewidth=1.2)
    if not is_map:
        # Two columns may have unrelated units.
        ax.set_aspect("auto")
    return ax
