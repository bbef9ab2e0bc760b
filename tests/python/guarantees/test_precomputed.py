"""Every job that takes metric="precomputed" completes, accepts and refuses the same matrices."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import lowdim
from contract import JOBS, TABLE, takers_of
from support import normal, scipy_distances

pytestmark = [pytest.mark.any_build, pytest.mark.filterwarnings("ignore::lowdim.Notice")]

TAKERS = [name for name in takers_of("metric") if name not in ("pairwise_distances", "pdist", "KMeans", "choose_k")]
# A row's neighbours are well defined even if the way there is not as long as the way back.
DIRECTED = ["NearestNeighbors", "KNeighborsTransformer", "knn_graph"]
TAKERS_OF_GRAPHS = [*DIRECTED, "TSNE", "UMAP"]
every_taker = pytest.mark.parametrize("name", TAKERS)

DISTANCES = scipy_distances(TABLE, TABLE)
GRAPH = lowdim.knn_graph(TABLE, 90).to_sparse()
THIN_GRAPH = lowdim.knn_graph(TABLE, 20).to_sparse()
LOWER = np.tri(120, k=-1, dtype=bool)


def run(name, matrix):
    return JOBS[name](matrix, metric="precomputed")


@every_taker
@pytest.mark.parametrize(
    "triangle",
    [np.triu(DISTANCES), np.tril(DISTANCES), np.where(LOWER, DISTANCES, np.nan)],
    ids=["upper", "lower", "blank above"],
)
def test_a_triangle_is_completed(name, triangle):
    assert_array_equal(run(name, triangle), run(name, DISTANCES))


@pytest.mark.parametrize("name", TAKERS_OF_GRAPHS)
def test_a_sparse_triangle_is_completed(name):
    assert_array_equal(run(name, sparse.csr_array(np.triu(DISTANCES))), run(name, sparse.csr_array(DISTANCES)))


@every_taker
@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (np.exp(-DISTANCES), "diagonal.*similarities"),
        (np.triu(np.exp(-DISTANCES)), "diagonal.*similarities"),
        (np.corrcoef(TABLE), "Negative.*correlations"),
        (scipy_distances(TABLE, TABLE[::-1]), "diagonal"),
        (np.where(DISTANCES[0, 1] == DISTANCES, -0.01, DISTANCES), "Negative"),
        (np.where(DISTANCES[0, 1] == DISTANCES, np.nan, DISTANCES), "Give every distance"),
        (DISTANCES[:, :50], "square"),
        (np.triu(np.exp(-DISTANCES), 1), "similarities"),
        (np.where(DISTANCES[0, 1] == DISTANCES, 1e6, np.corrcoef(TABLE)), "Negative"),
        (GRAPH.sign(), "connectivities"),
        (THIN_GRAPH.sign() / 20, "connectivities"),
        (sparse.csr_array(THIN_GRAPH.sign().multiply(np.exp(-DISTANCES))), "similarities"),
        ((THIN_GRAPH.sign() + THIN_GRAPH.sign().T) / 2, "connectivities"),
        (GRAPH.sign() + sparse.eye(120), "diagonal"),
        (THIN_GRAPH.toarray(), "graph"),
        (THIN_GRAPH.maximum(THIN_GRAPH.T).toarray(), "graph"),
        (GRAPH.maximum(GRAPH.T).sign().toarray(), "connectivity"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_holds_no_distances_is_refused_with_the_cause(name, matrix, cause):
    if name == "Leiden" and sparse.issparse(matrix):
        pytest.skip("Its sparse matrix holds weights.")
    with pytest.raises(ValueError, match=cause):
        run(name, matrix)


@pytest.mark.parametrize("name", takers_of("graph"))
def test_connectivities_are_refused_as_a_ready_graph(name):
    with pytest.raises(ValueError, match="connectivities"):
        JOBS[name](TABLE, graph=GRAPH.sign())


@every_taker
def test_two_different_triangles(name):
    matrix = np.where(LOWER, DISTANCES, np.sqrt(DISTANCES))
    if name not in DIRECTED:
        with pytest.raises(ValueError, match="symmetric"):
            run(name, matrix)
    elif name != "knn_graph":
        found = JOBS[name].result(matrix, metric="precomputed").kneighbors()[1]
        assert_array_equal(found, np.argsort(matrix, axis=1)[:, 1:6])


@every_taker
@pytest.mark.parametrize("spread", [1, 0.03])
def test_rounding_below_zero_is_accepted(name, spread):
    rows = (1 + spread * normal(120, 384)).astype(np.float32)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    rounded = 1 - rows @ rows.T
    assert rounded.min() < 0
    found, expected = run(name, rounded), run(name, rounded * (1 - np.eye(120, dtype=np.float32)))
    if JOBS[name].chaotic:
        found, expected = (
            JOBS[name].result(matrix, metric="precomputed").embedding_ for matrix in (rounded, np.abs(rounded))
        )
    assert_allclose(found, expected, atol=1e-5)


@every_taker
@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
def test_many_copies_and_tied_distances_are_no_graph(name, metric):
    rows = np.eye(4)[np.maximum(np.arange(120) % 16 - 12, 0)]
    matrix = scipy_distances(rows, rows, metric)
    assert (matrix == 0).mean() > 0.5
    assert np.isfinite(run(name, matrix)).all()


def test_the_root_of_rounding_on_the_diagonal_is_accepted():
    rows = (1 + 0.15 * normal(120, 384)).astype(np.float32)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    angles = np.arccos(np.clip(rows @ rows.T, -1, 1))
    assert angles.diagonal().max() > 1e-4
    assert_allclose(run("silhouette_samples", angles), run("silhouette_samples", angles * (1 - np.eye(120))), atol=1e-6)


@pytest.mark.parametrize("metric", ["euclidean", "hamming", "jaccard"])
@pytest.mark.parametrize("shape", [(600, 5), (300, 400)])
def test_graphs_of_discrete_rows_are_distances(metric, shape):
    rows = normal(*shape) > (0 if shape[1] == 5 else 2.3)
    graph = lowdim.knn_graph(rows, 30, metric=metric)
    assert_array_equal(lowdim.knn_graph(graph.to_sparse(), 30, metric="precomputed").indices, graph.indices)


def test_radius_neighbours_read_the_same_way():
    found, expected = (
        lowdim.NearestNeighbors(metric="precomputed").fit(matrix).radius_neighbors_graph(matrix, 2.0).toarray()
        for matrix in (np.triu(DISTANCES) - 1e-9 * np.eye(120), DISTANCES)
    )
    assert_array_equal(found, DISTANCES <= 2)
    assert_array_equal(expected, DISTANCES <= 2)


@pytest.mark.parametrize(
    "name", ["AgglomerativeClustering", "HDBSCAN", "ClassicalMDS", "Leiden", "UMAP", "KMeans", "silhouette_score"]
)
def test_distances_passed_as_rows_get_a_notice(name):
    with pytest.warns(lowdim.Notice, match='metric="precomputed"'):
        JOBS[name].result(scipy_distances(TABLE, TABLE))
    with warnings.catch_warnings(action="error", category=lowdim.Notice):
        JOBS[name].result(np.abs(normal(60, 60)))
