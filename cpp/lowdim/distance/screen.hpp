// The distance producer: tiles of bounds on the squared distances from rows to points.
//
// Consumers settle whatever the bounds leave open by exact float64 differences. Results then depend
// neither on the input's precision nor on how much was pruned.
#pragma once

#include <span>

#include "lowdim/distance/sketch.hpp"
#include "lowdim/kernels/tile.hpp"
#include "lowdim/matrix/rows.hpp"

namespace lowdim {

/// Points in working coordinates, such as the centres of clusters.
struct Points {
    Points() = default;
    explicit Points(Dense<double> values) : coordinates(std::move(values)), squared_norms(coordinates.rows()) {
        for (Index point = 0; point < size(); ++point) refresh(point);
    }
    Index size() const { return coordinates.rows(); }
    Index dimension() const { return coordinates.columns(); }
    /// Call after moving a point.
    void refresh(Index point) { squared_norms[point] = simd::squared_norm(coordinates[point], dimension()); }
    double squared_distance(Index point, const Rows& rows, RowAndNext row) const {
        return rows.squared_distance(row, coordinates[point], squared_norms[point]);
    }

    Dense<double> coordinates;
    std::vector<double> squared_norms;
};

/// As for their dimension, unless the points lie too close together for integers to tell their surroundings apart.
Coding coding_for(const Points& points);

/// Whether 8-bit codes find the rows' nearest points sooner, with all that they leave to be measured.
bool bytes_find_nearest(const Rows& rows, const Points& points);

/// The points, prepared for tiles. Threads share it, and each makes a BoundsTile of its own.
class Screen {
public:
    /// With a sketch, tiles cost less and hold looser bounds, which `BoundsTile::tighten` improves one by one.
    /// Without one, `bytes` asks for 8-bit codes of dense rows.
    Screen(const Rows& rows, const Points& points, const Sketch* sketch = nullptr, bool bytes = false);

    const Rows& rows() const { return rows_; }
    const Points& points() const { return points_; }
    bool sketched() const { return sketch_ != nullptr; }
    /// The points or, if sketched, their sketches.
    const PackedPoints& packed() const { return packed_; }

private:
    friend class BoundsTile;
    void pack_sketches(Range block);

    const Rows& rows_;
    const Points& points_;
    const Sketch* sketch_;
    PackedPoints packed_;
    std::vector<float> margins_;  ///< Those of tight bounds.
    Dense<float> coordinates_;    ///< If sketched, the points in full.
    std::vector<float> rests_;    ///< Of their sketches.
};

/// Bounds from a few dozen rows to all the points of a screen.
class BoundsTile {
public:
    explicit BoundsTile(const Screen& screen);

    /// The most rows that it takes at once.
    Index height() const { return bounds_.rows(); }
    void fill(std::span<const Id> rows);

    /// Lower bounds from the r-th row to every point, followed by infinities up to a whole vector.
    float* bounds(Index r) { return bounds_[r]; }

    /// An upper bound from a tight lower bound. Every bound is tight unless the screen is sketched.
    float upper(Index r, Index point) const { return bounds_[r][point] + 2 * (margins_[r] + screen_.margins_[point]); }

    /// An upper bound from a sketched lower bound. It is close only for points near the sketch's subspace.
    float sketched_upper(Index r, Index point) const;

    /// Replaces a sketched bound by a tight one, and returns it. The `next_r`-th row is fetched meanwhile.
    float tighten(Index r, Index point, Index next_r);

private:
    void fill_sparse();

    const Screen& screen_;
    std::span<const Id> rows_;
    PackedRows packed_;
    Dense<float> bounds_;
    std::vector<float> margins_;
    Index loaded_ = -1;  ///< When sketched, the row whose coordinates are in `full_row_`.
    Buffer<float> full_row_;
};

}  // namespace lowdim
