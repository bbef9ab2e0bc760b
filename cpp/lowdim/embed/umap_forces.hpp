// What the layout of a map and the placing of new rows share.
#pragma once

#include <cmath>

#include "lowdim/kernels/simd.hpp"

namespace lowdim {

// A force is its coefficient times the offset from the other point. At the squared distance t, `grown` is a t^b.

inline simd::Floats umap_attraction(simd::Floats t, simd::Floats grown, float b) {
    return -2 * b * grown / simd::multiply_add(t, grown, t);
}

inline simd::Floats umap_repulsion(simd::Floats t, simd::Floats grown, float b) {
    return 2 * b / ((0.001f + t) * (1 + grown));
}

inline simd::Floats clipped(simd::Floats force) {
    return simd::min(simd::max(force, simd::broadcast(-4.0f)), simd::broadcast(4.0f));
}

/// Keeps a squared distance positive.
inline constexpr float least_squared_distance = 1e-12f;

/// Adam (Kingma and Ba, 2015) with short memories, and a rate that falls to zero.
class Adam {
public:
    Adam(Index epoch, Index epochs, float learning_rate) {
        const float age = static_cast<float>(epoch + 1);
        rate_ = learning_rate * (1 - static_cast<float>(epoch) / static_cast<float>(epochs)) *
                std::sqrt(1 - std::pow(square_memory, age)) / (1 - std::pow(mean_memory, age));
    }
    simd::Floats step(simd::Floats force, simd::Floats& mean, simd::Floats& square) const {
        mean += (1 - mean_memory) * (force - mean);
        square += (1 - square_memory) * (force * force + 1e-14f - square);
        return rate_ * mean / simd::sqrt(square);
    }

private:
    static constexpr float mean_memory = 0.5f, square_memory = 0.9f;
    float rate_;
};

}  // namespace lowdim
