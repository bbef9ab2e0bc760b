"""Long files of row, column and count."""

import os

import numpy as np
import pandas as pd
from scipy import sparse

from .._base.data import Integers
from .._base.messages import listing, notify
from .amounts import as_numbers
from .arrays import matrix_frame
from .cells import TEXT, Cells, find_column
from .dates import as_dates
from .formats import read_cells
from .spelling import is_missing, is_number


def read_triplets(
    path: str | os.PathLike[str],
    *,
    row: str | None = None,
    column: str | None = None,
    value: str | None = None,
    shares: bool = False,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read lines of row, column and count into a named sparse matrix. Repeated pairs add up.

    Parameters
    ----------
    path : path
    row, column, value : str, optional
        The fields to use. By default the file has exactly these three, in this order.
    shares : bool, default False
        Divide each row by its total.
    decimal : str, optional
        The decimal mark, where the numbers have two readings.

    Returns
    -------
    DataFrame
        With sparse columns, which the estimators keep sparse. `.sparse.to_coo()` gives the SciPy matrix.

    Examples
    --------
    >>> import lowdim, pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "visits.csv")
    >>> _ = path.write_text("home,site,visits\\nann,news,3\\nann,shop,1\\nbob,shop,2\\n")
    >>> lowdim.read_triplets(path, shares=True).loc["ann"].to_numpy().tolist()
    [0.75, 0.25]
    """
    cells = read_cells(path, decimal=decimal)
    if (row, column, value) == (None, None, None) and cells.place == "line" and is_number(cells.names[-1]):
        # A first record such as 1,2,3 looks like the numbers of the columns.
        cells = read_cells(path, header=False, decimal=decimal)
    named = [None if name is None else find_column(name, cells.names) for name in (row, column, value)]
    others = [name for name in cells.names if name not in named]
    if None in named and len(cells.names) != 3:
        raise ValueError(f"The file has the fields {listing(cells.names, 8)}. Name the row, column and value.")
    fields = [others.pop(0) if name is None else name for name in named]
    if len(set(fields)) < 3:
        raise ValueError(f"row, column and value must be three different fields, not {listing(map(repr, fields))}.")
    counts = as_numbers(cells, [cells.names.index(fields[2])], decimal).to_numpy()[:, 0]
    keys = [_field(cells, name) for name in fields[:2]]
    faulty = ~np.isfinite(counts) | keys[0].isna().to_numpy() | keys[1].isna().to_numpy()
    if faulty.any():
        raise ValueError(f"{cells.place.title()} {cells.index[faulty][0]} lacks its row, its column or its count.")
    (rows, row_names), (columns, column_names) = (_keys(field, cells.notes) for field in keys)
    for note in cells.notes:
        notify(note)
    matrix = sparse.csr_array((counts, (rows, columns)), shape=(len(row_names), len(column_names)))
    if shares:
        if counts.min() < 0:
            raise ValueError("shares=True needs counts that are not negative.")
        totals = matrix.sum(axis=1)
        matrix = sparse.diags_array(1 / np.where(totals > 0, totals, 1)) @ matrix
    return matrix_frame(matrix, row_names, column_names)


def _field(cells: Cells, name: str) -> pd.Series:
    """Among numbers NA is missing, and among words it is a word."""
    column = cells.names.index(name)
    written = cells.written(column).rename(name)
    return written if (cells.kinds[column] == TEXT).any() else written.mask(np.isnan(cells.numbers[column]))


def _keys(field: pd.Series, notes: list[str]) -> tuple[Integers, pd.Index]:
    """Each record's place among the field's distinct values, and those values in order."""
    codes, distinct = pd.factorize(field)
    names = pd.Series(list(distinct))
    if (dates := as_dates(names)) is not None:
        names = dates
    elif names.dtype.kind == "O":
        names = names.astype(str)
        if names.str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all():
            names = names.astype(np.int64)
        # Among words, "null" and "none" are words too.
        elif doubtful := [name for name in names if is_missing(name)]:
            notes.append(f"In {field.name!r}, read {listing(map(repr, doubtful))} as names, not as missing.")
    elif names.dtype.kind == "f" and (names.abs() < 2**53).all() and (names % 1 == 0).all():
        names = names.astype(np.int64)
    places, ordered = pd.factorize(names, sort=True)
    return places[codes], ordered.rename(field.name)
