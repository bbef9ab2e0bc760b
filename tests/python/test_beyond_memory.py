"""Memory maps, streams and Dask."""

import os
import signal

import dask.array
import dask.dataframe
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from lowdim import PCA, TSNE, UMAP, KMeans, MiniBatchKMeans, Notice, datasets
from lowdim._base.data import as_data
from support import blobs, normal

pytestmark = pytest.mark.any_build

TABLE = blobs(3000, 8)[0] / 4 + normal(3000, 8, seed=1) * np.linspace(2, 0.1, 8) + 1.7e9
UNEVEN = ((700, 0, 1, 1299, 0, 1000), (5, 3))


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as connected,
    ):
        yield connected


def assert_same_components(found, expected):
    assert_allclose(found.sdev_, expected.sdev_, rtol=1e-10)
    assert_allclose(found.components_, expected.components_, atol=1e-10)
    assert_allclose(found.explained_variance_ratio_, expected.explained_variance_ratio_, rtol=1e-10)


def test_memory_maps_are_used_in_place(tmp_path):
    np.save(tmp_path / "table.npy", TABLE)
    mapped = np.load(tmp_path / "table.npy", mmap_mode="r")
    assert np.shares_memory(as_data(mapped).values, mapped)
    assert_array_equal(
        KMeans(4, algorithm="lloyd").fit_predict(mapped), KMeans(4, algorithm="lloyd").fit_predict(TABLE)
    )
    assert_array_equal(PCA(3).fit_transform(mapped), PCA(3).fit_transform(TABLE))


@pytest.mark.parametrize("options", [{}, {"scale": True, "n_components": 3}, {"n_components": 0.9}, {"center": False}])
def test_partial_fit_equals_fit(options):
    X, model = TABLE - 1.7e9 * ("center" in options), PCA(**options)
    for batch in np.split(X, [1, 3, 900]):
        model.partial_fit(batch)
    assert_same_components(model, PCA(**options).fit(X))


def test_partial_fit_continues_a_whole_fit_and_refuses_a_truncated_one():
    X = TABLE - 1.7e9
    assert_same_components(PCA().fit(X[:900]).partial_fit(X[900:]), PCA().fit(X))
    with pytest.raises(ValueError, match="every batch"):
        PCA(2).fit(X).partial_fit(X)


def test_mini_batches_come_close_to_the_optimum():
    X = datasets.make_mixture(20000, 5, 6)[0].to_numpy()
    streamed = MiniBatchKMeans(6)
    for batch in np.split(X, 40):
        streamed.partial_fit(batch)
    assert max(-streamed.score(X), MiniBatchKMeans(6).fit(X).inertia_) < 1.005 * KMeans(6).fit(X).inertia_


@pytest.mark.parametrize("far", [0, 100])
def test_lloyd_on_dask_gives_the_labels_in_memory(client, far):
    start = TABLE[:4] + far * np.eye(4, 1)
    found, expected = (
        KMeans(4, algorithm="lloyd", init=start, max_iter=12).fit(X)
        for X in (dask.array.from_array(TABLE, UNEVEN), TABLE)
    )
    assert isinstance(found.labels_, dask.array.Array)
    assert_array_equal(found.labels_.compute(), expected.labels_)
    assert_allclose(
        [found.inertia_, found.total_ss_, found.n_iter_],
        [expected.inertia_, expected.total_ss_, expected.n_iter_],
        rtol=1e-10,
    )


def test_seeding_on_a_dask_frame(client):
    X = datasets.make_mixture(3000, 4, 8, separation=10)[0]
    frame = dask.dataframe.from_pandas(X, npartitions=20)
    with pytest.warns(Notice, match="Lloyd"):
        model = KMeans(8).fit(frame)
    assert model.inertia_ == pytest.approx(KMeans(8).fit(X).inertia_)
    assert_array_equal(model.transform(frame).compute(), model.transform(X))
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[list(X.columns[::-1])])
    with pytest.raises(ValueError, match="one row at a time"):
        KMeans(8, algorithm="hartigan").fit(frame)


def test_pca_on_dask(client):
    X, model = dask.array.from_array(TABLE, UNEVEN), PCA(4, scale=True)
    assert_allclose(model.fit_transform(X).compute(), PCA(4, scale=True).fit_transform(TABLE), atol=1e-6)
    assert_same_components(model, PCA(4, scale=True).fit(TABLE))
    with pytest.raises(ValueError, match="'b'"):
        PCA().fit(dask.dataframe.from_pandas(pd.DataFrame({"a": [1.0, 2, 3], "b": [1, None, 2]}), npartitions=2))


def test_wide_pca_on_dask(client):
    X = normal(300, 10) * np.linspace(3, 1, 10) @ normal(10, 2100, seed=1) + normal(300, 2100, seed=2) + 1e6
    model = PCA(4).fit(dask.array.from_array(X, ((100, 0, 200), -1)))
    assert model.solver_ == "krylov"
    assert_same_components(model, PCA(4).fit(X))


@pytest.mark.parametrize("method", [TSNE, UMAP])
def test_maps_place_dask_rows_lazily(client, method):
    model, new = method().fit(TABLE[:200]), TABLE[200:260]
    assert_array_equal(model.transform(dask.array.from_array(new, ((25, 0, 35), -1))).compute(), model.transform(new))
    with pytest.raises(TypeError, match="compute"):
        method().fit(dask.array.from_array(new))


@pytest.mark.parametrize(
    "model", [KMeans(3, algorithm="lloyd", init=TABLE[:3], max_iter=4), PCA()], ids=["KMeans", "PCA"]
)
def test_a_worker_is_killed_in_the_middle_of_a_fit(client, tmp_path, model):
    def dies_once(block):
        if len(block) == 1299 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    X = dask.array.from_array(TABLE, (UNEVEN[0], -1)).map_blocks(dies_once, dtype=float)
    found = model.fit(X).transform(TABLE)
    assert (tmp_path / "died").exists()
    assert_allclose(found, model.fit(TABLE).transform(TABLE), atol=1e-6)


def test_a_batch_without_labels_drops_those_of_the_last():
    model = MiniBatchKMeans(3).partial_fit(TABLE[:100])
    model.set_params(compute_labels=False).partial_fit(TABLE[100:150])
    assert not hasattr(model, "labels_")
    assert not hasattr(model, "inertia_")


def test_crosstab_after_a_fit_on_a_dask_frame():
    X, groups = blobs(120)
    with dask.config.set(scheduler="synchronous"):
        model = KMeans(3, algorithm="lloyd").fit(dask.dataframe.from_pandas(pd.DataFrame(X), npartitions=2))
        assert_array_equal(model.crosstab(groups).sum(axis=1), model.sizes_)


def sparse_blocks(X, form):
    """In the last form the array does not declare that some of its blocks are sparse."""
    rows = dask.array.from_array(X, (150, -1))
    if form == "some":
        return rows.map_blocks(lambda block: sparse.csr_array(block) if block[0, 0] else block, meta=X[:0, :0])
    return rows.map_blocks(pytest.importorskip("sparse").COO if form == "pydata" else sparse.csr_matrix)


@pytest.mark.parametrize("form", ["scipy", pytest.param("pydata", marks=pytest.mark.needs_numba), "some"])
@pytest.mark.parametrize("scale", [False, True])
def test_sparse_blocks_give_the_results_in_memory(form, scale):
    X = np.maximum(blobs(900, 8)[0] / 4, 0)
    rows, start = sparse_blocks(X, form), np.vstack([X[:3], np.full(8, 99)])
    found, expected = (KMeans(4, init=start, algorithm="lloyd", scale=scale).fit(table) for table in (rows, X))
    assert found.inertia_ == pytest.approx(expected.inertia_)
    assert_array_equal(found.labels_.compute(), expected.labels_)
    assert_allclose(found.transform(rows).compute(), expected.transform(X))
    seeded = KMeans(3, algorithm="lloyd", scale=scale).fit(rows)
    assert seeded.inertia_ == pytest.approx(KMeans(3, scale=scale).fit(X).inertia_, rel=1e-3)
    assert_allclose(PCA(2, scale=scale).fit_transform(rows).compute(), PCA(2, scale=scale).fit_transform(X), atol=1e-9)
