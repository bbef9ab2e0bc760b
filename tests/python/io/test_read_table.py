import bz2
import gzip
import lzma
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import scipy.io
from numpy.testing import assert_array_equal
from scipy import sparse

from lowdim import PCA, read_table
from support import PENGUINS, import_anndata

pytestmark = pytest.mark.any_build

NAMES = ["Zoë", "Évreux", "Köln", "São Paulo", "Málaga", "Oslo"]
NUMBERS = np.array([[1.5, 10, -0.25], [2.25, 7, 1200.5], [np.nan, 12, 3], [4, 9, 0.125], [0.5, 31, 8], [7.75, 2, -6]])
FRAME = pd.DataFrame(NUMBERS, pd.Index(NAMES, name="town"), ["rain", "days", "wind"])
CLEAN = FRAME.to_csv(lineterminator="\n")
HEADER, *ROWS = CLEAN.splitlines()

SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": FRAME.to_csv(sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(decimal=","),
    "tabs": FRAME.to_csv(sep="\t"),
    "bars": FRAME.to_csv(sep="|"),
    "R's write.table": FRAME.to_csv(sep=" ", na_rep="NA", index_label=False, quoting=2),
    "a header one field short": FRAME.to_csv(index_label=False),
    "an unnamed first column": FRAME.to_csv(index_label=""),
    "spaces": CLEAN.replace(",", " , "),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "a title": f"Weather, by town\nSource: a survey\n\n{CLEAN}",
    "a title of as many fields": f"Weather, by town, in May, a draft\n\n{CLEAN}",
    "a title with a year": f"Weather, by town, 2020, a draft\n{CLEAN}",
    "lines of metadata": f"Source:,a survey,2020\nUnit:,mixed,see below\n{CLEAN}",
    "a padded title": f"Weather,,,\n,,,\n{CLEAN}",
    "a separator hint": "sep=;\n" + FRAME.to_csv(sep=";"),
    "comments": f"# made by hand, in May, by us\n{CLEAN}# the end\n",
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "a footnote": f"{CLEAN}\nSource: a survey,,,\n",
    "a total": f"{CLEAN}Total,16,71,1205.375\n",
    "units": "\n".join([HEADER, ",mm,count,km/h", *ROWS]),
    "a repeated header": "\n".join([HEADER, *ROWS[:3], HEADER, *ROWS[3:]]),
    "grouped digits": CLEAN.replace("1200.5", '"1,200.5"'),
    "signs": CLEAN.replace("-0.25", "(0.25)").replace("-6", "\N{MINUS SIGN}6").replace("7.75", "$7.75"),
    "a footnote with a comma": f"{CLEAN}Source: a survey, 2020\n",
    "a padded footnote with a year": f"{CLEAN},,,\nSource: a survey,2020,,\n",
    "a title of two lines in one cell": f'"Weather\nby town"\n{CLEAN}',
    "spaces and decimal commas": FRAME.to_csv(sep=" ", decimal=",", na_rep="NA", float_format="%.4f"),
    **{f"missing as {word}": FRAME.to_csv(na_rep=word) for word in ("NA", "n/a", "NULL", ".", "-", "#N/A", "?")},
}


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return write_and_read


@pytest.mark.parametrize("way", SAVED)
def test_as_people_save_it(read, way):
    pd.testing.assert_frame_equal(
        read(SAVED[way]).X, FRAME, check_names=False, check_index_type=False, check_column_type=False
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    assert_array_equal(read(CLEAN.encode(encoding)).X, NUMBERS)
    assert list(read(CLEAN.encode(encoding), encoding=encoding).X.index) == NAMES


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("BZ2", bz2), ("xz", lzma)])
def test_compressed(read, suffix, module):
    assert_array_equal(read(module.compress(CLEAN.encode()), f"table.csv.{suffix}").X, NUMBERS)


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".npy", ".npz", ".mtx", ".h5ad"])
def test_other_formats(tmp_path, suffix):
    complete = FRAME.fillna(0)

    def write_workbook(path):
        with pd.ExcelWriter(path) as book:
            pd.DataFrame([["Read me"]]).to_excel(book, sheet_name="About", header=False, index=False)
            complete.to_excel(book, sheet_name="Data", startrow=2, startcol=1)

    def write_anndata(path):
        annotations = (pd.DataFrame(index=index) for index in (NAMES, FRAME.columns))
        import_anndata().AnnData(sparse.csr_matrix(complete), *annotations).write_h5ad(path)

    writers = {
        ".xlsx": write_workbook,
        ".parquet": complete.to_parquet,
        ".npy": lambda path: np.save(path, complete.to_numpy()),
        ".npz": lambda path: sparse.save_npz(path, sparse.csr_array(complete)),
        ".mtx": lambda path: scipy.io.mmwrite(path, sparse.coo_array(complete)),
        ".h5ad": write_anndata,
    }
    writers[suffix](path := tmp_path / f"a{suffix}")
    X = read_table(path).X
    assert_array_equal(X, complete)
    assert PCA().fit(X).sdev_ == pytest.approx(PCA().fit(complete).sdev_)
    assert suffix in (".npy", ".npz", ".mtx") or list(X.index) == NAMES


def test_penguins():
    table = read_table(PENGUINS)
    assert list(table.X) == ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
    assert list(table.aside) == ["species", "island", "sex", "year"]
    assert (len(table.X), table.aside["sex"].isna().sum()) == (344, 11)
    assert "year" in read_table(PENGUINS, use=["YEAR"]).X
    assert read_table(PENGUINS, columns=["body_mass_g"]).X.shape == (344, 1)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("protein", (25, 9)),
        ("rollcall-votes", (445, 1647)),
        ("bfi25", (2436, 25)),
        ("congress109", (529, 1000)),
        ("mtcars", (32, 11)),
    ],
)
def test_ratings_counts_and_votes_are_measurements(data_folder, name, shape):
    assert read_table(data_folder / f"{name}.csv").X.shape == shape


def test_ids_codes_and_dates_are_set_aside(read):
    table = read(
        "PatientID,zip,tag,visit,rating\n907,02139,007,31/01/2024,3\n122,10001,012,01/02/2024,5\n455,94110,150,02/02/2024,3\n"
    )
    assert list(table.X) == ["rating"]
    assert list(table.X.index) == [907, 122, 455]
    assert table.aside["zip"].iloc[0] == "02139"
    assert table.aside["visit"].iloc[1] == pd.Timestamp("2024-02-01")


def test_headers_of_numbers_and_no_header(read):
    assert list(read("country,1990,2000\nA,1.5,2\nB,3,4\n").X) == ["1990", "2000"]
    assert read("1.5,7,2\n3.5,4,9\n0.5,1,1\n").X.shape == (3, 3)
    assert read(CLEAN, transpose=True).X.loc["days", "Oslo"] == 2


def test_rows_without_values_are_kept(read):
    assert len(read("a,b,c\n1.5,2,3\nNA,NA,NA\n4,5,7\n").X) == 3
    assert len(read(f"{CLEAN}Bern,,,\n").X) == 7


def test_a_line_break_in_a_cell_adds_no_row(read):
    assert_array_equal(read(CLEAN.replace("Zoë", '"Zo\në"') + "\n").X, NUMBERS)


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (CLEAN[:-6], "ended early.*line 7"),
        ("1,2,3\n4.5,1,9\n7,7,2\n", "read as the columns' names"),
        ("a\tb\nx\t1.822\ny\t524\n", "decimal mark.*'1.822'"),
    ],
)
def test_doubtful_readings_are_noted(read, content, note):
    assert re.search(note, repr(read(content)))


@pytest.mark.parametrize(
    ("content", "options", "last"),
    [
        ("a;b\n" + "0,5;7\n" * 300 + "1,5;1.234\n", {}, [1.5, 1234]),
        ('a,b\n"0,5",7\n"1,5",1.234\n', {}, [1.5, 1234]),
        ("a;b\n0,5;7\n-999,00;3\n", {"na": ["-999"]}, [np.nan, 3]),
        ("tags,a,b\nx|y,0.5,7\nx|y,2,9\nx|z,1.5,3\n", {}, [1.5, 3]),
    ],
    ids=["late thousands", "thousands beside quoted commas", "a missing code with decimals", "bars in a cell"],
)
def test_last_row(read, content, options, last):
    assert_array_equal(read(content, **options).X.iloc[-1], last)


def test_a_first_row_that_starts_with_zero_is_data(read):
    assert len(read("0,1.5\n2,0.5\n1,7\n").X) == 3


def test_lines_longer_than_the_csv_module_allows_a_cell(read):
    header = ",".join(f"{'gene' * 250}{number}" for number in range(140))
    assert read(header + ("\n" + ",".join(["0.5"] * 140)) * 2).X.shape == (2, 140)


@pytest.mark.parametrize("encoding", ["klingon", "ascii"])
def test_a_wrong_encoding_is_named(read, encoding):
    with pytest.raises(ValueError, match=f"encoding '{encoding}'"):
        read(CLEAN, encoding=encoding)


def test_parquet_decimals_are_numbers_and_lists_are_set_aside(tmp_path):
    pd.DataFrame({"tags": [[1, 2], [3]], "price": [Decimal("1.50"), Decimal("2.25")]}).to_parquet(tmp_path / "a.pq")
    assert read_table(tmp_path / "a.pq").X["price"].tolist() == [1.5, 2.25]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("2.25", "about 2"), r"'rain'.*'about 2' \(line 3\)"),
        ("a;b\nx;1,234\ny;5,678\n", "decimal"),
        ("a;b\nx;1.234\ny;5.678\n", "decimal"),
        (CLEAN.replace("Oslo", "Oslo, Norway"), "Line 7"),
        ("x\n1,5\n3,25\n", "decimal comma"),
        (CLEAN.replace("2.25", "2\x0025"), "line 3"),
        (CLEAN.replace("2.25", "--inf"), "'--inf'"),
        (CLEAN.replace("Zoë", '"Zo\në"').replace("7.75", "much"), "line 8"),
        (CLEAN.replace("Évreux", '"Évreux').replace("Málaga", 'Málaga"'), "quote that opens on line 3"),
        ("a,b\n" + "1.5,2\n" * 300 + '"1,2\n3,4\n', "quote opens on line 302"),
        ("a,b\n" + "1.5,2\n" * 300 + "1,2,3\n", "Line 302 has more"),
        ("a b c\n1.5 2 3\n4 7\n2 2 9\n5 1 1\n8 3 2\n", "Line 3 has too few"),
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,b\nx,y\nx,z\n", "no numeric"),
    ],
)
def test_refusals_name_the_cause(read, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(content)


@pytest.mark.parametrize("kind", ["str", "string", "string[pyarrow]"])
@pytest.mark.parametrize("stored", [False, True], ids=["frame", "parquet"])
def test_every_type_of_string_is_read_alike(kind, stored, tmp_path):
    """From pandas 3, "str" is a type of its own, which every frame of text has."""
    cells = {
        "town": ["Ayr", "Ely", "Rye", "Usk"],
        "rain": ["1,5", "0,25", "-999,0", "2,0"],
        "coast": ["west", "n/a", "n/a", "west"],
    }
    frame = pd.DataFrame(cells, dtype=kind)
    frame.to_parquet(tmp_path / "towns.parquet")
    table = read_table(tmp_path / "towns.parquet" if stored else frame, na=["-999"])
    assert list(table.X.index) == cells["town"]
    assert table.X["rain"].fillna(-1).tolist() == [1.5, 0.25, -1, 2]
    assert table.aside["coast"].isna().tolist() == [False, True, True, False]
