"""Figures of clusters."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._base.containers import get_row_names
from .._base.data import MatrixLike, align_rows, as_data
from ..cluster import KMeans, kmeans_steps, silhouette_samples
from ..decomposition import PCA
from ..selection.clusters import KChoice
from .components import axis_title
from .style import BLUE, COLOURS, GREY, RED, canvas, group_codes, named_scatter, panels, scatter, text


def _mark_centres(ax: Axes, centres: Any) -> None:
    across, up = np.asarray(centres).T
    ax.scatter(across, up, marker="X", s=70, color="black", edgecolors="white", linewidths=0.8, zorder=3)


def clusters(
    model: KMeans, X: MatrixLike, columns: Sequence[Any] | None = None, labels: bool = True, ax: Axes | None = None
) -> Axes:
    """Draw the clusters and their centres on two named columns, or by default on the first two components."""
    data, groups = as_data(X), pd.Series(model.predict(X), get_row_names(X), name="cluster")
    if columns is None and data.shape[1] != 2:
        components = PCA(2, scale=model.scale, missing=model.missing).fit(data)
        points, centres = components.scores(data), components.scores(model.cluster_centers_)
        titles = [axis_title(components, name) for name in points]
    else:
        places = [0, 1] if columns is None else [data.column_names.get_loc(name) for name in columns]
        points = pd.DataFrame(as_data(data.values[:, places]).dense(), data.row_names)
        centres = model.cluster_centers_[:, places]
        titles = [text(name) for name in data.column_names[places]]
    ax = canvas(ax, *titles)
    _mark_centres(ax, centres)
    present = points.notna().all(axis=1).to_numpy()
    named_scatter(ax, points if present.all() else points[present], groups[present], labels and data.index is not None)
    if columns is not None:
        # Two columns may have unrelated units.
        ax.set_aspect("auto")
    return ax


def k_evidence(choice: KChoice, axes: Any = None) -> Any:
    """Draw W, the silhouette and the gap statistic against K, on three axes."""
    titles = {"W": "Within-cluster sum of squares", "silhouette": "Mean silhouette", "gap": "Gap statistic"}
    axes = panels(axes, 3)
    for ax, (column, title) in zip(axes, titles.items(), strict=True):
        table = choice.table.iloc[int(column == "silhouette") :]
        canvas(ax, "K", title, whole_x=True).errorbar(
            table.index, table[column], table["gap_se"] if column == "gap" else None, fmt="o-", color=BLUE
        )
        ax.axvline(choice.segments, color=RED, linestyle="--", linewidth=1)
    return axes


def silhouettes(X: MatrixLike, labels: Any, metric: str = "euclidean", ax: Axes | None = None) -> Axes:
    """Draw every row's silhouette width, sorted within its cluster."""
    widths = silhouette_samples(X, labels, metric=metric)
    is_clustered = ~np.isnan(widths)
    labels = pd.Series(align_rows(labels, get_row_names(X), "labels"))[is_clustered]
    widths = widths[is_clustered]
    (codes, names), ax = group_codes(labels, len(widths)), canvas(ax, "Silhouette width", "Cluster")
    bottom, middles = 0.0, []
    for code in range(len(names)):
        own = np.sort(widths[codes == code])
        places = np.unique(np.linspace(0, len(own), 500).astype(int))
        ax.fill_betweenx(
            bottom + places,
            own[np.minimum(places, len(own) - 1)],
            step="post",
            color=COLOURS[code % len(COLOURS)],
            linewidth=0,
        )
        middles.append(bottom + len(own) / 2)
        bottom += len(own) + 0.02 * len(widths)
    ax.set_yticks(middles, [text(name) for name in names])
    ax.axvline(float(widths.mean()), color=GREY, linestyle="--", linewidth=1)
    return ax


def steps(X: MatrixLike, n_clusters: int, most: int = 6, axes: Any = None, **options: Any) -> Any:
    """Draw Lloyd's first passes and its last on the first two columns. `options` go to `kmeans_steps`."""
    points = as_data(as_data(X).values[:, :2]).dense()
    shown: list[Any] = []
    for numbered_step in enumerate(kmeans_steps(X, n_clusters, **options), 1):
        shown[most - 1 :] = [numbered_step]
    axes = panels(axes, len(shown))
    for ax, (number, step) in zip(axes, shown, strict=True):
        scatter(canvas(ax), points, step.labels, legend=False)
        _mark_centres(ax, step.centers[:, :2])
        ax.set_title(f"Pass {number}: W = {step.inertia:.4g}", fontsize=10)
    return axes
