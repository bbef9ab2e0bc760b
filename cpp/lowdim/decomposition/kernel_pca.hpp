// The heavy parts of kernel PCA and classical scaling.
#pragma once

#include "lowdim/matrix/krylov.hpp"

namespace lowdim {

/// Replaces each of the non-negative cells x by exp(-rate * x).
void decay_in_place(View<double> cells, double rate);

/// The largest eigenpairs of a symmetric matrix with its row and column means taken out.
/// The result is unconverged if a dense factorization would be the faster way.
KrylovResult centred_eigenpairs(View<const double> symmetric, Index count);

}  // namespace lowdim
