"""The K-means estimator."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from .._base import arguments
from .._base.arguments import Seed
from .._base.blocks import Blocks
from .._base.coordinates import (
    Coordinates,
    column_scale,
    distance_coordinates,
    standard_deviation,
    unit_row_factors,
    working_coordinates,
)
from .._base.data import Data, Floats, Integers, MatrixLike, Moments, as_weights, is_dask, without_zero_weights
from .._base.messages import counted, notify
from .._base.missing import incomplete_rows, observed_moments, without_empty_rows
from .._base.running import running
from .._base.stored import fields
from .._base.tally import Tally, tally_block
from .._native import core
from ..preparation.low_rank import fit_low_rank
from . import distributed
from .centres import check_cluster_count, read_init, require_centres
from .kmeans_tables import KMeansTables, compute_relative_inertias
from .missing import fill_from_centres, observed_centres

_REFINEMENTS = {
    "auto": core.Refinement.auto,
    "hartigan": core.Refinement.hartigan,
    "lloyd": core.Refinement.lloyd,
    "elkan": core.Refinement.lloyd,
}


class _Solution(NamedTuple):
    """In working coordinates."""

    centres: Floats
    labels: Integers
    within: Floats
    start_totals: Floats
    iterations: int
    converged: bool
    total: float = np.nan
    """The total sum of squares."""


def _compute_total(deviation: Floats, total_weight: float | Floats, coordinates: Coordinates) -> float:
    """Return the total sum of squares in working coordinates."""
    return float((total_weight * np.square(deviation / coordinates.scale * coordinates.gain)).sum())


class KMeans(KMeansTables):
    """K-means clustering that aims at the best optimum, not the first.

    Parameters
    ----------
    n_clusters : int, default 8
    algorithm : {"auto", "hartigan", "lloyd"}, default "auto"
        "auto" runs Lloyd's algorithm, tries moving whole centres, and ends at a Hartigan-Wong
        optimum, or near one where a pass is very costly. The others are the textbook methods, and give
        R's partitions from the same centres. "elkan" means "lloyd".
    init : {"k-means++", "random", "random-labels"}, array or callable, default "k-means++"
        Greedy k-means++, random rows, the means of a random partition, or centres in the input's
        units. Given centres mean one start.
    n_init : int or "auto", default "auto"
        The number of starts. "auto" sets it by the problem's size: 48 on a small table, 1 on a large one.
    max_iter : int, default 300
        The most Lloyd passes, or optimal-transfer passes, in one run.
    tol : float, default 0
        Lloyd's algorithm also stops once the centres' squared shifts add up to this share of the
        columns' mean variance.
    metric : {"euclidean", "cosine"}, default "euclidean"
        "cosine" is spherical K-means, with unit centres and W the sum of 1 - cos. A zero row is at
        distance 1 from every centre, and joins cluster 0.
    scale : bool, default False
        Divide each column by its standard deviation. A constant column gets no weight.
    missing : {"error", "impute"}, default "error"
        "impute" minimizes W over the observed cells, and places new rows by theirs. A row with no observed cell has
        no effect, and the label -1.
    random_state : int, generator or None, default 0
    n_jobs : int, optional
        Threads; all by default. The result does not depend on them.
    verbose : int or bool, default 0
        Print the progress.
    copy_x
        Accepted as in scikit-learn, without effect: the input is never changed.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        In the input's units.
    labels_ : ndarray of shape (n_samples,)
    inertia_ : float
        W, the total within-cluster sum of squares. All sums of squares are in the scaled space.
    sizes_, within_ss_ : ndarray of shape (n_clusters,)
    between_ss_, total_ss_ : float
    start_inertias_ : ndarray
        The W at which each start ended.
    best_start_count_ : int
        How many starts reached the best W.
    n_iter_ : int
    converged_ : bool
    algorithm_ : str
        The algorithm that ran. It is always "lloyd" on Dask, where `labels_` is a lazy array.

    Examples
    --------
    >>> import lowdim
    >>> model = lowdim.KMeans(2).fit([[1, 1], [1, 2], [9, 9], [9, 8]])
    >>> model.inertia_, model.sizes_.tolist()
    (1.0, [2, 2])
    """

    _stored = fields(
        "sizes_",
        "within_ss_",
        "between_ss_",
        "total_ss_",
        "start_inertias_",
        "converged_",
        "algorithm_",
        mean="_mean",
        deviation="_deviation",
        row_names="_index",
        relative_inertias="_relative_inertias",
        is_weighted="_is_weighted",
    )
    _is_weighted = False
    _tuning = ("copy_x",)

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        algorithm: str = "auto",
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 0.0,
        metric: str = "euclidean",
        scale: bool = False,
        missing: str = "error",
        random_state: Seed = 0,
        n_jobs: int | None = None,
        verbose: int = 0,
        copy_x: bool = True,
    ) -> None:
        self.n_clusters = n_clusters
        self.algorithm = algorithm
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.metric = metric
        self.scale = scale
        self.missing = missing
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.copy_x = copy_x

    def fit(self, X: MatrixLike, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`. Rows of weight zero get a label and have no other effect."""
        if is_dask(X):
            return self._fit_blocks(Blocks(X), sample_weight)
        data = self._read(X)
        weights = as_weights(sample_weight, data)
        spherical = arguments.choice("metric", self.metric, ("euclidean", "cosine")) == "cosine"
        impute = arguments.choice("missing", self.missing, ("error", "impute")) == "impute"
        arguments.flag("scale", self.scale)
        if spherical and self.algorithm == "hartigan":
            raise ValueError("algorithm='hartigan' needs metric='euclidean'. Use 'auto' or 'lloyd' for cosine.")
        if spherical and impute:
            raise ValueError("missing='impute' needs metric='euclidean': an incomplete row has no direction.")

        active, active_weights = without_zero_weights(data, weights)
        if impute:
            active, active_weights = without_empty_rows(active, active_weights)
        fit = self._fit_spherical if spherical else self._fit_complete
        if impute and len(incomplete_rows(active)):
            fit = self._fit_incomplete
        with running(self.n_jobs) as run:
            solution = fit(run, active, active_weights)

        self.labels_ = solution.labels if len(solution.labels) == data.shape[0] else self._assign(data)[0]
        self.algorithm_ = "lloyd" if self.algorithm == "elkan" else self.algorithm
        self._is_weighted = weights is not None
        sizes = np.bincount(self.labels_ + 1, minlength=len(solution.centres) + 1)[1:]
        return self._finish(solution, sizes, data, data.index)

    def fit_predict(self, X: MatrixLike, y: Any = None, sample_weight: Any = None) -> Integers:
        """Fit, and give each row's cluster."""
        return self.fit(X, sample_weight=sample_weight).labels_.copy()

    def _fit_complete(self, run: core.Runner, data: Data, weights: Floats | None) -> _Solution:
        moments = data.moments(run, weights)
        total_weight = data.shape[0] if weights is None else float(weights.sum())
        coordinates = distance_coordinates(data, moments, column_scale(moments, total_weight, self.scale))
        solution = self._solve(run, data, weights, coordinates, moments)
        self._keep_centres(solution.centres, coordinates, data)
        self._keep_spread(moments, total_weight)
        return solution._replace(total=_compute_total(moments.deviation, total_weight, coordinates))

    def _fit_spherical(self, run: core.Runner, data: Data, weights: Floats | None) -> _Solution:
        moments = data.moments(run, weights)
        mass = np.ones(data.shape[0]) if weights is None else weights
        scale = column_scale(moments, float(mass.sum()), self.scale)
        coordinates = working_coordinates(moments, np.zeros(data.shape[1]), scale)
        factors = unit_row_factors(run, coordinates.rows(data))
        directed = factors > 0
        if not directed.any():
            raise ValueError("Every row of X is zero, so cosine K-means has no direction to cluster.")
        part = data if directed.all() else data.take(directed)
        part_weights = None if weights is None else weights[directed]
        solution = self._solve(run, part, part_weights, coordinates, moments, unit_factors=factors[directed])
        whole = self._solve(
            run, part, part_weights, coordinates, moments, unit_factors=factors[directed], one_cluster=True
        )
        self._keep_centres(solution.centres, coordinates, data, spherical=True)
        self._keep_spread(moments, float(mass.sum()))
        # A zero row adds 1 - cos = 1, which is a squared distance of 2.
        zero_rows = 2 * mass[~directed].sum()
        solution.within[0] += zero_rows
        return solution._replace(start_totals=solution.start_totals + zero_rows, total=whole.within[0] + zero_rows)

    def _fit_incomplete(self, run: core.Runner, data: Data, weights: Floats | None) -> _Solution:
        """Alternate between clustering the completed rows and completing them from their centres."""
        moments, totals = observed_moments(data, weights)
        scale = column_scale(moments, totals, self.scale)
        coordinates = distance_coordinates(data, moments, scale)
        # Column means would pile the incomplete rows into a cluster of their own.
        filled = fit_low_rank(run, data, weights, rounds=10).fill(run, data)
        first = solution = self._solve(run, filled, weights, coordinates, moments)
        for _ in range(self.max_iter):
            centres = observed_centres(data, weights, coordinates, solution.labels, solution.centres)
            filled = fill_from_centres(run, data, coordinates, centres)
            previous, solution = solution, self._solve(run, filled, weights, coordinates, moments, centres)
            if np.abs(solution.centres - previous.centres).max() < 100 * np.finfo(data.dtype).eps ** 0.75:
                break
        else:
            solution = solution._replace(converged=False, iterations=self.max_iter)
        self._keep_centres(solution.centres, coordinates, data)
        self._keep_spread(moments, totals)
        total = _compute_total(moments.deviation, totals, coordinates)
        # The starts were compared on the first completion, and keep those proportions.
        ratio = solution.within.sum() / first.within.sum() if first.within.any() else 1
        return solution._replace(labels=self._assign(data)[0], start_totals=first.start_totals * ratio, total=total)

    def _solve(
        self,
        run: core.Runner,
        data: Data,
        weights: Floats | None,
        coordinates: Coordinates,
        moments: Moments,
        centres: Floats | None = None,
        *,
        unit_factors: Floats | None = None,
        one_cluster: bool = False,
    ) -> _Solution:
        """Run the core, from `centres` if they are given and otherwise from `init`.

        `unit_factors` bring the rows to unit length, and make the fit spherical. With `one_cluster`, the
        result's W is the total sum of squares.
        """
        clusters = 1 if one_cluster else check_cluster_count(self.n_clusters, data.shape[0])
        require_centres(clusters, data)
        seed = arguments.seed(self.random_state)
        seeding = core.Seeding.random_rows
        if centres is None and not one_cluster:
            seeding, given = read_init(self.init, data, clusters, seed)
            centres = None if given is None else coordinates.to_working(given)
        if centres is not None and unit_factors is not None:
            centres = centres * unit_row_factors(run, core.Rows(core.dense_matrix(centres)))[:, None]
        variances = np.square(moments.deviation * coordinates.factor)
        automatic = arguments.is_auto(self.n_init)
        return _Solution(
            *core.kmeans(
                run,
                coordinates.rows(data, unit_factors),
                weights=weights,
                spherical=unit_factors is not None,
                clusters=clusters,
                refinement=_REFINEMENTS[arguments.choice("algorithm", self.algorithm, _REFINEMENTS)],
                seeding=seeding,
                centres=centres,
                starts=0 if automatic or one_cluster else arguments.integer("n_init", self.n_init),
                max_iterations=arguments.integer("max_iter", self.max_iter),
                tolerance=arguments.number("tol", self.tol),
                mean_variance=float(variances.sum() if unit_factors is None else 1) / data.shape[1],
                seed=seed,
            )
        )

    def _fit_blocks(self, blocks: Blocks, sample_weight: Any) -> Self:
        self._check_options_for_dask(sample_weight)
        seed, passes = arguments.seed(self.random_state), arguments.integer("max_iter", self.max_iter)
        tally = blocks.reduce(tally_block, Tally.merged)
        clusters = check_cluster_count(self.n_clusters, int(tally.weight))
        coordinates = distributed.grid_coordinates(tally, arguments.flag("scale", self.scale))
        tolerance = arguments.number("tol", self.tol) * float(np.square(tally.deviation * coordinates.factor).mean())

        runs = [
            distributed.lloyd(blocks, coordinates, centres, passes, tolerance)
            for centres in self._starts_on_blocks(blocks, coordinates, clusters, seed)
        ]
        start_totals = np.array([run.totals.within.sum() for run in runs])
        centres, totals, iterations, converged = runs[int(start_totals.argmin())]
        self._keep_centres(centres, coordinates, blocks.template)
        self._keep_spread(tally.moments, tally.weight)
        self._is_weighted = False
        total = _compute_total(tally.deviation, tally.weight, coordinates)
        self.algorithm_ = "lloyd"
        if self.algorithm == "auto":
            notify("On Dask, algorithm='auto' runs Lloyd's algorithm alone. Pass algorithm='lloyd' to silence this.")
        solution = _Solution(centres, np.empty(0, np.int32), totals.within, start_totals, iterations, converged, total)
        self._finish(solution, totals.sizes.astype(np.int64), blocks.template, None)
        self.labels_ = self.predict(blocks.source)
        return self

    def _check_options_for_dask(self, sample_weight: Any) -> None:
        if arguments.choice("algorithm", self.algorithm, _REFINEMENTS) == "hartigan":
            raise ValueError(
                "algorithm='hartigan' moves one row at a time, in order, so it cannot run on Dask. Use 'lloyd'."
            )
        if sample_weight is not None or (self.metric, self.missing) != ("euclidean", "error") or callable(self.init):
            raise ValueError(
                "sample_weight, metric='cosine', missing='impute' and a callable init are not supported for Dask input."
            )
        if isinstance(self.init, str) and self.init == "random-labels":
            raise ValueError(
                "On many rows, random labels put every centre on the mean. Use 'k-means++' for Dask input."
            )

    def _starts_on_blocks(self, blocks: Blocks, coordinates: Coordinates, clusters: int, seed: int) -> Iterator[Floats]:
        """The first centres of each start, in working coordinates."""
        given = read_init(self.init, blocks.template, clusters, seed)[1]
        if given is not None:
            yield coordinates.to_working(given)
            return
        for start in range(1 if arguments.is_auto(self.n_init) else arguments.integer("n_init", self.n_init)):
            if self.init == "random":
                yield distributed.draw_rows(blocks, coordinates, None, clusters, (seed, start))
            else:
                candidates, sizes = distributed.weighted_candidates(blocks, coordinates, clusters, seed + start)
                local = KMeans(min(clusters, int(np.count_nonzero(sizes))), random_state=seed, n_jobs=self.n_jobs)
                centres = local.fit(candidates, sample_weight=sizes).cluster_centers_
                # With fewer distinct rows than clusters, some centres repeat.
                yield np.resize(centres, (clusters, centres.shape[1]))

    def _keep_spread(self, moments: Moments, total_weight: float | Floats) -> None:
        """Where cells are missing, each column has its own total weight."""
        self._mean, self._deviation = moments.mean, standard_deviation(moments, total_weight)

    def _finish(self, solution: _Solution, sizes: Integers, data: Data, index: pd.Index | None) -> Self:
        self.sizes_ = sizes
        self.within_ss_ = self._objective_from(solution.within)
        self.inertia_ = float(self._objective_from(solution.within.sum()))
        self.total_ss_ = float(self._objective_from(solution.total))
        self.between_ss_ = float(self._objective_from(max(solution.total - float(solution.within.sum()), 0.0)))
        self.start_inertias_ = self._objective_from(solution.start_totals)
        self._relative_inertias = compute_relative_inertias(solution.start_totals, solution.total)
        self.n_iter_, self.converged_ = solution.iterations, solution.converged
        self._index = index
        self._remember_columns(data)
        if empty := len(self.sizes_) - int(np.count_nonzero(self.sizes_)):
            cause = "X has too few distinct rows" if solution.converged else "max_iter is too low"
            notify(f"{counted(empty, 'cluster')} of {len(self.sizes_)} stayed empty: {cause}.")
        elif not solution.converged and self.algorithm in ("auto", "hartigan"):
            notify(f"K-means did not converge in max_iter={self.max_iter} passes.", ConvergenceWarning)
        return self
