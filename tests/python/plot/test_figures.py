import itertools

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

import lowdim
from lowdim import plot
from support import blobs, normal

matplotlib.use("agg")
pytestmark = pytest.mark.any_build

NAMES = [r"$\broken{$", "<script>", "=SUM(A1)", "_hidden", "plain"]
X = pd.DataFrame(blobs(45)[0], [f"{NAMES[row % 5]} {row}" for row in range(45)], NAMES)
GROUPS = pd.Series(np.array(NAMES)[blobs(45)[1]], name=NAMES[0])
MODEL = lowdim.PCA().fit(X)

MIXTURES = lowdim.choose_mixture(X, range(1, 5))

FIGURES = {
    "bic": lambda: plot.bic(MIXTURES),
    "ellipses": lambda: plot.ellipses(MIXTURES, X),
    "forecasts": lambda: plot.forecasts(lowdim.forecast(X, NAMES[0]), shaded=[(30, 35)]),
    "r_squared": lambda: plot.r_squared(MODEL, "PC2", NAMES[::-1]),
    "principal_line": lambda: plot.principal_line(X.iloc[:, :2]),
    "principal_plane": lambda: plot.principal_plane(X.iloc[:, :3], GROUPS),
    "scree": lambda: plot.scree(lowdim.choose_rank(X)),
    "cumulative_share": lambda: plot.cumulative_share(lowdim.bootstrap_pca(X, 3)),
    "cv_curve": lambda: plot.cv_curve(lowdim.PCR().fit(X, X["plain"])),
    "loadings": lambda: plot.loadings(lowdim.bootstrap_pca(X), "PC2"),
    "scores": lambda: plot.scores(MODEL, X, GROUPS),
    "biplot": lambda: plot.biplot(MODEL, X, GROUPS),
    "factor": lambda: plot.factor(
        MODEL, X.set_axis(pd.date_range("2000", periods=45)), shaded=[("2000-01-05", "2000-01-09")]
    ),
    "bootstrap": lambda: plot.bootstrap(lowdim.bootstrap_pca(X)),
    "clusters": lambda: plot.clusters(lowdim.KMeans(3).fit(X), X, NAMES[:2]),
    "correlations": lambda: plot.correlations(X),
    "dendrogram": lambda: plot.dendrogram(lowdim.AgglomerativeClustering(3).fit(X)),
    "heat_map": lambda: plot.heat_map(lowdim.AgglomerativeClustering(3).fit(X), X),
    "markers": lambda: plot.markers(lowdim.describe_clusters(X, GROUPS)),
    "k_evidence": lambda: plot.k_evidence(lowdim.choose_k(X, range(1, 5))),
    "silhouettes": lambda: plot.silhouettes(X, GROUPS),
    "steps": lambda: plot.steps(X, 3, init="random-labels"),
    "mixture": lambda: plot.mixture(lowdim.GaussianMixture(3).fit(X), X),
    "embedding": lambda: plot.embedding(lowdim.UMAP().fit(X), X["plain"]),
    "distances": lambda: plot.distances(X, MODEL.transform(X)[:, :2]),
    "concentration_curve": lambda: plot.concentration_curve(X),
    "concentration_surface": lambda: plot.concentration_surface((20, 40), (2, 9)),
    "hover_map": lambda: plot.hover_map(lowdim.ClassicalMDS().fit(X), GROUPS),
    "scores_3d": lambda: plot.scores_3d(MODEL, X, GROUPS),
}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.mark.parametrize("name", plot.__all__)
def test_every_figure_draws_with_awkward_names(name):
    result = FIGURES[name]()
    if hasattr(result, "to_plotly_json"):
        assert result.data
        assert "<script>" not in str(result.to_plotly_json())
    else:
        for ax in np.ravel(result):
            ax.figure.canvas.draw()
            assert ax.has_data()


def test_the_score_map_shows_the_scores_on_equal_axes_with_separate_labels():
    ax = plot.scores(MODEL, X)
    ax.figure.canvas.draw()
    assert_allclose(ax.collections[0].get_offsets(), MODEL.transform(X)[:, :2])
    assert (ax.get_aspect(), ax.get_xlabel()) == (1, f"PC1 ({MODEL.explained_variance_ratio_[0]:.1%})")
    boxes = [label.get_window_extent().padded(-0.5) for label in ax.texts]
    assert len(boxes) > 10
    assert not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))


def test_the_heat_map_holds_the_correlations_under_their_names():
    frame = X.set_axis(list("abcde"), axis=1).mask(np.eye(45, 5, dtype=bool))
    ax = plot.correlations(frame)
    names = [label.get_text() for label in ax.get_yticklabels()]
    np.testing.assert_allclose(ax.images[0].get_array(), frame.corr().loc[names, names])


def test_arrows_that_point_one_way_all_get_labels_that_do_not_collide():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(300, 1)) + random.normal(size=(300, 8)) * np.r_[[0.2] * 7, 9])
    frame = frame.add_prefix("a rather long name ")
    ax = plot.biplot(lowdim.PCA(scale=True).fit(frame), frame)
    ax.figure.canvas.draw()
    boxes = [matplotlib.text.Text.get_window_extent(label) for label in ax.texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 8


def test_the_heat_map_and_the_dendrogram_share_the_order_and_the_heights():
    model = lowdim.AgglomerativeClustering(3).fit(X)
    tree, cells = plot.heat_map(model, X[["plain"]])
    expected = ((X["plain"] - X["plain"].mean()) / X["plain"].std()).iloc[model.order_]
    assert_allclose(cells.images[0].get_array().ravel(), expected)
    assert [label.get_text().split()[-1] for label in cells.get_yticklabels()] == list(map(str, model.order_))
    assert_allclose([line[1, 0] for line in tree.collections[0].get_segments()], model.distances_)


@pytest.mark.parametrize("columns", [None, NAMES[:2]])
def test_an_ellipse_holds_95_percent_of_its_component(columns):
    rows = normal(4000, 5) @ normal(5, 5, seed=1) * [1, 1000, 1, 0.01, 1] + 7
    ax = plot.ellipses(lowdim.GaussianMixture().fit(rows := pd.DataFrame(rows, columns=NAMES)), rows, columns)
    assert ax.lines[0].get_path().contains_points(ax.collections[0].get_offsets()).mean() == pytest.approx(
        0.95, abs=0.01
    )


def test_the_principal_line_lies_between_the_regressions_and_its_residuals_are_perpendicular():
    rows = lowdim.datasets.make_twins(50, correlation=0.6).to_numpy()
    ax = plot.principal_line(rows)
    component, forward, backward = (np.divide(*np.subtract(line.get_xy2(), line.get_xy1())[::-1]) for line in ax.lines)
    assert_allclose([forward, 1 / backward], [np.polyfit(*rows.T, 1)[0], np.polyfit(*rows.T[::-1], 1)[0]])
    assert forward < component < backward
    assert_allclose(np.diff(ax.collections[0].get_segments(), axis=1)[:, 0] @ [1, component], 0, atol=1e-12)


MONTHS = pd.date_range("2000", periods=45, freq="MS", name="date")


@pytest.mark.parametrize(
    "shaded",
    [
        "1929-08:1933-03,2001-03:2001-11",
        [("2001-03", "2001-11")],
        pd.DataFrame({"name": ["dot-com"], "peak": ["March 2001"], "trough": ["December 2001"]}),
        pd.Series(MONTHS.isin(MONTHS[14:23]), MONTHS),
        "observation_date;USREC\n2001-02-01;0\n2001-03-01;1\n2001-11-01;1\n2001-12-01;0\n",
        "Peak,Trough\n3/1/2001,12/1/2001\n3/1/1857,12/1/1858\n",
    ],
)
def test_periods_are_shaded_however_they_are_given(shaded, tmp_path):
    if isinstance(shaded, str) and "\n" in shaded:
        (tmp_path / "periods.csv").write_text(shaded)
        shaded = tmp_path / "periods.csv"
    [patch] = plot.factor(MODEL, X.set_axis(MONTHS), shaded=shaded).patches
    expected = matplotlib.dates.date2num(pd.to_datetime(["2001-03", "2001-12"]))
    assert_allclose([patch.get_x(), patch.get_x() + patch.get_width()], expected, atol=1.01)


@pytest.mark.parametrize("shaded", ["2002:2001", "2001:soon", [1, 2, 3], pd.Series(2, MONTHS)])
def test_odd_periods_are_refused(shaded):
    with pytest.raises(ValueError, match="to shade"):
        plot.factor(MODEL, X.set_axis(MONTHS), shaded=shaded)
