"""The FRED-MD panel of monthly US series (McCracken and Ng, 2016)."""

import math
import os
from typing import Any

import numpy as np
import pandas as pd

from .._base import arguments
from .._base.messages import counted, listing, notify
from .._base.series import far_from_median
from .amounts import as_numbers
from .cells import Cells
from .dates import as_dates
from .formats import read_cells
from .spans import edge

_DIFFERENCES = {1: 0, 2: 1, 3: 2, 4: 0, 5: 1, 6: 2, 7: 1}
# A series' gaps are few if they are at most this share of the months; or this many, which two missing months can make.
_FEW_SHARE, _FEW_MONTHS = 0.03, 6
# A month in which this share of the series have outliers is pointed out.
_SHOCK = 0.15


def _stationary(series: pd.Series, code: int) -> pd.Series:
    if code in (4, 5, 6):
        if (series <= 0).any():
            raise ValueError(
                f"{series.name} has code {code}, which takes logs, but is not positive in {series.idxmin():%Y-%m}."
            )
        series = np.log(series)
    if code == 7:
        if (zero := series.iloc[:-1] == 0).any():
            raise ValueError(f"{series.name} has code 7, which divides by it, but is zero in {zero.idxmax():%Y-%m}.")
        series = series / series.shift() - 1
    for _ in range(_DIFFERENCES[code]):
        series = series.diff()
    return series


def _bound(name: str, value: Any, side: str) -> pd.Timestamp | None:
    try:
        return None if value is None else edge(value, side)
    except ValueError:
        raise ValueError(f"{name} must be a year, month or date, such as 1960 or '1960-01', not {value!r}.") from None


def _levels(cells: Cells, decimal: str | None) -> tuple[pd.DataFrame, pd.Series]:
    """The series by month, and their transformation codes."""
    labels = cells.written(0).astype(object)
    is_code = labels.astype(str).str.fullmatch(r"(transform\w*|tcodes?):?", case=False)
    if is_code.sum() != 1 or len(cells.names) == 1:
        raise ValueError("A FRED-MD file has one row of transformation codes, which begins with 'Transform:'.")
    numbers = as_numbers(cells, list(range(1, len(cells.names))), decimal)
    codes = numbers[is_code].iloc[0]
    if unknown := list(codes.index[~codes.isin(_DIFFERENCES)]):
        raise ValueError(f"Transformation codes run from 1 to 7, but not those of {listing(unknown)}.")
    # The quarterly panel has a further row, which marks the series used for factors.
    is_month = ~is_code & ~labels.astype(str).str.fullmatch("factors:?", case=False) & numbers.notna().any(axis=1)
    labels, numbers = labels[is_month], numbers[is_month]
    if labels.empty:
        raise ValueError("The file has transformation codes, but no months.")
    if (faulty := labels.isna() | np.isinf(numbers).any(axis=1)).any():
        raise ValueError(f"{cells.place.title()} {faulty.idxmax()} has no date, or has an infinite value.")
    dates = as_dates(labels, monthly=True)
    if dates is None:
        raise ValueError(
            f"The dates, from {labels.iloc[0]!r} to {labels.iloc[-1]!r}, cannot all be read in one certain way. "
            "Write them as 1960-01-01."
        )
    panel = numbers.set_axis(pd.DatetimeIndex(dates, name="date")).sort_index()
    steps = np.diff(panel.index.year * 12 + panel.index.month)
    if (uneven := (steps == 0) | (steps != steps.min(initial=12))).any():
        raise ValueError(
            f"The dates skip or repeat a month after {panel.index[uneven.argmax()]:%Y-%m}, "
            "so differences between rows would be wrong."
        )
    return panel, codes


def _compute_checksum(series: pd.Series) -> float:
    return math.fsum(series.dropna().abs())


def _record_outliers(panel: pd.DataFrame, is_outlier: pd.DataFrame) -> dict[str, Any]:
    """Return plain data for `attrs`: by series, its outliers by date, and a checksum of its other values."""
    return {
        name: {
            "values": {date.isoformat(): float(value) for date, value in series[is_outlier[name]].items()},
            "checksum": _compute_checksum(series[~is_outlier[name]]),
        }
        for name, series in panel.items()
        if is_outlier[name].any()
    }


def restore_outliers(panel: pd.DataFrame, target: Any = None) -> pd.DataFrame:
    """Undo `read_fredmd(remove_outliers=True)`, which uses later dates and would delete outcomes of a forecast.

    A series that has changed since, and so may have other units, is left as it is. If it is `target`, that is an error.
    """
    removed = {name: record for name, record in panel.attrs.get("removed", {}).items() if name in panel}
    if not removed:
        return panel
    restored = pd.DataFrame(panel, copy=True)
    restored.attrs = {}
    for name, record in removed.items():
        outliers = pd.Series(record["values"]).rename(pd.Timestamp).reindex(panel.index)
        if _compute_checksum(restored[name]) == record["checksum"]:
            restored[name] = restored[name].fillna(outliers)
        elif name == target and (restored[name].isna() & outliers.notna()).any():
            raise ValueError(
                f"The target {name!r} lost outcomes to read_fredmd(remove_outliers=True), and has changed since. "
                "Read it with remove_outliers=False: forecast applies that rule itself, to the other series."
            )
    return restored


def read_fredmd(
    path: str | os.PathLike[str],
    start: Any = None,
    end: Any = None,
    *,
    balanced: bool | None = None,
    remove_outliers: bool = False,
    transform: bool = True,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read a FRED-MD file, and make each series stationary by its transformation code.

    Parameters
    ----------
    path : path
    start, end : int, str or date, optional
        The window, inclusive: 1960, "1960-01" or a date. Series are transformed before it is cut.
    balanced : bool, optional
        True drops every series that has a gap in the window, and False none. By default a window drops those that
        lack over 3% of its months and over 6 of them, or a third. The others keep their gaps, for imputation.
        A notice names both kinds.
    remove_outliers : bool, default False
        Make gaps of the cells that lie over 10 interquartile ranges from their series' median in the window, as
        McCracken and Ng do. No series is dropped for those. `forecast` puts them back, and applies the
        rule itself, from the past alone.
    transform : bool, default True
        False gives the levels.
    decimal : str, optional
        The decimal mark, where the numbers have two readings.

    Returns
    -------
    DataFrame
        Indexed by date. `attrs["codes"]` holds the codes, `attrs["dropped"]` the series dropped, and
        `attrs["outliers"]` each series' number of outliers, where it has any.

    Examples
    --------
    >>> import lowdim, pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "panel.csv")
    >>> _ = path.write_text("sasdate,RATE\\nTransform:,2\\n12/1/1999,5\\n1/1/2000,5.5\\n2/1/2000,5.25\\n")
    >>> lowdim.read_fredmd(path, 2000)["RATE"].tolist()
    [0.5, -0.25]
    """
    cells = read_cells(path, decimal=decimal)
    panel, codes = _levels(cells, decimal)
    for note in cells.notes:
        notify(note)
    balanced = balanced if balanced is None else arguments.flag("balanced", balanced)
    has_window = start is not None or end is not None
    drops = has_window if balanced is None else balanced
    if transform:
        panel = pd.DataFrame({name: _stationary(series, int(codes[name])) for name, series in panel.items()})
        if drops and (start is None or not balanced):
            # The first months have no differences, and would count as gaps.
            panel = panel.iloc[max(_DIFFERENCES[int(code)] + (code == 7) for code in codes) :]
    panel = panel.loc[_bound("start", start, "start_time") : _bound("end", end, "end_time")]
    if panel.empty:
        raise ValueError(f"The file has no month between {start} and {end}.")
    few = 0 if balanced else min(max(_FEW_SHARE * len(panel), _FEW_MONTHS), len(panel) / 3)
    dropped = list(panel.columns[panel.isna().sum() > few]) if drops else []
    panel = panel.drop(columns=dropped)
    is_far = pd.DataFrame(far_from_median(panel.to_numpy(np.float64)) & transform, panel.index, panel.columns)
    notes, removed = [], {}
    if dropped:
        notes.append(f"Dropped {len(dropped)} series with gaps in the window: {listing(dropped, 8)}.")
    if drops and len(kept := panel.columns[panel.isna().any()]):
        notes.append(f"Kept {len(kept)} series with a few gaps, to be imputed: {listing(kept, 8)}.")
    if arguments.flag("remove_outliers", remove_outliers):
        if not transform:
            raise ValueError("remove_outliers applies to stationary series, and so needs transform=True.")
        removed = _record_outliers(panel, is_far)
        panel = panel.mask(is_far)
        notes.append(
            f"Removed {counted(int(is_far.sum().sum()), 'outlier')}, over 10 interquartile ranges from the median."
        )
    elif has_window and is_far.mean(axis=1).max() > _SHOCK:
        notes.append(
            f"{is_far.sum(axis=1).max()} series have an outlier in {is_far.sum(axis=1).idxmax():%Y-%m}, so that month "
            "may decide the components. remove_outliers (--remove-outliers) applies McCracken and Ng's rule."
        )
    for note in notes:
        notify(note)
    outliers = {name: int(count) for name, count in is_far.sum().items() if count}
    panel.attrs = {"codes": {name: int(codes[name]) for name in panel}, "dropped": dropped, "outliers": outliers}
    if removed:
        panel.attrs["removed"] = removed
    return panel
