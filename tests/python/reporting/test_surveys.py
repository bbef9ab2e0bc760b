"""Reports on a table with gaps, categories and weights."""

import html
import io
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lowdim
from support import blobs, downloads

pytestmark = pytest.mark.any_build


def survey(rows=90):
    random, (X, groups) = np.random.default_rng(0), blobs(rows, 3)
    frame = pd.DataFrame(X, columns=["age", "hours", "income"]).assign(income=lambda frame: np.exp(frame["income"] / 4))
    frame["sector"] = np.array(["farm", "mill", "shop"])[np.where(random.random(rows) < 0.8, groups, 0)]
    frame["tenure"] = random.choice(["owns", "rents"], rows)
    return frame.mask(random.random(frame.shape) < 0.06).assign(count=random.integers(1, 4, rows))


def tables(page):
    return {name[:-4]: pd.read_csv(io.StringIO(text), index_col=0) for name, text in downloads(page).items()}


@pytest.mark.filterwarnings("ignore::lowdim.Notice")
@pytest.mark.parametrize("factor", [1, 0.37], ids=["counts", "survey weights"])
def test_the_printed_python_gives_the_numbers_on_the_page(tmp_path, monkeypatch, factor):
    frame = survey().assign(count=lambda frame: frame["count"] * factor)
    frame.iloc[4, :5] = np.nan
    monkeypatch.chdir(tmp_path)
    frame.to_csv("survey.csv", index=False)
    page = lowdim.report("survey.csv", weights="count", log=["income"], categorical=True).to_html()
    exec(html.unescape(re.search(r"<pre>(import lowdim.*?)</pre>", page, re.DOTALL)[1]), names := {})
    shown, pca = tables(page), names["pca"]
    assert_allclose(shown["shares"], names["intervals"].share)
    assert_allclose(shown["shares"]["estimate"], pca.explained_variance_ratio_[:2], atol=1e-10)
    assert_allclose(shown["rows"][["PC1", "PC2"]], pca.scores(names["matrix"]).iloc[:, :2], atol=1e-5)
    assert_array_equal(shown["rows"]["segment"].fillna(-1), names["kmeans"].labels_)
    assert shown["rows"].iloc[4].isna().all()
    assert (tmp_path / "report.html").read_bytes() == page.encode()


def test_integer_weights_give_the_components_and_profiles_of_repeated_rows():
    frame = survey(45)
    options = {"n_clusters": 3, "n_components": 2, "categorical": ["sector"]}
    weighted = lowdim.report(frame, weights="count", **options)
    repeated = lowdim.report(frame.loc[frame.index.repeat(frame["count"])].drop(columns="count"), **options)
    assert_allclose(weighted.analysis.pca.loadings_.iloc[:, :2], repeated.analysis.pca.loadings_.iloc[:, :2], atol=1e-4)
    profiles = (tables(found.to_html())["profiles"].sort_values("age", axis=1) for found in (weighted, repeated))
    assert_allclose(*profiles)


def test_categories_are_analysed_when_measurements_are_few_and_the_report_says_which():
    frame = survey().drop(columns="count")
    assert "only describe the result" in " ".join(lowdim.report(frame).notes)
    found = lowdim.report(frame.drop(columns=["hours", "income"]))
    assert "too few to describe the table" in " ".join(found.notes)
    assert "segments and no more" in found.sentences[2]
    assert found.findings["no-clusters"].status == "not run"


def test_independent_categories_have_no_component():
    random = np.random.default_rng(1)
    frame = pd.DataFrame({f"q{levels}": random.choice(list("abcde")[:levels], 95) for levels in (2, 3, 4, 5)})
    assert "No component stands out" in lowdim.report(frame).sentences[1]


def test_without_rows_a_rare_level_and_a_dominant_weight_stay_hidden():
    frame = survey().assign(count=1.5)
    frame.loc[[0, 1], "tenure"] = "squats"
    frame.loc[0, ["age", "count"]] = 12.345, 1e4
    page = lowdim.report(frame, weights="count", categorical=True, include_rows=False, n_clusters=3).to_html()
    text = re.sub(r'"data:.*?"', "", page) + "".join(downloads(page).values())
    assert "squats" not in text
    assert "12.3" not in text


def test_without_rows_loadings_do_not_give_away_a_hidden_share():
    X, groups = blobs(90, 3)
    frame = pd.DataFrame(X, columns=list("abc")).assign(
        hiv=np.where(((groups > 0) & (np.arange(90) % 2 == 0)) | (np.arange(90) < 4), "pos", "neg")
    )
    shown = tables(lowdim.report(frame, categorical=True, include_rows=False, n_clusters=3).to_html())
    assert shown["profiles"].loc["hiv=pos"].isna().sum() == 1
    assert set(shown["loadings"]["column"]) == set("abc")


def test_a_rare_level_a_few_zeros_and_a_logged_target_reach_the_regressions():
    frame = survey(60).dropna().assign(hours=lambda frame: frame["hours"].abs().mask(frame.index == frame.index[0], 0))
    frame.iloc[1, frame.columns.get_loc("sector")] = "mine"
    found = lowdim.report(frame, target="income", log=["hours", "income"], categorical=True)
    assert "of ln(income)" in found.sentences[3]
    assert np.isfinite(found.analysis.regression.table["cv_mse"]).all()


def test_a_table_of_counts_has_the_components_of_its_people():
    cells = pd.MultiIndex.from_product([list("abcd"), list("wxyz")], names=["father", "son"]).to_frame(index=False)
    cells["n"] = 1 + 17 * np.eye(4, dtype=int).ravel()
    weighted, repeated = (
        lowdim.report(cells, weights="n", frequency_weights=True),
        lowdim.report(cells.loc[cells.index.repeat(cells["n"]), ["father", "son"]]),
    )
    assert weighted.analysis.rank.best == repeated.analysis.rank.best == 3
    assert_allclose(weighted.analysis.intervals.share["estimate"], repeated.analysis.intervals.share["estimate"])


def test_weights_that_follow_a_category_make_no_components():
    random = np.random.default_rng(2)
    frame = pd.DataFrame({name: random.choice(list("abcde"), 95) for name in ("province", "vote", "faith")})
    frame["w"] = frame["province"].map(dict(zip("abcde", [0.1, 0.5, 1.5, 4.5, 9.5], strict=True)))
    assert lowdim.report(frame, weights="w").analysis.rank.best == 0
