"""From single cells to marker genes, on the 700 blood cells that come with scanpy (Zheng and others, 2017)."""

import scanpy

import lowdim

cells = scanpy.datasets.pbmc68k_reduced()
scores = lowdim.PCA(50).fit_transform(cells)
umap = lowdim.UMAP().fit(scores)
leiden = lowdim.Leiden(metric="precomputed").fit(umap.graph_)

genes = lowdim.describe_clusters(cells.raw, leiden.labels_)  # the log counts, not the scaled matrix
print(genes.top(5))
print(lowdim.describe_clusters(cells.obs[["bulk_labels"]], leiden.labels_).top(1).T)
print(lowdim.check(leiden, scores)["boundaries"].message)

lowdim.plot.embedding(umap, leiden.clusters_).figure.savefig("cells.png", dpi=120)
lowdim.plot.markers(genes).figure.savefig("marker_genes.png", dpi=120)
