"""Excel workbooks."""

import functools
import re
import warnings
import zipfile
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._base.memory import require_memory
from .._base.messages import counted, listing
from .cells import Cells, frame_cells
from .layout import SAMPLE_ROWS, Layout, find_layout
from .opening import parsing
from .rows import under_header
from .spelling import CURRENCY_SIGNS, clean, is_blank, is_number

MOST_ROWS = 2**20
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >]")


def read_workbook(path: Path, sheet: str | None, header: bool | None, skip: int) -> Cells:
    """Read one sheet: the named one, or the one that holds the most numbers."""
    # pandas would turn error cells such as #DIV/0! into missing values unseen.
    import openpyxl

    # Its warnings are about styles and extensions, which hold no cells.
    with parsing(path), path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(stream, data_only=True, read_only=True)
        grids = {
            page.title: _read_sheet(page)
            for page in book.worksheets
            if page.title == sheet or (sheet is None and page.sheet_state == "visible")
        }
    if not grids:
        wanted = "visible sheet" if sheet is None else f"sheet named {sheet!r}"
        raise ValueError(f"There is no {wanted}. The workbook has {listing(map(repr, book.sheetnames)) or 'none'}.")
    title = max(
        grids, key=lambda name: sum(map(is_number, grids[name][:1000].ravel())) * max(len(grids[name]) / 1000, 1)
    )
    grid = grids[title]
    with parsing(path), zipfile.ZipFile(path) as archive, warnings.catch_warnings(action="ignore"):
        # In this mode, openpyxl tells of neither merged cells nor formulas.
        markup = archive.read(book[title]._worksheet_path)
        uncomputed = _uncomputed_formulas(path, title) if _FORMULA.search(markup) else []
        for area in _MERGED.findall(markup):
            left, top, _, bottom = openpyxl.utils.range_boundaries(area.decode())
            if top <= len(grid) and left <= grid.shape[1] and isinstance(grid[top - 1, left - 1], str | int | float):
                grid[top:bottom, left - 1] = grid[top - 1, left - 1]
    # For finding the table, they are numbers like any other.
    for place in uncomputed:
        grid[place] = 0

    layout = find_layout(grid[skip : skip + SAMPLE_ROWS].tolist(), header)
    first = skip + layout.first_row
    if others := [name for name in grids if name != title and grids[name].size]:
        layout.notes.append(
            f"Read the sheet {title!r}, which holds the most numbers, and not {listing(map(repr, others))}."
        )
    if lost := [(row, column) for row, column in uncomputed if row >= first]:
        grid = _without_closing_formulas(grid, lost, layout)
    cells = frame_cells(pd.DataFrame(grid[first:], np.arange(first, len(grid)) + 1, dtype=object))
    cells.place = "line"
    return under_header(cells, layout, {})


def _without_closing_formulas(grid: Any, lost: list[tuple[int, int]], layout: Layout) -> Any:
    """Rows at the end that hold nothing but formulas sum up the others. Anywhere else, the values are needed."""
    start = lost[0][0]
    if sum(map(is_number, grid[start:].ravel())) == len(lost) and 2 * start > len(grid):
        layout.notes.append(f"Left out the closing rows of formulas, from line {start + 1} on.")
        return grid[:start]
    names = dict(enumerate(layout.header or []))
    columns = dict.fromkeys(names.get(column, f"x{column}") for _, column in lost)
    raise ValueError(
        f"The formulas in {listing(map(repr, columns))} have no stored values, in {counted(len(lost), 'cell')}. "
        "Open the file in a spreadsheet and save it, which computes them."
    )


@functools.cache
def _sign(number_format: str) -> str:
    """The percent or currency sign that a format shows. [$-409] only names a locale."""
    found = re.search(rf"[%{CURRENCY_SIGNS}]", re.sub(r"\[\$(.*?)-.*?\]", r"\1", number_format))
    return found[0] if found else ""


def _read_sheet(page: Any) -> Any:
    # Some programs write a wrong size, and openpyxl makes up empty rows as far as any row number that it meets.
    page.reset_dimensions()
    rows: list[list[Any]] = []
    shown = defaultdict(list)
    for line in islice(page.iter_rows(), MOST_ROWS + 1):
        rows.append([None if is_blank(value := clean(cell.value)) else value for cell in line])
        for column, value in enumerate(rows[-1]):
            if type(value) in (int, float):
                shown[column, _sign(line[column].number_format)].append(len(rows) - 1)
    # Where a column mixes percentages or currencies, only the formats show it, so its cells are written out.
    for column, count in Counter(column for column, _ in shown).items():
        for sign in [sign for place, sign in shown if place == column and sign and count > 1]:
            for row in shown[column, sign]:
                value = rows[row][column]
                rows[row][column] = f"{100 * value:.10f}%" if sign == "%" else f"{value:.10f} {sign}"
    if len(rows) > MOST_ROWS:
        raise ValueError(f"The sheet {page.title!r} has a row past the last that Excel allows.")
    width = max(map(len, rows), default=0)
    require_memory(32 * len(rows) * width, f"A sheet of {len(rows):,} by {width:,} cells", "Delete any stray cells.")
    return np.array([row + [None] * (width - len(row)) for row in rows], object).reshape(len(rows), width)


def _uncomputed_formulas(path: Path, title: str) -> list[tuple[int, int]]:
    """Scripts store no value with a formula, or zero with all of them. Excel stores at least empty text."""
    import openpyxl

    with path.open("rb") as one, path.open("rb") as other:
        pages = [
            openpyxl.load_workbook(stream, data_only=stream is other, read_only=True)[title] for stream in (one, other)
        ]
        for page in pages:
            page.reset_dimensions()
        formulas = {
            (row, column): stored
            for row, lines in enumerate(zip(*pages, strict=True))
            for column, (cell, stored) in enumerate(zip(*lines, strict=True))
            if cell.data_type == "f"
        }
    all_zero = len(formulas) > 1 and all(stored.value == 0 for stored in formulas.values())
    return [
        place for place, stored in formulas.items() if all_zero or (stored.value is None and stored.data_type == "n")
    ]
