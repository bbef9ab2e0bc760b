"""Figures of a hierarchy, and of what sets groups apart."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .._base import arguments
from .._base.data import MatrixLike, as_data
from ..cluster import AgglomerativeClustering
from ..cluster.dendrogram import spans
from ..cluster.description import ClusterDescription, trait_names
from .style import COLOURS, GREY, canvas, text

_MOST_MERGES, _MOST_NAMES, _MOST_LINES, _MOST_COLUMNS = 500, 80, 2000, 200


def _draw_tree(ax: Axes, model: AgglomerativeClustering, *, sideways: bool) -> None:
    """The top merges, over the rows at 0, 1, 2... A branch within one cluster has that cluster's colour."""
    rows, (starts, sizes) = model.n_leaves_, spans(model.linkage_)
    heights, places = np.r_[np.zeros(rows), model.distances_], starts + (sizes - 1) / 2
    labels, children, lines, colours = model.labels_[model.order_], model.children_, [], []
    first_drawn = max(rows, 2 * rows - 1 - _MOST_MERGES)
    for node in range(first_drawn, 2 * rows - 1):
        left, right = children[node - rows]
        places[node] = (places[left] + places[right]) / 2
        feet = [heights[child] if child >= first_drawn else 0 for child in (left, right)]
        line = np.array([places[[left, left, right, right]], [feet[0], heights[node], heights[node], feet[1]]]).T
        lines.append(line[:, ::-1] if sideways else line)
        is_within = node < 2 * rows - model.n_clusters_
        colours.append(COLOURS[labels[starts[node]] % len(COLOURS)] if is_within else GREY)
    ax.add_collection(LineCollection(lines, colors=colours, linewidths=1.2 if rows <= _MOST_NAMES else 0.7))
    across, up = (-0.5, rows - 0.5), (0, 1.03 * heights.max() or 1)
    ax.set(xlim=up[::-1], ylim=across[::-1]) if sideways else ax.set(xlim=across, ylim=up)


def _row_ticks(model: AgglomerativeClustering) -> tuple[Any, list[str]]:
    names = model.clusters_.index[model.order_] if model.n_leaves_ <= _MOST_NAMES else []
    return range(len(names)), [text(name, 20) for name in names]


def dendrogram(model: AgglomerativeClustering, ax: Axes | None = None) -> Axes:
    """Draw the tree, coloured by cluster. Up to 80 rows are named, and a large tree shows its top 500 merges."""
    ax = canvas(ax, "" if model.n_leaves_ <= _MOST_NAMES else f"{model.n_leaves_:,} rows", "Height")
    _draw_tree(ax, model, sideways=False)
    ax.set_xticks(*_row_ticks(model), rotation=90, fontsize=min(9, 330 / model.n_leaves_))
    ax.tick_params(axis="x", length=0)
    ax.spines["bottom"].set_visible(False)
    return ax


def heat_map(model: AgglomerativeClustering, X: MatrixLike, axes: Any = None) -> Any:
    """Draw the standardized columns of the fitted rows in the order of the dendrogram, beside it, on two axes.

    Like columns are put side by side. Above 2,000 rows, a line shows the mean of neighbouring rows.
    """
    data = as_data(X)
    if data.shape[0] != model.n_leaves_ or data.shape[1] > _MOST_COLUMNS:
        raise ValueError(f"X must have the {model.n_leaves_:,} fitted rows, and at most {_MOST_COLUMNS} columns.")
    if data.index is not None and model._index is not None and not data.index.equals(model._index):
        raise ValueError("X has other rows than those that were fitted, or has them in another order.")
    cells = pd.DataFrame(data.dense()[model.order_], dtype=np.float64)
    cells = (cells - cells.mean()) / cells.std().replace(0, 1)
    cells = cells.groupby(np.arange(len(cells)) * min(len(cells), _MOST_LINES) // len(cells)).mean()
    columns = AgglomerativeClustering(1).fit(cells.fillna(0).T).order_ if data.shape[1] > 1 else [0]
    if axes is None:
        from matplotlib import pyplot

        size = (min(4.5 + 0.2 * len(columns), 14), np.clip(1.5 + 0.13 * model.n_leaves_, 4, 8))
        axes = pyplot.subplots(1, 2, figsize=size, width_ratios=[1, 2.5], layout="constrained")[1]
    tree, ax = axes
    _draw_tree(canvas(tree, "Height"), model, sideways=True)
    tree.set_yticks([])
    tree.spines["left"].set_visible(False)
    extent = (-0.5, len(columns) - 0.5, model.n_leaves_ - 0.5, -0.5)
    image = ax.imshow(cells.iloc[:, columns], cmap="RdBu_r", vmin=-3, vmax=3, aspect="auto", extent=extent)
    image.set_interpolation("none")
    names = [text(name, 24) for name in data.column_names[columns]]
    ax.set_xticks(range(len(names)), names, rotation=90, fontsize=min(9, 500 / len(names)))
    ax.set_yticks(*_row_ticks(model), fontsize=min(9, 400 / model.n_leaves_))
    ax.tick_params(left=False, labelleft=False, labelright=True, length=0)
    ax.spines[:].set_visible(False)
    ax.figure.colorbar(image, ax=ax, shrink=0.5, extend="both", label="Standard deviations from the mean")
    return axes


def markers(description: ClusterDescription, n: int = 3, ax: Axes | None = None) -> Axes:
    """Draw the `n` highest traits of each of the first 30 clusters as dots.

    A dot's area is the share of the cluster's cells that are not zero, and its colour the v-test.
    """
    clusters = description.sizes.index.drop(-1, errors="ignore")[:30]
    table = description.table[description.table["cluster"].isin(clusters)]
    leading = table[table["v_test"] > 0].groupby("cluster", sort=False).head(arguments.integer("n", n))
    names = pd.Index(dict.fromkeys(trait_names(leading)))
    table = table[table["column"].isin(leading["column"])]
    across = names.get_indexer(trait_names(table))
    table, across = table[across >= 0], across[across >= 0]
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(3 + 0.22 * len(names), 2.2 + 0.26 * len(clusters)), layout="constrained")[1]
    canvas(ax, "", "Cluster")
    most = np.abs(table["v_test"].to_numpy()).max(initial=1)
    look: dict[str, Any] = {"cmap": "RdBu_r", "vmin": -most, "vmax": most, "edgecolors": GREY, "linewidths": 0.3}
    dots = ax.scatter(across, clusters.get_indexer(table["cluster"]), 130 * table["present"], table["v_test"], **look)
    ax.set_xticks(range(len(names)), [text(name, 24) for name in names], rotation=90, fontsize=9)
    ax.set_yticks(range(len(clusters)), [text(name, 24) for name in clusters], fontsize=9)
    ax.set(xlim=(-0.7, len(names) - 0.3), ylim=(len(clusters) - 0.4, -0.6))
    ax.figure.colorbar(dots, ax=ax, shrink=0.8, pad=0.02, label="v-test")
    shares = [ax.scatter([], [], 130 * share, GREY, label=f"{share:.0%}") for share in (0.1, 0.5, 1)]
    ax.legend(handles=shares, title="Not zero", loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False)
    return ax
