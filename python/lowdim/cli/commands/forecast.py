"""`lowdim forecast`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..options import (
    Json,
    Log,
    Threads,
    output_option,
    split,
)
from ..reading import takes_table

if TYPE_CHECKING:
    from ...io import Table


@takes_table
def forecast(
    table: Table,
    target: Annotated[str, typer.Option(help="The series to forecast.")],
    horizon: Annotated[int, typer.Option(help="Periods ahead.")] = 1,
    cumulative: Annotated[bool, typer.Option("--cumulative", help="Forecast the mean over the horizon.")] = False,
    start: Annotated[str | None, typer.Option(help="The first date to forecast.", show_default="the middle")] = None,
    log: Log = None,
    threads: Threads = None,
    output: Annotated[
        Path | None, output_option("Write the forecasts to this file, in the format of its ending.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Forecast a series from the factors of a panel, and test whether they beat its own past."""
    from .. import forecasting

    first = int(start) if start and start.isdigit() else start
    options = {"horizon": horizon, "cumulative": cumulative, "start": first, "n_jobs": threads}
    forecasting.run(table, target, split(log), output, as_json, **options)
