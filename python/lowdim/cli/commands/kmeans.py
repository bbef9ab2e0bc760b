"""`lowdim kmeans`."""

import textwrap
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
def kmeans(
    table: Table,
    k: Annotated[int, typer.Option("--clusters", "-k", help="The number of clusters.")],
    algorithm: Annotated[str, typer.Option(help="auto, hartigan or lloyd.")] = "auto",
    starts: Annotated[int | None, typer.Option(help="Set by the table's size by default.", show_default=False)] = None,
    weights: Weights = None,
    frequency_weights: FrequencyWeights = False,
    log: Log = None,
    counts: Counts = None,
    categorical: Categorical = None,
    scale: Scale = None,
    seed: Seed = 0,
    threads: Threads = None,
    output: Annotated[
        Path | None, output_option("Write each row's cluster to this file, in the format of its ending.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Group the rows into K clusters."""
    import numpy as np
    import pandas as pd

    from ..._base.messages import listing
    from ...cluster import KMeans
    from ...preparation.study import Study
    from ..annotating import add_labels, annotations
    from ..output import say
    from ..preparing import save, say_json_with_study, say_with_study

    study = Study(table, **choices(weights, frequency_weights, log, counts, categorical, scale), n_jobs=threads)
    n_init = "auto" if starts is None else starts
    model = KMeans(k, algorithm=algorithm, n_init=n_init, missing=study.missing, random_state=seed, n_jobs=threads)
    model.fit(study.clustering_matrix, sample_weight=study.weights)
    labels, profile = pd.DataFrame({"cluster": model.labels_}), study.profile(model.labels_, k)
    add_labels(found := annotations(study), "kmeans", model.labels_)
    save(labels, study, output, found)
    if as_json:
        return say_json_with_study(
            study,
            [],
            labels=study.for_every_row(labels)["cluster"].to_numpy(object, na_value=None),
            sizes=model.sizes_,
            inertia=model.inertia_,
            within_ss=model.within_ss_,
            between_ss=model.between_ss_,
            total_ss=model.total_ss_,
            start_inertias=model.start_inertias_,
            converged=model.converged_,
            centers=profile,
        )
    summary = model.summary()
    tables = summary.tables | {"Centres in the input's units": profile.T}
    if study.weights is not None:
        tables["Clusters"] = tables["Clusters"].assign(weight=np.bincount(model.labels_, study.weights, k))
    say_with_study(study, replace(summary, tables=tables))
    if not isinstance(table.X.index, pd.RangeIndex):
        lines = (f"{cluster}: {listing(names, 20)}" for cluster, names in model.members().items())
        say("\nMembers\n" + "\n".join(textwrap.fill(line, 100, subsequent_indent="   ") for line in lines))
