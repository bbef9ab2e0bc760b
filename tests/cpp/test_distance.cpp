#include "lowdim/cluster/seeding.hpp"
#include "lowdim/distance/nearest.hpp"
#include "samples.hpp"

using namespace lowdim;

namespace {

/// Some rows, and the midpoints of others, which lie nearer to a sketch's subspace.
Points rows_and_midpoints(const Rows& rows, Random& random) {
    const Index count = 1 + random.below(std::min<Index>(rows.size(), 40));
    Dense<double> points = rows.gather(random_rows({rows}, count, random.branch(1)));
    for (Index point = 1; point < count; point += 2) {
        for (Index j = 0; j < rows.dimension(); ++j) points[point][j] = (points[point][j] + points[point - 1][j]) / 2;
    }
    return Points(std::move(points));
}

}  // namespace

TEST(tiles_bound_every_distance) {
    for_each_sample(400, 100, [](const Rows& rows, Random& random) {
        const Points points = rows_and_midpoints(rows, random);
        for_each_screened_row(Screen(rows, points), [&](BoundsTile& tile, Index r, Id row) {
            for (Index point = 0; point < points.size(); ++point) {
                const double distance = points.squared_distance(point, rows, row);
                CHECK(tile.bounds(r)[point] <= distance && distance <= tile.upper(r, point));
            }
        });
    });
}

TEST(sketches_bound_every_distance) {
    const Job job(2);
    for_each_sketched_sample(7, [](const Rows& rows, const Sketch& sketch, Random& random) {
        const Points points = rows_and_midpoints(rows, random);
        for_each_screened_row(Screen(rows, points, &sketch), [&](BoundsTile& tile, Index r, Id row) {
            for (Index point = 0; point < points.size(); ++point) {
                const double distance = points.squared_distance(point, rows, row);
                CHECK(tile.bounds(r)[point] <= distance && !(distance > tile.sketched_upper(r, point)));
                CHECK(tile.tighten(r, point, r) <= distance && distance <= tile.upper(r, point));
            }
        });
    });
}

TEST(a_flat_spectrum_gets_no_sketch) {
    const Sample sample(Kind::ties, 4200, 100, Random(0));
    CHECK(!Subspace::fit(Rows(sample.storage())).has_value());
}
