"""Dates, however they are spelled."""

import warnings

import numpy as np
import pandas as pd

_DAYS = ["%Y/%m/%d", "%Y.%m.%d", "%m/%d/%Y", "%d/%m/%Y", "%m-%d-%Y", "%d-%m-%Y", "%d.%m.%Y"]
_DAYS += ["%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d-%b-%Y"]
_MONTHS = ["%Y:%m", "%Ym%m", "%m/%Y", "%b %Y", "%B %Y", "%b-%Y", "%Y-%b", "%Y %b"]
_SHORT_YEARS = [
    f"{first}{mark}{second}{mark}{third}"
    for mark in "/.-"
    for first, second, third in [("%m", "%d", "%y"), ("%d", "%m", "%y"), ("%y", "%m", "%d")]
]
_SHORT_YEARS += ["%b-%y", "%b %y", "%b%y", "%B %y", "%y-%b", "%d-%b-%y", "%d %b %y"]
_SHORT_YEAR_PATTERN = r"(\d\d?[-/. ])?(\d\d?[-/.]|[A-Za-z]{3,9}[- ]?)\d\d|\d\d-[A-Za-z]{3}"
# As in spreadsheets, a series whose last two-digit year is below this ends after 2000.
_CENTURY_PIVOT = 50
_TIMES = [" %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]


def _parse(cells: pd.Series, form: str) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):
        return pd.to_datetime(cells, format=form, errors="coerce", utc=True).dt.tz_localize(None)


def _assign_centuries(dates: pd.Series) -> pd.Series:
    """Put two-digit years in the shortest span that holds them all. strptime would put 1968 after 2019."""
    years = dates.dt.year % 100
    distinct = np.sort(years.dropna().unique())
    last = distinct[np.diff(distinct, append=distinct[0] + 100).argmax()]
    full_years = (2000 if last < _CENTURY_PIVOT else 1900) + years - 100 * (years > last)
    parts = pd.DataFrame({"year": full_years, "month": dates.dt.month, "day": dates.dt.day})
    return pd.to_datetime(parts, errors="coerce")


def _is_sorted(dates: pd.Series) -> bool:
    present = dates.dropna()
    return len(present) > 2 and bool(present.is_monotonic_increasing or present.is_monotonic_decreasing)


def as_dates(column: pd.Series, *, monthly: bool = False) -> pd.Series | None:
    """The column as dates, if it has exactly one reading. 01/02/2024 may have two.

    Two-digit years must be sorted as well: Dec-19 may also be a day, and 10-11-12 a code.
    """
    if column.dtype.kind == "M":
        return column
    kind, present = pd.api.types.infer_dtype(column), column.dropna()
    if kind in ("datetime", "date"):
        dates = pd.to_datetime(column, utc=False, errors="coerce")
        return dates if dates.count() == len(present) else None
    if kind != "string" or present.empty:
        return None
    has_short_years = not present.head(20).str.contains(r"\d{4}\D|\D\d{4}").all()
    if has_short_years and not present.head(20).str.fullmatch(_SHORT_YEAR_PATTERN).all():
        return None
    times = _TIMES if ":" in present.iloc[0] else [""]
    forms = _SHORT_YEARS if has_short_years else ["ISO8601", *_MONTHS, *(day + time for day in _DAYS for time in times)]
    readings: list[pd.Series] = []
    for form in forms:
        if _parse(present.head(20), form).notna().all():
            dates = _assign_centuries(_parse(column, form)) if has_short_years else _parse(column, form)
            is_valid = dates.count() == len(present) and (not has_short_years or _is_sorted(dates))
            if is_valid and not any(dates.equals(other) for other in readings):
                readings.append(dates)
    # Monthly data are dated the first of each month, not the first days of each January.
    firsts = [
        dates for dates in readings if (dates.dropna().dt.day == 1).all() and (monthly or dates.dt.year.nunique() > 1)
    ]
    readings = firsts or readings
    return readings[0] if len(readings) == 1 else None
