import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from lowdim import KMeans, kmeans_steps
from support import lehmer_table, reference


@pytest.mark.parametrize("algorithm", ["hartigan", "lloyd"])
@pytest.mark.parametrize("case", reference("kmeans_fixed_starts"), ids=lambda case: f"{case['file']}-{case['k']}")
def test_real_data_from_fixed_centres(real, case, algorithm):
    X, expected = real(case["file"]), case["hartigan_wong" if algorithm == "hartigan" else "lloyd"]
    model = KMeans(case["k"], algorithm=algorithm, init=X.iloc[case["start_rows"]], scale=case["scaled"]).fit(X)
    assert_array_equal(model.labels_, expected["labels"])
    assert_allclose(model.within_ss_, expected["withinss"], rtol=1e-10)
    assert model.n_iter_ == expected["iter"]


@pytest.mark.parametrize("algorithm", ["hartigan", "lloyd"])
@pytest.mark.parametrize("case", reference("generated")["kmeans"], ids=lambda case: str(case["seed"]))
def test_generated_data_from_fixed_centres(case, algorithm):
    X, expected = lehmer_table(case["rows"], case["columns"], 4, case["seed"]), case[algorithm]
    for form in (X, sparse.csr_array(X)):
        model = KMeans(case["k"], algorithm=algorithm, init=X[: case["k"]]).fit(form)
        assert "".join(chr(ord("a") + label) for label in model.labels_) == expected["labels"]
        assert model.inertia_ == pytest.approx(expected["inertia"], rel=1e-11)
        assert model.n_iter_ == expected["iterations"]


def test_three_diets(real):
    expected, model = reference("protein")["k3"], KMeans(3, scale=True).fit(real("protein.csv"))
    assert model.inertia_ == pytest.approx(expected["tot_withinss"], rel=1e-12)
    assert model.total_ss_ == pytest.approx(expected["totss"], rel=1e-12)
    assert model.between_ss_ / model.total_ss_ == pytest.approx(expected["between_share"], rel=1e-12)
    assert sorted(model.members().values()) == sorted(expected["members"])
    ours = model.profile("standard").to_numpy()[np.argsort(model.sizes_)]
    assert_allclose(ours, np.array(expected["centers"])[np.argsort(expected["sizes"])], atol=1e-12)


def test_defaults_find_the_best_seven_diets(real):
    X, best = real("protein.csv"), reference("protein")["k7"]["tot_withinss"]
    assert sum(KMeans(7, scale=True, random_state=seed).fit(X).inertia_ < best + 1e-9 for seed in range(100)) >= 99


def test_two_clusters_are_the_parties(real, data_folder):
    party = pd.read_csv(data_folder / "rollcall-members.csv")["party"].to_numpy()
    counts = pd.crosstab(KMeans(2, scale=True).fit_predict(real("rollcall-votes.csv")), party)
    assert counts[["D", "R"]].max().sum() == 436


def test_steps_from_random_labels():
    case = reference("simulations")["three_clouds"]
    X = np.array(case["points"])
    steps = list(kmeans_steps(X, 3, init=pd.DataFrame(X).groupby(case["start_labels"]).mean()))
    assert len(steps) == case["iter"]
    assert_array_equal(steps[-1].labels, case["labels"])
    assert steps[-1].inertia == pytest.approx(case["tot_withinss"])
    assert (np.diff([step.inertia for step in steps]) <= 0).all()
