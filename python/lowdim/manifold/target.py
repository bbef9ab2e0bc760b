"""What a supervised map knows of each row."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._base.data import Data, Integers, align_rows, as_array, as_data
from .._native import core
from ..geometry.space import Space
from ..neighbors.fuzzy import as_matrix, fuzzy_edges, with_classes, with_target_graph
from ..neighbors.graph import build_graph

_WAY_OUT = "To ignore y, as in a Pipeline, pass target_metric=None."


def read_target(y: Any, data: Data, metric: str) -> Integers | Data:
    """Classes numbered from 0, with -1 for unknown; or a table of numbers."""
    rows = data.shape[0]
    values = as_array(align_rows(y, data.index, "y"), "y")
    if values.shape[:1] != (rows,) or values.ndim > 2:
        raise ValueError(f"y must have one entry for each of the {rows} rows, not shape {values.shape}. {_WAY_OUT}")
    if metric != "categorical":
        return as_data(values.reshape(rows, -1), "y")
    if values.size > rows:
        raise ValueError(f"y must be one column of classes. For numbers, pass target_metric='euclidean'. {_WAY_OUT}")
    labels = pd.Series(values.ravel())
    return pd.factorize(labels.mask(labels.isin([-1, "-1"])))[0]


def _shared_classes(classes: Integers, point: Integers) -> Integers:
    """Copies of a row share a point, whose class is unknown if they disagree."""
    known = pd.Series(classes).where(classes >= 0).groupby(point)
    return known.max().where(known.max() == known.min(), -1).to_numpy(np.intp)


def supervised(
    run: core.Runner,
    graph: sparse.csr_array,
    target: Integers | Data,
    point: Integers,
    *,
    metric: str,
    weight: float,
    count: int,
) -> sparse.csr_array:
    """The graph of the distinct rows, where `point` is each row's node. Numbers are linked to their `count` nearest."""
    if not isinstance(target, Data):
        return with_classes(graph, _shared_classes(target, point), weight)
    target.require_finite(run, _WAY_OUT)
    if graph.shape[0] == 1:
        return graph
    means = as_data(pd.DataFrame(target.dense()).groupby(point).mean(), "y")
    found = build_graph(run, Space(run, means, metric), min(count, graph.shape[0] - 1))
    return with_target_graph(graph, as_matrix(fuzzy_edges(run, found.indices, found.distances)), weight)
