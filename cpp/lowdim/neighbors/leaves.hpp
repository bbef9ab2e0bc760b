// Small, overlapping sets of rows that lie near each other.
#pragma once

#include "lowdim/distance/packed.hpp"

namespace lowdim {

/// Each leaf has a centre, and each row belongs to the leaves of its few nearest centres. The centres are found region
/// by region, and a row meets only those near its region, so the cost grows almost as the rows do.
struct Leaves {
    /// A leaf is the nearest for about `size` rows.
    Leaves(const Rows& rows, Coding coding, Index size, Index per_row);

    Index count = 0;
    /// Column i holds the leaves of row i, nearest first.
    Dense<Id> of_rows;
};

}  // namespace lowdim
