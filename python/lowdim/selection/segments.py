"""K-means at each K: the usual figures, and the best way to cut a cloud that has no gaps."""

import numpy as np
import pandas as pd
from sklearn.base import clone

from .._base import arguments
from .._base.blas import serial_blas
from .._base.coordinates import column_scale, working_coordinates
from .._base.data import Data, Floats, Integers, as_data
from .._base.running import parallel_map, running
from .._base.series import is_series
from .._native import core
from ..cluster import KMeans, silhouette_score
from .stability import cluster_stability
from .valleys.cloud import Cloud
from .valleys.judge import POSSIBLE, SMALLEST_P, Judge
from .valleys.kernels import kmeans, means, separations
from .valleys.search import weakest_boundaries

MOST_ROWS = 2000
_DRAWS = 10
_MIN_SEGMENT_ROWS, _MIN_SEGMENT_SHARE = 3, 0.02
_MAX_REFITS, _MAX_IGNORED_SHARE = 30, 0.2


def careful_starts(cells: int) -> int | str:
    """More starts than the default on a table of middling size: one poor optimum would skew a comparison of Ks."""
    return "auto" if cells < 50_000 else 12 if cells < 2_000_000 else 3


def compute_min_segment_size(row_count: int) -> float:
    return max(_MIN_SEGMENT_ROWS, _MIN_SEGMENT_SHARE * row_count)


def fit_segments(model: KMeans, data: Data, weights: Floats | None = None) -> Integers:
    """Fit `model` so that no segment is a handful of extreme rows, and return the indices of the rows it ignored.

    The rows of a segment that is too small get the weight zero in the next fit, and join their nearest segment.
    """
    row_count = data.shape[0]
    is_ignored = np.zeros(row_count, bool)
    model.fit(data, sample_weight=weights)
    for _ in range(_MAX_REFITS):
        is_small = np.append(model.sizes_ < compute_min_segment_size(row_count), False)
        ignored = is_ignored | is_small[model.labels_]
        remaining = ~ignored * (1.0 if weights is None else weights)
        # Where many rows lie in small segments, the table is small, and they are no outliers.
        is_feasible = ignored.mean() <= _MAX_IGNORED_SHARE and np.count_nonzero(remaining) >= model.n_clusters
        if (ignored == is_ignored).all() or not is_feasible:
            break
        is_ignored = ignored
        model.fit(data, sample_weight=remaining)
    return np.flatnonzero(is_ignored)


def most_useful(silhouettes: pd.Series, smallest_sizes: pd.Series) -> int:
    """The K of the best silhouette, among those that set no handful of rows apart. Both series begin at K = 1."""
    sizeable = silhouettes[smallest_sizes >= compute_min_segment_size(smallest_sizes[1])]
    return int((sizeable if len(sizeable) > 1 else silhouettes).iloc[1:].idxmax()) if len(silhouettes) > 1 else 1


def _gap_statistics(points: Floats, ks: list[int], seed: int, n_jobs: int | None) -> Floats:
    """For each K, how far ln W lies below that of uniform clouds with the same singular values, and its standard error.

    The data and the clouds get the same effort, since a better search alone would look like structure
    (Tibshirani and others, 2001).
    """
    with serial_blas:
        values = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)[: len(points) - 1]

    def log_within(run: core.Runner, draw: int) -> list[float]:
        cloud = points
        if draw:
            uniform = np.random.default_rng([seed, draw]).uniform(size=(len(points), len(values)))
            cloud = np.linalg.qr(uniform - uniform.mean(axis=0))[0] * values
        fits = (kmeans(run, cloud, k, seed, int(np.clip(40_000 / cloud.size, 1, 6)), 30) for k in ks)
        within = [np.square(cloud - means(cloud, labels)[labels]).sum() for labels in fits]
        return list(np.log(np.maximum(within, 1e-14 * values @ values)))

    observed, *drawn = parallel_map(log_within, range(_DRAWS + 1), n_jobs, "Gap statistic")
    return np.column_stack([np.mean(drawn, axis=0) - observed, np.std(drawn, axis=0, ddof=1) * np.sqrt(1 + 1 / _DRAWS)])


class Segmentations:
    """Fits to at most MOST_ROWS rows."""

    def __init__(self, data: Data, ks: list[int], scale: bool, series: bool, seed: int, n_jobs: int | None) -> None:
        with running(n_jobs) as run:
            moments = data.moments(run)
        self._series = series
        self._data, self._seed, self._n_jobs = data, seed, n_jobs
        self._coordinates = working_coordinates(moments, moments.mean, column_scale(moments, data.shape[0], scale))
        self.rows = self._coordinates.to_working(data.values[arguments.sample_rows(data.shape[0], MOST_ROWS, seed)])
        # Adding zero turns -0.0, which has other bytes, into 0.0.
        distinct = min(len({row.tobytes() for row in self.rows + 0.0}), len(self.rows) - 1)
        self._models = {
            k: KMeans(k, n_init=careful_starts(5 * self.rows.size), random_state=seed, n_jobs=n_jobs).fit(self.rows)
            for k in sorted(set(ks))
            if 1 < k <= distinct
        }
        self.smallest_sizes = pd.Series({1: len(self.rows)} | {k: fit.sizes_.min() for k, fit in self._models.items()})
        self.table = self._table()

    def _table(self) -> pd.DataFrame:
        rows, seed, n_jobs, gain = self.rows, self._seed, self._n_jobs, self._coordinates.gain
        # One cluster has no silhouette and nothing to test. Its cells hold the neutral values.
        figures = {1: [np.square(rows - rows.mean(axis=0)).sum() / gain / gain, 0.0, 0.0, 0.0, 1.0, 0.0, 1.0]}
        with running(n_jobs) as run, serial_blas:
            judge = Judge(run, Cloud.of(run, rows, self._series and is_series(rows), len(rows), seed), seed)
            gaps = _gap_statistics(
                rows if judge.cloud.basis is None else rows @ judge.cloud.basis, list(self._models), seed, n_jobs
            )
            valleys = weakest_boundaries(judge, (model.labels_ for model in self._models.values()))
            for (k, model), (gap, error), valley in zip(self._models.items(), gaps, valleys, strict=True):
                apart = separations(
                    judge.cloud.points, [np.flatnonzero(model.labels_ == label) for label in np.unique(model.labels_)]
                )
                figures[k] = [
                    model.inertia_ / gain / gain,
                    silhouette_score(rows, model.labels_, n_jobs=n_jobs),
                    gap,
                    error,
                    cluster_stability(rows, model, n_resamples=_DRAWS, random_state=seed, n_jobs=n_jobs).mean,
                    min(apart[np.triu_indices(len(apart), 1)].min(), 1e6),
                    max(valley.p_value, SMALLEST_P),
                ]
        columns = ["W", "silhouette", "gap", "gap_se", "stability", "separation", "p_value"]
        table = pd.DataFrame.from_dict(figures, orient="index", columns=columns).rename_axis("k")
        return table.assign(eligible=table["p_value"] < POSSIBLE)

    def labels(self, k: int) -> Integers:
        """Of all the rows."""
        if k == 1:
            return np.zeros(self._data.shape[0], np.intp)
        model = self._models[k]
        if self.smallest_sizes[k] < compute_min_segment_size(len(self.rows)):
            fit_segments(model := clone(model), as_data(self.rows))
        with running(self._n_jobs) as run:
            centres = model.cluster_centers_
            return core.nearest_centres(run, self._coordinates.rows(self._data), centres, False)[0]
