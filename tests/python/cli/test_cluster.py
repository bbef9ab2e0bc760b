"""lowdim cluster, and the round trip through AnnData."""

import io
import json

import numpy as np
import pandas as pd
import pytest
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from lowdim import read_table
from support import PENGUINS, blobs, downloads, import_anndata, import_scanpy, make_counts, normal

pytestmark = pytest.mark.any_build
KNOWN = np.arange(240) % 3


@pytest.fixture
def cells(tmp_path):
    counts = np.random.default_rng(0).poisson(0.2 + 3 * (np.arange(150) // 20 == KNOWN[:, None]))
    content = import_anndata().AnnData(
        sparse.csr_matrix(np.log1p(counts).astype(np.float32)),
        pd.DataFrame({"kind": pd.Categorical(list("xyz") * 80)}, [f"cell{row}" for row in range(240)]),
        pd.DataFrame(index=[f"gene{column}" for column in range(150)]),
        {"leiden_colors": ["#000000"], "note": "kept"},
        obsm={"X_latent": blobs(240)[0] * [1, 1, 1, 0.01, 0.01]},
        layers={"counts": counts},
    )
    content.write_h5ad(tmp_path / "cells.h5ad")
    return tmp_path / "cells.h5ad"


@pytest.mark.parametrize("method", ["kmeans", "ward", "hdbscan", "leiden", "mixture"])
def test_every_method_describes_and_judges_its_groups(lowdim, method, tmp_path):
    printed = lowdim("cluster", PENGUINS, "--method", method, "-o", tmp_path / "groups.csv")
    assert "species=Gentoo (100% against 36%)" in printed
    assert "boundaries:" in printed
    written = pd.read_csv(tmp_path / "groups.csv").query("cluster >= 0")
    assert written.groupby("cluster")["species"].agg(lambda kinds: kinds.eq("Gentoo").nunique()).eq(1).all()


def test_communities_in_noise_are_called_cuts(lowdim, tmp_path):
    np.save(tmp_path / "noise.npy", normal(400, 4))
    found = json.loads(lowdim("cluster", tmp_path / "noise.npy", "--method", "Leiden", "--json"))
    assert len(found["sizes"]) > 3
    assert sum(found["sizes"].values()) == len(found["labels"]) == 400
    assert found["checks"]["boundaries"]["status"] == found["checks"]["no-clusters"]["status"] == "warning"
    assert {"cluster", "column", "v_test"} <= set(found["traits"][0])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--method", "leiden", "-k", 3], "--clusters does not apply"),
        (["--resolution", 2], "--resolution does not apply"),
        (["--method", "dbscan"], "--method must be"),
        (["--layer", "counts"], "AnnData"),
        (["-o", "groups.h5ad.gz"], "plain .h5ad"),
    ],
)
def test_options_that_do_not_apply_are_refused(lowdim, options, cause):
    assert cause in lowdim("cluster", PENGUINS, *options, status=2)


def test_a_layer_or_coordinates_choose_the_matrix(lowdim, cells):
    content = import_anndata().read_h5ad(cells)
    assert_array_equal(read_table(cells, layer="Counts").X, content.layers["counts"])
    assert_array_equal(read_table(cells, obsm="latent").X, content.obsm["X_latent"])
    spread = json.loads(lowdim("pca", cells, "--obsm", "X_latent", "--json"))["sdev"]
    assert_allclose(np.square(spread).sum(), content.obsm["X_latent"].var(axis=0, ddof=1).sum())
    assert "(counts)" in lowdim("pca", cells, "--layer", "spliced", status=2)
    assert "both" in lowdim("pca", cells, "--layer", "counts", "--obsm", "latent", status=2)


@pytest.mark.needs_numba
def test_scanpy_plots_the_copy_as_it_is(lowdim, cells, tmp_path):
    import matplotlib

    scanpy = import_scanpy()
    matplotlib.use("agg")
    assert "50 principal components" in lowdim("cluster", cells, "--method", "leiden", "-o", tmp_path / "out.h5ad")
    before, after = scanpy.io.read_h5ad(cells), scanpy.io.read_h5ad(tmp_path / "out.h5ad")
    assert adjusted_rand_score(after.obs["leiden"], KNOWN) == 1
    assert (after.X != before.X).nnz == 0
    assert_array_equal(after.layers["counts"], before.layers["counts"])
    assert after.uns["note"] == "kept"
    assert after.obsp["connectivities"].shape == after.obsp["distances"].shape == (240, 240)
    assert len(scanpy.pl.umap(after, color="leiden", edges=True, show=False).get_legend().get_texts()) == 3
    scanpy.pl.pca(after, color="kind", annotate_var_explained=True, show=False)
    scanpy.pl.pca_loadings(after, show=False)
    matplotlib.pyplot.close("all")


@pytest.mark.parametrize(
    ("command", "slot", "key"),
    [
        (["kmeans", "-k", 2], "obs", "kmeans"),
        (["pca"], "obsm", "X_pca"),
        (["embed"], "obsm", "X_umap"),
        (["embed", "--method", "tsne"], "obsm", "X_tsne"),
    ],
)
def test_any_table_becomes_anndata_with_gaps_for_the_rows_left_out(lowdim, tmp_path, command, slot, key):
    anndata = import_anndata()
    for name in ("out.h5ad", "out.csv"):
        lowdim(command[0], PENGUINS, *command[1:], "-o", tmp_path / name)
    content, table = anndata.read_h5ad(tmp_path / "out.h5ad"), pd.read_csv(tmp_path / "out.csv")
    found = pd.DataFrame(getattr(content, slot)[key]).astype(float)
    assert_allclose(found, table.iloc[:, 1 : 1 + found.shape[1]], rtol=1e-6)
    assert found.iloc[3].isna().all()
    assert_array_equal(content.obs["species"], table["species"])


def test_a_wide_table_is_mapped_by_its_components_unless_told_otherwise(lowdim, cells):
    assert "50 principal components" in lowdim("embed", cells)
    assert "principal components" not in lowdim("embed", cells, "--components", 0)


def test_weights_reach_the_description(lowdim, tmp_path):
    columns = {"x": np.repeat([0, 10], 100), "y": normal(200), "w": np.repeat([1.8, 0.2], 100)}
    pd.DataFrame(columns).to_csv(tmp_path / "in.csv", index=False)
    result = json.loads(lowdim("cluster", tmp_path / "in.csv", "--weights", "w", "-k", 2, "--no-scale", "--json"))
    assert_allclose([trait["overall_mean"] for trait in result["traits"] if trait["column"] == "x"], 1)
    assert_allclose(sorted(result["weight_shares"].values()), [0.1, 0.9])


@pytest.mark.parametrize("command", ["cluster", "kmeans", "report"])
def test_a_rare_level_is_no_segment(lowdim, tmp_path, command):
    random, factor = np.random.default_rng(0), normal(1000, 1, seed=1)
    frame = pd.DataFrame(factor + normal(1000, 4, seed=2) / 2, columns=list("abcd"))
    frame["region"] = random.choice(["north", "south", "island"], 1000, p=[0.58, 0.4, 0.02])
    frame.to_csv(tmp_path / "in.csv", index=False)
    output = tmp_path / ("out.html" if command == "report" else "out.csv")
    lowdim(command, tmp_path / "in.csv", "--categorical", "-k", 3, "-o", output)
    rows = io.StringIO(downloads(output.read_text())["rows.csv"]) if command == "report" else output
    labels = pd.read_csv(rows).iloc[:, 1]
    assert labels.value_counts().min() > 150
    assert pd.Series(factor.ravel()).groupby(labels).transform("mean").var() > 0.7


@pytest.mark.parametrize("form", ["h5ad", "10x"])
def test_raw_counts_are_normalized(lowdim, tmp_path, form):
    counts, types, _ = make_counts(600, 500)
    path = tmp_path / "cells.h5ad" if form == "h5ad" else tmp_path
    if form == "h5ad":
        import_anndata().AnnData(sparse.csr_matrix(counts)).write_h5ad(path)
    else:
        scipy.io.mmwrite(tmp_path / "matrix.mtx", sparse.coo_array(counts.T))
        (tmp_path / "barcodes.tsv").write_text("".join(f"cell{row}\n" for row in range(600)))
        (tmp_path / "genes.tsv").write_text("".join(f"gene{column}\n" for column in range(500)))
    normalized, raw = (
        json.loads(lowdim("cluster", path, "--method", "leiden", "--json", *flag)) for flag in ([], ["--no-counts"])
    )
    assert adjusted_rand_score(normalized["labels"], types) > 0.98
    assert adjusted_rand_score(raw["labels"], types) < 0.8
    assert ["raw counts" in " ".join(result["notes"]) for result in (normalized, raw)] == [True, False]


def test_results_about_replaced_labels_are_removed(lowdim, cells, tmp_path):
    anndata = import_anndata()
    content = anndata.read_h5ad(cells)
    content.obs["leiden"] = content.obs["kind"]
    content.uns["rank_genes_groups"] = {"params": {"groupby": "leiden"}}
    content.uns["paga"] = {"groups": "leiden"}
    content.uns["dendrogram_leiden"] = {"groupby": ["leiden"]}
    content.uns["markers_of_kind"] = {"params": {"groupby": "kind"}}
    content.write_h5ad(cells)
    printed = lowdim("cluster", cells, "--method", "leiden", "-o", tmp_path / "out.h5ad")
    assert set(anndata.read_h5ad(tmp_path / "out.h5ad").uns) == {"markers_of_kind", "note", "pca", "umap", "neighbors"}
    assert "uns['paga']" in printed


@pytest.mark.needs_numba
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scanpy_ingests_new_cells_into_the_copy(lowdim, cells, tmp_path):
    scanpy = import_scanpy()
    lowdim("cluster", cells, "--method", "leiden", "-o", tmp_path / "out.h5ad")
    reference, new_cells = scanpy.io.read_h5ad(tmp_path / "out.h5ad"), scanpy.io.read_h5ad(cells)[:12].copy()
    scanpy.tl.ingest(new_cells, reference, obs="leiden", embedding_method="pca")
    assert_array_equal(new_cells.obs["leiden"], reference.obs["leiden"][:12])
    assert_allclose(new_cells.obsm["X_pca"], reference.obsm["X_pca"][:12], atol=1e-3)
