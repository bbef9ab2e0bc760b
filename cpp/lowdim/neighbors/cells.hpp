// Dense rows grouped into cells, so that a Euclidean search can rule out most cells whole.
#pragma once

#include "lowdim/distance/pairs.hpp"
#include "lowdim/distance/screen.hpp"

namespace lowdim {

struct Cell {
    std::vector<Id> items;
    PackedPoints points;
    float radius = 0;  ///< No item is farther from the centre.
};

inline Holds bounds_on(Keys keys) { return keys == Keys::products ? Holds::product_bounds : Holds::distance_bounds; }

/// Packs `count` points. `read(j, out)` writes point j.
template <class Read>
PackedPoints pack_points(Index count, Index dimension, Coding coding, Holds holds, Read&& read) {
    PackedPoints points(count, dimension, coding, dimension, holds);
    Buffer<float> cells(dimension);
    for (Index place = 0; place < count; ++place) {
        read(place, cells.data());
        points.set(place, cells.data(), simd::squared_norm(cells.data(), dimension));
    }
    return points;
}

/// Packs the cell's items, which are among `rows`.
void pack_items(Cell& cell, const Rows& rows, Coding coding, Keys keys);

/// A few Lloyd passes on a sample of the rows. Any centres give right answers; good ones give them sooner.
Points rough_centres(const Rows& rows, std::span<const Id> sample, Index count);

struct Cells {
    /// Sized for about this many queries: few queries do not repay many cells.
    Cells(const Rows& rows, Keys keys, Index expected_queries);

    Points centres;
    Coding coding;
    PackedPoints packed_centres;
    std::vector<Id> homes;  ///< Each item's cell.
    std::vector<Cell> all;
    /// clearance[c][h] is at most |x - centre h|^2 - |x - centre c|^2 for every item x of cell c:
    /// how far the cell stays back from the plane halfway to centre h (Ramaswamy and Rose, 2011).
    Dense<float> clearance;
    /// The distances between the centres.
    Dense<float> separation;
};

}  // namespace lowdim
