// A hierarchy of rows, as the links that join them and as SciPy's linkage matrix.
#pragma once

#include <tuple>

#include "lowdim/runtime/index.hpp"

namespace lowdim {

/// Joins the cluster that holds one row with the cluster that holds another.
struct Link {
    double height;
    Id first, second;

    static Link between(Id one, Id other, double height) {
        return {height, std::min(one, other), std::max(one, other)};
    }
    bool operator<(const Link& other) const {
        return std::tie(height, first, second) < std::tie(other.height, other.first, other.second);
    }
};

/// Nodes below the number of rows are rows, and merge i makes the node that is i past them.
struct Merge {
    Id left, right;
    double height;
    Id size;
};

/// From the links of a spanning tree, lowest first. Links of one height keep their order.
std::vector<Merge> merges_of(std::vector<Link> links);

}  // namespace lowdim
