"""Other libraries' containers give the results of the matrix inside them, with its names."""

import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
import xarray
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import lowdim
from contract import JOBS, TABLE
from support import import_anndata

pytestmark = [pytest.mark.any_build, pytest.mark.filterwarnings("ignore::lowdim.Notice")]

FRAME = pd.DataFrame(TABLE, [f"cell{row}" for row in range(120)], list("abcdef"))
CONTAINERS = {
    "AnnData": lambda X: import_anndata().AnnData(X),
    "DataArray": xarray.DataArray,
    "Arrow": lambda X: pyarrow.table(X.to_dict("list")),
}


@pytest.mark.parametrize("job", JOBS.values(), ids=list(JOBS))
@pytest.mark.parametrize("kind", CONTAINERS)
def test_the_matrix_is_used(job, kind):
    assert_array_equal(job(CONTAINERS[kind](FRAME)), job(FRAME))


@pytest.mark.parametrize("kind", ["AnnData", "DataArray"])
def test_the_names_are_kept(kind):
    X = CONTAINERS[kind](FRAME)
    model = lowdim.PCA(2).fit(X)
    assert list(model.scores(X).index) == list(FRAME.index)
    assert list(model.loadings_.index) == list(lowdim.report(X[:20]).analysis.data.columns) == list("abcdef")
    assert_array_equal(lowdim.pdist(X, "gower"), lowdim.pdist(FRAME, "gower"))
    with pytest.raises(ValueError, match="same order"):
        model.transform(X[:, ::-1])


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.csc_matrix])
def test_annotated_data_in_views_and_on_disk(form, tmp_path):
    anndata = import_anndata()
    cells = anndata.AnnData(form(TABLE))
    cells.write_h5ad(tmp_path / "cells.h5ad")
    on_disk = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    for X, rows in ((cells, TABLE), (cells[::2], TABLE[::2]), (on_disk, TABLE), (on_disk[:50], TABLE[:50])):
        assert_allclose(lowdim.PCA(2).fit_transform(X), lowdim.PCA(2).fit_transform(rows), atol=1e-10)


def test_a_container_of_a_dask_array_stays_lazy():
    X = xarray.DataArray(FRAME).chunk({"dim_0": 50})
    model = lowdim.PCA(2).fit(X)
    assert (model.solver_, list(model.loadings_.index)) == ("merged", list("abcdef"))
    assert_allclose(model.transform(X).compute(), lowdim.PCA(2).fit_transform(FRAME), atol=1e-10)


@pytest.mark.parametrize(
    ("X", "way_out"),
    [
        (FRAME.to_xarray(), "to_dataframe"),
        (xarray.DataArray(np.ones((3, 3, 3))), "2D"),
        (polars.LazyFrame(TABLE), "collect"),
    ],
)
def test_a_container_without_one_matrix_is_refused(X, way_out):
    with pytest.raises((TypeError, ValueError), match=way_out):
        lowdim.PCA().fit(X)


def test_anndata_without_a_matrix_is_refused():
    with pytest.raises(ValueError, match="layers"):
        lowdim.PCA().fit(import_anndata().AnnData(obs=FRAME))


@pytest.mark.parametrize("kind", ["AnnData", "DataArray"])
@pytest.mark.parametrize("name", ["PCA", "KMeans", "UMAP", "Preparation", "FactorAnalysis", "RandomProjection"])
def test_pandas_output_has_the_row_names(kind, name):
    X = CONTAINERS[kind](FRAME)
    model = JOBS[name].result(X).set_output(transform="pandas")
    for scores in (model.fit_transform(X), model.transform(X)):
        assert list(lowdim.Leiden().fit(scores).clusters_.index) == list(FRAME.index)
