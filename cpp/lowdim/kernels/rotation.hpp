// A rotation that spreads any vector evenly over the axes, in O(d log d) (Ailon and Chazelle, 2009).
#pragma once

#include <cmath>

#include "lowdim/kernels/dense.hpp"
#include "lowdim/kernels/simd.hpp"
#include "lowdim/runtime/random.hpp"

namespace lowdim {

/// Random signs and then a Hadamard transform, on the longest power of two at the start and at the end by turns.
class Rotation {
public:
    explicit Rotation(Index dimension)
        : size_(round_up(dimension, 16)),
          signs_(4, static_cast<Index>(std::bit_floor(static_cast<std::size_t>(size_)))) {
        Random random(0);
        const float unit = 1 / std::sqrt(static_cast<float>(signs_.columns()));
        for (Index turn = 0; turn < signs_.rows(); ++turn)
            std::generate_n(signs_[turn], signs_.columns(), [&] { return random.below(2) ? unit : -unit; });
    }

    /// Vectors are padded with zeros to this length.
    Index size() const { return size_; }

    void apply(float* vector) const {
        constexpr Index lanes = simd::lanes<float>;
        const Index length = signs_.columns();
        for (Index turn = 0; turn < signs_.rows(); ++turn) {
            float* cells = vector + turn % 2 * (size_ - length);
            for (Index j = 0; j < length; j += lanes)
                simd::store(cells + j, butterflies(simd::load(cells + j) * simd::load(signs_[turn] + j)));
            for (Index half = lanes; half < length; half *= 2) {
                for (Index first = 0; first < length; first += 2 * half) {
                    for (Index j = first; j < first + half; j += lanes) {
                        const simd::Floats a = simd::load(cells + j), b = simd::load(cells + j + half);
                        simd::store(cells + j, a + b), simd::store(cells + j + half, a - b);
                    }
                }
            }
        }
    }

private:
    /// The transform of one vector's lanes.
    template <int Half = 1>
    static simd::Floats butterflies(simd::Floats cells) {
        if constexpr (Half == simd::lanes<float>) return cells;
        else {
            const simd::Floats signs = simd::generate<float>([](int lane) { return lane & Half ? -1 : 1; });
            return butterflies<2 * Half>(simd::multiply_add(cells, signs, simd::exchange<Half>(cells)));
        }
    }

    Index size_;
    Dense<float> signs_;
};

}  // namespace lowdim
