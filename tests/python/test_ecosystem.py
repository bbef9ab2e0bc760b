import numpy as np
import pandas as pd
import polars
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_info, threadpool_limits

import lowdim
from lowdim._base.threads import thread_count
from support import blobs, import_scanpy, normal

pytestmark = pytest.mark.any_build


def test_grid_search_over_a_pipeline_in_other_processes():
    pipeline = make_pipeline(lowdim.PCA(), lowdim.KMeans(3), LogisticRegression())
    search = GridSearchCV(pipeline, {"pca__n_components": [1, 3]}, cv=2, n_jobs=2).fit(*blobs())
    assert search.best_score_ == 1


@pytest.mark.parametrize(("library", "kind"), [("pandas", pd.DataFrame), ("polars", polars.DataFrame)])
@pytest.mark.parametrize("model", [lowdim.PCA(2), lowdim.KMeans(2), lowdim.UMAP(n_epochs=20)], ids=repr)
def test_set_output(library, kind, model):
    X = kind({name: normal(40, seed=seed) for seed, name in enumerate("abc")})
    result = model.set_output(transform=library).fit_transform(X)
    assert isinstance(result, kind)
    assert list(result.columns) == [f"{type(model).__name__.lower()}{number}" for number in range(2)]


def test_thread_limits_are_obeyed_and_left_as_found():
    with threadpool_limits(1, "openmp"):
        assert thread_count(None) == 1
    before = threadpool_info()
    lowdim.PCA().fit(normal(200, 100))
    assert threadpool_info() == before


@pytest.mark.needs_numba
@pytest.mark.filterwarnings("ignore:.*(without encoding metadata|very old version of AnnData|Moving element from)")
def test_scanpy_neighbors(data_folder):
    scanpy = import_scanpy()
    ours, theirs = (scanpy.io.read_h5ad(data_folder / "10x_pbmc68k_reduced.h5ad") for _ in range(2))
    scanpy.pp.neighbors(ours, transformer=lowdim.KNeighborsTransformer(n_neighbors=14))
    # Its brute-force search puts a row 1e-6 from itself, which UMAP then takes for the nearest neighbour.
    scanpy.pp.neighbors(theirs, transformer=KNeighborsTransformer(n_neighbors=14, algorithm="ball_tree"))
    assert np.abs(ours.obsp["connectivities"] - theirs.obsp["connectivities"]).max() < 1e-3
