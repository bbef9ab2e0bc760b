// Knots: rows so close together, for their distance from the origin, that codes cannot order them. Copies that differ
// by rounding make them, and so do groups that one large cell sets far apart.
#pragma once

#include "lowdim/neighbors/descent.hpp"

namespace lowdim {

/// Mends a graph that was found with codes. Each knot is searched again, from an origin of its own.
void search_knots(const Pairs& pairs, const DescentOptions& options, NeighborLists graph);

}  // namespace lowdim
