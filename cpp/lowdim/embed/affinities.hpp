// From distances to neighbours to the weighted graphs that t-SNE and UMAP lay out.
#pragma once

#include <vector>

#include "lowdim/kernels/dense.hpp"

namespace lowdim {

// A row of distances is in increasing order, and may end in infinities for neighbours that it lacks.

/// t-SNE's conditional probabilities: Gaussian weights whose entropy is ln(perplexity).
Dense<float> perplexity_weights(View<const double> distances, double perplexity);

/// UMAP's memberships: exp(-(d - nearest) / sigma), adding up to log2(neighbours, the row included). `nearest` is the
/// distance to the neighbour of rank `connectivity`, from 1, which may lie between two ranks.
Dense<float> membership_weights(View<const double> distances, double connectivity = 1);

/// Compressed rows.
struct Edges {
    std::vector<Index> offsets;
    Buffer<Id> targets;
    Buffer<float> weights;

    Index size() const { return std::ssize(offsets) - 1; }
    Range of(Index row) const { return {offsets[row], offsets[row + 1]}; }
    /// Adds rows whose offsets lack the leading zero.
    void append(const Edges& part) {
        for (Index end : part.offsets) offsets.push_back(std::ssize(targets) + end);
        targets.insert(targets.end(), part.targets.begin(), part.targets.end());
        weights.insert(weights.end(), part.weights.begin(), part.weights.end());
    }
};

enum class Union {
    mean,   ///< (a + b) / 2n, so that all weights add up to 1.
    fuzzy,  ///< a + b - ab.
};

/// Joins the weights of i -> j and j -> i. Edges of weight zero are dropped, and a row's are in order of target.
Edges symmetrize(View<const Id> neighbors, View<const float> weights, Union rule);

}  // namespace lowdim
