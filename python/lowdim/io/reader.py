"""read_table: from any table file, and the user's choices, to a Table."""

import os
from collections.abc import Container, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._base import arguments
from .arrays import Matrix, matrix_frame, transposed_frame
from .cells import TEXT, Cells, find_column
from .columnar import as_vectors
from .columns import Choices, Columns, describe_roles
from .formats import frame_content, read_content
from .roles import DISTINCT_LABELS, MEASUREMENT, Role
from .table import Table, TableOrigin, annotation_role, role_table

_AS_ASKED = Role("aside", "as asked")


def read_table(
    path: str | os.PathLike[str] | pd.DataFrame,
    *,
    use: Iterable[str] = (),
    aside: Iterable[str] = (),
    columns: Iterable[str] | None = None,
    row_names: str | bool | None = None,
    transpose: bool = False,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    na: Iterable[str] = (),
    keep: Iterable[str] = (),
    skip: int = 0,
    encoding: str | None = None,
    sheet: str | None = None,
    layer: str | None = None,
    obsm: str | None = None,
) -> Table:
    """Read a table, and sort its columns into measurements and the rest.

    Text, categories, dates, IDs and survey weights are set aside. Ratings, counts and votes stay, and answers such
    as "Strongly agree" become numbers.

    Parameters
    ----------
    path : path or DataFrame
        CSV or TSV (also .gz, .bz2, .xz, .zip), Excel, Stata, SPSS, SAS, Parquet, Feather, NumPy, Matrix Market or
        AnnData; or a folder of Parquet parts or of 10x counts.
    use, aside : list of str
        Columns to treat as measurements, and to set aside, whatever they look like.
    columns : list of str, optional
        The only measurements.
    row_names : str or False, optional
        The column that names the rows. By default, the first label column if its values are distinct.
    transpose : bool, default False
        The file has a row per measurement and a column per observation.
    header : bool, optional
        Whether the table begins with the columns' names.
    separator, decimal, encoding, sheet : str, optional
        Override what is detected.
    na : list of str
        Further spellings of a missing value, such as "-999".
    keep : list of str
        Spellings that are values, although they look missing, such as "999" or "NA". Among numbers, "-" is then zero.
    skip : int, default 0
        Lines to pass over before looking for the table, in a text file or a sheet.
    layer, obsm : str, optional
        The matrix of an AnnData file to read in place of `X`: a layer, or "raw"; or coordinates such as "X_pca".

    Returns
    -------
    Table
        With `X`, `aside`, `columns` and `notes`.

    Raises
    ------
    ValueError
        If a numeric column holds stray text, or the numbers can be read in two ways.

    Examples
    --------
    >>> import lowdim, pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "towns.csv")
    >>> _ = path.write_text("town;year;rain\\nAyr;2020;1,5\\nEly;2020;0,5\\n")
    >>> lowdim.read_table(path)
    2 rows and 1 measurement.
    Row names come from 'town'.
    Set aside 'year' (date).
    """
    use, aside, na, keep = _names(use), _names(aside), _names(na), _names(keep)
    columns = None if columns is None else _names(columns)
    parsing: dict[str, Any] = {
        "header": header,
        "separator": separator,
        "decimal": decimal,
        "encoding": encoding,
        "sheet": sheet,
        "layer": layer,
        "obsm": obsm,
    }
    options: dict[str, Any] = {
        "use": use,
        "aside": aside,
        "columns": columns,
        "row_names": row_names,
        "transpose": transpose or None,
    }
    options |= parsing | {"na": na, "keep": keep, "skip": arguments.integer("skip", skip, 0) or None}
    source = None if isinstance(path, pd.DataFrame) else Path(path).expanduser()
    content = frame_content(path) if source is None else read_content(source, **parsing, skip=skip)

    names = list(content.frame.columns) if isinstance(content, Matrix) else content.names
    places = {name: place for place, name in enumerate(names)}

    def place_of(name: Any) -> int:
        return places[name if name in places else find_column(name, names)]

    choices = Choices(set(map(place_of, use if columns is None else columns)), {}, decimal, na, keep)
    if columns is not None:
        choices.aside = {place: _AS_ASKED for place in places.values() if place not in choices.use}
        choices.unselected = choices.aside.keys() - set(map(place_of, aside))
    choices.aside |= dict.fromkeys(map(place_of, aside), _AS_ASKED)
    if isinstance(row_names, str):
        choices.aside[place_of(row_names)], row_names = Role("id", "as asked"), names[place_of(row_names)]
        choices.unselected.discard(place_of(row_names))

    table = _sort_matrix(content, choices) if isinstance(content, Matrix) else _sort_cells(content, choices)
    table = _name_rows(table, row_names)
    X, rest, original = table.X, table.aside, table.original
    notes = table.notes + describe_roles(table.columns[table.columns.index.isin(rest.columns)])
    categories = [name for name, role in table.columns["role"].items() if role == "category" and name in rest]
    if X.columns.empty and (transpose or sum(rest[name].nunique() > 1 for name in categories) < 2):
        raise ValueError(
            " ".join(["The table has no numeric measurements, and too few categories to analyse.", *notes])
        )
    if transpose:
        X, rest, original = transposed_frame(X), *[pd.DataFrame(index=X.columns)] * 2
        notes.append("Rows and columns were exchanged.")
    if isinstance(path, pd.DataFrame):
        # They record the outliers that read_fredmd removed.
        X.attrs = path.attrs
    options = {name: value for name, value in options.items() if value not in (None, [])}
    is_ambiguous = isinstance(content, Cells) and content.header_may_be_data and header is None
    confidential = ["na", "keep", *(["use", "aside", "columns", "row_names"] if transpose or is_ambiguous else [])]
    origin = TableOrigin(
        isinstance(content, Matrix) and content.is_single_cell and not transpose,
        content.obsm if isinstance(content, Matrix) else None,
        transpose,
        is_ambiguous,
        _format_call(source, options, confidential),
    )
    return Table(
        X, rest, notes, source, _format_call(source, options), table.columns, original, obsm is not None, origin
    )


def _format_call(source: Path | None, options: dict[str, Any], hidden: Container[str] = ()) -> str:
    given = "".join(f", {name}={'...' if name in hidden else repr(value)}" for name, value in options.items())
    return f"lowdim.read_table({repr(source.name) if source else 'frame'}{given})"


def _names(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _sort_matrix(matrix: Matrix, choices: Choices) -> Table:
    frame = matrix.frame
    if choices.na:
        frame = frame.mask(frame.isin(pd.to_numeric(choices.na, errors="coerce")))
    is_aside = np.isin(np.arange(frame.shape[1]), list(choices.aside))
    roles = [choices.aside.get(place, MEASUREMENT) for place in range(frame.shape[1])]
    roles += [annotation_role(cells) for _, cells in matrix.annotations.items()]
    rest = pd.concat([frame.loc[:, is_aside], matrix.annotations.set_axis(frame.index)], axis=1)
    columns = role_table([*frame.columns, *matrix.annotations.columns], roles)
    return Table(frame.loc[:, ~is_aside] if is_aside.any() else frame, rest, matrix.notes, columns=columns)


def _find_vectors(cells: Cells, choices: Choices) -> tuple[int, Any] | None:
    """The longest column of vectors, if it outweighs the plain numeric columns."""
    is_text = (cells.kinds[:, :100] == TEXT).any(axis=1) & np.isnan(cells.numbers[:, :100]).all(axis=1)
    found = {
        column: vectors
        for column in np.flatnonzero(is_text)[:100].tolist()
        if column not in choices.aside and (vectors := as_vectors(cells.original(column))) is not None
    }
    longest = max(found, key=lambda column: found[column].shape[1], default=None)
    if longest is None or (longest not in choices.use and (choices.use or found[longest].shape[1] <= (~is_text).sum())):
        return None
    return longest, found[longest]


def _sort_cells(cells: Cells, choices: Choices) -> Table:
    if embedded := _find_vectors(cells, choices):
        (column, vectors), before = embedded, cells.index
        # The column takes no part in what follows, and keeps its place.
        cells.kinds[column], choices.use = 0, choices.use - {column}
    # Infinite cells fail every test of a role, as they should.
    with np.errstate(invalid="ignore", over="ignore"):
        found = Columns(cells, choices)
    cells, roles, kept = found.cells, found.roles, found.measurements
    index = pd.RangeIndex(len(cells.index)) if cells.place == "line" else cells.index
    if embedded:
        name, kept = cells.names[column], []
        roles = [Role("aside", "beside a column of vectors") if role.role == "measurement" else role for role in roles]
        roles[column] = Role("measurement", f"vectors of {vectors.shape[1]} numbers")
        cells.notes.append(f"The measurements are the {vectors.shape[1]} numbers in each cell of {name!r}.")
    others = [place for place, role in enumerate(roles) if role.role != "measurement"]
    rest, original = (
        pd.DataFrame(
            {cells.names[place]: take(place).set_axis(range(len(index))) for place in others}, range(len(index))
        ).set_axis(index)
        for take in (found.set_aside, cells.original)
    )
    if embedded:
        rows = slice(None) if len(before) == len(index) else before.isin(cells.index)
        X = matrix_frame(vectors[rows], index, [f"{name}{number}" for number in range(vectors.shape[1])])
    else:
        # Closing up the matrix in place saves a copy of it.
        for target, place in enumerate(kept):
            if target != place and len(index) > 1000:
                cells.numbers[target] = cells.numbers[place]
        values = cells.numbers[: len(kept)] if len(index) > 1000 else cells.numbers[kept]
        is_single = cells.place != "line" and all(
            cells.source(cells.places[place]).dtype == np.float32 for place in kept
        )
        X = pd.DataFrame(
            values.T, index, [cells.names[place] for place in kept], np.float32 if is_single else None, copy=False
        )
    return Table(X, rest, cells.notes, columns=role_table(cells.names, roles), original=original)


def _name_rows(table: Table, chosen: Any) -> Table:
    """By default, from the first column of labels that are all distinct."""
    rest, roles = table.aside, table.columns["role"]
    if chosen is False or (chosen in (None, True) and not isinstance(rest.index, pd.RangeIndex)):
        return table
    if chosen in (None, True):
        labels = (
            name
            for name in roles.index[roles.isin(["id"] if "metadata" in roles.to_numpy() else ["id", "date"])]
            if name in rest
        )
        known = table.columns["reason"] == DISTINCT_LABELS.reason
        complete = (name for name in labels if rest[name].notna().all())
        chosen = next((name for name in complete if known[name] or rest[name].is_unique), None)
        if chosen is None:
            return table
    title = None if str(chosen).startswith("Unnamed") else chosen
    index, written = (pd.Index(frame[chosen]).rename(title) for frame in (rest, table.original))
    table.X.index = index
    table.columns.loc[chosen, "reason"] += "; names the rows"
    note = f"Row names come from {'the unnamed column' if title is None else repr(chosen)}."
    rest, original = (
        frame.drop(columns=chosen).set_axis(axis) for frame, axis in ((rest, index), (table.original, written))
    )
    return Table(table.X, rest, [*table.notes, note], columns=table.columns, original=original)
