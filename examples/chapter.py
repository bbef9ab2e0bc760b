"""The analyses and figures of chapter 4 of SOCR's Data Science and Predictive Analytics, in its order.

python chapter.py [TABLE], where TABLE is the chapter's table of Parkinson's measures, or any other. The penguins stand
in for it by default. The figures go into ./chapter.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import pyplot

import lowdim
from lowdim import datasets, plot

Path("chapter").mkdir(exist_ok=True)
random = np.random.default_rng(0)


def save(name, drawn):
    drawn.figure.savefig(f"chapter/{name}.png", dpi=100)
    pyplot.close("all")


print("# Twins: two dimensions into one")
twins = datasets.make_twins(1000, correlation=0.95)
distances = lowdim.pdist(twins)
save("twins", plot.embedding(twins))
plot.hover_map(twins).write_html("chapter/twins.html")
print(f"The first two pairs are {distances[0]:.3f} apart")
average_and_difference = np.array([[0.5, 0.5], [1, -1]])
save("no-isometry", plot.distances(twins, twins @ average_and_difference.T))
print("Before and after:", lowdim.pdist(np.eye(2)), lowdim.pdist(average_and_difference.T))

rotation = lowdim.PCA().fit(twins)
rotated = rotation.scores(twins)
print(rotation.loadings_.round(2), rotated.cov().round(3) + 0.0, sep="\n")
print("The rotation keeps every distance:", np.allclose(lowdim.pdist(rotated), distances))
save("rotated", plot.scores(rotation, twins))
save("isometry", plot.distances(twins, rotated))
on_one = lowdim.pdist(rotated[["PC1"]])
print(f"On one axis: r = {np.corrcoef(on_one, distances)[0, 1]:.4f}, mean error {np.mean(1 - on_one / distances):.1%}")
save("one-axis", plot.distances(twins, rotated[["PC1"]]))

print("# Distances concentrate")
cubes = {size: lowdim.distance_concentration(random.random((300, size))) for size in (2, 5, 10, 50, 100, 500, 1000)}
print(pd.DataFrame(cubes).T.round(4))
save("concentration", plot.concentration_curve())
plot.concentration_surface().write_html("chapter/concentration.html")

print("# Intrinsic dimension")
shapes = {
    "plane": np.pad(random.random((500, 2)), ((0, 0), (0, 8))) + random.normal(scale=0.01, size=(500, 10)),
    "helix": datasets.make_helix(500, 10)[0],
    "cube": random.random((500, 10)),
}
print({name: round(lowdim.intrinsic_dimension(rows, method="correlation"), 1) for name, rows in shapes.items()})

print("# Johnson and Lindenstrauss")
wide = random.normal(size=(500, 2000))
projected = {size: lowdim.RandomProjection(size).fit_transform(wide) for size in (50, 100, 150, 250, 500, 1000)}
print(pd.DataFrame({size: lowdim.distance_distortion(wide, rows) for size, rows in projected.items()}).T.round(4))
print(f"A distortion of at most 0.3 is assured from {lowdim.jl_min_dim(500, 0.3)} dimensions")
save("random-projection", plot.distances(wide, projected[150]))

print("# PCA in practice")
source = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[1] / "data" / "penguins.csv"
table = lowdim.read_table(source).X.dropna()
print(table.describe().round(2))
raw, scaled = lowdim.PCA().fit(table), lowdim.PCA(scale=True).fit(table)
print(raw.explained_variance_.round(4), raw.loadings_.iloc[:, :3].round(4), sep="\n")
lost = np.square(lowdim.PCA(2).fit(table).residuals(table).to_numpy()).sum()
print(
    "The residuals hold the variance left out:", np.isclose(lost, (len(table) - 1) * raw.explained_variance_[2:].sum())
)
print((table.var() / table.var().sum()).round(4), lowdim.check(raw, table)["scale"].message, sep="\n")
both = {"covariances": raw, "correlations": scaled}
print(pd.DataFrame({name: model.importance_["share"] for name, model in both.items()}).round(4))
print(pd.DataFrame({name: model.loadings_["PC1"] for name, model in both.items()}).round(4))
save("scree", plot.scree(scaled))
save("cumulative", plot.cumulative_share(scaled))

print("# How many components")
rank = lowdim.choose_rank(table)
print(rank, rank.cross_validation.round(4), sep="\n")
save("parallel-analysis", plot.scree(rank))
save("cross-validation", plot.cv_curve(rank))
for method in ("percentile", "bracket"):
    intervals = lowdim.bootstrap_pca(table, 3, scale=True, n_resamples=1000, method=method)
    print(method, intervals.cumulative_share.loc["PC3"].round(4).to_dict())
save("bootstrap", plot.bootstrap(intervals))

# From here on, the chapter's objectives stand for its text.
print("# PC1 is not the least-squares line")
pairs = datasets.make_twins(80, correlation=0.6)
for residuals in ("perpendicular", "vertical"):
    save(residuals, plot.principal_line(pairs, residuals))

print("# PCA, the SVD and classical scaling agree")
scores = np.abs(raw.transform(table)[:, :2])
left, values, _ = lowdim.truncated_svd(table, 2, center=True)
from_distances = lowdim.ClassicalMDS(metric="precomputed").fit_transform(lowdim.pairwise_distances(table))
print(np.allclose(np.abs(left * values), scores), np.allclose(np.abs(from_distances), scores))

print("# Independent components")
sources = np.column_stack([random.laplace(size=2000), random.uniform(-1, 1, 2000)])
unmixed = lowdim.FastICA(2).fit_transform(sources @ [[1, 0.6], [0.4, 1]])
print(np.abs(np.corrcoef(sources.T, unmixed.T)[:2, 2:]).round(2))

print("# Factor analysis")
items, _ = datasets.make_factor_model(300, 9, 2)
for name in ("varimax", "promax"):
    model = lowdim.FactorAnalysis(2, rotation=name).fit(items)
    print(model.summary(), model.communalities_.round(2).to_dict(), sep="\n")

print("# A curved manifold")
roll, angle = datasets.make_swiss_roll(1000)
plot.hover_map(roll, angle).write_html("chapter/swiss-roll.html")
methods = [lowdim.PCA(2), lowdim.KernelPCA(2, kernel="rbf", gamma=0.01), lowdim.TSNE(), lowdim.UMAP()]
for method in methods:
    name, points = type(method).__name__, method.fit_transform(roll)
    save(name, plot.embedding(points, angle))
    trust, continuity = lowdim.trustworthiness(roll, points), lowdim.continuity(roll, points)
    print(f"{name}: trustworthiness {trust:.3f}, continuity {continuity:.3f}")
print(lowdim.check(methods[-1], roll)["map-distortion"].message)
