"""The lines under a header that are not data: empty ones, comments, remarks, repeated headers and further tables."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._base.data import Integers
from .._base.messages import counted, listing
from .cells import EMPTY, NUMBER, STRINGS, TEXT, Cells, distinct_names
from .layout import Layout, is_word
from .spelling import is_blank, is_number, is_text

_MOST_HEADINGS_EXAMINED, _MOST_CLOSING_LINES = 300, 30


def _labels(cells: Cells, rows: Integers) -> pd.Series:
    """By position, the text that these rows have in the first column that holds anything."""
    first = next(column for column, kinds in enumerate(cells.kinds) if kinds.any())
    rows = rows[cells.kinds[first, rows] == TEXT]
    return cells.written(first, rows).astype(STRINGS).set_axis(rows).dropna()


def _text(cell: Any) -> str:
    return "" if is_blank(cell) else " ".join(str(cell).split()).casefold()


def _rows_like_the_header(cells: Cells, header: list[Any] | None) -> Integers:
    """Those that hold the first name that is a word, in its column."""
    column = next((column for column, name in enumerate((header or [])[: len(cells.names)]) if is_text(name)), None)
    if column is None or header is None:
        return np.empty(0, np.intp)
    rows = np.flatnonzero(cells.kinds[column] == TEXT)
    written = cells.written(column, None if len(rows) == len(cells.index) else rows).astype(STRINGS)
    return rows[(written == header[column]).fillna(False).to_numpy(bool)]


def _is_header_again(row: list[Any], header: list[Any] | None) -> bool:
    return header is not None and all(_text(cell) == _text(name) for cell, name in zip(row, header, strict=False))


def _second_table(cells: Cells, layout: Layout, counts: Integers, like_header: Integers) -> int | None:
    """The position of its header, which follows a title or a gap.

    The first table's own header may come again, at a page break or between files that were joined. It then has no
    new title, and the row names do not start over.
    """
    full = np.flatnonzero(counts > 1)
    after_gap = full[1:][np.diff(full) > 1]
    numeric = [column for column in layout.numeric if column < len(cells.names)]
    has_no_number = ~(cells.kinds[:, after_gap][numeric] == NUMBER).any(axis=0) & bool(numeric)
    for position in after_gap[has_no_number | np.isin(after_gap, like_header)][:_MOST_HEADINGS_EXAMINED]:
        place = np.searchsorted(full, position)
        if place + 1 == len(full):
            break
        row, following = cells.row(position), cells.row(full[place + 1])
        if not _is_header_again(row, layout.header):
            names = [row[column] for column in numeric if column < len(row) and not is_blank(row[column])]
            is_heading = len(set(names)) == len(names) > 0 and all(map(is_word, names))
            if (is_heading or position in like_header) and any(map(is_number, following)):
                return int(position)
            continue
        titles = _labels(cells, np.arange(full[place - 1] + 1, position))
        starts_over = 0 not in numeric and following[0] == cells.row(full[0])[0] != cells.row(full[1])[0]
        if starts_over or any(title != layout.title and not title.startswith("#") for title in titles):
            return int(position)
    return None


def _closing_remarks(labels: pd.Series, counts: Integers, short: NDArray[np.bool_], usual: float) -> list[int]:
    """Text under the last full row is a remark if it reads like one; otherwise it is a row without values."""
    remarks: list[int] = []
    last_full = int(np.flatnonzero(counts >= usual)[-1])
    for position, text in labels[labels.index > last_full].items():
        after_gap = counts[position - 1] == 0 or remarks[-1:] == [position - 1]
        marked = ": " in text or text.endswith(":") or text[:1] in ("*", "(")
        if counts[position] == 1 or (short[position] and after_gap):
            is_remark = after_gap or marked or ":" in text or text.count(" ") > 3
        else:
            is_remark = marked and (after_gap or short[position])
        if is_remark and is_text(text):
            remarks.append(position)
    return remarks


def _closing_words(cells: Cells, layout: Layout, counts: Integers, usual: int) -> list[int]:
    """Notes that are typed under the table in any column: the last rows, if they have words where numbers belong."""
    rows = np.flatnonzero(counts)[-_MOST_CLOSING_LINES:]
    words: list[int] = []
    for position in rows[::-1]:
        if counts[position] >= usual or any(map(is_number, row := cells.row(position))):
            break
        if any(is_word(row[column]) for column in layout.numeric if column < len(row)):
            words = [int(other) for other in rows[rows >= position]]
    return words


def _drop_remarks(cells: Cells, layout: Layout, ended_early: dict[int, int]) -> Cells:
    counts = np.zeros(len(cells.index), np.int32)
    is_full = cells.kinds.min(axis=1, initial=TEXT) != EMPTY
    counts += is_full.sum() + np.add.reduce(cells.kinds[~is_full] != EMPTY, axis=0, dtype=np.int32)
    if not counts.any():
        raise ValueError("The table has no rows.")
    like_header = _rows_like_the_header(cells, layout.header)
    if (end := _second_table(cells, layout, counts, like_header)) is not None:
        end = int(np.flatnonzero(counts[:end] > 1)[-1]) + 1
        line = cells.index[end:][counts[end:] > 0][0]
        cells.notes.append(
            f"The file holds more tables, from line {line} on. The first was read (--skip passes it over)."
        )
        counts[end:], like_header = 0, like_header[like_header < end]

    tally = np.cumsum(np.bincount(counts)[1:])
    usual = int(np.searchsorted(tally, tally[-1] / 2, "right")) + 1
    short = cells.index.isin(list(ended_early))
    labels = _labels(cells, np.flatnonzero(((counts < usual) | short) & (counts > 0)))
    comments = labels[labels.str.startswith("#")]
    remarks = {
        position
        for position, text in comments.items()
        if (usual > 1 and (short[position] or counts[position] == 1))
        or (text[1:2].isspace() and 2 * counts[position] <= usual)
    }
    if usual > 2:
        lone = labels[counts[labels.index] == 1]
        remarks |= {
            position
            for position, text in lone.items()
            if is_text(text) and (ended_early.get(cells.index[position]) == 1 or text == layout.title)
        }
    if len(like_header) < len(counts) / 2:
        remarks |= {position for position in like_header if _is_header_again(cells.row(position), layout.header)}
    remarks |= set(_closing_remarks(labels, counts, short, usual))
    remarks |= set(_closing_words(cells, layout, counts, usual) if len(layout.numeric) > 0 else [])
    keep = counts > 0
    if remarks:
        keep[list(remarks)] = False
        skipped = listing([repr(next(filter(is_text, cells.row(row)), "")) for row in sorted(remarks)[:3]])
        cells.notes.append(f"Skipped {counted(len(remarks), 'line')} of remarks or repeated headers: {skipped}.")

    if not (lines := cells.index[short & keep]).empty:
        if cells.separator == " ":
            raise ValueError(f"Line {lines[0]} has too few cells, and spaces cannot show which is missing. Write NA.")
        cells.notes.append(
            f"{counted(len(lines), 'line')} ended early, so the last cells count as missing: line {listing(lines)}."
        )
    return cells.with_rows(keep)


def under_header(cells: Cells, layout: Layout, ended_early: dict[int, int], width: int | None = None) -> Cells:
    """Leave out the lines that are no data and the columns that hold nothing, and name the others.

    `ended_early` has the number of cells in each line that has fewer than most. `width` is that of a table
    with no header.
    """
    cells.notes += layout.notes
    cells = _drop_remarks(cells, layout, ended_early)
    if cells.index.empty:
        raise ValueError("The table has no rows.")
    count, used = len(cells.names), cells.kinds.max(axis=1) != EMPTY
    header = layout.header or [f"x{column}" for column in range(width or count)]
    cells.names = [*header, *[""] * count][:count]
    named = max((column for column, name in enumerate(cells.names) if name), default=0) + 1
    # A column that most rows fill is real, though its place in the header is empty.
    named = max(
        [
            named,
            *(
                column + 1
                for column in range(named, min(len(header), count))
                if np.mean(cells.kinds[column] != EMPTY) > 0.5
            ),
        ]
    )
    if used[named:].any():
        line = cells.index[cells.kinds[named:].any(axis=0).argmax()]
        than = "the header has names" if layout.header else "the lines above"
        raise ValueError(
            f"Line {line} has more cells than {than}. A cell that holds the separator needs quotes, "
            "and lines above the table need --skip."
        )
    cells = cells.with_columns(
        [column for column, name in enumerate(cells.names) if used[column] or (layout.header and name)]
    )
    cells.names, cells.has_header = distinct_names(cells.names, cells.notes), layout.header is not None
    cells.header_may_be_data = layout.header_may_be_data
    cells.metadata = {name for name, place in zip(cells.names, cells.places, strict=True) if place in layout.metadata}
    return cells
