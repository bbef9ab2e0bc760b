import runpy
import sys

import matplotlib
import numpy as np
import pytest

from support import ROOT, import_scanpy

pytestmark = [pytest.mark.any_build, pytest.mark.filterwarnings("ignore::lowdim.Notice")]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def printed(name, *arguments):
        matplotlib.use("agg")
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(ROOT / "examples" / name))
        matplotlib.pyplot.close("all")
        return capsys.readouterr().out

    return printed


def test_topics(run, tmp_path):
    random = np.random.default_rng(0)
    texts = [
        " ".join(f"{topic}{word}" for word in random.integers(30, size=12)) for topic in ["oak", "cod", "tin"] * 100
    ]
    (tmp_path / "texts.txt").write_text("\n".join(texts))
    assert "Cluster 0 (100 rows): oak" in run("topics.py", "texts.txt")
    assert (tmp_path / "topics.png").exists()


@pytest.mark.needs_numba
def test_marker_genes(run, tmp_path):
    import_scanpy()
    assert "CD79A" in run("marker_genes.py")
    assert (tmp_path / "marker_genes.png").exists()


def test_the_lecture(run, tmp_path, data_folder):
    printed = run("lecture.py")
    for figure in ("105.98633, and from the pairs 105.98633", "abstentions: -0.9749", "production: 0.82", "(720, 121)"):
        assert figure in printed
    assert "False" not in printed.partition("# Appendix")[2]
    assert len(list((tmp_path / "lecture").iterdir())) == 18


def test_the_chapter(run, tmp_path):
    printed = run("chapter.py")
    assert "{'plane': 2.0, 'helix': 1.1, 'cube': 6.9}" in printed
    assert "False" not in printed
    assert len(list((tmp_path / "chapter").iterdir())) == 21
