#include "lowdim/distance/to_points.hpp"

#include "lowdim/matrix/products.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {

void squared_distances_to_points(const Rows& rows, const Points& points, View<double> out) {
    // |x|^2 + |y|^2 - 2 x.y loses 8 bits where it keeps just this share. Nearer pairs are measured by differences.
    constexpr double cancellation_limit = 1.0 / 256;
    const Projector<double> projector(rows, transposed(points.coordinates));
    parallel_for(Blocks(rows.size(), 16 * tile_rows), [&](Range block) {
        Dense<double> products(block.size(), points.size(), Unset{});
        projector.project(block, products);
        for (Index row = block.begin; row < block.end; ++row) {
            const double squared_norm = rows.squared_norm(row);
            for (Index point = 0; point < points.size(); ++point) {
                const double both = squared_norm + points.squared_norms[point];
                const double distance = both - 2 * products[row - block.begin][point];
                out[row][point] =
                    distance > cancellation_limit * both ? distance : points.squared_distance(point, rows, row);
            }
        }
    });
}

std::vector<Id> nearest_on_observed(View<const double> rows, View<const double> points) {
    std::vector<Id> nearest(rows.rows);
    parallel_for(blocks_by_cost(rows.rows, points.rows * points.columns), [&](Range block) {
        std::vector<double> cells(rows.columns), observed(rows.columns);
        for (Index row = block.begin; row < block.end; ++row) {
            for (Index j = 0; j < rows.columns; ++j) {
                observed[j] = rows[row][j] == rows[row][j];
                cells[j] = observed[j] ? rows[row][j] : 0;
            }
            if (std::ranges::max(observed) == 0) std::ranges::fill(observed, 1);
            double best = infinity;
            for (Id point = 0; point < points.rows; ++point) {
                const double distance = simd::sum_of_squares<double>(rows.columns, [&](auto at) {
                    return (at(cells.data()) - at(points[point])) * at(observed.data());
                });
                if (distance < best) nearest[row] = point;
                best = std::min(best, distance);
            }
        }
    });
    return nearest;
}

}  // namespace lowdim
