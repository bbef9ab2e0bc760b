// Centres that follow single rows as they come and go, with a bound on how far each has travelled.
#pragma once

#include "lowdim/cluster/partition.hpp"

namespace lowdim {

/// A centre jitters, so its path is far longer than its displacement. Only displacements between snapshots are
/// added up: its travel from time s to time t is at most ahead(t) - behind(s).
class MovingCentres {
public:
    /// `centres` is up to date after each snapshot or reset.
    MovingCentres(const Rows& rows, Points& centres);

    double squared_distance(Index cluster, Index row) const {
        return rows_.squared_distance(row, centres_.coordinates[cluster], centres_.squared_norms[cluster],
                                      scales_[cluster]);
    }
    double squared_norm(Index cluster) const {
        return scales_[cluster] * scales_[cluster] * centres_.squared_norms[cluster];
    }

    /// centre += share * (row - centre).
    void pull(Index cluster, Index row, double share);
    /// Puts every centre on its cluster's mean.
    void reset(const ClusterSums& sums);
    void take_snapshot();

    double ahead(Index cluster) const { return travelled_[cluster] + displacement_[cluster]; }
    double behind(Index cluster) const { return travelled_[cluster] - displacement_[cluster]; }
    /// Since the last snapshot, padded to whole vectors.
    const float* displacements() const { return displacement_float_.data(); }

private:
    void pull_stored_cells(Index cluster, Index row, double share);
    void apply_scale(Index cluster);
    void measure_displacement(Index cluster);
    void set_displacement(Index cluster, double distance);

    const Rows& rows_;
    Points& centres_;
    /// Whether a pull touches only the row's stored cells. The centre is then its coordinates times its scale.
    const bool lazy_;
    std::vector<double> scales_;
    Dense<double> snapshot_;
    std::vector<double> travelled_, displacement_, row_;
    std::vector<float> displacement_float_;
};

}  // namespace lowdim
