"""Kinds of columns and rows, with other names and values than those of the files in tables/."""

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lowdim import read_table

pytestmark = pytest.mark.any_build

RANDOM = np.random.default_rng(0)
ROWS = 60
BASE = pd.DataFrame(RANDOM.normal(50, 9, (ROWS, 3)).round(1), columns=["a", "b", "c"])


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, **options):
        (tmp_path / "table.csv").write_text(
            content if isinstance(content, str) else content.to_csv(index=False), "utf-8"
        )
        return read_table(tmp_path / "table.csv", **options)

    return write_and_read


def drawn(low, high):
    return RANDOM.choice(np.arange(low, high), ROWS, replace=high - low < ROWS)


def cycled(*cells):
    return np.resize(np.array(cells, object), ROWS)


COLUMNS = [
    ("uric_acid", drawn(150, 480), "measurement"),
    ("consumer_index", drawn(80, 160), "measurement"),
    ("visits_per_patient", drawn(1, 90), "measurement"),
    ("revenue", drawn(1_000_000, 9_000_000), "measurement"),
    ("phone", drawn(10, 90), "measurement"),
    ("PID", drawn(1, 7), "measurement"),
    ("number_of_rooms", drawn(1, 9), "measurement"),
    ("birth_weight", drawn(1900, 2090), "measurement"),
    ("height", np.arange(58, 58 + ROWS), "measurement"),
    ("day", drawn(0, 200), "measurement"),
    ("weight", RANDOM.normal(75, 12, ROWS).round(1), "measurement"),
    ("weight", (drawn(150, 160) * 0.45359237), "measurement"),
    ("final_weight", RANDOM.normal(75, 12, ROWS).round(1), "measurement"),
    ("weight", cycled(4287.85, 9230.78, 6153.85, 3430.0, 17964.6), "weight"),
    ("wt", (weights := RANDOM.gamma(3, size=ROWS)) / weights.mean(), "weight"),
    ("WTMEC2YR", RANDOM.gamma(2, 2e4, ROWS), "weight"),
    ("Aktenzeichen", drawn(10_000_000, 10_900_000)[: ROWS // 3].repeat(3), "id"),
    ("liver_wt", RANDOM.normal(1, 0.12, ROWS).round(2), "measurement"),
    ("height_cm", [f"{value:03}" for value in drawn(60, 190)], "measurement"),
    ("clock", 1.7e9 + 60.5 * np.arange(ROWS), "date"),
    ("temperature", [f"{value} °{'CF'[value % 2]}" for value in drawn(1, 90)], "text"),
    ("chart_no", drawn(10_000, 99_999), "id"),
    ("subject", np.arange(308, 338).repeat(2), "id"),
    ("store_id", drawn(1, 6), "category"),
    ("wave", np.resize(np.arange(1990, 2020, 5), ROWS), "date"),
    ("seen", pd.date_range("2020-01-25", periods=ROWS).strftime("%Y%m%d"), "date"),
    ("well", [f"{row % 3 + 1}E{row // 3 + 1}" for row in range(ROWS)], "id"),
    ("colonies", [f"{value:.1E}" for value in drawn(10_000, 90_000)], "measurement"),
    ("band", cycled("<=50K", ">50K"), "category"),
    ("dose", cycled("10mg", "20mg", "40mg"), "category"),
    ("chromosome", cycled(*range(1, 12), "X", "Y"), "category"),
    ("choices", cycled("1", "2", "1,3", "2,4"), "category"),
    ("load", [f"{value} {'kg' if value % 2 else 'g'}" for value in drawn(1, 900)], "text"),
    ("smoker", cycled("yes", "no"), "category"),
    ("paper", cycled("daily", "weekly", "monthly"), "category"),
    ("area", cycled("1 - North", "2 - South", "3 - East"), "category"),
]


@pytest.mark.parametrize(("name", "cells", "role"), COLUMNS, ids=[case[0] for case in COLUMNS])
def test_roles(read, name, cells, role):
    assert read(BASE.assign(**{name: cells})).columns.loc[name, "role"] == role


SPELLINGS = [
    (["$1,200.50", " $-   ", "$(30.00)", "($5.25)"], [1200.5, 0, -30, -5.25]),
    (["2.5B", "700M", "12k", "950"], [2.5e9, 7e8, 12e3, 950]),
    (["£1.5m", "£2bn", "£300"], [1.5e6, 2e9, 300]),
    (["12.5 kg", "13.25 kg", "9"], [12.5, 13.25, 9]),
    ([">100", "<2", "40.5", "<LOD", "3+"], [100, 1, 40.5, 1, 3]),
    (["4.5*", "3.25 (p)", "(D)", "#DIV/0!", "refused", "7"], [4.5, 3.25, np.nan, np.nan, np.nan, 7]),
    ([f"{value}.5 K" for value in range(270, 290)], np.arange(270.5, 290)),
    (["12.5", "11.0", "13.5 M", "10.5", "14.0 k"], [12.5, 11, 13.5, 10.5, 14]),
    (["Strongly disagree", "Disagree", "No opinion", "Agree"], [1, 2, 3, 4]),
    (["Never", "Rarely", "Sometimes", "Often", "Always", "Don't know"], [1, 2, 3, 4, 5, np.nan]),
    (["very dissatisfied", "Dissatisfied", "SATISFIED", "Very satisfied"], [1, 2, 3, 4]),
    (["Agree", "Strongly agree", "Neither agree nor disagree"], [4, 5, 3]),
    (["Disagree strongly", "Somewhat disagree", "Disagree", "Neutral", "Agree"], [1, 3, 2, 4, 6]),
    (["Not at all important", "Slightly important", "Very important", "Extremely important"], [1, 2, 3, 4]),
    (["1 - Not at all", "2", "3", "4", "5 - Very much"], [1, 2, 3, 4, 5]),
]


@pytest.mark.parametrize(("cells", "numbers"), SPELLINGS, ids=[cells[0] for cells, _ in SPELLINGS])
def test_spellings(read, cells, numbers):
    table = read(BASE.assign(answer=cycled(*cells)))
    assert_allclose(table.X["answer"][: len(cells)], numbers)
    assert "'answer'" in " ".join(table.notes)


@pytest.mark.parametrize(
    ("others", "ends", "is_code"),
    [
        (drawn(1, 6), [9, 9, 8], True),
        (drawn(1, 6), [97, 98, 99, 99], True),
        (drawn(18, 90), [-1, -1], True),
        (drawn(600, 2000), [-200, -200], True),
        (RANDOM.normal(size=ROWS).round(2), [-99.99, -99.99, 9999, 9999], True),
        (drawn(18, 66), [99, 99], True),
        (drawn(0, 300), [-999.25, -999.25], True),
        (cycled(0, 1, 2), [-9900] * 40, True),
        (cycled(3, 4, 5), [8, 8], False),
        (drawn(1, 6), [99], False),
        (drawn(18, 90), [99, 99], False),
        (drawn(600, 700), [0, 0, 0], False),
        (drawn(0, 2), [-1, -1], False),
        (cycled(0, 1, 2, 5, 10), [1000, 1000], False),
        (cycled(19, 29, 49, 59, 99, 199), [999, 999], False),
        (RANDOM.normal(size=ROWS).round(2), [731.4, 731.4], False),
    ],
)
def test_missing_codes(read, others, ends, is_code):
    table = read(BASE.assign(value=[*others[len(ends) :], *ends]))
    assert table.X["value"].isna().sum() == len(ends) * is_code


def test_counts_hold_no_codes_and_no_totals(read):
    counts = np.random.default_rng(0).negative_binomial(0.4, 0.3, (40, 400))
    assert_array_equal(read(pd.DataFrame(counts).add_prefix("gene")).X, counts)


@pytest.mark.parametrize("seed", range(30))
def test_labels_alone_make_no_totals(read, seed):
    random = np.random.default_rng(seed)
    values = random.integers(0, random.choice([2, 6, 50]), (random.choice([8, 30]), random.integers(2, 7)))
    words = ["Average", "N", "All-Bran", "Total Recall", "Mean Girls", "World", "Max", "Poor", "Good", "Sum 41"]
    frame = pd.DataFrame(values + random.random(values.shape).round(1) * (seed % 2)).add_prefix("q")
    frame.insert(0, "label", ["first", *random.choice(words, len(frame) - 2), "last"])
    assert len(read(frame).X) == len(frame)


@pytest.mark.parametrize(
    "values",
    [
        np.outer([1, 1, 2, 3, 5, 8, 13, 21], [100, 200, 50]),
        np.outer(2.0 ** -np.arange(40), [1000, 640]),
        np.argsort(np.arange(20)[:, None] + RANDOM.normal(0, 0.5, (20, 9)), axis=0) + 1,
    ],
    ids=["sums of two", "a dilution", "rankings"],
)
def test_columns_that_go_together_make_no_totals(read, values):
    assert len(read(pd.DataFrame(values).add_prefix("q")).X) == len(values)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("form", ["{} €", "£{}"])
def test_a_lone_sign_outside_ascii(tmp_path, encoding, form):
    (tmp_path / "a.csv").write_bytes(BASE.assign(año=BASE["a"].map(form.format)).to_csv().encode(encoding))
    assert_array_equal(read_table(tmp_path / "a.csv").X["año"], BASE["a"])


def test_number_formats_that_a_column_mixes(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["margin", "price", "units"])
    for row in range(2, 14):
        book.active.append([(10 + row) / 100 if row % 2 else 10 + row, 1.5 * row, row % 5])
        book.active.cell(row, 1).number_format = "0%" if row % 2 else "General"
        book.active.cell(row, 2).number_format = '"$"0.00' if row % 3 else "[$¥-411]0"
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx")
    assert_allclose(table.X["margin"], np.arange(12, 24) / 100)
    assert "'price' mixes the currencies $ and ¥" in " ".join(table.notes)


def labelled(frame, label):
    return pd.concat([pd.DataFrame({"name": label}, frame.index), frame], axis=1)


def summary(values, label):
    return labelled(values.round(2).to_frame().T, label)


GROUPS = [
    labelled(BASE[start : start + 20], [f"row {row}" for row in range(start, start + 20)]) for start in (0, 20, 40)
]
SUMS = [group[["a", "b", "c"]].sum() for group in GROUPS]
TOTALLED = {
    "subtotals": [
        *(part for group, sums in zip(GROUPS, SUMS, strict=True) for part in (group, summary(sums, "Subtotal"))),
        summary(BASE.sum(), "Grand total"),
    ],
    "regions above their parts": [
        part for group, sums, name in zip(GROUPS, SUMS, "XYZ", strict=True) for part in (summary(sums, name), group)
    ],
    "a first row": [summary(BASE.sum(), "United States"), *GROUPS],
    "more than is listed": [*GROUPS, summary(BASE.sum() * 1.4, "Total (all sites)")],
    "another language": [*GROUPS, summary(BASE.mean(), "Keskiarvo"), summary(BASE.std(), "Keskihajonta")],
    "a rate that does not add up": [*GROUPS, summary(BASE.sum().mask([False, False, True], 48.2), "Total")],
    "describe": [
        *GROUPS,
        *(summary(values, name) for name, values in BASE.describe().iterrows()),
    ],
}


@pytest.mark.parametrize("way", TOTALLED)
def test_totals(read, way):
    assert_array_equal(read(pd.concat(TOTALLED[way])).X, BASE)


def test_a_total_under_a_column_of_years(read):
    frame = pd.concat([labelled(BASE, range(1960, 2020)), summary(BASE.sum(), "Total")])
    assert list(read(frame).X.index) == list(range(1960, 2020))


def test_a_row_called_total_that_is_none_is_kept_with_a_note(read):
    table = read(pd.concat([*GROUPS, summary(BASE.iloc[3] + 7, "Total")]))
    assert (len(table.X), "does not sum up" in table.notes[0]) == (ROWS + 1, True)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (",Men,,Women,\nname,2019,2020,2019,2020\n", ["Men 2019", "Men 2020", "Women 2019", "Women 2020"]),
        (",Men,Men,Women,Women\n,age,pay,age,pay\nname,,,,\n", ["Men age", "Men pay", "Women age", "Women pay"]),
        (",Ctrl,,Drug,\n,1,2,1,2\n", ["Ctrl 1", "Ctrl 2", "Drug 1", "Drug 2"]),
        ("name,0h,6h,12h,24h\n", ["0h", "6h", "12h", "24h"]),
        ("name,400.5,401.2,403,410\n", ["400.5", "401.2", "403", "410"]),
        ("name,a,b,c,d\ntext,c,c,c,c\n,,,,class\n", list("abcd")),
    ],
)
def test_headers(read, text, names):
    table = read(text + pd.concat(GROUPS).assign(d=1.5).to_csv(index=False, header=False))
    assert (list(table.X), len(table.X)) == (names, ROWS)


def test_aligned_columns_whose_cells_hold_spaces(read):
    frame = BASE.assign(school=cycled("under 12 years", "12-15 years", "college"))
    text = "".join("".join(f"{cell:>18}" for cell in row) + "\n" for row in [frame.columns, *frame.to_numpy()])
    assert (read(text).X.shape, read(text).aside["school"].nunique()) == (BASE.shape, 3)


def test_categories_alone_are_a_table(read):
    frame = pd.DataFrame(
        {"soil": cycled("clay", "sand"), "use": cycled("hay", "graze", "crop"), "manure": cycled("c0", "c1")}
    )
    for text in (frame.to_csv(), frame.to_csv(index=False), frame.to_csv(index=False, header=False)):
        assert read(text).aside.shape == (ROWS, 3)


def test_what_lies_past_the_sample_is_read_as_in_it(read):
    lines = ["name,a,b", *(f"r{row},{row % 97}.5,{row % 13}" for row in range(80_000))]
    lines[70_000], lines[75_000] = 'late,"<4","1,200"', '"two\nlines",7'
    table = read("\n".join([*lines, "", "Source: a survey"]))
    assert (table.X.shape, table.X.loc["late"].tolist()) == ((80_000, 2), [2, 1200])
    assert "line 75001" in " ".join(table.notes)


def test_vectors_in_text_and_in_a_frame(read):
    vectors = RANDOM.normal(size=(ROWS, 12)).astype(np.float32)
    frame = pd.DataFrame({"tokens": drawn(5, 90), "vector": list(vectors)})
    assert_array_equal(read_table(frame).X.to_numpy(), vectors, strict=True)
    assert_allclose(read(frame.assign(vector=vectors.tolist())).X, vectors)
    assert list(read_table(frame, columns=["tokens"]).X) == ["tokens"]


def test_parquet_folders_with_keys_and_a_column_that_comes_late(tmp_path):
    for number in (2, 10):
        (folder := tmp_path / f"wave={number}").mkdir()
        (BASE if number == 10 else BASE[["a", "b"]]).to_parquet(folder / "part.parquet")
    table = read_table(tmp_path)
    assert (list(table.X), list(table.aside["wave"][[0, ROWS]])) == (["a", "b", "c"], ["2", "10"])
    assert_array_equal(table.X["c"], [*[np.nan] * ROWS, *BASE["c"]])


@pytest.mark.parametrize("ending", ["sav", "dta"])
def test_value_labels_of_scales(tmp_path, ending):
    frame = pd.DataFrame({"trust": np.resize([0, 3, 5, 7, 10, 88], ROWS), "fair": np.resize([1, 2, 3, 4], ROWS)})
    labels = {
        "trust": {0: "No trust at all", 10: "Complete trust", 88: "Don't know"},
        "fair": dict(enumerate(["Strongly agree", "Agree", "Disagree", "Strongly disagree"], 1)),
    }
    getattr(pyreadstat, f"write_{ending}")(frame, tmp_path / f"a.{ending}", variable_value_labels=labels)
    X = read_table(tmp_path / f"a.{ending}").X
    assert_array_equal(X, frame.assign(trust=frame["trust"].replace(88, np.nan), fair=5 - frame["fair"]))


def test_sas_transport_files(tmp_path):
    pyreadstat.write_xport(BASE, tmp_path / "a.xpt")
    assert_allclose(read_table(tmp_path / "a.xpt").X, BASE)


@pytest.mark.parametrize("decimal", ".,")
def test_one_long_column_with_gaps(read, decimal):
    values = np.where(np.arange(300_000) % 7 == 3, np.nan, np.arange(300_000) % 5 + 0.5)
    text = "kind;v\n" + "".join(f"a;{value}\n" for value in values).replace("nan", "NA").replace(".", decimal)
    assert_array_equal(read(text).X["v"], values)


def test_one_na_among_the_first_columns_categories_is_missing(read):
    table = read(
        "sex,a,b\nNA,1.5,2.5\n"
        + "".join(f"{sex},{row}.1,{row * row}.2\n" for row, sex in enumerate(["male", "female"] * 6))
    )
    assert table.aside["sex"].isna().tolist() == [True] + [False] * 12
