"""K-means for streams."""

import math
from typing import Any, Self

import numpy as np

from .._base import arguments
from .._base.arguments import Seed
from .._base.data import Data, Floats, MatrixLike, as_weights, without_zero_weights
from .._base.running import running
from .._base.stored import fields
from .._native import core
from .centres import CentreModel, check_cluster_count
from .kmeans import KMeans


class MiniBatchKMeans(CentreModel):
    """K-means that moves each centre to the running mean of the rows it has met (Sculley, 2010).

    It is approximate, and meant for rows that arrive in batches. For a table that is all there, even on
    disk, `KMeans` finds a lower W.

    Parameters
    ----------
    n_clusters : int, default 8
    init, n_init
        As in `KMeans`, which clusters the first batch, or in `fit` a sample of three batches.
    batch_size : int, default 1024
    max_iter : int, default 100
        The most passes' worth of batches in `fit`.
    max_no_improvement : int or None, default 10
        `fit` stops once the smoothed W has not fallen for this many batches.
    tol : float, default 0
        It also stops once the centres' squared shifts add up to this share of the columns' mean variance.
    init_size : int, optional
        The rows that `fit` starts from: three batches by default.
    reassignment_ratio : float, default 0
        A centre that has met fewer rows than this share of the most is moved to a random row. scikit-learn's
        default is 0.01, which also takes the centre away from a rare group.
    verbose : int or bool, default 0
        Print the progress.
    compute_labels : bool, default True
        False leaves out `labels_` and `inertia_`.
    random_state : int, generator or None, default 0
    n_jobs : int, optional

    Attributes
    ----------
    cluster_centers_ : ndarray
    labels_, inertia_
        Of all rows after `fit`, and of the last batch after `partial_fit`.
    n_steps_, n_iter_ : int

    Examples
    --------
    >>> import lowdim
    >>> model = lowdim.MiniBatchKMeans(2).partial_fit([[0], [10]]).partial_fit([[2], [12]])
    >>> sorted(model.cluster_centers_.ravel().tolist())
    [1.0, 11.0]
    """

    _stored = fields("n_steps_", masses="_masses")

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        batch_size: int = 1024,
        max_iter: int = 100,
        max_no_improvement: int | None = 10,
        compute_labels: bool = True,
        random_state: Seed = 0,
        n_jobs: int | None = None,
        tol: float = 0.0,
        init_size: int | None = None,
        reassignment_ratio: float = 0.0,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.max_no_improvement = max_no_improvement
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.tol = tol
        self.init_size = init_size
        self.reassignment_ratio = reassignment_ratio
        self.verbose = verbose

    def _check_schedule(self) -> None:
        for name in ("batch_size", "max_iter", "max_no_improvement", "init_size"):
            if getattr(self, name) is not None or name in ("batch_size", "max_iter"):
                arguments.integer(name, getattr(self, name), int(name != "max_no_improvement"))
        for name in ("tol", "reassignment_ratio"):
            arguments.number(name, getattr(self, name))

    def _begin(self, data: Data, weights: Floats | None) -> None:
        first = KMeans(
            self.n_clusters, init=self.init, n_init=self.n_init, random_state=self.random_state, n_jobs=self.n_jobs
        )
        first.fit(data, sample_weight=weights)
        self._keep_centres(first._working_centres(), first._coordinates, data)
        self._masses, self.n_steps_ = np.zeros(self.n_clusters), 0

    def _step(self, run: core.Runner, batch: Data, weights: Floats | None) -> float:
        """Give the batch's mean squared distance before the step."""
        batch, weights = without_zero_weights(batch, weights)
        rows, centres, _ = self._place(run, batch)
        labels, distances = core.nearest_centres(run, rows, centres, True)
        means, masses = core.label_means(run, rows, centres, labels, weights)
        self._masses = self._masses + masses
        pull = masses / np.where(self._masses > 0, self._masses, 1)
        self._keep_centres(self._working_centres() + pull[:, None] * (means - centres), self._coordinates, batch)
        self.n_steps_ += 1
        # As in scikit-learn, once the centres have had ten rows each since the last time.
        if self.reassignment_ratio and self.n_steps_ % math.ceil(10 * len(centres) / batch.shape[0]) == 0:
            self._reassign(batch)
        return float(np.average(distances, weights=weights))

    def _reassign(self, batch: Data) -> None:
        is_idle = self._masses < min(self.reassignment_ratio, 1) * self._masses.max()
        idle = np.argsort(self._masses, kind="stable")[: min(is_idle.sum(), batch.shape[0] // 2)]
        if len(idle):
            random, centres = (
                np.random.default_rng([arguments.seed(self.random_state), self.n_steps_]),
                self._working_centres(),
            )
            centres[idle] = self._coordinates.to_working(
                batch.take(random.choice(batch.shape[0], len(idle), False)).dense()
            )
            self._masses[idle] = np.delete(self._masses, idle).min()
            self._keep_centres(centres, self._coordinates, batch)

    def _finish(self, data: Data, weights: Floats | None) -> Self:
        if arguments.flag("compute_labels", self.compute_labels):
            self.labels_, squares = self._assign(data, measure=True)
            self.inertia_ = float((squares if weights is None else weights * squares).sum())
        else:
            self._forget("labels_", "inertia_")
        return self

    def partial_fit(self, X: MatrixLike, y: Any = None, sample_weight: Any = None) -> Self:
        """Take in one batch. The first must have at least `n_clusters` rows."""
        self._check_schedule()
        fitted = self.__sklearn_is_fitted__()
        data = self._read_new(X) if fitted else self._read(X)
        weights = as_weights(sample_weight, data)
        with running(self.n_jobs) as run:
            if not fitted:
                self._begin(data, weights)
                self._remember_columns(data)
            self._step(run, data, weights)
        return self._finish(data, weights)

    def fit(self, X: MatrixLike, y: Any = None, sample_weight: Any = None) -> Self:
        """Take in random batches of `X` until W stops falling."""
        self._check_schedule()
        data = self._read(X)
        weights, random = as_weights(sample_weight, data), arguments.generator(self.random_state)
        usable = np.arange(data.shape[0]) if weights is None else np.flatnonzero(weights)
        clusters = check_cluster_count(self.n_clusters, len(usable))
        size = min(int(self.batch_size), len(usable))
        steps = int(self.max_iter) * len(usable) // size
        patience = steps if self.max_no_improvement is None else max(int(self.max_no_improvement), 1)

        def batch(count: int) -> tuple[Data, Floats | None]:
            rows = usable[np.sort(random.choice(len(usable), min(count, len(usable)), replace=False))]
            return data.take(rows), None if weights is None else weights[rows]

        with running(self.n_jobs) as run:
            deviations = data.moments(run).deviation
            self._begin(*batch(max(int(self.init_size), clusters) if self.init_size else 3 * max(size, clusters)))
            least_shift = self.tol * np.square(deviations * self._coordinates.factor).mean()
            smoothed = best = self._step(run, *batch(size))
            best_step, shift = 1, np.inf
            while self.n_steps_ < min(steps, best_step + patience) and shift >= least_shift:
                before = self._working_centres() if self.tol else 0
                smoothed += min(2 * size / len(usable), 1) * (self._step(run, *batch(size)) - smoothed)
                shift = float(np.square(self._working_centres() - before).sum()) if self.tol else shift
                if smoothed < best * (1 - 1e-6):
                    best, best_step = smoothed, self.n_steps_
        self.n_iter_ = math.ceil(self.n_steps_ * size / len(usable))
        self._remember_columns(data)
        return self._finish(data, weights)
