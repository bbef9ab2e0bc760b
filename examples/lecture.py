"""The analyses and figures of Zhan Gao's lecture on unsupervised learning, in its order.

The data come from the folder in LOWDIM_DATA (see docs/data.md). The figures go into ./lecture.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import pyplot

import lowdim
from lowdim import datasets, plot

Path("lecture").mkdir(exist_ok=True)


def save(name, drawn):
    np.ravel(drawn)[0].figure.savefig(f"lecture/{name}.png", dpi=100)
    pyplot.close("all")


print("# A mixture in one dimension")
random = np.random.default_rng(0)
kinds = random.choice(4, 5000, p=[0.10, 0.45, 0.40, 0.05])
draws = pd.DataFrame({"x": random.normal(np.array([10, 20, 24, 33])[kinds], 1.2)})
mixture = lowdim.GaussianMixture(4).fit(draws)
print(mixture.weights_.round(2))
save("mixture", plot.mixture(mixture, draws))

print("# Lloyd's algorithm on three clouds")
clouds = np.repeat([[-2, 1.5], [0, -2], [2, 0.5]], 50, axis=0) + random.normal(scale=0.8, size=(150, 2))
*_, last = lowdim.kmeans_steps(clouds, 3, init="random-labels")
print(f"W by hand {last.inertia:.4f}, and by KMeans {lowdim.KMeans(3).fit(clouds).inertia_:.4f}")
save("steps", plot.steps(clouds, 3, init="random-labels"))

print("# European diets")
food = datasets.load_protein()
print(food.head(6), food.std().round(1), sep="\n")
three = lowdim.KMeans(3, scale=True).fit(food)
print(three.summary(), three.profile("standard").round(2), three.members(), sep="\n")
save("three-diets", plot.clusters(three, food, ["RedMeat", "WhiteMeat"]))
singles = lowdim.KMeans(3, scale=True, algorithm="hartigan", init="random", n_init=20).fit(food)
print(pd.Series(singles.start_inertias_.round(1)).value_counts().sort_index())
seven = lowdim.KMeans(7, scale=True).fit(food)
print(seven.members())
for other in ("WhiteMeat", "Fish"):
    save(f"seven-diets-{other}", plot.clusters(seven, food, ["RedMeat", other]))
save("choosing-k", plot.k_evidence(lowdim.choose_k(food, range(1, 11), scale=True)))

print("# The geometry of PCA")
cloud = datasets.make_twins(60, correlation=0.8)
save("line", plot.principal_line(cloud, least_squares=False))
save("rotated", plot.scores(lowdim.PCA().fit(cloud), cloud))
solid, groups = datasets.make_mixture(90, 3, 3)
plot.principal_plane(solid, groups).write_html("lecture/plane.html")

print("# The components of the diets")
diets = lowdim.PCA(5, scale=True).fit(food)
print(diets.loadings_.round(2), diets.scores(food).head(4).round(2), sep="\n")
for name in ("PC1", "PC2"):
    save(f"loadings-{name}", plot.loadings(diets, name))
    print(diets.extremes(food, name, 4).round(1))
for pair in (("PC1", "PC2"), ("PC3", "PC4")):
    save("-".join(pair), plot.scores(diets, food, seven.labels_, pair))
save("scree", plot.scree(lowdim.PCA(scale=True).fit(food)))
print(diets.importance_.round(4))
print(f"Unscaled, PC1 carries {lowdim.PCA().fit(food).explained_variance_ratio_[0]:.0%}")

print("# Congress")
votes, members = datasets.load_rollcalls()
congress = lowdim.PCA(20, scale=True).fit(votes)
scores, party = congress.scores(votes), members["party"]
print((100 * congress.importance_["share"].head(6)).round(1))
save("congress", plot.scores(congress, votes, party))
save("congress-scree", plot.scree(congress))
print(congress.extremes(votes, "PC1", 4).round(1), pd.crosstab(party.to_numpy(), scores["PC1"] > 0), sep="\n")
abstentions = (votes == 0).sum(axis=1)
print(scores["PC2"].nsmallest(5).round(1), abstentions.nlargest(5), sep="\n")
print(f"PC2 against abstentions: {scores['PC2'].corr(abstentions):.4f}")
print(lowdim.check(congress, votes)["activity"].message)
heaviest = congress.loadings_["PC2"].abs().nlargest(5)
print(heaviest.round(3), (votes[heaviest.index] == 1).sum(), sep="\n")
print(lowdim.KMeans(2, scale=True).fit(votes).crosstab(party))

print("# The business cycle")
panel = datasets.load_fredmd(1960, 2019)
macro = lowdim.PCA(6, scale=True).fit(panel).orient(PC1="PAYEMS", PC2="CPIAUCSL")
print(panel.shape, (100 * macro.importance_["share"]).round(1), sep="\n")
# The peaks and troughs of the National Bureau of Economic Research.
recessions = "1960-04:1961-02,1969-12:1970-11,1973-11:1975-03,1980-01:1980-07,1981-07:1982-11,1990-07:1991-03"
save("business-cycle", plot.factor(macro, panel, shaded=f"{recessions},2001-03:2001-11,2007-12:2009-06"))
print(f"PC1 against industrial production: {macro.scores(panel)['PC1'].corr(panel['INDPRO']):.2f}")
first, second = macro.loadings_["PC1"], macro.loadings_["PC2"]
print(first.nlargest(5).round(2), first.nsmallest(5).round(2), second.nlargest(4).round(2), sep="\n")

print("# Principal components regression")
folder = Path(os.environ["LOWDIM_DATA"])
if (folder / "browser-domains.csv").exists():
    shares, spending = datasets.load_browsing()
    outcome = np.log(spending)
else:
    print("Without the browsing panel, the phrases of the 109th Congress stand in for it.")
    counts = lowdim.read_table(folder / "congress109.csv").X
    shares = 100 * counts.div(counts.sum(axis=1), axis=0)
    outcome = pd.read_csv(folder / "congress109members.csv")["repshare"].set_axis(shares.index)
patterns = lowdim.PCA(200, scale=True).fit(shares)
print((100 * patterns.importance_["cumulative"].iloc[[0, 9, 49, 99, 199]]).round(1))
print(patterns.scores(shares).iloc[:, :8].corrwith(outcome).round(2))
regression = lowdim.PCR(max_components=200).fit(shares, outcome)
print(f"Cross-validation chooses {regression.n_components_} components")
save("cross-validation", plot.cv_curve(regression))
print(lowdim.compare_regressions(shares, outcome, cv=5, test_size=0.2).table.round(3).to_string())
unscaled = lowdim.PCR(max_components=200, scale=False).fit(shares, outcome)
print(f"The least error is {regression.cv_path_['mse'].min():.4f}, and unscaled {unscaled.cv_path_['mse'].min():.4f}")

print("# Appendix")
standard = (food - food.mean()) / food.std()
by_pairs = sum(np.square(lowdim.pdist(rows)).sum() / len(rows) for _, rows in standard.groupby(three.labels_))
print(f"W from the centres {three.inertia_:.5f}, and from the pairs {by_pairs:.5f}")
soft = lowdim.GaussianMixture(3, covariance_type="spherical").fit(clouds)
print(pd.crosstab(soft.predict(clouds), last.labels, rownames=["soft"], colnames=["hard"]))
left, values, right = lowdim.truncated_svd(standard, 5)
print("The deviations follow from the SVD:", np.allclose(values / np.sqrt(len(food) - 1), diets.sdev_))
print("So do the scores:", np.allclose(left * values, diets.transform(food)), np.allclose(right, diets.components_))
print(diets.scores(food).corr().round(2).iloc[:3, :3] + 0.0)
print(f"The variances add up to {lowdim.PCA(scale=True).fit(food).explained_variance_.sum():.6f}")
uncentred = lowdim.PCA(1, center=False).fit(votes).loadings_["PC1"]
print(f"Uncentred, PC1 against the mean vote: {uncentred.corr(votes.mean()):.2f}")
print(pd.Series(datasets.load_fredmd(None, None).attrs["codes"]).value_counts().sort_index())
