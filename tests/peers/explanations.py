"""Why each of scikit-learn's tests fails on our classes. docs/equivalents.md gives every difference and refusal."""

import re

INTERNALS = "use of scikit-learn's internals"
WORDING = "deliberate: the words or the class of an error, a warning or a log"
TAKEN = "deliberate: input that scikit-learn refuses is taken"
REFUSED = "deliberate: a refusal that the docs list"
METHOD = "deliberate: another method or convention"

# Each rule holds only for a failure of its own form, so a test that starts to fail in another way is unexplained.
_BY_MESSAGE = [
    (r"^AttributeError: .* has no attribute '_[a-z]", INTERNALS),
    (r"^AssertionError: Regex pattern did not match", WORDING),
    (r"^Failed: Regex pattern did not match any of the \d+ warnings", WORDING),
    (r"^Failed: DID NOT WARN", WORDING),
    (r"^\w+Error: (?s:.*)\] Fitting\.", WORDING),
    (r"^Failed: DID NOT RAISE", TAKEN),
    (r"^ValueError: metric must be one of (?s:.*)not (<|'(rogerstanimoto|russellrao|sokalsneath|yule)')", REFUSED),
]
_COMPARISON = "^AssertionError"
_BY_TEST = [
    ("all_init_does_not_estimate", "Mock", INTERNALS),
    ("accessible_kl_divergence", "^UnboundLocalError", WORDING),
    ("outlier_data|hdbscan_sparse$|usable_inputs", "contains infinity|missing cells|zeros on its diagonal", REFUSED),
    ("hdbscan_sparse_distance|hdbscan_precomputed_copy|radius_neighbors_sort_results", "must be dense here", REFUSED),
    ("hdbscan_precomputed_copy", "assert not True", METHOD),  # It expects copy=False to overwrite the input.
    ("kmeans_blas_limited", r"assert \[\]", INTERNALS),
    ("hdbscan_algorithms", "takes a latitude", REFUSED),
    ("pca_score3", "n_components must be an integer of at least 1", REFUSED),
    ("pca_zero_noise_variance", "covariance is singular", REFUSED),
    ("setting_best_params", "covariance is singular", REFUSED),
    ("test_factor_analysis", "negative degrees of freedom", REFUSED),
    ("inverse_transform", "With whiten=False", REFUSED),
    ("kernel_pca_sparse", "needs dense data", REFUSED),
    ("kernel_pca_precomputed_non_symmetric", "square, symmetric", REFUSED),
    ("unsupervised_inputs", "NearestNeighbors", REFUSED),
    ("returns_array_of_objects|auto_algorithm", "holds connectivities|zeros on its diagonal", REFUSED),
    ("brute_backend", "must be positive definite", REFUSED),
    # "elkan" is Lloyd, and the default goes on to a better optimum.
    ("kmeans_elkan_results", _COMPARISON, METHOD),
    # The start is a full K-means of the first rows, so a small table has nothing left to gain.
    ("score_max_iter", _COMPARISON, METHOD),
    # The last bits, which these tests compare with no tolerance, or with one that needs the same solver on both sides.
    ("test_transform$|multiple_init|monotonic_likelihood|pca_sparse$|mostly_explained_variance", _COMPARISON, METHOD),
    # The whole tree and its heights are always kept, and clusters are numbered by first appearance.
    ("clustering_distances|compute_full_tree|with_distance_threshold", _COMPARISON, METHOD),
    # None keeps the rank under every solver, at least one component is kept, and whitening leaves the density alone.
    ("n_components_none|remove_zero_eig|pca_score$", _COMPARISON, METHOD),
    # The divisor is n - 1.
    ("whiten_unit_variance", _COMPARISON, METHOD),
    # The schedule stretches over max_iter, and the map has the input's type.
    ("minimizes_kl_divergence|max_iter_used|64bit", _COMPARISON, METHOD),
    # These demand one map from two routes, which round differently or take other neighbours.
    ("bh_match_exact|different_distance_metrics|sparse_precomputed_distance", _COMPARISON, METHOD),
    # Steps are accelerated, so two at once go farther than two apart.
    ("test_warm_start", _COMPARISON, METHOD),
    # Rows within a radius always come nearest first.
    ("train_is_not_query|neighbors_duplicates", _COMPARISON, METHOD),
]


def explain(test, message):
    """The kind of failure, or None."""
    name = test.partition("[")[0]
    kinds = [kind for form, kind in _BY_MESSAGE if re.search(form, message)]
    kinds += [kind for names, form, kind in _BY_TEST if re.search(names, name) and re.search(form, message)]
    return next(iter(kinds), None)
