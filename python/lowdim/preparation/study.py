"""What the commands and the report analyse in a table that was read, and how they say so."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from .._base import arguments
from .._base.blas import serial_blas
from .._base.data import Data, Floats, Integers, as_data, rescale_small_weights
from .._base.messages import counted, listing, name_text
from .._base.missing import empty_rows, incomplete_rows
from ..io import Table
from ..io.cells import find_column
from ..io.fredmd import restore_outliers
from .counts import are_raw_counts
from .embeddings import is_embedding
from .encoding import as_table
from .outliers import FEWEST_IN_GROUP, gross_outliers
from .transformer import Preparation, fill_expected

MOST_LEVELS = 30
CONFIDENTIAL_POSITIONS = "Confidential. Fill in their positions to get the same figures."


class MissingCounts(NamedTuple):
    imputed_cells: int
    imputed_rows: int
    empty_rows: pd.Index
    """The names of the rows with no observed cell."""

    def describe(self, min_count: int = 1) -> list[str]:
        """Above 1, `min_count` hides smaller counts and the rows' names."""

        def format_count(count: int, noun: str) -> str:
            return counted(count, noun) if count >= min_count else f"fewer than {min_count} {noun}s"

        sentences = []
        if self.imputed_rows:
            cells, rows = format_count(self.imputed_cells, "missing cell"), format_count(self.imputed_rows, "row")
            sentences.append(f"Imputed {cells} in {rows}.")
        if len(self.empty_rows):
            names = f": {listing(map(name_text, self.empty_rows))}"
            names += " (counting from 0)" * (self.empty_rows.dtype.kind == "i")
            rows = format_count(len(self.empty_rows), "row")
            sentences.append(
                f"No cluster or score is given for {rows} with no observed cell{names * (min_count == 1)}."
            )
        return sentences


class Study:
    """The chosen columns of a table, prepared. All but `frame` leave out the rows that are not `is_analysed`.

    With `scale="auto"` columns are standardized, unless they are an embedding, whose rows get unit length.
    With that or None, a table of coordinates keeps its units.
    """

    def __init__(
        self,
        table: Table,
        *,
        target: Any = None,
        weights: Any = None,
        frequency_weights: bool = False,
        counts: bool | str = "auto",
        log: Iterable[Any] | None = None,
        categorical: Any = "auto",
        scale: bool | str | None = True,
        drop_outliers: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.table, self.n_jobs = table, n_jobs
        self.drops_outliers = drop_outliers
        self.notes: list[str] = []
        self._rescales_weights = False
        self.frequency_weights = arguments.flag("frequency_weights", frequency_weights)
        if frequency_weights and weights is None:
            raise ValueError("frequency_weights (--frequency-weights) needs weights (--weights) to name their column.")
        self.target, self.weight_name = (None if name is None else self._find(name) for name in (target, weights))
        self.categories = self._choose_categories(categorical)
        self._dropped = [
            name for name in dict.fromkeys((self.target, self.weight_name)) if name is not None and name in table.X
        ]
        if self.categories and any(isinstance(dtype, pd.SparseDtype) for dtype in table.X.dtypes):
            raise ValueError("Categories cannot be analysed with a sparse matrix. They describe its clusters.")
        self._added = [name for name in self.categories if name not in table.X]
        self.frame = table.X.drop(columns=self._dropped) if self._dropped else table.X
        self.frame = pd.concat([self.frame, table.aside[self._added]], axis=1) if self._added else self.frame
        self.measurements = self.frame.columns.difference(self.categories, sort=False)
        if self.frame.columns.empty:
            raise ValueError("No column is left to analyse.")

        self.logged = [self._find(name) for name in ([log] if isinstance(log, str) else log or [])]
        self.logs_target = self.target in self.logged
        self.logged = [name for name in self.logged if name != self.target]
        if others := [name for name in self.logged if name not in self.measurements]:
            raise ValueError(f"--log takes measurements that are analysed, not {listing(map(repr, others))}.")
        self.count_total = self._normalize_counts(counts)
        if scale is None or (table.is_coordinates and arguments.is_auto(scale)):
            scale = not table.is_coordinates
        self.is_embedding = (
            arguments.is_auto(scale) and not (self.categories or self.logged) and is_embedding(self.frame)
        )
        self.scale = not self.is_embedding if arguments.is_auto(scale) else arguments.flag("scale", scale)
        if self.is_embedding:
            self.frame = self.frame.div((self.frame**2).sum(axis=1) ** 0.5, axis=0)
        all_weights, cells = self._read_weights(), as_table(self.frame)
        self.settings: dict[str, Any] = {
            "scale": self.scale,
            "log": self.logged or None,
            "categorical": self.categories or False,
        }
        self.preparation = Preparation(**self.settings, missing="keep", n_jobs=n_jobs).fit(
            cells, sample_weight=all_weights
        )
        self._fit_weights = all_weights
        self.outliers = self._find_outliers(cells, all_weights) if drop_outliers else None
        self.is_analysed = ~np.isin(
            np.arange(len(self.frame)), [] if self.outliers is None else self.outliers["position"]
        )
        if self.outliers is not None:
            cells = as_table(self.frame[self.is_analysed])
            self._fit_weights = None if all_weights is None else all_weights[self.is_analysed]
            self.preparation.fit(cells, sample_weight=self._fit_weights)
        self.encoding = self.preparation._encoding

        raw, matrix = self.encoding.without_logs().encode(cells), self.preparation._matrix(cells)
        is_observed = ~empty_rows(raw)
        self.is_analysed[self.is_analysed] = is_observed
        self._describe(raw)
        self.raw, self.matrix = (part if is_observed.all() else part.take(is_observed) for part in (raw, matrix))
        self.weights = None if all_weights is None else all_weights[self.is_analysed]
        self._cells, self.is_observed = cells, is_observed
        self.missing = "impute" if len(incomplete_rows(raw)) else "error"

    def _normalize_counts(self, counts: bool | str) -> float | None:
        """Replace raw counts in `frame` by their normalized logarithms. Return the row total, or None if not done."""
        is_auto = arguments.is_auto(counts)
        if not (self.table.origin.is_single_cell and not self.logged if is_auto else arguments.flag("counts", counts)):
            return None
        if self.logged or self.measurements.empty:
            raise ValueError("--counts needs measurements, and takes their logarithms itself, so --log does not apply.")
        data = as_data(self.frame.drop(columns=self.categories) if self.categories else self.frame)
        if is_auto and not are_raw_counts(data):
            return None
        preparation = Preparation(False, missing="keep", counts=True, n_jobs=self.n_jobs).fit(data)
        normalized, total = preparation.frame(data), preparation._encoding.target_total
        self.frame = pd.concat([normalized, self.frame[self.categories]], axis=1) if self.categories else normalized
        self.measurements = normalized.columns
        selection = f", and the {normalized.shape[1]:,} most variable of {data.shape[1]:,} columns were kept"
        self.notes.append(
            "The values are raw counts, so each row was normalized to the median total, ln(1 + x) was taken"
            f"{selection * (normalized.shape[1] < data.shape[1])} (--no-counts analyses them as they are)."
        )
        return total

    def _find_outliers(self, cells: pd.DataFrame | Data, weights: Floats | None) -> pd.DataFrame | None:
        """A row per cell that makes its row a gross outlier, judged after any logarithms."""
        encoded = self.preparation._encoding.encode(cells)
        if encoded.is_sparse or len(self.frame) < 12 or self.measurements.empty:
            return None
        found = [
            (row, self.measurements[column])
            for row, columns in zip(*gross_outliers(encoded.values[:, : len(self.measurements)]), strict=True)
            if weights is None or not (self.frequency_weights and weights[row] >= FEWEST_IN_GROUP)
            for column in columns
        ]
        # A column that only the outliers have could not be analysed without them.
        if not found or np.isnan(np.delete(encoded.values, [row for row, _ in found], axis=0)).all(axis=0).any():
            return None
        table = pd.DataFrame(found, columns=["position", "column"])
        medians = {column: self.frame[column].median() for column in table["column"].unique()}
        table["value"] = [float(self.frame[column].iloc[row]) for row, column in found]
        table["median"] = [float(medians[column]) for _, column in found]
        names = self.frame.index[table["position"]]
        return table.set_axis([f"row {row}" for row in names] if isinstance(self.frame.index, pd.RangeIndex) else names)

    def _find(self, name: Any) -> Any:
        return find_column(name, [*self.table.X.columns, *self.table.aside.columns])

    def numbers(self, name: Any, purpose: str) -> pd.Series:
        cells = restore_outliers(self.table.X[[name]], name)[name] if name in self.table.X else self.table.aside[name]
        if cells.dtype.kind not in "fiub":
            raise ValueError(f"The column {name!r} must hold numbers to be {purpose}.")
        return pd.Series(cells.to_numpy(np.float64, na_value=np.nan), cells.index, name=name)

    def outcome(self) -> pd.Series | None:
        """Numbers, or the two values of a binary target."""
        if self.target in self.table.aside and not self.logs_target and self.table.aside[self.target].nunique() == 2:
            return self.table.aside[self.target]
        if self.target is None or not self.logs_target:
            return None if self.target is None else self.numbers(self.target, "the target, unless it has just 2 values")
        values = self.numbers(self.target, "the target").to_frame()
        logs = Preparation(False, [self.target], missing="keep").fit(values).frame(values)
        return logs[self.target].rename(f"ln({'1 + ' * bool((values == 0).any(axis=None))}{self.target})")

    def _choose_categories(self, asked: Any) -> list[Any]:
        taken, roles = (self.target, self.weight_name), self.table.columns["role"]
        if not isinstance(asked, bool) and not arguments.is_auto(asked):
            if not isinstance(asked, Iterable):
                raise ValueError(f"categorical must be 'auto', True, False or a list of columns, not {asked!r}.")
            chosen = list(dict.fromkeys(self._find(name) for name in ([asked] if isinstance(asked, str) else asked)))
            if set(chosen) & set(taken):
                raise ValueError("The target and the weights cannot also be analysed as categories.")
            asked, crowded = True, []
        else:
            found = roles.index[roles == "category"]
            counts = {
                name: self.table.aside[name].nunique()
                for name in found
                if name in self.table.aside and name not in taken
            }
            chosen = [name for name, count in counts.items() if 1 < count <= MOST_LEVELS]
            crowded = [name for name, count in counts.items() if count > MOST_LEVELS]
        measured = sum(name not in taken for name in self.table.X.columns)
        names = listing(map(repr, chosen), 8)
        if asked is True and not chosen:
            raise ValueError(
                f"The table has no categories of 2 to {MOST_LEVELS} levels. Name the columns after --categorical."
            )
        if asked is False or (asked is not True and measured >= max(2, len(chosen) / 2)):
            self.notes += [
                f"The categories {names} only describe the result (--categorical analyses them too)."
            ] * bool(chosen)
            return []
        if chosen:
            why = "as asked" if asked is True else "since the measurements are too few to describe the table"
            self.notes.append(f"The categories {names} were analysed after all, weighted as in FAMD, {why}.")
        if crowded:
            self.notes.append(f"Not analysed, for having over {MOST_LEVELS} levels, are {listing(map(repr, crowded))}.")
        return chosen

    def _read_weights(self) -> Floats | None:
        if (name := self.weight_name) is None:
            roles = self.table.columns["role"]
            for unused in roles.index[roles == "weight"][:1]:
                self.notes.append(f"The column {unused!r} looks like survey weights, which --weights would apply.")
            return None
        weights = self.numbers(name, "the weights").to_numpy()
        if (is_faulty := ~(np.isfinite(weights) & (weights >= 0))).any():
            raise ValueError(
                f"The weights in {name!r} are missing or negative in {counted(int(is_faulty.sum()), 'row')}. "
                "Use 0 for a row that does not count."
            )
        if np.count_nonzero(weights) < 2:
            raise ValueError(f"The weights in {name!r} leave fewer than 2 rows.")
        if self.frequency_weights:
            self.notes.append(f"Rows are weighted by {name!r}, which counts identical rows.")
            return weights
        self.notes.append(
            f"Rows are weighted by {name!r}, as sampling weights (--frequency-weights if they count rows)."
        )
        rescaled = rescale_small_weights(weights)
        self._rescales_weights = rescaled is not weights
        return rescaled

    def _describe(self, raw: Data) -> None:
        names = self.measurements[self.encoding.logged]
        for shift, what in enumerate(("Logarithms were taken of", "Because of zeros, ln(1 + x) was taken of")):
            if len(chosen := names[self.encoding.shifts == shift]):
                self.notes.append(f"{what} {listing(map(repr, chosen), 8)}.")
        is_empty = empty_rows(raw)
        is_missing = np.zeros((0, 0), bool)
        if len(rows := np.setdiff1d(incomplete_rows(raw), np.flatnonzero(is_empty))):
            # The indicators of a category stand for one cell.
            is_missing = np.isnan(raw.values[rows][:, np.unique(self.encoding.sources, return_index=True)[1]])
        self.missing_counts = MissingCounts(int(is_missing.sum()), len(rows), raw.row_names[is_empty])
        self.missing_notes = self.missing_counts.describe()
        self.notes += self.missing_notes

    def size(self, rows: int) -> str:
        parts = [
            counted(rows, "row"),
            *[counted(len(self.measurements), "measurement")] * bool(len(self.measurements)),
        ]
        return listing([*parts, *[counted(len(self.categories), "categorical column")] * bool(self.categories)])

    @property
    def measured(self) -> Data:
        """`raw` without the indicators. With no measurement, one column of ones stands in."""
        if not self.categories:
            return self.raw
        frame = pd.DataFrame(self.raw.values[:, : len(self.measurements)], self.raw.index, self.measurements)
        return as_data(frame if len(self.measurements) else frame.assign(none=1.0))

    @functools.cached_property
    def clustering_matrix(self) -> Data:
        """`matrix` with any two levels of a category equally far apart. FAMD's weights would isolate a rare level."""
        if not self.categories:
            return self.matrix
        preparation = Preparation(**self.settings, missing="keep", scale_levels=False, n_jobs=self.n_jobs)
        matrix = preparation.fit(self._cells, sample_weight=self._fit_weights)._matrix(self._cells)
        return matrix if self.is_observed.all() else matrix.take(self.is_observed)

    def fill_missing(self, matrix: Data) -> Data:
        """Return `matrix` with the expectations of the missing cells, for methods that cannot take gaps."""
        return fill_expected(matrix, self.weights, self.n_jobs)

    def individuals(self, most: int, seed: int) -> tuple[Integers, Floats | None, bool]:
        """The positions and weights of up to `most` rows that count, for resampling; and whether those are all.

        With frequency weights, a row comes as often as its weight says.
        """
        weights = np.ones(self.raw.shape[0]) if self.weights is None else self.weights
        if self.frequency_weights:
            total = int(weights.sum())
            return (
                np.searchsorted(np.cumsum(weights), arguments.sample_rows(total, most, seed), "right"),
                None,
                total <= most,
            )
        counting = np.flatnonzero(weights)
        rows = counting[arguments.sample_rows(len(counting), most, seed)]
        return rows, None if self.weights is None else weights[rows], len(rows) == len(counting)

    def for_rank_rules(self, sample: Data) -> Data:
        """Rules shuffle each column alone, so a category's indicators give way to uncorrelated contrasts.

        The rules are unweighted, and so the scaling must be too.
        """
        if not self.categories:
            return sample
        blocks = []
        for place in np.unique(self.encoding.sources):
            cells = sample.values[:, self.encoding.sources == place].astype(np.float64)
            if place in self.encoding.categorical or self.scale:
                observed = cells[~np.isnan(cells[:, 0])]
                observed = observed - observed.mean(axis=0)
                with serial_blas:
                    _, lengths, axes = np.linalg.svd(observed, full_matrices=False)
                    real = lengths > 1e-5 * lengths[0]
                    cells = cells @ (axes[real].T / lengths[real] * np.sqrt(len(observed) - 1))
            blocks.append(cells)
        return as_data(pd.DataFrame(np.hstack(blocks), sample.index))

    def profile(self, labels: Integers, count: int, data: Data | None = None) -> pd.DataFrame:
        """By group, the weighted mean of each measurement's observed cells in its own units, and each level's share."""
        rows, values = np.arange(len(labels)), (data or self.raw).values
        members = sparse.csr_array(
            (np.ones(len(rows)) if self.weights is None else self.weights, (labels, rows)), (count, len(rows))
        )
        if self.missing == "error":
            sums, totals = members @ values, members.sum(axis=1)[:, None]
        else:
            sums, totals = members @ np.nan_to_num(values), members @ ~np.isnan(values)
        means = (sums.toarray() if self.raw.is_sparse else sums) / np.where(totals > 0, totals, np.nan)
        return pd.DataFrame(means, pd.RangeIndex(count, name="cluster"), self.raw.column_names)

    def for_every_row(self, result: pd.DataFrame) -> pd.DataFrame:
        """With empty cells for the rows that were left out."""
        if not self.is_analysed.all():
            result = result.astype({name: "Int64" for name, dtype in result.dtypes.items() if dtype.kind == "i"})
            result = result.set_axis(np.flatnonzero(self.is_analysed)).reindex(range(len(self.frame)))
        return result.set_axis(self.frame.index)

    def python(self, shows_rows: bool) -> list[str]:
        """The lines that lead from `table` to `matrix`, and to `weights`."""
        frame = f"table.X.drop(columns={self._dropped!r})" if self._dropped else "table.X"
        lines = [
            f"frame = pandas.concat([{frame}, table.aside[{self._added!r}]], axis=1)"
            if self._added
            else f"frame = {frame}"
        ]
        if self.count_total is not None:
            counts = f"frame.drop(columns={self.categories!r})" if self.categories else "frame"
            normalized = 'lowdim.Preparation(False, missing="keep", counts=True).fit(counts).frame(counts)'
            joined = f"pandas.concat([{normalized}, frame[{self.categories!r}]], axis=1)"
            lines += [f"counts = {counts}", f"frame = {joined if self.categories else normalized}"]
        if (name := self.weight_name) is not None:
            lines.append(f"weights = table.{'X' if name in self.table.X else 'aside'}[{name!r}].to_numpy(float)")
            lines += ["weights = weights / weights[weights > 0].mean()"] * self._rescales_weights
        lines += ["frame = frame.div((frame**2).sum(axis=1) ** 0.5, axis=0)"] * self.is_embedding
        if self.outliers is not None:
            positions = sorted(set(self.outliers["position"].tolist()))
            lines.append(f"outliers = {positions}" if shows_rows else f"outliers = []  # {CONFIDENTIAL_POSITIONS}")
            lines.append("kept = [row for row in range(len(frame)) if row not in outliers]")
            lines.append(
                "frame = frame.iloc[kept]" if name is None else "frame, weights = frame.iloc[kept], weights[kept]"
            )
        settings = "".join(f"{key}={value!r}, " for key, value in self.settings.items() if value is not None)
        lines.append(f'preparation = lowdim.Preparation({settings}missing="keep")')
        lines.append(f"matrix = preparation.fit(frame{self.python_weights}).frame(frame)")
        if self.categories:
            lines.append(f'unweighted_levels = lowdim.Preparation({settings}missing="keep", scale_levels=False)')
            lines.append(f"clustered = unweighted_levels.fit(frame{self.python_weights}).frame(frame)")
        return lines

    @property
    def python_weights(self) -> str:
        return "" if self.weights is None else ", sample_weight=weights"
