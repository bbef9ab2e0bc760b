#include "lowdim/neighbors/index.hpp"

#include "lowdim/distance/nearest.hpp"
#include "lowdim/neighbors/brute_force.hpp"
#include "lowdim/neighbors/cell_search.hpp"
#include "lowdim/neighbors/near_cells.hpp"
#include "lowdim/neighbors/postings.hpp"

namespace lowdim {
namespace {

/// The overhead of a call, in queries; and how far the queries must outgrow the cells for finer ones to be made.
constexpr Index queries_per_call = 64, regrowth = 4;
/// With fewer queries to a cell, those of one home are too few to share their passes. Benchmark: queries.
constexpr Index fewest_per_home = 8;

bool suits_cell_search(const Pairs& pairs) {
    return !pairs.items().sparse() && pairs.keys() == Keys::squared_distances;
}

}  // namespace

// Building takes long and may be cancelled, so nobody waits for it.

std::shared_ptr<const Cells> NeighborIndex::cells_for(Index queries, Keys keys) {
    std::unique_lock lock(mutex_);
    const Index seen = queries_seen_ = std::min(queries_seen_ + queries + queries_per_call, size());
    if (cells_ && (sized_for_ == size() || (seen < size() && seen <= regrowth * sized_for_))) return cells_;
    lock.unlock();
    const auto built = std::make_shared<const Cells>(items_.rows, keys, seen);
    lock.lock();
    if (seen > sized_for_) sized_for_ = seen, cells_ = built;
    return cells_;
}

template <class T, class... Arguments>
std::shared_ptr<const T> NeighborIndex::built_once(std::shared_ptr<const T>& kept, const Arguments&... arguments) {
    std::unique_lock lock(mutex_);
    if (kept) return kept;
    lock.unlock();
    const auto built = std::make_shared<const T>(items_.rows, arguments...);
    lock.lock();
    return kept = built;
}

void NeighborIndex::query(Side queries, Selves selves, double effort, NeighborLists out) {
    const Pairs pairs(metric_, queries, items_);
    const bool exact = effort >= 1, sparse = items_.rows.sparse();
    if (pairs.keys() == Keys::other || (sparse && exact)) return brute_force_neighbors(pairs, selves, out);
    if (sparse) return built_once(postings_, pairs.keys())->search(pairs, selves, effort, out);
    // An approximate answer depends on the cells, so it always gets the finest.
    const auto cells = cells_for(exact ? queries.rows.size() : size(), pairs.keys());
    if (exact && suits_cell_search(pairs) && queries.rows.size() >= fewest_per_home * std::ssize(cells->all))
        return search_cells(pairs, *cells, selves, nearest_points(queries.rows, cells->centres), out);
    const auto signs = !exact && Signs::suit(*cells) ? built_once(signs_, *cells, pairs.keys()) : nullptr;
    search_near_cells(pairs, *cells, signs.get(), selves, static_cast<float>(effort), out);
}

std::shared_ptr<const Cells> NeighborIndex::cells() {
    return suits_cell_search(pairs()) ? cells_for(size(), Keys::squared_distances) : nullptr;
}

void NeighborIndex::graph(NeighborLists out) {
    const std::vector<Id> everyone = consecutive({0, size()});
    if (const auto own = cells()) search_cells(pairs(), *own, {everyone}, own->homes, out);
    else query(items_, {everyone}, 1, out);
}

std::optional<double> NeighborIndex::descend(const DescentOptions& options, NeighborLists out) const {
    return suits_cell_search(pairs()) ? graph_by_descent(pairs(), options, out) : std::nullopt;
}

}  // namespace lowdim
