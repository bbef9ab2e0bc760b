#include "lowdim/embed/densmap.hpp"

#include "lowdim/embed/umap_forces.hpp"
#include "lowdim/kernels/simd_math.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

/// Calls `visit(targets, weights, t, s)` for each vector's worth of a point's edges.
template <class Visit>
void for_each_similarity(const Edges& edges, const Map& map, const UmapOptions& options, Index point, Visit&& visit) {
    for_each_edge_vector(edges, point, [&](const Id* targets, simd::Floats weights) {
        simd::Floats t = simd::broadcast(least_squared_distance);
        for (Index plane = 0; plane < map.planes(); ++plane) {
            const auto [x, y] = map.gather(plane, targets);
            const simd::Floats across = x - map.at(point, 2 * plane), up = y - map.at(point, 2 * plane + 1);
            t += across * across + up * up;
        }
        const simd::Floats similarities = 1 / (1 + options.a * simd::rough_power(t, options.b));
        visit(targets, weights, t, weights > 0 ? similarities : simd::Floats{});
    });
}

}  // namespace

DensityForces::DensityForces(Edges edges, std::vector<float> radii, const UmapOptions& options)
    : edges_(std::move(edges)), radii_(std::move(radii)), options_(options), slopes_(edges_.size(), 2) {
    const double total = std::accumulate(edges_.weights.begin(), edges_.weights.begin() + edges_.offsets.back(), 0.0);
    mean_degree_ = static_cast<float>(total / static_cast<double>(edges_.size()));
    pad(edges_);
}

void DensityForces::measure(const Map& map) {
    const Index size = edges_.size();
    std::vector<float> masses(size), widths(size), logs(size);
    parallel_for(Blocks(size, 1024), [&](Range block) {
        for (Index point = block.begin; point < block.end; ++point) {
            simd::Floats mass{}, spread{};
            for_each_similarity(
                edges_, map, options_, point,
                [&](const Id*, simd::Floats, simd::Floats t, simd::Floats s) { mass += s, spread += s * t; });
            masses[point] = simd::sum(mass) + 1e-20f;
            widths[point] = simd::sum(spread) / masses[point] + 1e-8f;
            logs[point] = std::log(widths[point]);
        }
    });
    const double count = static_cast<double>(size), mean = std::accumulate(logs.begin(), logs.end(), 0.0) / count;
    double variance = options_.density.variance_shift + 1e-12, covariance = 0;
    for (Index point = 0; point < size; ++point)
        variance += (logs[point] - mean) * (logs[point] - mean) / count,
            covariance += logs[point] * radii_[point] / count;
    for (Index point = 0; point < size; ++point) {
        const double slope = (radii_[point] - covariance * (logs[point] - mean) / variance) / std::sqrt(variance);
        slopes_.at(point, 0) = static_cast<float>(slope / masses[point]);
        slopes_.at(point, 1) = slopes_.at(point, 0) / widths[point];
    }
}

const Dense<float>& DensityForces::at(const Map& map) {
    measure(map);
    if (forces_.rows() == 0) forces_ = Dense<float>(2 * map.planes(), map.size());
    const float gain = 2 * options_.density.weight * mean_degree_;
    parallel_for(Blocks(edges_.size(), 1024), [&](Range block) {
        for (Index point = block.begin; point < block.end; ++point) {
            for (Index axis = 0; axis < forces_.rows(); ++axis) forces_[axis][point] = 0;
            const auto add = [&](const Id* targets, simd::Floats weights, simd::Floats t, simd::Floats s) {
                // An edge's t enters the log radius at each end with the slope
                // s / (sum of s) * ((1 - b (1 - s)) / radius + b (1 - s) / t).
                const auto [theirs, theirs_by_radius] = slopes_.gather(0, targets);
                const simd::Floats decay = options_.b * (1 - s);
                const simd::Floats coefficient = gain * s *
                                                 ((theirs_by_radius + slopes_.at(point, 1)) * (1 - decay) +
                                                  (theirs + slopes_.at(point, 0)) * decay / t);
                const simd::Floats per_weight = coefficient / (weights + 1e-12f);
                for (Index plane = 0; plane < map.planes(); ++plane) {
                    const auto others = map.gather(plane, targets);
                    for (Index axis = 2 * plane; axis < 2 * plane + 2; ++axis)
                        forces_[axis][point] +=
                            simd::sum(weights * clipped(per_weight * (map.at(point, axis) - others[axis % 2])));
                }
            };
            for_each_similarity(edges_, map, options_, point, add);
        }
    });
    return forces_;
}

}  // namespace lowdim
