"""Damaged sparse matrices, graphs and arguments raise errors that name them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import lowdim
from contract import (
    JOBS,
    TABLE,
    takers_of,
)

pytestmark = [pytest.mark.any_build, pytest.mark.filterwarnings("ignore::lowdim.Notice")]
every_job = pytest.mark.parametrize("job", JOBS.values(), ids=list(JOBS))


def edited(form, part, place, value):
    X = sparse.coo_array(TABLE[:30]).asformat(form)
    if place is None:
        setattr(X, part, value(getattr(X, part)))
    else:
        getattr(X, part)[place] = value
    return X


EDITS = [
    *(
        (form, *edit)
        for form in ("csr", "csc", "bsr")
        for edit in [
            ("indices", 3, 10**6),
            ("indices", 3, -1),
            ("indptr", 1, 10**6),
            ("indptr", -1, 10**6),
            ("indptr", None, lambda offsets: offsets[:-1]),
            ("indptr", None, lambda offsets: offsets[None]),
            ("indices", None, lambda indices: indices + 0.5),
            ("indices", None, lambda indices: indices.astype(np.int64) + 2**32),
        ]
    ),
    *(("coo", part, 3, value) for part in ("row", "col") for value in (-1, 10**6)),
    *((form, "data", None, lambda cells: cells[:-1]) for form in ("csr", "csc", "bsr", "coo", "dia", "lil")),
    ("dia", "offsets", 0, 0),
    ("lil", "rows", 0, list(range(900))),
    ("lil", "rows", 0, [0, 1, 2, 3, 4, 2**40]),
]


@pytest.mark.parametrize("edit", EDITS)
def test_malformed_sparse_matrices_are_refused(edit):
    X = edited(*edit)
    with pytest.raises(ValueError, match=r"^X .* malformed"):
        lowdim.PCA(2).fit(X)
    with pytest.raises(ValueError, match=r"^Y .* malformed"):
        lowdim.pairwise_distances(TABLE, X)


@every_job
def test_no_job_uses_a_sparse_matrix_unchecked(job):
    with pytest.raises((ValueError, TypeError), match="malformed" if job.takes_sparse else "TruncatedSVD"):
        job(edited("coo", "row", 3, 10**8))


@pytest.mark.parametrize("name", takers_of("graph"))
@pytest.mark.parametrize(
    ("part", "value"),
    [*(("indices", index) for index in (-1, 0, 120, 2**31 - 1)), *(("distances", bad) for bad in (-1, np.nan, np.inf))],
)
def test_graphs_with_bad_entries_are_refused(name, part, value):
    graph = lowdim.knn_graph(TABLE, 90)
    getattr(graph, part)[0, 0] = value
    for form in (graph, graph.to_sparse()):
        # A matrix may list a row as its own neighbour, and then has enough others for UMAP.
        if not (sparse.issparse(form) and value == 0):
            with pytest.raises(ValueError, match="graph"):
                JOBS[name](TABLE, graph=form)


RAGGED, PAIR = [[1, 2], [3]], np.array([2, 3])


@pytest.mark.parametrize(
    ("name", "argument", "value"),
    [
        ("pairwise_distances", "Y", RAGGED),
        ("pairwise_distances", "Y", {"a": 1}),
        ("silhouette_samples", "labels", RAGGED),
        ("silhouette_score", "sample_size", 1),
        ("trustworthiness", "X_embedded", np.zeros(120)),
        ("PLS", "y", RAGGED),
        *(("PCR", "cv", cv) for cv in (2.5, [], [([], [0])], [([0, 1], [500])])),
        ("GaussianMixture", "weights_init", "auto"),
        ("choose_k", "ks", 5),
        ("NearestNeighbors", "p", [2]),
        ("MiniBatchKMeans", "compute_labels", "no"),
        ("RandomProjection", "n_components", PAIR),
        ("TSNE", "learning_rate", PAIR),
        ("UMAP", "spread", 0.01),
        ("UMAP", "negative_sample_rate", 2**70),
        ("sensitivity", "n_clusters", "auto"),
        ("sensitivity", "n_components", None),
        ("PCA.partial_fit", "missing", None),
        *((name, "scale", "no") for name in takers_of("scale")),
    ],
)
def test_odd_arguments_are_refused_by_name(name, argument, value):
    with pytest.raises((ValueError, TypeError), match=rf"\b{argument}\b"):
        JOBS[name](TABLE, **{argument: value})


def test_folds_by_date_need_three_dates():
    with pytest.raises(ValueError, match="3 different dates"):
        JOBS["PCR"](pd.DataFrame(TABLE, pd.to_datetime(["2000", "2001"] * 60)))


def test_imputing_a_sparse_matrix_is_refused_as_such():
    with pytest.raises(ValueError, match="dense tables only"):
        lowdim.PCA(missing="impute").fit(sparse.csr_array([[1, np.nan], [2, 3]]))


def test_counts_of_a_narrow_type_do_not_overflow():
    job = JOBS["cluster_stability"]
    assert_array_equal(job(TABLE, n_clusters=np.uint8(20)), job(TABLE, n_clusters=20))
