"""The choice among the core's searches, exact and approximate."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._base.data import Data, Floats, Integers
from .._native import core
from ..geometry.space import Space
from .tuning import Tuning, tune

METHODS = ("auto", "exact", "approximate")
# Below this many multiply-adds in a full scan, the exact graph is done before tuning would pay. A pair of sparse rows
# costs as much as one of about 1,000 dense columns. Benchmarks: knn-50, knn-784, knn-sparse.
_LARGEST_EXACT_SCAN, _SPARSE_PAIR_COST = 4e11, 1000
# Fewer rows than the samples that measure a recall are always searched exactly.
_FEWEST_ROWS = 512


class Lists(NamedTuple):
    indices: Integers
    distances: Floats
    recall: float = 1.0
    exact: bool = True


def _exponents(rows: Floats) -> Integers:
    return np.frexp(np.abs(rows).max(axis=1, keepdims=True))[1]


class NeighborIndex:
    """Neighbours among the rows of a space.

    Under cosine and correlation, a row without a direction is at 1 from all that have one, and at 0 from the others.
    No fast search knows that, so such rows are set aside, and put back into the lists afterwards.
    """

    def __init__(self, run: core.Runner, space: Space) -> None:
        self.space = self._searched = space
        self._aside = space.side(run).zero_rows
        self._kept = np.arange(space.data.shape[0], dtype=np.int32) if len(self._aside) else self._aside
        if 0 < len(self._aside) < space.data.shape[0]:
            self._kept = np.delete(self._kept, self._aside)
            self._searched = space.subspace(run, self._kept)
        self._tunings: dict[tuple[int, float], Tuning] = {}

    def tuning(self, run: core.Runner, count: int, recall: float | None) -> Tuning:
        """For new rows. It depends on the indexed rows alone, so it is the same whenever it is found."""
        if recall is None or recall == 1 or not self._can_approximate(count):
            return Tuning()
        if (count, recall) not in self._tunings:
            self._tunings[count, recall] = self._tune(run, count, recall, 0, for_new_rows=True)
        return self._tunings[count, recall]

    def query(self, run: core.Runner, queries: Data, count: int, recall: float | None = None) -> Lists:
        if self.space.metric != "inner_product" or self.space.data.is_sparse:
            return self._query(run, queries, count, recall)
        # Bounds on a product are tight only for vectors of like size. A power of two changes no order and no digit.
        rows = queries.dense().astype(queries.dtype, copy=False)
        shifts = self._usual_exponent - _exponents(rows)
        found = self._query(run, queries.with_values(np.ldexp(rows, shifts), queries.index), count, recall)
        with np.errstate(over="ignore"):
            return found._replace(distances=np.ldexp(found.distances, -shifts))

    @cached_property
    def _usual_exponent(self) -> int:
        values = self.space.data.values
        return int(np.median(_exponents(values[:: max(len(values) // 64, 1)])))

    def _query(self, run: core.Runner, queries: Data, count: int, recall: float | None) -> Lists:
        effort, measured = self.tuning(run, count, recall)
        if not self._has_enough(count):
            return Lists(*self.space.neighbor_index.query(run, self.space.side(run, queries), None, count))
        index, side = self._searched.neighbor_index, self._searched.side(run, queries)
        aside = side.zero_rows
        if len(aside) == queries.shape[0]:
            indices, distances = np.empty((0, count), np.int32), np.empty((0, count))
        else:
            if len(aside) > 0:
                side = self._searched.side(run, queries.take(np.delete(np.arange(queries.shape[0]), aside)))
            indices, distances = index.query(run, side, None, count, effort)
        return Lists(*self._put_back(indices, distances, aside, own_rows=False), measured, effort == 1)

    def graph(self, run: core.Runner, count: int, method: str, recall: float, seed: int, *, single: bool) -> Lists:
        """Each row's neighbours among the others. `single` asks for distances in float32."""
        if not self._has_enough(count):
            return Lists(*self.space.neighbor_index.graph(run, count, single))
        # Rows that are put back are ordered by distances in full.
        found = self._graph(run, count, method, recall, seed, single and len(self._aside) == 0)
        indices, distances = self._put_back(found.indices, found.distances, self._aside, own_rows=True)
        return found._replace(
            indices=indices, distances=distances.astype(np.float32, copy=False) if single else distances
        )

    def _graph(self, run: core.Runner, count: int, method: str, recall: float, seed: int, single: bool) -> Lists:
        data, index = self._searched.data, self._searched.neighbor_index
        scan = data.shape[0] ** 2 * (_SPARSE_PAIR_COST if data.is_sparse else data.shape[1] + 8)
        forced = method == "approximate"
        if (
            recall < 1
            and self._can_approximate(count)
            and (forced or (method == "auto" and scan > _LARGEST_EXACT_SCAN))
        ):
            if data.is_sparse or self.space.metric == "inner_product":
                effort, measured = self._tune(run, count, recall, seed, for_new_rows=False)
                if effort < 1:
                    everyone = np.arange(data.shape[0], dtype=np.int32)
                    found = index.query(run, self._searched.side(run), everyone, count, effort, single)
                    return Lists(*found, measured, exact=False)
            elif descended := index.descend(run, count, single, recall, forced, seed):
                return Lists(*descended, exact=False)
        return Lists(*index.graph(run, count, single))

    def _has_enough(self, count: int) -> bool:
        return count < self._searched.data.shape[0] and len(self._aside) < self.space.data.shape[0]

    def _can_approximate(self, count: int) -> bool:
        searched = self._searched
        return (
            searched.data.shape[0] >= _FEWEST_ROWS
            and self._has_enough(count)
            and searched.neighbor_index.can_approximate
        )

    def _tune(self, run: core.Runner, count: int, recall: float, seed: int, *, for_new_rows: bool) -> Tuning:
        def search(queries: Data, selves: Integers | None, effort: float) -> Floats:
            return self._searched.neighbor_index.query(run, self._searched.side(run, queries), selves, count, effort)[1]

        if not self._searched.data.is_sparse:
            # The finest cells are built first, so that the exact searches use them too.
            search(self._searched.data.take([0]), None, 1e-3)
        is_inner_product = self.space.metric == "inner_product"
        return tune(
            search, self._searched.data, recall, seed, for_new_rows=for_new_rows, is_inner_product=is_inner_product
        )

    def _put_back(
        self, indices: Integers, distances: Floats, aside: Integers, *, own_rows: bool
    ) -> tuple[Integers, Floats]:
        """From the lists of the queries that are not `aside` among the kept items, to those of all among all."""
        if len(aside) == 0 and len(self._aside) == 0:
            return indices, distances
        count, places = indices.shape[1], aside - np.arange(len(aside))
        indices = np.insert(indices, places, np.arange(count), axis=0)
        distances = np.insert(distances, places, 1, axis=0)
        if len(self._aside) == 0:
            return indices, distances
        indices, rows = self._kept[indices], np.flatnonzero(distances[:, -1] >= 1)
        extra = np.tile(self._aside[: count + 1], (len(rows), 1))
        to_extra = np.where(own_rows & (extra == rows[:, None]), np.inf, ~np.isin(rows, aside)[:, None])
        items, lengths = np.hstack([indices[rows], extra]), np.hstack([distances[rows], to_extra])
        order = np.lexsort((items, lengths))[:, :count]
        indices[rows], distances[rows] = np.take_along_axis(items, order, 1), np.take_along_axis(lengths, order, 1)
        return indices, distances
