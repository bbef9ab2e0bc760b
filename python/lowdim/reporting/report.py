"""report: components, clusters, a map, and a plain account of what can be trusted."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from .._base import arguments
from .._base.arguments import Seed
from .._base.containers import is_instance
from .._base.data import as_data, has_dates
from .._base.frames import is_polars, polars_to_pandas
from .._base.summary import Summarized, Summary
from ..io import Table, read_table
from ..io.arrays import matrix_frame
from ..io.export import check_page_ending
from ..io.spans import dated_spans
from ..io.table import TableOrigin
from ..io.writing import check_destination, replacing
from ..preparation.study import Study
from .analysis import Analysis
from .contents import Contents
from .disclosure import FEWEST_VALUES, Disclosure
from .panel import has_periods
from .redaction import Redaction
from .wording import opening


class Report(Summarized):
    """The fitted models are in `analysis`, which holds every row even where the page shows none."""

    def __init__(self, analysis: Analysis, include_rows: bool, settings: dict[str, Any]) -> None:
        self.analysis, self._settings = analysis, settings
        self._contents = Contents(analysis, Disclosure(1 if include_rows else FEWEST_VALUES))
        self.findings, self.sentences = self._contents.findings, opening(self._contents)
        self.notes = self._contents.notes

    def summary(self) -> Summary:
        return Summary("Report", self.sentences)

    def to_html(self) -> str:
        from .page import render

        options = "".join(f", {name}={value!r}" for name, value in self._settings.items())
        steps = "\n".join(self.analysis.python(self._contents.rule.shows_rows))
        imports = "import lowdim\nimport pandas" if "pandas.concat" in steps else "import lowdim"
        page = f'lowdim.report(table{options}).save("report.html")'
        rerun = f"{imports}\n\ntable = {self.analysis.table.call}\n{steps}\n\n# The whole page:\n{page}"
        return render(self._contents, rerun, self._settings.get("shaded", ()))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page, all at once and never over the input file."""
        check_destination(Path(path).expanduser(), self.analysis.table.path)
        check_page_ending(Path(path))
        page = self.to_html().encode()
        with replacing(path, self.analysis.table.path) as stream:
            stream.write(page)


def _as_table(source: Any) -> Table:
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike | pd.DataFrame):
        return read_table(source)
    if is_polars(source):
        return read_table(polars_to_pandas(source))
    data = as_data(source)
    frame = matrix_frame(data.values, data.index, data.columns)
    origin = TableOrigin(is_single_cell=is_instance(source, "anndata", "AnnData"))
    return Table(frame, pd.DataFrame(index=frame.index), [], origin=origin)


def report(
    table_or_path: Any,
    *,
    target: str | None = None,
    horizon: int | None = None,
    shaded: Any = None,
    n_clusters: int | None = None,
    n_components: int | None = None,
    weights: str | None = None,
    frequency_weights: bool = False,
    log: Iterable[str] | None = None,
    counts: bool | str = "auto",
    series: bool | None = None,
    categorical: Any = "auto",
    scale: bool | str = "auto",
    keep_outliers: bool = False,
    include_rows: bool = True,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Report:
    """Analyse a table, for one HTML page that works offline.

    Missing cells are imputed, but a row with no observed cell is left out. Above 2,000 rows
    the resampling uses a sample, and the page says so.

    Parameters
    ----------
    table_or_path : path, frame, array or the result of `read_table`
    target : str, optional
        A numeric or binary column to predict from the others. If 40 or more evenly spaced dates name the rows, it is
        forecast from their past.
    horizon : int, optional
        How many periods ahead: 1 by default. 0 explains the target by the other columns of its own date.
    shaded : pairs of dates, series or path, optional
        Periods to shade in the figures over time, as in `plot.factor`.
    n_clusters, n_components : int, optional
        Override what the rules choose.
    weights : str, optional
        The column of row weights, for the scaling, the components, their intervals, the clusters and their profiles.
    frequency_weights : bool, default False
        Whether each weight counts identical rows. By default they are sampling weights, whose scale does not matter.
    log : list of str, optional
        Measurements to analyse in logarithms.
    counts : bool or "auto", default "auto"
        Normalize raw counts, as `Preparation` does. "auto" does so if AnnData or a 10x file holds such counts.
    series : bool, optional
        Whether the rows are in the order of time. By default they are only if dates name them.
    categorical : "auto", bool or list of str, default "auto"
        Whether categories are analysed with the measurements, as in FAMD, or only describe the clusters.
        "auto" analyses them if there are under 2 measurements, or under half as many as categories.
    scale : bool or "auto", default "auto"
        "auto" standardizes the columns, unless they look like an embedding, whose rows are then compared by cosine.
    keep_outliers : bool, default False
        Gross outliers, such as a mistyped 99999, are otherwise named and left out.
    include_rows : bool, default True
        False is for confidential data. It leaves out row names, every figure that rests on fewer than 5 values,
        and any from which one could be had by subtraction.
    random_state : int, generator or None, default 0
    n_jobs : int, optional

    Returns
    -------
    Report
        With `save(path)`, `sentences`, `notes` and `findings`.

    Examples
    --------
    >>> import lowdim
    >>> lowdim.report(lowdim.datasets.make_twins(60)).sentences[2]
    'There is no evidence of clusters, ...'
    """
    table = _as_table(table_or_path)
    seed = arguments.seed(random_state)
    if not arguments.flag("include_rows", include_rows):
        redaction = Redaction(table)
        table = redaction.table
        target, weights, log, categorical = map(redaction.rename_option, (target, weights, log, categorical))
    study = Study(
        table,
        target=target,
        weights=weights,
        frequency_weights=frequency_weights,
        log=log,
        counts=counts,
        categorical=categorical,
        scale=scale,
        drop_outliers=not arguments.flag("keep_outliers", keep_outliers),
        n_jobs=n_jobs,
    )
    spans = [] if shaded is None else dated_spans(shaded)
    if shaded is not None and not (has_dates(study.raw) or has_periods(study)):
        raise ValueError("There are no periods to shade, since no column of dates names the rows.")
    analysis = Analysis(
        study, n_clusters=n_clusters, n_components=n_components, horizon=horizon, series=series, seed=seed
    )
    chosen: dict[str, Any] = {
        "target": target,
        "horizon": horizon,
        "shaded": [(f"{start:%Y-%m-%d}", f"{end:%Y-%m-%d}") for start, end in spans] or None,
        "n_clusters": n_clusters,
        "n_components": n_components,
        "weights": weights,
        "frequency_weights": frequency_weights or None,
        "counts": counts,
        "series": series,
    }
    chosen |= {
        "log": [*study.logged, *[study.target] * study.logs_target] or None,
        "scale": scale,
        "keep_outliers": keep_outliers or None,
    }
    chosen["categorical"] = categorical if isinstance(categorical, bool | str) else study.categories
    settings = {
        name: value
        for name, value in chosen.items()
        if value is not None and not (name in ("categorical", "counts", "scale") and value == "auto")
    }
    settings |= {"include_rows": include_rows, "random_state": seed}
    return Report(analysis, include_rows, settings)
