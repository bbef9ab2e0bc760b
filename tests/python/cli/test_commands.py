import json
import re
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

from support import PENGUINS, ROOT, blobs

pytestmark = pytest.mark.any_build


def test_kmeans_on_protein(lowdim, data_folder):
    assert "W = 105.986" in lowdim("kmeans", data_folder / "protein.csv", "-k", 3)
    assert sorted(json.loads(lowdim("kmeans", data_folder / "protein.csv", "-k", 3, "--json"))["sizes"]) == [4, 6, 15]


def test_pca_on_roll_calls(lowdim, data_folder):
    assert "PC1 36.4%, PC2 13.0%, PC3 3.4%" in lowdim("pca", data_folder / "rollcall-votes.csv")


@pytest.mark.parametrize(
    ("command", "column"),
    [
        ("kmeans -k 3", "cluster"),
        ("pca", "PC4"),
        ("embed", "UMAP2"),
        ("embed --method tsne", "TSNE2"),
        ("embed --method pca", "PC2"),
    ],
)
def test_penguins_keep_every_row(lowdim, tmp_path, command, column):
    printed = lowdim(*command.split(), PENGUINS, "-o", tmp_path / "out.csv")
    assert "2 rows with no observed cell: 3 and 271" in printed
    assert re.search("year +date +years", printed)
    assert "standardized" in printed
    written = pd.read_csv(tmp_path / "out.csv")
    assert (written["species"].count(), list(written.index[written[column].isna()])) == (344, [3, 271])
    assert len(json.loads(lowdim(*command.split(), PENGUINS, "--json"))["rows"]) == 344


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["pca", "nowhere.csv"], "nowhere.csv"),
        (["kmeans", PENGUINS, "-k", 999], "999"),
        (["pca", PENGUINS, "--use", "wings"], "wings"),
        (["embed", PENGUINS, "--method", "magic"], "magic"),
        (["embed", PENGUINS, "--perplexity", 5], "--perplexity does not apply"),
        (["embed", PENGUINS, "--method", "tsne", "--neighbors", 5], "--neighbors does not apply"),
        (["embed", PENGUINS, "--method", "pca", "--metric", "cosine"], "--metric does not apply"),
        (["pca", PENGUINS, "--fredmd", "1960:2019", "--aside", "year"], "--aside"),
        (["pca", PENGUINS.parent], "folder"),
        (["pca", PENGUINS, "--weights", "sex"], "must hold numbers"),
        (["pca", PENGUINS, "--weights", "body_mass_g"], "missing or negative in 2 rows"),
        (["pca", PENGUINS, "--log", "sex"], "--log takes measurements"),
        (["pca", PENGUINS, "--categorical", "wings"], "wings"),
        (["pca", PENGUINS, "-o", "scores.npy"], "cannot be written as .npy"),
        (["report", PENGUINS, "-o", "page.pdf"], "HTML page"),
    ],
)
def test_bad_input_gives_one_line(lowdim, arguments, cause):
    [line] = lowdim(*arguments, status=2).splitlines()
    assert cause in line


def test_output_is_never_the_input_and_never_a_formula(lowdim, tmp_path):
    source, text = tmp_path / "in.csv", "name,a,b\n=SUM(A1),1.5,2\n@x,-3,4\nplain,0,9\n"
    source.write_text(text)
    (tmp_path / "link.csv").symlink_to(source)
    assert "input file" in lowdim("pca", source, "-o", tmp_path / "link.csv", status=2)
    assert source.read_text() == text
    lowdim("pca", source, "-o", tmp_path / "out.csv")
    assert list(pd.read_csv(tmp_path / "out.csv")["name"]) == ["'=SUM(A1)", "'@x", "plain"]


def test_importing_loads_no_plotting_or_command_library():
    script = "import sys, lowdim; print({'matplotlib', 'plotly', 'typer', 'jinja2', 'dask'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


ROUND_TRIP = ROOT / "tests" / "python" / "io" / "tables" / "round_trip.csv"
READERS = {
    **dict.fromkeys(["csv", "csv.gz", "CSV.BZ2", "zip"], lambda path: pd.read_csv(path, dtype=str)),
    "tsv.xz": lambda path: pd.read_csv(path, dtype=str, sep="\t"),
    "xlsx": lambda path: pd.read_excel(path, dtype=str),
    "json": lambda path: pd.DataFrame(json.loads(path.read_text())),
    "parquet": pd.read_parquet,
    "feather": pd.read_feather,
    "dta": pd.read_stata,
    "sav": pd.read_spss,
}


@pytest.mark.parametrize("ending", READERS)
def test_output_has_the_format_of_its_ending_and_the_cells_as_they_were(lowdim, tmp_path, ending):
    lowdim("kmeans", ROUND_TRIP, "-k", 2, "-o", tmp_path / f"out.{ending}")
    written, source = READERS[ending](tmp_path / f"out.{ending}"), pd.read_csv(ROUND_TRIP, dtype=str).iloc[:, :5]
    assert list(written) == ["customer", "lowdim_cluster", *source.columns[1:]]
    assert written[source.columns].fillna("").to_numpy().tolist() == source.fillna("").to_numpy().tolist()
    assert set(written["lowdim_cluster"].astype(int)) == {0, 1}


def test_a_formula_stays_text_in_a_workbook(lowdim, tmp_path):
    (tmp_path / "in.csv").write_text("name,=b,a,c\n=SUM(A1),x,1.5,2\n-1+2,x,-3,4\n#N/A!,x,0,9\n")
    lowdim("pca", tmp_path / "in.csv", "-o", tmp_path / "out.xlsx")
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "out.xlsx").active for cell in row]
    assert {cell.data_type for cell in cells} == {"s", "n"}
    assert {"=SUM(A1)", "-1+2", "=b"} < {cell.value for cell in cells}


@pytest.mark.parametrize(
    ("words", "count"),
    [
        (["--categorical", PENGUINS], 12),
        ([PENGUINS, "--categorical"], 12),
        ([PENGUINS, "--categorical", "sex,year"], 9),
        ([PENGUINS, "--columns", "body_mass_g"], 1),
        ([PENGUINS, "--categorical", "none"], 4),
    ],
)
def test_categorical_stands_alone_or_names_columns(lowdim, words, count):
    assert len(json.loads(lowdim("pca", *words, "--json"))["columns"]) == count


@pytest.mark.parametrize(("command", "keys"), [("pca", ["sdev", "share"]), ("kmeans -k 3", ["inertia", "total_ss"])])
def test_integer_weights_equal_repeated_rows(lowdim, tmp_path, command, keys):
    frame = pd.DataFrame(np.exp(blobs(45, 4)[0] / 5), columns=list("abcd")).assign(n=np.arange(45) % 4)
    frame.to_csv(tmp_path / "weighted.csv", index=False)
    frame.loc[frame.index.repeat(frame["n"])].drop(columns="n").to_csv(tmp_path / "repeated.csv", index=False)
    weighted = json.loads(
        lowdim(*command.split(), tmp_path / "weighted.csv", "--log", "a,b", "--weights", "n", "--json")
    )
    repeated = json.loads(lowdim(*command.split(), tmp_path / "repeated.csv", "--log", "a,b", "--json"))
    for key in keys:
        assert weighted[key] == pytest.approx(repeated[key])
