import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

from lowdim import describe_clusters
from support import PENGUINS, normal, reference, standardized

pytestmark = pytest.mark.any_build
FRAME = pd.read_csv(PENGUINS)


def wide(found, figure):
    return found.table[found.table["level"].isna()].pivot(index="cluster", columns="column", values=figure)


@pytest.mark.parametrize("frame", [FRAME, FRAME.dropna(subset="body_mass_g")], ids=["gaps", "complete"])
def test_penguins_as_in_factominer(frame):
    """The two rows without measurements have a year."""
    expected, found = reference("hierarchies")["penguins"], describe_clusters(frame.iloc[:, 1:], frame["species"])
    columns = expected["columns"][: 4 + (len(frame) == 342)]
    for figure in ("v_test", "mean", "p_value"):
        assert_allclose(wide(found, figure)[columns], np.array(expected[figure])[:, : len(columns)], rtol=1e-8)
    assert "island=Biscoe (100% against 49%)" in str(found)


def test_levels_get_the_hypergeometric_mid_p_value():
    frame = FRAME[["island", "sex"]]
    for line in describe_clusters(frame, FRAME["species"]).table.itertuples():
        cells = frame[line.column].dropna()
        inside = FRAME["species"][cells.index] == line.cluster
        count, law = (
            (cells[inside] == line.level).sum(),
            stats.hypergeom(len(cells), (cells == line.level).sum(), inside.sum()),
        )
        assert line.p_value == pytest.approx(2 * min(law.cdf(count - 1), law.sf(count)) + law.pmf(count), rel=1e-8)
        assert line.mean == pytest.approx(count / inside.sum())
        assert line.v_test * (line.mean - line.overall_mean) >= 0 or line.p_value > 0.9


def test_levels_stay_in_order_where_their_p_values_underflow():
    labels = np.arange(40_000) % 2
    frame = pd.DataFrame({"same": labels, "near": np.where(np.arange(40_000) < 4000, 0, labels)}).astype("category")
    tests = describe_clusters(frame, labels).table.query("cluster == 1 and level == 1").set_index("column")["v_test"]
    assert 100 < tests["near"] < tests["same"] < 300


def test_sparse_counts_name_their_terms_as_dense_ones_do():
    random, labels = np.random.default_rng(0), np.arange(600) % 3
    counts = random.poisson(0.05 + (np.arange(200) // 2 == labels[:, None]))
    names = [f"w{number}" for number in range(200)]
    found, dense = (describe_clusters(X, labels, columns=names) for X in (sparse.csr_array(counts), counts))
    assert [set(terms) for _, terms in found.top(2).items()] == [{"w0", "w1"}, {"w2", "w3"}, {"w4", "w5"}]
    for figure in ("v_test", "mean", "present"):
        assert_allclose(wide(found, figure), wide(dense, figure), atol=1e-9)
    assert_allclose(wide(found, "present")["w0"][0], (counts[labels == 0, 0] > 0).mean())
    assert_array_equal(found.typical["position"], dense.typical["position"])
    assert len(describe_clusters(sparse.csr_array(counts), labels, n_columns=4).table) == 12


def test_typical_rows_are_nearest_to_the_standardized_mean():
    X, labels = pd.DataFrame(normal(90, 4) * [1, 10, 100, 1000]).rename("r{}".format), np.arange(90) % 3
    Z = standardized(X)
    distances = pd.Series(np.linalg.norm(Z[labels == 1] - Z[labels == 1].mean(axis=0), axis=1), X.index[labels == 1])
    assert list(describe_clusters(X, labels).typical.query("cluster == 1")["row"]) == list(distances.nsmallest(5).index)


def test_labels_are_matched_by_name_and_may_be_missing():
    X = FRAME.iloc[:, 2:6].rename("p{}".format)
    labels = FRAME["sex"].set_axis(X.index)
    found, expected = (
        describe_clusters(X, labels[::-1]),
        describe_clusters(X[labels.notna()], labels.dropna().to_numpy()),
    )
    pd.testing.assert_frame_equal(found.table, expected.table)
    assert list(found.typical["row"]) == list(expected.typical["row"]) == list(X.index[found.typical["position"]])
    assert found.notes == ["Left out 11 rows without a label."]
    with pytest.raises(ValueError, match="other rows"):
        describe_clusters(X, labels.rename(str.upper))


def test_one_group_a_constant_and_an_empty_column():
    X = pd.DataFrame({"a": [1.0, 2, 3, 5], "constant": 7, "empty": np.nan})
    assert (describe_clusters(X, [0] * 4).table["v_test"] == 0).all()
    found = describe_clusters(X, [-1, 0, 0, 1])
    assert (wide(found, "v_test")["constant"] == 0).all()
    assert "No cell is observed in 'empty'" in str(found)
    assert "Noise (1 row)" in str(found)


def test_weighted_v_tests_are_standard_normal_in_random_groups():
    random = np.random.default_rng(0)
    weights, labels = random.lognormal(0, 1, 600), np.arange(600) % 3
    frame = pd.DataFrame(random.normal(size=(600, 400))).assign(
        **{f"category {index}": random.choice(["a", "b"], 600) for index in range(400)}
    )
    table = describe_clusters(frame, labels, sample_weight=weights).table
    assert_allclose(table.groupby(table["level"].isna())["v_test"].std(), 1, atol=0.07)
    first = table.query("cluster == 0 and column == 0").iloc[0]
    assert first["overall_mean"] == pytest.approx(np.average(frame[0], weights=weights))
    assert first["mean"] == pytest.approx(np.average(frame[0][::3], weights=weights[::3]))
