// A few coordinates per row, which bound the distances between whole rows.
#pragma once

#include <functional>
#include <optional>

#include "lowdim/distance/packed.hpp"

namespace lowdim {

struct SubspaceOptions {
    /// The coordinates of a sketch. 0 suits the length of the rows.
    Index width = 0;
    /// The share of the variance that the projections must hold.
    double least_share = 0.4;
    /// The rows to which each direction is fitted. More cost time once, and tighten every bound.
    Index rows_per_direction = 24;
};

/// Splits a point into its projection p on the leading principal directions, and the rest r about the
/// mean's rest. Then x.y lies within |r_x| |r_y| of p_x.p_y, so the sketch (p, |r|) bounds distances from both sides.
class Subspace {
public:
    /// Declines if the rows are sparse or short, or if their spectrum is too flat for a sketch to prune.
    static std::optional<Subspace> fit(const Rows& rows, SubspaceOptions options = {});

    /// For orthonormal columns, and a mean as one column.
    Subspace(View<const double> directions, Dense<double> mean);

    Index width() const { return directions_.columns() + 1; }

    /// Sketches points given in working coordinates. `margins` gets their margins in a full float32 distance.
    void embed(View<const float> points, View<float> sketches, float* margins) const;

    /// The same for all rows, in parallel: calls `use(row, sketch, margin)`.
    void embed(const Rows& rows, const std::function<void(Index, const float*, float)>& use) const;

    /// How much wider a sketch's margin must be than that of any vector of its width.
    ///
    /// The stored rest has a slack added to its square, so it is never too short, and the sketch's squared norm exceeds
    /// |x - m|^2 by between 0 and 2 slacks. Then 2 p_x.p_y is off by at most 0.89 sqrt(k) margins for each side, and
    /// the rounding of the cells adds half a margin: together, a third slack.
    float doubt(float margin) const { return 3 * slack(margin); }

private:
    /// At least the error in |r|^2 = |x - m|^2 - |p|^2. Let k be the directions, and M the larger of |x|^2 and
    /// |x - m|^2, so that the margin exceeds 2.25 (n + 1) u M. A projection is off by at most (n + 1) u |x|, and so
    /// |p|^2 by 2 sqrt(k) (n + 1) u M, or 0.89 sqrt(k) margins. The rounding of the two norms and of m is within one
    /// more.
    float slack(float margin) const { return (1 + std::sqrt(static_cast<float>(width()))) * margin; }

    Panels<float> directions_;
    Buffer<float> mean_rest_;
};

/// The sketches of all rows, packed for tiles.
struct Sketch {
    Sketch(const Rows& source, Subspace fitted);

    Subspace subspace;
    PackedRows rows;
    std::vector<float> rests;    ///< |r|.
    std::vector<float> margins;  ///< In a full float32 distance.
};

}  // namespace lowdim
