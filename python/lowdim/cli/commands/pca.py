"""`lowdim pca`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..options import (
    Categorical,
    Counts,
    FrequencyWeights,
    Json,
    Log,
    Scale,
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
def pca(
    table: Table,
    components: Annotated[
        str | None,
        typer.Option(
            "--components", "-k", "-n", help="A number, a share such as 0.9, or a rule. At most 10 by default."
        ),
    ] = None,
    weights: Weights = None,
    frequency_weights: FrequencyWeights = False,
    log: Log = None,
    counts: Counts = None,
    categorical: Categorical = None,
    scale: Scale = None,
    seed: Seed = 0,
    threads: Threads = None,
    output: Annotated[
        Path | None, output_option("Write each row's scores to this file, in the format of its ending.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Find the principal components."""
    import pandas as pd

    from ..._base.messages import listing
    from ...decomposition import PCA
    from ...preparation.study import Study
    from ..annotating import add_components, annotations
    from ..output import say
    from ..preparing import save, say_json_with_study, say_with_study

    study = Study(table, **choices(weights, frequency_weights, log, counts, categorical, scale), n_jobs=threads)
    wanted: Any = None if min(study.matrix.shape) <= 10 else 10
    if components is not None:
        wanted = int(components) if components.isdigit() else float(components) if "." in components else components
    if isinstance(wanted, str) and (study.categories or study.weights is not None):
        # The rules know nothing of weights, or of indicators that add up.
        rule = PCA(
            wanted, scale=study.scale and not study.categories, missing=study.missing, random_state=seed, n_jobs=threads
        )
        rows, _, _ = study.individuals(max(study.matrix.shape[0], 2000), seed)
        wanted = rule.fit(study.for_rank_rules(study.matrix.take(rows))).n_components_
    model = PCA(wanted, missing=study.missing, random_state=seed, n_jobs=threads)
    scores = model.fit(study.matrix, sample_weight=study.weights).scores(study.matrix)
    add_components(found := annotations(study), study, model, scores)
    save(scores, study, output, found)
    if as_json:
        return say_json_with_study(
            study,
            [],
            sdev=model.sdev_,
            share=model.explained_variance_ratio_,
            loadings=model.loadings_,
            scores=study.for_every_row(scores).to_numpy(),
        )
    say_with_study(study, model.summary())
    if not isinstance(table.X.index, pd.RangeIndex):
        lines = [
            f"{name} {end}: {listing(f'{row} ({score:.3g})' for row, score in rows['score'].items())}"
            for name in scores.columns[:2]
            for end, rows in model.extremes(study.matrix, name, 3).groupby("end")
        ]
        say("\nExtreme rows\n" + "\n".join(lines))
