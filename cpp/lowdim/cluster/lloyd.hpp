// Lloyd's algorithm, skipping the rows whose nearest centre cannot have changed.
#pragma once

#include "lowdim/cluster/partition.hpp"

namespace lowdim {

struct LloydOptions {
    Index max_iterations = 300;
    /// Also stops once the squared shifts of the centres in one pass add up to no more than this.
    double tolerance = 0;
    /// Also stops once moving the centres in one pass lowers the sum of squares by less than this share.
    double least_gain = 0;
    /// Pruning never changes the result. Tests turn it off to show that.
    bool prune = true;
    /// Whether to sum the means afresh at the end, so that they depend on the labels alone. Running sums
    /// keep the rounding of rows that came and went.
    bool confirm = true;
};

/// Every row ends with its nearest centre. If the run converged without a tolerance, the centres
/// are also the means. The iterations include the last pass, in which nothing moves.
Partition lloyd(const Problem& problem, Points centres, const LloydOptions& options = {});

}  // namespace lowdim
