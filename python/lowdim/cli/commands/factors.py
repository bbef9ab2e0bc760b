"""`lowdim factors`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..options import (
    Counts,
    FrequencyWeights,
    Json,
    Log,
    Seed,
    Threads,
    Weights,
    choices,
    output_option,
)
from ..reading import takes_table

if TYPE_CHECKING:
    from ...io import Table


@takes_table
def factors(
    table: Table,
    k: Annotated[
        int | None, typer.Option("--factors", "-k", help="The number of factors.", show_default="chosen")
    ] = None,
    rotation: Annotated[str, typer.Option(help="oblimin, promax, varimax, quartimax or none.")] = "oblimin",
    correlation: Annotated[str, typer.Option(help="pearson, polychoric, or auto: polychoric for ratings.")] = "auto",
    n_samples: Annotated[int | None, typer.Option(help="The rows behind a file of correlations.")] = None,
    cut: Annotated[float, typer.Option(help="Smaller loadings are left blank.")] = 0.3,
    weights: Weights = None,
    frequency_weights: FrequencyWeights = False,
    log: Log = None,
    counts: Counts = None,
    seed: Seed = 0,
    threads: Threads = None,
    output: Annotated[
        Path | None, output_option("Write each row's scores to this file; or from correlations, the loadings.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Find the factors of a questionnaire, with their fit and their scales' reliability."""
    from .. import factoring

    model: dict[str, Any] = {"n_factors": k, "rotation": rotation, "correlation": correlation, "n_samples": n_samples}
    factoring.run(
        table,
        **model,
        cut=cut,
        preparation=choices(weights, frequency_weights, log, counts, ["none"], True),
        seed=seed,
        threads=threads,
        output=output,
        as_json=as_json,
    )
