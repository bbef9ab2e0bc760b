// The exact minimum spanning tree of mutual reachability, by Borůvka's method.
#pragma once

#include "lowdim/hierarchy/dendrogram.hpp"
#include "lowdim/neighbors/index.hpp"

namespace lowdim {

/// A link weighs the most of its pair's distance and its two rows' core distances.
///
/// `lists` are the rows' exact neighbours. A row's core key is `stretch` times that to its `core_rank`-th. At a rank of
/// 0 this is the tree of single linkage. Among links of one height, the nearer pairs come first.
std::vector<Link> spanning_tree(NeighborIndex& index, View<const Id> lists, Index core_rank, double stretch);

}  // namespace lowdim
