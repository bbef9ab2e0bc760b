"""Turns a report's contents into one self-contained HTML page."""

import base64
import functools
import hashlib
import io
import platform
import re
import warnings
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import jinja2
import matplotlib
import numpy as np
import pandas as pd
from markupsafe import Markup, escape
from matplotlib.figure import Figure

from .. import plot
from .._base.configuration import VERSION
from .._base.messages import listing, name_text, without_controls
from .._base.summary import format_number
from ..decomposition.reduction import USUAL_COMPONENTS
from ..io.columns import telling_roles
from ..io.export import csv_text
from ..plot.style import canvas
from .analysis import Analysis
from .contents import Contents
from .wording import component_meaning, opening, traits

_LETTER = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_RIGHT_TO_LEFT = re.compile(f"{_LETTER}(?:[ _.-]?{_LETTER})*")


def _data_address(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _picture(draw: Callable[[Any], Any], width: float = 4.8, height: float = 3.5) -> str:
    """As SVG with its text kept as text, so that the reader's own fonts draw any script."""
    figure, stream = Figure((width, height), layout="constrained"), io.BytesIO()
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "lowdim"}):
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        draw(figure.subplots())
        figure.savefig(stream, format="svg", dpi=150, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return _data_address(stream.getvalue(), "image/svg+xml")


def _plain(value: Any) -> Markup:
    """For where no tag may stand."""
    return escape(without_controls(str(value)))


@jinja2.pass_context
def _isolated(_: object, value: Any) -> Markup:
    """Text in which a name that runs from right to left cannot carry along the words and numbers beside it."""
    return value if isinstance(value, Markup) else Markup(_RIGHT_TO_LEFT.sub(r"<bdi>\g<0></bdi>", str(_plain(value))))


def _download(table: pd.DataFrame) -> str:
    # The byte-order mark tells Excel that the file is UTF-8.
    return _data_address(csv_text(table).encode("utf-8-sig"), "text/csv")


def _cell(value: Any, in_own_units: bool = False) -> str:
    if in_own_units and isinstance(value, float) and 0 < abs(value) < 0.1:
        return f"{value:.3g}"
    if pd.isna(value):
        return "\N{EN DASH}"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        return format_number(float(value))
    return f"{value:,}" if isinstance(value, int | np.integer) else str(value)


def _k_panel(contents: Contents, panel: int) -> Callable[[Any], Any]:
    """The three panels are separate pictures, so that they stack on a phone."""
    return lambda ax: plot.k_evidence(
        contents.choice, [ax if place == panel else Figure().subplots() for place in range(3)]
    )


def _density(counts: Any, across: Any, up: Any, axes: pd.Index, ax: Any) -> None:
    mesh = canvas(ax, *axes).pcolormesh(across, up, np.ma.masked_equal(counts.T, 0), cmap="viridis", vmin=0)
    ax.set_aspect("equal")
    ax.figure.colorbar(mesh, label="Rows")


def _figures(contents: Contents) -> dict[str, str]:
    figures = {
        "scree": _picture(lambda ax: plot.scree(contents.rank, ax=ax)),
        "cv": _picture(lambda ax: plot.cv_curve(contents.rank, ax=ax)),
        **{
            name: _picture(functools.partial(plot.loadings, contents.intervals, name, 12))
            for name in contents.loadings
            if not contents.is_embedding
        },
        **{f"k{panel}": _picture(_k_panel(contents, panel), 3.3, 2.8) for panel in range(3)},
    }
    if contents.correlated is not None:
        side = float(np.clip(3.2 + 0.2 * contents.correlated.shape[1], 4.6, 8))
        figures["correlations"] = _picture(lambda ax: plot.correlations(contents.correlated, ax=ax), side + 0.8, side)
    if contents.density is not None:
        figures["density"] = _picture(functools.partial(_density, *contents.density, contents.map_axes), 6, 4.5)
    return figures


def _row_figures(analysis: Analysis, shaded: Any) -> dict[str, str]:
    arrows = 9 if analysis.data.shape[1] <= 30 else 0
    figures = {
        "scores": _picture(
            lambda ax: plot.biplot(analysis.pca, analysis.matrix, analysis.clusters, most=arrows, ax=ax), 7.5, 5.2
        )
    }
    if analysis.is_in_time:
        figures["time"] = _picture(
            lambda ax: plot.factor(analysis.pca, analysis.matrix, shaded=shaded, ax=ax), 7.5, 2.8
        )
    if (found := analysis.forecast) is not None:
        figures["forecasts"] = _picture(lambda ax: plot.forecasts(found, shaded=shaded, ax=ax), 7.5, 3.2)
    return figures


def _interactive_map(analysis: Analysis) -> str:
    settings = {
        "displaylogo": False,
        "responsive": True,
        "modeBarButtonsToRemove": ["select2d", "lasso2d", "sendChartToCloud"],
    }
    points = (
        analysis.map
        if analysis.row_labels is None or not analysis.study.is_embedding
        else analysis.map.set_axis([name_text(label)[:80] for label in analysis.row_labels])
    )
    return plot.hover_map(points, analysis.clusters).to_html(
        settings, full_html=False, div_id="map-figure", default_height="500px"
    )


def _row_table(analysis: Analysis) -> pd.DataFrame:
    positions = [] if analysis.umap is None else [analysis.map.astype(np.float32)]
    parts = [analysis.clusters, analysis.scores.iloc[:, :4].astype(np.float32), *positions]
    return analysis.study.for_every_row(pd.concat(parts, axis=1))


def _shown_roles(roles: pd.DataFrame) -> int:
    """Of a wide table's measurements, a few stand for all."""
    return 24 if len(roles) <= 24 else min(int((roles["role"] != "measurement").sum()) + 5, 24)


def render(contents: Contents, rerun: str, shaded: Any) -> str:
    digest, rows = None, contents.rows
    if contents.path is not None and contents.path.is_file():
        with contents.path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lowdim.reporting", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        finalize=_isolated,
    )
    environment.filters |= {
        "cell": _cell,
        "download": _download,
        "listing": listing,
        "traits": functools.partial(traits, contents=contents),
        "plain": _plain,
        "name": name_text,
    }
    return environment.get_template("page.html").render(
        c=contents,
        title=contents.path.name if contents.path else "A table",
        sentences=opening(contents),
        figures=_figures(contents) | (_row_figures(rows, shaded) if rows else {}),
        meanings={name: component_meaning(contents, name) for name in contents.intervals.share.index},
        interactive_map=rows and _interactive_map(rows),
        roles=telling_roles(contents.roles, _shown_roles(contents.roles)),
        row_table=rows and _row_table(rows),
        map_components=USUAL_COMPONENTS,
        digest=digest,
        versions=f"lowdim {VERSION}, Python {platform.python_version()}, "
        + ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn")),
        rerun=rerun,
    )
