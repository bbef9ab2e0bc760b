// The leading singular values and vectors, by the cheapest route that is accurate.
#pragma once

#include <limits>

#include "lowdim/matrix/factorize.hpp"
#include "lowdim/matrix/rows.hpp"

namespace lowdim {

enum class SvdRoute { automatic, gram, krylov, direct };

struct SvdOptions {
    /// A route that cannot be accurate, or does not apply, hands over to one that is.
    SvdRoute route = SvdRoute::automatic;
    /// What the caller knows of the rank, for example that centring took one away. Values beyond it
    /// are zero, and are no reason to leave the Gram route.
    Index rank_limit = std::numeric_limits<Index>::max();
};

struct SvdResult {
    Spectrum spectrum;  ///< Singular values, and orthonormal right vectors of arbitrary sign.
    SvdRoute route;     ///< The route that gave them.
};

/// `count` is between 1 and the smaller dimension.
SvdResult truncated_svd(const Rows& rows, Index count, const SvdOptions& options = {});

}  // namespace lowdim
