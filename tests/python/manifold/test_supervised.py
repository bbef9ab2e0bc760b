import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import brentq

import lowdim
from lowdim import UMAP
from support import brute_neighbors, normal

pytestmark = pytest.mark.any_build
X, CLASSES = normal(300, 8), np.arange(300) % 3


def graph_of(rows, y=None, **options):
    return UMAP(n_epochs=0, **options).fit(rows, y).graph_.toarray()


def union(weights):
    return weights + weights.T - weights * weights.T


def fuzzy_graph(rows):
    """By its definition."""
    weights = np.zeros((len(rows),) * 2)
    for row, (items, distances) in enumerate(zip(*brute_neighbors(rows, 14), strict=True)):
        gaps = distances - distances[0]
        weights[row, items] = np.exp(-gaps / brentq(lambda s, g=gaps: np.exp(-g / s).sum() - np.log2(15), 1e-9, 1e3))
    return union(weights)


def test_the_graph_is_the_fuzzy_one_in_the_order_of_the_rows():
    assert_allclose(graph_of(X), fuzzy_graph(X), atol=1e-4)


def test_a_copy_has_the_edges_of_its_first():
    graph = graph_of(np.vstack([X, X[[7]]]))
    assert_array_equal(graph, graph.T)
    assert_array_equal(graph[300, :300], graph[7, :300] + (np.arange(300) == 7))


@pytest.mark.parametrize("weight", [0, 0.5, 0.9])
def test_classes_weaken_the_edges_between_them(weight):
    y = np.where(np.arange(300) % 5 == 0, -1, CLASSES)
    distances = np.where(np.minimum.outer(y, y) < 0, 1, (y[:, None] != y) * 2.5 / (1 - weight))
    weights = graph_of(X) * np.exp(-distances)
    assert_allclose(graph_of(X, y, target_weight=weight), union(weights / weights.max(axis=1)[:, None]), atol=1e-6)


def test_every_spelling_of_classes_and_of_unknown():
    y = np.where(np.arange(300) % 5 == 0, -1, CLASSES)
    words = pd.Series(y).map({0: "a", 1: "b", 2: "c"})
    for given in (words, words.astype("category"), words.to_frame(), np.where(y < 0, np.nan, y), list(y)):
        assert_array_equal(graph_of(X, given), graph_of(X, y))


@pytest.mark.parametrize("weight", [0.5, 1])
def test_a_supervised_map_parts_classes_that_the_rows_do_not(weight):
    model = UMAP(target_weight=weight)
    assert lowdim.silhouette_score(model.fit_transform(X, CLASSES), CLASSES) > 0.2
    assert "with the help of y" in str(model.summary())
    assert np.isfinite(model.fit_transform(X, np.arange(300))).all()


def test_numbers_order_the_map():
    y = normal(300, seed=1)

    def roughness(**options):
        return np.abs(y[lowdim.knn_graph(UMAP(**options).fit_transform(X, y), 5).indices] - y[:, None]).mean()

    assert roughness(target_metric="l2") < 0.6 * roughness(target_metric=None)


def test_y_can_be_ignored():
    assert_array_equal(UMAP(n_epochs=9, target_metric=None).fit_transform(X, X), UMAP(n_epochs=9).fit_transform(X))
    with pytest.raises(ValueError, match="target_metric=None"):
        UMAP().fit(X, X)
