#include "lowdim/cluster/moving_centres.hpp"

#include <cmath>

namespace lowdim {

MovingCentres::MovingCentres(const Rows& rows, Points& centres)
    : rows_(rows),
      centres_(centres),
      lazy_(rows.sparse() && rows.dimension() > 512 + 16 * rows.row_cost()),
      scales_(centres.size(), 1.0),
      snapshot_(centres.coordinates),
      travelled_(centres.size()),
      displacement_(centres.size()),
      row_(rows.dimension()),
      displacement_float_(round_up(centres.size(), simd::lanes<float>)) {}

void MovingCentres::pull(Index cluster, Index row, double share) {
    // A large share would let the running norm cancel.
    if (lazy_ && std::abs(share) < 0.1 && std::abs(scales_[cluster] - 1) < 0.5)
        return pull_stored_cells(cluster, row, share);
    apply_scale(cluster);
    rows_.read(row, row_.data());
    double* centre = centres_.coordinates[cluster];
    for (Index j = 0; j < rows_.dimension(); ++j) centre[j] += (row_[j] - centre[j]) * share;
    centres_.refresh(cluster);
    measure_displacement(cluster);
}

void MovingCentres::pull_stored_cells(Index cluster, Index row, double share) {
    set_displacement(cluster, displacement_[cluster] + std::abs(share) * std::sqrt(squared_distance(cluster, row)));
    const double stretch = share * rows_.row_factor(row) / (scales_[cluster] *= 1 - share);
    const Storage& storage = rows_.storage();
    const Range cells = storage.cells(row);
    double growth = 0;
    storage.visit([&](const auto* values) {
        for (Index cell = cells.begin; cell < cells.end; ++cell) {
            double& coordinate = centres_.coordinates[cluster][storage.indices[cell]];
            const double step = values[cell] * rows_.factor()[storage.indices[cell]] * stretch;
            growth += step * (2 * coordinate + step);
            coordinate += step;
        }
    });
    centres_.squared_norms[cluster] += growth;
    if (centres_.squared_norms[cluster] < -growth) centres_.refresh(cluster);
}

void MovingCentres::reset(const ClusterSums& sums) {
    sums.write_means(centres_);
    std::ranges::fill(scales_, 1.0);
    for (Index cluster = 0; cluster < centres_.size(); ++cluster) measure_displacement(cluster);
}

void MovingCentres::take_snapshot() {
    for (Index cluster = 0; cluster < centres_.size(); ++cluster) {
        apply_scale(cluster);
        if (displacement_[cluster] == 0) continue;
        travelled_[cluster] += displacement_[cluster];
        set_displacement(cluster, 0);
        std::copy_n(centres_.coordinates[cluster], centres_.dimension(), snapshot_[cluster]);
    }
}

void MovingCentres::apply_scale(Index cluster) {
    const double scale = std::exchange(scales_[cluster], 1.0);
    if (scale == 1) return;
    for (Index j = 0; j < centres_.dimension(); ++j) centres_.coordinates[cluster][j] *= scale;
    centres_.refresh(cluster);
    measure_displacement(cluster);
}

void MovingCentres::measure_displacement(Index cluster) {
    set_displacement(cluster, std::sqrt(simd::squared_distance(centres_.coordinates[cluster], snapshot_[cluster],
                                                               centres_.dimension())));
}

void MovingCentres::set_displacement(Index cluster, double distance) {
    displacement_[cluster] = distance * (1 + 1e-6);
    displacement_float_[cluster] = static_cast<float>(displacement_[cluster]);
}

}  // namespace lowdim
