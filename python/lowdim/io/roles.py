"""The third step of reading: each column's role, from the evidence in its values."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._base.data import Floats
from .._base.messages import counted
from .hints import CALENDAR, SURVEY_WEIGHT, WEIGHT, hints, words

EXAMINED_ROWS = 5000


class Role(NamedTuple):
    role: str
    reason: str
    """Never quotes a cell."""


MEASUREMENT = Role("measurement", "numbers")
DISTINCT_LABELS = Role("id", "labels that never recur")
MAYBE_ID = Role("measurement", "long numbers of one length, which could also be IDs")


def label_role(cells: pd.Series) -> Role:
    """Of a column that holds no numbers."""
    present, distinct = cells.count(), cells.nunique()
    if present == 0:
        return Role("empty", "no values")
    if cells.dtype.kind in "mM":
        return Role("date", "dates or times")
    if distinct == present > 1 and cells.dtype.kind != "b":
        return DISTINCT_LABELS
    if 2 * distinct <= present or cells.dtype.kind == "b" or cells.dtype == "category":
        return Role("category", f"{counted(distinct, 'label')} that {'recur' if distinct > 1 else 'recurs'}")
    return Role("text", "labels that seldom recur")


@dataclass
class NumericColumn:
    name: Any
    """None where the file has no header."""
    values: Floats
    """Up to `EXAMINED_ROWS` of those that are not missing, from the top."""
    low: float
    high: float
    is_first: bool
    neighbour: float
    """The typical size of the nearest other numeric column."""
    text: Callable[[], pd.Series]
    """Gives the first cells as they are written."""

    def role(self) -> Role:
        if len(self.values) == 0:
            return Role("empty", "no values")
        rules = [self._weight, self._time]
        # A count of a phrase such as "voter id" is mostly zero.
        if self._is_whole and self.low >= 0 and 2 * np.count_nonzero(self.values) > len(self.values):
            rules = [
                self._written_code,
                self._calendar,
                self._time,
                self._row_number,
                self._weight,
                self._named_code,
                self._long_code,
            ]
        return next(filter(None, (rule() for rule in rules)), MEASUREMENT)

    @cached_property
    def _hints(self) -> set[str]:
        return set() if self.name is None else hints(self.name)

    @cached_property
    def _is_whole(self) -> bool:
        return bool(np.isfinite(self.high) and (self.values == np.floor(self.values)).all())

    @cached_property
    def _counts(self) -> Any:
        return np.unique(self.values, return_counts=True)[1]

    @cached_property
    def _steps(self) -> Floats:
        return np.diff(self.values)

    @property
    def _is_distinct(self) -> bool:
        return len(self._counts) == len(self.values)

    @property
    def _digits(self) -> int:
        """If all have as many; otherwise zero."""
        shortest, longest = (len(f"{value:.0f}") for value in (self.low, self.high))
        return shortest if shortest == longest else 0

    def _label(self, reason: str) -> Role:
        return Role("category" if len(self._counts) <= min(30, len(self.values) / 3) else "id", reason)

    def _written_code(self) -> Role | None:
        """No one writes a quantity as 007, +44207946 or, in every row, 2E10, unless its name says that it is one."""
        if "measure" in self._hints:
            return None
        cells = [cell for cell in self.text().tolist() if isinstance(cell, str) and cell[-1].isdigit()]
        if (
            any(cell[0] == "0" and len(cell) > 1 and cell.isdigit() for cell in cells)
            and len(set(map(len, cells))) == 1
        ):
            return self._label("digits with leading zeros")
        if cells and all(re.fullmatch(r"\+\d{7,}", cell) for cell in cells):
            return Role("id", "telephone numbers")
        if len(cells) > 2 and all(re.fullmatch(r"\d+[EDd]\d+", cell) for cell in cells):
            return self._label("codes of digits and a letter")
        if cells and self.high >= 2**53 and all(map(str.isdigit, cells)):
            return Role("id", "more digits than a measurement has")
        return None

    def _time(self) -> Role | None:
        is_named = self._hints & {"year", "date"} and "measure" not in self._hints
        if is_named and self.low >= 1000 and self.high <= 2200 and np.mean(self._steps >= 0) > 0.8:
            return Role("date", "years with fractions, in order")
        years = np.round(self.values % 1 * 1e4, 6)
        if self.low >= 1 and self.high < 13 and len(years) >= 8 and np.isin(years, np.arange(1950, 2051)).all():
            return Role("date", "months and years, with a point between")
        if (
            any(self.low >= 5e8 * unit and self.high <= 3e9 * unit for unit in (1, 1e3))
            and "measure" not in self._hints
        ):
            is_clock = len(self.values) >= 10 and (self._steps >= 0).all() and self.high < 1.05 * self.low
            if "date" in self._hints or is_clock:
                return Role("date", "seconds since 1970")
        return None

    def _calendar(self) -> Role | None:
        low, high, count = self.low, self.high, len(self.values)
        if "measure" in self._hints:
            return None
        if "year" in self._hints and ((low >= 1000 and high <= 2200) or (len(words(self.name)) == 1 and high < 100)):
            return Role("date", "years, as its name says")
        if low >= 1700 and high <= 2100 and count >= 5 and low < high:
            # Years run in steps, perhaps starting over for each firm; or else fill a short span many times over.
            median_step = float(np.median(self._steps[self._steps != 0] if self._steps.any() else 0))
            in_steps = np.mean(np.isin(self._steps, (0, median_step))) >= 0.6
            is_dense = low >= 1900 and high <= 2040 and count >= 3 * (high - low + 1) <= 4 * len(self._counts)
            if in_steps or (is_dense and not WEIGHT.search(str(self.name))):
                return Role("date", "whole numbers that run like years")
        first, last = CALENDAR.get(str(self.name).casefold(), (1, 0))
        if first <= low and high <= last:
            return Role("date", "places in the calendar, as its name says")
        if "date" in self._hints or count >= 10:
            days = self.values if self._digits == 8 else self.values * 100 + 1
            year, month, day = days // 10000, days // 100 % 100, days % 100
            is_date = (year >= 1800) & (year <= 2100) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
            if is_date.all():
                return Role("date", "dates written as digits")
        is_day_count = (
            words(self.name)[-1] in ("date", "datum", "dob")
            and "to" not in words(self.name)
            and low >= 1e4
            and high <= 6e4
        )
        if "date" in self._hints and is_day_count:
            return Role("date", "days since a fixed date, as its name says")
        return None

    def _row_number(self) -> Role | None:
        count = len(self.values)
        if count < (4 if self.is_first else 10) or "measure" in self._hints:
            return None
        # Heights from 58 to 72 also run in steps of one, but no one counts rows from 58.
        if (self.low % 100 <= 1 or self.low >= 1000 or count >= 100) and (self._steps == 1).all():
            return Role("id", "counts the rows")
        if self.is_first and count >= 10 and self.low <= 1 and self._is_distinct and self.high - self.low == count - 1:
            return Role("id", "numbers the rows")
        return None

    def _named_code(self) -> Role | None:
        meaning, kinds = self._hints, len(self._counts)
        if "measure" in meaning:
            return None
        if "id" in meaning or ("zip" in meaning and self.high >= 1000) or ("phone" in meaning and self.low >= 1e6):
            return self._label("whole numbers, named as IDs")
        if not meaning & {"code", "entity"}:
            return None
        is_grouped = 2 < kinds <= 0.75 * len(self.values) and (
            np.count_nonzero(self._steps) == kinds - 1 or np.ptp(self._counts) == 0 < self._counts[0] - 1
        )
        is_whole_word = words(self.name)[-1] in ("code", "key") or ("entity" in meaning and self._is_distinct)
        is_serial = self._is_distinct and (
            self.high - self.low < 1.5 * kinds or self.is_first or (self._steps > 0).all()
        )
        if is_grouped or is_whole_word or is_serial or self._digits >= 4 or self.low >= 1e4:
            return self._label("whole numbers that label rows or groups, as its name says")
        return None

    def _long_code(self) -> Role | None:
        """Quantities this large vary in length or are rounded, and do not recur to the last digit."""
        count, kinds, typical = len(self.values), len(self._counts), np.median(self.values)
        if count < 8 or kinds < 3 or typical < 1e5 or "measure" in self._hints or np.mean(self.values % 10 == 0) > 0.5:
            return None
        leads = self.is_first and kinds >= 0.8 * count and typical > 100 * self.neighbour
        if leads and (self.name is None or self._digits):
            return Role("id", "long numbers that tell the rows apart, in the first column")
        if not self._digits:
            return None
        if kinds <= 0.75 * count and self.high - self.low > kinds and (self._digits >= 7 or self.high < 1.1 * self.low):
            return Role("id", "long numbers of one length that recur exactly")
        is_series = np.std(self._steps) < 0.5 * np.std(self.values)
        if self._digits >= 9 and not is_series and self.high - self.low < 0.01 * self.low:
            return Role("id", "long numbers that begin alike")
        return (
            MAYBE_ID
            if (self._digits >= 7 or kinds <= 0.75 * count) and not is_series and typical > 100 * self.neighbour
            else None
        )

    def _weight(self) -> Role | None:
        """Survey weights are scaled to a mean of 1, or are shared by a stratum's rows. Bodies' weights are neither."""
        if self.low < 0 or not 0 < self.high < np.inf or not WEIGHT.search(str(self.name)):
            return None
        count, mean, spread = len(self.values), self.values.mean(), self.values.std()
        if SURVEY_WEIGHT.fullmatch(str(self.name)) and not (30 < mean < 250 and 0.05 < spread / mean < 0.3):
            return Role("weight", "positive, and named as survey weights")
        if count < 20 or "measure" in self._hints or self._is_whole or self.low == self.high:
            return None
        # A liver may weigh about 1 too, but varies less, and is named.
        is_bare = words(self.name)[0] in ("weight", "weights", "wt", "wgt", "w", "pw", "final", "sample", "gewicht")
        if min(abs(mean - 1), abs(mean * count - 1)) < 1e-3 * (spread > 0.2 * mean or is_bare) or (
            is_bare and spread > 0.2 and abs(mean - 1) < 0.1
        ):
            return Role("weight", "positive with a mean or a sum of 1, and named as weights")
        # Pounds turned into kilograms recur too, but lie on a grid.
        levels = np.unique([*self.values, self.low, self.high])
        gaps = np.diff(levels) / np.diff(levels).min()
        is_on_grid = len(levels) > 5 and gaps.sum() < 20 * len(levels)
        if 4 * len(levels) <= count and not is_on_grid and spread > 0.25 * mean:
            return Role("weight", "a few exact values shared by many rows, and named as weights")
        return None
