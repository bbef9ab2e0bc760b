// Hartigan and Wong's algorithm (Applied Statistics algorithm 136, 1979), move for move as R runs it.
#pragma once

#include "lowdim/cluster/partition.hpp"

namespace lowdim {

struct HartiganOptions {
    /// The most optimal-transfer passes.
    Index max_iterations = 300;
    /// Stops short of an optimum once a pass lowers the sum of squares by less than this.
    double least_gain = 0;
    /// Pruning never changes the result. Tests turn it off to show that.
    bool prune = true;
};

/// Moves single rows until no move lowers the within-cluster sum of squares.
///
/// It departs from R only where R gives up: an empty starting cluster is repaired, a quick-transfer
/// stage that reaches its limit hands back to the optimal one, and a move must gain more than
/// rounding, so that tied rows cannot cycle.
Partition hartigan_wong(const Problem& problem, Points centres, const HartiganOptions& options = {});

}  // namespace lowdim
