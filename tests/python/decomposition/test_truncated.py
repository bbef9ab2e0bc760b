import numpy as np
import pytest
import sklearn.decomposition
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from lowdim import PCA, TruncatedSVD, truncated_svd
from support import normal


@given(
    st.integers(1, 260),
    st.integers(1, 260),
    st.integers(1, 260),
    st.floats(0, 1),
    st.sampled_from(["auto", "krylov"]),
    st.sampled_from([np.float32, np.float64]),
    st.booleans(),
    st.booleans(),
)
def test_triplets_meet_the_stated_residual(rows, columns, rank, share, solver, dtype, center, as_sparse):
    X = (normal(rows, rank) * np.logspace(0, -3, rank) @ normal(rank, columns, seed=1)).astype(dtype)
    count = max(int(share**3 * min(rows, columns)), 1)
    U, s, Vt = truncated_svd(sparse.csr_array(X) if as_sparse else X, count, center=center, solver=solver)
    X = X.astype(float) - center * X.mean(axis=0, dtype=float)
    tolerance = 1e-5 if dtype == np.float32 else 1e-9
    assert U.dtype == s.dtype == Vt.dtype == dtype
    assert_allclose(s, np.linalg.svd(X, compute_uv=False)[:count], atol=tolerance * s[0])
    assert np.linalg.norm(X.T @ U - Vt.T * s, axis=0).max() <= tolerance * s[0]
    assert_allclose(U.T @ U, np.eye(count), atol=10 * tolerance)
    assert_allclose(Vt @ Vt.T, np.eye(count), atol=10 * tolerance)


def test_krylov_finds_every_copy_of_a_repeated_value():
    values = np.concatenate([np.full(25, 2.0), np.linspace(1, 0, 975)])
    model = TruncatedSVD(30, algorithm="krylov").fit(sparse.diags_array(values))
    assert model.solver_ == "krylov"
    assert_allclose(model.singular_values_, values[:30], rtol=1e-12)


def test_krylov_resolves_small_values_beside_a_huge_column():
    X = sparse.random_array((1500, 400), density=0.03, rng=0) @ sparse.diags_array([1e8] + [1.0] * 399)
    model = PCA(6, svd_solver="krylov").fit(X)
    assert model.solver_ == "krylov"
    assert_allclose(
        model.singular_values_, np.linalg.svd(X.toarray() - X.mean(axis=0), compute_uv=False)[:6], rtol=1e-8
    )


@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_the_sparse_gram_route_with_weights_and_a_far_column(offset):
    X = sparse.hstack(
        [sparse.random_array((3000, 60), density=0.03, rng=0), (normal(3000, 1) + offset) * (offset > 0)]
    ).tocsr()
    weights = np.arange(3000) % 3 + 1
    found, expected = (
        PCA(8, scale=True, svd_solver="gram").fit(form, sample_weight=weights) for form in (X, X.toarray())
    )
    assert_allclose(found.components_, expected.components_, atol=1e-9)


def test_a_huge_sparse_matrix_stays_sparse():
    diagonal = sparse.diags_array(1 / np.arange(1.0, 100_001))
    assert_allclose(truncated_svd(diagonal, 3)[1], [1, 1 / 2, 1 / 3])


def test_estimator_equals_scikit_learn():
    X = sparse.random_array((90, 40), density=0.2, rng=0)
    ours, theirs = TruncatedSVD(4).fit(X), sklearn.decomposition.TruncatedSVD(4, algorithm="arpack").fit(X)
    assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-9)
    assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)
    assert_allclose(ours.inverse_transform(ours.transform(X)), theirs.inverse_transform(theirs.transform(X)), atol=1e-9)
    with pytest.raises(ValueError, match="n_components=41"):
        TruncatedSVD(41).fit(X)
