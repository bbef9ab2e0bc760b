"""Generated inputs for every job in contract.py. A seed decides a case, and a fault raises an exception.

A fault is a crash, a NaN or a floating-point warning, a result that an independent computation contradicts, or an
error that the library did not word itself. guarantees/test_generated.py runs the first seeds. For a longer search:

    PYTHONPATH=tests/python python -m campaign 0 20000
"""

import faulthandler
import re
import sys
import traceback
import warnings
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.base import is_regressor
from sklearn.metrics import silhouette_samples

import lowdim
from contract import ESTIMATORS, JOBS, TABLE, call, groups, methods, numbers, outcome, parameters_of
from support import METRICS, scipy_distances

PACKAGE = str(Path(lowdim.__file__).parent)
BOTH, COUNTS = [False, True], [1, 2, 3, 5]
MAPS = {"metric": METRICS, "n_components": [1, 2, 3], "init": ["pca", "spectral", "random"]}
REGRESSIONS = {"n_components": ["cv", 1, 2], "scale": BOTH, "cv": [2, 3]}
SOLVERS = ["auto", "gram", "krylov", "direct"]
CORRELATIONS = {"correlation": ["pearson", "polychoric"], "missing": ["pairwise", "impute"]}
OPTIONS = {
    "KMeans": {
        "n_clusters": COUNTS,
        "algorithm": ["auto", "lloyd", "hartigan"],
        "init": ["k-means++", "random", "random-labels"],
        "metric": ["euclidean", "cosine"],
        "missing": ["error", "impute"],
        "scale": BOTH,
        "n_init": [1, 3],
    },
    "MiniBatchKMeans": {"n_clusters": COUNTS, "batch_size": [4, 1024], "max_iter": [2], "n_init": [1]},
    "PCA": {
        "n_components": [None, 1, 2, 0.9, "kaiser", "broken-stick", "bai-ng"],
        "missing": ["error", "impute"],
        "svd_solver": SOLVERS,
    }
    | dict.fromkeys(["center", "scale", "whiten"], BOTH),
    "TruncatedSVD": {"n_components": COUNTS, "algorithm": SOLVERS},
    "NearestNeighbors": {"n_neighbors": COUNTS, "metric": METRICS},
    "KNeighborsTransformer": {"n_neighbors": COUNTS, "metric": METRICS, "mode": ["distance", "connectivity"]},
    "TSNE": MAPS | {"perplexity": [0.5, 2, 30], "method": ["auto", "barnes_hut", "exact"]},
    "UMAP": MAPS | {"n_neighbors": [2, 3, 15], "min_dist": [0, 0.1, 1]},
    "HDBSCAN": {
        "metric": METRICS,
        "min_cluster_size": [2, 5],
        "min_samples": [1, 2, 4],
        "cluster_selection_method": ["eom", "leaf"],
        "allow_single_cluster": BOTH,
        "store_centers": [None, "both"],
    },
    "AgglomerativeClustering": {
        "metric": METRICS,
        "n_clusters": COUNTS,
        "linkage": ["ward", "average", "complete", "single"],
    },
    "Leiden": {"metric": METRICS, "n_neighbors": [2, 3, 15], "resolution": [0, 1, 50]},
    "describe_clusters": {"n_columns": [None, 1]},
    "GaussianMixture": {"n_components": COUNTS, "covariance_type": ["full", "tied", "diag", "spherical"]},
    "FactorAnalysis": {
        "n_components": [None, 1, 2],
        "rotation": [None, "varimax", "quartimax", "promax", "oblimin"],
        "scores": ["regression", "bartlett"],
    }
    | CORRELATIONS,
    "polychoric": {},
    "reliability": CORRELATIONS | {"reverse": ["auto", False]},
    "sampling_adequacy": CORRELATIONS,
    "choose_mixture": {"ks": [[1], [1, 2, 3]], "covariance_types": [["full", "diag"], ["tied", "spherical"]]},
    "forecast": {"horizon": [1, 2], "max_factors": COUNTS, "cumulative": BOTH, "remove_outliers": BOTH},
    "FastICA": {"n_components": [None, 1, 2], "fun": ["logcosh", "exp", "cube"], "max_iter": [20]},
    "KernelPCA": {
        "n_components": [None, 1, 3],
        "kernel": ["linear", "rbf", "poly", "sigmoid", "cosine"],
        "n_landmarks": [None, 5],
        "fit_inverse_transform": BOTH,
    },
    "ClassicalMDS": {"n_components": COUNTS, "metric": METRICS},
    "RandomProjection": {"n_components": COUNTS, "kind": ["gaussian", "sparse"]},
    "FAMD": {"n_components": [None, 1, 2], "missing": ["error", "impute"]},
    "Preparation": {"scale": BOTH, "missing": ["impute", "expected"]},
    "impute": {"residuals": BOTH},
    "PCR": REGRESSIONS,
    "PLS": REGRESSIONS,
    "choose_k": {"ks": [[1], [2], [2, 4]], "scale": BOTH, "metric": ["euclidean", "cosine"]},
    "choose_rank": {"scale": BOTH, "max_rank": [1, 2]},
    "bootstrap_pca": {
        "n_components": COUNTS,
        "scale": BOTH,
        "method": ["bracket", "percentile"],
        "block_length": [1, 2],
    },
    "cluster_stability": {"n_clusters": COUNTS, "scale": BOTH},
    "compare_regressions": {"scale": BOTH, "max_components": [1, 100]},
    "distance_concentration": {"metric": METRICS, "sample_size": [3, 5000]},
    "sensitivity": {"n_clusters": COUNTS, "n_components": COUNTS, "scale": BOTH},
    "check": {"of": ["PCA", "PCA", "KMeans", "UMAP", "Leiden"]},
    "intrinsic_dimension": {"method": ["mle", "twonn", "correlation"]},
    "kmeans_plusplus": {"n_clusters": COUNTS},
    "kmeans_steps": {"n_clusters": COUNTS, "scale": BOTH, "init": ["k-means++", "random", "random-labels"]},
    "truncated_svd": {"k": COUNTS, "center": BOTH, "solver": SOLVERS},
    "pairwise_distances": {"metric": METRICS},
    "pdist": {"metric": METRICS},
    "knn_graph": {"n_neighbors": COUNTS, "metric": METRICS, "method": ["auto", "exact", "approximate"]},
    "silhouette_samples": {"metric": METRICS},
    "silhouette_score": {"metric": METRICS, "sample_size": [None, 5]},
    "trustworthiness": {"metric": METRICS, "n_neighbors": COUNTS},
    "continuity": {"metric": METRICS, "n_neighbors": COUNTS},
    "embedding_quality": {"metric": METRICS, "n_neighbors": COUNTS, "sample_size": [None, 2]},
}
ODD_VALUES = [
    *(0, -1, 1, 2.5, 2.0, 1e-30, 1e30, np.nan, np.inf, 2**70, np.int8(3), np.uint8(20), np.float32(0.5), True, None),
    *("", "auto", "3", [], [2, 3], np.array([2, 3]), {"a": 1}, ["a"] * 30, [[1, 2], [3]], np.zeros(30)),
]
SPARSE_FORMATS = ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"]


def pick(random, options):
    return options[random.integers(len(options))]


@contextmanager
def refusals(naming="^(?!X (has missing cells|contains infinity|has values too large))"):
    """Let an error pass if the library raised it on purpose, and its message matches `naming`.

    No generated table has a bad cell that its job does not impute, so by default an error must not blame one.
    """
    try:
        yield
    except (ValueError, TypeError, MemoryError) as error:
        origin = traceback.extract_tb(error.__traceback__)[-1]
        is_in_core = re.search(r"core\.|index\.\w+\(run,", origin.line)
        deliberate = origin.line.startswith("raise") or (is_in_core and isinstance(error, ValueError))
        if not (origin.filename.startswith(PACKAGE) and deliberate and re.search(naming, str(error))):
            raise


def assert_finite(result, what):
    assert np.isfinite(numbers(result)).all(), f"{what} is not finite"


def use_fully(result, X):
    """Look at every number in a result, and call every method of a model."""
    assert_finite(result, "The result")
    if hasattr(result, "summary"):
        str(result.summary())
    for method in methods(result) if hasattr(result, "fit") else []:
        if method == "score" and is_regressor(result) and X.shape[0] == 1:
            continue  # R² is not defined, and scikit-learn warns of that.
        with refusals():
            rows = result.transform(X) if method == "inverse_transform" else X
            found = call(result, method, rows)
            # A missing cell has no residual.
            assert_finite(
                found.mask(pd.isna(np.asarray(X)), 0) if method == "residuals" and not sparse.issparse(X) else found,
                method,
            )


def random_table(random, columns=None):
    """Sizes lie on both sides of the widths of vectors and tiles."""
    shape = (
        pick(random, [1, 2, 3, 4, 6, 8, 9, 13, 17, 33, 65] * 3 + [257]),
        columns or pick(random, [1, 2, 3, 4, 5, 7, 9, 17] * 3 + [33]),
    )
    X = random.integers(0, 3, shape).astype(float) if random.random() < 0.3 else random.normal(size=shape)
    row, column = (random.integers(size) for size in shape)
    for flaw in random.choice(16, 3):
        match flaw:
            case 0:
                X[:, column] = pick(random, [0, 0.1])
            case 1:
                X[:, column] = X[:, 0] + X[:, -1]
            case 2:
                X[row:] = X[row]
            case 3:
                X[row] *= pick(random, [0, 1e6])
            case 4:
                X *= random.random(shape) < 0.3
            case 5:
                X[:, column] *= pick(random, [1e-8, 1e8])
            case 6:
                X += pick(random, [1e3, 1.7e9])
            case 7:
                X[::2] += 1e5
            case 8:
                # Indicators of categories of one size, whose singular values all tie.
                X = np.eye(shape[1])[np.arange(shape[0]) % shape[1]]
    dtype = pick(random, [np.float64] * 4 + [np.float32] * 3 + [np.int64, bool])
    unit = 10.0 ** random.integers(-20, 21) if np.dtype(dtype).kind == "f" and random.random() < 0.5 else 1
    return (X * min(unit, (1e18 if dtype is np.int64 else 1e30) / max(np.abs(X).max(), 1))).astype(dtype)


def random_options(random, job):
    return {key: pick(random, values) for key, values in OPTIONS.get(job.name, {}).items() if random.random() < 0.7}


def true_distances(X, metric):
    """SciPy's, or None where it has no rule or, as it does not centre, too few digits."""
    X = X / (np.abs(X).max() or 1) if metric in ("cosine", "correlation") else X
    if metric == "correlation" and (np.ptp(X, axis=1) <= 1e-6 * np.abs(X).max(axis=1)).any():
        return None
    distances = scipy_distances(X, X, metric)
    return distances if np.isfinite(distances).all() else None


def compare_with_oracle(name, result, X, options, precision):
    """`X` is dense float64."""
    metric, weights = options.get("metric", "euclidean"), options.get("sample_weight", np.ones(len(X)))
    distances, angular = true_distances(X, metric), metric in ("cosine", "correlation")
    centred = X - X[weights.argmax()]
    centred -= np.average(centred, axis=0, weights=weights)
    # No result can be better than the rounding of the input allows.
    rounding = precision * np.linalg.norm(X) * np.sqrt(weights.max())
    close = {"rtol": precision, "atol": 1e-9 if angular else 1e-37}
    if distances is None or options.get("scale"):
        return
    if name in ("pairwise_distances", "pdist"):
        assert_allclose(squareform(result) if name == "pdist" else result, distances, **close)
    elif name == "knn_graph" and result.exact:
        np.fill_diagonal(distances, np.inf)
        assert_allclose(result.distances, np.sort(distances)[:, : result.indices.shape[1]], **close)
        assert_allclose(result.distances, np.take_along_axis(distances, result.indices, axis=1), **close)
    elif name == "NearestNeighbors" and result.n_neighbors <= len(X):
        assert_allclose(result.kneighbors(X)[0], np.sort(distances)[:, : result.n_neighbors], **close)
    elif name == "AgglomerativeClustering" and result.linkage == "single":
        expected = hierarchy.linkage(squareform(distances, checks=False), "single")[:, 2]
        assert_allclose(result.distances_, expected, **close)
    elif name == "silhouette_samples" and not angular:
        assert_allclose(result, silhouette_samples(distances, groups(X), metric="precomputed"), atol=10 * precision)
    elif name in ("PCA", "TruncatedSVD", "truncated_svd"):
        found = result[1] if name == "truncated_svd" else result.singular_values_
        rows = centred if options.get("center", name != "TruncatedSVD") else X
        expected = np.linalg.svd(rows * np.sqrt(weights)[:, None], compute_uv=False)
        assert_allclose(found[: len(expected)], expected[: len(found)], atol=100 * rounding)
    elif name == "ClassicalMDS" and not angular:
        centring = np.eye(len(X)) - 1 / len(X)
        spectrum = np.linalg.eigvalsh(centring @ -np.square(distances) @ centring / 2)[::-1]
        slack = 1e-9 * np.abs(spectrum).max() + 100 * rounding * (np.sqrt(np.abs(spectrum).max()) + 100 * rounding)
        lengths = np.square(result.embedding_.astype(float)).sum(axis=0)
        assert_allclose(lengths, np.maximum(spectrum[: result.n_components], 0), rtol=10 * precision, atol=slack)
    elif name == "KMeans" and metric == "euclidean":
        within = weights @ np.square(X - result.cluster_centers_[result.labels_]).sum(axis=1)
        assert_allclose(np.sqrt(result.inertia_), np.sqrt(within), atol=rounding)
        assert_allclose(np.sqrt(result.total_ss_), np.sqrt(weights @ np.square(centred).sum(axis=1)), atol=rounding)
    elif name in ("PCR", "PLS"):
        assert np.square(result.predict(X) - outcome(X)).mean() <= outcome(X).var() * (1 + 1e-3)


def try_table(random):
    """A table with random flaws, in a random form, under options that are each valid."""
    job = pick(random, list(JOBS.values()))
    X, options = random_table(random), random_options(random, job)
    if "sample_weight" in parameters_of(job.name) and random.random() < 0.4:
        options["sample_weight"] = random.integers(0, 4, len(X)) * pick(random, [1, 1, 0.3, 1e6])
    imputes = job.imputes or options.get("missing") == "impute"
    if imputes and X.dtype.kind == "f" and random.random() < 0.7:
        X[random.random(X.shape) < 0.15] = np.nan
    # Results in squared units cannot be held in float32 over the whole of its range.
    if options.get("metric") == "sqeuclidean" or options.get("kernel") == "poly":
        X = X.astype(float)
    may_be_sparse = job.takes_sparse and not np.isnan(X).any()
    form = pick(random, ["array", "array", "frame", "dated", *["sparse"] * (2 * may_be_sparse)])
    if form == "sparse":
        given = sparse.coo_array(X).asformat(pick(random, SPARSE_FORMATS))
    elif form == "dated":
        given = pd.DataFrame(X, pd.to_datetime(random.integers(0, pick(random, [3, 999]), len(X)), unit="D"))
    else:
        given = pd.DataFrame(X).add_prefix("c") if form == "frame" else X
    yield f"{job.name} {job.arguments.get('fit', '')} on {form} {X.dtype} {X.shape} {options}"
    with refusals():
        result = job.result(given, **options)
        if job.name == "describe_clusters" and np.isnan(X).any():
            # A group may have no cell in a column, and so no mean.
            result = replace(result, table=result.table.dropna(subset="mean"))
        if job.name == "compare_regressions" and result.by_date and result.test_rows.nunique() == 1:
            # One scored date gives no lower limit.
            result = replace(result, table=result.table.assign(test_r2_lower=0.0))
        use_fully(result, given)
        if not np.isnan(X).any():
            compare_with_oracle(job.name, result, X.astype(float), options, 1e-6 if X.dtype == np.float32 else 1e-11)


def compare_sparse_with_dense(model, rows, largest):
    """In the methods whose results are continuous: rounding may break a tie either way."""
    continuous = ["predict"] if is_regressor(model) else ["transform", "row_cos2", "score_samples"]
    for method in continuous if not hasattr(model, "kneighbors") else []:
        if hasattr(model, method):
            results = (call(model, method, X) for X in (rows, rows.toarray()))
            found, expected = (numbers(result.toarray() if sparse.issparse(result) else result) for result in results)
            # Sparse rows are centred after the product, so their error follows the largest cell and not the result.
            reach = np.abs(numbers(call(model, method, largest * np.eye(rows.shape[1])))).max()
            assert_allclose(found, expected, atol=1e-5 * np.abs(expected).max() + 1e-13 * reach + 1e-9, err_msg=method)


def try_new_rows(random):
    """A model meets rows of another size, type and form than it was fitted to."""
    job, X = JOBS[pick(random, ESTIMATORS)], random_table(random)
    new, options = random_table(random, X.shape[1]).astype(float), random_options(random, job)
    if job.takes_sparse:
        X, new = (pick(random, [np.array, sparse.csr_array])(rows) for rows in (X, new))
    if options.get("metric") == "sqeuclidean":
        X = X.astype(float)
    yield f"{job.name} from {X.dtype} {X.shape} to {new.shape} {options}"
    with refusals():
        model = job.result(X, **options)
        use_fully(model, new)
        if job.takes_sparse and not job.chaotic:
            compare_sparse_with_dense(model, sparse.csr_array(new), max(abs(X.astype(float)).max(), np.abs(new).max()))


def try_distances(random):
    """Precomputed distances, which need not be those of any space."""
    job = JOBS[
        pick(
            random,
            [name for name in OPTIONS if OPTIONS[name].get("metric") is METRICS and "dist" not in name]
            + ["distance_concentration"],
        )
    ]
    X = random_table(random).astype(float)
    distances = scipy_distances(X, X, pick(random, ["euclidean", "chebyshev", "hamming"]))
    if random.random() < 0.3:
        distances *= squareform(random.integers(0, 3, len(X) * (len(X) - 1) // 2))
    given, options = pick(random, [np.array, np.array, sparse.csr_array])(distances), random_options(random, job)
    yield f"{job.name} on {type(given).__name__} {distances.shape} {options}"
    with refusals():
        use_fully(job.result(given, **options | {"metric": "precomputed"}), given)


def try_argument(random):
    """A good table and one odd argument, which an error must name."""
    job = pick(random, [job for job in JOBS.values() if parameters_of(job.name)])
    name, value = pick(random, parameters_of(job.name)), pick(random, ODD_VALUES)
    yield f"{job.name} with {name}={value!r}"
    with refusals(rf"\b{name}\b"):
        use_fully(job.result(TABLE[:30], **{name: value}), TABLE[:30])


def damaged(random, array):
    """A copy with one odd entry, or another length, shape or type."""
    array = array.copy()
    match random.integers(8):
        case 0:
            return array[:-1]
        case 1:
            return np.concatenate([array, array[-1:]])
        case 2:
            return pick(random, [array + 0.5, array[:0], array[None], array[::-1]])
        case 3:
            array = array.astype(np.result_type(array, np.int64))
            array.flat[random.integers(array.size)] += 2**32
        case _:
            array.flat[random.integers(array.size)] = pick(random, [-1, 0, 6, 30, 10**6, 2**31 - 1, -(2**31)])
    return array


def try_sparse(random):
    """A sparse matrix with one damaged part. Some damage leaves a valid matrix, so a result may follow."""
    job = pick(random, list(JOBS.values()))
    X = sparse.coo_array(TABLE[:30] * (TABLE[:30] > 0)).asformat(pick(random, ["csr", "csc", "coo", "bsr", "dia"]))
    part = pick(random, {"coo": ["row", "col"], "dia": ["offsets"]}.get(X.format, ["indices", "indptr"]) * 2 + ["data"])
    if part in ("row", "col"):
        X.coords = (damaged(random, X.row), X.col) if part == "row" else (X.row, damaged(random, X.col))
    else:
        setattr(X, part, damaged(random, getattr(X, part)))
    yield f"{job.name} on {X.format} with damaged {part}"
    with refusals("malformed" if job.takes_sparse else "TruncatedSVD"):
        use_fully(job.result(X), X)


def try_graph(random):
    """A graph of neighbours, made by hand and damaged, as lists or as a matrix."""
    X = np.round(TABLE[:30] * pick(random, [0.3, 256]))
    graph, job = lowdim.knn_graph(X, 15), JOBS[pick(random, ["TSNE", "UMAP"])]
    parts, options = [graph.indices, graph.distances], {"perplexity": 5} if job.name == "TSNE" else {}
    which = random.integers(2)
    parts[which] = damaged(random, parts[which])
    if random.random() < 0.2:
        parts[1] = parts[1] * pick(random, [0, 1e-300, 1e290, np.nan])
    graph = lowdim.NeighborGraph(*parts)
    if random.random() < 0.4:
        graph = sparse.csr_array(lowdim.knn_graph(X, 15).to_sparse())
        graph.indices, graph.data = parts[0].ravel(), parts[1].ravel()
    yield f"{job.name} on {type(graph).__name__} with damaged {['indices', 'distances'][which]}"
    with refusals("graph"):
        use_fully(job.result(X, graph=graph, **options), X)


FAMILIES = [try_table] * 6 + [try_argument] * 3 + [try_new_rows] * 2 + [try_distances, try_sparse, try_graph]


def run_case(seed):
    """Each family describes its case, then runs it."""
    random = np.random.default_rng(seed)
    family = pick(random, FAMILIES)
    with warnings.catch_warnings(action="ignore"):
        warnings.simplefilter("error", RuntimeWarning)
        description = ""
        try:
            for description in family(random):  # noqa: B007
                pass
        except Exception as error:
            error.add_note(f"Seed {seed}: {family.__name__}, {description}")
            raise


if __name__ == "__main__":
    faulthandler.enable()
    for seed in range(int(sys.argv[1]), int(sys.argv[2])):
        print(seed, end="\r", flush=True)
        faulthandler.dump_traceback_later(60, exit=True)
        try:
            run_case(seed)
        except Exception:
            traceback.print_exc()
