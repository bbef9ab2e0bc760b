"""Checks of maps."""

import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

from .._base import arguments
from .._base.data import Data
from ..cluster import KMeans, silhouette_score
from ..manifold.embedding import GraphEmbedding
from .finding import Finding, verdict


def map_distortion(model: GraphEmbedding, data: Data) -> Finding:
    """Compare the groups that a reader would see in the map with the same rows in the data.

    Trustworthiness cannot do this: it stays high when groups of very different spread are drawn alike.
    """
    rows = arguments.sample_rows(data.shape[0], 2000, 0)
    if model.metric != "euclidean" or len(rows) < 30:
        return Finding("map-distortion", "not run", "The check needs at least 30 rows and the Euclidean metric.")
    sample = data.take(rows)
    points, table = model.transform(sample).astype(np.float64), sample.dense().astype(np.float64)
    most = min(8, len(rows) // 10, len(np.unique(points, axis=0)) - 1)
    fits = (KMeans(count, n_init=3, n_jobs=model.n_jobs).fit_predict(points) for count in range(2, most + 1))
    labels = max(fits, key=lambda labels: silhouette_score(points, labels), default=np.zeros(len(rows), dtype=int))
    groups = [labels == group for group in np.flatnonzero(np.bincount(labels) >= 5)]
    true, drawn = (np.array([np.sqrt(space[group].var(axis=0).sum()) for group in groups]) for space in (table, points))
    if len(groups) < 2 or not (true.all() and drawn.all()):
        return Finding("map-distortion", "not run", "The map shows no groups to compare.")

    stretch = (drawn / true).max() / (drawn / true).min()
    faults = []
    if stretch > 2.5:
        faults.append(f"some groups are drawn {stretch:.1f} times as large, for their real spread, as others")
    gaps, drawn_gaps = (pdist([space[group].mean(axis=0) for group in groups]) for space in (table, points))
    if len(groups) > 3 and gaps.max() > 2 * gaps.min() and (agreement := spearmanr(gaps, drawn_gaps)[0]) < 0.5:
        faults.append(f"the gaps between groups are out of order (rank correlation {agreement:.2f})")
    cure = " UMAP(densmap=True) keeps the sizes better." * bool(stretch > 2.5 and not getattr(model, "densmap", False))
    return verdict(
        "map-distortion",
        faults,
        f"In the map, {', and '.join(faults)}. Do not read sizes or distances off it.{cure}",
        "The groups in the map keep their relative sizes roughly. Distances between them are still not to scale.",
    )
