"""Plain values as a tag and simpler values, from which JSON and arrays can hold them."""

import datetime
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import model_selection

from .._base.data import as_data

_SPLITTERS = {
    name: getattr(model_selection, name)
    for name in (
        "GroupKFold",
        "GroupShuffleSplit",
        "KFold",
        "LeaveOneGroupOut",
        "LeaveOneOut",
        "LeavePGroupsOut",
        "LeavePOut",
        "PredefinedSplit",
        "ShuffleSplit",
        "TimeSeriesSplit",
    )
}


def _describe_index(index: pd.Index) -> tuple[str, Any]:
    if isinstance(index, pd.RangeIndex):
        return "range", [index.start, index.stop, index.step, index.name]
    if isinstance(index, pd.MultiIndex):
        return "levels", [index.get_level_values(level) for level in range(index.nlevels)]
    if isinstance(index, pd.PeriodIndex):
        return "periods", [index.asi8, index.freqstr, index.name]
    if isinstance(index, pd.DatetimeIndex):
        return "dates", [index.to_numpy(f"M8[{index.unit}]"), index.tz and str(index.tz), index.name]
    if getattr(index.dtype, "na_value", None) is pd.NA and index.hasnans:
        return "nullable", [index.to_numpy(object), str(index.dtype), index.name]
    return "index", [np.asarray(index), index.name]


def describe(value: Any) -> tuple[str, Any]:
    """A tag, and the simpler values from which `BUILDERS` rebuilds this one."""
    if isinstance(value, float):
        return "float", repr(value)
    if value is pd.NA or value is pd.NaT:
        return "missing", str(value)
    if type(value) is np.ndarray:
        return ("objects", value.tolist()) if value.ndim == 1 else ("reshaped", [value.ravel(), list(value.shape)])
    if isinstance(value, tuple):
        return "tuple", list(value)
    if isinstance(value, dict):
        return "dict", [list(item) for item in value.items()]
    if isinstance(value, datetime.date):
        return "timestamp" if isinstance(value, datetime.datetime) else "date", value.isoformat()
    if isinstance(value, pd.Interval):
        return "interval", [value.left, value.right, value.closed]
    if isinstance(value, pd.Index):
        return _describe_index(value)
    if isinstance(value, pd.Series):
        return "series", [value.to_numpy(), value.index, value.name]
    if isinstance(value, pd.DataFrame):
        return "frame", [value.to_numpy(), value.index, value.columns]
    if sparse.issparse(value):
        rows = value.tocsr()
        return "sparse", [rows.data, rows.indices, rows.indptr, rows.shape]
    kind = type(value)
    if _SPLITTERS.get(kind.__name__) is kind:
        return "splitter", [kind.__name__, {name: getattr(value, name) for name in inspect.signature(kind).parameters}]
    raise TypeError(f"A model that holds a {kind.__name__} cannot be saved: files hold data, never code.")


def _build_dates(values: np.ndarray, zone: str | None, name: Any) -> pd.DatetimeIndex:
    dates = pd.DatetimeIndex(values, name=name)
    return dates.tz_localize("UTC").tz_convert(zone) if zone else dates


BUILDERS: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "missing": {"<NA>": pd.NA, "NaT": pd.NaT}.__getitem__,
    "objects": lambda items: np.fromiter(items, dtype=object),
    "reshaped": lambda parts: parts[0].reshape(parts[1]),
    "tuple": tuple,
    "dict": dict,
    "timestamp": pd.Timestamp,
    "date": datetime.date.fromisoformat,
    "interval": lambda parts: pd.Interval(*parts),
    "range": lambda parts: pd.RangeIndex(*parts[:3], name=parts[3]),
    "levels": pd.MultiIndex.from_arrays,
    "periods": lambda parts: pd.PeriodIndex.from_ordinals(parts[0], freq=parts[1], name=parts[2]),
    "dates": lambda parts: _build_dates(*parts),
    "index": lambda parts: pd.Index(parts[0], name=parts[1]),
    "nullable": lambda parts: pd.Index(*parts[:2], name=parts[2]),
    "series": lambda parts: pd.Series(*parts[:2], name=parts[2]),
    "frame": lambda parts: pd.DataFrame(parts[0].tolist() if parts[0].dtype == object else parts[0], *parts[1:]),
    "sparse": lambda parts: as_data(sparse.csr_array(tuple(parts[:3]), shape=parts[3])).values,
    "splitter": lambda parts: _SPLITTERS[parts[0]](**parts[1]),
}
