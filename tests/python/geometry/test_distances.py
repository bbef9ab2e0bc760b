from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial import distance

from lowdim import knn_graph, pairwise_distances, pdist
from support import METRICS, normal, reference, scipy_distances


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("metric", METRICS)
@given(st.integers(1, 130), st.integers(1, 40), st.integers(3, 300), st.booleans())
def test_equals_scipy(metric, form, rows, others, columns, whole):
    cells = 2 * normal(rows + others, columns)
    cells = (cells.round() if whole else cells) * (normal(rows + others, columns, seed=1) > 0)
    cells[:, :2] = [9, -9]
    X, Y = cells[:rows], cells[rows:]
    square = pairwise_distances(form(X), metric=metric)
    assert_allclose(square, scipy_distances(X, X, metric), rtol=1e-12, atol=1e-14)
    assert_array_equal(square, distance.squareform(pdist(form(X), metric)))
    assert_allclose(pairwise_distances(X, form(Y), metric), scipy_distances(X, Y, metric), rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("columns", [1, 50])
@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1.7e9, 1), (0, 1e-200), (0, 1e200)])
def test_near_pairs_and_far_offsets(form, columns, offset, unit):
    base = normal(40, columns)
    X = np.vstack([base, base + 1e-6 * normal(40, columns, seed=1), base]) + offset
    scale = 2.0 ** np.round(np.log2(unit))
    assert_allclose(pairwise_distances(form(X * scale)) / scale, distance.cdist(X, X), rtol=1e-12)


def test_a_huge_constant_column_beside_a_tiny_one():
    assert_allclose(pdist([[1e300, 0], [1e300, 1e-10]]), [1e-10], rtol=1e-15)


def test_cosine_rules():
    found = pairwise_distances([[0, 0], [0, 0], [1e-20, 1e-20], [1, 1], [-1, -1]], metric="cosine")
    assert_allclose(found[:, [0, 3]].T, [[0, 0, 1, 1, 1], [1, 1, 0, 0, 2]], atol=1e-15)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_ratios_of_zero_rows_and_of_extreme_cells(form):
    X = np.array([[0, 0], [0, 0], [1, 3], [3, 0]])
    for unit in (1, 5e-324, 1e-200, 1e200):
        assert_allclose(pdist(form(X * unit), "braycurtis"), [0, 1, 1, 1, 1, 5 / 7], rtol=1e-15)
        assert_allclose(pdist(form(X * unit), "canberra"), [0, 2, 1, 2, 1, 1.5], rtol=1e-15)
    assert_allclose(pdist(form([[1.5e308], [0.5e308]]), "canberra"), [0.5], rtol=1e-15)
    assert_allclose(pdist(form([[1.5e308], [0.5e308]]), "braycurtis"), [0.5], rtol=1e-15)
    with pytest.raises(ValueError, match="Rows 1 and 0 add up to zero"):
        pairwise_distances(form([[1, -2]]), form([[5, 5], [-1, 2]]), "braycurtis")


def test_every_metric_is_documented():
    assert [name for name in METRICS if f'"{name}"' not in pairwise_distances.__doc__] == []


def test_gower_equals_daisy():
    case = reference("gower")
    frame = pd.DataFrame(case["table"])
    frame["grade"] = pd.Categorical(frame["grade"], ["low", "middle", "high"], ordered=True)
    assert_allclose(pdist(frame, "gower"), case["distances"], atol=1e-14)
    assert_allclose(
        pairwise_distances(frame[:3], frame[3:], "gower"), distance.squareform(case["distances"])[:3, 3:], atol=1e-14
    )
    with pytest.raises(ValueError, match="in common"):
        pdist(pd.DataFrame({"a": [1, None], "b": [None, "x"]}), "gower")


def test_a_result_that_cannot_fit_is_refused_with_its_size():
    with pytest.raises(MemoryError, match=r"32,000\.0 GB"):
        pairwise_distances(np.zeros((2_000_000, 1)))


@pytest.mark.parametrize("columns", [50, 784, 5000, 200_000])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan", "cosine", "correlation"])
def test_the_promised_accuracy_holds_where_all_terms_are_alike(columns, form, metric):
    """Rounding errors then add up rather than cancel. Each row alternates two values, so the oracle is exact."""
    ends = np.array([[0.1, 0.7], [0.107, 0.63], [0.12, 0.58], [0.2, 0.5], [-0.9, -1.3], [-0.7, -1.7], [1 / 3, -0.3]])
    X = np.tile(ends, columns // 2)

    def exact(first, second):
        (a, b), (c, d) = ([Decimal(cell) for cell in row] for row in (first, second))
        squares = ((a - c) ** 2 + (b - d) ** 2) * columns / 2
        return {
            "euclidean": squares.sqrt(),
            "sqeuclidean": squares,
            "manhattan": (abs(a - c) + abs(b - d)) * columns / 2,
            "cosine": 1 - (a * c + b * d) / ((a * a + b * b) * (c * c + d * d)).sqrt(),
            "correlation": 2 * ((a > b) != (c > d)),
        }[metric]

    expected = np.array([[exact(first, second) for second in ends] for first in ends], float)
    close = {"rtol": 1e-12, "atol": 1e-24}
    assert_allclose(pairwise_distances(form(X), metric=metric), expected, **close)
    assert_allclose(knn_graph(form(X), 6, metric=metric).to_sparse().toarray(), expected, **close)


@pytest.mark.parametrize("other", [pd.Categorical(list("ab"), ordered=True), list("ab")], ids=["ordered", "text"])
def test_gower_keeps_the_order_of_categories_that_only_one_table_has_in_full(other):
    X, Y = pd.DataFrame({"grade": pd.Categorical(list("abcd"), ordered=True)}), pd.DataFrame({"grade": other})
    expected = np.abs(np.subtract.outer(range(4), range(2))) / 3
    assert_allclose(pairwise_distances(X, Y, "gower"), expected)
    assert_allclose(pairwise_distances(Y, X, "gower"), expected.T)


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (pd.Categorical(list("abc"), ordered=True), pd.Categorical(list("ab"), list("ba"), True), "'b' and 'a' in Y"),
        (pd.Categorical(list("abc"), ordered=True), ["z"], "'z' in Y"),
        ([1.0, 2.0], ["1"], "float64 in X"),
    ],
)
def test_gower_refuses_columns_that_share_no_scale(first, second, message):
    with pytest.raises(ValueError, match=message):
        pairwise_distances(pd.DataFrame({"grade": first}), pd.DataFrame({"grade": second}), "gower")
