"""`lowdim embed`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..options import (
    Categorical,
    Components,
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
def embed(
    table: Table,
    method: Annotated[str, typer.Option(help="umap, tsne or pca.")] = "umap",
    dimensions: Annotated[int, typer.Option("--dimensions", "-d", help="The map's dimensions.")] = 2,
    neighbors: Annotated[int | None, typer.Option(help="For umap.", show_default="15")] = None,
    perplexity: Annotated[float | None, typer.Option(help="For tsne.", show_default="30")] = None,
    metric: Annotated[str, typer.Option(help="For umap and tsne: euclidean, cosine, manhattan, ...")] = "euclidean",
    components: Components = None,
    weights: Weights = None,
    frequency_weights: FrequencyWeights = False,
    log: Log = None,
    counts: Counts = None,
    categorical: Categorical = None,
    scale: Scale = None,
    seed: Seed = 0,
    threads: Threads = None,
    output: Annotated[
        Path | None, output_option("Write the coordinates to this file, in the format of its ending.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Draw the rows as a map, and measure how faithful it is."""
    from ..._base import arguments
    from ...decomposition import PCA
    from ...io.export import is_anndata
    from ...manifold import TSNE, UMAP, embedding_quality
    from ...preparation.study import Study
    from .. import clustering
    from ..annotating import add_components, add_reduction, annotations, map_with_graph
    from ..preparing import leading_rows, save, say_json_with_study, say_with_study

    kinds = {"umap": UMAP, "tsne": TSNE, "pca": PCA}
    method = arguments.choice("--method", method.lower().replace("-", ""), kinds)
    model = kinds[method](n_components=dimensions, random_state=seed, n_jobs=threads)
    given = {
        "--neighbors": neighbors,
        "--perplexity": perplexity,
        "--metric": None if metric == "euclidean" else metric,
    }
    own = {"umap": {"--neighbors": "n_neighbors"}, "tsne": {"--perplexity": "perplexity"}}
    clustering.set_options(model, method, own[method] | {"--metric": "metric"} if method in own else {}, given)
    if method == "pca" and components is not None:
        raise ValueError("--components does not apply to --method pca. Use --dimensions.")
    study = Study(table, **choices(weights, frequency_weights, log, counts, categorical, scale), n_jobs=threads)
    complete, found = study.fill_missing(study.matrix), annotations(study)
    if isinstance(model, PCA):
        model.set_params(missing=study.missing).fit(study.matrix, sample_weight=study.weights)
        add_components(found, study, model, coordinates := model.scores(study.matrix))
    else:
        reduction, rows = leading_rows(study, complete, components, reduces=metric == "euclidean", seed=seed)
        add_reduction(found, study, reduction, rows)
        if isinstance(model, UMAP) and is_anndata(output):
            map_with_graph(found, study, model, rows)
        else:
            found.obsm["X_tsne" if method == "tsne" else "X_umap"] = model.fit(rows).embedding_
        coordinates = model.coordinates_
        if weights is not None:
            study.notes.append("The weights set the scaling. In the map itself, every row counts once.")
    save(coordinates, study, output, found)
    quality = embedding_quality(complete, coordinates, metric=metric, random_state=seed, n_jobs=threads)
    if as_json:
        return say_json_with_study(
            study,
            model.summary().sentences + quality.summary().sentences,
            coordinates=study.for_every_row(coordinates).to_numpy(),
            quality=quality.table,
        )
    say_with_study(study, model.summary(), quality, *["Add -o FILE to save the coordinates."] * (not output))
