"""Each class has its counterpart's arguments, attributes and methods, or refuses them by name."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster, cross_decomposition, decomposition, manifold, mixture, neighbors, random_projection
from sklearn.metrics import adjusted_rand_score

import lowdim
from contract import TABLE, fitted, outcome, parameters
from support import ROOT, blobs, normal

pytestmark = [
    pytest.mark.any_build,
    pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning"),
]

PEERS = [
    *(
        (name, getattr(package, name))
        for package in (cluster, decomposition, manifold, mixture, neighbors)
        for name in package.__all__
        if name in lowdim.__all__
    ),
    ("PLS", cross_decomposition.PLSRegression),
    ("RandomProjection", random_projection.GaussianRandomProjection),
    ("RandomProjection", random_projection.SparseRandomProjection),
]
CLASSES = [(name, peer) for name, peer in PEERS if inspect.isclass(peer)]
X = normal(200, 6) @ normal(6, 6, seed=1)
MANUAL = (ROOT / "docs" / "equivalents.md").read_text()


def takes(function, argument):
    return argument in parameters(function) or inspect.getfullargspec(inspect.unwrap(function)).varkw


def lacking(name, peer, model):
    ours = fitted(name, TABLE, **({"densmap": True} if name == "UMAP" else {}))
    public = {member for member in dir(model) if not member.startswith("_")} - set(parameters(peer))
    missing = set(parameters(peer)) - set(parameters(type(ours))) | (public - set(object.__dir__(ours)))
    # Those are generated from the methods' arguments, or belong to a private base class.
    internal = {"set_transform_request", "set_predict_request", "param", "mode", "algorithm", "deflation_mode"}
    return missing - set(ours._refused) - (internal if name == "PLS" else set())


@pytest.mark.parametrize(("name", "peer"), CLASSES)
def test_nothing_of_scikit_learns_is_lacking(name, peer):
    model = peer(**({"n_components": 2} if "n_components" in parameters(peer) else {})).fit(TABLE, outcome(TABLE))
    assert lacking(name, peer, model) == set()


@pytest.mark.parametrize(("name", "peer"), PEERS)
def test_functions_and_methods_take_scikit_learns_arguments(name, peer):
    ours = getattr(lowdim, name)
    shared = [method for method, _ in inspect.getmembers(peer, inspect.isfunction) if not method.startswith("_")]
    pairs = [(getattr(peer, method), getattr(ours, method)) for method in shared if hasattr(ours, method)]
    missing = [
        (theirs.__name__, argument)
        for theirs, own in pairs or [(peer, ours)]
        for argument in parameters(theirs)
        if not takes(own, argument) and f"`{theirs.__name__}({argument}=)`" not in MANUAL
    ]
    assert missing == []


@pytest.mark.needs_numba
def test_nothing_of_umap_learns_is_lacking():
    """Its class stands in for a fit, which would first compile for a minute."""
    peer = pytest.importorskip("umap").UMAP
    assert lacking("UMAP", peer, peer) == set()


@pytest.mark.parametrize("name", sorted({"UMAP", *dict(CLASSES)}))
def test_the_manual_lists_all_tuning_and_refusals(name):
    kind = getattr(lowdim, name)
    assert [member for member in (*kind._tuning, *kind._refused) if f"`{member}`" not in MANUAL] == []


def test_a_refusal_names_the_way_out_and_a_default_passes():
    assert "output_metric" not in lowdim.UMAP(output_metric="euclidean").get_params()
    with pytest.raises(TypeError, match=r"output_metric.*Use umap-learn"):
        lowdim.UMAP().set_params(output_metric="haversine")
    with pytest.raises(AttributeError, match="transform places new rows"):
        lowdim.UMAP().update(X)


def test_verbose_prints(capsys):
    lowdim.KMeans(3).fit(X)
    assert capsys.readouterr().out == ""
    lowdim.KMeans(3, verbose=1).fit(X)
    assert "[KMeans] Done in" in capsys.readouterr().out


@pytest.mark.parametrize("linkage", ["ward", "single"])
@pytest.mark.parametrize("rows", [X, blobs(90)[0]], ids=["connected", "in parts"])
def test_connectivity(linkage, rows):
    """Average and complete linkage differ by design: see cluster/test_agglomerative.py."""
    options = {"connectivity": neighbors.kneighbors_graph(rows, 5), "linkage": linkage, "compute_distances": True}
    ours, theirs = (package.AgglomerativeClustering(6, **options).fit(rows) for package in (lowdim, cluster))
    assert_allclose(np.sort(ours.distances_), np.sort(theirs.distances_), rtol=1e-9)
    assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1


@pytest.mark.parametrize("rank", [1, 3, 6])
def test_minkas_rank_and_the_precision(rank):
    rows = normal(300, rank, seed=rank) @ normal(rank, 12) + normal(300, 12, seed=9) / 3
    ours, theirs = (package.PCA("mle").fit(rows) for package in (lowdim, decomposition))
    assert ours.n_components_ == theirs.n_components_ == rank
    assert_allclose(ours.get_precision(), theirs.get_precision(), atol=1e-9)


def test_factor_analysis_has_the_likelihood_and_precision_of_scikit_learn():
    rows = normal(400, 2) @ normal(2, 8, seed=1) + normal(400, 8, seed=2)
    ours, theirs = lowdim.FactorAnalysis(2).fit(rows), decomposition.FactorAnalysis(2, tol=1e-9).fit(rows)
    assert ours.loglike_[-1] == pytest.approx(theirs.loglike_[-1], rel=1e-5)
    assert_allclose(ours.get_precision(), theirs.get_precision(), atol=5e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "deflation"},
        {"fun_args": {"alpha": 1.5}, "w_init": np.eye(3)},
        {"fun": lambda x, power: (x**power, (power * x ** (power - 1)).mean(axis=-1)), "fun_args": {"power": 3}},
    ],
)
def test_ica_finds_the_sources(options):
    sources = np.random.default_rng(0).uniform(size=(3000, 3))
    rows = sources @ normal(3, 3)
    model = lowdim.FastICA(**options).fit(rows)
    assert np.abs(np.corrcoef(model.transform(rows).T, sources.T)[:3, 3:]).max(axis=0).min() > 0.99
    assert_allclose(np.cov(model.whitening_ @ (rows - model.mean_).T), np.eye(3), atol=1e-9)


def test_pls_has_the_scores_of_scikit_learn():
    y = X @ np.arange(6) + normal(200, seed=5)
    ours, theirs = lowdim.PLS(3).fit(X, y), cross_decomposition.PLSRegression(3).fit(X, y)
    assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-9)
    for name in ("x_weights_", "x_loadings_", "x_rotations_", "y_loadings_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)


def test_a_callable_kernel():
    ours = lowdim.KernelPCA(3, kernel=lambda x, y, shift: (x @ y + shift) ** 2, kernel_params={"shift": 1}).fit(X[:50])
    theirs = decomposition.KernelPCA(3, kernel="poly", degree=2, gamma=1).fit(X[:50])
    assert_allclose(np.abs(ours.transform(X[50:60])), np.abs(theirs.transform(X[50:60])), atol=1e-8)


def test_a_random_projection_has_a_way_back_and_a_sparse_output():
    model = lowdim.RandomProjection(4, kind="sparse", dense_output=False).fit(X)
    assert sparse.issparse(model.transform(sparse.csr_array(X)))
    assert_allclose(model.transform(model.inverse_transform(model.transform(X))), model.transform(X), atol=1e-9)


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag", "spherical"])
def test_warm_steps_of_a_mixture_climb_to_the_top(covariance_type):
    rows, options = blobs()[0] / 3 + normal(300, 5, seed=1), {"covariance_type": covariance_type}
    model = lowdim.GaussianMixture(3, max_iter=1, warm_start=True, **options).fit(rows)
    bounds = [model.lower_bound_]
    while not model.converged_ and len(bounds) < 500:
        bounds.append(model.fit(rows).lower_bound_)
    assert model.converged_
    assert np.diff(bounds).min() > -1e-9
    assert bounds[-1] == pytest.approx(lowdim.GaussianMixture(3, **options).fit(rows).lower_bound_, abs=1e-4)
    theirs = mixture.GaussianMixture(3, **options)
    theirs.weights_, theirs.means_, theirs.precisions_cholesky_ = (
        model.weights_,
        model.means_,
        model.precisions_cholesky_,
    )
    assert_allclose(theirs.score_samples(rows), model.score_samples(rows))


def test_a_mixture_without_steps_keeps_its_start():
    model = lowdim.GaussianMixture(2, max_iter=0, means_init=X[:2]).fit(X)
    assert_allclose(model.means_, X[:2])
    assert model.lower_bound_ == pytest.approx(model.score(X))


@pytest.mark.parametrize("radius", [np.inf, np.linspace(1, 6, 9)])
def test_an_infinite_radius_and_one_for_each_row(radius):
    ours = lowdim.NearestNeighbors().fit(X[9:]).radius_neighbors(X[:9], radius)[1]
    theirs = neighbors.NearestNeighbors(algorithm="kd_tree").fit(X[9:]).radius_neighbors(X[:9], radius, True, True)[1]
    for found, wanted in zip(ours, theirs, strict=True):
        assert_array_equal(found, wanted)


def test_densmap_keeps_the_sizes_that_umap_evens_out():
    groups = np.arange(900) % 3
    rows = normal(900, 8) * np.array([0.3, 1, 3])[groups, None] + 40 * np.eye(3, 8)[groups]
    agreement = {}
    for densmap in (False, True):
        model = lowdim.UMAP(densmap=densmap, output_dens=True)
        points, in_data, in_map = model.fit_transform(rows)
        agreement[densmap] = np.corrcoef(in_data, in_map)[0, 1]
    assert agreement[False] < 0.5 < 0.85 < agreement[True]
    assert np.diff([points[groups == group].std(axis=0).mean() for group in range(3)]).min() > 0


def test_precomputed_knn_is_the_graph_in_umap_learns_form():
    distances, indices = neighbors.NearestNeighbors(n_neighbors=15).fit(X).kneighbors(X)
    given = lowdim.UMAP(precomputed_knn=(indices, distances)).fit(X)
    assert_allclose(given.graph_.toarray(), lowdim.UMAP().fit(X).graph_.toarray(), atol=1e-5)


def test_umap_goes_back_to_rows_like_those_mapped():
    rows, _ = blobs()
    model = lowdim.UMAP().fit(rows)
    assert np.square(model.inverse_transform(model.embedding_ + 0.01) - rows).mean() < 1


def test_a_new_row_beyond_the_disconnection_distance_has_no_place():
    model = lowdim.UMAP(disconnection_distance=9).fit(X)
    with pytest.warns(lowdim.Notice, match="disconnection_distance"):
        points = model.transform(X[:2] + np.array([[0.1], [100]]))
    assert np.isnan(points).tolist() == [[False, False], [True, True]]
    assert np.isnan(model.transform(X[:1] + 100)).all()
