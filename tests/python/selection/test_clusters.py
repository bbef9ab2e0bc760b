import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_digits, load_iris, load_wine, make_s_curve, make_swiss_roll
from sklearn.metrics import adjusted_rand_score

import lowdim
from lowdim import KMeans, check, choose_k, cluster_stability, datasets, read_table
from support import PENGUINS, blobs, normal, reference, run_r

pytestmark = pytest.mark.any_build

RANDOM = np.random.default_rng(0)


def ring(rows, radius=1.0, turns=1.0, noise=0.07):
    angles = RANDOM.uniform(0, 2 * np.pi * turns, rows)
    return radius * np.c_[np.cos(angles), np.sin(angles)] + noise * RANDOM.normal(size=(rows, 2))


def stacked(*parts):
    """The rows of the parts, shuffled, and each row's part."""
    order = RANDOM.permutation(sum(map(len, parts)))
    return np.vstack(parts)[order], np.repeat(np.arange(len(parts)), list(map(len, parts)))[order]


CLOUDS = {
    "gaussian": normal(300, 4),
    "elongated": normal(300, 4) * [8, 1, 1, 1],
    "wide": normal(50, 300),
    "uniform": RANDOM.uniform(size=(300, 2)),
    "log-normal": np.exp(normal(300, 4)),
    "shares": RANDOM.dirichlet([1, 1, 1], 800),
    "arc": ring(800, turns=0.6),
    "horseshoe": np.exp(-20 * (RANDOM.random((500, 1)) - np.linspace(-0.3, 1.3, 16)) ** 2) + 0.08 * normal(500, 16),
    "flags": np.c_[normal(600, 2), normal(600, 2) > 0.5, RANDOM.random((600, 2)) < 0.2],
    "indicators": np.eye(4)[RANDOM.integers(4, size=600)],
    "zeros": np.exp(0.4 * normal(800, 2)) * (RANDOM.random((800, 2)) < 0.6),
    "copies": np.repeat(normal(60, 3), 12, axis=0),
    "walks": normal(400, 5).cumsum(axis=0),
}
GROUPS = {
    "cigars": stacked(*(normal(300, 2, seed=part) * [12, 1] + [0, 7 * part] for part in range(2))),
    "rings": stacked(ring(300), ring(600, 2.2)),
    "unequal": stacked(0.3 * normal(60, 3), 2.5 * normal(600, 3, seed=1) + [14, 0, 0], normal(200, 3, seed=2) + 9),
    "one column of 80": stacked(*(normal(150, 80, seed=part) + 8 * part * np.eye(80)[5] for part in range(2))),
    "classes": stacked(
        *(RANDOM.random((150, 30)) < np.where(np.arange(30) % 3 == part, 0.88, 0.12) for part in range(3))
    ),
    "25 groups": stacked(*(normal(50, 25, seed=part) + 8 * np.eye(25)[part] for part in range(25))),
}


@pytest.mark.parametrize("kind", CLOUDS)
def test_one_cloud_has_segments_and_no_clusters(kind):
    choice = choose_k(CLOUDS[kind], [2, 3], scale=kind == "flags", series=kind == "walks")
    assert (choice.best, choice.verdict, choice.labels.max(), len(choice.valleys)) == (1, "none", 0, 0)
    assert choice.p_value >= 0.05
    assert choice.segment_labels.max() + 1 == choice.segments > 1
    assert "No evidence of clusters" in repr(choice)


@pytest.mark.parametrize("kind", GROUPS)
def test_groups_of_any_shape_and_number_are_found_whatever_ks_lists(kind):
    X, truth = GROUPS[kind]
    choice = choose_k(X, [2], scale=kind == "one column of 80")
    assert (choice.best, choice.verdict) == (truth.max() + 1, "clear")
    assert adjusted_rand_score(truth, choice.labels) > 0.97
    assert choice.best in choice.table.index
    assert set(np.ravel(choice.valleys.index.tolist())) == set(choice.labels)
    assert (np.diff(np.bincount(choice.labels)) <= 0).all()


@pytest.mark.parametrize(("columns", "count"), [(1, 3), (2, 2), (2, 6), (30, 4)])
def test_separated_mixtures(columns, count):
    assert choose_k(datasets.make_mixture(300, columns, count, weights=np.linspace(1, 3, count))[0], [2]).best == count


def test_a_valleys_density_is_that_of_the_mixture():
    choice = choose_k(normal(4000, 1) + 3.5 * (np.arange(4000) % 2)[:, None], [2])
    lowest = 2 * stats.norm.pdf(1.75) / (stats.norm.pdf(0) + stats.norm.pdf(3.5))
    assert lowest - 0.05 < choice.valleys["density"].item() < lowest + 0.15
    assert choice.table.loc[2, "eligible"]


def test_outliers_are_named_and_change_nothing_else():
    X = pd.DataFrame(blobs()[0], [f"r{row}" for row in range(300)])
    spoilt = pd.concat([X, pd.DataFrame([[0, 0, 99999, 0, 0], [0, 0, 0, -300, 0]], ["typo", "stray"])])
    clean, choice = choose_k(X, [2]), choose_k(spoilt, [2])
    assert list(choice.outliers) == ["typo", "stray"]
    assert choice.labels.tolist() == [*clean.labels, -1, -1]
    pd.testing.assert_frame_equal(choice.table, clean.table)


def test_a_far_group_is_no_outliers_and_a_repeated_code_is_no_group():
    X = normal(600, 3)
    X[:15, 0] += 200
    assert np.bincount(choose_k(X, [2]).labels).tolist() == [585, 15]
    X[:15, 0] = 99999
    assert choose_k(X, [2]).labels.tolist() == [-1] * 15 + [0] * 585


def test_a_group_too_rare_for_the_sample_is_found_in_all_rows():
    X, truth = stacked(
        normal(30_000, 4), normal(30_000, 4, seed=1) + 9 * np.eye(4)[1], normal(40, 4, seed=2) + 11 * np.eye(4)[0]
    )
    choice = choose_k(X, [2])
    assert choice.n_searched < len(X)
    assert np.array_equal(choice.labels == 2, truth == 2)
    assert adjusted_rand_score(truth, choice.labels) > 0.999


def test_rows_beyond_the_sample_follow_curved_groups():
    X, truth = stacked(ring(2500), ring(4000, 2.2))
    assert adjusted_rand_score(truth, choose_k(X, [2]).labels) == 1


def test_cosine_ignores_the_lengths_of_rows():
    X, truth = blobs(300, 40)
    lengths = np.exp(2 * normal(300, 1, seed=3))
    assert adjusted_rand_score(truth, choose_k(X * lengths, [2], metric="cosine").labels) == 1
    assert choose_k((normal(300, 40) + 1) * np.resize([1, 9], (300, 1)), [2], metric="cosine").best == 1


def test_sorting_the_rows_is_no_series():
    X, _ = blobs(300, 3)
    assert choose_k(X[np.argsort(X[:, 0])], [2]).best == 3


@pytest.mark.parametrize(("X", "status"), [(CLOUDS["arc"], "warning"), (GROUPS["cigars"][0], "pass")])
def test_check_takes_the_same_decision(X, status):
    assert check(KMeans(2).fit(X), X)["no-clusters"].status == status


def test_real_tables():
    assert choose_k(read_table(PENGUINS).X.dropna(), [2], scale=True).best in (2, 3)
    assert choose_k(load_wine().data, [2], scale=True).best == 3
    assert choose_k(load_iris().data, [2]).best in (2, 3)
    assert choose_k(load_digits().data, [2]).best >= 7


def test_a_questionnaire_has_no_clusters(real):
    assert choose_k(real("bfi25.csv").dropna(), [2]).verdict == "none"


def test_protein_has_segments_without_gaps(real):
    choice = choose_k(real("protein.csv"), scale=True)
    assert choice.best == 1
    assert choice.table["W"].iloc[1:].tolist() == pytest.approx(
        reference("protein")["best_of_5000"]["tot_withinss"][:7]
    )


def test_stability_tells_real_clusters_from_cuts():
    assert cluster_stability(blobs()[0], 3).mean == 1
    assert cluster_stability(normal(300, 10), 3).mean < 0.6


def test_what_sets_clusters_apart():
    X, groups = blobs()
    model = KMeans(3).fit(pd.DataFrame(X, columns=list("abcde")))
    table = model.crosstab(np.array(["x", "y", "z"])[groups])
    assert table.attrs["adjusted_rand"] == 1
    assert table.max(axis=1).tolist() == [100] * 3
    (cluster, column), found = next(model.distinctions(1).iterrows())
    values = X[:, "abcde".index(column)]
    error = np.sqrt(values.var() / 100 * 200 / 299)
    assert found["v_test"] == pytest.approx((values[model.labels_ == cluster].mean() - values.mean()) / error)


def test_a_chance_split_within_a_group_does_not_undo_a_clear_valley():
    crabs = pd.read_csv(run_r("write.csv(MASS::crabs)"))
    shapes = crabs[["FL", "RW", "CW", "BD"]].div(crabs["CL"], axis=0)
    for seed in range(4):
        labels = choose_k(shapes, [2], scale=True, random_state=seed).labels
        assert pd.crosstab(labels, crabs["sp"]).max(axis=1).sum() >= 198


@pytest.mark.parametrize("seed", range(4))
def test_long_groups_side_by_side_are_not_taken_for_a_curve(seed):
    truth = np.arange(400) % 2
    X = (normal(400, 4, seed=seed) + np.outer(truth, [0, 0, 7, 0])) * [20, 5, 1, 0.5]
    choice = choose_k(X @ np.linalg.qr(normal(4, 4))[0], [])
    assert adjusted_rand_score(truth, choice.labels) > 0.97


def test_the_crabs_species_part_although_size_dominates():
    crabs = pd.read_csv(run_r("write.csv(MASS::crabs)"))
    for seed in range(4):
        labels = choose_k(crabs.iloc[:, -5:], [], scale=True, random_state=seed).labels
        assert pd.crosstab(labels, crabs["sp"]).max(axis=1).sum() >= 198


@pytest.mark.parametrize(("make", "noise"), [(make_s_curve, 0.05), (make_swiss_roll, 0.3)])
def test_a_bent_sheet_is_one_cloud(make, noise):
    found = [choose_k(make(500, noise=noise, random_state=seed)[0], []).best for seed in range(6)]
    assert found == [1] * 6


def make_sorted_groups():
    """Return 5 separated squares, sorted by group and traced along a serpentine path within each."""
    points = np.random.default_rng(0).random((5, 150, 2))
    strips = np.floor(points[..., 0] * 8)
    order = np.argsort(strips + np.where(strips % 2, points[..., 1], 1 - points[..., 1]) / 2, axis=1)
    corners = 1.7 * np.array([[0, 0], [1, 0], [1, 1], [2, 1], [2, 2]])
    return (np.take_along_axis(points, order[..., None], axis=1) + corners[:, None]).reshape(-1, 2)


def test_the_order_of_undated_rows_is_not_time():
    X = make_sorted_groups()
    assert choose_k(X, []).best == choose_k(np.random.default_rng(0).permutation(X), []).best == 5
    findings = check(np.arange(750) // 150, X)
    assert (findings["no-clusters"].status, findings["boundaries"].status) == ("pass", "pass")
    assert lowdim.report(X).analysis.choice.best == 5


def test_dates_or_the_caller_declare_a_series():
    walks = pd.DataFrame(CLOUDS["walks"])
    dated = walks.set_axis(pd.date_range("2000", periods=len(walks))).sample(frac=1, random_state=0)
    assert choose_k(dated, []).best == choose_k(walks, [], series=True).best == 1
    assert choose_k(dated.sort_index(), [], series=False).best == choose_k(walks, []).best > 1
    assert check(lowdim.PCA().fit(walks), walks)["trend"].status == "not run"
    assert check(lowdim.PCA().fit(walks), walks, series=True)["trend"].status == "warning"


def test_stability_refits_with_the_weights_of_the_model():
    X = np.array([[0, 0], [0, 6], [40, 0]]).repeat(100, axis=0) + normal(300, 2) / 3
    weights = np.repeat([1, 1, 1e-4], 100)
    model = KMeans(2).fit(X, sample_weight=weights)
    assert cluster_stability(X, model, sample_weight=weights).mean > 0.99
    with pytest.raises(ValueError, match="sample_weight"):
        cluster_stability(X, model)


def test_no_segment_is_a_handful_of_extreme_rows():
    X = np.random.default_rng(0).standard_t(1.5, (600, 30))
    analysis = lowdim.report(X).analysis
    assert analysis.choice.best == 1
    assert np.bincount(analysis.labels).min() >= 0.02 * len(analysis.labels)
    assert np.bincount(choose_k(X).segment_labels + 1)[1:].min() >= 0.02 * len(analysis.labels)
