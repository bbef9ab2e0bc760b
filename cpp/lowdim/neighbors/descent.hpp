// An approximate neighbour graph of dense rows, in almost linear time: overlapping leaves, then NN-descent.
#pragma once

#include <optional>

#include "lowdim/distance/pairs.hpp"
#include "lowdim/neighbors/lists.hpp"

namespace lowdim {

struct DescentOptions {
    /// It works until a sample of rows has this share of its true neighbours.
    double recall = 0.99;
    /// If not, it declines wherever the exact search is about as fast.
    bool forced = false;
    std::uint64_t seed = 0;
};

/// For rows against themselves, with keys that are squared distances. Gives the measured recall, or nothing if it
/// declines or finds that the goal would cost as much as the exact search. The distances that it writes are exact.
std::optional<double> graph_by_descent(const Pairs& pairs, const DescentOptions& options, NeighborLists out);

}  // namespace lowdim
