// Two routes to the SVD. The third is matrix/krylov.hpp.
#pragma once

#include "lowdim/matrix/factorize.hpp"
#include "lowdim/matrix/rows.hpp"

namespace lowdim {

/// Whether the Gram matrix is cheaper from the stored cells than from dense slabs.
inline bool suits_sparse_gram(const Rows& rows) {
    return rows.sparse() && rows.size() >= rows.dimension() && 8 * rows.row_cost() < rows.dimension();
}

/// Whether so few eigenpairs of a Gram matrix come sooner from Krylov iteration than from its reduction, even if the
/// spectrum is flat. Benchmark: bench.sweep's PCA of 1,000 x 1,536.
inline bool suits_krylov_on_gram(Index order, Index count) { return order >= 640 + 20 * count; }

/// Through the smaller Gram matrix: the `count` largest singular values and right vectors. Products are taken in
/// `arithmetic`, and summed in float64. Value i has a relative error of about epsilon * (value 1 / value i)^2.
Spectrum gram_svd(const Rows& rows, Index count, Precision arithmetic);

/// The right singular vectors v = Z' u / |Z' u| for the left ones u. Those of small values lose accuracy.
Dense<double> right_from_left(const Rows& rows, View<const double> left);

/// All the squared singular values, largest first, without vectors.
std::vector<double> gram_eigenvalues(const Rows& rows);

/// By orthogonal transformations alone, which never square the condition number. Tall rows are streamed through a QR
/// factorization; wide ones are copied.
Spectrum direct_svd(const Rows& rows, Index count);

}  // namespace lowdim
