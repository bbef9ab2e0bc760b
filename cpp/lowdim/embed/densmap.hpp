// densMAP (Narayan, Berger and Cho, 2021): forces that make each point's neighbourhood as wide in the map, relative to
// the others, as it is in the data.
#pragma once

#include "lowdim/embed/map.hpp"
#include "lowdim/embed/umap.hpp"

namespace lowdim {

/// Climbs the correlation between two log radii. That in the map is ln(sum of s t / sum of s) over a point's edges, for
/// the squared distances t and their similarities s.
class DensityForces {
public:
    /// `radii` are those in the data, with mean 0 and variance 1.
    DensityForces(Edges edges, std::vector<float> radii, const UmapOptions& options);

    /// A row for each axis of `map`, and a column for each of its points.
    const Dense<float>& at(const Map& map);

private:
    void measure(const Map& map);

    Edges edges_;
    const std::vector<float> radii_;
    const UmapOptions options_;
    float mean_degree_;
    /// For each point: the slope of the correlation in its log radius, over the sum of s; and that over its radius too.
    Map slopes_;
    Dense<float> forces_;
};

}  // namespace lowdim
