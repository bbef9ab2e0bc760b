// The one way to neighbours: an index over some rows, asked for their own graph or for other rows' neighbours.
#pragma once

#include <memory>
#include <mutex>

#include "lowdim/neighbors/descent.hpp"

namespace lowdim {

struct Cells;
class Postings;
class Signs;

/// Borrows the rows. What it builds over them is built on first use, and kept. Several threads may ask at once.
///
/// Keys that are squared distances or products have cells for dense rows, and postings for sparse ones. All others
/// are searched by brute force, and so exactly.
class NeighborIndex {
public:
    NeighborIndex(Metric metric, Side items) : metric_(metric), items_(items) {}

    Index size() const { return items_.rows.size(); }
    bool can_approximate() const { return pairs().keys() != Keys::other; }

    /// Neighbours for each query. They are exact at an effort of 1, and found sooner and less surely below.
    void query(Side queries, Selves selves, double effort, NeighborLists out);

    /// Each row's exact neighbours among the others.
    void graph(NeighborLists out);

    /// The same as `graph_by_descent` gives them. It declines all rows and keys that descent does not suit.
    std::optional<double> descend(const DescentOptions& options, NeighborLists out) const;

    /// The items against themselves.
    Pairs pairs() const { return {metric_, items_, items_}; }
    /// The cells of that search, or none if it is by brute force.
    std::shared_ptr<const Cells> cells();

private:
    std::shared_ptr<const Cells> cells_for(Index queries, Keys keys);
    template <class T, class... Arguments>
    std::shared_ptr<const T> built_once(std::shared_ptr<const T>& kept, const Arguments&... arguments);

    Metric metric_;
    Side items_;
    std::mutex mutex_;
    std::shared_ptr<const Cells> cells_;
    std::shared_ptr<const Signs> signs_;
    std::shared_ptr<const Postings> postings_;
    Index queries_seen_ = 0, sized_for_ = 0;
};

}  // namespace lowdim
