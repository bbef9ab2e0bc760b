"""What loads when, and how results show in a notebook."""

import re
import subprocess
import sys

import pytest
from IPython.core.formatters import DisplayFormatter

import lowdim
from contract import JOBS, TABLE
from support import PENGUINS, run_python

pytestmark = [pytest.mark.any_build, pytest.mark.filterwarnings("ignore::lowdim.Notice")]

HEAVY = {"scipy", "pandas", "sklearn", "matplotlib", "plotly", "pyarrow"}


@pytest.mark.parametrize(
    "arguments", [["-c", "import lowdim"], ["-m", "lowdim", "--help"], ["-m", "lowdim", "report", "--help"]]
)
def test_no_heavy_package_loads_before_it_is_needed(arguments):
    done = subprocess.run([sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "lowdim" in loaded
    assert loaded & HEAVY == set()


def test_every_name_loads_on_first_use():
    script = "import lowdim; print(lowdim.io.__name__, all(hasattr(lowdim, name) for name in dir(lowdim)))"
    assert run_python(script) == "lowdim.io True\n"


def test_a_class_that_we_lack_names_its_relative():
    with pytest.raises(ImportError, match=r"lowdim\.HDBSCAN"):
        from lowdim import DBSCAN  # noqa: F401
    with pytest.raises(AttributeError, match=r"lowdim\.ClassicalMDS"):
        _ = lowdim.MDS
    for name, advice in lowdim._RELATIVES.items():
        assert not hasattr(lowdim, name)
        assert re.match(r"\w+", advice)[0] in lowdim.__all__


SHOWN = [
    *["KMeans", "PCA", "FAMD", "FactorAnalysis", "FastICA", "GaussianMixture", "HDBSCAN", "PCR", "check"],
    *["choose_k", "choose_rank", "choose_mixture", "reliability", "sampling_adequacy", "forecast", "bootstrap_pca"],
    *["cluster_stability", "compare_regressions", "describe_clusters", "embedding_quality", "knn_graph"],
]


@pytest.mark.parametrize("name", SHOWN)
def test_a_result_shows_as_a_table(name):
    shown, _ = DisplayFormatter().format(JOBS[name].result(TABLE))
    assert "<table" in shown["text/html"]


def test_a_file_shows_as_a_table_and_its_text_stays_text(tmp_path):
    (tmp_path / "table.csv").write_text(PENGUINS.read_text().replace("species", "<i>species</i>"))
    page = DisplayFormatter().format(lowdim.read_table(tmp_path / "table.csv"))[0]["text/html"]
    assert "&lt;i&gt;species" in page
    assert "<i>" not in page
