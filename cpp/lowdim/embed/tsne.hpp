// t-SNE (van der Maaten and Hinton, 2008), in one to three dimensions.
#pragma once

#include "lowdim/embed/affinities.hpp"

namespace lowdim {

struct TsneOptions {
    Index steps = 750;
    Index early_steps = 250;
    float early_exaggeration = 12;
    float late_exaggeration = 1;
    /// For a gradient without its factor 4. 0 means n / exaggeration (Belkina and others, 2019).
    float learning_rate = 0;
    /// See Repulsion. 0 is exact.
    float angle = 0.5;
    /// After the early steps, the descent ends once the divergence has not fallen for this many. 0 means never.
    Index patience = 0;
    /// Or once the whole gradient, with its factor 4, is shorter than this.
    double least_gradient = 0;
};

struct TsneResult {
    double divergence;
    /// The relative error of the final repulsive forces, measured against exact sums on a sample.
    double force_error;
    Index steps;
};

/// Moves `points` from their start to the map. The weights of `edges` add up to 1.
TsneResult tsne(Edges edges, const TsneOptions& options, View<float> points);

/// A quarter of the gradient of the divergence.
void tsne_gradient(Edges edges, View<const float> points, float angle, View<float> gradient);

/// Places each new row where its own divergence from the fixed map is least.
void tsne_place(View<const float> points, View<const Id> neighbors, View<const float> weights, View<float> placed);

}  // namespace lowdim
