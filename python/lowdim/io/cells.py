"""A parsed table, whatever its format: its plain numbers in one matrix, and the way back to each cell as written."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as compute
from numpy.typing import NDArray

from .._base.data import Floats, Integers
from .._base.messages import listing
from .spelling import BLANKS, clean, is_blank

EMPTY, GAP, NUMBER, TEXT = range(4)
"""What a cell holds. A gap says that it is missing, as NA does. Text is all else, such as $5, a word or a date."""
STRINGS = pd.StringDtype("pyarrow")


@dataclass(eq=False)
class Cells:
    names: list[Any]
    index: pd.Index
    numbers: Floats
    """A row per column. NaN where the cell is no plain number."""
    kinds: NDArray[np.uint8]
    """Likewise."""
    source: Callable[[int], pa.ChunkedArray | pd.Series]
    """Gives a whole column of the file."""
    places: Sequence[int]
    """Where in the file each column is."""
    rows: Integers | None = None
    """Likewise for the rows, once some are left out."""
    notes: list[str] = field(default_factory=list)
    place: str = "row"
    """What `index` counts: "line" in a text file or a sheet."""
    separator: str | None = None
    decimal: str | None = None
    """The mark by which `numbers` were read from text. Without one they are only the whole numbers."""
    has_header: bool = True
    header_may_be_data: bool = False
    metadata: set[Any] = field(default_factory=set)
    """The columns that the file itself declares to be about the collection of the data."""
    codes: dict[Any, Floats] = field(default_factory=dict)
    """For columns with value labels, the numbers behind them."""

    def _fetch(self, column: int, rows: Any) -> tuple[Any, pd.Index]:
        cells, index = self.source(self.places[column]), self.index if rows is None else self.index[rows]
        if self.rows is not None:
            rows = self.rows if rows is None else self.rows[rows]
        if rows is None:
            return cells, index
        # pyarrow joins all of a column's chunks before it takes from them.
        rows = np.asarray(rows, np.intp)
        start, end = (rows.min(), rows.max() + 1) if len(rows) else (0, 0)
        return (cells.iloc if isinstance(cells, pd.Series) else cells)[start:end].take(rows - start), index

    def original(self, column: int) -> pd.Series:
        """Exactly as the file has it."""
        cells, index = self._fetch(column, None)
        return pd.Series(cells.array if isinstance(cells, pd.Series) else pd.array(cells, STRINGS), index)

    def written(self, column: int, rows: Any = None) -> pd.Series:
        """The cells at these positions, with text trimmed and blank cells missing."""
        cells, index = self._fetch(column, rows)
        if isinstance(cells, pd.Series):
            if isinstance(cells.dtype, pd.ArrowDtype) and cells.dtype.kind == "O":
                cells = pd.Series(pa.array(cells).to_pylist(), dtype=object)
            kind = "category" if cells.dtype == "category" else pd.api.types.infer_dtype(cells)
            if kind != "string":
                return (cells.map(_comparable) if kind.startswith("mixed") else cells).set_axis(index)
            cells = pa.array(cells, pa.large_string(), from_pandas=True)
        cells = compute.utf8_rtrim(compute.utf8_ltrim(cells, BLANKS), f"{BLANKS},;")
        return pd.Series(pd.array(compute.if_else(compute.equal(cells, ""), None, cells), STRINGS), index)

    def row(self, position: int | np.integer[Any], most: int = 60) -> list[Any]:
        """The first cells of one row."""
        cells = (self._fetch(column, [position])[0] for column in range(min(len(self.names), most)))
        return [clean(cell.iloc[0] if isinstance(cell, pd.Series) else cell[0].as_py()) for cell in cells]

    def with_rows(self, keep: NDArray[np.bool_]) -> Cells:
        if keep.all():
            return self
        rows = np.flatnonzero(keep)
        # Most often only closing lines go, and a slice needs no copy.
        chosen = slice(len(rows)) if keep[: len(rows)].all() else rows
        return replace(
            self,
            index=self.index[chosen],
            numbers=self.numbers[:, chosen],
            kinds=self.kinds[:, chosen],
            rows=rows if self.rows is None else self.rows[rows],
        )

    def with_columns(self, columns: list[int]) -> Cells:
        chosen = slice(len(columns)) if columns == list(range(len(columns))) else columns
        return replace(
            self,
            names=[self.names[column] for column in columns],
            places=[self.places[column] for column in columns],
            numbers=self.numbers[chosen],
            kinds=self.kinds[chosen],
        )


def _comparable(cell: Any) -> Any:
    """Lists and records, as Parquet allows, cannot be compared with each other."""
    cell = clean(cell) if pd.api.types.is_hashable(cell) else str(cell)
    return None if is_blank(cell) else cell


def frame_cells(frame: pd.DataFrame) -> Cells:
    """The cells of a table whose values already have types."""
    numbers, kinds = np.full(frame.shape[::-1], np.nan), np.zeros(frame.shape[::-1], np.uint8)
    is_numeric = np.array([dtype.kind in "fiu" for dtype in frame.dtypes], bool)
    numbers[is_numeric] = frame.loc[:, is_numeric].to_numpy(np.float64, na_value=np.nan).T
    for column in np.flatnonzero(~is_numeric):
        cells = frame.iloc[:, column]
        kinds[column] = TEXT * cells.notna().to_numpy()
        if cells.dtype == object and pd.api.types.infer_dtype(cells) != "string":
            typed = np.array([type(cell) in (int, float) for cell in cells], bool)
            numbers[column, typed] = cells[typed].to_numpy(np.float64)
    kinds[~np.isnan(numbers)] = NUMBER
    return Cells(
        list(frame.columns), frame.index, numbers, kinds, lambda place: frame.iloc[:, place], range(frame.shape[1])
    )


def distinct_names(labels: Iterable[Any], notes: list[str]) -> list[Any]:
    """Give every column a name of its own, as R does."""
    names: dict[Any, None] = {}
    copies: Counter[Any] = Counter()
    for position, label in enumerate(labels):
        base = name = f"Unnamed {position + 1}" if label == "" else str(label) if isinstance(label, tuple) else label
        while name in names:
            copies[base] += 1
            name = f"{base}.{copies[base]}"
        names[name] = None
    if copies:
        notes.append(f"Columns that share a name were numbered, from .1 on: {listing(map(repr, copies))}.")
    return list(names)


def find_column(name: Any, columns: Iterable[Any]) -> Any:
    """The column that a user means, whatever the letter case and spacing."""
    columns = list(columns)
    if name in columns:
        return name
    matches = [column for column in columns if str(column).casefold() == str(name).strip().casefold()]
    if len(matches) != 1:
        raise ValueError(f"There is no column named {name!r}. The table has {listing(map(repr, columns), 8)}.")
    return matches[0]
