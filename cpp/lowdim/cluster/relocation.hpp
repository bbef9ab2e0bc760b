// Moves of whole centres, which escape optima that no move of a single row can.
#pragma once

#include <optional>

#include "lowdim/cluster/partition.hpp"
#include "lowdim/runtime/random.hpp"

namespace lowdim {

/// Proposes new centres: merge two clusters that are close, and spend the freed centre on splitting
/// another. Makes every such exchange whose split is expected to gain more than its merge loses.
/// If there is none and `gamble` is set, makes one of the most promising anyway.
std::optional<Points> propose_relocation(const Problem& problem, const Partition& partition, bool gamble,
                                         Random random);

}  // namespace lowdim
