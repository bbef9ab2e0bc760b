"""Tables that live in blocks of rows on a Dask cluster. Dask schedules and retries; tasks here are pure."""

import copy
import functools
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._native import core
from .containers import unwrap
from .data import Data, as_data, is_dask

_FAN_IN = 16


def _run_task(task: Callable[..., Any], block: Any, number: int, columns: pd.Index | None, *arguments: Any) -> Any:
    """One thread each: the worker already runs a task per core."""
    if block.shape[0] == 0:
        return None
    plain = as_data(block)
    return task(core.Runner(1, None), Data(plain.values, plain.native, plain.index, columns), number, *arguments)


def _merge_all[Part](merge: Callable[[Part, Part], Part], *parts: Part | None) -> Part | None:
    present = [part for part in parts if part is not None]
    return functools.reduce(merge, present) if present else None


class Blocks:
    def __init__(self, X: Any) -> None:
        X, _, columns = unwrap(X)
        self.source = X
        if hasattr(X, "npartitions") and hasattr(X, "columns"):
            self.template = as_data(X._meta_nonempty)
            self._delayed = X.to_delayed()
        else:
            if X.ndim != 2:
                raise ValueError(f"X must be a 2D table of rows and columns, but has shape {X.shape}.")
            self.source = X.rechunk({1: -1}) if X.numblocks[1] > 1 else X
            self.template = replace(as_data(np.zeros((1, X.shape[1]), X.dtype)), columns=columns)
            self._delayed = list(self.source.to_delayed().ravel())

    def reduce[Part](self, task: Callable[..., Part], merge: Callable[[Part, Part], Part], *arguments: Any) -> Part:
        """Merge `task(run, block, number, *arguments)` over the blocks, in a tree whose shape is fixed."""
        delayed = sys.modules["dask"].delayed
        # Large arguments travel once per worker, not once per task.
        shared = [delayed(argument, traverse=False) for argument in (self.template.columns, *arguments)]
        parts = [delayed(_run_task)(task, block, number, *shared) for number, block in enumerate(self._delayed)]
        while len(parts) > 1:
            parts = [
                delayed(_merge_all)(merge, *parts[start : start + _FAN_IN]) for start in range(0, len(parts), _FAN_IN)
            ]
        if (result := parts[0].compute()) is None:
            raise ValueError("X has 0 sample(s), while a minimum of 1 is required.")
        return result


def _apply(block: Any, model: Any, method: str, shape: tuple[int, ...], dtype: Any) -> Any:
    return np.asarray(getattr(model, method)(block), dtype) if block.shape[0] else np.empty((0, *shape), dtype)


def lazy_rows(model: Any, method: str, X: Any) -> Any:
    """A Dask array of the method's result, block by block."""
    blocks = Blocks(X)
    model._read_new(blocks.template)
    worker = copy.copy(model)
    worker.n_jobs = 1
    vars(worker).pop("labels_", None)
    dtype, rows = blocks.template.dtype, blocks.source
    if not hasattr(rows, "chunks"):
        rows = rows.map_partitions(_values, meta=np.empty((0, blocks.template.shape[1]), dtype))
    shape: tuple[int, ...]
    layout: dict[str, Any]
    if method == "predict":
        shape, dtype, layout = (), np.dtype(np.int32), {"drop_axis": 1}
    else:
        shape = (model._n_features_out,)
        layout = {"chunks": (rows.chunks[0], shape)}
    shared = sys.modules["dask"].delayed(worker, traverse=False)
    return rows.map_blocks(_apply, shared, method, shape, dtype, meta=np.empty((0, *shape), dtype), **layout)


def _values(frame: pd.DataFrame) -> Any:
    return as_data(frame, min_rows=0).values


def lazy_on_dask(method: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Make a `predict` or `transform` give a lazy array for a Dask array or frame."""

    @functools.wraps(method)
    def dispatch(self: Any, X: Any) -> Any:
        return lazy_rows(self, method.__name__, X) if is_dask(X) else method(self, X)

    return dispatch
