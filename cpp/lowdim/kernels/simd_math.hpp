// Exponentials and powers on vectors.
#pragma once

#include <cmath>

#include "lowdim/kernels/simd.hpp"

namespace lowdim::simd {

/// Horner's rule, with the coefficients from the highest degree down.
template <class V, class... Rest>
V polynomial(V x, Scalar<V> leading, Rest... rest) {
    V value = broadcast(leading);
    ((value = multiply_add(value, x, broadcast(static_cast<Scalar<V>>(rest)))), ...);
    return value;
}

/// e^x for x <= 0, to about one ulp. Zero below -700.
inline Doubles exp(Doubles x) {
    // Adding 1.5 * 2^52 rounds to an integer n, which then sits in the low bits. x = n ln 2 + r.
    constexpr double magic = 0x1.8p52;
    const Doubles shifted = x * 1.4426950408889634 + magic, n = shifted - magic;
    const Doubles r = (x - n * 6.93147180369123816490e-01) - n * 1.90821492927058770002e-10;
    const Doubles series = polynomial(r, 1.0 / 479001600, 1.0 / 39916800, 1.0 / 3628800, 1.0 / 362880, 1.0 / 40320,
                                      1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5, 1.0, 1.0);
    using Bits = Vector<std::uint64_t>;
    const Doubles value = std::bit_cast<Doubles>(std::bit_cast<Bits>(series) + (std::bit_cast<Bits>(shifted) << 52));
    return x > -700 ? value : Doubles{};
}

/// x^exponent for positive x, to about 0.3%: enough for a stochastic gradient.
inline Floats rough_power(Floats x, float exponent) {
    // Read as an integer, a float is a piecewise linear logarithm. A cubic in the mantissa corrects it.
    const Integers bits = std::bit_cast<Integers>(x);
    const Floats mantissa = std::bit_cast<Floats>((bits & 0x007fffff) | 0x3f800000) - 1;
    const Floats logarithm = __builtin_convertvector((bits >> 23) - 127, Floats) +
                             mantissa * polynomial(mantissa, 0.15638f, -0.57725f, 1.42087f);
    const Floats scaled = min(max(logarithm * exponent + 127, broadcast(1.0f)), broadcast(200.0f));
    const Integers whole = __builtin_convertvector(scaled, Integers);
    const Floats fraction = scaled - __builtin_convertvector(whole, Floats);
    return std::bit_cast<Floats>(whole << 23) * polynomial(fraction, 0.07902f, 0.22494f, 0.69604f, 1.0f);
}

/// factor * x^exponent for positive x, to about 6%, and held between 2^-126 and 2^73. It takes the bits of a float for
/// its logarithm. A layout that averages over many pairs and epochs needs no more.
class CrudePower {
public:
    CrudePower(float factor, float exponent)
        : exponent_(exponent), shift_(0x1p23f * (std::log2(factor) + (1 - exponent) * (127 - mean_shortfall))) {}

    Floats operator()(Floats x) const {
        const Floats bits = multiply_add(__builtin_convertvector(std::bit_cast<Integers>(x), Floats),
                                         broadcast(exponent_), broadcast(shift_));
        return std::bit_cast<Floats>(
            __builtin_convertvector(min(max(bits, broadcast(0x1p23f)), broadcast(200 * 0x1p23f)), Integers));
    }

private:
    /// The mean of log2(1 + m) - m over a mantissa.
    static constexpr float mean_shortfall = 0.0573f;
    float exponent_, shift_;
};

}  // namespace lowdim::simd
