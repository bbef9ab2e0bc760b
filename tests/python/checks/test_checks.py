import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

from lowdim import PCA, TSNE, UMAP, KMeans, check, read_fredmd, read_table, sensitivity
from support import PENGUINS, blobs, normal

pytestmark = [pytest.mark.any_build, pytest.mark.filterwarnings("ignore::lowdim.Notice")]


def findings(model, X):
    return check(model.fit(X), X)


def warned(model, X):
    return {finding.name for finding in findings(model, X).warnings}


def test_clean_data_raise_nothing():
    dated = pd.DataFrame(normal(400, 5) * [3, 2, 1.3, 0.8, 0.5], pd.date_range("2000", periods=400))
    assert [finding.status for finding in findings(PCA(), dated)] == ["pass"] * 6 + ["not run"] * 10
    X = blobs()[0]
    assert not warned(UMAP(), X)
    assert not warned(TSNE(), X)
    X[::17, 3] = np.nan
    assert [finding.status for finding in findings(KMeans(3, missing="impute"), X)][6:9] == ["pass"] * 3


def test_roll_calls(real):
    votes = real("rollcall-votes.csv")
    found = findings(PCA(2, scale=True), votes)
    assert "PC2 tracks the count of zeros per row (r = -0.975)" in found["activity"].message
    assert "86% of PC2" in found["few-rows"].message or "87% of PC2" in found["few-rows"].message
    assert "SOLIS (D CA-32)" in found["few-rows"].rows
    assert "no-clusters" not in warned(KMeans(2, scale=True), votes)


def test_scale():
    assert "99.8%" in findings(PCA(), load_wine().data)["scale"].message
    assert "scale" in warned(KMeans(3), np.column_stack([np.arange(300), blobs()[0]]))
    assert not {"scale", "no-clusters"} & warned(KMeans(3, scale=True), load_wine().data)


def test_trend(data_folder):
    path = data_folder / "2024-07-fredmd.csv"
    assert "r = 0.99" in findings(PCA(3, scale=True), read_fredmd(path, 1960, 2019, transform=False))["trend"].message
    assert "trend" not in warned(PCA(3, scale=True), read_fredmd(path, 1960, 2019))


def test_protein(real):
    assert findings(PCA(scale=True), real("protein.csv"))["near-tie"].message.startswith("PC3 and PC4")
    assert warned(KMeans(7, algorithm="lloyd", scale=True), real("protein.csv")) == {"local-minimum", "no-clusters"}


def test_no_clusters():
    for X in (normal(300, 3), np.exp(normal(300, 3)), np.random.default_rng(0).uniform(size=(300, 3))):
        assert "no-clusters" in warned(KMeans(3), X)
    assert "no-clusters" not in warned(KMeans(3, scale=True, missing="impute"), read_table(PENGUINS).X)


def test_imputation():
    X, groups = blobs()
    X[np.ix_(np.flatnonzero(groups == 0)[:80], [3, 4])] = np.nan
    assert "imputation" in warned(KMeans(3, missing="impute"), X)


@pytest.mark.parametrize("method", [TSNE, UMAP])
def test_map_distortion(method):
    assert "map-distortion" in warned(method(), np.vstack([normal(200, 5), 100 + 10 * normal(200, 5, seed=1)]))


def test_sensitivity():
    X = blobs()[0]
    assert sensitivity(X, 3).drop(["K = 2", "K = 4"])["clusters_survive"].all()
    fragile = sensitivity(X * [1, 1, 1, 1, 1e3], 3).loc["unscaled columns"]
    assert not fragile["clusters_survive"]
    assert not fragile["components_survive"]
