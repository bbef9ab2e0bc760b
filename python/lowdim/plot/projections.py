"""What a projection on principal components does to two or three columns."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from plotly import graph_objects

from .._base import arguments
from .._base.data import Data, Floats, MatrixLike, as_data
from ..decomposition import PCA
from .interactive import hover_map
from .style import BLUE, COLOURS, GREY, RED, canvas, scatter, text

# More segments than this would hide the rows.
_MOST_SEGMENTS = 300


def _fitted(X: MatrixLike, columns: int) -> tuple[Data, PCA, Floats]:
    """The rows, their components but the last, and a segment from each sampled row to its projection."""
    data = as_data(X, min_rows=columns, dense_only="This figure")
    if data.shape[1] != columns:
        raise ValueError(f"This figure takes {columns} columns, not {data.shape[1]}. Select them first.")
    model, sample = PCA(columns - 1).fit(data), data.take(arguments.sample_rows(data.shape[0], _MOST_SEGMENTS, 0))
    return data, model, np.stack([sample.values, sample.values - model.residuals(sample).to_numpy()], axis=1)


def principal_line(
    X: MatrixLike, residuals: str | None = "perpendicular", least_squares: bool = True, ax: Axes | None = None
) -> Axes:
    """Draw two columns with their first component, and with the least-squares line of each on the other.

    The component minimizes the "perpendicular" `residuals`, and the regression the "vertical" ones. So it lies between
    the two regressions, and meets them only as the correlation nears 1 or -1. Up to 300 residuals are drawn.
    """
    data, model, segments = _fitted(X, 2)
    across, up = (text(name, 20) for name in data.column_names)
    ax, mean, covariance = canvas(ax, across, up), model.mean_, np.cov(data.values.T)
    if not np.diagonal(covariance).all():
        raise ValueError("Both columns must vary.")
    if residuals is not None:
        if arguments.choice("residuals", residuals, ("perpendicular", "vertical")) == "vertical":
            segments[:, 1] = mean + (segments[:, 0, :1] - mean[0]) * covariance[0] / covariance[0, 0]
        ax.add_collection(LineCollection(list(segments), colors=GREY, linewidths=0.5, alpha=0.6))
    scatter(ax, data.values)
    lines = [("PC1", model.components_[0], RED, "-")]
    if arguments.flag("least_squares", least_squares):
        lines += [
            (f"{up} on {across}", covariance[0], "black", "--"),
            (f"{across} on {up}", covariance[1], COLOURS[2], ":"),
        ]
    for name, direction, colour, style in lines:
        step = direction / np.linalg.norm(direction) * np.sqrt(np.diagonal(covariance).min())
        slope = f"{direction[1] / direction[0]:.3g}" if direction[0] else "infinite"
        ax.axline(tuple(mean), tuple(mean + step), color=colour, linestyle=style, label=f"{name}, slope {slope}")
    ax.legend(handles=list(ax.lines), frameon=False, fontsize=9)
    return ax


def principal_plane(X: MatrixLike, groups: Any = None) -> graph_objects.Figure:
    """Draw three columns with the plane of their first two components and up to 300 residuals, to be turned."""
    data, model, segments = _fitted(X, 3)
    figure, scores = (
        hover_map(pd.DataFrame(data.values, data.row_names, data.column_names), groups),
        model.transform(data),
    )
    grid = np.stack(np.meshgrid(*zip(scores.min(axis=0), scores.max(axis=0), strict=True)), axis=-1)
    corners = model.inverse_transform(grid.reshape(4, 2)).T.reshape(3, 2, 2)
    # A missing point lifts the pen between one segment and the next.
    strokes = np.pad(segments, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 3).T
    quiet = {"hoverinfo": "skip", "showlegend": False}
    figure.add_scatter3d(
        **dict(zip("xyz", strokes, strict=True)), mode="lines", line={"color": GREY, "width": 2}, **quiet
    )
    flat = [[0, BLUE], [1, BLUE]]
    return figure.add_surface(
        **dict(zip("xyz", corners, strict=True)), opacity=0.25, colorscale=flat, showscale=False, **quiet
    )
