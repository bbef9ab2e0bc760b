"""What -o writes keeps every name and digit, and replaces the destination only if it is complete."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

from lowdim.io import export
from support import import_anndata, normal, posix_only

pytestmark = pytest.mark.any_build

TABLES = Path(__file__).parent / "tables"
SIZE_LIMITED_COMMAND = """import resource, lowdim.cli
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
lowdim.cli.main()"""


def read_labels(path):
    return {".dta": pyreadstat.read_dta, ".sav": pyreadstat.read_sav}[path.suffix](path)[1].column_names_to_labels


@posix_only
@pytest.mark.parametrize("suffix", ["sav", "h5ad", "xlsx", "dta", "parquet", "csv.gz"])
def test_a_failed_write_leaves_the_earlier_file(tmp_path, suffix):
    if suffix == "h5ad":
        import_anndata()
    np.save(tmp_path / "in.npy", normal(3000, 4))
    (output := tmp_path / f"out.{suffix}").write_text("earlier")
    command = [sys.executable, "-B", "-c", SIZE_LIMITED_COMMAND, "pca", tmp_path / "in.npy", "-o", output]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1), result.stderr
    assert output.read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("suffix", [".xlsx", ".dta", ".sav", ".parquet", ".feather"])
def test_output_that_a_library_cut_short_is_refused(tmp_path, monkeypatch, suffix):
    encode, count_rows = export._FORMATS[suffix]
    monkeypatch.setitem(export._FORMATS, suffix, export._Format(lambda table: encode(table)[:-500], count_rows))
    with pytest.raises(OSError, match="was not written"):
        export.write_table(pd.DataFrame(normal(300, 4)), tmp_path / f"out{suffix}")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("suffix", ["json", "xlsx", "dta", "sav"])
def test_no_digit_is_lost(lowdim, tmp_path, suffix):
    readers = {
        "json": lambda path: pd.DataFrame(json.loads(path.read_text())),
        "xlsx": pd.read_excel,
        "dta": pd.read_stata,
        "sav": pd.read_spss,
    }
    frame = pd.read_csv(TABLES / "small_numbers.csv")
    frame.assign(p=4.2364e-14 * np.exp(normal(len(frame)))).to_parquet(tmp_path / "in.parquet")
    for name in ("out.parquet", f"out.{suffix}"):
        lowdim("pca", tmp_path / "in.parquet", "--no-scale", "--aside", "p", "-o", tmp_path / name)
    expected = pd.read_parquet(tmp_path / "out.parquet").select_dtypes("number")
    assert_array_equal(readers[suffix](tmp_path / f"out.{suffix}")[expected.columns], expected)


@pytest.mark.parametrize("suffix", ["dta", "sav"])
@pytest.mark.parametrize("table", ["long_names.csv", "colliding_names.csv"])
def test_names_become_valid_and_distinct(lowdim, tmp_path, table, suffix):
    lowdim("kmeans", TABLES / table, "-k", 2, "-o", tmp_path / f"out.{suffix}")
    labels = read_labels(tmp_path / f"out.{suffix}")
    assert list(labels.values())[2:] == list(pd.read_csv(TABLES / table).columns[4:])
    assert suffix == "dta" or max(len(name.encode()) for name in labels) <= 64


@pytest.mark.parametrize("suffix", [".dta", ".sav"])
def test_the_label_is_the_original_name(tmp_path, suffix):
    names = ["with", "area m²", "ALL", "Sex", "sex", "2020", "_n", "größe", "µg/l", "x" * 70 + "a", "x" * 70 + "b", "%"]
    export.write_table(pd.DataFrame(normal(3, len(names)), columns=names), tmp_path / f"out{suffix}")
    assert list(read_labels(tmp_path / f"out{suffix}").values()) == ["row", *names]
