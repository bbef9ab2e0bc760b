"""Every public estimator and function, on every form of a table."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import campaign
import lowdim
from contract import (
    EXEMPT,
    JOBS,
    TABLE,
    arrays_in,
    groups,
    layouts,
    numbers,
    outcome,
    some_map,
    takers_of,
)

pytestmark = pytest.mark.filterwarnings("ignore::lowdim.Notice")
every_job = pytest.mark.parametrize("job", JOBS.values(), ids=list(JOBS))


def test_every_public_name_is_covered():
    assert set(lowdim.__all__) == {job.name for job in JOBS.values()} | set(EXEMPT)


@every_job
@pytest.mark.parametrize(
    ("dtype", "offset", "unit"),
    [(np.float64, 1.7e9, 1), (np.float32, 1e3, 1), (np.float64, 0, 2.0**-66), (np.float32, 0, 2.0**66)],
)
def test_offsets_and_units(job, dtype, offset, unit):
    if offset and job.keeps_offset:
        pytest.skip("The method does not centre.")
    # The table's cells are multiples of 1/256, so the changed input is exact.
    expected = job(TABLE.astype(dtype))
    found = job(((TABLE + offset) * unit).astype(dtype)).astype(float) / unit**job.power
    if job.chaotic:
        assert lowdim.trustworthiness(TABLE, found) > lowdim.trustworthiness(TABLE, expected) - 0.03
    else:
        assert_allclose(found, expected, atol=(2e-3 if dtype == np.float32 else 1e-5) * np.abs(expected).max())


@every_job
@pytest.mark.any_build
def test_every_layout_gives_the_same_bits(job):
    expected = job(TABLE)
    for X in layouts(TABLE):
        assert_array_equal(job(X), expected)
    for X in ((TABLE * 256).astype(np.int32), TABLE > 0.5):
        assert_array_equal(job(X), job(X.astype(float)))


@every_job
def test_sparse_equals_dense_or_is_refused(job):
    X = TABLE * (TABLE > -0.5)
    if not job.takes_sparse:
        with pytest.raises(TypeError, match="TruncatedSVD"):
            job(sparse.csr_array(X))
        return
    rows = sparse.csr_array(X)
    expected = job(rows)
    if not job.chaotic:
        assert_allclose(expected - expected.mean(axis=0) if job.centres_only_dense else expected, job(X), atol=1e-8)
    wide = sparse.csr_array((rows.data, rows.indices.astype(np.int64), rows.indptr.astype(np.int64)), X.shape)
    halves = sparse.csr_matrix((rows.data.repeat(2) / 2, rows.indices.repeat(2), rows.indptr * 2), X.shape)
    for form in (wide, halves, sparse.csc_matrix(X), sparse.coo_array(X)):
        assert_array_equal(job(form), expected)
    assert halves.nnz == 2 * rows.nnz


@pytest.mark.any_build
@pytest.mark.parametrize("form", campaign.SPARSE_FORMATS)
def test_every_sparse_format_is_read(form):
    X = TABLE[:30] * (TABLE[:30] > 0)
    assert_array_equal(lowdim.pdist(sparse.coo_array(X).asformat(form)), lowdim.pdist(sparse.csr_array(X)))


def assert_left_alone(run, *inputs):
    """Nothing that the result holds, in private either, shares memory with an input."""
    before = numbers(inputs)
    held = arrays_in(run(), private=True)
    assert_array_equal(numbers(inputs), before)
    assert not any(np.shares_memory(array, given) for array in held for given in arrays_in(inputs))


@every_job
@pytest.mark.any_build
def test_inputs_are_neither_changed_nor_aliased(job):
    for form in [np.array, pd.DataFrame, *[sparse.csr_array] * job.takes_sparse]:
        X = form(TABLE[:40].copy())
        others = {key: value(X) for key, value in job.arguments.items() if callable(value)}
        assert_left_alone(lambda X=X, others=others: job.result(X, **others), X, others)


@pytest.mark.any_build
@pytest.mark.parametrize(
    ("name", "argument", "value"),
    [
        *((name, "sample_weight", 1.0 + groups(TABLE)) for name in takers_of("sample_weight")),
        *((name, "y", outcome(TABLE)) for name in ("PCR", "PLS")),
        *((name, "init", TABLE[:3].copy()) for name in ("KMeans", "MiniBatchKMeans")),
        *((name, "init", some_map(TABLE).astype(np.float32)) for name in ("TSNE", "UMAP")),
        *((name, "graph", lowdim.knn_graph(TABLE, 90)) for name in takers_of("graph")),
        ("kmeans_steps", "init", TABLE[:4].copy()),
        ("GaussianMixture", "means_init", TABLE[:3].copy()),
        ("GaussianMixture", "weights_init", np.full(3, 1 / 3)),
        ("GaussianMixture", "precisions_init", np.tile(np.eye(6), (3, 1, 1))),
        ("pairwise_distances", "Y", TABLE[:9].copy()),
    ],
)
def test_other_arrays_are_neither_changed_nor_aliased(name, argument, value):
    assert_left_alone(lambda: JOBS[name].result(TABLE, **{argument: value}), value)


@pytest.mark.any_build
@pytest.mark.parametrize(
    "name",
    # These two exist to compute distances, and K-means needs the rows themselves.
    [name for name in takers_of("metric") if name not in ("pairwise_distances", "pdist", "KMeans", "choose_k")]
    + ["KernelPCA"],
)
def test_precomputed_matrices_are_neither_changed_nor_aliased(name):
    matrix, option = lowdim.pairwise_distances(TABLE), "kernel" if name == "KernelPCA" else "metric"
    assert_left_alone(lambda: JOBS[name].result(matrix, **{option: "precomputed"}), matrix)


def test_lloyds_steps_do_not_see_later_changes_to_the_input():
    X = TABLE.copy()
    steps = lowdim.kmeans_steps(X, 4)
    X[:] = 0
    assert_array_equal(numbers(list(steps)), numbers(list(lowdim.kmeans_steps(TABLE, 4))))


FRAME = pd.DataFrame(TABLE).add_prefix("c")
SECOND_FRAMES = {
    "pairwise_distances": lambda other: lowdim.pairwise_distances(FRAME, other),
    "check": lambda other: lowdim.check(lowdim.PCA().fit(FRAME), other),
    "cluster_stability": lambda other: lowdim.cluster_stability(other, lowdim.KMeans(3).fit(FRAME)),
    "kmeans_steps": lambda other: lowdim.kmeans_steps(FRAME, 3, init=other[:3]),
    "KMeans": lambda other: lowdim.KMeans(3, init=other[:3]).fit(FRAME),
    "MiniBatchKMeans": lambda other: lowdim.MiniBatchKMeans(3, init=other[:3]).fit(FRAME),
    "GaussianMixture": lambda other: lowdim.GaussianMixture(3, means_init=other[:3]).fit(FRAME),
    "PCA.partial_fit": lambda other: lowdim.PCA().partial_fit(FRAME).partial_fit(other),
    "MiniBatchKMeans.partial_fit": lambda other: lowdim.MiniBatchKMeans().partial_fit(FRAME).partial_fit(other),
}


@pytest.mark.any_build
@pytest.mark.parametrize("name", SECOND_FRAMES)
def test_a_second_frame_with_reordered_columns_is_refused(name):
    """The other functions take one table, or a map with columns of its own. Methods are in test_methods.py."""
    with pytest.raises(ValueError, match="same order"):
        SECOND_FRAMES[name](FRAME.iloc[:, ::-1])


@every_job
@pytest.mark.any_build
@pytest.mark.parametrize("bad", [np.nan, np.inf, "text"])
def test_bad_cells_are_refused_by_name(job, bad):
    frame = pd.DataFrame(TABLE).add_prefix("size").astype({"size2": type(bad)})
    frame.loc[5, "size2"] = bad
    if job.imputes and bad is np.nan:
        assert np.isfinite(job(frame)).all()
        return
    with pytest.raises(ValueError, match="size2"):
        job(frame)


@every_job
@pytest.mark.parametrize(
    "X",
    [TABLE[:0], TABLE[:, :0], TABLE[:1], TABLE[:2], TABLE[:, :1], np.ones_like(TABLE), TABLE[0]],
    ids=lambda X: str(X.shape),
)
def test_degenerate_tables_give_finite_numbers_or_a_value_error(job, X):
    with campaign.refusals():
        result = job.result(X)
        assert X.size > 0
        campaign.use_fully(result, X)


@pytest.mark.any_build
def test_the_report_keeps_the_contract():
    def run(X, **options):
        analysis = lowdim.report(X, **options).analysis
        return numbers([analysis.scores, analysis.kmeans.labels_, analysis.choice.table, analysis.sensitivity])

    X = TABLE[:15, :3].copy()
    expected = run(X, n_jobs=1)
    assert_array_equal(X, TABLE[:15, :3])
    assert_array_equal(run(np.asfortranarray(X, ">f8"), n_jobs=2), expected)
    assert_allclose(run((X + 1.7e9) * 2.0**-66), expected, atol=1e-5 * np.abs(expected).max())
    for bad in (X[:0], X[:1], X[:, :1], np.ones_like(X), X + np.inf):
        with campaign.refusals(naming=""):
            run(bad)
            pytest.fail("The table was accepted.")
