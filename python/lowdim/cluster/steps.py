"""The parts of K-means on their own: the seeding, and Lloyd's passes one by one."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._base import arguments
from .._base.arguments import Seed
from .._base.coordinates import Coordinates, column_scale, distance_coordinates
from .._base.data import Data, Floats, Integers, MatrixLike, as_data, as_weights, without_zero_weights
from .._base.running import running
from .._native import core
from .centres import check_cluster_count, read_init, require_centres


def kmeans_plusplus(
    X: MatrixLike,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    x_squared_norms: Any = None,
    n_local_trials: int | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> tuple[Floats, Integers]:
    """Choose well-spread rows as starting centres, by greedy k-means++.

    Parameters
    ----------
    X : array, frame or sparse matrix
    n_clusters : int
    sample_weight : array, optional
    x_squared_norms : array, optional
        Accepted as in scikit-learn, without effect.
    n_local_trials : int, optional
        Each centre is the best of this many draws: at most 32, and 2 + ln(n_clusters) by default.
    random_state : int, generator or None, default 0
    n_jobs : int, optional

    Returns
    -------
    centres : ndarray of shape (n_clusters, n_features)
    indices : ndarray of shape (n_clusters,)
        The positions of those rows in `X`.

    Examples
    --------
    >>> import lowdim
    >>> centres, indices = lowdim.kmeans_plusplus([[0.0], [0.0], [5.0]], 2)
    >>> sorted(centres.ravel().tolist())
    [0.0, 5.0]
    """
    data = as_data(X)
    if x_squared_norms is not None and np.size(x_squared_norms) != data.shape[0]:
        raise ValueError(f"x_squared_norms must have an entry for each of the {data.shape[0]} rows.")
    weights = as_weights(sample_weight, data)
    positions = np.arange(data.shape[0]) if weights is None else np.flatnonzero(weights)
    data, weights = without_zero_weights(data, weights)
    clusters = check_cluster_count(n_clusters, data.shape[0])
    require_centres(clusters, data)
    trials = 0 if n_local_trials is None else arguments.integer("n_local_trials", n_local_trials, 1, 32)
    with running(n_jobs) as run:
        rows = distance_coordinates(data, data.moments(run, weights)).rows(data)
        chosen = core.kmeans_plus_plus(run, rows, weights, clusters, trials, arguments.seed(random_state))
    return data.take(chosen).dense(), positions[chosen]


class LloydStep(NamedTuple):
    labels: Integers
    """The assignment that this pass made."""
    centers: Floats
    """The means of those clusters, in the input's units."""
    inertia: float
    """W for these labels and centres."""


def kmeans_steps(
    X: MatrixLike,
    n_clusters: int,
    *,
    init: Any = "k-means++",
    max_iter: int = 300,
    scale: bool = False,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Iterator[LloydStep]:
    """Run Lloyd's algorithm one pass at a time, to watch it converge.

    The arguments are those of `KMeans`.

    Yields
    ------
    labels, centers, inertia
        Each pass's assignment, the means that follow from it, and their W. The last pass is the one
        in which no row moves.

    Examples
    --------
    >>> import lowdim
    >>> steps = lowdim.kmeans_steps([[0], [1], [4], [5]], 2, init=[[0], [1]])
    >>> [round(step.inertia, 2) for step in steps]
    [8.67, 1.0, 1.0]
    """
    data = as_data(X)
    clusters = check_cluster_count(n_clusters, data.shape[0])
    require_centres(clusters, data)
    passes, seed = arguments.integer("max_iter", max_iter), arguments.seed(random_state)
    seeding, given = read_init(init, data, clusters, seed)
    with running(n_jobs) as run:
        moments = data.moments(run)
        scales = column_scale(moments, data.shape[0], arguments.flag("scale", scale))
        coordinates = distance_coordinates(data, moments, scales)
        if given is None:
            centres = core.initial_centres(run, coordinates.rows(data), clusters, seeding, seed)
        else:
            centres = coordinates.to_working(given)
    # The caller gets control back between passes, and may then change X.
    return _passes(data.with_values(data.values.copy(), None), coordinates, centres, passes, n_jobs)


def _passes(
    data: Data, coordinates: Coordinates, centres: Floats, passes: int, n_jobs: int | None
) -> Iterator[LloydStep]:
    rows, previous = coordinates.rows(data), None
    for _ in range(passes):
        with running(n_jobs) as run:
            nearest = core.nearest_centres(run, rows, centres, False)[0]
            centres, labels, within = core.cluster_means(run, rows, centres, nearest)
        inertia = float(within.sum()) / coordinates.gain / coordinates.gain
        yield LloydStep(labels.copy(), coordinates.to_input(centres).astype(data.dtype), inertia)
        if previous is not None and np.array_equal(labels, previous):
            return
        previous = labels
