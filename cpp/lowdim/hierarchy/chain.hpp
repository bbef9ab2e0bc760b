// Agglomeration by nearest-neighbour chains, on a stored matrix of distances (Müllner, 2011).
#pragma once

#include "lowdim/distance/pairs.hpp"
#include "lowdim/hierarchy/dendrogram.hpp"

namespace lowdim {

enum class Linkage { average, complete, single, ward };

/// For rows against themselves. It holds n (n - 1) / 2 doubles. Ward's method takes the distances as Euclidean.
std::vector<Link> link_by_chains(const Pairs& pairs, Linkage linkage);

}  // namespace lowdim
