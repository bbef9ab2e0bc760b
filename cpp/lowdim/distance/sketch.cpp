#include "lowdim/distance/sketch.hpp"

#include <cmath>

#include "lowdim/matrix/orthonormalize.hpp"
#include "lowdim/matrix/products.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

/// Shorter or fewer rows do not repay a sketch. Benchmarks: kmeans-high, seeding, knn-784.
constexpr Index fewest_sketched_columns = 96, fewest_sketched_rows = 4096;
/// Beyond this, the squares of the projections' errors outgrow their share of the slack.
constexpr Index most_sketched_columns = 1 << 18;

double sum_of_squares(const Dense<double>& points) {
    return simd::squared_norm(points[0], points.rows() * points.stride());
}

}  // namespace

std::optional<Subspace> Subspace::fit(const Rows& rows, SubspaceOptions options) {
    const Index width = options.width > 0        ? options.width
                        : rows.dimension() < 256 ? 16
                        : rows.dimension() < 512 ? 32
                                                 : 48;
    if (rows.sparse() || rows.dimension() < std::max(fewest_sketched_columns, 3 * width) ||
        rows.dimension() > most_sketched_columns || rows.size() < std::max(fewest_sketched_rows, 64 * width))
        return std::nullopt;
    const Index count = width - 1;

    // Any orthonormal directions are safe, so a few power steps on a sample will do.
    Dense<double> sample =
        rows.gather(spread_sample(rows.size(), std::min<Index>(rows.size() / 16, options.rows_per_direction * width)));
    Dense<double> mean = transposed(centre_columns(sample));
    Random random(0);
    Dense<double> directions = random_block(rows.dimension(), count, random);
    for (int step = 0; step < 2; ++step) {
        directions = cross_product(sample, product(sample, directions));
        orthonormalize(directions, {}, random);
    }

    // Judge them on other rows than they were fitted to.
    Dense<double> held_out = rows.gather(spread_sample(rows.size(), 128, 1));
    centre_columns(held_out);
    if (!(sum_of_squares(product(held_out, directions)) > options.least_share * sum_of_squares(held_out)))
        return std::nullopt;
    return Subspace(directions, std::move(mean));
}

Subspace::Subspace(View<const double> directions, Dense<double> mean)
    : directions_(directions.rows, directions.columns), mean_rest_(directions.rows) {
    const Dense<double> by_direction = transposed(directions);
    for (Index c = 0; c < directions.columns; ++c) directions_.set_column(c, by_direction[c], directions.rows);
    project_out(directions, mean);
    for (Index j = 0; j < directions.rows; ++j) mean_rest_[j] = static_cast<float>(mean[j][0]);
}

void Subspace::embed(View<const float> points, View<float> sketches, float* margins) const {
    multiply(Left<float>::of(points), directions_.right(), sketches);
    const Index count = directions_.columns();
    const Rounding rounding{float32_error(points.columns)};
    for (Index r = 0; r < points.rows; ++r) {
        const float squared_norm = simd::squared_distance(points[r], mean_rest_.data(), points.columns);
        margins[r] = rounding.margin(std::max(squared_norm, simd::squared_norm(points[r], points.columns)));
        // The rest is a difference that may cancel, so it is rounded up.
        const float rest = std::max(squared_norm - simd::squared_norm(sketches[r], count), 0.0f) + slack(margins[r]);
        sketches[r][count] = std::sqrt(rest);
    }
}

void Subspace::embed(const Rows& rows, const std::function<void(Index, const float*, float)>& use) const {
    constexpr Index height = 8 * tile_rows;
    parallel_for(Blocks(rows.size(), 8 * height), [&](Range task) {
        Dense<float> cells(height, rows.dimension(), Unset{}), sketches(height, width(), Unset{});
        float margins[height];
        for (Range block : Blocks(task, height)) {
            for (Index r = 0; r < block.size(); ++r) rows.read(RowAndNext::in(task, block.begin + r), cells[r]);
            embed(cells.view().row_block({0, block.size()}), sketches, margins);
            for (Index r = 0; r < block.size(); ++r) use(block.begin + r, sketches[r], margins[r]);
        }
    });
}

Sketch::Sketch(const Rows& source, Subspace fitted)
    : subspace(std::move(fitted)),
      rows(source.size(), subspace.width(), coding_for(subspace.width())),
      rests(source.size()),
      margins(source.size()) {
    subspace.embed(source, [&](Index row, const float* sketch, float margin) {
        rows.set(row, {sketch, 1, subspace.width(), 0}, subspace.doubt(margin));
        rests[row] = sketch[subspace.width() - 1];
        margins[row] = margin;
    });
}

}  // namespace lowdim
