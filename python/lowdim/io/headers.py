"""The columns' names, where a header has several rows or holds numbers."""

import re
from itertools import zip_longest
from typing import Any

import numpy as np

from .._base.data import Floats
from .._base.messages import counted, listing
from .spelling import any_amount, is_blank, is_missing, is_placeholder

_QUALTRICS_FIELD = re.compile(
    r'\{\W*ImportId\W+(status|progress|duration|finished|location\w+|distributionChannel|userLanguage|Q_\w+)["\']'
)
_QUALTRICS_NAME = re.compile(
    r"(?i)status|progress|duration \(in seconds\)|finished|location\w+|distributionchannel|userlanguage"
)
_DIGITS_AND_PUNCTUATION = re.compile(r"\W*\d[\W\d]*")


def _values(cells: list[Any]) -> Floats:
    return np.array([np.nan if (amount := any_amount(cell)) is None else amount.value for cell in cells])


def are_years(cells: list[Any]) -> bool:
    values = _values(cells)
    return len(values) > 1 and bool(np.isin(values, np.arange(1800, 2101)).all())


def are_replicates(cells: list[Any], titles: list[Any]) -> bool:
    """Whether the same rising numbers, such as 1, 2, 3, stand under each of several titles."""
    groups = len({title for title in titles if not is_blank(title)})
    if not 1 < groups < len(cells) or len(cells) % groups:
        return False
    values = _values(cells).reshape(groups, -1)
    return bool((values == values[0]).all() and (np.diff(values[0]) > 0).all())


def _is_counting(values: Floats) -> bool:
    steps = np.diff(values)
    return bool(steps[0] > 0 and np.allclose(steps, steps[0]) and (len(values) > 2 or values.tolist() == [0, 1]))


def are_names(cells: list[Any], rows: list[list[Any]]) -> bool:
    """Whether a first row of numbers names the columns, as years, doses and wavelengths do.

    Such numbers are in order or distinct, and unlike the `rows` of data under them.
    """
    values, table = _values(cells), np.array([_values(row) for row in rows]).reshape(len(rows), len(cells))
    # A word among them, such as the name of the first column, is as much a sign.
    has_word = any(
        np.isnan(value) and not is_missing(c) and not is_placeholder(c) for value, c in zip(values, cells, strict=True)
    )
    usable = np.abs(values) < 1e15
    values, table = values[usable], np.where(np.abs(table) < 1e15, table, np.nan)[:, usable]
    if len(values) < 2:
        return False
    for pattern in (lambda row: are_years(list(row)), _is_counting):
        if pattern(values):
            return not (len(table) and all(map(pattern, table)))
    if len(set(values)) < len(values):
        return False
    in_order = (np.diff(values) > 0).all() or (np.diff(values) < 0).all()
    if has_word or len(table) < 4:
        return bool(has_word and in_order)
    # The chance that a row of data is whole where its columns are not, and lies outside them too.
    whole_share = ((table % 1 == 0).sum(axis=0) + 0.5) / (np.isfinite(table).sum(axis=0) + 1)
    low, high = np.fmin.reduce(table), np.fmax.reduce(table)
    is_outside = (values < 2 * low - high) | (values > 2 * high - low)
    chance = (np.prod(whole_share) if (values % 1 == 0).all() else 1) * (
        0.1 ** is_outside.sum() if is_outside.all() else 1
    )
    rows_in_order = np.mean((np.sign(np.diff(table)) == np.sign(np.diff(values))).all(axis=1))
    return bool(
        chance * (max(rows_in_order, 0.1) if in_order and len(values) > 2 else 1) < (1e-3 if in_order else 1e-5)
    )


def may_be_data(lines: list[list[Any]], body: list[list[Any]], numeric: list[int]) -> bool:
    """Return whether a line that was taken for the header has any mark of a row of data.

    The marks are a number or a date, a value that recurs in its column, and only missing values in `numeric` columns.
    """
    columns = [set(map(_label, cells)) for cells in zip_longest(*body, fillvalue="")]
    for line in lines:
        labels = {column: label for column, cell in enumerate(line) if (label := _label(cell))}
        if any(any_amount(label) or _DIGITS_AND_PUNCTUATION.fullmatch(label) for label in labels.values()):
            return True
        if any(column < len(columns) and label in columns[column] for column, label in labels.items()):
            return True
        over_numbers = [labels.get(column, "") for column in numeric]
        if numeric and all(is_missing(label) or is_placeholder(label) for label in over_numbers):
            return True
    return False


def is_qualtrics(row: list[Any]) -> bool:
    return bool(row) and isinstance(row[0], str) and "ImportId" in row[0][:12]


def qualtrics_metadata(names: list[str], row: list[Any]) -> list[int]:
    """The columns that Qualtrics adds to a questionnaire's own, by their names or its own row of them."""
    if not is_qualtrics(row) and {"responseid", "finished"} <= {name.casefold() for name in names}:
        return [column for column, name in enumerate(names) if _QUALTRICS_NAME.fullmatch(name)]
    return [column for column, cell in enumerate(row) if _QUALTRICS_FIELD.match(str(cell))] if is_qualtrics(row) else []


def _label(cell: Any) -> str:
    return "" if is_blank(cell) else " ".join(str(cell).split())


def _joined(levels: list[list[str]]) -> list[str]:
    """A title that was merged over several columns stands above only the first."""
    names, titles = [], [""] * len(levels)
    for *upper, lowest in zip_longest(*levels, fillvalue=""):
        start = next((depth for depth, title in enumerate(upper) if title), len(upper) if lowest else 0)
        titles = [*titles[:start], *upper[start:]]
        names.append(" ".join(dict.fromkeys(filter(None, [*titles, lowest]))))
        if not lowest or lowest in titles:
            titles = [""] * len(upper)
    return names


def name_columns(rows: list[list[Any]], notes: list[str]) -> list[str]:
    """The first row, if it tells the columns apart; else the last; else all of them joined."""
    levels = [[_label(cell) for cell in row] for row in rows]
    if len(levels) == 1:
        return levels[0]
    joined = _joined(levels)
    lowest = [next(filter(None, reversed(cells)), "") for cells in zip_longest(*levels, fillvalue="")]

    def distinct(names: list[str]) -> int:
        return len(set(names) - {""})

    if is_qualtrics(rows[-1]) or distinct(levels[0]) >= distinct(joined):
        text = listing((repr(cell) for cell in levels[1] if cell), 3)
        notes.append(f"Skipped {counted(len(levels) - 1, 'line')} of text under the header: {text}.")
        return levels[0]
    if distinct(lowest) >= distinct(joined):
        notes.append("Skipped the group titles above the header.")
        return lowest
    notes.append(f"The header has {len(levels)} rows, which were joined in each column's name.")
    return joined
