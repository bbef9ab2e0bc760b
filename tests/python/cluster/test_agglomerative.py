import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

import lowdim
from lowdim import AgglomerativeClustering
from support import METRICS, PENGUINS, blobs, normal, reference, scipy_distances, standardized

every_linkage = pytest.mark.parametrize("linkage", ["ward", "average", "complete", "single"])
SHAPES = {
    "blobs": lambda: blobs(700, 40)[0],
    "offset": lambda: blobs(400)[0] + 1.7e9,
    "far apart": lambda: normal(400, 30) + 1e6 * (np.arange(400) % 2)[:, None],
    "copies": lambda: normal(200, 3)[np.random.default_rng(0).zipf(1.2, 600) % 200],
    "one chain": lambda: 1.05 ** np.arange(400)[:, None],
    "one hub": lambda: np.diag(1 + np.random.default_rng(0).random(300) * (np.arange(300) > 0) - (np.arange(300) == 0)),
    "two rows": lambda: normal(2, 2),
}


@pytest.mark.any_build
@every_linkage
def test_usarrests_as_in_r(real, linkage):
    expected = reference("hierarchies")["usarrests"]["ward.D2" if linkage == "ward" else linkage]
    model = AgglomerativeClustering(3, linkage=linkage).fit(standardized(real("usarrests.csv")))
    assert_allclose(model.distances_, expected["heights"], rtol=1e-10)
    assert_array_equal(model.labels_, expected["labels_k3"])


@every_linkage
@pytest.mark.parametrize("shape", SHAPES)
def test_the_tree_is_scipys(linkage, shape):
    X = SHAPES[shape]()
    found, expected = AgglomerativeClustering(linkage=linkage).fit(X), hierarchy.linkage(X, linkage)
    assert hierarchy.is_valid_linkage(found.linkage_)
    assert_allclose(hierarchy.cophenet(found.linkage_), hierarchy.cophenet(expected), rtol=1e-8)
    assert_array_equal(found.order_, hierarchy.leaves_list(found.linkage_))


@pytest.mark.any_build
@every_linkage
def test_sparse_rows_and_distances_give_the_same_tree(linkage):
    X = np.maximum(normal(200, 30), 0)
    for given, metric in ((sparse.csr_array(X), "euclidean"), (scipy_distances(X, X), "precomputed")):
        found = AgglomerativeClustering(linkage=linkage, metric=metric).fit(given).linkage_
        assert_allclose(found, hierarchy.linkage(X, linkage), rtol=1e-9)


@pytest.mark.any_build
@pytest.mark.parametrize("metric", [*(name for name in METRICS if name not in ("hamming", "jaccard")), "gower"])
@pytest.mark.parametrize("linkage", ["average", "complete", "single"])
def test_every_metric(metric, linkage):
    X = np.abs(normal(150, 6))
    if metric == "gower":
        X = pd.DataFrame(X).assign(kind=list("abc") * 50, gaps=np.where(X[:, 0] > 1, np.nan, X[:, 1]))
    distances = (
        lowdim.pdist(X, metric) if metric == "gower" else squareform(scipy_distances(X, X, metric), checks=False)
    )
    found = AgglomerativeClustering(linkage=linkage, metric=metric).fit(X)
    assert_allclose(found.distances_, hierarchy.linkage(distances, linkage)[:, 2], rtol=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_among_ties_every_merge_of_ward_is_a_cheapest_one(seed):
    X = np.random.default_rng(seed).integers(3, size=(80, 4)).astype(float)
    groups = {row: [row] for row in range(80)}
    for node, (left, right, height, _) in enumerate(AgglomerativeClustering().fit(X).linkage_, 80):
        centres, sizes = (
            np.array([X[rows].mean(axis=0) for rows in groups.values()]),
            np.array([*map(len, groups.values())]),
        )
        costs = scipy_distances(centres, centres) * np.sqrt(2 / np.add.outer(1 / sizes, 1 / sizes))
        np.fill_diagonal(costs, np.inf)
        assert_allclose([costs[list(groups).index(left), list(groups).index(right)], costs.min()], height, atol=1e-9)
        groups[node] = groups.pop(left) + groups.pop(right)


@pytest.mark.any_build
@pytest.mark.parametrize("options", [{"n_clusters": 7}, {"n_clusters": None, "distance_threshold": 6.0}])
def test_cuts_and_attributes_are_scikit_learns(options):
    X = blobs()[0]
    found, expected = (kind(**options).fit(X) for kind in (AgglomerativeClustering, cluster.AgglomerativeClustering))
    assert adjusted_rand_score(found.labels_, expected.labels_) == 1
    assert_array_equal(found.children_, expected.children_)
    assert (found.n_clusters_, found.n_leaves_) == (expected.n_clusters_, expected.n_leaves_)
    assert_array_equal(AgglomerativeClustering().fit(X).cut(**options), found.labels_)


@pytest.mark.any_build
def test_ward_refuses_other_metrics_and_gower_is_not_checked():
    with pytest.raises(ValueError, match="average"):
        AgglomerativeClustering(metric="cosine").fit(normal(9, 2))
    frame = pd.read_csv(PENGUINS)
    model = AgglomerativeClustering(3, metric="gower", linkage="average").fit(frame)
    assert {finding.status for finding in lowdim.check(model, frame)} == {"not run"}


def link_by_brute_force(distances, is_connected, reduce):
    clusters, heights = [[row] for row in range(len(distances))], []
    while len(clusters) > 1:
        height, first, second = min(
            (reduce(distances[np.ix_(first, second)]), first, second)
            for first, second in itertools.combinations(clusters, 2)
            if is_connected[np.ix_(first, second)].any()
        )
        clusters = [cluster for cluster in clusters if cluster not in (first, second)] + [first + second]
        heights.append(height)
    return heights


@pytest.mark.parametrize(("linkage", "reduce"), [("complete", np.max), ("average", np.mean)])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "precomputed"])
def test_connectivity_limits_the_merges_and_not_the_measured_pairs(linkage, reduce, metric):
    X = normal(40, 3)
    graph = kneighbors_graph(X, 4).toarray()
    distances = scipy_distances(X, X, metric.replace("precomputed", "euclidean"))
    model = AgglomerativeClustering(linkage=linkage, metric=metric, connectivity=graph)
    model.fit(distances if metric == "precomputed" else X)
    assert_allclose(model.distances_, link_by_brute_force(distances, graph + graph.T > 0, reduce))


def test_constrained_complete_linkage_keeps_diameters_below_the_threshold():
    X = np.arange(10.0)[:, None]
    model = AgglomerativeClustering(None, linkage="complete", connectivity=np.eye(10, k=1), distance_threshold=2.5)
    labels = model.fit_predict(X)
    assert max(np.ptp(X[labels == label]) for label in set(labels)) < 2.5
    assert model.n_clusters_ < 10


def test_a_merge_above_the_threshold_is_not_applied_because_a_later_one_is_lower():
    model = AgglomerativeClustering(None, connectivity=np.eye(3, k=1), distance_threshold=8).fit([[0], [10], [0.5]])
    assert model.distances_[1] < 8 < model.distances_[0]
    assert model.n_clusters_ == 3
    assert model.cut(distance_threshold=9.6).tolist() == [0, 0, 0]
