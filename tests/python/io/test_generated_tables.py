"""Random tables, saved with random combinations of people's habits, give the numbers that went in."""

import csv
import io
from collections import Counter

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from lowdim import read_fredmd, read_table, read_triplets

pytestmark = pytest.mark.any_build

TOWNS = ["Zoë", "São Paulo", "Köln", "Oslo", "St. John's", "Washington, D.C.", 'The "Hub"', "Two\nlines", "A;B", "#1"]
MEASURES = ["rain", "wind speed", "Größe", "cost (net)", "pH", "x1"]
DATES = ["%Y-%m-%d", "%Y/%m/%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%d-%b-%Y", "%d-%m-%Y"]
DATES += ["%Y-%m-%d %H:%M:%S", "%m/%d/%Y %H:%M", "%Y.%m.%d"]
TITLES = [["Weather"], ["Weather, by town"], ["Table 3: May 2020"], ["Source:", "a survey"], ["# draft"]]
REMARKS = [["Source: a survey"], ["Source: a survey", "2020"], ["* provisional"], ["# end"]]


class Habits:
    """One person's way to save a file."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.separator = self.pick([",", ",", ";", ";", "\t", "|", " ", "workbook"])
        self.decimal = self.pick(".,")
        # Nothing in a file marks 1.822 as a thousand and more, unless semicolons raise the doubt.
        other_mark = "," if self.decimal == "." else "." if self.separator == ";" else ""
        self.group = self.pick(["", "", "", " ", "'", other_mark])
        self.gap = self.pick(["NA", "n/a", "NULL", "-", "#N/A", "nan", *([] if self.separator == " " else ["", ""])])
        self.case = self.pick([str, str, str.upper, str.lower])
        self.dates = self.pick(DATES)

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def sometimes(self):
        return self.random.random() < 0.2

    def number(self, value, places):
        if np.isnan(value):
            return self.gap
        if self.separator == "workbook" and not self.group:
            return value
        return f"{value:,.{places}f}".translate({ord(","): self.group, ord("."): self.decimal})

    def save(self, folder, header, rows):
        rows = [[self.case(name) for name in header], *rows]
        if self.sometimes():
            rows.insert(self.random.integers(1, len(rows) + 1), self.pick([[], [""] * len(header)]))
        if self.sometimes():
            rows += [[], self.pick(REMARKS)]
        if self.sometimes():
            rows = [self.pick(TITLES), [], *rows]
        if self.separator == "workbook":
            book = openpyxl.Workbook()
            for row in rows:
                book.active.append(row)
            book.save(folder / "table.xlsx")
            return folder / "table.xlsx"
        if self.separator != " " and self.sometimes():
            rows = [row + [""] * (len(header) + 1 - len(row)) for row in rows]
        text, quoting = io.StringIO(), self.pick([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        ending = self.pick(["\n", "\r\n"])
        csv.writer(text, delimiter=self.separator, quoting=quoting, lineterminator=ending).writerows(rows)
        (folder / "table.csv").write_bytes(
            text.getvalue().encode(self.pick(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
        )
        return folder / "table.csv"


def table(habits, folder):
    random, count, width = habits.random, habits.pick([5, 9, 30, 30, 230]), habits.pick([2, 3, 6])
    places = [2 if habits.separator == habits.decimal else random.integers(4), *random.integers(4, size=width - 1)]
    values = random.normal(size=(count, width)) * 10.0 ** random.integers(1, 5, width)
    # Files sorted by size show their thousands separators late.
    values[: count * 9 // 10] /= 100 if habits.sometimes() else 1
    values = np.column_stack([column.round(digits) for column, digits in zip(values.T, places, strict=True)])
    values[3:][random.random((count - 3, width)) < 0.1] = np.nan
    days = pd.date_range("2020-01-25", periods=count, freq="2D")
    rows = [
        [
            f"{habits.pick(TOWNS)}_{row}",
            day.strftime(habits.dates),
            *map(habits.number, values[row], places, strict=True),
        ]
        for row, day in enumerate(days)
    ]
    found = read_table(habits.save(folder, ["town", "seen", *MEASURES[:width]], rows))
    assert_array_equal(found.X, values)
    assert list(found.aside.iloc[:, 0]) == list(days)


def panel(habits, folder):
    values = np.abs(habits.random.normal(size=(15, 3)) * 2000).round(2)
    months = pd.date_range("1999-06", periods=15, freq="MS")
    rows = [
        [month.strftime(habits.dates), *(habits.number(value, 2) for value in row)]
        for month, row in zip(months, values, strict=True)
    ]
    codes = [habits.case("Transform:"), 1, 1, 1]
    found = read_fredmd(habits.save(folder, ["sasdate", "RPI", "S&P 500", "M2"], [codes, *rows]))
    assert_array_equal(found, values)
    assert list(found.index) == list(months)


def triplets(habits, folder):
    words = habits.pick([TOWNS[3:], ["total", "mean", "null", "none", "sum", "NA"], [1, 2, 3, 40], ["007", "7", "x"]])
    rows = [[habits.pick(words), habits.pick(words), int(habits.random.integers(1, 3000))] for _ in range(12)]
    expected = Counter()
    for row, column, count in rows:
        expected[str(row), str(column)] += count
    path = habits.save(folder, ["home", "site", "visits"], [[*row[:2], habits.number(row[2], 0)] for row in rows])
    found = read_triplets(path).sparse.to_dense()
    assert {(str(row), str(column)): count for (row, column), count in found.stack().items() if count} == expected


KINDS = {"table": table, "panel": panel, "triplets": triplets}


def trial(kind, seed, folder):
    """Whether the file was read. The only allowed refusal is of numbers that have two readings."""
    try:
        KINDS[kind](Habits(seed), folder)
    except ValueError as error:
        if "decimal mark or a thousands separator" not in str(error):
            raise
        return False
    return True


@pytest.mark.parametrize(("kind", "count"), [("table", 80), ("panel", 30), ("triplets", 40)])
@pytest.mark.filterwarnings("ignore::lowdim.Notice")
def test_saved_habits_give_the_same_numbers(tmp_path, kind, count):
    assert sum(trial(kind, seed, tmp_path) for seed in range(count)) > 0.7 * count
