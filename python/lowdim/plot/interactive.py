"""Figures to hover over and to turn."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from plotly import graph_objects

from .._base.data import MatrixLike, align_rows
from .._base.messages import name_text
from ..decomposition import PCA
from .components import axis_title
from .geometry import DIMENSIONS, cube_spread
from .style import COLOURS, group_codes, is_continuous

_LOOK = {
    "template": "simple_white",
    "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
    "legend": {"itemsizing": "constant"},
}


def _text(name: Any) -> str:
    """Plotly reads tags in its labels, and $x$ as a formula."""
    return escape(name_text(name), quote=False).replace("$", "&#36;")


def hover_map(points: Any, groups: Any = None) -> graph_objects.Figure:
    """Draw a fitted map, or a table of two or three coordinates, with the rows' names on hover."""
    table = pd.DataFrame(getattr(points, "coordinates_", points)).iloc[:, :3]
    groups = align_rows(groups, table.index, "groups")
    size, solid = len(table), table.shape[1] == 3
    kind = graph_objects.Scatter3d if solid else graph_objects.Scattergl if size > 5000 else graph_objects.Scatter
    names = np.array(
        [f"row {row}" for row in table.index]
        if isinstance(table.index, pd.RangeIndex)
        else [_text(row) for row in table.index],
        dtype=object,
    )
    marker = {"size": float(np.clip(40 / size**0.28, 2, 11)) / (1.5 if solid else 1), "opacity": 0.85}
    codes, titles = group_codes(None if is_continuous(groups) else groups, size)
    figure = graph_objects.Figure(
        layout=_LOOK | {"showlegend": len(titles) > 1, "legend_title_text": _text(getattr(groups, "name", None) or "")}
    )
    for code, title in enumerate(titles):
        own = codes == code
        colour = (
            {"color": np.asarray(groups), "colorscale": "Viridis", "showscale": True}
            if is_continuous(groups)
            else {"color": COLOURS[code % len(COLOURS)]}
        )
        axes = dict(zip("xyz", table.to_numpy(np.float32)[own].T, strict=False))
        figure.add_trace(
            kind(
                **axes,
                mode="markers",
                marker=marker | colour,
                name=_text(title),
                text=names[own],
                hoverinfo="text+name" if len(titles) > 1 else "text",
            )
        )
    labels = {f"{axis}axis": {"title": _text(name)} for axis, name in zip("xyz", table.columns, strict=False)}
    if solid:
        return figure.update_layout(scene={**labels, "aspectmode": "data"})
    return figure.update_layout(**labels).update_yaxes(scaleanchor="x")


def scores_3d(model: PCA, X: MatrixLike, groups: Any = None) -> graph_objects.Figure:
    """Draw the rows on the first three components, in a figure that can be turned."""
    return hover_map(model.scores(X).iloc[:, :3].rename(columns=lambda name: axis_title(model, name)), groups)


def concentration_surface(
    sizes: Sequence[int] = (50, 100, 200, 400, 800), dimensions: Sequence[int] = DIMENSIONS
) -> graph_objects.Figure:
    """Draw the concentration of distances over rows and dimensions. More rows do not undo it."""
    heights = [[cube_spread(rows, count) for count in dimensions] for rows in sizes]
    scene = {
        "xaxis": {"title": "Dimensions", "type": "log"},
        "yaxis": {"title": "Rows"},
        "zaxis": {"title": "sd / mean of distances"},
    }
    return graph_objects.Figure(
        graph_objects.Surface(x=list(dimensions), y=list(sizes), z=heights, colorscale="Viridis"),
        _LOOK | {"scene": scene},
    )
