import numpy as np
import pytest

from lowdim import (
    RandomProjection,
    datasets,
    distance_concentration,
    distance_distortion,
    intrinsic_dimension,
    jl_min_dim,
)
from support import normal, reference, standardized

SIMULATIONS = reference("simulations")


@pytest.mark.parametrize("case", SIMULATIONS["concentration"], ids=lambda case: str(case["d"]))
def test_concentration_in_the_cube(case):
    found = distance_concentration(np.random.default_rng(0).uniform(size=(300, case["d"])))
    assert found[["mean", "relative_spread"]].tolist() == pytest.approx(
        [case["mean"], case["relative_spread"]], rel=0.06
    )


def test_correlation_dimension_equals_r(real):
    found = intrinsic_dimension(standardized(real("usarrests.csv")), method="correlation")
    assert found == pytest.approx(SIMULATIONS["correlation_dimension"]["usarrests_scaled"], rel=1e-10)


def test_known_dimensions():
    cube, helix = np.random.default_rng(0).uniform(size=(500, 10)), datasets.make_helix(500, 10)[0]
    for name, X in (("cube", cube), ("helix", helix)):
        assert intrinsic_dimension(X, method="correlation") == pytest.approx(
            SIMULATIONS["correlation_dimension"][name], rel=0.06
        )
    sheet = normal(2000, 3) @ normal(3, 12, seed=1)
    for method in ("mle", "twonn"):
        assert intrinsic_dimension(sheet, method=method) == pytest.approx(3, abs=0.2)
        assert intrinsic_dimension(np.tile(sheet, (2, 1)), method=method) == intrinsic_dimension(sheet, method=method)


@pytest.mark.parametrize("kind", ["gaussian", "sparse"])
def test_random_projection_keeps_distances(kind):
    X = normal(500, 2000)
    model = RandomProjection(eps=0.4, kind=kind).fit(X)
    found = distance_distortion(X, model.transform(X))
    assert model.n_components_ == jl_min_dim(500, 0.4) == 424
    assert found["max_distortion"] < 0.4
    assert found["mean_ratio"] == pytest.approx(1, abs=0.03)
    with pytest.raises(ValueError, match="Raise eps"):
        RandomProjection(kind=kind).fit(X)
