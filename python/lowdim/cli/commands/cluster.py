"""`lowdim cluster`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..options import (
    AutoScale,
    Categorical,
    Components,
    Counts,
    FrequencyWeights,
    Json,
    Log,
    Seed,
    Series,
    Threads,
    Weights,
    choices,
    output_option,
)
from ..reading import takes_table

if TYPE_CHECKING:
    from ...io import Table


@takes_table
def cluster(
    table: Table,
    method: Annotated[str, typer.Option(help="kmeans, ward, hdbscan, leiden or mixture.")] = "kmeans",
    k: Annotated[
        int | None, typer.Option("--clusters", "-k", help="For kmeans, ward and mixture.", show_default="chosen")
    ] = None,
    min_cluster_size: Annotated[
        int | None, typer.Option(help="For hdbscan.", show_default="the root of the rows")
    ] = None,
    min_samples: Annotated[
        int | None, typer.Option(help="For hdbscan: more leaves more noise.", show_default="10")
    ] = None,
    resolution: Annotated[
        float | None, typer.Option(help="For leiden: more gives more groups.", show_default="1")
    ] = None,
    neighbors: Annotated[int | None, typer.Option(help="For leiden.", show_default="15")] = None,
    metric: Annotated[str, typer.Option(help="For kmeans, hdbscan and leiden: euclidean, cosine, ...")] = "euclidean",
    components: Components = None,
    weights: Weights = None,
    frequency_weights: FrequencyWeights = False,
    log: Log = None,
    counts: Counts = None,
    series: Series = None,
    categorical: Categorical = None,
    scale: AutoScale = None,
    seed: Seed = 0,
    threads: Threads = None,
    output: Annotated[
        Path | None,
        output_option("Write each row's cluster to this file. An .h5ad also gets scores, a map and the graph."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Group the rows, say what sets each group apart, and whether the groups are real."""
    import pandas as pd

    from ..._base import arguments
    from ...checks.findings import Findings
    from ...decomposition.reduction import USUAL_COMPONENTS, reduced
    from ...io.export import is_anndata
    from ...manifold import UMAP
    from ...preparation.study import Study
    from ...reporting.panel import is_time_series
    from .. import clustering
    from ..annotating import add_labels, add_reduction, annotations, map_with_graph
    from ..preparing import leading_rows, save, say_json_with_study, say_with_study

    method = arguments.choice("--method", method.lower().replace("-", ""), clustering.METHODS)
    given = {
        "--clusters": k,
        "--min-cluster-size": min_cluster_size,
        "--min-samples": min_samples,
        "--resolution": resolution,
        "--neighbors": neighbors,
        "--metric": None if metric == "euclidean" else metric,
    }
    model, shared = clustering.clusterer(method, given, seed, threads), {"random_state": seed, "n_jobs": threads}
    study = Study(
        table,
        **choices(weights, frequency_weights, log, counts, categorical, "auto" if scale is None else scale),
        n_jobs=threads,
    )
    is_series, complete = is_time_series(study, series), study.fill_missing(study.clustering_matrix)
    reduction, rows = leading_rows(study, complete, components, reduces=metric == "euclidean", seed=seed)
    labels = clustering.fit(model, method, given, study, rows, is_series, seed)
    add_labels(found := annotations(study), method, labels)
    if is_anndata(output):
        add_reduction(
            found,
            study,
            *((reduction, rows) if reduction else reduced(rows, min(USUAL_COMPONENTS, *rows.shape), **shared)),
        )
        map_with_graph(
            found, study, UMAP(15 if neighbors is None else neighbors, metric=metric).set_params(**shared), rows
        )
    save(pd.DataFrame({"cluster": labels}), study, output, found)
    description, findings = (
        clustering.describe(study, labels),
        Findings(clustering.verdict(study, model, rows, labels, is_series)),
    )
    valleys = next((finding.table for finding in findings if finding.table is not None), pd.DataFrame())
    if as_json:
        return say_json_with_study(
            study,
            description.notes,
            labels=study.for_every_row(pd.DataFrame({"cluster": labels}))["cluster"].to_numpy(object, na_value=None),
            sizes=description.sizes.to_dict(),
            weight_shares=None if description.weight_shares is None else description.weight_shares.to_dict(),
            traits=description.table.groupby("cluster").head(100).to_dict("records"),
            typical=description.typical.to_dict("records"),
            checks=findings.table,
            valleys=valleys.reset_index().to_dict("records"),
        )
    say_with_study(study, replace(model.summary(), tables={}), description, findings)
