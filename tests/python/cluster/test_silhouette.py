import numpy as np
import pandas as pd
import pytest
import sklearn.metrics
from numpy.testing import assert_allclose
from scipy import sparse

from lowdim import Notice, silhouette_samples, silhouette_score
from support import blobs, normal, reference, scipy_distances, standardized


@pytest.mark.parametrize("case", reference("silhouette"), ids=lambda case: f"{case['file']}-{max(case['labels']) + 1}")
def test_equals_r(real, case):
    X = real(case["file"])
    assert_allclose(
        silhouette_samples(standardized(X) if case["scaled"] else X, case["labels"]), case["widths"], atol=1e-12
    )


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("clusters", [2, 9, 300])
def test_equals_scikit_learn(metric, clusters):
    X, labels = normal(700, 20), np.random.default_rng(0).integers(clusters, size=700).astype(str)
    expected = sklearn.metrics.silhouette_samples(X, labels, metric=metric)
    assert_allclose(silhouette_samples(X, labels, metric=metric), expected, atol=1e-12)
    assert_allclose(silhouette_samples(sparse.csr_array(X), labels, metric=metric), expected, atol=1e-12)
    assert silhouette_score(scipy_distances(X, X, metric), labels, metric="precomputed") == pytest.approx(
        expected.mean()
    )


def test_degenerate_labels():
    assert silhouette_score(np.ones((6, 2)), [0, 0, 0, 1, 1, 1]) == 0
    with pytest.raises(ValueError, match="Number of labels is 1"):
        silhouette_score(normal(6, 2), [0] * 6)


def test_noise_is_no_cluster():
    X, groups = blobs()
    labels = np.where(np.arange(300) % 7 == 0, -1, groups)
    expected = sklearn.metrics.silhouette_samples(X[labels >= 0], labels[labels >= 0])
    with pytest.warns(Notice, match="43 rows of noise"):
        widths, score = silhouette_samples(X, labels), silhouette_score(X, labels)
    assert np.isnan(widths[labels < 0]).all()
    assert_allclose(widths[labels >= 0], expected)
    assert score == pytest.approx(expected.mean())


def test_the_classes_minus_one_and_one_have_no_noise():
    X, signs = normal(50, 2), np.sign(normal(50, seed=1))
    assert silhouette_score(X, signs) == pytest.approx(sklearn.metrics.silhouette_score(X, signs))


def test_a_series_of_labels_is_matched_by_row_name():
    X, groups = blobs()
    shuffled = pd.Series(groups).sample(frac=1, random_state=0)
    assert silhouette_score(pd.DataFrame(X), shuffled) == pytest.approx(sklearn.metrics.silhouette_score(X, groups))
