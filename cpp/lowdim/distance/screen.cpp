#include "lowdim/distance/screen.hpp"

#include "lowdim/matrix/products.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

/// Against so few points, rounding a row to integers costs more than it saves. Benchmark: kmeans-starts.
constexpr Index few_points = 8;
/// Points within this many margins of each other are too close for a coding. Benchmark: knn-exact.
constexpr float least_margins_apart = 40;
/// Bytes are slower to pack, and trying them has a cost too. Measuring one contender then costs what they save on so
/// many points. Benchmarks: kmeans-flat, kmeans-1024.
constexpr Index fewest_points_in_bytes = 128, fewest_rows_to_try_bytes = 4096, contender_cost = 32;
/// The cells of a tile's input and output, which stay in cache. Benchmark: kmeans-flat.
constexpr Index tile_cells = 16384;

PackedPoints room_for(const Rows& rows, const Points& points, const Sketch* sketch, bool bytes) {
    if (const Index width = sketch ? sketch->subspace.width() : 0)
        return {points.size(), width, coding_for(width), width};
    if (bytes) return {points.size(), rows.dimension(), Int8Coding{}, rows.dimension()};
    const bool floats = rows.sparse() || points.size() <= few_points;
    return {points.size(), rows.dimension(), floats ? Float32Coding{} : coding_for(points), rows.longest_row()};
}

Index tile_height(const Screen& screen, Index depth) {
    const Index cells = tile_cells / (depth + screen.points().size());
    return std::clamp<Index>(cells / tile_rows, 4, 16) * tile_rows;
}

/// How many of the points 8-bit codes would fail to tell from a dense row's nearest.
Index byte_contenders(const Rows& rows, Id row, const Points& points) {
    // A point's margin is taken to be the same share of its squared length as the row's.
    const double margin = PackedRows(rows, {&row, 1}, Int8Coding{}).margin(0);
    const double share = margin / std::max(rows.squared_norm(row), 1e-30);
    if (!(share < 1)) return points.size();
    std::vector<double> lower(points.size());
    double limit = infinity;
    for (Index point = 0; point < points.size(); ++point) {
        const double distance = points.squared_distance(point, rows, row);
        const double margins = margin + share * points.squared_norms[point];
        lower[point] = distance - margins;
        limit = std::min(limit, distance + margins);
    }
    return std::ranges::count_if(lower, [&](double bound) { return bound <= limit; }) - 1;
}

}  // namespace

Coding coding_for(const Points& points) {
    const Coding usual = coding_for(points.dimension());
    if (std::holds_alternative<Float32Coding>(usual)) return usual;
    const Rounding rounding = rounding_of(usual, points.dimension());
    int unresolved = 0;
    for (Id point : spread_sample(points.size(), 3)) {
        const double too_close = least_margins_apart * rounding.margin(static_cast<float>(points.squared_norms[point]));
        Index neighbors = 0;
        for (Index other = 0; other < points.size() && neighbors < 2; ++other) {
            const double distance =
                simd::squared_distance(points.coordinates[point], points.coordinates[other], points.dimension());
            neighbors += distance > 0 && distance < too_close;
        }
        unresolved += neighbors == 2;
    }
    return unresolved >= 2 ? Float32Coding{} : usual;
}

bool bytes_find_nearest(const Rows& rows, const Points& points) {
    if (rows.sparse() || !bytes_are_faster(rows.dimension()) || points.size() < fewest_points_in_bytes ||
        rows.size() < fewest_rows_to_try_bytes)
        return false;
    const std::vector<Id> sample = spread_sample(rows.size(), 6);
    const double contenders = parallel_sum(Blocks(std::ssize(sample), 1), [&](Range one) {
        return static_cast<double>(byte_contenders(rows, sample[one.begin], points));
    });
    return contenders * contender_cost < static_cast<double>(std::ssize(sample) * points.size());
}

Screen::Screen(const Rows& rows, const Points& points, const Sketch* sketch, bool bytes)
    : rows_(rows),
      points_(points),
      sketch_(sketch),
      packed_(room_for(rows, points, sketch, bytes)),
      margins_(points.size()),
      coordinates_(sketch ? points.size() : 0, points.dimension(), Unset{}),
      rests_(sketch ? points.size() : 0) {
    parallel_for(blocks_by_cost(points.size(), 4 * points.dimension(), panel_width<float>), [&](Range block) {
        if (sketch) return pack_sketches(block);
        Buffer<float> cells(points.dimension());
        for (Index point = block.begin; point < block.end; ++point) {
            std::copy_n(points.coordinates[point], points.dimension(), cells.data());
            packed_.set(point, cells.data(), static_cast<float>(points.squared_norms[point]));
            margins_[point] = packed_.margins()[point];
        }
    });
}

void Screen::pack_sketches(Range block) {
    const Subspace& subspace = sketch_->subspace;
    copy(points_.coordinates.view().row_block(block), coordinates_.view().row_block(block));
    Dense<float> sketches(block.size(), subspace.width(), Unset{});
    subspace.embed(coordinates_.view().row_block(block), sketches, &margins_[block.begin]);
    for (Index point = block.begin; point < block.end; ++point) {
        const float* sketch = sketches[point - block.begin];
        packed_.set(point, sketch, simd::squared_norm(sketch, subspace.width()), subspace.doubt(margins_[point]));
        rests_[point] = sketch[subspace.width() - 1];
    }
}

BoundsTile::BoundsTile(const Screen& screen) : screen_(screen) {
    const Rows& rows = screen.rows_;
    const Index depth = rows.sparse() ? 0 : screen.sketch_ ? screen.sketch_->subspace.width() : rows.dimension();
    bounds_ = Dense<float>(std::min(tile_height(screen, depth), rows.size()), screen.points_.size(), Unset{});
    margins_.resize(height());
    if (screen.sketch_) full_row_.resize(rows.dimension());
    else if (!rows.sparse()) packed_ = PackedRows(height(), depth, screen.packed_.coding());
}

void BoundsTile::fill(std::span<const Id> rows) {
    rows_ = rows;
    const Index count = std::ssize(rows);
    const Range all{0, screen_.points_.size()};
    if (screen_.rows_.sparse()) {
        fill_sparse();
    } else if (const Sketch* sketch = screen_.sketch_) {
        for (Index r = 0; r < count; ++r) {
            margins_[r] = sketch->margins[rows[r]];
            sketch->rows.prefetch(rows[r]);
        }
        sketch->rows.bound(count, rows.data(), screen_.packed_, all, bounds_);
    } else {
        packed_.load(screen_.rows_, rows);
        for (Index r = 0; r < count; ++r) margins_[r] = packed_.margin(r);
        packed_.bound(count, nullptr, screen_.packed_, all, bounds_);
    }
}

void BoundsTile::fill_sparse() {
    const Rows& rows = screen_.rows_;
    const Right<float> right = screen_.packed_.panels();
    const Rounding rounding{float32_error(rows.longest_row())};
    for (Index r = 0; r < std::ssize(rows_); ++r) {
        const float squared_norm = static_cast<float>(rows.squared_norm(rows_[r]));
        margins_[r] = rounding.margin(squared_norm);
        const float offset = Rounding::offset(squared_norm, margins_[r]);
        for (Index point = 0; point < round_up(right.columns, simd::lanes<float>); ++point) {
            bounds_[r][point] = right.offsets[point] + offset;
        }
        if (margins_[r] == float_infinity) continue;
        const double* factor = rows.factor().data();
        const double stretch = rows.row_factor(rows_[r]);
        add_sparse_product(rows.storage(), rows_[r], [=](Id j) { return factor[j] * stretch; }, right, bounds_[r]);
    }
}

float BoundsTile::sketched_upper(Index r, Index point) const {
    const Sketch& sketch = *screen_.sketch_;
    return bounds_[r][point] + 4 * sketch.rests[rows_[r]] * screen_.rests_[point] +
           2 * (sketch.rows.margin(rows_[r]) + screen_.packed_.margins()[point]);
}

float BoundsTile::tighten(Index r, Index point, Index next_r) {
    const float margin = margins_[r] + screen_.margins_[point];
    if (margin == float_infinity) return bounds_[r][point];
    if (loaded_ != rows_[r]) screen_.rows_.read({loaded_ = rows_[r], rows_[next_r]}, full_row_.data());
    const float estimate = simd::squared_distance(full_row_.data(), screen_.coordinates_[point], std::ssize(full_row_));
    return bounds_[r][point] = estimate - margin;
}

}  // namespace lowdim
