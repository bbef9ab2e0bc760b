// How far float32 arithmetic can be wrong about a squared distance.
#pragma once

#include <cmath>
#include <limits>

#include "lowdim/runtime/index.hpp"

namespace lowdim {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr float float_infinity = std::numeric_limits<float>::infinity();

/// Floats on either side of a value. 1e-6 is 16 roundings, which leaves some for the caller.
inline float rounded_up(double value) {
    return static_cast<float>(std::max(value, -1e37) * (1 + std::copysign(1e-6, value))) + 1e-37f;
}
inline float rounded_down(double value) { return -rounded_up(-value); }

/// The error in |x|^2 + |c|^2 - 2 x.c over n terms, as a share of S = |x|^2 + |c|^2. With u = 2^-24:
///
///  28 u            `Rows::read` rounds a cell up to 7 times, and 2 |x - c| 7u (|x| + |c|) <= 28 u S.
///  (n / 4 + 20) u  A norm is summed in 16 or more chains: min(n, n / 16 + 25) roundings on the longest path.
///  (2n + 1) u      Each of n additions rounds a sum of at most 2 S. Unfused products add u S in all.
///  7 u             Taking off the margins, adding the two norms, and turning the lower bound into an upper one.
///
/// Roundings compound, and (1 + u)^m - 1 <= expm1(m u).
inline float float32_error(Index terms) { return std::expm1((2.25f * static_cast<float>(terms) + 56) * 0x1p-24f); }

/// What coding a vector gives beside its code.
struct Encoded {
    /// x.c is step(x) step(c) times the sum of the codes' products.
    float step = 1;
    /// What this vector adds to the margin of any vector of its length.
    float doubt = 0;
};

/// The error in a squared distance is at most margin(|x|^2) + margin(|c|^2).
struct Rounding {
    /// The squared length beyond which products could overflow. Such a vector is packed as zero, and bounds nothing.
    static constexpr float longest = 1e30f;
    /// Covers underflow, which loses at most 2^-149 in each of some 3n operations.
    static constexpr float least_margin = 1e-32f;

    float relative_error = 0;

    template <class V>
    V margin(V squared_norm) const {
        return squared_norm < longest ? relative_error * squared_norm + least_margin : V{} + float_infinity;
    }

    /// A vector's share of a lower bound.
    static float offset(float squared_norm, float margin) {
        return margin < float_infinity ? squared_norm - margin : -1e37f;
    }
};

}  // namespace lowdim
