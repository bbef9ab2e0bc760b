"""Search among rows that a model keeps."""

from typing import Any

import numpy as np

from .._base.data import Data, Floats, Integers, as_data
from .._base.stored import fields
from .._native import core
from ..geometry.metrics import MetricParams
from ..geometry.precomputed import read_distances_to_fitted
from ..geometry.space import Space
from .copies import row_keys
from .graph import sparse_to_lists
from .index import NeighborIndex


class Searcher:
    """Owns a copy of the rows. The index over them is built on first use, and is never saved: it follows from
    them, and gives the same answers whenever it is built.
    """

    _stored = fields("metric", "kept", "values", "recall", metric_params="params")
    # Defaults on the class, since a loaded searcher does not pass through __init__.
    recall: float | None = None
    params: MetricParams | None = None
    _index: NeighborIndex | None = None
    _places: dict[bytes, int] | None = None

    def __init__(
        self,
        data: Data,
        metric: str,
        kept: Integers | None = None,
        recall: float | None = None,
        params: MetricParams | None = None,
    ) -> None:
        """`kept` selects the rows that can be found; results count among those. Without `recall` they are exact."""
        self.metric, self.recall, self.params = metric, recall, params or None
        self.kept = kept if metric == "precomputed" else None
        # New rows bring their own precomputed distances, so those are kept only to search among themselves.
        if kept is None:
            self.values = data.values.copy()
        else:
            self.values = np.empty((0, 0)) if metric == "precomputed" else data.values[kept]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @property
    def data(self) -> Data:
        return as_data(self.values, keep_float16=True)

    def index(self, run: core.Runner) -> NeighborIndex:
        if self._index is None:
            self._index = NeighborIndex(run, Space(run, self.data, self.metric, None, self.params))
        return self._index

    def search(self, run: core.Runner, queries: Data | None, count: int) -> tuple[Integers, Floats]:
        """Without queries, each kept row's neighbours among the others."""
        if self.metric == "precomputed":
            return self._search_precomputed(run, queries, count)
        if queries is None:
            # The graph has a search of its own, which must reach the recall that was reported.
            recall = self.measured_recall(run, count)
            return self.index(run).graph(run, count, "approximate", recall, 0, single=False)[:2]
        return self.index(run).query(run, queries, count, self.recall)[:2]

    def places_of(self, queries: Data) -> Integers:
        """The kept row that has the same cells and gaps as each query, or -1."""
        if self._places is None:
            self._places = {key: place for place, key in enumerate(row_keys(self.values))}
        return np.array([self._places.get(key, -1) for key in row_keys(queries.values)])

    def measured_recall(self, run: core.Runner, count: int) -> float:
        if self.recall is None or self.metric == "precomputed":
            return 1.0
        return self.index(run).tuning(run, count, self.recall).recall

    def _search_precomputed(self, run: core.Runner, queries: Data | None, count: int) -> tuple[Integers, Floats]:
        distances = as_data(self.values) if queries is None else read_distances_to_fitted(queries)
        if self.kept is not None:
            distances = as_data(distances.values[:, self.kept])
        if distances.is_sparse:
            return sparse_to_lists(distances, count, own_rows=queries is None)
        # The items of precomputed pairs are only counted.
        items = core.Side(core.Rows(as_data(np.empty((distances.shape[1], 1), np.float32)).native))
        selves = np.arange(distances.shape[0], dtype=np.int32) if queries is None else None
        return core.NeighborIndex("precomputed", items).query(
            run, core.Side(core.Rows(distances.native)), selves, count
        )
