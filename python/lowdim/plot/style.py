"""One look for every figure."""

import itertools
import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from .._base.data import align_rows
from .._base.messages import name_text

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart, then two of Tol's.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999933", "#882255", "#999999"]
MARKERS = "osD^v"
BLUE, RED, GREY = COLOURS[0], COLOURS[5], "#666666"


def text(name: Any, longest: int = 32) -> str:
    """A user's name as plain text: Matplotlib would typeset $x$, and hide a legend entry that begins with _."""
    plain = " ".join(name_text(name).split())
    plain = plain if len(plain) <= longest else plain[: longest - 1] + "…"
    if plain.startswith("_"):
        plain = "\N{ZERO WIDTH SPACE}" + plain
    return plain.replace("$", r"\$")


def canvas(ax: Axes | None, xlabel: str = "", ylabel: str = "", *, whole_x: bool = False) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(6, 4.2), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    if whole_x:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


def panels(axes: Any, count: int) -> Any:
    if axes is None:
        from matplotlib import pyplot

        columns = min(count, 3)
        rows = math.ceil(count / columns)
        size = (3.3 * columns, 3.2 * rows)
        _, axes = pyplot.subplots(rows, columns, figsize=size, layout="constrained", squeeze=False)
    for spare in np.ravel(axes)[count:]:
        spare.set_visible(False)
    return np.ravel(axes)[:count]


def group_codes(groups: Any, size: int) -> tuple[Any, list[Any]]:
    """Number the groups in sorted order. Rows without one come last."""
    codes, names = pd.factorize(
        np.zeros(size) if groups is None else pd.Series(groups), sort=True, use_na_sentinel=False
    )
    if len(codes) != size:
        raise ValueError(f"groups must have one entry for each of the {size} rows.")
    return codes, list(names)


def is_continuous(groups: Any) -> bool:
    return groups is not None and np.asarray(groups).dtype.kind == "f" and len(np.unique(groups)) > 20


def scatter(ax: Axes, points: Any, groups: Any = None, *, legend: bool = True) -> None:
    """Dots that shrink and fade as they multiply, on equal axes."""
    points = np.asarray(points)
    size = len(points)
    look: dict[str, Any] = {
        "s": np.clip(6000 / size**0.85, 0.15, 30),
        "alpha": np.clip(40 / size**0.45, 0.15, 0.9),
        "linewidths": 0,
        "rasterized": size > 5000,
    }
    ax.set_aspect("equal", adjustable="datalim")
    if is_continuous(groups):
        ax.figure.colorbar(ax.scatter(points[:, 0], points[:, 1], c=groups, cmap="viridis", **look), ax=ax)
        return
    codes, names = group_codes(groups, size)
    for code, name in enumerate(names):
        marker = MARKERS[code // len(COLOURS) % len(MARKERS)]
        ax.scatter(
            *points[codes == code].T, color=COLOURS[code % len(COLOURS)], marker=marker, label=text(name), **look
        )
    if legend and 1 < len(names) <= 20:
        title = getattr(groups, "name", None)
        key = ax.legend(
            frameon=False,
            loc="center left",
            bbox_to_anchor=(1, 0.5),
            fontsize=9,
            title=title and text(title),
            handletextpad=0.1,
        )
        for handle in key.legend_handles:
            handle.set(alpha=1, sizes=[30])  # type: ignore[union-attr]


def place_labels(
    ax: Axes, points: Any, names: Any, colour: str = "#333333", most: int = 40, tips: bool = False
) -> None:
    """Label the outermost points first, each in the first free spot around it. A label with no room is left out.

    With `tips` the points end arrows from the origin. Labels keep off those, and may stand away on a line.
    """
    points = np.asarray(points)
    ax.figure.draw_without_rendering()  # type: ignore[union-attr]
    frame, taken = ax.get_window_extent(), [Text.get_window_extent(label) for label in ax.texts]
    shafts = (
        ax.transData.transform(np.vstack([points * share for share in np.linspace(0, 1, 40)]))
        if tips
        else np.empty((0, 2))
    )
    for row in np.argsort(-np.square(points - (0 if tips else np.median(points, axis=0))).sum(axis=1))[:most]:
        outward = np.arctan2(points[row, 1], points[row, 0]) if tips else 0
        for reach, turn in itertools.product((5, 16, 28, 42, 58) if tips else (5,), (0, 1, -1, 2, -2, 3, -3, 4)):
            across, up = np.cos(outward + turn * np.pi / 4), np.sin(outward + turn * np.pi / 4)
            label = ax.annotate(
                text(names[row], 22),
                points[row],
                (reach * across, reach * up),
                textcoords="offset points",
                fontsize=8,
                color=colour,
                ha=("center", "left", "right")[round(1.3 * across)],
                va=("center", "bottom", "top")[round(1.3 * up)],
                bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.75, "pad": 0.6} if tips else None,
                arrowprops={"arrowstyle": "-", "color": colour, "linewidth": 0.4, "shrinkA": 0} if reach > 5 else None,
            )
            label.set_in_layout(False)
            # The first call places the label, and the second measures it without its line.
            label.get_window_extent()
            box = Text.get_window_extent(label).padded(2)
            if frame.count_contains(box.corners()) == 4 and not (
                box.count_overlaps(taken) or box.count_contains(shafts)
            ):
                taken.append(box)
                break
            label.remove()


def named_scatter(ax: Axes, table: pd.DataFrame, groups: Any, labels: bool) -> None:
    scatter(ax, table, align_rows(groups, table.index, "groups"))
    if labels and not isinstance(table.index, pd.RangeIndex):
        ax.margins(0.12)
        place_labels(ax, table, table.index, most=40 if len(table) <= 60 else 8)
