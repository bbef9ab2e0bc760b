"""Figures of maps and distances."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._base import arguments
from .._base.data import MatrixLike, as_data
from ..geometry import distance_concentration, pdist
from .style import BLUE, RED, canvas, named_scatter, scatter, text

DIMENSIONS = (2, 5, 10, 25, 50, 100, 250, 500, 1000)


def cube_spread(rows: int, dimensions: int) -> float:
    return distance_concentration(np.random.default_rng(0).uniform(size=(rows, dimensions)))["relative_spread"]


def embedding(model: Any, groups: Any = None, labels: bool = True, ax: Axes | None = None) -> Axes:
    """Draw the first two axes of a fitted `TSNE`, `UMAP` or `ClassicalMDS`, or of a table, coloured by `groups`."""
    points = pd.DataFrame(getattr(model, "coordinates_", model)).iloc[:, :2]
    ax = canvas(ax, *map(text, points.columns))
    named_scatter(ax, points, groups, labels)
    return ax


def distances(X: MatrixLike, Y: MatrixLike, ax: Axes | None = None) -> Axes:
    """Draw distances in the map `Y` against those in `X`, for the pairs among at most 200 rows."""
    first, second = as_data(X), as_data(Y, "Y")
    rows = arguments.sample_rows(first.shape[0], 200, 0)
    sampled = f", among {len(rows)} sampled rows" if len(rows) < first.shape[0] else ""
    ax = canvas(ax, f"Distance in the data{sampled}", "Distance in the map")
    scatter(ax, np.column_stack([pdist(first.take(rows)), pdist(second.take(rows))]))
    ax.axline((0, 0), slope=1, color=RED, linewidth=1)
    return ax


def concentration_curve(
    X: MatrixLike | None = None, dimensions: Sequence[int] = DIMENSIONS, ax: Axes | None = None
) -> Axes:
    """Draw how alike distances become as a uniform cube gains dimensions, and where `X` stands."""
    ax = canvas(ax, "Dimensions", "Standard deviation of distances over their mean")
    ax.semilogx(dimensions, [cube_spread(300, count) for count in dimensions], "o-", color=BLUE, label="uniform cube")
    if X is not None:
        ax.plot(as_data(X).shape[1], distance_concentration(X)["relative_spread"], "D", color=RED, label="these data")
    ax.set_ylim(bottom=0)
    ax.legend(frameon=False)
    return ax
