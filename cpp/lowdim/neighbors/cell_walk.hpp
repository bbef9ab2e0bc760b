// From a home cell through all the others that could hold something nearer.
//
// Let a query q live in the cell of centre h, and let c be another centre, at distance D from h.
// With excess = |q - c|^2 - |q - h|^2, the plane halfway between the centres is excess / 2D from q,
// and every item of cell c is at least (excess + clearance) / 2D from q.
//
// The search skips a cell if that exceeds the distance that the query still has to beat.
#pragma once

#include "lowdim/neighbors/cells.hpp"

namespace lowdim {

struct Destination {
    float separation;  ///< At least the distance between its centre and the home's.
    Id cell;
    auto operator<=>(const Destination&) const = default;
};

/// The other cells that come within `range` of the home's centre, nearest first.
template <class Wanted>
std::vector<Destination> cells_in_range(const Cells& cells, Id home, float range, Wanted&& wanted) {
    std::vector<Destination> found;
    for (Id cell = 0; cell < cells.centres.size(); ++cell) {
        if (cell == home || cells.all[cell].items.empty() || !wanted(cell)) continue;
        const float separation = cells.separation[home][cell];
        if (!(separation * (1 - 1e-5f) > range + cells.all[cell].radius))
            found.push_back({separation * (1 + 1e-5f) + 1e-18f, cell});
    }
    std::ranges::sort(found, std::less{});
    return found;
}

/// The queries of `group` live in `home`. It has their `limit` and can `scan` a cell, as a Group does. Cells that are
/// not `wanted` are left out.
template <class Queries, class Wanted>
void walk_cells(const Rows& rows, const Cells& cells, Id home, Queries& group, Wanted&& wanted) {
    const Index size = group.size();
    std::vector<Id> picks = consecutive({0, size});
    if (wanted(home)) group.scan(cells.all[home], picks);

    std::vector<float> at_home(size), radii(size);
    float range = 0;
    for (Index q = 0; q < size; ++q) {
        at_home[q] = rounded_up(cells.centres.squared_distance(home, rows, group.query(q)));
        radii[q] = std::sqrt(group.limit(q));
        range = std::max(range, std::sqrt(at_home[q]) + radii[q]);
    }
    const std::vector<Destination> destinations = cells_in_range(cells, home, range, wanted);
    if (destinations.empty()) return;
    const Index dimension = cells.centres.dimension();
    const Dense<float> to_centres = group.bounds_to(pack_points(
        std::ssize(destinations), dimension, cells.coding, Holds::distance_bounds, [&](Index place, float* out) {
            std::copy_n(cells.centres.coordinates[destinations[place].cell], dimension, out);
        }));

    for (Index place = 0; place < std::ssize(destinations); ++place) {
        const auto [separation, cell] = destinations[place];
        const float clearance = cells.clearance[cell][home];
        Index picked = 0;
        for (Id q = 0; q < size; ++q) {
            picks[picked] = q;
            picked += !(to_centres[q][place] - at_home[q] + clearance > 2 * separation * radii[q]);
        }
        if (picked == 0) continue;
        group.scan(cells.all[cell], std::span(picks).first(picked));
        for (Id q : std::span(picks).first(picked)) radii[q] = std::sqrt(group.limit(q));
    }
}

}  // namespace lowdim
