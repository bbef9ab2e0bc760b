"""The least effort at which a search reaches a recall, found on sample queries and measured on others."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from .._base.data import Data, Floats, Integers, as_data

# Benchmarks: queries, knn-sparse, and bench.recall.
_TUNING_ROWS, _OUTLYING_ROWS, _TEST_ROWS = 256, 96, 256
# The standard errors by which the recall of the tuning rows must exceed the goal.
_SAFETY = 1.5
# The efforts to choose from. Past the last, the exact search costs no more.
_DENSE_EFFORTS, _SPARSE_EFFORTS = np.geomspace(0.02, 0.95, 63), np.geomspace(1e-4, 0.15, 63)

type Search = Callable[[Data, Integers | None, float], Floats]
"""From queries, the rows that they are if any, and an effort, to the distances of their neighbours."""


class Tuning(NamedTuple):
    effort: float = 1.0
    recall: float = 1.0


class _Sample:
    """Queries and their true distances. A neighbour that ties with the true last one counts as found."""

    def __init__(self, search: Search, queries: Data, selves: Integers | None) -> None:
        self._search, self._truth = partial(search, queries, selves), search(queries, selves, 1)
        self._hits_by_effort: dict[float, Floats] = {}

    def _hits(self, effort: float) -> Floats:
        if effort not in self._hits_by_effort:
            self._hits_by_effort[effort] = (self._search(effort) <= self._truth[:, -1:]).mean(axis=1)
        return self._hits_by_effort[effort]

    def recall(self, effort: float) -> float:
        return float(self._hits(effort).mean())

    def safely_reaches(self, goal: float, effort: float) -> bool:
        """Rows that have only their own copies to find, exact or near, are no evidence."""
        radii = np.abs(self._truth[:, -1])
        hits = self._hits(effort)[radii > 0.01 * np.quantile(radii, 0.75, method="lower")]
        return len(hits) > 0 and bool(hits.mean() - _SAFETY * hits.std() / np.sqrt(len(hits)) >= goal)


def _make_outlying_queries(items: Data, random: np.random.Generator, is_inner_product: bool) -> Iterator[Data]:
    """Yield sets of queries that are unlike the items.

    The items are easy queries if they have copies or form tight groups, so midpoints of two items are tried too.
    Distances widen the search for a remote query. Inner products do not: a query's direction alone decides how hard
    it is, and items that share a direction can all be easy. So they also get directions of three other kinds.
    """
    first, second = (
        items.values[random.choice(items.shape[0], _OUTLYING_ROWS, replace=False)].astype(items.dtype) / 2
        for _ in range(2)
    )
    yield as_data(first + second)
    if not is_inner_product or items.is_sparse:
        return
    yield as_data(first - second)
    magnitude = np.median(np.abs(first).max(axis=1))
    yield as_data((magnitude * random.normal(size=first.shape)).astype(items.dtype))
    axes = np.zeros_like(first)
    axes[np.arange(len(axes)), random.integers(axes.shape[1], size=len(axes))] = random.choice([-1, 1], len(axes))
    yield as_data(magnitude * axes)


def tune(search: Search, items: Data, goal: float, seed: int, *, for_new_rows: bool, is_inner_product: bool) -> Tuning:
    """Return the least effort at which every kind of query reaches `goal`, and the lowest recall among those kinds."""
    random, size = np.random.default_rng(seed), items.shape[0]
    tuning_rows, test_rows = (
        random.choice(size, min(count, size), replace=False).astype(np.int32) for count in (_TUNING_ROWS, _TEST_ROWS)
    )
    efforts = _SPARSE_EFFORTS if items.is_sparse else _DENSE_EFFORTS
    level = bisect_left(
        efforts, True, key=partial(_Sample(search, items.take(tuning_rows), tuning_rows).safely_reaches, goal)
    )
    samples = []
    for queries in _make_outlying_queries(items, random, is_inner_product) if for_new_rows else ():
        if level == len(efforts):
            break
        samples.append(_Sample(search, queries, None))
        reaches_goal = partial(samples[-1].safely_reaches, goal)
        if not reaches_goal(efforts[level]):
            level = bisect_left(efforts, True, level + 1, key=reaches_goal)
    if level < len(efforts):
        samples.append(_Sample(search, items.take(test_rows), test_rows))
        for effort in efforts[level:]:
            if (recall := min(sample.recall(effort) for sample in samples)) >= goal:
                return Tuning(float(effort), recall)
    return Tuning()
