import numpy as np
import pytest
import sklearn.manifold
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

from lowdim import PCA, continuity, embedding_quality, trustworthiness
from support import brute_neighbors, normal


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("count", [1, 12])
def test_equals_scikit_learn(metric, count):
    X = normal(500, 20)
    expected = sklearn.manifold.trustworthiness(X, X[:, :3], n_neighbors=count, metric=metric)
    assert trustworthiness(X, X[:, :3], n_neighbors=count, metric=metric) == pytest.approx(expected, abs=1e-14)
    expected = sklearn.manifold.trustworthiness(X[:, :3], X, n_neighbors=count)
    assert continuity(X, X[:, :3], n_neighbors=count) == pytest.approx(expected, abs=1e-14)


@pytest.mark.parametrize("columns", [6, 20])
def test_ties_do_not_count_against_a_perfect_map(columns):
    X = np.random.default_rng(0).integers(0, 3, (1500, columns))
    assert trustworthiness(X, X) == continuity(X, X) == 1


def test_the_table_and_its_sampling():
    X = normal(400, 6) * [5, 4, 1, 1, 1, 1]
    Y = X[:, 1:3]
    quality = embedding_quality(X, Y, n_neighbors=10)
    shared = (brute_neighbors(X, 10)[0][:, :, None] == brute_neighbors(Y, 10)[0][:, None]).sum() / 4000
    expected = [
        trustworthiness(X, Y, n_neighbors=10),
        continuity(X, Y, n_neighbors=10),
        shared,
        spearmanr(pdist(X), pdist(Y))[0],
    ]
    assert quality.table.loc["map"].tolist() == pytest.approx(expected)
    assert quality.table.loc["PCA", "trustworthiness"] == pytest.approx(
        trustworthiness(X, PCA(2).fit_transform(X), n_neighbors=10)
    )
    assert not quality.sampled

    sampled = embedding_quality(X, Y, n_neighbors=10, sample_size=50)
    assert sampled.rows.equals(quality.rows.loc[sampled.rows.index])
    assert "sample of 50" in repr(sampled)
