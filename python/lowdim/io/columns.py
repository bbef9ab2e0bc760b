"""Sorts a table's columns into measurements and the rest."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .._base.data import Floats
from .._base.messages import listing
from .amounts import AmountReader, NotMeasuredError, is_mostly_numbers, settle_decimal
from .cells import STRINGS, TEXT, Cells
from .codes import find_missing_codes
from .dates import as_dates
from .hints import WEIGHT
from .roles import DISTINCT_LABELS, EXAMINED_ROWS, MAYBE_ID, MEASUREMENT, NumericColumn, Role, label_role
from .scales import MOST_WORDS, Scale, find_scale, number_steps
from .spelling import MISSING, any_amount, is_missing
from .totals import drop_totals

# Among thousands of numeric columns, labels stand at the sides.
_WIDE, _SIDE = 1500, 20


@dataclass
class Choices:
    """What the user has settled. Columns are given by position."""

    use: set[int] = field(default_factory=set)
    aside: dict[int, Role] = field(default_factory=dict)
    decimal: str | None = None
    na: list[str] = field(default_factory=list)
    keep: list[str] = field(default_factory=list)
    unselected: set[int] = field(default_factory=set)
    """Those of `aside` that are only outside the chosen measurements, and so may still name the rows."""


def _codes_in(spellings: list[str]) -> list[float]:
    return [amount.value for amount in map(any_amount, spellings) if amount]


class Columns:
    """`cells.numbers` holds the values of the `numeric` columns, and `labels` those of the others."""

    def __init__(self, cells: Cells, choices: Choices) -> None:
        self.choices = choices
        has_text = cells.kinds.max(axis=1) == TEXT
        written = [
            column
            for column in np.flatnonzero(has_text).tolist()
            if column not in choices.aside and is_mostly_numbers(cells, column)
        ]
        decimal = choices.decimal or settle_decimal(cells, written, cells.notes)
        self.numeric = sorted([*np.flatnonzero(~has_text).tolist(), *written])
        self.cells = drop_totals(cells, self.numeric, decimal) if cells.place == "line" else cells
        self.reader = AmountReader(self.cells, decimal, choices.decimal is not None, choices.na, choices.keep)
        self.roles = [MEASUREMENT] * len(cells.names)
        self.labels: dict[int, pd.Series] = {}

        scales = self._read_text(np.flatnonzero(has_text).tolist(), set(written))
        self.numeric = [column for column in self.numeric if column not in self.labels]
        self._judge_numbers(*self._mask_codes())
        for column, name in enumerate(cells.names):
            if name in cells.metadata and self.roles[column].role not in ("id", "date") and column not in choices.use:
                self.roles[column] = Role("metadata", "added by the survey's software")
        for column, role in choices.aside.items():
            names_rows = column in choices.unselected and self.roles[column].role in ("id", "date")
            # Amounts such as $5 were not parsed, and so pass for distinct labels.
            if not names_rows or (self.roles[column] == DISTINCT_LABELS and is_mostly_numbers(self.cells, column)):
                self.roles[column] = role
        self._number_scales(
            {column: scale for column, scale in scales.items() if self.roles[column].role in ("category", "text", "id")}
        )
        self._apply_use()
        self.cells.notes += self.reader.remarks.notes()

    @property
    def measurements(self) -> list[int]:
        return [column for column, role in enumerate(self.roles) if role.role == "measurement"]

    def _read_text(self, columns: list[int], mostly_numbers: set[int]) -> dict[int, Scale]:
        scales = {}
        for column in columns:
            name, head = (
                self.cells.names[column],
                self.cells.written(column, np.arange(min(500, len(self.cells.index)))),
            )
            if head.nunique() <= MOST_WORDS and find_scale(head.dropna().unique()):
                words = self.cells.written(column).dropna().unique()
                if scale := find_scale(word for word in words if word not in self.choices.na):
                    scales[column] = scale
            causes: tuple[str, ...] = ()
            if column in mostly_numbers and column not in scales:
                try:
                    self.cells.numbers[column] = self.reader.read(column, column in self.choices.use)
                    continue
                except NotMeasuredError as error:
                    if error.args and column in self.choices.use:
                        raise ValueError(f"Column {name!r} {error}.") from None
                    causes = error.args
            self.labels[column] = self._as_labels(column)
            self.roles[column] = label_role(self.labels[column])
            for cause in causes:
                self.cells.notes.append(f"The column {name!r} {cause}.")
                role = "category" if self.roles[column].role == "category" else "text"
                self.roles[column] = Role(role, re.split(r" \(|:", cause)[0])
        return scales

    def _as_labels(self, column: int) -> pd.Series:
        """With the words for a missing value masked, unless they are labels like the others."""
        cells = self.cells.written(column)
        if cells.dtype.kind == "O" and cells.dtype != "category":
            text = cells.astype(STRINGS)
            doubtful = text[(text.str.len() <= max(map(len, MISSING))).fillna(False).to_numpy(bool)]
            doubtful = doubtful[doubtful.str.lower().isin(MISSING)]
            if (dates := as_dates(cells.mask(text.isin([*doubtful.unique(), *self.choices.na])))) is not None:
                return dates
            counts = doubtful.value_counts()
            real = [
                word
                for word in counts.index
                if word not in self.choices.na and self._is_label(word, counts[word], text, column)
            ]
            if noted := [word for word in real if counts[word] > 1]:
                self.reader.remarks.add(
                    self.cells.names[column], "a label that could mean missing was kept (--na)", map(repr, noted)
                )
            cells = cells.mask(text.isin([*counts.index.difference(real), *self.choices.na]))
        return cells

    def _is_label(self, word: str, count: int, cells: pd.Series, column: int) -> bool:
        names_a_row = column == 0 and count == 1 and word.isalpha() and cells.head(EXAMINED_ROWS).dropna().is_unique
        if word in self.choices.keep or word.casefold() in ("none", "nil") or word in ("Na", "Nan") or names_a_row:
            return True
        others = [other for other in cells.head(EXAMINED_ROWS).dropna().unique() if not is_missing(other)]
        if word == "NA":
            are_codes = all(re.fullmatch(r"[A-Z]{2,5}", other) for other in others)
            return are_codes and any(len(other) == 2 for other in others) and not {"NO", "YES"} >= set(others)
        return not word.strip("-") and any(not other.strip("+") for other in others)

    def _mask_codes(self) -> tuple[Floats, Floats]:
        """Gives each column's smallest and largest value."""
        numbers = self.cells.numbers
        if given := _codes_in(self.choices.na):
            numbers[np.isin(numbers, given)] = np.nan
        lows, highs = np.fmin.reduce(numbers, axis=1), np.fmax.reduce(numbers, axis=1)
        examined = [column for column in self.numeric if column not in self.choices.aside]
        for column, found in find_missing_codes(numbers, lows, highs, examined).items():
            if codes := [code for code in found if code not in _codes_in(self.choices.keep)]:
                values = numbers[column]
                values[np.isin(values, codes)] = np.nan
                lows[column], highs[column] = np.fmin.reduce(values), np.fmax.reduce(values)
                guess = "a code far from the other values was read as missing (--keep keeps it)"
                self.reader.remarks.add(self.cells.names[column], guess, (f"{code:.10g}" for code in codes))
        return lows, highs

    def _judge_numbers(self, lows: Floats, highs: Floats) -> None:
        cells, numeric = self.cells, self.numeric
        examined = set(numeric if len(numeric) <= _WIDE else numeric[:_SIDE] + numeric[-_SIDE:])
        first_rows = np.arange(min(200, len(cells.index)))
        for place, column in enumerate(numeric):
            if column in self.choices.use or not (
                column in examined or np.isnan(lows[column]) or WEIGHT.search(str(cells.names[column]))
            ):
                continue
            values = cells.numbers[column, : 4 * EXAMINED_ROWS]
            if np.isnan(values).all():
                values = cells.numbers[column]
            neighbour = numeric[place + 1 if place + 1 < len(numeric) else place - 1]
            self.roles[column] = NumericColumn(
                cells.names[column] if cells.has_header else None,
                values[~np.isnan(values)][:EXAMINED_ROWS],
                lows[column],
                highs[column],
                column == 0,
                np.nan_to_num(max(-lows[neighbour], highs[neighbour])) * (neighbour != column),
                lambda column=column: cells.written(column, first_rows).dropna(),  # type: ignore[misc]
            ).role()
            if self.roles[column] == MAYBE_ID:
                self.reader.remarks.add(cells.names[column], "long numbers were analysed, but could be IDs (--aside)")

    def _number_scales(self, scales: dict[int, Scale]) -> None:
        """Flags are the table's content if they outnumber its other measurements and categories."""
        # Two words of a scale, alone, are a flag. Beside a column with more, they are that scale.
        shown = {scale.name for scale in scales.values() if not scale.is_flag}
        scales = {column: scale._replace(is_flag=scale.name not in shown) for column, scale in scales.items()}
        flags = [column for column, scale in scales.items() if scale.is_flag and self.labels[column].nunique() > 1]
        rest = sum(role.role in ("measurement", "category") for role in self.roles) - len(flags)
        if len(flags) <= max(rest, 1):
            scales = {
                column: scale for column, scale in scales.items() if not scale.is_flag or column in self.choices.use
            }
        orders: dict[str, tuple[list[Any], dict[Any, Any]]] = defaultdict(lambda: ([], {}))
        for column, numbers in number_steps(scales).items():
            cells = self.labels.pop(column)
            codes, words = pd.factorize(cells)
            self.cells.numbers[column] = np.array([*(numbers.get(word, np.nan) for word in words), np.nan])[codes]
            self.roles[column] = Role(
                "measurement", "yes or no" if scales[column].name == "flag" else "answers on a scale"
            )
            if others := [word for word in words if word not in numbers]:
                self.reader.remarks.add(
                    self.cells.names[column], "cells without an answer count as missing", map(repr, others)
                )
            orders[scales[column].name][0].append(self.cells.names[column])
            orders[scales[column].name][1].update(
                {(number, str(word).casefold()): word for word, number in numbers.items()}
            )
        for names, steps in orders.values():
            order = ", ".join(f"{word} = {number:g}" for (number, _), word in sorted(steps.items()))
            self.cells.notes.append(
                f"In {listing(map(repr, names))}, answers became numbers in their natural order: {order}."
            )

    def _apply_use(self) -> None:
        for column in sorted(self.choices.use - self.choices.aside.keys()):
            name = self.cells.names[column]
            if column in self.labels:
                if name not in self.cells.codes:
                    raise ValueError(
                        f"Column {name!r} does not hold numbers. To analyse categories, use --categorical."
                    )
                self.cells.numbers[column] = self.cells.codes[name]
                del self.labels[column]
            self.roles[column] = Role("measurement", "as asked")

    def set_aside(self, column: int) -> pd.Series:
        """A column that is no measurement, in the type that suits it."""
        if column in self.labels:
            cells = self.labels[column]
        else:
            cells, values = self.cells.written(column), pd.Series(self.cells.numbers[column], self.cells.index)
            is_exact = not (values.abs() >= 2**53).any()
            is_padded = cells.dtype == STRINGS and cells.str.contains(r"^[0+]\d|^\d+[EDd]\d+$").any()
            if is_exact and not is_padded:
                return values.astype("Int64") if (values.dropna() % 1 == 0).all() else values
        return (
            pd.Series(cells.to_numpy(object, na_value=np.nan), cells.index, object) if cells.dtype == STRINGS else cells
        )


def describe_roles(columns: pd.DataFrame) -> list[str]:
    aside = columns[columns["role"] != "measurement"]
    parts = [
        f"{listing(map(repr, group.index), 8)} ({'as asked' if role == 'aside' else role})"
        for role, group in aside.groupby("role", sort=False)
    ]
    return [f"Set aside {'; '.join(parts)}."] if parts else []


def telling_roles(columns: pd.DataFrame, most: int = 24) -> pd.DataFrame:
    """The rows of `Table.columns` to show. Of many, plain measurements are the first to be left out."""
    is_plain = (columns["reason"] == MEASUREMENT.reason).to_numpy() + (columns["role"] == "measurement").to_numpy(int)
    return columns.iloc[np.sort(np.argsort(is_plain, kind="stable")[:most])]
