"""The examples in the docstrings and the manual run, and print what is shown."""

import doctest
import importlib
import pkgutil
import re

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import lowdim
from manual.examples import FLAGS, run_examples
from support import ROOT, normal, run_r

pytestmark = pytest.mark.any_build

MODULES = [
    module.name for module in pkgutil.walk_packages(lowdim.__path__, "lowdim.") if "._native." not in module.name
]
PAGES = [
    page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))] if "```python" in page.read_text()
]


def test_docstring_examples():
    results = [doctest.testmod(importlib.import_module(name), optionflags=FLAGS) for name in MODULES]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


@pytest.mark.parametrize("name", [name for name in lowdim.__all__ if not name.startswith("_")])
def test_public_names_have_an_example(name):
    assert ">>>" in getattr(lowdim, name).__doc__


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_manual_examples(page):
    """The tutorials run when the site is built."""
    run_examples(page.read_text())


@pytest.mark.parametrize(
    "text", ["```python\nprint(1)\n```\n```text\n2\n```", "```python\nprint(1)\n```", "```console\n$ echo 1\n...\n```"]
)
def test_a_wrong_or_absent_output_fails(text):
    with pytest.raises(AssertionError, match="but prints"):
        run_examples(text)


def test_r_reads_a_pca_as_the_manual_shows(tmp_path):
    X = pd.DataFrame(normal(9, 3) * [1, 5, 9] + 4, columns=["a", "b", "c"])
    lowdim.save(model := lowdim.PCA(2, scale=True).fit(X), tmp_path / "model")
    X.iloc[:, ::-1].to_csv(tmp_path / "rows", index=False)
    [reader] = re.findall(r"```r\n(.*?)```", (ROOT / "docs" / "saving.md").read_text(), re.DOTALL)
    scores = run_r(f"{reader}write.csv(predict(read_pca('{tmp_path}/model'), read.csv('{tmp_path}/rows')))")
    assert_allclose(pd.read_csv(scores, index_col=0), model.transform(X))
