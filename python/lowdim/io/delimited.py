"""The second step of reading, for CSV, TSV and their kin: pyarrow splits the file into cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as compute
import pyarrow.csv

from .._base.data import Integers
from .._base.messages import counted, listing
from .cells import Cells
from .layout import SAMPLE_ROWS, Layout, extent, find_layout
from .opening import read_utf8
from .plain import plain_numbers
from .rows import under_header
from .separators import ALIGNED, choose_separator
from .spelling import clean

_SAMPLE_BYTES, _FEWEST_SAMPLE_LINES = 2**18, 12


def read_delimited(
    path: Path, separator: str | None, encoding: str | None, header: bool | None, decimal: str | None, skip: int
) -> Cells:
    """The cells under the header, indexed by line number."""
    separator = "\t" if separator in ("\\t", "tab") else separator
    if separator is not None and (len(separator) != 1 or separator in '"\r\n' or not separator.isascii()):
        raise ValueError(f"separator must be one ASCII character, and no quote or line break, not {separator!r}.")
    notes: list[str] = []
    content = read_utf8(path, encoding, notes)
    separator = separator or choose_separator(_sample(content, skip)[1], decimal)
    if is_aligned := separator == ALIGNED:
        content, separator = re.sub(rb"[ \t]{2,}", b"\t", re.sub(rb"(?m)^[ \t]+|[ \t]+(?=\r?$)", b"", content)), "\t"
    if separator == " ":
        content = _single_spaces(content)
    skipped, lines = _sample(content, skip)
    sample = list(_records(lines, separator, skip + 1))
    layout = find_layout([row for _, row in sample], header)
    body = [row for _, row in sample[layout.first_row : layout.last_row + 1] if extent(row)]
    if not body:
        raise ValueError("The file has a header but no rows.")

    first_line = sample[layout.first_row][0]
    start = skipped + sum(len(line.encode()) for line in lines[: first_line - 1 - skip])
    block = int(np.clip(2000 * max(map(len, lines)), 2**20, 2**28))
    usual, width = _widths(body, layout)
    table, ragged = _parse(pa.py_buffer(content)[start:], separator, usual, block)
    has_quotes, content = content.find(b'"', start) >= 0, b""
    table, lengths, mended = _with_ragged_rows(table, ragged, separator, width)
    numbering = first_line + (_line_offsets(table, separator, first_line) if has_quotes else np.arange(len(table)))
    if unclosed := [row for row, text in ragged.items() if text.count('"') % 2 and "\n" in text]:
        raise ValueError(f"A quote opens on line {numbering[unclosed[0]]} and never closes.")
    if mended:
        notes.append(f"In {counted(len(mended), 'line')}, two tabs counted as one: line {listing(numbering[mended])}.")

    decimal = decimal or layout.decimal
    # Between commas, 1.234 is a fraction. Elsewhere it waits for the rest of its file.
    numbers, kinds = plain_numbers(table, layout.textual, decimal or ("." if separator == "," else None))
    names = [""] * table.num_columns
    cells = Cells(names, pd.Index(numbering), numbers, kinds, table.column, range(len(names)), None, notes, "line")
    cells.separator, cells.decimal = " " if is_aligned else separator, decimal
    ended_early = {int(numbering[row]): length for row, length in lengths.items() if length < min(usual, width)}
    return under_header(cells, layout, ended_early, width)


def _sample(content: bytes, skip: int) -> tuple[int, list[str]]:
    """The size of the lines to skip, and the first of the others."""
    stream = io.TextIOWrapper(io.BytesIO(content), "utf-8", "replace", newline="")
    skipped, size = sum(len(line.encode()) for line in islice(stream, skip)), 0
    lines: list[str] = []
    while len(lines) < SAMPLE_ROWS and (size < _SAMPLE_BYTES or len(lines) < _FEWEST_SAMPLE_LINES):
        if not (line := stream.readline()):
            break
        lines.append(line)
        size += len(line)
    return skipped, lines


def _records(lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[tuple[int, list[str]]]:
    """The line on which each record starts, and its cells. A quoted cell may span lines."""
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=True), first_line
    try:
        for row in reader:
            yield start, row
            start = first_line + reader.line_num
    except csv.Error:
        raise ValueError(f"Line {start} has a cell of over 100,000 characters. Is a quote left open?") from None


def _single_spaces(content: bytes) -> bytes:
    """One space between cells, and none at the ends of a line. Quoted text is left alone."""
    parts = content.split(b'"')
    for place in range(0, len(parts), 2):
        text = parts[place].replace(b"\t", b" ")
        while b"  " in text:
            text = text.replace(b"  ", b" ")
        for ending in (b"\r", b"\n"):
            text = text.replace(b" " + ending, ending).replace(ending + b" ", ending)
        parts[place] = text
    return b'"'.join(parts).strip(b" ")


def _widths(body: list[list[str]], layout: Layout) -> tuple[int, int]:
    """How many cells most lines have, and how many the table has."""
    usual, count = Counter(map(len, body)).most_common(1)[0]
    if layout.header is not None:
        return usual, max(extent(layout.header), usual if usual == len(layout.header) else 1)
    return usual, max(extent(row) for row in body if len(row) == usual or count < 0.8 * len(body))


def _parse(content: pa.Buffer, separator: str, width: int, block: int) -> tuple[pa.Table, dict[int, str]]:
    """Every cell as text, and by their places the rows that do not have `width` cells."""
    names, ragged = [str(column) for column in range(width)], {}
    as_text = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), strings_can_be_null=True, null_values=[""]
    )

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    def read(careful: bool) -> pa.Table:
        size = min(len(content) + 1, 2**30) if careful else block
        reading = pyarrow.csv.ReadOptions(column_names=names, block_size=size, use_threads=not careful)
        parsing = pyarrow.csv.ParseOptions(
            delimiter=separator,
            ignore_empty_lines=False,
            newlines_in_values=careful,
            invalid_row_handler=set_aside if careful else None,
        )
        return pyarrow.csv.read_csv(pa.BufferReader(content), reading, parsing, as_text)

    # pyarrow tells the place of a ragged row only when it works on one thread.
    with suppress(pa.ArrowInvalid):
        return read(careful=False), ragged
    try:
        return read(careful=True), ragged
    except pa.ArrowInvalid as error:
        raise ValueError(f"The file cannot be read as text. If it is, name its encoding: {error}") from None


def _with_ragged_rows(
    table: pa.Table, ragged: dict[int, str], separator: str, width: int
) -> tuple[pa.Table, dict[int, int], list[int]]:
    """Put the ragged rows back, padded. Also gives their lengths, and the places of those with doubled tabs."""
    rows, mended = {}, []
    for place, text in ragged.items():
        row = [cell for _, cells in _records(io.StringIO(text, newline=""), separator) for cell in cells]
        if separator == "\t" and extent(row) > width == len(packed := list(filter(clean, row))):
            row = packed
            mended.append(place)
        rows[place] = row
    # One column past the table's last is enough to show that a line is too long.
    count = max(table.num_columns, width + any(extent(row) > width for row in rows.values()))
    if not rows and count == table.num_columns:
        return table, {}, mended
    columns = [*table.columns, *[pa.nulls(len(table), pa.string())] * (count - table.num_columns)]
    names = [str(column) for column in range(count)]
    table = pa.table(columns, names)
    if rows:
        padded = [
            [*row[: count - 1], next(filter(clean, row[count - 1 :]), "")]
            if len(row) > count
            else row + [""] * (count - len(row))
            for row in rows.values()
        ]
        added = [pa.array([cell or None for cell in cells], pa.string()) for cells in zip(*padded, strict=True)]
        is_ragged = np.isin(np.arange(len(table) + len(rows)), list(rows))
        order = np.where(is_ragged, len(table) + np.cumsum(is_ragged), np.cumsum(~is_ragged)) - 1
        whole, first = pa.concat_tables([table, pa.table(added, names)]), min(rows)
        moved = (whole[first:].take(order[start : start + 2**20] - first) for start in range(first, len(order), 2**20))
        table = pa.concat_tables([whole[:first], *moved])
    return table, {place: len(row) for place, row in rows.items() if extent(row)}, mended


def _line_offsets(table: pa.Table, separator: str, first_line: int) -> Integers:
    """How many lines lie above each row. A cell with line breaks must not have swallowed whole rows."""
    breaks, swallowing = np.zeros(len(table) + 1, np.intp), []
    for column in table.columns:
        if any(b"\n" in bytes(chunk.buffers()[2] or b"") for chunk in column.chunks):
            counts = compute.count_substring(column, "\n").fill_null(0).to_numpy()
            breaks[1:] += counts
            separators = compute.count_substring(column, separator).fill_null(0).to_numpy()
            for row in np.flatnonzero((counts > 0) & (separators >= counts * (table.num_columns - 1))):
                inner = column[row].as_py().split("\n")[1:-1]
                if inner and {line.count(separator) for line in inner} == {table.num_columns - 1}:
                    swallowing.append(row)
    offsets = np.arange(len(table)) + np.cumsum(breaks[:-1])
    if swallowing and separator != " " and table.num_columns > 1:
        raise ValueError(
            f"A quote that opens on line {first_line + offsets[min(swallowing)]} encloses whole rows. Remove it."
        )
    return offsets
