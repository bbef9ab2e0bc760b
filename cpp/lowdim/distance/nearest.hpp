// The argmin consumer: each row's nearest point, taken from a tile while it is still in cache.
#pragma once

#include <span>

#include "lowdim/distance/screen.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {

struct Nearest {
    Id point;           ///< Exact, with ties going to the lower index.
    float upper;        ///< At least the squared distance to it.
    float other_lower;  ///< At most the squared distance to any other point.

    /// Whether the bounds alone prove that the point is the nearest.
    bool certain() const { return upper < other_lower; }
};

/// The place of a smallest bound in a row of a tile.
Id smallest_bound(const float* bounds, Index count);

/// Calls `visit(point)`, in increasing order, for each bound that is not above `limit` at that time.
template <class Visit>
void for_each_within(const float* bounds, Index count, const float& limit, Visit&& visit) {
    for (Index first = 0; first < count; first += simd::lanes<float>) {
        simd::for_each_bit(simd::at_most_bits(simd::load(bounds + first), limit), [&](int lane) {
            if (first + lane < count && bounds[first + lane] <= limit) visit(static_cast<Id>(first + lane));
        });
    }
}

/// Serial. Returns how many sketched bounds had to be tightened.
Index find_nearest(const Screen& screen, std::span<const Id> rows, Nearest* nearest);

/// For dense rows of few columns, where writing a tile and searching it would cost more than computing it. Each vector
/// lane follows one row past all the points. A row's `point` is only a guess unless it is `certain`.
void guess_nearest_in_short_rows(const Screen& screen, std::span<const Id> rows, Nearest* nearest);

/// The nearest point of every row.
std::vector<Id> nearest_points(const Rows& rows, const Points& points);

struct TwoNearest {
    std::vector<Id> first, second;
};

/// Needs at least two points.
TwoNearest two_nearest_points(const Rows& rows, const Points& points);

/// Tasks for a pass of all rows against `points` points.
Blocks screening_blocks(const Rows& rows, Index points);

/// Calls `consume(tile, r, row)` for every row, in parallel.
template <class Consume>
void for_each_screened_row(const Screen& screen, Consume&& consume) {
    parallel_for(screening_blocks(screen.rows(), screen.points().size()), [&](Range task) {
        BoundsTile tile(screen);
        for (Range block : Blocks(task, tile.height())) {
            const std::vector<Id> rows = consecutive(block);
            tile.fill(rows);
            for (Index r = 0; r < block.size(); ++r) consume(tile, r, rows[r]);
        }
    });
}

}  // namespace lowdim
