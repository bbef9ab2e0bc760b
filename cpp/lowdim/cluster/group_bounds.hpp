// Nearest centres among thousands, by a lower bound for each row and group of centres (Yinyang; Ding and others, 2015).
#pragma once

#include "lowdim/distance/nearest.hpp"

namespace lowdim {

/// One bound for all other centres is soon spent, since some centre always moves far. With one for each group of
/// neighbouring centres, a row meets only the groups near it. A group is as wide as a few panels, so those are tiles.
class GroupBounds {
public:
    static bool suits(const Rows& rows, Index centres);

    GroupBounds(const Rows& rows, const Points& centres);

    /// Call when the centres have moved by these distances.
    void add_drift(std::span<const double> shifts);
    /// Call before each pass.
    void pack_centres(Coding coding);

    /// Serial. `labels` are those of all rows from the last pass, if there was one.
    void find_nearest(std::span<const Id> rows, const Id* labels, Nearest* nearest);

    /// For a row whose label was changed from outside.
    void forget(Id row) { std::fill_n(spent_at_[row], groups_.count(), -float_infinity); }

    /// The rows that share a pass over the groups. Their codes stay in cache.
    static constexpr Index batch_rows = 384;

private:
    class Batch;
    /// At most the row's distance to any centre of the group but its own.
    float bound(Id row, Index group) const { return spent_at_[row][group] - drift_above_[group]; }
    float spent_at(float squared_distance, Index group) const {
        return (std::sqrt(squared_distance) + static_cast<float>(drift_[group])) * (1 - 1e-6f);
    }

    const Rows& rows_;
    const Points& centres_;
    Blocks groups_;
    std::vector<Id> order_, places_;  ///< The centres group by group, and each one's place there.
    PackedPoints packed_;
    PackedRows row_bytes_;       ///< All rows, while the coding is 8 bits. Longer codes are made batch by batch.
    std::vector<double> drift_;  ///< The sum over the passes of a group's largest shift.
    std::vector<float> drift_above_;
    Dense<float> spent_at_;  ///< The drift at which a bound falls to zero.
};

}  // namespace lowdim
