"""The columns of a mixed table as numbers: measurements, some of them in logs, and an indicator for each level."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from .._base.data import Data, Floats, Integers, MatrixLike, as_data, default_column_names
from .._base.frames import holds_numbers, is_polars, polars_to_pandas
from .._base.memory import require_table
from .._base.messages import listing, notify
from .._base.stored import fields
from ..io.cells import find_column
from ..io.roles import EXAMINED_ROWS, label_role
from ..io.spelling import is_number
from .counts import are_raw_counts, compute_target_total, normalize_counts, select_variable_columns

_FEW_LEVELS = 20


def as_table(X: MatrixLike, dense_only: str | None = None) -> pd.DataFrame | Data:
    """A frame if it has labels, and otherwise a checked matrix."""
    if is_polars(X) and not all(kind.is_numeric() for kind in X.dtypes):
        X = polars_to_pandas(X)
    if isinstance(X, pd.DataFrame) and len(X) and not _are_measurements(X).all():
        return X
    return as_data(X, dense_only=dense_only)


def take_rows(table: pd.DataFrame | Data, rows: Any) -> pd.DataFrame | Data:
    return table.take(rows) if isinstance(table, Data) else table.iloc[rows]


def _are_measurements(frame: pd.DataFrame) -> Any:
    kinds = np.array([dtype.kind for dtype in frame.dtypes], "U1")
    found = np.isin(kinds, list("fiuc"))
    for place in np.flatnonzero(kinds == "O"):
        found[place] = holds_numbers(cells := frame.iloc[:, place]) and pd.api.types.infer_dtype(cells) != "boolean"
    return found


def _is_category(cells: pd.Series) -> bool:
    """Raises for measurements with stray text, which would otherwise pass for labels."""
    values = cells.head(EXAMINED_ROWS).dropna().unique() if cells.dtype != "category" else []
    strays = [value for value in values if not is_number(value)]
    if len(values) > _FEW_LEVELS and 0 < len(strays) < len(values) / 10:
        raise ValueError(
            f"Column {cells.name!r} holds numbers, but also {listing(map(repr, strays), 3)}. "
            "Correct these cells, or use read_table."
        )
    role = label_role(cells).role
    return role == "category" or (role == "text" and cells.nunique() <= _FEW_LEVELS)


def _column(table: pd.DataFrame | Data, place: Any) -> pd.Series:
    return pd.Series(table.dense()[:, place]) if isinstance(table, Data) else table.iloc[:, place]


def _select_columns(table: pd.DataFrame | Data, columns: Integers) -> Data:
    if not isinstance(table, Data):
        return as_data(table.iloc[:, columns])
    if len(columns) == table.shape[1]:
        return table
    return replace(table.with_values(table.values[:, columns], table.index), columns=table.column_names[columns])


def _places(argument: str, chosen: Any, names: pd.Index) -> list[int]:
    """Columns are given by name, or by position where no column has that name."""
    if not isinstance(chosen, Iterable):
        raise ValueError(f"{argument} must list columns, not {chosen!r}.")
    places = []
    for name in [chosen] if isinstance(chosen, str) else chosen:
        if isinstance(name, int | np.integer) and name not in names and 0 <= name < len(names):
            places.append(int(name))
            continue
        try:
            places.append(list(names).index(find_column(name, names)))
        except ValueError as error:
            raise ValueError(f"{argument} must list columns. {error}") from None
    return sorted(set(places))


def _levels(cells: pd.Series) -> pd.Index:
    """In their declared order, or else sorted."""
    if cells.dtype == "category":
        return pd.Index(cells.cat.remove_unused_categories().cat.categories.tolist(), dtype=object)
    levels = [
        int(level) if isinstance(level, float) and level.is_integer() else level
        for level in cells.dropna().unique().tolist()
    ]
    return pd.Index(sorted(levels, key=None if len(set(map(type, levels))) == 1 else str), dtype=object)


@dataclass(frozen=True, eq=False)
class Encoding:
    """Columns are given by their places in the table."""

    measured: Integers
    categorical: Integers
    levels: list[pd.Index]
    logged: Integers
    """Places among the measured columns."""
    shifts: Floats
    """What is added before each logarithm."""
    floors: Floats
    """What stands for a zero in a column that had none in the fit: half its smallest value."""
    count_columns: Integers | None = None
    """The columns of raw counts that make up a row's total. `measured` are the most variable of them."""
    target_total: float = 1.0

    _stored = fields(
        "measured",
        "categorical",
        "levels",
        "logged",
        "shifts",
        "floors",
        count_columns="count_columns",
        target_total="target_total",
    )

    @classmethod
    def of(cls, table: pd.DataFrame | Data, categorical: Any, log: Any, counts: bool | str = False) -> Self:
        names = default_column_names(table.shape[1]) if table.columns is None else table.columns
        is_measured = np.ones(len(names), bool) if isinstance(table, Data) else _are_measurements(table)
        if categorical is True or (isinstance(categorical, str) and categorical == "auto"):
            chosen = [int(place) for place in np.flatnonzero(~is_measured) if _is_category(_column(table, place))]
        else:
            chosen = [] if categorical is False else _places("categorical", categorical, names)
        if chosen and isinstance(table, Data) and table.is_sparse:
            raise ValueError("categorical needs a dense table, but X is sparse.")
        is_measured[chosen] = False
        measured = np.flatnonzero(is_measured)
        if left_out := [name for place, name in enumerate(names) if not is_measured[place] and place not in chosen]:
            if not len(measured) and not chosen:
                raise ValueError(f"X has no measurements and no categories, only {listing(map(repr, left_out))}.")
            notify(
                f"Left out the columns that are neither measurements nor categories: {listing(map(repr, left_out))}."
            )

        logged = [] if log is None else _places("log", log, names)
        if labels := [names[place] for place in logged if not is_measured[place]]:
            raise ValueError(f"log must list measurements, not {listing(map(repr, labels))}.")
        levels = [_levels(_column(table, place)) for place in chosen]
        if unobserved := [names[place] for place, found in zip(chosen, levels, strict=True) if found.empty]:
            raise ValueError(f"X has no observed cell in {listing(map(repr, unobserved))}.")
        plain = cls(measured, np.array(chosen, np.intp), levels, np.empty(0, np.intp), np.empty(0), np.empty(0))
        if logged and counts is True:
            raise ValueError("counts=True takes logarithms itself, so log must be None.")
        if not logged:
            return plain._fit_counts(table, counts is True) if counts and len(measured) else plain
        data, places = plain._measurements(table), np.searchsorted(measured, logged)
        smallest = (
            np.zeros(len(places)) if data.is_sparse else np.fmin.reduce(data.values[:, places]).astype(np.float64)
        )
        return replace(plain, logged=places, shifts=(smallest == 0).astype(np.float64), floors=smallest / 2)

    def _fit_counts(self, table: pd.DataFrame | Data, is_required: bool) -> Self:
        data = self._measurements(table)
        if not (is_required or are_raw_counts(data)):
            return self
        total = compute_target_total(data)
        variable = select_variable_columns(normalize_counts(data, total))
        return replace(self, measured=self.measured[variable], count_columns=self.measured, target_total=total)

    def names(self, names: pd.Index) -> pd.Index:
        indicators = [
            f"{names[place]}={level}"
            for place, levels in zip(self.categorical, self.levels, strict=True)
            for level in levels
        ]
        return (
            pd.Index([*names[self.measured], *indicators], tupleize_cols=False) if indicators else names[self.measured]
        )

    @property
    def sources(self) -> Integers:
        """For each output column, the place of the column that it comes from."""
        return np.r_[self.measured, np.repeat(self.categorical, [len(levels) for levels in self.levels])]

    def without_logs(self) -> Self:
        return replace(self, logged=self.logged[:0], shifts=self.shifts[:0], floors=self.floors[:0])

    def _measurements(self, table: pd.DataFrame | Data) -> Data:
        if self.count_columns is None:
            return _select_columns(table, self.measured)
        normalized = normalize_counts(_select_columns(table, self.count_columns), self.target_total)
        return _select_columns(normalized, np.searchsorted(self.count_columns, self.measured))

    def _take_logs(self, data: Data) -> Data:
        values = data.values.copy()
        # The zeros of a sparse column stay zeros, since ln(1 + 0) = 0.
        chosen = np.isin(values.indices, self.logged) if data.is_sparse else (slice(None), self.logged)
        cells = (values.data if data.is_sparse else values)[chosen]
        if (cells < 0).any():
            places = values.indices[chosen][cells < 0] if data.is_sparse else self.logged[(cells < 0).any(axis=0)]
            names = listing(map(repr, data.column_names[np.unique(places)]))
            raise ValueError(f"A logarithm cannot be taken of {names}: some values are negative.")
        if data.is_sparse and not self.shifts.all():
            raise TypeError("X is sparse, but the fit was to dense rows and takes plain logarithms. Call toarray().")
        if data.is_sparse:
            values.data[chosen] = np.log1p(cells)
        else:
            if (is_new_zero := (cells == 0) & (self.shifts == 0)).any():
                names = listing(map(repr, data.column_names[self.logged[is_new_zero.any(axis=0)]]))
                notify(f"The fit saw no zero in {names}. For the logarithm, zeros count as half the smallest value.")
            values[chosen] = np.log(np.where(is_new_zero, self.floors, cells) + self.shifts)
        return data.with_values(values, data.index)

    def encode(self, table: pd.DataFrame | Data, refuses_gaps: bool = False) -> Data:
        """A missing category has NaN in all its indicators."""
        parts = [self._measurements(table)] if len(self.measured) else []
        if len(self.logged):
            parts = [self._take_logs(parts[0])]
        if not len(self.categorical):
            return parts[0]
        names = default_column_names(table.shape[1]) if table.columns is None else table.columns
        require_table(table.shape[0], len(self.sources), 32)
        blocks = [part.dense() for part in parts]
        for place, levels in zip(self.categorical, self.levels, strict=True):
            cells = _column(table, place)
            codes, found = pd.factorize(cells)
            codes = np.append(levels.get_indexer(pd.Index(found.tolist(), dtype=object)), -1)[codes]
            if len(unseen := cells[(codes < 0) & cells.notna().to_numpy()].unique()):
                message = f"Column {names[place]!r} has levels that the fit did not see: {listing(map(repr, unseen))}."
                if refuses_gaps:
                    raise ValueError(message)
                notify(f"{message} They count as missing.")
            blocks.append(np.where(codes[:, None] < 0, np.nan, codes[:, None] == np.arange(len(levels))))
        return replace(
            as_data(np.hstack(blocks, dtype=parts[0].dtype if parts else np.float64)),
            index=table.index,
            columns=self.names(names),
        )
