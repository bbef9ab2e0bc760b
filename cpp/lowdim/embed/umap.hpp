// UMAP's layout (McInnes, Healy and Melville, 2018), in any number of dimensions.
#pragma once

#include "lowdim/embed/affinities.hpp"

namespace lowdim {

struct DensityOptions {
    /// Of the correlation between log radii, beside the cross-entropy.
    float weight = 2;
    /// Of the epochs: the last, in which it counts.
    float share = 0.3f;
    float variance_shift = 0.1f;
};

struct UmapOptions {
    /// Points at squared distance t have similarity 1 / (1 + a t^b).
    float a = 1.577f, b = 0.895f;
    Index epochs = 200;
    float learning_rate = 1;
    /// Repulsions per unit of attraction: the negative sample rate times the repulsion strength.
    float repulsion = 5;
    /// The points that share that repulsion on each point, in each of the last epochs. Earlier ones take half.
    Index samples = 32;
    std::uint64_t seed = 0;
    DensityOptions density = {};
};

/// Moves `points` from their start to the map.
///
/// In each epoch every point feels all of its edges, in proportion to their weights, and a fresh sample
/// of other points. It reads frozen positions and moves only itself, so threads cannot race.
/// With `radii`, each row's standardized log radius in the data, it is densMAP.
void umap(Edges edges, const UmapOptions& options, View<float> points, const std::vector<float>& radii = {});

/// Lays out new rows against the fixed map. All meet the same samples, so none depends on its batch.
void umap_place(View<const float> points, View<const Id> neighbors, View<const float> weights,
                const UmapOptions& options, View<float> placed);

}  // namespace lowdim
