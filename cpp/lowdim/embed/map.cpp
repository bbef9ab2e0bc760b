#include "lowdim/embed/map.hpp"

#include "lowdim/runtime/parallel.hpp"

namespace lowdim {

Edges renumbered(const Edges& edges, const std::vector<Id>& order) {
    Edges result{{0},
                 Buffer<Id>(edges.offsets.back() + simd::lanes<float>),
                 Buffer<float>(edges.offsets.back() + simd::lanes<float>)};
    std::vector<Id> new_number(order.size());
    for (Id row = 0; row < edges.size(); ++row) {
        new_number[order[row]] = row;
        result.offsets.push_back(result.offsets.back() + edges.of(order[row]).size());
    }
    parallel_for(Blocks(edges.size(), 4096), [&](Range block) {
        for (Index row = block.begin; row < block.end; ++row) {
            const Range old = edges.of(order[row]);
            for (Index edge = old.begin, place = result.offsets[row]; edge < old.end; ++edge, ++place) {
                result.targets[place] = new_number[edges.targets[edge]];
                result.weights[place] = edges.weights[edge];
            }
        }
    });
    result.targets.resize(edges.offsets.back()), result.weights.resize(edges.offsets.back());
    pad(result);
    return result;
}

Id most_central_neighbor(const Map& map, const Id* neighbors, const float* weights, Index count) {
    Id best = neighbors[0];
    float best_support = 0;
    for (Index a = 0; a < count; ++a) {
        float support = 0;
        for (Index b = 0; b < count; ++b) {
            float squared = 0;
            for (Index axis = 0; axis < map.dimension(); ++axis) {
                const float difference = map.at(neighbors[a], axis) - map.at(neighbors[b], axis);
                squared += difference * difference;
            }
            support += weights[b] / (1 + squared);
        }
        if (support > best_support) best = neighbors[a];
        best_support = std::max(best_support, support);
    }
    return best;
}

}  // namespace lowdim
