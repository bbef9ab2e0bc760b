"""No argument is ignored: changed alone, each changes the result, or is tuning that cannot. Nonsense is refused."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GroupKFold

import lowdim
from contract import ESTIMATORS, JOBS, TABLE, call, groups, methods, numbers, parameters_of, some_map
from support import normal

pytestmark = [
    pytest.mark.any_build,
    pytest.mark.filterwarnings("ignore::lowdim.Notice", "ignore::sklearn.exceptions.ConvergenceWarning"),
]

# Without structure, so that starts and stopping rules matter.
NOISE = normal(120, 6) * np.linspace(1, 2, 6) + 1
GAPS = np.where(np.arange(720).reshape(120, 6) == 7, np.nan, NOISE)
# A table whose rank is in doubt, and one whose factors have several optima.
BORDERLINE, RUGGED = normal(30, 6, seed=3) + 1.5 * normal(30, 2, seed=1003) @ normal(2, 6), normal(140, 20, seed=20)
MANY = normal(5200, 12)

# By argument, or by job and argument: another value, then the settings under which the argument applies.
OTHER = {
    "Y": [some_map(TABLE) ** 3],
    "X_embedded": [some_map(TABLE) ** 3],
    "algorithm": ["lloyd", {"n_init": 1, "n_clusters": 9}],
    "alpha": [5.0, {"fit_inverse_transform": True}],
    "angle": [0.9, {"method": "barnes_hut"}],
    "batch_size": [16],
    "block_length": [3],
    "categorical": [[0], {"X": NOISE.round()}],
    "center": [False],
    "coef0": [2, {"kernel": "poly"}],
    "compute_labels": [False],
    "covariance_type": ["diag"],
    "cv": [3],
    "degree": [2, {"kernel": "poly"}],
    "density": [0.9, {"kind": "sparse"}],
    "early_exaggeration": [4],
    "eps": [0.99, {"n_components": "auto", "eps": 0.9, "X": normal(5, 99)}],
    "exaggeration": [2],
    "fit_inverse_transform": [True],
    "fun": ["cube"],
    "gamma": [0.5, {"kernel": "rbf"}],
    "graph": [lowdim.knn_graph(TABLE, 100)],
    "groups": [np.arange(120) // 30, {"cv": GroupKFold(2), "groups": groups(TABLE)}],
    "init": ["random", {"random_state": 1}],
    "k": [2],
    "kernel": ["rbf"],
    "kind": ["sparse"],
    "ks": [[2]],
    "labels": [np.arange(120) % 2],
    "learning_rate": [0.3],
    "level": [0.5],
    "log": [[0], {"X": np.exp(NOISE)}],
    "max_components": [1],
    "max_iter": [1],
    "max_no_improvement": [1, {"batch_size": 16}],
    "max_rank": [2],
    "means_init": [NOISE[:3]],
    "metric": ["cosine"],
    "min_dist": [0.5],
    "missing": ["impute", {"X": GAPS}],
    "mode": ["connectivity"],
    "n_clusters": [6],
    "n_components": [1],
    "n_epochs": [30],
    "n_init": [1],
    "n_landmarks": [4],
    "n_local_trials": [1],
    "n_neighbors": [7],
    "n_permutations": [30],
    "n_resamples": [21],
    "negative_sample_rate": [10],
    "p": [1],
    "perplexity": [9],
    "precisions_init": [np.tile(np.eye(6), (3, 1, 1))],
    "preparation": [lowdim.Preparation(log=[0]), {"X": np.exp(NOISE)}],
    "outcome": ["numeric", {"y": np.arange(120) % 2}],
    "repeats": [2],
    "radius": [3.0],
    "random_state": [5],
    "recall": [0.6, {"X": MANY}],
    "reg_covar": [0.1],
    "repulsion_strength": [2],
    "residuals": [True, {"X": GAPS}],
    "rotation": ["varimax"],
    "sample_size": [50],
    "sample_weight": [1.0 + 9 * groups(TABLE)],
    "scale": [True],
    "scores": ["bartlett"],
    "share": [0.3],
    "spread": [2],
    "test_size": [0.4],
    "tol": [0.5],
    "weights_init": [[0.1, 0.1, 0.8]],
    "whiten": [True],
    "y": [np.cos(np.arange(120))],
    "allow_single_cluster": [True, {"min_cluster_size": 40}],
    "cluster_selection_epsilon": [99.0, {"min_cluster_size": 2, "min_samples": 1, "cluster_selection_method": "leaf"}],
    "cluster_selection_method": ["leaf", {"X": MANY[:900, :2]}],
    "distance_threshold": [5.0, {"n_clusters": None, "distance_threshold": 9.0}],
    "linkage": ["average"],
    "max_cluster_size": [3, {"min_cluster_size": 2, "min_samples": 1}],
    "min_cluster_size": [3],
    "min_samples": [2],
    "n_columns": [2],
    "n_iterations": [1, {"X": MANY[:900], "n_init": 1}],
    "n_typical": [2],
    "resolution": [3],
    "store_centers": ["both", {"min_cluster_size": 2}],
    "target_metric": ["euclidean", {"y": np.cos(np.arange(120))}],
    "target_n_neighbors": [5, {"y": np.cos(np.arange(120)), "target_metric": "euclidean"}],
    "target_weight": [0.9, {"y": groups(TABLE)}],
    "correlation": ["polychoric"],
    "n_samples": [99, {"X": np.corrcoef(NOISE.T), "correlation": "precomputed", "n_samples": 50}],
    "reverse": [["x1"]],
    "covariance_types": [["diag"]],
    "target": [0],
    "horizon": [2],
    "start": [112],
    "cumulative": [True, {"horizon": 2}],
    "max_factors": [1, {"X": TABLE}],
    "max_lags": [1],
    "remove_outliers": [False, {"X": np.where(np.isnan(GAPS), 99, TABLE)}],
    "metric_params": [{"p": 3}, {"metric": "minkowski"}],
    "metric_kwds": [{"p": 3}, {"metric": "minkowski"}],
    "connectivity": [np.eye(120, k=1)],
    "init_size": [9, {"batch_size": 16}],
    "reassignment_ratio": [0.9, {"batch_size": 16, "n_clusters": 9}],
    "n_iter_without_progress": [1, {"max_iter": 750, "learning_rate": 1e4}],
    "min_grad_norm": [1.0, {"max_iter": 750}],
    "a": [3.0, {"a": 1.0, "b": 1.0}],
    "b": [0.5, {"a": 1.0, "b": 1.0}],
    "set_op_mix_ratio": [0.2],
    "local_connectivity": [3],
    "disconnection_distance": [2.5],
    "precomputed_knn": [lowdim.NearestNeighbors(15).fit(TABLE).kneighbors(TABLE)[::-1]],
    "transform_seed": [7],
    "densmap": [True],
    "dens_lambda": [9, {"densmap": True}],
    "dens_frac": [0.9, {"densmap": True}],
    "dens_var_shift": [9, {"densmap": True}],
    "output_dens": [True],
    "compute_inverse_components": [True],
    "init_params": ["random", {"n_init": 1, "max_iter": 2}],
    "noise_variance_init": [np.full(6, 0.1), {"n_init": 1, "max_iter": 1}],
    "fun_args": [{"alpha": 2}],
    "w_init": [np.eye(2), {"max_iter": 1}],
    "kernel_params": [{"power": 2}, {"kernel": lambda x, y, power=1: (x @ y) ** power}],
    "remove_zero_eig": [True, {"n_components": 9}],
    "frequency_weights": [True, {"sample_weight": 1.0 + 9 * groups(TABLE)}],
    "counts": [True, {"X": np.exp(NOISE)}],
    "scale_levels": [False, {"X": NOISE.round(), "categorical": [0]}],
    "series": [True, {"X": normal(400, 15).cumsum(axis=0)}],
    ("choose_rank", "series"): [False, {"X": NOISE.cumsum(axis=0)}],
    ("FastICA", "algorithm"): ["deflation"],
    ("FastICA", "whiten"): [False, {"n_components": None}],
    ("MiniBatchKMeans", "tol"): [0.5, {"batch_size": 16}],
    ("choose_mixture", "random_state"): [5, {"ks": [9]}],
    ("UMAP", "y"): [groups(TABLE)],
    ("HDBSCAN", "alpha"): [2.0],
    ("AgglomerativeClustering", "metric"): ["cosine", {"linkage": "average"}],
    ("Leiden", "n_init"): [1, {"X": MANY[:900]}],
    ("Leiden", "random_state"): [5, {"X": MANY[:900], "n_init": 1}],
    ("Preparation", "missing"): ["expected", {"X": GAPS}],
    ("Preparation", "random_state"): [5, {"X": GAPS}],
    ("impute", "random_state"): [5, {"X": GAPS, "residuals": True}],
    ("impute", "sample_weight"): [1.0 + 9 * groups(TABLE), {"X": GAPS}],
    ("KMeans", "tol"): [0.5, {"algorithm": "lloyd"}],
    ("PCA", "random_state"): [1, {"n_components": "cv", "X": BORDERLINE}],
    ("MiniBatchKMeans", "n_init"): [1, {"n_clusters": 12}],
    ("MiniBatchKMeans", "max_iter"): [1, {"batch_size": 16}],
    ("GaussianMixture", "tol"): [0.5, {"means_init": NOISE[:3]}],
    ("sensitivity", "random_state"): [5, {"n_clusters": 20}],
    ("TSNE", "method"): ["barnes_hut"],
    ("FactorAnalysis", "n_init"): [1, {"X": RUGGED, "n_components": 2}],
    ("FactorAnalysis", "random_state"): [5, {"X": RUGGED, "n_components": 2}],
    ("bootstrap_pca", "n_components"): [2],
    ("bootstrap_pca", "method"): ["percentile"],
    ("knn_graph", "method"): ["exact", {"X": MANY, "recall": 0.6}],
    ("knn_graph", "random_state"): [5, {"X": MANY, "recall": 0.6}],
    ("pairwise_distances", "Y"): [NOISE[:9]],
    ("intrinsic_dimension", "method"): ["twonn"],
    ("intrinsic_dimension", "random_state"): [5, {"X": MANY, "method": "correlation"}],
    **{
        (name, "scale"): [False]
        for name in ("PCR", "PLS", "Preparation", "choose_rank", "compare_regressions", "sensitivity")
    },
    **{
        (name, "random_state"): [5, {"sample_size": 50}]
        for name in ("distance_concentration", "distance_distortion", "silhouette_score", "embedding_quality")
    },
    ("KernelPCA", "random_state"): [5, {"n_landmarks": 4}],
}

EXACT = "Steers scikit-learn's or umap-learn's solver. Ours has one exact result."
PEERS_TUNING = {
    **dict.fromkeys(["copy", "copy_x", "copy_X", "low_memory", "compute_full_tree"], False),
    **dict.fromkeys(["unique", "angular_rp_forest", "force_approximation_algorithm", "compute_distances"], True),
    **dict.fromkeys(["leaf_size", "iterated_power", "n_iter", "max_iter", "n_oversamples", "verbose_interval"], 2),
    **dict.fromkeys(["tol", "transform_queue_size"], 0.5),
    "algorithm": "kd_tree",
    "eigen_solver": "arpack",
    "memory": "folder",
    "power_iteration_normalizer": "LU",
    "svd_method": "lapack",
    "tqdm_kwds": {"desc": "UMAP"},
    "whiten_solver": "eigh",
}
ROUTE = "Chooses among routes to the same exact result."
# Another value, and why it changes nothing.
TUNING = {
    "n_jobs": (1, "Same bits on any number of threads."),
    "verbose": (1, "Only prints."),
    "ensure_all_finite": (False, "The metric decides whether gaps are taken."),
    "x_squared_norms": (np.square(NOISE).sum(axis=1), "Distances are not taken from norms."),
    "columns": (list("abcdef"), "Only names."),
    **{
        (name, argument): (PEERS_TUNING[argument], EXACT)
        for name in ESTIMATORS
        for argument in getattr(lowdim, name)._tuning
    },
    ("TruncatedSVD", "random_state"): (5, EXACT),
    ("TruncatedSVD", "algorithm"): ("direct", ROUTE),
    "svd_solver": ("direct", ROUTE),
    "solver": ("direct", ROUTE),
    **{
        (name, "y"): (groups(TABLE), "Unsupervised: a Pipeline passes y to every step.")
        for name in ESTIMATORS
        if name not in ("PCR", "PLS", "UMAP")
    },
}

PAIRS = [(label, argument) for label, job in JOBS.items() for argument in parameters_of(job.name)]
# These show only in a second fit, or in the type of the output. test_counterparts.py has them.
WHOLE_FITS = [pair for pair in PAIRS if pair[0] in lowdim.__all__ and pair[1] not in ("warm_start", "dense_output")]


def entry(table, name, argument):
    return table.get((name, argument), table.get(argument))


def is_tuning(name, argument):
    return entry(TUNING, name, argument) is not None


def everything(name, X=NOISE, **options):
    """All the numbers in a result, or in a model and what its methods give. None if the table is refused."""
    try:
        result = JOBS[name].result(X, **options)
    except ValueError:
        assert X is GAPS
        return None
    if name == "check":
        return np.array(JOBS[name].view(result))
    if name not in ESTIMATORS or "n_samples" in options:
        return numbers(result)
    found = [result, *(call(result, method, X) for method in methods(result) if method != "inverse_transform")]
    if name == "UMAP":
        found.append(result.transform(X[:3] + 0.1))
    if getattr(result, "fit_inverse_transform", False):
        found.append(result.inverse_transform(result.transform(X)))
    return numbers(found)


@pytest.mark.parametrize(("name", "argument"), [pair for pair in WHOLE_FITS if not is_tuning(*pair)])
def test_an_argument_changes_the_result(name, argument):
    value, settings = [*entry(OTHER, name, argument), {}][:2]
    before, after = everything(name, **settings), everything(name, **settings | {argument: value})
    assert before is None or before.shape != after.shape or not np.allclose(before, after, 1e-11, 0, equal_nan=True)


@pytest.mark.parametrize(("name", "argument"), [pair for pair in WHOLE_FITS if is_tuning(*pair)])
def test_tuning_leaves_the_result_alone(name, argument):
    value, reason = entry(TUNING, name, argument)
    found, expected = everything(name, **{argument: value}), everything(name)
    assert_allclose(found, expected, atol=1e-9) if reason == ROUTE else assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("label", "argument"), [pair for pair in PAIRS if pair[1] != "y" or not is_tuning(pair[0].partition(".")[0], "y")]
)
def test_nonsense_is_refused_by_name_even_where_the_argument_does_not_apply(label, argument):
    with pytest.raises((ValueError, TypeError), match=rf"\b{argument}\b"):
        JOBS[label].result(TABLE, **{argument: 1.5 if argument == "memory" else "nonsense"})


def test_more_negative_samples_are_drawn_and_not_just_weighed_more():
    """Twice the rate at half the strength is the same repulsion on average, from a larger sample."""

    def first_step(rate, seed):
        options = {"negative_sample_rate": rate, "repulsion_strength": 5 / rate, "random_state": seed}
        return lowdim.UMAP(init=some_map(TABLE), n_epochs=1, **options).fit_transform(TABLE)

    noise = {rate: np.var([first_step(rate, seed) for seed in range(8)], axis=0).mean() for rate in (1, 5, 25)}
    assert noise[1] > 1.1 * noise[5] > 1.1**2 * noise[25]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("RandomProjection", {"density": 0.5}),
        ("cluster_stability", {"scale": True, "n_clusters": lowdim.KMeans(3)}),
    ],
)
def test_an_argument_that_another_would_override_is_refused(name, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        JOBS[name].result(TABLE, **options)
