"""One small file for each kind of fault, as it is and as other people would have saved it."""

import csv
import gzip
import io
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from lowdim import read_table

pytestmark = pytest.mark.any_build

TABLES = Path(__file__).with_name("tables")
# The shape of X, its missing cells, means by column name or position, and what a note says.
EXPECTED = {
    "stacked_tables.csv": ((15, 3), 0, {"north": 61.96}, "more tables"),
    "headerless_ids.data": ((20, 3), 0, {0: 14.398}, "Row names come from 'x0'"),
    "missing_codes.csv": ((30, 4), 10, {0: 45.8692, 1: 11.2222, 2: 63.8519, 3: 1007.2}, "--keep.*-200, -99 and 999"),
    "point_among_commas.csv": ((20, 3), 0, {"density": 2.5365}, "'refraction'.*--decimal.*1551 or 1.551"),
    "summary_rows.csv": ((20, 3), 0, {"height": 82.51}, "'Mean', 'SD' and 'Overall'"),
    "unlabelled_total.csv": ((20, 3), 0, {"loans": 364.65}, "1 row that sums up"),
    "subtotal_labels.csv": ((20, 3), 0, {"minutes": 173.25}, ""),
    "measurement_names.csv": ((20, 6), 0, {"amount_paid": 518.3, "weight_g": 1967.25}, ""),
    "record_numbers.csv": ((20, 2), 0, {"systolic": 124.3}, "'medical_record_number' and 'telephone' .id"),
    "accounting_dash.csv": ((20, 3), 0, {"refunds": 199.144}, "'refunds', a dash was read as zero"),
    "mixed_percent.csv": ((20, 3), 0, {"margin": 0.115, "discount": 0.1315}, "'margin'"),
    "two_currencies.csv": ((20, 2), 0, {}, r"'price' mixes the currencies \$ and ¥"),
    "plate_wells.csv": ((20, 2), 0, {"od450": 0.819}, "'well'"),
    "real_categories.csv": ((20, 2), 0, {}, "'NA', 'None' and '-'"),
    "numeric_header.csv": ((20, 3), 0, {"5": 7.7485}, "--no-header"),
    "doubled_tabs.txt": ((20, 4), 0, {1: 5.592}, "two tabs"),
    "stray_commas.csv": ((20, 3), 0, {"flow": 14.575}, ""),
    "merged_header.xlsx": ((20, 4), 0, {"After weight": 77.51}, "'subject'"),
    "integer_exponent.mtx": ((15, 3), 0, {2: 13613.3333}, ""),
    "tenx": ((15, 6), 0, {"GenA": 19 / 15}, "10x"),
    "tenx/matrix.mtx": ((15, 6), 0, {"GenA": 19 / 15}, "10x"),
    "qualtrics.csv": ((20, 4), 0, {"Q1": 3.2}, "'Status', 'Progress', 'Duration .* 'Finished' .metadata"),
    "eurostat_flags.tsv": ((20, 4), 3, {"2022": 12.5105}, "flags"),
    "suffixes.csv": ((20, 3), 0, {"income": 9326.5, "population": 1_169_350}, "'k' and 'M'"),
    "detection_limits.csv": ((20, 3), 0, {"lead": 1.7115}, "'lead'.*half the limit"),
    "stars.csv": ((20, 4), 3, {"Winter": 0.2342}, r"\*\*\*"),
    "yes_no.csv": ((20, 4), 1, {"car": 0.35}, "no = 0, yes = 1"),
    "true_false.csv": ((20, 4), 0, {"flies": 0.5}, "FALSE = 0, TRUE = 1"),
    "likert.csv": ((20, 4), 0, {"pace": 2.9, "support": 3.9}, "Strongly disagree = 1.*Strongly agree = 5"),
    "parts.parquet": ((20, 3), 0, {"length": 31.835}, "2 Parquet files"),
    "embeddings.parquet": ((20, 8), 0, {0: -0.188}, "Row names come from 'document'"),
    "households.dta": ((20, 3), 2, {"income": 41.0611}, "'region' .category"),
    "wellbeing.sav": ((20, 3), 2, {"visits": 2.4444}, "'visits'.*missing: 9"),
    "round_trip.csv": ((20, 2), 0, {}, "'order_id' and 'phone' .id"),
}
TEXT_FILES = [name for name in EXPECTED if name.endswith((".csv", ".tsv", ".txt", ".data"))]


def assert_expected(name, table):
    shape, missing, means, note = EXPECTED[name]
    X = table.X.astype(float)
    assert (X.shape, X.isna().to_numpy().sum()) == (shape, missing)
    for column, mean in means.items():
        assert (X.iloc[:, column] if isinstance(column, int) else X[column]).mean() == pytest.approx(mean, abs=1e-4)
    assert re.search(note, " ".join(table.notes))
    assert (table.columns["reason"].str.len() > 0).all()


def test_every_file_has_its_result():
    assert {path.name for path in TABLES.iterdir()} - EXPECTED.keys() == {"formulas.xlsx"}


@pytest.mark.parametrize("name", EXPECTED)
def test_as_it_is(name):
    assert_expected(name, read_table(TABLES / name))


def rewritten(text, separator=None, quoting=csv.QUOTE_MINIMAL, change=lambda rows: rows):
    own = max("\t;,", key=lambda mark: mark in text.splitlines()[1])
    rows, stream = change(list(csv.reader(io.StringIO(text), delimiter=own))), io.StringIO()
    csv.writer(stream, delimiter=separator or own, quoting=quoting, lineterminator="\n").writerows(rows)
    return stream.getvalue().encode()


SAVED = {
    **{f"separator {mark!r}": lambda text, mark=mark: rewritten(text, mark) for mark in ",;\t|"},
    **{
        encoding: lambda text, encoding=encoding: text.encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "cp1252")
    },
    "quotes": lambda text: rewritten(text, quoting=csv.QUOTE_ALL),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "no last line end": lambda text: text.rstrip("\n").encode(),
    "a title": lambda text: f"Annual survey\n{text}".encode(),
    "two titles and a gap": lambda text: f"Survey, wave 3\nExported on 2024-03-01\n\n{text}".encode(),
    "a padded title": lambda text: rewritten(
        text, change=lambda rows: [["Survey", *[""] * (len(rows[2]) - 1)], [""] * len(rows[2]), *rows]
    ),
    "a source": lambda text: f"{text}\nSource: a survey\n".encode(),
    "some empty rows": lambda text: rewritten(
        text, change=lambda rows: [[], *rows[:7], [], [""] * len(rows[2]), *rows[7:], [], []]
    ),
    "an empty row after each": lambda text: text.replace("\n", "\n\n").encode(),
    "trailing separators": lambda text: rewritten(text, change=lambda rows: [[*row, "", ""] for row in rows]),
}


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("name", TEXT_FILES)
def test_as_others_would_save_it(tmp_path, name, way):
    (tmp_path / name).write_bytes(SAVED[way]((TABLES / name).read_text("utf-8")))
    if name == "doubled_tabs.txt" and way.startswith("separator") and "t'" not in way:
        # Two commas are an empty cell, and no slip of the finger.
        with pytest.raises(ValueError, match="Line 5 has more cells"):
            read_table(tmp_path / name)
    else:
        assert_expected(name, read_table(tmp_path / name))


def test_formulas_without_values_are_named():
    with pytest.raises(ValueError, match=r"formulas in 'bmi'.*spreadsheet and save"):
        read_table(TABLES / "formulas.xlsx")


def test_labels_that_look_missing_are_kept():
    aside = read_table(TABLES / "real_categories.csv").aside
    assert [(aside[name] == word).sum() for name, word in zip(aside, ["NA", "None", "-"], strict=True)] == [5, 8, 9]
    assert read_table(TABLES / "real_categories.csv", na=["NA"]).aside["country"].isna().sum() == 5


@pytest.mark.parametrize(
    ("name", "options", "column", "mean"),
    [
        ("missing_codes.csv", {"keep": ["999"]}, "humidity", 157.3667),
        ("point_among_commas.csv", {"decimal": "."}, "refraction", 1.529),
        ("point_among_commas.csv", {"decimal": "."}, "density", 2.5365),
        ("point_among_commas.csv", {"decimal": ","}, "refraction", 1529),
        ("accounting_dash.csv", {"na": ["-"]}, "refunds", 265.5253),
        ("stacked_tables.csv", {"skip": 18}, "north", 164.3 / 15),
    ],
)
def test_the_option_that_a_note_names_settles_it(name, options, column, mean):
    assert read_table(TABLES / name, **options).X[column].mean() == pytest.approx(mean, abs=1e-3)


def test_value_labels_are_set_aside_and_their_codes_can_be_used():
    path = TABLES / "households.dta"
    assert list(read_table(path).aside["region"]) == list(pd.read_stata(path)["region"])
    assert list(read_table(path, use="region").X["region"]) == list(
        pd.read_stata(path, convert_categoricals=False)["region"]
    )


def test_10x_files_as_archives_name_and_pack_them(tmp_path):
    for path in (TABLES / "tenx").iterdir():
        with gzip.open(tmp_path / f"GSM1_{path.name}.gz", "wb") as stream, path.open("rb") as source:
            shutil.copyfileobj(source, stream)
    X = read_table(tmp_path).X
    assert (X.sparse.to_coo().sum(axis=0)[0, 0], X.index[0]) == (19, "GCGCCCATAATTTGGT-1")
