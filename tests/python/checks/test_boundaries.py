import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import cluster, datasets

import lowdim
from support import blobs, normal

pytestmark = pytest.mark.any_build


@pytest.mark.parametrize(
    "model",
    [
        lowdim.Leiden(),
        lowdim.AgglomerativeClustering(4),
        lowdim.HDBSCAN(12, 2, cluster_selection_method="leaf"),
        lowdim.GaussianMixture(3),
        cluster.Birch(n_clusters=4),
    ],
    ids=lambda model: type(model).__name__,
)
def test_groups_in_noise_are_cuts_through_one_cloud(model):
    X = normal(600, 3)
    found = lowdim.check(model.fit(X), X)
    assert found["no-clusters"].status == found["boundaries"].status == "warning"
    assert found["boundaries"].message.startswith("No valley parts the")
    assert "clear" not in set(found["boundaries"].table["verdict"])


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_cut_is_told_from_a_valley(form):
    X, known = blobs(600)
    labels = np.array(list("abc"))[known]
    assert lowdim.check(labels, form(X))["boundaries"].status == "pass"
    labels[(known == 2) & (X[:, 4] > 0)] = "d"
    found = lowdim.check(labels, form(X))["boundaries"]
    assert found.message == "Valleys part the 4 groups into 3 clouds. These are cuts through one cloud: c and d."
    assert found.table["verdict"].drop(("c", "d")).eq("clear").all()
    assert list(found.table.query("same_cloud").index) == [("c", "d")]


def test_rows_left_as_noise_dig_no_valley():
    X = normal(1500, 2)
    labels = np.where(np.abs(X[:, 0]) < 0.4, -1, X[:, 0] > 0)
    assert lowdim.check(labels, X)["boundaries"].status == "warning"


def test_curved_groups_have_a_valley():
    X = datasets.make_moons(800, noise=0.05, random_state=0)[0]
    assert lowdim.check(lowdim.HDBSCAN(40).fit(X), X)["boundaries"].status == "pass"


def test_a_model_of_a_graph_is_checked_on_the_rows():
    X = blobs()[0]
    graph = lowdim.UMAP(n_epochs=0).fit(X).graph_
    model = lowdim.Leiden(0.1, metric="precomputed").fit(graph)
    assert lowdim.check(model, X)["boundaries"].status == "pass"
    assert "rows themselves" in lowdim.check(model, graph)["boundaries"].message


def test_labels_follow_the_rows_names_and_small_groups_are_not_judged():
    X, known = blobs()
    frame = pd.DataFrame(X).rename("r{}".format)
    model = lowdim.AgglomerativeClustering(3).fit(frame)
    assert lowdim.check(model, frame.sample(frac=1, random_state=0))["boundaries"].status == "pass"
    assert "Not judged: 1 group" in lowdim.check(np.where(np.arange(300) < 3, 9, known), X)["boundaries"].message
    assert lowdim.check(np.zeros(300), X)["boundaries"].status == "not run"
    with pytest.raises(ValueError, match="one per row"):
        lowdim.check(model.labels_[:9], X)
    with pytest.raises(TypeError, match="FastICA"):
        lowdim.check(lowdim.FastICA(1).fit(X), X)


def test_a_handful_of_rows_does_not_join_two_groups_that_a_valley_parts():
    X = np.vstack(
        [normal(400, 20) + 10 * np.eye(20)[np.arange(400) % 2], normal(9, 20, seed=1) * 2 + 5 * np.eye(20)[:2].sum(0)]
    )
    found = lowdim.check(np.r_[np.arange(400) % 2, [2] * 9], X)["boundaries"]
    assert list(found.table["verdict"]) == ["clear", "none", "none"]
    assert "into 2 clouds" in found.message
    assert "too small" in found.message


def test_clusters_of_a_map_are_judged_on_the_rows_that_were_mapped():
    X = np.random.default_rng(0).random((1000, 3))
    umap = lowdim.UMAP(5, min_dist=0).fit(X)
    model = lowdim.HDBSCAN(15).fit(umap.embedding_)
    assert model.n_clusters_ > 5
    findings = lowdim.check(model, X)
    assert "no evidence of clusters" in findings["no-clusters"].message
    assert "cuts through one cloud" in findings["boundaries"].message
    on_the_map = lowdim.check(model.labels_, umap.coordinates_)
    assert (on_the_map["no-clusters"].status, on_the_map["boundaries"].status) == ("warning", "not run")
    assert lowdim.report(umap.coordinates_).analysis.choice.verdict == "none"
