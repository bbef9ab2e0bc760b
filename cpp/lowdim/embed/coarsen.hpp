// A smaller graph with the same large-scale shape, by aggregation as in algebraic multigrid.
#pragma once

#include "lowdim/embed/affinities.hpp"
#include "lowdim/matrix/rows.hpp"

namespace lowdim {

struct CoarseGraph {
    /// For a symmetric sparse matrix of weights. A coarse vertex is a vertex with the neighbours that it finds free.
    explicit CoarseGraph(const Storage& fine);

    Storage storage() const {
        return {edges.size(),         edges.size(),         Precision::float32,
                edges.weights.data(), edges.targets.data(), edges.offsets.data()};
    }

    std::vector<Id> parents;
    /// The sums of the fine weights. Those within a coarse vertex make a loop, so that it keeps their degree.
    Edges edges;
};

}  // namespace lowdim
