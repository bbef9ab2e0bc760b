"""How faithful a map is to the rows that it shows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from .._base import arguments
from .._base.arguments import Seed
from .._base.data import Data, Floats, Integers, MatrixLike, align_rows, as_data
from .._base.distance_matrix import warn_if_distance_matrix
from .._base.memory import require_memory
from .._base.running import running
from .._base.summary import Summarized, Summary
from .._native import core
from ..decomposition.pca import PCA
from ..geometry.metrics import read_metric
from ..geometry.space import Space, read_rows
from ..neighbors.graph import build_graph


def _read_map(data: Data, Y: MatrixLike, name: str, n_neighbors: int) -> tuple[Data, int]:
    points = as_data(align_rows(Y, data.index, name), name, dense_only="A map")
    if data.shape[0] != points.shape[0]:
        raise ValueError(f"X has {data.shape[0]} rows, but {name} has {points.shape[0]}.")
    count = arguments.integer("n_neighbors", n_neighbors)
    if 2 * count >= data.shape[0]:
        raise ValueError(f"n_neighbors ({count}) should be less than n_samples / 2 ({data.shape[0] / 2}).")
    return points, count


def _ranks(run: core.Runner, finder: Space, judge: Space, count: int) -> Integers:
    """Where each row's neighbours in one space stand, from 0, among its neighbours in the other."""
    everyone = np.arange(finder.data.shape[0], dtype=np.int32)
    return core.neighbor_ranks(run, judge.pairs(run), everyone, build_graph(run, finder, count, "exact").indices)


def _require_ranks(rows: int, count: int, cell_bytes: int) -> None:
    require_memory(cell_bytes * rows * count, f"Ranking {count:,} neighbours of {rows:,} rows", "Lower n_neighbors.")


def _row_scores(ranks: Integers, rows: int) -> Floats:
    """1 less each row's share of the worst possible excess of rank (Venna and Kaski, 2001)."""
    count = ranks.shape[1]
    return 1 - np.maximum(ranks + 1 - count, 0).sum(axis=1, dtype=np.int64) * 2 / (count * (2 * rows - 3 * count - 1))


def _score(X: MatrixLike, Y: MatrixLike, n_neighbors: int, metric: str, n_jobs: int | None, *, from_map: bool) -> float:
    metric = read_metric(metric)
    data = read_rows(X, metric)
    warn_if_distance_matrix(data, metric)
    points, count = _read_map(data, Y, "X_embedded", n_neighbors)
    _require_ranks(data.shape[0], count, 20)
    with running(n_jobs) as run:
        original, mapped = Space(run, data, metric), Space(run, points, "euclidean")
        ranks = _ranks(run, mapped, original, count) if from_map else _ranks(run, original, mapped, count)
    return float(_row_scores(ranks, data.shape[0]).mean())


def trustworthiness(
    X: MatrixLike, X_embedded: MatrixLike, *, n_neighbors: int = 5, metric: str = "euclidean", n_jobs: int | None = None
) -> float:
    """Score, from 0 to 1, how far the neighbours in a map are neighbours in the data.

    It is exact, with ties going to the lower index, and takes memory linear in the rows.

    Parameters
    ----------
    X : array, frame or sparse matrix
    X_embedded : array or frame
    n_neighbors : int, default 5
        Less than half the rows.
    metric : str, default "euclidean"
        For `X`: any of `pairwise_distances`, or "precomputed".
    n_jobs : int, optional

    Examples
    --------
    >>> import lowdim
    >>> lowdim.trustworthiness([[0], [1], [3], [7]], [[0], [1], [7], [3]], n_neighbors=1)
    0.625
    """
    return _score(X, X_embedded, n_neighbors, metric, n_jobs, from_map=True)


def continuity(
    X: MatrixLike, X_embedded: MatrixLike, *, n_neighbors: int = 5, metric: str = "euclidean", n_jobs: int | None = None
) -> float:
    """Score, from 0 to 1, how far the neighbours in the data stay neighbours in a map.

    The arguments are those of `trustworthiness`.

    Examples
    --------
    >>> import lowdim
    >>> lowdim.continuity([[0], [1], [3], [7]], [[0], [2], [6], [14]], n_neighbors=1)
    1.0
    """
    return _score(X, X_embedded, n_neighbors, metric, n_jobs, from_map=False)


@dataclass(frozen=True, eq=False, repr=False)
class EmbeddingQuality(Summarized):
    table: pd.DataFrame
    """The scores of the map and of PCA."""
    rows: pd.DataFrame
    """The map's scores for each row that was scored."""
    n_neighbors: int
    n_samples: int
    distance_rows: int
    """How many rows' pairs the distance correlation used."""

    @property
    def sampled(self) -> bool:
        return min(len(self.rows), self.distance_rows) < self.n_samples

    def summary(self) -> Summary:
        sentences = [f"Neighbourhoods of {self.n_neighbors} rows. PCA, in as many dimensions, is the baseline."]
        if len(self.rows) < self.n_samples:
            sentences.append(
                f"Scored on a sample of {len(self.rows):,} of the {self.n_samples:,} rows, each against all rows."
            )
        if self.distance_rows < self.n_samples:
            sentences.append(f"The distance correlation uses the pairs among a sample of {self.distance_rows:,} rows.")
        return Summary("Quality of the map", sentences, {"Scores, where 1 is best": self.table})


def _neighbors_of(run: core.Runner, space: Space, rows: Integers, count: int) -> Integers:
    """The nearest other rows of some of the space's own."""
    return space.neighbor_index.query(run, space.side(run, space.data.take(rows)), rows, count)[0]


def _rank_distances(run: core.Runner, space: Space, rows: Integers) -> Floats:
    ranks = rankdata(core.condensed_distances(run, space.subspace(run, rows).pairs(run), False).ravel())
    ranks -= ranks.mean()
    return ranks / (np.sqrt(np.square(ranks).sum()) or 1)


def embedding_quality(
    X: MatrixLike,
    Y: MatrixLike,
    *,
    n_neighbors: int = 15,
    metric: str = "euclidean",
    sample_size: int | None = 5000,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> EmbeddingQuality:
    """Score a map in four ways, beside PCA.

    Trustworthiness, continuity and neighbour recall (the share of each row's true neighbours among its
    neighbours in the map) measure local structure. The rank correlation of distances measures global
    structure, on the pairs among at most 1,000 rows.

    Parameters
    ----------
    X : array, frame or sparse matrix
    Y : array or frame
        The map.
    n_neighbors : int, default 15
        Lowered to less than half the rows.
    metric : str, default "euclidean"
    sample_size : int or None, default 5000
        The most rows to score, each against all rows. None scores them all.
    random_state : int, generator or None, default 0
    n_jobs : int, optional

    Returns
    -------
    EmbeddingQuality
        With `table`, the per-row scores `rows`, and `sampled`.

    Examples
    --------
    >>> import lowdim, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(100, 2))
    >>> lowdim.embedding_quality(X, 2 * X).table.loc["map"].round(6).tolist()
    [1.0, 1.0, 1.0, 1.0]
    """
    metric = read_metric(metric)
    data = read_rows(X, metric, min_rows=3)
    warn_if_distance_matrix(data, metric)
    size = data.shape[0]
    points, count = _read_map(data, Y, "Y", min(arguments.integer("n_neighbors", n_neighbors), (size - 1) // 2))
    arguments.check_seed(random_state)
    most = size if sample_size is None else arguments.integer("sample_size", sample_size)
    rows, paired = (arguments.sample_rows(size, limit, random_state).astype(np.int32) for limit in (most, 1000))
    _require_ranks(len(rows), count, 40)
    with running(n_jobs) as run:
        original = Space(run, data, metric)
        baseline = PCA(min(points.shape[1], *data.shape), n_jobs=n_jobs).set_output(transform="default")
        maps = {"map": points, "PCA": as_data(baseline.fit_transform(original.features(run)))}
        spaces = [Space(run, coordinates, "euclidean") for coordinates in maps.values()]

        # The original space is the costly one, so both maps share each pass over it.
        queries = original.pairs(run, data.take(rows))
        true_neighbors = _neighbors_of(run, original, rows, count)
        shown = [_neighbors_of(run, space, rows, count) for space in spaces]
        true_ranks = np.hsplit(core.neighbor_ranks(run, queries, rows, np.hstack(shown)), 2)
        true_distances = _rank_distances(run, original, paired)

        per_row, table = {}, {}
        for name, space, ranks in zip(maps, spaces, true_ranks, strict=True):
            pairs = space.pairs(run, space.data.take(rows))
            scores = {
                "trustworthiness": _row_scores(ranks, size),
                "continuity": _row_scores(core.neighbor_ranks(run, pairs, rows, true_neighbors), size),
                "neighbor_recall": (ranks < count).mean(axis=1),
            }
            per_row[name] = pd.DataFrame(scores, index=data.row_names[rows])
            correlation = (true_distances * _rank_distances(run, space, paired)).sum()
            table[name] = {**per_row[name].mean(), "distance_correlation": correlation}
    return EmbeddingQuality(pd.DataFrame(table).T, per_row["map"], count, size, len(paired))
