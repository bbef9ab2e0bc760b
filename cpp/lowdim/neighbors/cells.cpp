#include "lowdim/neighbors/cells.hpp"

#include <cmath>
#include <mutex>

#include "lowdim/cluster/lloyd.hpp"
#include "lowdim/distance/nearest.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

/// The cost of the centres and that of the cells that are scanned balance near the root of n. Benchmark: knn-exact.
constexpr double cells_per_root = 1.5;
constexpr Index fewest_items_per_cell = 96, fewest_queries_per_cell = 16;
/// Bytes pay among this many rows, if a row is so many of its margins from its centre. Benchmarks: knn-exact, queries.
constexpr Index fewest_rows_in_bytes = 8192;
constexpr double margins_in_a_cell = 12;

Index cell_count(Index items, Index queries) {
    const Index balanced = static_cast<Index>(cells_per_root * std::sqrt(static_cast<double>(items)));
    return std::max<Index>(std::min({balanced, items / fewest_items_per_cell, queries / fewest_queries_per_cell}), 1);
}

/// Each centre followed by the nearest one left, so that successive searches meet cells that are still in cache.
Points chained(Points centres) {
    Dense<double>& points = centres.coordinates;
    for (Index place = 1; place + 1 < points.rows(); ++place) {
        checkpoint();
        const Id next = std::ranges::min(consecutive({place, points.rows()}), {}, [&](Id other) {
            return simd::squared_distance(points[place - 1], points[other], points.columns());
        });
        std::swap_ranges(points[place], points[place] + points.columns(), points[next]);
    }
    return Points(std::move(points));
}

Points cell_centres(const Rows& rows, Index count) {
    return chained(rough_centres(rows, spread_sample(rows.size(), std::max(16 * count, rows.size() / 12)), count));
}

/// Bytes, if their margins are small beside a cell. They then leave few items to measure, and few cells in doubt.
Coding coding_for_cells(const Rows& rows, const Points& centres) {
    if (!bytes_are_faster(rows.dimension()) || rows.size() < fewest_rows_in_bytes) return coding_for(centres);
    const std::vector<Id> sample = spread_sample(rows.size(), 15, 2);
    const PackedRows packed(rows, sample, Int8Coding{});
    Index too_rough = 0;
    for (Index r = 0; r < packed.size(); ++r) {
        double nearest = infinity;
        for (Index centre = 0; centre < centres.size(); ++centre)
            nearest = std::min(nearest, centres.squared_distance(centre, rows, sample[r]));
        too_rough += !(nearest > margins_in_a_cell * packed.margin(r));
    }
    return 3 * too_rough < packed.size() ? Int8Coding{} : coding_for(centres);
}

}  // namespace

void pack_items(Cell& cell, const Rows& rows, Coding coding, Keys keys) {
    cell.points = pack_points(std::ssize(cell.items), rows.dimension(), coding, bounds_on(keys),
                              [&](Index place, float* out) { rows.read(RowAndNext::at(cell.items, place), out); });
}

Points rough_centres(const Rows& rows, std::span<const Id> sample, Index count) {
    const CopiedRows<float> copied(rows, sample);
    const Rows sampled(copied.storage);
    return lloyd({sampled}, Points(sampled.gather(spread_sample(sampled.size(), count, 1))), {.max_iterations = 3})
        .centres;
}

Cells::Cells(const Rows& rows, Keys keys, Index expected_queries)
    : centres(cell_centres(rows, cell_count(rows.size(), expected_queries))),
      coding(coding_for_cells(rows, centres)),
      homes(rows.size()),
      all(centres.size()),
      clearance(centres.size(), centres.size(), Unset{}),
      separation(centres.size(), centres.size(), Unset{}) {
    const Index count = centres.size();
    std::fill_n(clearance[0], count * clearance.stride(), float_infinity);
    std::vector<float> squared_radii(count);
    // Minima and maxima do not depend on the order in which the threads arrive.
    std::vector<std::mutex> locks(count);
    for_each_screened_row(
        Screen(rows, centres, nullptr, std::holds_alternative<Int8Coding>(coding)),
        [&](BoundsTile& tile, Index r, Id row) {
            const Id home = homes[row] = smallest_bound(tile.bounds(r), count);
            const float upper = tile.upper(r, home);
            const std::lock_guard lock(locks[home]);
            squared_radii[home] = std::max(squared_radii[home], upper);
            for (Index first = 0; first < count; first += simd::lanes<float>) {
                simd::store(clearance[home] + first,
                            simd::min(simd::load(clearance[home] + first), simd::load(tile.bounds(r) + first) - upper));
            }
        });

    for (Id row = 0; row < rows.size(); ++row) all[homes[row]].items.push_back(row);
    packed_centres = pack_points(count, rows.dimension(), coding, bounds_on(keys), [&](Index place, float* out) {
        std::copy_n(centres.coordinates[place], rows.dimension(), out);
    });
    parallel_each(count, [&](Index number) {
        Cell& cell = all[number];
        cell.items.shrink_to_fit();
        pack_items(cell, rows, coding, keys);
        for (Index other = 0; other <= number; ++other) {
            separation[number][other] = separation[other][number] = static_cast<float>(std::sqrt(
                simd::squared_distance(centres.coordinates[number], centres.coordinates[other], rows.dimension())));
        }
        cell.radius = std::sqrt(squared_radii[number]) * (1 + 1e-6f);
    });
}

}  // namespace lowdim
