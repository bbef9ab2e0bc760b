"""The dimension of the surface on which the rows lie."""

import numpy as np

from .._base import arguments
from .._base.arguments import Seed
from .._base.data import MatrixLike, as_data
from .._base.memory import require_memory
from .._base.messages import notify
from .._base.running import running
from ..geometry.dimension import MOST_PAIRED_ROWS, pair_distances
from ..geometry.space import Space
from .graph import DEFAULT_RECALL
from .index import Lists, NeighborIndex


def _correlation_dimension(X: MatrixLike, seed: int, n_jobs: int | None) -> float:
    distances, rows = pair_distances(X, "euclidean", MOST_PAIRED_ROWS, seed, n_jobs)
    if rows < as_data(X).shape[0]:
        notify(f"The correlation dimension uses the pairs among a sample of {rows:,} rows.")
    distances = np.sort(distances[distances > 0])
    radii = np.quantile(distances, np.linspace(0.02, 0.15, 25))
    closer = np.searchsorted(distances, radii)
    if len(np.unique(closer[closer > 0])) < 2:
        raise ValueError("X has too few different distances for the correlation dimension.")
    return float(np.polyfit(np.log(radii[closer > 0] / radii[-1]), np.log(closer[closer > 0]), 1)[0])


def _distinct_neighbors(X: MatrixLike, count: int, seed: int, n_jobs: int | None) -> Lists:
    """The nearest rows, with copies of a row counted once."""
    with running(n_jobs) as run:
        space = Space(run, as_data(X, min_rows=3), "euclidean")
        size = space.data.shape[0]
        require_memory(28 * size * min(count, size), f"Finding {count:,} neighbours per row", "Lower n_neighbors.")
        while True:
            rows = np.arange(space.data.shape[0])
            if len(rows) < 3:
                raise ValueError("X needs at least 3 distinct rows.")
            found = NeighborIndex(run, space).graph(
                run, min(count, len(rows) - 1), "auto", DEFAULT_RECALL, seed, single=False
            )
            repeats = (found.distances[:, 0] == 0) & (found.indices[:, 0] < rows)
            if not repeats.any():
                return found
            space = space.subspace(run, rows[~repeats])


def intrinsic_dimension(
    X: MatrixLike, *, method: str = "mle", n_neighbors: int = 20, random_state: Seed = 0, n_jobs: int | None = None
) -> float:
    """Estimate the dimension of the surface on which the rows lie.

    All three methods read low when the dimension is high for the number of rows, since most rows then lie
    near an edge. Where `knn_graph` would approximate the neighbours, so does this, with a notice.

    Parameters
    ----------
    X : array, frame or sparse matrix
    method : {"mle", "twonn", "correlation"}, default "mle"
        "mle" is Levina and Bickel's (2004) likelihood over `n_neighbors`. "twonn" (Facco and others, 2017)
        uses two neighbours: it suffers least from edges and curvature, but counts fine noise as dimensions.
        "correlation" is the slope of the share of pairs within a radius, between the 2% and 15% quantiles
        of distance: it sees past noise, but reads lowest in many dimensions.
    n_neighbors : int, default 20
    random_state : int, generator or None, default 0
    n_jobs : int, optional

    Examples
    --------
    >>> import lowdim
    >>> round(lowdim.intrinsic_dimension(lowdim.datasets.make_swiss_roll(noise=0)[0]))
    2
    """
    count = arguments.integer("n_neighbors", n_neighbors, 2)
    seed = arguments.seed(random_state)
    if arguments.choice("method", method, ("mle", "twonn", "correlation")) == "correlation":
        return _correlation_dimension(X, seed, n_jobs)
    _, distances, recall, exact = _distinct_neighbors(X, 2 if method == "twonn" else count, seed, n_jobs)
    if not exact:
        notify(f"The dimension uses approximate neighbours, with a measured recall of {recall:.3f}.")
    # In d dimensions each log ratio is exponential with mean 1 / d. TwoNN is the case of two neighbours.
    mean_log_ratio = float(np.log(distances[:, -1:] / distances[:, :-1]).mean())
    if mean_log_ratio == 0:
        raise ValueError("Every row's neighbours are equally far, so there is no dimension to estimate.")
    return 1 / mean_log_ratio
