// Agglomeration in which only clusters that a graph connects may merge.
#pragma once

#include "lowdim/hierarchy/chain.hpp"

namespace lowdim {

/// The edges, whose heights are their lengths, must connect the rows. They restrict which clusters may merge. A
/// height is that of the linkage over all pairs of rows, except that single linkage takes the shortest edge. Ward's
/// method needs dense rows with Euclidean keys. A merge may be lower than an earlier one, so the merges are not sorted.
std::vector<Merge> link_along_edges(const Pairs& pairs, const std::vector<Link>& edges, Linkage linkage);

}  // namespace lowdim
