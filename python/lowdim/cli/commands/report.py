"""`lowdim report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..options import (
    AutoScale,
    Categorical,
    Counts,
    FrequencyWeights,
    Json,
    KeepOutliers,
    Log,
    Seed,
    Series,
    Threads,
    Weights,
    choices,
)
from ..reading import takes_table

if TYPE_CHECKING:
    from ...io import Table


@takes_table
def report(
    table: Table,
    output: Annotated[Path, typer.Option("--output", "-o", help="The page to write.")] = Path("report.html"),
    target: Annotated[
        str | None, typer.Option(help="A numeric or binary column to predict from the others; with dates, to forecast.")
    ] = None,
    horizon: Annotated[
        int | None, typer.Option(help="Periods ahead to forecast the target, or 0 for the same date.", show_default="1")
    ] = None,
    shade: Annotated[
        str | None, typer.Option(help="Periods to shade, such as 2007-12:2009-06,2020-02:2020-04, or a file of them.")
    ] = None,
    k: Annotated[int | None, typer.Option("--clusters", "-k", help="Override the number of clusters.")] = None,
    components: Annotated[int | None, typer.Option(help="Override the number of components.")] = None,
    rows: Annotated[bool, typer.Option(help="--no-rows leaves out all that rests on fewer than 5 values.")] = True,
    weights: Weights = None,
    frequency_weights: FrequencyWeights = False,
    log: Log = None,
    counts: Counts = None,
    series: Series = None,
    categorical: Categorical = None,
    scale: AutoScale = None,
    keep_outliers: KeepOutliers = False,
    seed: Seed = 0,
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Write one HTML page: components, clusters, a map, and what can be trusted."""
    from ... import reporting
    from ..output import say, say_json
    from ..preparing import roles

    result = reporting.report(
        table,
        target=target,
        horizon=horizon,
        shaded=shade,
        n_clusters=k,
        n_components=components,
        **choices(weights, frequency_weights, log, counts, categorical, "auto" if scale is None else scale),
        series=series,
        keep_outliers=keep_outliers,
        include_rows=rows,
        random_state=seed,
        n_jobs=threads,
    )
    result.save(output)
    # Under --no-rows this table has the redacted description.
    table = result.analysis.table
    if as_json:
        rank, clusters = result.analysis.rank.best, result.analysis.choice.best
        return say_json(
            sentences=result.sentences,
            notes=result.notes,
            roles=table.columns,
            checks=result.findings.table,
            rank=rank,
            clusters=clusters,
            verdict=result.analysis.choice.verdict,
            output=output,
        )
    say(roles(table), *filter(None, ["\n".join(result.notes)]), "\n".join(result.sentences), f"Wrote {output}.")
