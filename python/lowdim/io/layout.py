"""The first step of reading: from a sample of the rows, where the table starts and what its columns are called."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import Any

import numpy as np

from .._base.messages import counted
from .headers import are_names, are_replicates, are_years, is_qualtrics, may_be_data, name_columns, qualtrics_metadata
from .spelling import any_amount, clean, is_blank, is_missing, is_number, is_placeholder, proven_decimal

SAMPLE_ROWS = 600
_SAMPLE_COLUMNS = 200
_MOST_HEADER_ROWS, _MOST_TITLES = 4, 100


@dataclass
class Layout:
    first_row: int
    """The position in the sample of the first row of data."""
    last_row: int
    """That of the last one known to be in the same table."""
    header: list[Any] | None
    numeric: list[int]
    """Columns that hold mostly numbers in the sample."""
    textual: set[int]
    """Columns that hold mostly something else."""
    decimal: str | None
    """The decimal mark, if the sample proves one."""
    title: Any = None
    metadata: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    header_may_be_data: bool = False


def filled(row: list[Any]) -> int:
    return sum(not is_blank(cell) for cell in row)


def extent(row: list[Any]) -> int:
    """The row's length without its empty cells at the end."""
    return next((length for length in range(len(row), 0, -1) if not is_blank(clean(row[length - 1]))), 0)


def _is_comment(row: list[Any]) -> bool:
    return bool(row) and isinstance(row[0], str) and row[0].startswith("#") and not row[0][1:2].isdigit()


def is_word(cell: Any) -> bool:
    """Whether the cell is out of place among numbers."""
    return not (is_missing(cell) or is_placeholder(cell) or any_amount(cell))


def _first_table(grid: list[list[Any]], used: list[int]) -> list[int]:
    """The rows above a second table, which shows as a row of names after a gap or a title."""
    widths: Counter[int] = Counter()
    for count, (above, position) in enumerate(pairwise(used), 1):
        row, after_gap = grid[position], position > above + 1 or filled(grid[above]) == 1
        if any(map(is_number, row[:20])) and not (after_gap and are_years([cell for cell in row[1:] if cell])):
            widths[extent(row)] += 1
        elif widths and after_gap and filled(row) > 1:
            width, rows = widths.most_common(1)[0]
            # Lines of a key and a value are no table of their own.
            if rows >= 3 and width >= min(3, extent(row)):
                return used[:count]
    return used


class _Sample:
    """What the rows well below any title say of the columns, and so which of the rows above are no data."""

    def __init__(self, grid: list[list[Any]], used: list[int]) -> None:
        self.grid, self.used = grid, used
        middle = [grid[position] for position in used[len(used) // 2 :][:40]]
        self.rows = [row for row in middle if not _is_comment(row)] or [grid[used[-1]]]
        self.width = max(map(extent, self.rows))
        self.typical = int(np.median([filled(row) for row in self.rows]))
        self.columns = [
            [cell for cell in self._column(self.rows, column) if not is_missing(cell) and not is_placeholder(cell)]
            for column in range(self.width)
        ]
        self.numeric = [
            column
            for column, cells in enumerate(self.columns)
            if 2 * sum(is_number(cell) or any_amount(cell) is not None for cell in cells) > len(cells)
        ]
        # With few numbers to go by, names are the cells that do not recur in columns of a few words.
        self.levels = {
            column: Counter(self._column([grid[position] for position in used], column))
            for column in range(self.width if len(self.numeric) < 2 else 0)
            if column not in self.numeric
        }
        self.levels = {column: seen for column, seen in self.levels.items() if 2 * len(seen) <= len(used)}

    @staticmethod
    def _column(rows: list[list[Any]], column: int) -> list[Any]:
        return [row[column] for row in rows if column < len(row)]

    def over_numbers(self, position: int) -> dict[int, Any]:
        row = self.grid[position]
        return {column: row[column] for column in self.numeric if column < len(row)}

    def recurring(self, position: int) -> list[bool]:
        row = self.grid[position]
        return [seen[row[column]] > 1 for column, seen in self.levels.items() if column < len(row) and row[column]]

    def is_heading(self, position: int) -> bool:
        if not self.numeric:
            recurring = self.recurring(position)
            return len(recurring) > 1 and not any(recurring)
        cells = {column: cell for column, cell in self.over_numbers(position).items() if not is_missing(cell)}
        # 6h or x is a name over plain numbers, but data over more of its kind.
        names = sum(
            is_word(cell) or (not is_number(cell) and all(map(is_number, self.columns[column])))
            for column, cell in cells.items()
        )
        return 0 < names >= len(cells) - names

    def is_only_words(self, position: int) -> bool:
        cells = self.over_numbers(position).values()
        return self.is_heading(position) and not any(map(is_number, cells)) and (not cells or any(map(is_word, cells)))

    def _is_full(self, position: int) -> bool:
        row = self.grid[position]
        return filled(row) >= (self.typical if self.typical <= 2 else 0.6 * self.typical) or (
            is_blank(row[0]) and extent(row) == self.width == 2
        )

    def _is_title(self, position: int, below: int) -> bool:
        """A title may hold separators. It stands apart from the header, or is narrower, or has a number in it."""
        row, under = self.grid[position], self.grid[below]
        if not self.is_only_words(below) or (is_blank(under[0]) and extent(row) >= extent(under)):
            return False
        is_apart = below > position + 1 and not (below + 1 < len(self.grid) and below + 1 not in self.used)
        return (
            _is_comment(row) or self.width == 1 or is_apart or extent(row) < extent(under) or any(map(is_number, row))
        )

    def _is_preamble(self, candidates: list[int]) -> bool:
        """Lines such as "Source:,a survey" above a wider header."""
        headings = (row for row in candidates if filled(self.grid[row]) == self.width and self.is_heading(row))
        header = next(headings, candidates[0])
        return header > candidates[0] and all(extent(self.grid[row]) < self.width for row in candidates if row < header)

    def top(self) -> int:
        """The table's first row. Titles and notes fill few cells, and of several full rows of text it is the first."""
        candidates = list(islice(filter(self._is_full, self.used), _MOST_TITLES)) or list(self.used)
        while len(candidates) > 1 and (self._is_title(*candidates[:2]) or self._is_preamble(candidates)):
            candidates.pop(0)
        if self.is_heading(candidates[0]):
            return candidates[0]
        # A row that is mostly missing fills few cells too, but holds numbers where the others do.
        sparse_rows = (
            position
            for position in self.used[: self.used.index(candidates[0])]
            if extent(row := self.grid[position]) > 1
            and is_number(row[0])
            and not any(map(is_word, self.over_numbers(position).values()))
        )
        return next(sparse_rows, candidates[0])

    def names_are_numbers(self, position: int) -> bool:
        cells = self.over_numbers(position)
        others = [[row[column] for column in cells] for row in self.rows if len(row) > max(cells, default=0)]
        return are_names(list(cells.values()), [row for row in others if row != list(cells.values())])


def _header_rows(sample: _Sample, top: int) -> list[int]:
    """With the rows of names, units or questions under the first."""
    rows, later = [top], [position for position in sample.used if position > top]
    if len(later) > 2 and is_qualtrics(sample.grid[later[1]]):
        return [top, *later[:2]]
    while len(later) > 2 and len(rows) < _MOST_HEADER_ROWS:
        cells, row = sample.over_numbers(later[0]), sample.grid[later[0]]
        first = row[0]
        upper = list(sample.over_numbers(rows[-1]).values())
        is_units = 0 not in sample.numeric and is_blank(first) and set(cells.values()) - {"", None} == {"-"}
        is_years = (
            len(set(upper)) < len(upper) and are_years(list(cells.values())) and sample.names_are_numbers(later[0])
        )
        # Under two levels, pandas gives the name of the row names a line of its own.
        is_stub = len(rows) > 1 and is_blank(sample.grid[top][0]) and extent(row) == 1
        # One word over one column of numbers is more likely a mistake, unless its row is odd in another column too.
        recurring = sample.recurring(later[0])
        signs = len(cells) + (0 if any(recurring) else len(recurring)) + (0 not in sample.numeric and is_blank(first))
        is_words = sample.is_only_words(later[0]) and signs > (1 if cells else 2)
        is_marks = (
            len(rows) > 1
            and 2 * filled(row) <= sample.typical
            and is_blank(first)
            and all(map(is_blank, cells.values()))
        )
        if not (
            is_words
            or is_units
            or is_years
            or are_replicates(list(cells.values()), upper)
            or is_stub
            or (is_marks and not any(map(is_number, row)))
        ):
            break
        rows.append(later.pop(0))
    return rows


def find_layout(rows: list[list[Any]], header: bool | None = None) -> Layout:
    """Work out the layout from the first rows of a file."""
    grid = [[clean(cell) for cell in row[:_SAMPLE_COLUMNS]] for row in rows]
    used = [position for position, row in enumerate(grid) if not all(map(is_blank, row))]
    if not used:
        raise ValueError("The file holds no table: it is empty.")
    sample = _Sample(grid, used := _first_table(grid, used))
    top = sample.top()
    # R writes no name above the row names.
    shortest = min((len(rows[position]) for position in used[len(used) // 2 :][:40] if position > top), default=0)
    is_short = len(rows[top]) + 1 == shortest == extent(rows[top]) + 1 and filled(grid[top]) == len(grid[top])
    is_short &= len(grid[top]) == _SAMPLE_COLUMNS or sample.width == shortest

    notes = []
    if header is None:
        is_stub = is_blank(grid[top][0]) and (0 not in sample.numeric or sample.numeric == [0])
        recurring = sample.recurring(top)
        has_words = sample.is_heading(top) or (not sample.numeric and (len(recurring) < 3 or np.mean(recurring) < 0.8))
        titles = sample.over_numbers(used[used.index(top) - 1]) if top > used[0] else {}
        is_stub |= are_replicates(list(sample.over_numbers(top).values()), list(titles.values()))
        header = bool(has_words or is_short or is_stub or sample.names_are_numbers(top))
        if not header:
            notes.append("The first row is like the others, so it was read as data and the columns were numbered.")
        elif not has_words:
            notes.append("The first row holds numbers, but was read as the columns' names (--no-header keeps it).")

    above, names, metadata, first_row = used[: used.index(top)], None, [], top
    lines: list[list[Any]] = []
    if header:
        levels = _header_rows(sample, top)
        first_row = levels[-1] + 1
        # Titles merged over their columns fill few cells, and so were passed over.
        if above and len(levels) == 1 and _needs_titles(grid[top], grid[above[-1]]):
            levels.insert(0, above.pop())
        lines = [[""] * is_short + [clean(cell) for cell in rows[position]] for position in levels]
        names = name_columns(lines, notes)
        metadata = qualtrics_metadata(names, lines[-1])
    if above:
        notes.insert(0, f"Skipped {counted(len(above), 'line')} of text above the table.")

    body = [grid[position] for position in used if position >= first_row]
    return Layout(
        first_row,
        used[-1],
        names,
        sample.numeric,
        {column for column, cells in enumerate(sample.columns) if 2 * sum(map(is_number, cells)) < len(cells)},
        proven_decimal([row[column] for row in body[:200] if column < len(row)] for column in sample.numeric[:20]),
        grid[above[-1]][0] if above else None,
        metadata,
        notes,
        may_be_data(lines, body, sample.numeric),
    )


def _needs_titles(names: list[Any], above: list[Any]) -> bool:
    """Whether the row above tells apart names that repeat, or names columns that have none."""
    present = [name for name in names if not is_blank(name)]
    names_a_gap = any(is_blank(name) and not is_blank(title) for name, title in zip(names, above, strict=False))
    return filled(above) > 1 and not _is_comment(above) and (len(set(present)) < len(present) or names_a_gap)
