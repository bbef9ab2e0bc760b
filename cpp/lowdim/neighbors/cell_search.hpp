// Exact Euclidean and cosine neighbours, by ruling out whole cells.
#pragma once

#include "lowdim/neighbors/cells.hpp"
#include "lowdim/neighbors/lists.hpp"

namespace lowdim {

/// `homes` gives a cell near each query.
void search_cells(const Pairs& pairs, const Cells& cells, Selves selves, std::span<const Id> homes, NeighborLists out);

}  // namespace lowdim
