"""Without rows, no figure rests on fewer than 5 values, and none can be had by subtraction."""

import io
import itertools
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lowdim
from lowdim.reporting.disclosure import Disclosure
from support import blobs, downloads, normal

pytestmark = pytest.mark.any_build


def published(frame, **options):
    """The report, the text of its page, and its downloads."""
    found = lowdim.report(frame, include_rows=False, **options)
    page = found.to_html()
    tables = {name[:-4]: pd.read_csv(io.StringIO(text), index_col=0) for name, text in downloads(page).items()}
    return found, re.sub(r'"data:.*?"', "", page), tables


@pytest.fixture(scope="module")
def clinic():
    X, groups = blobs(150, 4)
    frame = pd.DataFrame(X, columns=list("abcd"))
    frame["income"] = np.where(groups == 0, np.nan, 500 + 10 * normal(150, seed=3))
    frame.loc[0, "income"] = 517.25
    frame["debt"] = np.where(groups == 1, 0, 20 + normal(150, seed=4))
    frame.loc[1, "debt"] = 19.5
    frame["dose"] = np.where(np.arange(150) < 3, normal(150, seed=5), np.nan)
    frame["ward"] = np.array(["east", "west", "north"])[groups]
    frame.loc[2, "ward"] = "east"
    frame["smoker"] = np.where(np.arange(150) % 2, "daily", "never")
    frame["habit"] = frame["smoker"].where(np.arange(150) % 8 > 0, "quit")
    found, text, tables = published(frame, n_clusters=3)
    assert found.analysis.kmeans.crosstab(groups).attrs["adjusted_rand"] == 1
    return frame, groups, found, text, tables


def test_a_mean_of_one_cell_is_hidden_and_the_others_are_right(clinic):
    frame, groups, found, text, tables = clinic
    expected = frame.iloc[:, :7].groupby(groups).mean().T
    expected.loc["income", 0] = expected.loc["debt", 1] = expected.loc["dose"] = np.nan
    assert_allclose(tables["profiles"].iloc[:, found.analysis.clusters[:3]], expected, rtol=1e-3)
    assert "517." not in text


def test_a_column_of_three_cells_has_no_loading_and_names_no_trait(clinic):
    _, _, _, text, tables = clinic
    assert set(tables["loadings"]["column"]) == {*"abcd", "income", "debt"}
    assert text.count("dose") == 3  # In the list of what was read, among the roles, and as a row of dashes.


def test_a_count_of_one_is_hidden_with_the_count_that_would_give_it_away(clinic):
    _, _, found, text, tables = clinic
    wards = tables["crosstab-1"].iloc[:, found.analysis.clusters[:3]]
    assert_array_equal(wards.loc[["east", "west", "north"]], [[50, 0, np.nan], [0, 50, 0], [0, 0, np.nan]])
    assert "Against ward</h3>" in text


def test_one_crossing_is_not_the_total_of_another(clinic):
    assert len({table.index.name for table in clinic[-1].values()} & {"smoker", "habit"}) == 1


def test_a_small_cluster_is_not_the_remainder_of_the_others():
    X, _ = blobs(90, 3)
    X[:2] += 60
    frame = pd.DataFrame(X, columns=list("abc")).assign(site=np.where(np.arange(90) % 2, "left", "right"))
    found, text, tables = published(frame, n_clusters=4, keep_outliers=True)
    assert sorted(found.analysis.kmeans.sizes_) == [2, 29, 29, 30]
    sizes = sorted(map(int, re.findall(r"</strong>, (\d+) rows", text)))
    assert len(sizes) == 2
    assert tables["profiles"].shape[1] == 3
    assert sorted(tables["crosstab-1"].sum()) == [0, 0, *sizes]
    # Those two rows make the first component.
    assert "PC1" not in tables["loadings"].index
    assert tables["k-evidence"]["W"].isna().all()


def test_sentences_give_no_small_counts_or_shares():
    frame = pd.DataFrame(normal(20, 3), columns=["a", "b", "outcome"])
    frame.loc[0, ["a", "b"]], frame.loc[1, "a"] = 40, np.nan
    found, text, tables = published(frame, target="outcome", keep_outliers=True)
    assert found.findings["few-rows"].message == "PC1 describes a few unusual rows and not the rest."
    assert found.findings["few-rows"].rows == ()
    assert "Imputed fewer than 5 missing cells in fewer than 5 rows" in text
    assert not re.search(r"\b(19|[1-4]) (rows?|with)\b", text)
    assert tables["regressions"][["cv_mse", "test_mse"]].isna().all(axis=None)


def test_the_coefficient_of_a_rare_flag_is_hidden():
    frame = pd.DataFrame(normal(100, 3), columns=["a", "b", "outcome"]).assign(rare=np.arange(100) == 7).astype(float)
    assert list(published(frame, target="outcome")[2]["coefficients"].index) == ["a", "b"]


def test_the_map_does_not_reach_out_to_single_rows():
    points = normal(200, 2)
    counts, across, up = Disclosure(5).histogram(points, 6)
    assert counts.sum() > 100
    assert not (counts % 5).any()
    points[points[:, 0].argmax(), 0] = 1e6
    assert_array_equal(Disclosure(5).histogram(points, 6)[1:], [across, up])


def test_no_hidden_small_count_can_be_solved_from_its_total():
    """By brute force: for whatever is published, each hidden small count could have been another."""
    lines = {}
    for counts in map(np.array, itertools.product(range(21), repeat=3)):
        shown = Disclosure(5).parts(counts)
        assert not ((counts > 0) & (counts < 5) & shown).any()
        lines.setdefault((counts.sum(), *np.where(shown, counts, -1)), []).append(counts)
    # A total is itself shown only from 5.
    for (total, *_), candidates in lines.items():
        for possible in np.transpose(candidates) if 5 <= total <= 20 else ():
            assert len(set(possible)) > 1 or not 0 < possible[0] < 5


def test_no_sum_of_squares_gives_away_one_extreme_value():
    frame = pd.DataFrame(normal(100, 3), columns=["a", "b", "salary"]) * [1, 1, 5000] + 50_000
    frame.loc[7, "salary"] = 2e6
    assert published(frame, target="salary")[2]["regressions"][["cv_mse", "test_mse"]].isna().all(axis=None)
    assert published(frame, scale=False, keep_outliers=True)[2]["k-evidence"]["W"].isna().all()


def test_the_digits_of_a_mean_do_not_give_away_a_hidden_size():
    groups = np.repeat([0, 1, 2], [53, 47, 1])
    frame = pd.DataFrame(normal(101, 2) + np.array([[0, 0], [40, 0], [0, 90]])[groups], columns=["a", "b"])
    frame["age"] = np.round(45 + 12 * normal(101, seed=1) + 99 * groups)
    _, text, tables = published(frame, n_clusters=3, keep_outliers=True)
    [hidden] = re.findall(r"<strong>\w+ (\d)</strong>:", text)
    mean = tables["profiles"].filter(like=hidden).loc["age"].item()
    assert mean == round(mean)
    assert np.abs(frame["age"].groupby(groups).mean() - mean).min() < 5


def test_an_outlier_that_was_left_out_is_neither_named_nor_quoted():
    frame = pd.DataFrame(normal(60, 4) + 50, columns=["a", "b", "c", "outcome"])
    frame.loc[37, "a"], frame.loc[41, "outcome"] = 87654, 76543
    _, text, tables = published(frame, target="outcome")
    assert "were left out of the analysis" in text
    assert not re.search(r"87,?654|76,?543|row 37|\[37\]", text)
    assert not {"outliers", "measurements"} & set(tables)
    assert "has 59 rows" in text
    assert not re.search(r"\b(58|60) rows|Correlations", text)


def test_a_rare_value_of_the_target_is_neither_named_nor_scored():
    frame = pd.DataFrame(normal(60, 3), columns=list("abc")).assign(y=["none"] * 58 + ["tuberculosis"] * 2)
    _, text, tables = published(frame, target="y")
    assert "tuberculosis" not in text
    assert tables["regressions"].filter(like="test_").isna().all(axis=None)
