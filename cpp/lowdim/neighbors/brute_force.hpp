// Exact neighbours under any metric, by measuring every pair.
#pragma once

#include "lowdim/distance/pairs.hpp"
#include "lowdim/neighbors/lists.hpp"

namespace lowdim {

void brute_force_neighbors(const Pairs& pairs, Selves selves, NeighborLists out);

/// For each query and each of its `targets`, the number of other items that come before the target
/// among the query's neighbours.
void neighbor_ranks(const Pairs& pairs, Selves selves, View<const Id> targets, View<Id> ranks);

}  // namespace lowdim
