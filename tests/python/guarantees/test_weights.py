"""Every fit and function that takes `sample_weight`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import lowdim
from contract import (
    ESTIMATORS,
    JOBS,
    TABLE,
    fitted,
    numbers,
    outcome,
    outputs,
    parameters,
    takers_of,
)

pytestmark = pytest.mark.filterwarnings("ignore::lowdim.Notice")
every_taker = pytest.mark.parametrize("name", takers_of("sample_weight"))
# These draw, drop or give back single rows, which are others in a repeated table.
BY_ROW = ("kmeans_plusplus", "MiniBatchKMeans", "impute", "sensitivity", "bootstrap_pca", "cluster_stability")
COUNTS = np.random.default_rng(0).integers(0, 4, len(TABLE))


def solution(name, X, **options):
    if name == "describe_clusters":
        # The labels follow the rows, wherever those stand.
        options["labels"] = sparse.csr_array(X)[:, [0]].toarray().ravel() > 1
    result = JOBS[name].result(X, **options)
    if JOBS[name].name not in ESTIMATORS and name != "kmeans_plusplus":
        return np.asarray(JOBS[name].view(result))[-len(TABLE) :]
    return result[0] if name == "kmeans_plusplus" else outputs(result, TABLE)


@pytest.mark.parametrize(
    "name",
    [name for name in takers_of("sample_weight") if name not in BY_ROW],
)
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_weights_equal_repeated_rows(name, form):
    form = form if JOBS[name].takes_sparse and not JOBS[name].centres_only_dense else np.array
    start = {"init": TABLE[:3]} if "KMeans" in name else {}
    kind = {"frequency_weights": True} if name in takers_of("frequency_weights") else {}
    weighted = solution(name, form(TABLE), sample_weight=COUNTS, **start, **kind)
    assert_allclose(weighted, solution(name, form(TABLE.repeat(COUNTS, axis=0)), **start), atol=1e-10)


@every_taker
def test_a_far_row_of_weight_zero_has_no_effect(name):
    X = np.vstack([np.full(6, 1e6), TABLE])
    assert_array_equal(solution(name, X, sample_weight=np.arange(len(X)) > 0), solution(name, TABLE))


@every_taker
@pytest.mark.any_build
@pytest.mark.parametrize("weights", [-COUNTS, 0 * COUNTS, COUNTS + np.nan, COUNTS[1:], ["a"] * len(TABLE)])
def test_bad_weights_are_refused_by_name(name, weights):
    with pytest.raises(ValueError, match="sample_weight"):
        solution(name, TABLE, sample_weight=weights)


@pytest.mark.any_build
@pytest.mark.parametrize(
    "name", [name for name in ESTIMATORS if "sample_weight" in parameters(getattr(getattr(lowdim, name), "score", len))]
)
def test_weighted_scores_equal_those_of_repeated_rows(name):
    model, y = fitted(name, TABLE), outcome(TABLE)
    expected = model.score(TABLE.repeat(COUNTS, axis=0), y.repeat(COUNTS))
    assert model.score(TABLE, y, sample_weight=COUNTS) == pytest.approx(expected)


@every_taker
@pytest.mark.any_build
def test_a_series_of_weights_is_matched_by_row_name(name):
    frame = pd.DataFrame(TABLE, [f"row {row}" for row in range(len(TABLE))])
    weights = pd.Series(COUNTS + 1.0, frame.index)
    expected = solution(name, frame, sample_weight=weights.to_numpy())
    assert_array_equal(solution(name, frame, sample_weight=weights.sample(frac=1, random_state=0)), expected)
    with pytest.raises(ValueError, match="sample_weight names other rows"):
        solution(name, frame, sample_weight=weights.rename(str.upper))


@pytest.mark.any_build
@pytest.mark.parametrize("name", takers_of("frequency_weights"))
def test_sampling_weights_give_the_same_tests_at_any_scale(name):
    def compute_statistics(weights):
        result = JOBS[name].result(TABLE, sample_weight=weights)
        return numbers(result.fit_indices_ if name == "FactorAnalysis" else result)

    weights = np.random.default_rng(0).integers(800, 1200, len(TABLE))
    expected = compute_statistics(weights / weights.mean())
    assert_allclose(compute_statistics(weights), expected, rtol=1e-5, atol=1e-8)
    assert_allclose(compute_statistics(weights + 0.001), expected, rtol=1e-3, atol=1e-5)
