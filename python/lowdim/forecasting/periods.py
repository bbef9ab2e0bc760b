"""A panel's rows as successive periods."""

import operator
import re
from typing import Any

import numpy as np
import pandas as pd

from .._base.data import Data, Floats, MatrixLike, as_array, as_data
from .._base.messages import counted, listing, name_text
from .._base.missing import incomplete_rows
from ..io.dates import as_dates
from ..io.fredmd import restore_outliers
from ..io.spans import edge

# Dates are regular if this share of their steps are the usual one. Working days have 0.8, less the holidays.
_REGULAR = 0.7
# A month or a day that starts over moves against the direction of time once in 12 steps, or less often.
_MIN_MONOTONE_SHARE = 0.9


def _ticks(dates: pd.Index) -> Any:
    """Whole numbers that are evenly spaced if the dates are: months, unless two dates share one."""
    if isinstance(dates, pd.PeriodIndex):
        return dates.asi8
    if not isinstance(dates, pd.DatetimeIndex):
        return dates.to_numpy()
    months = np.asarray(dates.year * 12 + dates.month)
    return months if len(np.unique(months)) == len(months) else dates.tz_localize(None).as_unit("s").asi8


def _usual_step(ticks: Any) -> tuple[Any, float]:
    steps, counts = np.unique(np.diff(np.sort(ticks)), return_counts=True)
    return steps[counts.argmax()], counts.max() / counts.sum()


def are_regular(dates: pd.Index) -> bool:
    """Whether these are the dates of a series, and not those on which some events happened."""
    return len(dates) > 2 and dates.is_unique and not dates.hasnans and _usual_step(_ticks(dates))[1] >= _REGULAR


def _places(dates: pd.Index) -> Any:
    """Each sorted date's row. A missing week or month leaves a gap, but nights and weekends do not."""
    if are_regular(dates):
        ticks = _ticks(dates)
        step = _usual_step(ticks)[0]
        is_daily = isinstance(dates, pd.DatetimeIndex) and (dates[1:] - dates[:-1]).min().days < 6
        if not (is_daily or (np.diff(ticks) % step).any()) and ticks[-1] - ticks[0] < 2 * step * len(ticks):
            return (ticks - ticks[0]) // step
    return np.arange(len(dates))


def date_after(dates: pd.Index, steps: int) -> Any:
    """The date so many periods after the last of these; or words, where the calendar does not tell."""
    if isinstance(dates, pd.PeriodIndex):
        return dates[-1] + steps
    if not isinstance(dates, pd.DatetimeIndex):
        return dates[-1] + steps * (dates[-1] - dates[-2])
    if frequency := pd.DatetimeIndex(dates[-12:].to_numpy(), freq="infer").freq:
        return pd.date_range(dates[-1], periods=steps + 1, freq=frequency)[-1]
    return f"{counted(steps, 'period')} after {name_text(dates[-1])}"


def as_time(index: pd.Index) -> pd.Index | None:
    """Dates, however they are held; or years, or other numbers that run one way."""
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex):
        return index
    if index.dtype.kind in "iu":
        return index if index.is_unique and (index.is_monotonic_increasing or index.is_monotonic_decreasing) else None
    if index.nlevels > 1 or index.dtype.kind == "f":
        return None
    labels = index.astype(str).str.upper().str.replace(r"^(Q[1-4])\W?(\d{4})$", r"\2\1", regex=True)
    if labels.str.fullmatch(r"\d{4}\W?Q[1-4]").all():
        return pd.PeriodIndex(labels.str[:4] + labels.str[-2:], freq="Q", name=index.name)
    dates = as_dates(index.to_series())
    return None if dates is None else pd.DatetimeIndex(dates, name=index.name)


def find_time_direction(labels: pd.Index) -> int:
    """Return 1 if row names that are not readable dates run from the oldest to the newest, and -1 for the reverse.

    The number in them that changes least often, such as the year in "Dez 19" or "2019-W05", gives the direction.
    Names without a number that changes say nothing, and give 1.
    """
    numbers = [re.findall(r"\d{1,15}", str(label)) for label in labels]
    if len(set(map(len, numbers))) > 1 and all(numbers):
        numbers = [own[-1:] for own in numbers]
    if len(set(map(len, numbers))) == 1:
        fields = np.array(numbers, np.int64).reshape(len(numbers), -1).T
        # Two-digit years pass from 99 to 00.
        steps = [(np.diff(field) + 50) % 100 - 50 if field.max() < 100 else np.diff(field) for field in fields]
        changes = min((own[own != 0] for own in steps if own.any()), key=len, default=np.ones(1))
        for direction in (1, -1):
            if np.mean(direction * changes > 0) >= _MIN_MONOTONE_SHARE:
                return direction
    elif 2 * sum(map(bool, numbers)) < len(numbers):
        return 1
    first, last = (name_text(label) for label in labels[[0, -1]])
    raise ValueError(
        f"The rows are named {first!r} to {last!r}, from which their order in time cannot be read. "
        "Write the dates as 2024-01-31; or sort the rows from the oldest to the newest, and remove their names."
    )


class Periods:
    """`values` and `target` are in the order of time, with the sorted `dates` in the rows `places`."""

    def __init__(self, panel: MatrixLike, target: Any) -> None:
        if (
            isinstance(panel, pd.DataFrame)
            and len(stamps := panel.select_dtypes(["datetime", "datetimetz"]).columns) == 1
        ):
            panel = panel.set_index(stamps[0])
        elif isinstance(panel, pd.DataFrame):
            texts = panel.select_dtypes(exclude=["number", "bool"])
            if texts.shape[1] == 1 and as_time(pd.Index(texts.iloc[:, 0])) is not None:
                panel = panel.set_index(texts.columns[0])
        if isinstance(panel, pd.DataFrame):
            panel = restore_outliers(panel, target if isinstance(target, str) else None)
        data = as_data(panel, "panel", dense_only="forecast")
        incomplete_rows(data)
        self.series, (self.name, outcome) = data.column_names, _read_target(target, data)
        dates = as_time(data.row_names)
        self.dates = pd.RangeIndex(data.shape[0]) if dates is None else dates
        if dates is None and data.row_names.dtype.kind not in "iu":
            self.dates = self.dates[:: find_time_direction(data.row_names)]
        if self.dates.hasnans:
            raise ValueError("A row of the panel has no date.")
        if not self.dates.is_unique:
            twice = name_text(self.dates[self.dates.duplicated()][0])
            raise ValueError(
                f"The panel needs a row per date and a column per series, but has {twice} twice. Pivot it."
            )
        order = self.dates.argsort()
        self.dates = self.dates[order]
        self.places = _places(self.dates)
        self.values = np.full((self.places[-1] + 1, data.shape[1]), np.nan)
        self.target = np.full(len(self.values), np.nan)
        self.values[self.places], self.target[self.places] = data.values[order], outcome[order]

    def first_from(self, start: Any) -> int:
        """The row of the first date that is not before `start`."""
        try:
            if isinstance(self.dates, pd.DatetimeIndex):
                bound = edge(start, "start_time").tz_localize(self.dates.tz)
            elif isinstance(self.dates, pd.PeriodIndex):
                bound = edge(start, "start_time").to_period(self.dates.freq)
            else:
                bound = operator.index(start)
            return int(self.places[self.dates >= bound][0])
        except ValueError, TypeError, IndexError, OverflowError:
            last = name_text(self.dates[-1])
            raise ValueError(f"start must be a date of the panel, which ends in {last}, not {start!r}.") from None


def _read_target(target: Any, data: Data) -> tuple[Any, Floats]:
    names = data.column_names
    if isinstance(target, str | int | np.integer | tuple):
        places = np.flatnonzero([name == target for name in names])
        if not len(places) and not isinstance(target, str | tuple | bool) and 0 <= target < len(names):
            places = np.array([target])
        if len(places) != 1:
            raise ValueError(
                f"target must name one column of the panel, or be a series, but {len(places)} are named {target!r}. "
                f"It has {listing(map(repr, names), 12)}."
            )
        return names[places[0]], data.values[:, places[0]]
    if isinstance(target, pd.Series) and data.index is not None and not target.index.equals(data.index):
        if not (target.index.is_unique and data.index.isin(target.index).any()):
            raise ValueError("target is a series whose dates repeat, or are not the panel's.")
        target = target.reindex(data.index)
    values = as_array(target, "target", np.float64)
    if values.shape != data.shape[:1] or np.isinf(values).any():
        raise ValueError(f"target must name a column, or have a number or a gap for each of the {data.shape[0]} rows.")
    return getattr(target, "name", None) or "the target", values
