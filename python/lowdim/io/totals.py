"""Rows that sum up other rows. Their values must show it: a label only lowers the bar."""

import math
import re
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._base.data import Floats, Integers
from .._base.messages import counted, listing
from .cells import EMPTY, STRINGS, TEXT, Cells
from .spelling import any_amount

_TOTAL = r"(?:sub|grand)?[ -]?tot(?:al[es]?|aux)|sum|summe|gesamt\w*|insgesamt|overall|合計|总计|合计|итого|всего"
_WHOLE = r"all(?: \w+)*|world|ensemble"
_MEAN = r"mean|average|avg|mittelwert|moyenne|promedio"


def _deviation(parts: Floats) -> Floats:
    return np.nanstd(parts, axis=0, ddof=1)


# By the words for it. The first two can be known without a label, and the others after one of them.
_STATISTICS: dict[str, Callable[[Floats], Floats]] = {
    f"{_TOTAL}|{_WHOLE}": lambda parts: np.nansum(parts, axis=0),
    f"{_MEAN}|{_TOTAL}|{_WHOLE}": lambda parts: np.nanmean(parts, axis=0),
    r"s\.?d|std\w*|deviation": _deviation,
    r"s\.?d|std\w*|deviation|sigma": lambda parts: np.nanstd(parts, axis=0),
    "var|variance": lambda parts: _deviation(parts) ** 2,
    r"s\.?e|sem|error": lambda parts: _deviation(parts) / np.sqrt(np.isfinite(parts).sum(axis=0)),
    "median": lambda parts: np.nanmedian(parts, axis=0),
    "min|minimum": lambda parts: np.nanmin(parts, axis=0),
    "max|maximum": lambda parts: np.nanmax(parts, axis=0),
    "range": lambda parts: np.nanmax(parts, axis=0) - np.nanmin(parts, axis=0),
    "n|count": lambda parts: np.isfinite(parts).sum(axis=0).astype(float),
    "cv": lambda parts: _deviation(parts) / np.nanmean(parts, axis=0),
    "cv|rsd": lambda parts: 100 * _deviation(parts) / np.nanmean(parts, axis=0),
}
_PRECISE = 2
# Rows that are known as summaries by their place in a block of others.
_OTHER_STATISTICS = r"q[1-3]|\d+(?:\.\d+)?%|%|ci|iqr|quartile|percentile|percent|share|skew\w*|kurt\w*|mode|lower|upper"
_MOST_COLUMNS, _EDGE_ROWS, _SMALL_TABLE, _MOST_MISSES = 24, 12, 5000, 300
# How unlikely a match must be to have come by chance: under a label that says so, under none, and under any other.
_NAMED, _BLANK, _UNNAMED = 0.02, 1e-3, 1e-5


def _holding(words: str) -> str:
    return rf"(?i)(?:^|[\s(,:-])(?:{words})(?:$|[\s),:.%])"


def _steps(values: Floats) -> Floats:
    """The last digit that each value shows, as a power of ten up to 1."""
    scaled = values * 10.0 ** np.arange(40).reshape(-1, *[1] * values.ndim)
    return 1 / 10.0 ** (np.abs(scaled - np.round(scaled)) > 1e-12 * np.abs(scaled)).sum(axis=0)


class _Search:
    """Goes down the rows, and compares each candidate with the rows since the top or since an earlier total.

    `labels` has, by position, those that hold a word such as total, and "" for a row that lacks its label.
    """

    def __init__(self, table: Floats, labels: dict[int, str]) -> None:
        self.table, self.labels, self.is_total = table, labels, np.zeros(len(table), bool)
        self.sample = table[:: len(table) // 1000 + 1]
        self.step = _steps(self.sample[:50]).min(axis=0)
        self.middle = np.nanmedian(self.sample, axis=0)
        self.spread = np.nanmedian(np.abs(self.sample - self.middle), axis=0)

    def _bar(self, position: int, words: str) -> float:
        label = self.labels.get(position)
        return _BLANK if label == "" else _NAMED if label and re.search(_holding(words), label) else _UNNAMED

    def _match(self, position: int, targets: Floats, slack: Floats) -> tuple[float, float]:
        """The share of its columns in which the row equals `targets`, and the chance that any row would."""
        row = self.table[position]
        present, step, misses = np.isfinite(row + targets), _steps(row), np.abs(row - targets)
        if not (hits := misses <= 0.51 * step + slack + 1e-9 * np.abs(row)).any():
            return 0, 1
        window = np.where(misses <= 0.51 * step, step / 2, step / 2 + slack)
        others = (np.abs(self.sample - row) <= window).sum(axis=0) - 1
        reach = np.maximum(np.abs(targets - self.middle), 4 * self.spread)
        chances = np.nan_to_num(np.clip(np.maximum(2 * window / reach, others / len(self.sample)), 1e-6, 1), nan=1)
        # Columns that go together are no separate evidence, so only the three most telling count.
        telling = np.sort(chances[hits])[:3]
        return hits.sum() / present.sum(), math.comb(
            int(present.sum()), min(len(telling), int((present & ~hits).sum()))
        ) * telling.prod()

    def _is_group_total(self, position: int, sums: Floats, counts: Floats, terms: Floats) -> bool:
        """`terms` counts the cells that are not zero."""
        bar = self._bar(position, f"{_TOTAL}|{_WHOLE}")
        # Parts were rounded each on its own. A sum of one row is a copy, unless its label says otherwise.
        slack = self.step * np.sqrt(counts) * ((self.step < 1) | (bar == _NAMED))
        share, chance = self._match(position, sums, slack) if terms.max() >= 2 - (bar == _NAMED) else (0, 1)
        # Rates and years do not add up, so a sum may miss some columns.
        if chance < bar * (1 if share >= 0.5 else 0.05 * (bar == _NAMED)):
            return True
        # The last total may also hold rows that are suppressed, or not listed.
        if bar == _NAMED and position == len(self.table) - 1 and counts.min() >= 5:
            row = self.table[position]
            if np.mean((row >= 0.98 * sums) & (sums > 3 * np.nanmax(np.abs(self.table[:position]), axis=0))) >= 0.5:
                return True
        if bar == _NAMED and share == 1 and self._match(position, sums, 0 * slack)[0] == 1:
            return True
        if counts.max() < 2 or self._bar(position, _MEAN) != _NAMED:
            return False
        share, chance = self._match(position, sums / counts, slack / counts)
        return share == 1 and chance < _NAMED

    def _closing_statistics(self) -> None:
        """A block of rows at the end that each describe all the rows above it. The longest such block counts."""
        count = len(self.table)
        for start in range(max(count - _EDGE_ROWS, 3), count):
            # In a large table, only a labelled row is worth a pass over all the others.
            if count > _SMALL_TABLE and start not in self.labels:
                continue
            parts = self.table[:start][~self.is_total[:start]]
            if len(parts) < 3 or not (self.is_total[start] or self._is_statistic(start, parts, leads=True)):
                continue
            if all(
                self.is_total[row] or self.labels.get(row) or self._is_statistic(row, parts, leads=False)
                for row in range(start + 1, count)
            ):
                self.is_total[start:] = True
                return

    def _is_statistic(self, position: int, parts: Floats, *, leads: bool) -> bool:
        for place, (words, statistic) in enumerate(_STATISTICS.items()):
            if (bar := self._bar(position, words)) == _NAMED or place < _PRECISE or not leads:
                share, chance = self._match(position, statistic(parts), self.step / np.sqrt(len(parts)) / 2)
                is_bare = re.fullmatch(rf"(?i)(?:{words})\W*", self.labels.get(position, "")) is not None
                if share == 1 and (chance < (bar if leads else _NAMED) or is_bare):
                    return True
                if bar == _NAMED and share >= 0.5 and chance < _BLANK:
                    return True
        return False

    def _forget_stray_sums(self) -> None:
        """2, 5, 7 is no subtotal. Without labels, sums count only if they cover all the rows between them."""
        totals = np.flatnonzero(self.is_total)
        if len(totals) and not self.is_total[-1]:
            self.is_total[[row for row in totals if row not in self.labels]] = False

    def _candidates(self) -> Integers:
        """Labelled rows, the last ones, and in a small table those as large as the two above them together."""
        chosen = np.isin(np.arange(len(self.table)), list(self.labels))
        chosen[-_EDGE_ROWS:] = True
        if len(self.table) <= _SMALL_TABLE:
            sizes = np.abs(np.nan_to_num(self.table))
            chosen[2:] |= ((sizes[2:] >= sizes[1:-1] + sizes[:-2]) & (sizes[2:] > 0)).mean(axis=1) >= 0.5
        return np.flatnonzero(chosen)

    def run(self) -> NDArray[np.bool_]:
        running, done, misses = np.zeros((3, self.table.shape[1])), 0, 0
        starts = [running]
        for position in self._candidates():
            if misses > _MOST_MISSES and position < len(self.table) - _EDGE_ROWS:
                continue
            rows, misses = self.table[done:position], misses + 1
            running = running + np.array(
                [np.nansum(rows, axis=0), np.isfinite(rows).sum(axis=0), (np.abs(rows) > 0).sum(axis=0)]
            )
            done = position
            if any(self._is_group_total(position, *(running - start)) for start in starts[:1] + starts[1:][-30:]):
                self.is_total[position], starts, done, misses = True, [*starts, running], position + 1, 0
        self._closing_statistics()
        self._forget_stray_sums()
        return self.is_total


def _values(cells: Cells, columns: list[int], decimal: str) -> Floats:
    table = cells.numbers[columns]
    for values, column in zip(table, columns, strict=True):
        if len(rows := np.flatnonzero(cells.kinds[column] == TEXT)):
            codes, words = pd.factorize(cells.written(column, rows))
            amounts = (any_amount(word, decimal) for word in words)
            values[rows] = np.array([*(amount.value if amount else np.nan for amount in amounts), np.nan])[codes]
    return np.where(np.isfinite(table), table, np.nan).T


def _labels(cells: Cells) -> pd.Series:
    """As `_Search` takes them, from the first column and the first three with text."""
    found, blanks = [], []
    for column in sorted({0, *np.flatnonzero(cells.kinds.max(axis=1) == TEXT)[:3].tolist()}):
        kinds = cells.kinds[column]
        rows = np.flatnonzero(kinds == TEXT)
        if (column == 0 or 2 * len(rows) > len(kinds)) and np.mean(kinds == EMPTY) <= 0.25:
            blanks.append(pd.Series("", np.flatnonzero(kinds == EMPTY)[-_SMALL_TABLE:], STRINGS))
        text = cells.written(column, None if len(rows) == len(kinds) else rows).astype(STRINGS).set_axis(rows)
        at_edge = text[(rows < _EDGE_ROWS) | (rows >= len(kinds) - _EDGE_ROWS)].dropna()
        found.append(text[text.str.contains(_holding(f"{_TOTAL}|{_WHOLE}|{_MEAN}")).fillna(False).to_numpy(bool)])
        found.append(
            at_edge[at_edge.str.contains(_holding("|".join([*_STATISTICS, _OTHER_STATISTICS]))).to_numpy(bool)]
        )
    labels = pd.concat(found + blanks)
    return labels[~labels.index.duplicated()]


def _may_hold_totals(cells: Cells, columns: list[int], labels: pd.Series) -> bool:
    """In a large table, a total without its word would dwarf its neighbours."""
    if len(cells.index) <= _SMALL_TABLE or (labels != "").any():
        return True
    edges = (np.abs(cells.numbers[columns, part]) for part in (slice(200), slice(None, -201, -1)))
    return any((edge[:, :_EDGE_ROWS].max(axis=1) > np.nansum(edge[:, _EDGE_ROWS:], axis=1)).any() for edge in edges)


def _find_totals(table: Floats, labels: pd.Series) -> NDArray[np.bool_]:
    is_total = np.zeros(len(table), bool)
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        # A total may also stand above its parts.
        for direction in (1, -1):
            rows = np.flatnonzero(~is_total)[::direction]
            is_total[rows] = _Search(table[rows], labels.reindex(rows).reset_index(drop=True).dropna().to_dict()).run()
    # A label such as "Average" that mostly marks plain rows is a category, and its few matches are chance.
    shares = pd.Series(is_total[labels.index], labels.index).groupby(labels.to_numpy(object)).transform("mean")
    is_total[labels.index[(shares < 0.5) & (labels != "")]] = False
    return is_total


def drop_totals(cells: Cells, columns: list[int], decimal: str) -> Cells:
    """Leave out the rows that equal a sum, a mean or a deviation of others, in these numeric columns."""
    labels, columns = _labels(cells), columns[:: len(columns) // _MOST_COLUMNS + 1]
    is_total = np.zeros(len(cells.index), bool)
    if columns and len(cells.index) > 2 and _may_hold_totals(cells, columns, labels):
        is_total = _find_totals(_values(cells, columns, decimal), labels)
    if len(rows := np.flatnonzero(is_total)):
        names = [repr(labels[row]) if labels.get(row) else f"line {cells.index[row]}" for row in rows]
        cells.notes.append(
            f"Left out {counted(len(rows), 'row')} that sum{'s' * (len(rows) == 1)} up others: {listing(names)}."
        )
    kept = labels[~is_total[labels.index]].drop_duplicates(keep=False)
    at_edge = kept[kept.index.isin([0, len(is_total) - 1])]
    if doubtful := [
        repr(text) for text in at_edge if re.match(rf"(?i)(?:{_TOTAL}|{_WHOLE}|{_MEAN})(?:$|[:,]| [(a-z])", text)
    ]:
        cells.notes.append(
            f"Kept a row that is labelled as a total, but does not sum up the others: {listing(doubtful)}."
        )
    first = cells.written(0, np.arange(min(2, len(is_total)))).astype(STRINGS)
    if (is_code := first.str.fullmatch("(?i)(?:transform:?|factors)").fillna(False).to_numpy(bool)).any():
        is_total[np.flatnonzero(is_code)] = True
        cells.notes.append("Left out FRED-MD's transformation codes (--fredmd applies them).")
    return cells.with_rows(~is_total)
