// Bicubic interpolation over a rectangle, from 4 x 4 Chebyshev points.
#pragma once

#include <array>

#include "lowdim/kernels/simd.hpp"

namespace lowdim {

class Patch {
public:
    static constexpr int side = 4, points = side * side;
    using Weights = std::array<simd::Floats, side>;

    Patch(std::array<float, 2> low, std::array<float, 2> high) {
        for (int a = 0; a < 2; ++a) middle_[a] = (low[a] + high[a]) / 2, half_[a] = (high[a] - low[a]) / 2;
    }

    /// The coordinates of a vector's worth of the points.
    std::array<simd::Floats, 2> points_from(int first) const {
        return {middle_[0] + half_[0] * simd::generate<float>([&](int lane) { return nodes[(first + lane) / side]; }),
                middle_[1] + half_[1] * simd::generate<float>([&](int lane) { return nodes[(first + lane) % side]; })};
    }

    /// Lagrange's polynomials along one axis.
    Weights weights(int axis, simd::Floats coordinate) const {
        const simd::Floats u = (coordinate - middle_[axis]) * (half_[axis] > 1e-30f ? 1 / half_[axis] : 0);
        Weights weights;
        for (int i = 0; i < side; ++i) {
            weights[i] = simd::broadcast(1.0f);
            for (int j = 0; j < side; ++j) {
                if (j != i) weights[i] *= (u - nodes[j]) * (1 / (nodes[i] - nodes[j]));
            }
        }
        return weights;
    }

    static simd::Floats interpolate(const float* values, const Weights& x, const Weights& y) {
        simd::Floats total{};
        for (int i = 0; i < side; ++i) {
            simd::Floats row{};
            for (int j = 0; j < side; ++j) row = simd::multiply_add(y[j], simd::broadcast(values[side * i + j]), row);
            total = simd::multiply_add(x[i], row, total);
        }
        return total;
    }

private:
    static constexpr float nodes[side] = {-0.92388f, -0.382683f, 0.382683f, 0.92388f};
    std::array<float, 2> middle_, half_;
};

}  // namespace lowdim
