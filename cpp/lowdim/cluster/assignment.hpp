// Lloyd's assignment step, which skips the rows whose nearest centre cannot have changed.
#pragma once

#include "lowdim/cluster/group_bounds.hpp"
#include "lowdim/cluster/partition.hpp"

namespace lowdim {

/// Keeps each row with its nearest centre, by Hamerly's (2010) two bounds folded into their gap.
///
/// A row's gap is its distance to any other centre less that to its own. A pass narrows it by at most the own centre's
/// shift plus the largest other shift. That drift is added up per cluster, so a row stores only the total at which its
/// gap closes, and passes write nothing for rows they skip.
class Assignment {
public:
    /// Gives every row its first label.
    Assignment(const Problem& problem, Partition& partition, bool prune);

    /// Follows the centres to where they now are. Returns the moves in row order.
    std::vector<Move> update();

    /// The sum of the centres' squared shifts that the last update found.
    double squared_shift() const { return simd::squared_norm(shifts_.data(), std::ssize(shifts_)); }
    /// Those shifts.
    const std::vector<double>& shifts() const { return shifts_; }

    /// For a row whose label was changed from outside.
    void forget(Id row) {
        closes_at_[row] = -float_infinity;
        if (groups_) groups_->forget(row);
    }

private:
    void add_drift();
    std::vector<Move> assign(bool record);
    std::vector<Id> rows_in_doubt(Range block, const float* drift) const;

    const Rows& rows_;
    Partition& partition_;
    bool prune_;
    const Sketch* sketch_;
    std::optional<GroupBounds> groups_;  ///< For the rows that the gap leaves in doubt, if the centres are many.
    Dense<double> previous_centres_;
    std::vector<float> closes_at_;
    std::vector<double> drift_, shifts_;
    Index examined_ = rows_.size();
};

}  // namespace lowdim
