// Laplacian eigenmaps (Belkin and Niyogi, 2003), as a start for a layout.
#pragma once

#include "lowdim/matrix/rows.hpp"

namespace lowdim {

/// The `count` smoothest non-constant functions on a connected graph, given as a symmetric sparse matrix
/// of weights. A start need not be exact, so the work is capped, and a large graph takes them from a coarser one.
Dense<double> spectral_layout(const Storage& graph, Index count);

}  // namespace lowdim
