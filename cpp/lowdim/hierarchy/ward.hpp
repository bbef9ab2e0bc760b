// Ward's method on the clusters' centres, in memory linear in the rows.
#pragma once

#include "lowdim/hierarchy/dendrogram.hpp"
#include "lowdim/matrix/rows.hpp"

namespace lowdim {

/// For dense rows. A height is twice the rise in the sum of squares: for two rows, their Euclidean key.
std::vector<Link> ward_links(const Rows& rows);

}  // namespace lowdim
