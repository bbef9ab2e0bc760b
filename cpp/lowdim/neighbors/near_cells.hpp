// Neighbours from the cells that a query's neighbourhood enters deeply enough, for distances or inner products.
#pragma once

#include "lowdim/neighbors/lists.hpp"
#include "lowdim/neighbors/signs.hpp"

namespace lowdim {

/// A query's first few cells give it a radius. It then scans each cell that begins within `effort` times that radius,
/// by its codes or, if there are any and they rule out enough, by its `signs`. So a query far from all items scans
/// nearly all of them, and no answer depends on the other queries. Without signs, an effort of 1 is exact.
void search_near_cells(const Pairs& pairs, const Cells& cells, const Signs* signs, Selves selves, float effort,
                       NeighborLists out);

}  // namespace lowdim
