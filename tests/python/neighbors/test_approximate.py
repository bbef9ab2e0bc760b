import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import lowdim
from lowdim import KNeighborsTransformer, NearestNeighbors, knn_graph
from support import normal

ROWS, NEW = 6000, 300
# Enough for 8-bit codes and, from 128 columns on, for signs.
MANY = 8600


def topics(rows, columns, seed=0):
    """Like embeddings: many groups, each with a few directions of its own."""
    random = np.random.default_rng(seed)
    topic, latent = random.integers(40, size=rows), random.normal(size=(rows, 8))
    axes = random.normal(size=(40, 8, columns)) / 3
    noise = random.normal(size=(rows, columns)) / 3
    return random.normal(size=(40, columns))[topic] * 0.6 + np.einsum("il,ilj->ij", latent, axes[topic]) + noise


def documents(rows):
    random = np.random.default_rng(0)
    words = np.hstack([random.zipf(1.3, (rows, 15)) % 3000, random.zipf(1.3, (rows, 15)) % 3000])
    words[:, 15:] = (words[:, 15:] + 50 * random.integers(60, size=(rows, 1))) % 3000
    counts = sparse.csr_array((np.ones(words.size), (np.repeat(np.arange(rows), 30), words.ravel())))
    return (counts.sign() * np.log(1 + rows / (1 + counts.sign().sum(axis=0)))).tocsr()


def split(rows):
    return rows[NEW:], rows[:NEW]


def with_copies():
    items, queries = split(topics(ROWS, 48))
    items[::2] = items[np.random.default_rng(0).zipf(1.3, len(items[::2])) % 500]
    return items, queries


def with_near_copies(noise):
    """As when a text is embedded in several batches. Some of the groups are among other rows' neighbours."""
    rows = topics(ROWS, 48)
    rows[::3] = rows[np.random.default_rng(0).zipf(1.3, len(rows[::3])) % 40 * 3 + 1]
    return rows * (1 + noise * normal(*rows.shape))


KINDS = {
    "topics": (lambda: split(topics(MANY, 130).astype(np.float32)), "cosine"),
    "noise": (lambda: split(normal(ROWS, 24)), "euclidean"),
    "heavy tails": (lambda: split(np.random.default_rng(0).standard_t(1.5, (ROWS, 30))), "euclidean"),
    "copies": (with_copies, "euclidean"),
    "strangers": (lambda: (topics(ROWS, 48), topics(NEW, 48, seed=1)), "euclidean"),
    "offset and tiny": (lambda: split((topics(ROWS, 48) + 1.7e9) * 1e-20), "euclidean"),
    "products": (lambda: split(topics(MANY, 130) * np.exp(normal(MANY, 1) / 2)), "inner_product"),
    "documents": (lambda: split(documents(ROWS)), "cosine"),
    "documents, Euclidean": (lambda: split(documents(ROWS)), "euclidean"),
}


def all_distances(queries, items, metric):
    queries, items = ((rows.toarray() if sparse.issparse(rows) else rows).astype(float) for rows in (queries, items))
    if metric == "inner_product":
        return -queries @ items.T
    if items.shape[1] < 1000:
        return cdist(queries, items, metric)
    products, lengths = queries @ items.T, [np.square(rows).sum(axis=1) for rows in (queries, items)]
    if metric == "cosine":
        return 1 - products / np.sqrt(np.outer(*lengths))
    return np.sqrt(np.maximum(np.add.outer(*lengths) - 2 * products, 0))


def true_recall(distances, indices, reported):
    """Also checks that the distances reported are those of the rows named, in order."""
    found = np.take_along_axis(distances, indices, 1)
    assert_allclose(reported, found, rtol=1e-5, atol=1e-6 * np.abs(found).max())
    assert (np.diff(reported) >= 0).all()
    assert (np.diff(np.sort(indices)) > 0).all()
    last = np.sort(distances)[:, indices.shape[1] - 1, None]
    return (found <= last + 1e-9 * np.abs(last)).mean()


@pytest.mark.parametrize("kind", KINDS)
def test_graphs_and_queries_reach_their_recall(kind):
    make, metric = KINDS[kind]
    items, queries = make()
    among_items, from_queries = all_distances(items[:NEW], items, metric), all_distances(queries, items, metric)
    np.fill_diagonal(among_items, np.inf)
    for goal in (0.85, 0.99):
        graph = knn_graph(items, 10, metric=metric, method="approximate", recall=goal)
        assert graph.recall >= goal
        assert not graph.exact or goal == 0.99
        recall = true_recall(among_items, graph.indices[:NEW], graph.distances[:NEW])
        assert recall >= goal - 0.01
        assert recall == pytest.approx(graph.recall, abs=0.005 + (1 - goal) / 4)

        index = NearestNeighbors(10, metric=metric, recall=goal).fit(items)
        assert index.recall_ >= goal
        assert true_recall(from_queries, *index.kneighbors(queries)[::-1]) >= goal - 0.01


def far_apart():
    """A code for a missing value sets a group of rows far from the others."""
    rows = topics(18_000, 20)
    rows[::2, 3] = -99_999
    return rows


KNOTS = {
    "near copies": (lambda: with_near_copies(1e-7).astype(np.float32), "euclidean"),
    "copies in float16": (lambda: with_near_copies(5e-4), "cosine"),
    "copies in float64": (lambda: with_near_copies(1e-13), "euclidean"),
    "far apart": (far_apart, "euclidean"),
}


@pytest.mark.parametrize("kind", KNOTS)
def test_rows_too_close_for_any_code_get_their_neighbours_without_a_full_search(kind):
    make, metric = KNOTS[kind]
    rows = make()
    distances = all_distances(rows[:NEW], rows, metric)
    np.fill_diagonal(distances, np.inf)
    graph = knn_graph(rows, 10, metric=metric, method="approximate", n_jobs=3)
    assert not graph.exact
    assert true_recall(distances, graph.indices[:NEW], graph.distances[:NEW]) >= 0.985
    assert_array_equal(knn_graph(rows, 10, metric=metric, method="approximate", n_jobs=1).indices, graph.indices)
    exact = knn_graph(rows, 10, metric=metric, method="exact")
    assert true_recall(distances, exact.indices[:NEW], exact.distances[:NEW]) == 1


@pytest.mark.parametrize("kind", ["topics", "copies", "products", "documents"])
def test_an_approximate_answer_depends_on_neither_batch_nor_threads_nor_saving(kind, tmp_path):
    make, metric = KINDS[kind]
    items, queries = make()
    index = NearestNeighbors(8, metric=metric, recall=0.7, n_jobs=3).fit(items)
    expected = index.kneighbors(queries)[1]
    assert (expected != NearestNeighbors(8, metric=metric).fit(items).kneighbors(queries)[1]).any()
    assert_array_equal([index.kneighbors(queries[[row]])[1][0] for row in range(60)], expected[:60])
    lowdim.save(index, tmp_path / "index.lowdim")
    for copy in (lowdim.load(tmp_path / "index.lowdim"), pickle.loads(pickle.dumps(index))):
        assert_array_equal(copy.set_params(n_jobs=1).kneighbors(queries)[1], expected)
        assert copy.recall_ == index.recall_
    one, three = (knn_graph(items, 8, metric=metric, method="approximate", recall=0.8, n_jobs=jobs) for jobs in (1, 3))
    assert_array_equal(one.indices, three.indices)


@pytest.mark.parametrize("size", [1e6, 1e25, 1e150])
def test_wild_rows_are_found_and_spoil_no_others(size):
    items, queries = split(topics(MANY, 130))
    items[:3] *= size
    queries[0] = items[1]
    distances = all_distances(queries, items, "euclidean")
    found = NearestNeighbors(10, recall=0.95).fit(items).kneighbors(queries)
    assert found[1][0, 0] == 1
    assert true_recall(distances[1:], found[1][1:], found[0][1:]) >= 0.94
    graph, distances = knn_graph(items, 10, method="approximate"), all_distances(items[:NEW], items, "euclidean")
    np.fill_diagonal(distances, np.inf)
    assert true_recall(distances[3:], graph.indices[3:NEW], graph.distances[3:NEW]) >= 0.98


def test_copies_point_to_the_first_of_them_however_many_they_are():
    X = topics(ROWS, 30)
    X[1::2] = X[1]
    graph = knn_graph(X, 10, method="approximate")
    assert not graph.exact
    assert (graph.indices[23::2] == np.arange(1, 21, 2)).all()


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("empty", [[3], [0, 1, 5, 7, 8, 29], range(2, 30), range(30)])
def test_rows_without_a_direction_are_put_back(form, empty):
    X, queries = normal(30, 3), normal(8, 3, seed=1)
    X[list(empty)], queries[[0, 4, 5]] = 0, 0

    def lists(rows, own_rows):
        distances = np.nan_to_num(cdist(rows, X, "cosine"), nan=1)
        distances[np.ix_(~rows.any(axis=1), ~X.any(axis=1))] = 0
        distances[np.diag_indices(len(rows))] += np.inf if own_rows else 0
        return np.sort(distances)[:, :14], np.argsort(distances, kind="stable")[:, :14]

    index = NearestNeighbors(14, metric="cosine").fit(form(X))
    for rows, own_rows in ((queries, False), (queries[:1], False), (X, True)):
        (distances, indices), expected = index.kneighbors(None if own_rows else form(rows)), lists(rows, own_rows)
        assert_allclose(distances, expected[0], atol=1e-12)
        assert_array_equal(indices, expected[1])


def test_an_empty_document_does_not_rule_out_the_approximate_search():
    X = sparse.vstack([documents(ROWS), sparse.csr_array((1, 3000))])
    assert not knn_graph(X, 5, metric="cosine", method="approximate", recall=0.8).exact


@pytest.mark.parametrize("form", [np.array, np.float32, sparse.csr_array])
@pytest.mark.parametrize("scale", [1, 2.0**-50])
def test_inner_products_are_exact_with_ties_to_the_lower_index(form, scale):
    X, queries = (np.round(2 * normal(rows, 40, seed=rows)) * scale for rows in (3000, 50))
    X[7] = queries[3] = 0
    distances, indices = NearestNeighbors(9, metric="inner_product").fit(form(X)).kneighbors(form(queries))
    assert_array_equal(indices, np.argsort(-queries @ X.T, kind="stable")[:, :9])
    assert_array_equal(distances, np.sort(-queries @ X.T)[:, :9])
    own = -X[:200] @ X.T
    np.fill_diagonal(own, np.inf)
    assert_array_equal(
        knn_graph(form(X), 4, metric="inner_product").indices[:200], np.argsort(own, kind="stable")[:, :4]
    )


def test_the_length_of_a_query_only_scales_its_inner_products():
    items, queries = KINDS["products"][0]()
    index = NearestNeighbors(10, metric="inner_product", recall=0.9).fit(items)
    distances, indices = index.kneighbors(queries)
    for scale in (2.0**-40, 2.0**40):
        assert_array_equal(index.kneighbors(queries * scale), (distances * scale, indices))
    items[:NEW] *= 1e-10
    graph, distances = knn_graph(items, 10, metric="inner_product", method="approximate"), -items[:NEW] @ items.T
    np.fill_diagonal(distances, np.inf)
    assert true_recall(distances, graph.indices[:NEW], graph.distances[:NEW]) >= 0.98


def test_an_inner_product_is_refused_where_a_distance_is_needed():
    X = normal(50, 4)
    with pytest.raises(ValueError, match="no radius"):
        NearestNeighbors(metric="inner_product").fit(X).radius_neighbors(X)
    with pytest.raises(ValueError, match="metric must be"):
        lowdim.UMAP(metric="inner_product").fit(X)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation", "inner_product", "manhattan", "jaccard"])
def test_float16_gives_the_result_of_its_float32_copy(metric):
    X = (topics(2000, 37) * np.logspace(-7, 3, 37)).astype(np.float16)
    for method in ("exact", "approximate"):
        found, expected = (knn_graph(rows, 6, metric=metric, method=method) for rows in (X, X.astype(np.float32)))
        assert found.distances.dtype == np.float32
        assert_array_equal(found.indices, expected.indices)
        assert_array_equal(found.distances, expected.distances)
    graph, expected = (KNeighborsTransformer(metric=metric).fit_transform(rows) for rows in (X, X.astype(np.float32)))
    assert (graph != expected).nnz == 0


def test_float16_is_neither_widened_nor_trusted(tmp_path):
    X = normal(4000, 256).astype(np.float16)
    tracemalloc.start()
    index = NearestNeighbors(recall=0.9).fit(X)
    knn_graph(X, 2, metric="cosine")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * X.nbytes
    lowdim.save(index, tmp_path / "index.lowdim")
    assert (tmp_path / "index.lowdim").stat().st_size < 1.1 * X.nbytes
    assert_array_equal(lowdim.load(tmp_path / "index.lowdim").kneighbors(X[:9])[1], index.kneighbors(X[:9])[1])
    for fault, message in ((np.inf, "infinity in column 5"), (np.nan, "NaN\\) in column 5")):
        X[77, 5] = fault
        with pytest.raises(ValueError, match=message):
            knn_graph(X)


@pytest.mark.parametrize("method", [lowdim.UMAP(n_epochs=30), lowdim.TSNE(perplexity=5, max_iter=250)], ids=str)
def test_a_map_on_approximate_neighbours_places_rows_by_the_kept_index(method):
    X = topics(3000, 30)
    model = method.fit(X[NEW:], graph=knn_graph(X[NEW:], 15, method="approximate"))
    assert "searched to a recall of 0.97" in str(model.summary())
    assert_array_equal(model.transform(X[NEW:]), model.embedding_)
    placed = model.transform(X[:NEW])
    assert_array_equal(model.transform(X[7:8]), placed[7:8])
    nearest = cdist(X[:NEW], X[NEW:]).argmin(axis=1)
    assert np.median(np.linalg.norm(placed - model.embedding_[nearest], axis=1)) < 0.1 * model.embedding_.std()


def test_inner_products_reach_the_recall_on_queries_unlike_the_rows():
    random = np.random.default_rng(0)
    X = random.normal(3, 1, (10_000, 32)) * random.lognormal(0, 0.3, (10_000, 1))
    index = NearestNeighbors(10, metric="inner_product", recall=0.95).fit(X)
    for queries in (random.normal(size=(500, 32)), np.vstack([np.eye(32), -np.eye(32)]), X[:500] - X[500:1000]):
        products = queries @ X.T
        threshold = np.partition(products, -10)[:, -10, None]
        recall = (np.take_along_axis(products, index.kneighbors(queries)[1], axis=1) >= threshold).mean()
        assert recall >= max(0.95, index.recall_) - 0.015
