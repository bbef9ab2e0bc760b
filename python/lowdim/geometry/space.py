"""Rows prepared for a metric, so that the core can measure between them."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._base.coordinates import Coordinates, distance_coordinates, unit_row_factors, working_coordinates
from .._base.data import Data, Integers, MatrixLike, as_data
from .._base.missing import incomplete_rows
from .._native import core
from ..preparation.low_rank import times
from .gower import encode_mixed
from .metrics import METRICS, OWN_SCALE, TAKE_GAPS, MetricParams, completed_params, linear_map
from .precomputed import read_distances


def read_rows(
    X: MatrixLike, metric: str, min_rows: int = 1, *, directed: bool = False, keep_float16: bool = False
) -> Data:
    """As `as_data`, but Gower's distance takes frames of any column types, and precomputed ones are checked."""
    values = encode_mixed(X)[0] if metric == "gower" else X
    data = as_data(values, min_rows=min_rows, keep_float16=keep_float16 and metric != "precomputed")
    return read_distances(data, directed=directed) if metric == "precomputed" else data


def require_measurable(run: core.Runner, data: Data, metric: str) -> None:
    if metric not in TAKE_GAPS:
        data.require_finite(run)
    elif metric == "nan_euclidean":
        incomplete_rows(as_data(data, dense_only="The metric 'nan_euclidean'"))
    if metric == "hellinger" and data.values.min() < 0:
        raise ValueError(f"Hellinger's distance is between counts or shares, but {data.name} has a negative cell.")
    if metric == "haversine" and (data.shape[1] != 2 or abs(data.values[:, [0]]).max() > np.pi / 2 + 1e-3):
        raise ValueError(
            f"The metric 'haversine' takes a latitude and then a longitude, in radians. Pass np.radians({data.name})."
        )


class Space:
    """The rows of `data`, from `read_rows`, under a metric."""

    def __init__(
        self, run: core.Runner, data: Data, metric: str, partner: Data | None = None, params: MetricParams | None = None
    ) -> None:
        """`partner` holds other rows to come, whose spread counts too."""
        self.data, self.metric = data, metric
        is_euclidean = METRICS[metric] in ("euclidean", "sqeuclidean", "haversine")
        # Other metrics first read those rows in `side`, which checks them.
        partner = partner if is_euclidean else None
        # For these, reading the distances or taking the moments refuses the same cells, which saves a pass.
        if metric not in ("precomputed", "euclidean", "sqeuclidean", "inner_product"):
            for rows in filter(None, (data, partner)):
                require_measurable(run, rows, metric)
        pooled = _stacked(data, partner) if partner and metric in OWN_SCALE and not params else data
        self.params = completed_params(run, pooled, metric, params or {})
        self._map = linear_map(metric, self.params)
        self._origin = None if self._map is None or data.is_sparse else data.moments(run).middle
        self._coordinates: Coordinates | None = None
        if metric == "precomputed":
            if data.is_sparse:
                raise TypeError("With metric='precomputed', X must be dense here: a sparse graph lacks most distances.")
        elif is_euclidean:
            moments = (data := self._mapped(run, data)).moments(run)
            if partner is not None:
                other = self._mapped(run, partner).moments(run)
                spread = np.hypot(np.hypot(moments.deviation, other.deviation), other.mean - moments.mean)
                moments = moments._replace(deviation=spread)
            self._coordinates = distance_coordinates(data, moments)
        elif metric == "inner_product":
            self._coordinates = working_coordinates(data.moments(run), np.zeros(data.shape[1]))
        else:
            data = self._mapped(run, data)
        self._items = self._prepare(run, data)
        self.neighbor_index = core.NeighborIndex(METRICS[metric], self._items)

    def side(self, run: core.Runner, queries: Data | None = None) -> core.Side:
        """The given rows, by default the space's own, prepared to be measured against the space's."""
        if queries is None:
            return self._items
        if queries.is_sparse != self.data.is_sparse:
            queries = as_data(
                sparse.csr_array(queries.values.astype(queries.dtype, copy=False))
                if self.data.is_sparse
                else queries.dense()
            )
        require_measurable(run, queries, self.metric)
        return self._prepare(run, self._mapped(run, queries))

    def pairs(self, run: core.Runner, queries: Data | None = None) -> core.Pairs:
        return core.Pairs(METRICS[self.metric], self.side(run, queries), self._items)

    def subspace(self, run: core.Runner, rows: Integers) -> Space:
        values = self.data.values
        part = values[np.ix_(rows, rows)] if self.metric == "precomputed" else values[rows]
        return Space(run, self.data.with_values(part, None), self.metric, None, self.params)

    def _mapped(self, run: core.Runner, data: Data) -> Data:
        """The rows that the core's metric measures, where those are not the input's."""
        if self.metric == "haversine":
            return to_unit_sphere(data)
        if self.metric == "hellinger":
            values = data.values.astype(np.float64)
            return as_data(values.sqrt() if data.is_sparse else np.sqrt(values))
        if self._map is None:
            return data
        if data.is_sparse:
            return as_data(data.values @ sparse.diags_array(self._map))
        offsets = data.values - self._origin
        return as_data(offsets * self._map if self._map.ndim == 1 else times(run, offsets, self._map))

    def _prepare(self, run: core.Runner, data: Data) -> core.Side:
        if self._coordinates is not None:
            return core.Side(self._coordinates.rows(data))
        if self.metric in ("jaccard", "dice"):
            data = as_data((data.values != 0).astype(np.float32))
        if self.metric == "correlation" and data.is_sparse:
            return _standardized_sparse_rows(run, data)
        if self.metric in ("correlation", "cosine", "hellinger"):
            data = _centred_rows(data) if self.metric == "correlation" else data
            return core.Side(core.Rows(data.native, None, None, unit_row_factors(run, core.Rows(data.native))))
        return core.Side(core.Rows(data.native), power=self.params.get("p", 2))

    def features(self, run: core.Runner) -> Any:
        """Rows whose Euclidean arrangement follows the metric's, for a linear start or baseline."""
        if self.metric == "nan_euclidean":
            return pd.DataFrame(self.data.values).pipe(lambda cells: cells.fillna(cells.mean())).fillna(0).to_numpy()
        data = self._mapped(run, self.data)
        if self.metric not in ("correlation", "cosine", "hellinger"):
            return np.nan_to_num(data.values) if self.metric == "gower" else data.values
        data = _centred_rows(data) if self.metric == "correlation" and not data.is_sparse else data
        return sparse.diags_array(unit_row_factors(run, core.Rows(data.native))) @ data.values


def _stacked(first: Data, second: Data) -> Data:
    return as_data((sparse.vstack if first.is_sparse else np.vstack)([first.values, second.values]))


def to_unit_sphere(data: Data) -> Data:
    latitude, longitude = data.dense().astype(np.float64).T
    return as_data(np.c_[np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)])


def _centred_rows(data: Data) -> Data:
    # Taking off the first cell first leaves a constant row exactly zero.
    rows = np.subtract(data.values, data.values[:, :1], dtype=np.float64)
    rows -= rows.mean(axis=1, keepdims=True)
    return as_data(rows)


def _standardized_sparse_rows(run: core.Runner, data: Data) -> core.Side:
    moments = as_data(data.values.T).moments(run)
    lengths = moments.deviation * np.sqrt(data.shape[1])
    factors = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 1e-300)
    return core.Side(core.Rows(data.native, None, None, factors), moments.mean * factors)
