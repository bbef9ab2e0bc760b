#include "lowdim/neighbors/queries.hpp"

namespace lowdim {
namespace {

/// Queries are crowded if one has a third of a sample within so many of its margins.
constexpr Index sampled_queries = 9;
constexpr double margins_in_a_crowd = 4;

}  // namespace

PackedQueries::PackedQueries(const Pairs& pairs, std::span<const Id> queries, Coding coding)
    : items_(pairs.items()),
      queries_(queries),
      packed_(std::ssize(queries), pairs.queries().dimension(), coding, bounds_on(pairs.keys())),
      bounds_(std::min(tile_height, size()), tile_width, Unset{}) {
    packed_.load(pairs.queries(), queries);
}

void PackedQueries::anchor_if_crowded(const Pairs& pairs) {
    if (size() < fewest_anchored) return;
    const std::vector<Id> sample = spread_sample(size(), sampled_queries);
    std::vector<double> point(items_.dimension());
    for (Id q : std::span(sample).first(sampled_queries / 3)) {
        pairs.queries().read(queries_[q], point.data());
        // Copies are no crowd: they tie.
        const Index near = std::ranges::count_if(sample, [&](Id other) {
            const double distance = pairs.queries().squared_distance(queries_[other], point.data(), 0);
            return distance > 1e-20 * margin(q) && distance < margins_in_a_crowd * margin(q);
        });
        if (near < sampled_queries / 3) continue;
        anchored_.emplace(pairs.queries(), queries_, queries_[q]);
        return;
    }
}

Dense<float> PackedQueries::bounds_to(const PackedPoints& points) const {
    Dense<float> bounds(size(), points.size(), Unset{});
    for (Range block : Blocks(size(), tile_height)) {
        packed_.bound(block.size(), consecutive(block).data(), points, {0, points.size()},
                      bounds.view().row_block(block));
    }
    return bounds;
}

}  // namespace lowdim
