"""Stretches of time that a user marks, such as recessions."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .dates import as_dates
from .formats import read_cells

_FORMS = "pairs such as 2007-12:2009-06, a table with a start and an end in each row, or dates with a 0 or 1 for each"


def edge(date: Any, side: str) -> pd.Timestamp:
    """The "start_time" or "end_time" of what `date` names. A year, a quarter or a month stands for the whole of it."""
    found = date if isinstance(date, pd.Period) else pd.Period(str(date).strip())
    if pd.isna(found):
        raise ValueError(f"{date!r} is no date.")
    return getattr(found, side)


def _runs(flags: pd.Series) -> list[tuple[Any, Any]]:
    """Each run of ones, up to the date at which it is over."""
    marks = pd.to_numeric(flags.sort_index(), errors="coerce").fillna(0)
    if flags.dropna().empty or not flags.dropna().astype(str).isin(["0", "1", "0.0", "1.0", "False", "True"]).all():
        raise ValueError(f"The periods to shade must be {_FORMS}.")
    changes = np.flatnonzero(np.diff(marks.to_numpy(int), prepend=0, append=0))
    return [(marks.index[start], marks.index[min(end, len(marks) - 1)]) for start, end in changes.reshape(-1, 2)]


def _of_table(table: pd.DataFrame) -> list[tuple[Any, Any]]:
    if table.shape[1] == 1:
        return _runs(table.iloc[:, 0])
    dates = {name: found for name, cells in table.items() if (found := as_dates(cells, monthly=True)) is not None}
    if len(dates) == 1 and table.shape[1] == 2:
        return _runs(table.drop(columns=list(dates)).iloc[:, 0].set_axis(*dates.values()))
    pairs = pd.DataFrame(dates) if len(dates) == 2 else table
    if len(dates) == 2 and (pairs.iloc[:, 0] > pairs.iloc[:, 1]).all():
        pairs = pairs.iloc[:, ::-1]
    if pairs.shape[1] != 2:
        raise ValueError(f"The periods to shade must be {_FORMS}.")
    return list(pairs.dropna().itertuples(index=False, name=None))


def read_spans(source: Any) -> list[tuple[Any, Any]]:
    """Starts and ends, from pairs, from text with pairs, from a frame or a file of either form, or from a series."""
    if isinstance(source, os.PathLike) or (isinstance(source, str) and (Path(source).exists() or ":" not in source)):
        cells = read_cells(source)
        source = pd.concat(
            [cells.written(place).astype(object) for place in range(len(cells.names))], axis=1, ignore_index=True
        )
    if isinstance(source, pd.DataFrame | pd.Series):
        return _of_table(pd.DataFrame(source))
    pairs = [part.split(":") for part in source.split(",")] if isinstance(source, str) else source
    pairs = list(pairs) if isinstance(pairs, Iterable) else [pairs]
    if any(np.shape(pair) != (2,) for pair in pairs):
        raise ValueError(f"The periods to shade must be {_FORMS}.")
    return [(start, end) for start, end in pairs]


def dated_spans(source: Any) -> list[tuple[pd.Timestamp, pd.Timestamp]]:
    pairs = read_spans(source)
    try:
        spans = [(edge(start, "start_time"), edge(end, "end_time")) for start, end in pairs]
    except ValueError as error:
        raise ValueError(f"A period to shade has a date that cannot be read: {error}") from None
    if backward := [start for start, end in spans if end < start]:
        raise ValueError(f"The period to shade that starts on {backward[0]:%Y-%m-%d} ends before that.")
    return spans
