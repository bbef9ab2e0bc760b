// The lightest link from each component of a forest to any other row: one round of Borůvka's method.
#pragma once

#include <atomic>
#include <mutex>

#include "lowdim/hierarchy/dendrogram.hpp"
#include "lowdim/neighbors/index.hpp"

namespace lowdim {

/// Heights are keys of mutual reachability: the largest of a pair's key and its two rows' core keys.
struct Forest {
    /// Each row's component, numbered from 0.
    std::vector<Id> components;
    /// Infinite for a row that needs no link, since it is a copy of an earlier one.
    std::vector<double> core_keys;
};

/// The lightest links known. Only a lighter one replaces a link that it starts with; among those, ties go to the lower
/// rows. So the result depends neither on the order of the offers nor on how many are pruned.
class Bridges {
public:
    explicit Bridges(std::vector<Link> known);

    const Link& of(Id component) const { return links_[component]; }
    /// A heavier link cannot count.
    double limit(Id component) const { return limits_[component].load(std::memory_order_relaxed); }
    void offer(Id component, Link link);

private:
    std::vector<Link> links_;
    std::vector<std::atomic<double>> limits_;
    std::mutex mutex_;
};

/// Offers every link from these rows that is within its component's limit.
void search_bridges(NeighborIndex& index, const Forest& forest, std::span<const Id> rows, Bridges& bridges);

}  // namespace lowdim
