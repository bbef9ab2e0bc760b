"""What the report finds, and says, in tables that would mislead it."""

import base64
import html
import io
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lowdim
from support import blobs, downloads, normal

pytestmark = pytest.mark.any_build


def table_of(page, name):
    return pd.read_csv(io.StringIO(downloads(page)[f"{name}.csv"]), index_col=0)


@pytest.mark.filterwarnings("ignore::lowdim.Notice")
def test_a_mistyped_cell_is_named_and_left_out_and_the_printed_python_agrees(tmp_path, monkeypatch):
    frame = pd.DataFrame(blobs(90, 4)[0].round(2), columns=list("abcd"))
    frame.loc[40, "b"], frame.loc[3, "d"] = 98765, np.nan
    monkeypatch.chdir(tmp_path)
    frame.to_csv("table.csv", index=False)
    found, clean = lowdim.report("table.csv"), lowdim.report(frame.drop(40).reset_index(drop=True))
    assert "row 40 (b is 98765," in found.sentences[0]
    assert found.sentences[1:] == clean.sentences[1:]
    page = found.to_html()
    assert_allclose(
        table_of(page, "measurements")[["mean", "standard deviation"]], frame.drop(40).agg(["mean", "std"]).T
    )
    exec(html.unescape(re.search(r"<pre>(import lowdim.*?)# The whole page", page, re.DOTALL)[1]), names := {})
    assert_array_equal(table_of(page, "rows")["cluster"].drop(40), names["clusters"].labels)
    assert table_of(page, "rows").loc[40].isna().all()
    assert len(lowdim.report("table.csv", keep_outliers=True).analysis.clusters) == 90


def test_the_clusters_shown_are_those_with_valleys_and_their_means_are_right():
    groups = np.arange(400) % 3 == 0
    frame = pd.DataFrame(normal(400, 2) * [12, 1] + np.outer(groups, [0, 8]), columns=["along", "across"])
    found = lowdim.report(frame, scale=False)
    assert_array_equal(found.analysis.clusters, groups)
    assert (
        f"high across ({frame['across'][groups].mean():.3g} against {frame['across'].mean():.3g} overall)"
        in found.sentences[2]
    )
    assert "would cut these rows differently" in found.sentences[-1]


def test_an_embedding_is_compared_by_cosine_and_described_by_its_texts():
    groups = np.arange(90) % 3
    X = (normal(3, 128, seed=1)[groups] + 0.6 * normal(90, 128)) * np.exp(normal(90, 1, seed=2))
    frame = (
        pd.DataFrame(X).add_prefix("e").assign(text=[f"a note on topic {row % 3}, number {row}" for row in range(90)])
    )
    found = lowdim.report(frame)
    assert "cosine" in found.sentences[0]
    assert pd.crosstab(groups, found.analysis.clusters).max().tolist() == [30] * 3
    assert "such as “a note on topic" in found.sentences[2]
    assert (
        "standardized so that"
        in lowdim.report(frame.iloc[:, :100].rename(columns="gene {}".format)[:30].add_suffix("x")).sentences[0]
    )


def test_trending_series_get_a_finding_in_place_of_components_and_clusters():
    walks = pd.DataFrame((normal(90, 6) + 0.3).cumsum(axis=0), pd.date_range("2000", periods=90), list("abcdey"))
    found = lowdim.report(walks, target="y")
    assert "trend over time" in found.sentences[1]
    assert "stretches of time" in found.sentences[2]
    assert "No model with factors forecasts y" in found.sentences[3]
    assert found.findings["trend"].status == "warning"


def test_a_binary_target_and_names_in_other_scripts():
    names = ["身長", "体重\x01", "\u202eevil", "גובה"]
    frame = pd.DataFrame(normal(60, 4) + normal(60, 1, seed=1), columns=names)
    found = lowdim.report(
        frame.assign(sick=np.where(frame["身長"] + 0.4 * normal(60, seed=2) > 0, "yes", "no")), target="sick"
    )
    assert "AUC 0.9" in found.sentences[3]
    page = found.to_html()
    pictures = [base64.b64decode(content) for content in re.findall(r'image/svg\+xml;base64,(.*?)"', page)]
    drawn = {text for picture in pictures for text in ElementTree.fromstring(picture).itertext()}
    assert {"身長", "体重", "evil"} <= drawn
    assert "\u202e" not in page + "".join(found.sentences)
    assert "<bdi>גובה</bdi>" in page
    assert not table_of(page, "rank-rules").index.str.startswith("bai-ng").any()


def test_several_typos_do_not_hide_each_other_and_a_common_far_value_is_kept():
    frame = pd.DataFrame(normal(30, 3) + 50, columns=list("abc"))
    frame.loc[[3, 9, 20], "a"] = 81234, 7654, 4321
    assert lowdim.report(frame).sentences[0].count("(a is") == 3
    doses = pd.DataFrame(normal(90, 2), columns=list("ab")).assign(dose=np.r_[[250.0] * 9, np.arange(81) % 5])
    assert len(lowdim.report(doses).analysis.clusters) == 90


def test_a_panel_is_not_scored_on_its_own_future():
    walks = np.repeat(normal(24, 3).cumsum(axis=0), 4, axis=0) + 0.05 * normal(96, 3, seed=1)
    frame = pd.DataFrame(walks, columns=list("aby")).assign(date=pd.date_range("2001", periods=24).repeat(4))
    assert "last value" in lowdim.report(frame, target="y").analysis.regression.table.index


@pytest.mark.filterwarnings("ignore::lowdim.Notice")
def test_a_group_is_not_described_by_a_column_that_it_mostly_lacks():
    frame = pd.DataFrame(normal(200, 5) + np.repeat([[0], [6]], [120, 80], axis=0), columns=list("abcde"))
    frame.loc[5:119, "e"] = np.nan
    assert re.search(r"Cluster 0 \(120 rows\): low [a-d] .*? and low [a-d] ", lowdim.report(frame).to_html())


def test_no_segment_of_fredmd_is_under_two_percent(data_folder):
    with pytest.warns(lowdim.Notice):
        panel = lowdim.read_fredmd(data_folder / "2024-07-fredmd.csv", 2000, 2024)
    sizes = lowdim.report(panel, target="CPIAUCSL", horizon=12).analysis.clusters.value_counts()
    assert sizes.min() >= 0.02 * sizes.sum()


def test_the_printed_python_gives_the_segments_that_ignore_extreme_rows():
    frame = pd.DataFrame(np.random.default_rng(0).standard_t(1.5, (300, 30))).add_prefix("x")
    result = lowdim.report(frame)
    lines = result.analysis.python(True)
    assert any(line.startswith("extreme = ") for line in lines)
    exec("\n".join(lines), names := {"lowdim": lowdim, "table": result.analysis.table})
    assert_array_equal(names["kmeans"].labels_, result.analysis.labels)


@pytest.mark.parametrize("suffix", [".xlsx", ".csv"])
def test_chosen_columns_keep_the_row_names(tmp_path, suffix):
    frame = pd.DataFrame(normal(30, 4), [f"town {row}" for row in range(30)], list("abcd")).rename_axis("town")
    frame.insert(0, "price", [f"${value:.2f}" for value in 50 + normal(30, seed=1)])
    (frame.to_excel if suffix == ".xlsx" else frame.to_csv)(tmp_path / f"book{suffix}")
    table = lowdim.read_table(tmp_path / f"book{suffix}", columns=["a", "b", "c"])
    assert list(table.X.index) == list(frame.index)
    assert "town 17" in lowdim.report(table).to_html()
    assert isinstance(lowdim.read_table(frame.reset_index(drop=True), columns=["a", "b"]).X.index, pd.RangeIndex)
