import numpy as np
import pandas as pd
import polars
import pytest
from numpy.testing import assert_allclose

import lowdim
from support import PENGUINS, reference

EXPECTED = reference("famd")
COMPLETE = pd.read_csv(PENGUINS).drop(columns="year").dropna()


@pytest.mark.parametrize("kind", ["famd", "mca"])
def test_eigenvalues_are_those_of_factominer(kind):
    model = lowdim.FAMD().fit(COMPLETE[EXPECTED[kind]["columns"]])
    assert_allclose(model.explained_variance_, EXPECTED[kind]["eigenvalues"], rtol=1e-10)
    assert_allclose(100 * model.importance_["share"], EXPECTED[kind]["percentages"], rtol=1e-10)
    assert_allclose(model.scores(COMPLETE[EXPECTED[kind]["columns"]]).var(ddof=0), model.explained_variance_)


def test_coordinates_are_those_of_factominer():
    found = lowdim.FAMD(3).fit(COMPLETE).scores(COMPLETE).loc[EXPECTED["famd"]["first_rows"]].to_numpy()
    expected = np.array(EXPECTED["famd"]["coordinates"])
    assert_allclose(found * np.sign(found[0] * expected[0]), expected, rtol=1e-9)


def test_pca_of_a_preparation_is_famd():
    model = lowdim.PCA().fit(lowdim.Preparation().fit_transform(COMPLETE))
    assert_allclose(model.explained_variance_, EXPECTED["famd"]["eigenvalues"], rtol=1e-10)


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame.astype({"sex": "category", "island": "string"}),
        lambda frame: frame.assign(sex=frame["sex"] == "male"),
        lambda frame: polars.from_pandas(frame),
        lambda frame: frame.assign(body_mass_g=frame["body_mass_g"] * 1e-20).iloc[:, ::-1],
    ],
)
def test_types_units_and_order_play_no_part(form):
    assert_allclose(lowdim.FAMD().fit(form(COMPLETE)).explained_variance_, EXPECTED["famd"]["eigenvalues"])


def test_weights_equal_repeated_rows():
    counts = np.random.default_rng(0).integers(0, 4, len(COMPLETE))
    weighted, repeated = (
        lowdim.FAMD(4).fit(COMPLETE, sample_weight=counts),
        lowdim.FAMD(4).fit(COMPLETE.loc[COMPLETE.index.repeat(counts)]),
    )
    assert_allclose(weighted.transform(COMPLETE), repeated.transform(COMPLETE), atol=1e-10)


def test_gaps_are_refused_or_imputed():
    frame = pd.read_csv(PENGUINS).drop(columns="year")
    with pytest.raises(ValueError, match=r"missing cells.*bill_length_mm"):
        lowdim.FAMD().fit(frame)
    model = lowdim.FAMD(3, missing="impute").fit(frame)
    assert_allclose(100 * model.explained_variance_ratio_, EXPECTED["famd"]["percentages"][:3], atol=0.3)
    assert np.isfinite(model.transform(frame)).all()
