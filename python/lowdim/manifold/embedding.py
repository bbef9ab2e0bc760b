"""What the maps share."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from .._base import arguments
from .._base.arguments import Seed
from .._base.blocks import lazy_on_dask
from .._base.data import Data, Floats, Integers, MatrixLike, align_rows, as_data
from .._base.estimator import Transformer, numbered
from .._base.memory import require_memory
from .._base.messages import counted, notify
from .._base.running import running
from .._base.stored import fields
from .._base.summary import Summary
from .._native import core
from ..geometry.metrics import MetricParams
from ..geometry.space import Space, read_rows
from ..neighbors.copies import RECALL, Copies, distinct_neighbors, reordered
from ..neighbors.searcher import Searcher
from .start import locality_order, loosened, principal_start, spectral_start


class Embedding(Transformer):
    """A model that keeps a map of the rows that it was fitted to."""

    _stored = fields("embedding_", row_names="_index")
    _axis_name: ClassVar[str]
    _index: pd.Index | None
    embedding_: Floats

    @property
    def _n_features_out(self) -> int:
        return self.embedding_.shape[1]

    @property
    def coordinates_(self) -> pd.DataFrame:
        """The map as a table with the rows' names."""
        self._require_fit()
        return pd.DataFrame(self.embedding_.copy(), self._index, numbered(self._axis_name, self._n_features_out))


class GraphEmbedding(Embedding):
    """A map laid out from a neighbour graph, on which new rows can be placed."""

    _takes_sparse = True
    _stored = fields(
        "neighbor_recall_",
        "exact_neighbors_",
        points="_points",
        searcher="_searcher",
        placing_neighbors="_placing_count",
    )
    _force_options: ClassVar[str]
    _default_init: ClassVar[str]
    _start_spread: ClassVar[float]
    _most_dimensions: ClassVar[int]
    n_components: int
    metric: str
    init: Any
    random_state: Seed
    n_jobs: int | None

    def _read_metric(self) -> tuple[str, MetricParams]:
        raise NotImplementedError

    def _given_graph(self, graph: Any) -> Any:
        return graph

    def _neighbor_count(self, rows: int) -> int:
        """How many other rows each row needs, at most rows - 1. Checks the method's own arguments."""
        raise NotImplementedError

    def _read_target(self, y: Any, data: Data) -> Any:
        """What `_connect` is to know of `y`."""

    def _connect(
        self, run: core.Runner, indices: Integers, distances: Floats, copies: Copies, target: Any
    ) -> core.Edges:
        raise NotImplementedError

    def _lay_out(self, run: core.Runner, edges: core.Edges, start: Floats, seed: int) -> Floats:
        raise NotImplementedError

    def _place(self, run: core.Runner, indices: Integers, distances: Floats) -> Floats:
        raise NotImplementedError

    def _describe(self) -> list[str]:
        raise NotImplementedError

    def fit(self, X: MatrixLike, y: Any = None, graph: Any = None) -> Self:
        """Map the rows of `X`. `graph`, from `knn_graph`, saves the search for neighbours."""
        (metric, params), graph = self._read_metric(), self._given_graph(graph)
        data = read_rows(X, metric, min_rows=2)
        dimensions = arguments.integer("n_components", self.n_components, 1, self._most_dimensions)
        seed, rows = arguments.seed(self.random_state), data.shape[0]
        count, target = self._neighbor_count(rows), self._read_target(y, data)
        require_memory(
            rows * (48 * count + 64 * dimensions), f"A map of {rows:,} rows", "Use fewer rows or neighbours."
        )
        with running(self.n_jobs) as run:
            space = None if metric == "precomputed" and data.is_sparse else Space(run, data, metric, None, params)
            found, copies, indices, distances = distinct_neighbors(run, data, space, graph, count, seed)
            if len(copies.distinct) == 1:
                notify("All rows are the same, so the map is a single point.")
            guide = None if space is None else principal_start(run, space.features(run), dimensions)[copies.distinct]
            if guide is not None:
                order = locality_order(guide)
                guide, (copies, indices, distances) = guide[order], reordered(copies, indices, distances, order)
            edges = self._connect(run, indices, distances, copies, target)
            del indices, distances
            self.neighbor_recall_, self.exact_neighbors_ = found.recall, found.exact
            del found
            start = self._start(run, align_rows(self.init, data.index, "init"), guide, edges, copies, dimensions, seed)
            self._points = self._lay_out(run, edges, start, seed)
        if not np.isfinite(self._points).all():
            raise ValueError(f"The layout diverged. Lower {self._force_options}, or bring init nearer to the origin.")
        self.embedding_ = self._points[copies.point].astype(data.dtype)
        recall = None if self.exact_neighbors_ else RECALL
        self._searcher = Searcher(data, metric, copies.distinct, recall, None if space is None else space.params)
        self._index, self._placing_count = data.index, min(count, 30, len(copies.distinct))
        self._remember_columns(data)
        return self

    def _start(
        self,
        run: core.Runner,
        init: Any,
        guide: Floats | None,
        edges: core.Edges,
        copies: Copies,
        dimensions: int,
        seed: int,
    ) -> Floats:
        random = np.random.default_rng(seed)
        if not isinstance(init, str):
            given = as_data(init, "init")
            if given.shape != (len(copies.point), dimensions):
                raise ValueError(f"init must have shape {(len(copies.point), dimensions)}, not {given.shape}.")
            given.require_finite(run)
            return loosened(given.dense()[copies.distinct], self._start_spread, random)
        method = arguments.choice("init", init, ("auto", "pca", "spectral", "tswspectral", "random"))
        method = self._default_init if method == "auto" else method
        noise = random.normal(size=(len(copies.distinct), dimensions))
        points: Floats = noise
        if method != "random":
            points = (
                guide
                if method == "pca" and guide is not None
                else spectral_start(run, edges, guide, dimensions, random)
            )
            # Rows that the start leaves on one spot, or on one line, could never leave it.
            points = points + 1e-3 * noise
        return (points * self._start_spread).astype(np.float32)

    def fit_transform(self, X: MatrixLike, y: Any = None, graph: Any = None) -> Floats:
        """Fit, and give the map."""
        return self.fit(X, y, graph).embedding_.copy()

    @lazy_on_dask
    def transform(self, X: MatrixLike) -> Floats:
        """Place rows on the fixed map, each on its own. A training row lands on its own coordinates."""
        data = self._read_new(X)
        with running(self.n_jobs) as run:
            indices, distances = self._searcher.search(run, data, self._placing_count)
            own, new = indices[:, 0].copy(), distances[:, 0] > 0
            if self._searcher.metric == "nan_euclidean":
                # Other rows may be at distance zero too, so a training row is known by its cells and its gaps.
                own = self._searcher.places_of(data)
                new = own < 0
            points = self._points[own]
            points[new] = self._place(run, indices[new], distances[new])
        return points.astype(data.dtype)

    def summary(self) -> Summary:
        """Say how the map was made, and what was approximated."""
        self._require_fit()
        search = (
            "exact" if self.exact_neighbors_ else f"approximate, with a measured recall of {self.neighbor_recall_:.3f}"
        )
        if self._searcher.recall is not None:
            search += f"; those of new rows are searched to a recall of {self._searcher.recall}"
        rows, dimensions = self.embedding_.shape
        title = f"{type(self).__name__}: {counted(rows, 'row')} in {counted(dimensions, 'dimension')}"
        return Summary(title, [*self._describe(), f"Neighbours are {search}."])
