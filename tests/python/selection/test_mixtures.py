import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score

import lowdim
from lowdim import choose_mixture
from support import normal, reference, run_r

pytestmark = pytest.mark.any_build


@pytest.mark.parametrize(
    ("name", "best", "bic"), [("faithful", ("tied", 3), 2314.2957), ("iris", ("full", 2), 574.0178)]
)
def test_no_fit_is_worse_than_mclusts(name, best, bic):
    X = load_iris().data if name == "iris" else pd.read_csv(run_r("write.csv(faithful)"), index_col=0)
    choice = choose_mixture(X)
    table = choice.table.set_index(["covariance_type", "n_components"])
    for fit in reference("mixtures")[name]:
        assert table.loc[(fit["covariance_type"], fit["k"]), "log_likelihood"] >= fit["log_likelihood"] - 1e-4
    assert (choice.best.covariance_type, choice.best.n_components) == table.index[0] == best
    assert_allclose([choice.best.bic(X), table["bic"].iloc[0]], bic, atol=1e-3)
    assert_allclose([model.bic(X) for model in map(choice.models.get, table.index)], table["bic"], atol=0.01)
    assert_allclose(choice.uncertainty, 1 - choice.best.predict_proba(X).max(axis=1))


def test_the_range_grows_to_the_number_of_components(tmp_path):
    X, groups = lowdim.datasets.make_mixture(1200, 3, 12, separation=8)
    choice = choose_mixture(X)
    assert choice.best.n_components == 12
    assert adjusted_rand_score(choice.labels, groups) > 0.99
    assert "the most that were tried" in str(choose_mixture(X, [2, 3]))
    lowdim.save(choice.best, tmp_path / "model")
    assert (lowdim.load(tmp_path / "model").predict(X) == choice.labels).all()


def test_a_skewed_cloud_needs_components_that_are_no_groups():
    X = np.exp(normal(600, 2) / 2)
    choice = choose_mixture(X, range(1, 5))
    assert choice.best.n_components > 1
    assert "not always groups" in str(choice)
    assert lowdim.check(choice.best, X)["boundaries"].status == "warning"
    assert choose_mixture(normal(600, 2), range(1, 5)).best.n_components == 1


def test_a_collapse_on_ties_cannot_win():
    X = pd.DataFrame(normal(300, 2)).assign(flag=np.arange(300) % 2)
    choice = choose_mixture(X, range(1, 4))
    assert choice.table["bic"].min() < choice.table["bic"][0]
    assert not choice.best.collapsed_.any()
    assert "closed in on tied values" in str(choice)


def test_a_wide_table_gets_no_singular_covariance():
    assert choose_mixture(normal(12, 30), [1, 2]).best.covariance_type in ("diag", "spherical")


@pytest.mark.parametrize("seed", range(3))
def test_rounding_makes_no_components_and_hides_none(seed):
    X = normal(500, 2, seed=seed)
    assert choose_mixture(X.round()).best.n_components == 1
    assert choose_mixture((X + 6 * (np.arange(500) % 2)[:, None]).round()).best.n_components == 2
