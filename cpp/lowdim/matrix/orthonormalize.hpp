// Orthonormal bases for blocks of tall vectors.
#pragma once

#include "lowdim/kernels/dense.hpp"
#include "lowdim/runtime/random.hpp"

namespace lowdim {

Dense<double> random_block(Index rows, Index columns, Random& random);

/// Removes from `block` its part along the orthonormal columns of `basis`, and returns basis' block.
Dense<double> project_out(View<const double> basis, Dense<double>& block);

/// Makes the columns of `block` orthonormal, and orthogonal to `basis`, keeping their span.
/// Where they are dependent, arbitrary directions fill the gap.
void orthonormalize(Dense<double>& block, View<const double> basis, Random& random);

/// Gram-Schmidt, so that each column keeps its direction as far as the earlier ones allow.
void orthonormalize_in_order(Dense<double>& columns);

}  // namespace lowdim
