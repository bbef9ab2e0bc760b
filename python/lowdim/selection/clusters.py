"""choose_k: how many groups have valleys between them, which may be one."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from .._base import arguments
from .._base.arguments import Seed
from .._base.blas import serial_blas
from .._base.coordinates import column_scale, unit_row_factors, working_coordinates
from .._base.data import Data, Integers, MatrixLike, as_data, check_series
from .._base.messages import counted, listing, name_text, notify
from .._base.running import running
from .._base.summary import Summarized, Summary
from ..manifold.names import MAP_MESSAGE, is_map
from ..preparation.outliers import gross_outliers
from .segments import MOST_ROWS, Segmentations, most_useful
from .valleys.all_rows import Grouping, group_rows
from .valleys.judge import CLEAR, POSSIBLE, SMALLEST_P


def verdict_of(p_value: float) -> str:
    return "clear" if p_value < CLEAR else "possible" if p_value < POSSIBLE else "none"


def directions(data: Data, scale: bool, n_jobs: int | None) -> Data:
    """Rows of unit length. Standardizing comes first, and keeps the origin."""
    with running(n_jobs) as run:
        moments = data.moments(run)
        coordinates = working_coordinates(moments, np.zeros(data.shape[1]), column_scale(moments, data.shape[0], scale))
        factors = unit_row_factors(run, coordinates.rows(data))
    if data.is_sparse:
        return data.with_values(sparse.csr_array(data.values) * coordinates.factor * factors[:, None], data.index)
    return data.with_values((coordinates.to_working(data.values) * factors[:, None]).astype(data.dtype), data.index)


class Groups:
    """The decision of `choose_k`, without its table of K-means fits."""

    def __init__(self, data: Data, scale: bool, metric: str, series: bool, seed: int, n_jobs: int | None) -> None:
        self.n_samples, self.scale = data.shape[0], scale and metric == "euclidean"
        data = data if metric == "euclidean" else directions(data, scale, n_jobs)
        with running(n_jobs) as run, serial_blas:
            data.require_finite(run)
            self.outliers = gross_outliers(data.values).rows
            self._is_kept = ~np.isin(np.arange(data.shape[0]), self.outliers)
            self.kept = data.take(self._is_kept) if len(self.outliers) else data
            self.found: Grouping = group_rows(run, self.kept, self.scale, series, seed)
        self.count, self.verdict = int(self.found.labels.max()) + 1, verdict_of(self.found.p_value)

    def with_outliers(self, labels: Integers) -> Integers:
        """Labels of the kept rows as those of all."""
        every = np.full(self.n_samples, -1)
        every[self._is_kept] = labels
        return every


@dataclass(frozen=True, eq=False, repr=False)
class KChoice(Summarized):
    best: int
    """The number of groups. It is 1 exactly when `verdict` is "none"."""
    verdict: str
    """Whether there are groups at all: "clear", "possible" or "none"."""
    p_value: float
    """That of `verdict`."""
    n_clear: int
    """How many are left if the valleys that are only possible are ignored."""
    labels: Integers
    """Each row's group, from 0 for the largest, or -1 for an outlier."""
    valleys: pd.DataFrame
    """For each two neighbouring groups, the `density` between them as a share of the lower peak's, with its
    `p_value` and `verdict`."""
    outliers: pd.Index
    """The names of the lone rows far from all others, the farthest first. They play no part in any figure."""
    segments: int
    """`best`, or if it is 1 a K that still cuts the rows into useful segments."""
    segment_labels: Integers
    """`labels`, or if `best` is 1 each row's segment."""
    table: pd.DataFrame
    """K-means at each K."""
    n_samples: int
    n_used: int
    """The rows behind `table`."""
    n_searched: int
    """The rows in which all but the rare groups were looked for."""
    smallest_sizes: pd.Series
    """For each K in `table`, the rows in its smallest cluster."""

    @property
    def finding(self) -> str:
        """The verdict, in a sentence or two."""
        if self.verdict == "none":
            return "No evidence of clusters: no valley in the density parts the rows."
        odds = f"p {'≤' if self.p_value == SMALLEST_P else '='} {self.p_value:.2g}"
        if self.verdict == "possible":
            return (
                f"The rows may fall into {self.best} clusters, but the valleys between them could be chance ({odds})."
            )
        if self.n_clear == 1:
            return f"The rows fall into about {self.best} clusters, though no one valley is beyond doubt ({odds})."
        more = f", and perhaps into {self.best}" * (self.best > self.n_clear)
        return f"The rows fall into {self.n_clear} clusters with clear valleys between them ({odds}){more}."

    def summary(self) -> Summary:
        sentences = [self.finding]
        if self.best < self.segments:
            sentences.append(f"K-means still cuts them into {self.segments} useful segments.")
        if len(self.outliers):
            names = listing(map(name_text, self.outliers))
            sentences.append(
                f"Left out as outliers, with the label -1: {counted(len(self.outliers), 'row')} ({names})."
            )
        if self.n_searched < self.n_samples - len(self.outliers):
            sentences.append(
                f"Groups were looked for in {self.n_searched:,} of the {self.n_samples:,} rows, and rare ones in all."
            )
        sample = f", on a random {self.n_used:,} rows" * (self.n_used < self.n_samples - len(self.outliers))
        tables = {"Valleys between neighbouring groups": self.valleys} if self.best > 1 else {}
        return Summary("How many clusters", sentences, tables | {f"K-means at each K{sample}": self.table})


def choose_k(
    X: MatrixLike,
    ks: Iterable[int] | None = None,
    *,
    scale: bool = False,
    metric: str = "euclidean",
    series: bool | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> KChoice:
    """Count the groups that have valleys in the density between them, and say 1 if there is none.

    Groups may have any shape and size, down to 8 rows. Skew, curvature, ties and stray rows make none.
    Above 5,000 rows the search uses a random sample, and then looks for rare groups in all the rows.

    Parameters
    ----------
    X : array or frame
    ks : iterable of int, optional
        The Ks in `table`, and those that `segments` may be: 1 to 10 by default, or fewer for few rows.
        They do not limit `best`, which joins them.
    scale : bool, default False
    metric : {"euclidean", "cosine"}, default "euclidean"
        "cosine" compares the rows' directions, as suits embeddings.
    series : bool, optional
        Whether the rows are in the order of time, so that a valley must also exceed what slow drift would give.
        By default they are only if the index holds dates.
    random_state : int, generator or None, default 0
    n_jobs : int, optional

    Returns
    -------
    KChoice
        With `best`, `verdict`, `p_value`, `n_clear`, `labels`, `valleys`, `outliers`, `segments` and `segment_labels`.
        Its `table` describes K-means at each K: W, the silhouette, the gap statistic, the stability, the separation
        of the closest two clusters, the p-value of the weakest valley, and as `eligible` whether that is below 0.05.

    Examples
    --------
    >>> import lowdim
    >>> choice = lowdim.choose_k(lowdim.datasets.make_mixture(200, 2, 3)[0])
    >>> choice.best, choice.verdict
    (3, 'clear')
    >>> lowdim.choose_k(lowdim.datasets.make_twins(200)).verdict
    'none'
    """
    data, seed = as_data(X, min_rows=6, dense_only="choose_k"), arguments.seed(random_state)
    if ks is not None and not isinstance(ks, Iterable):
        raise ValueError(f"ks must list the numbers of clusters to try, such as range(1, 11), not {ks!r}.")
    wanted = [*range(2, min(10, data.shape[0] // 3) + 1)] if ks is None else [arguments.integer("ks", k) for k in ks]
    if max(wanted, default=1) >= (most := min(data.shape[0], MOST_ROWS)):
        raise ValueError(f"ks must be below the number of rows, {most}.")
    scale, metric = arguments.flag("scale", scale), arguments.choice("metric", metric, ("euclidean", "cosine"))
    if (data.values == data.values[0]).all():
        raise ValueError("All rows of X are the same, so there is nothing to cluster.")
    series = check_series(series, data)
    if is_map(data.columns):
        notify(MAP_MESSAGE)
    groups = Groups(data, scale, metric, series, seed, n_jobs)
    fits = Segmentations(groups.kept, [*wanted, groups.count], groups.scale, series, seed, n_jobs)
    segments = groups.count if groups.count > 1 else most_useful(fits.table["silhouette"], fits.smallest_sizes)
    valleys = pd.DataFrame(
        [(*pair, valley.depth, max(valley.p_value, SMALLEST_P)) for pair, valley in groups.found.valleys.items()],
        columns=["group", "neighbour", "density", "p_value"],
    ).set_index(["group", "neighbour"])
    return KChoice(
        best=groups.count,
        verdict=groups.verdict,
        p_value=max(groups.found.p_value, SMALLEST_P),
        n_clear=groups.found.n_clear,
        labels=groups.with_outliers(groups.found.labels),
        valleys=valleys.assign(verdict=np.where(valleys["p_value"] < CLEAR, "clear", "possible")),
        outliers=data.row_names[groups.outliers],
        segments=segments,
        segment_labels=groups.with_outliers(groups.found.labels if groups.count > 1 else fits.labels(segments)),
        table=fits.table,
        n_samples=data.shape[0],
        n_used=len(fits.rows),
        n_searched=groups.found.n_searched,
        smallest_sizes=fits.smallest_sizes,
    )
