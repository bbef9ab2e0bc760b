"""Figures of a table's columns."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.cluster import hierarchy

from .._base.data import MatrixLike, as_data
from .style import canvas, text

_MOST_COLUMNS = 200


def correlations(X: MatrixLike, ax: Axes | None = None) -> Axes:
    """Draw the columns' correlations as a heat map, with like columns side by side. Gaps are left out by pairs."""
    data = as_data(X, min_rows=2)
    if not 2 <= data.shape[1] <= _MOST_COLUMNS:
        raise ValueError(f"A heat map takes 2 to {_MOST_COLUMNS} columns, not {data.shape[1]:,}.")
    matrix = pd.DataFrame(data.dense()).corr(min_periods=min(5, data.shape[0])).to_numpy()
    distances = np.clip(1 - np.abs(np.nan_to_num(matrix)), 0, 1)[np.triu_indices(len(matrix), 1)]
    order = hierarchy.leaves_list(hierarchy.linkage(distances, "average", optimal_ordering=True))
    matrix, names, ax = matrix[np.ix_(order, order)], [text(name, 24) for name in data.column_names[order]], canvas(ax)
    image = ax.imshow(matrix, cmap="RdBu_r", vmin=-1, vmax=1, interpolation="none")
    size = 9 if len(names) <= 15 else 8
    ax.set_xticks(range(len(names)), names, rotation=50, ha="right", rotation_mode="anchor", fontsize=size)
    ax.set_yticks(range(len(names)), names, fontsize=size)
    ax.spines[:].set_visible(False)
    for (row, column), value in np.ndenumerate(matrix if len(names) <= 10 else []):
        if row != column and np.isfinite(value):
            colour = "white" if abs(value) > 0.6 else "black"
            ax.text(column, row, f"{value:.2f}", ha="center", va="center", fontsize=8, color=colour)
    ax.figure.colorbar(image, ax=ax, shrink=0.7, label="Correlation")
    return ax
