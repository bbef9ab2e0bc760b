// Products of one vector with many vectors of signs, by tables held in registers (André and others, 2015).
#pragma once

#include <array>

#include "lowdim/kernels/dense.hpp"
#include "lowdim/kernels/simd.hpp"

namespace lowdim {

/// Vectors of signs, a bit for each. A block holds one byte of as many vectors as a register has bytes, then the next.
class SignVectors {
public:
    static constexpr Index block_size = simd::bytes;

    SignVectors() = default;
    /// The dimension is a multiple of 16.
    SignVectors(Index count, Index dimension) : blocks_(divide_up(count, block_size), dimension / 8 * block_size) {}

    /// Keeps the signs of these cells. Zero counts as negative.
    void set(Index vector, const float* cells);

private:
    friend class SignTable;
    Dense<std::uint8_t> blocks_;
};

/// For every four cells of a vector, their sums under all 16 choices of signs, rounded to a byte.
class SignTable {
public:
    /// Beyond this, the entries would be too few steps long for their sum to fit 16 bits.
    static constexpr Index most_columns = 1 << 14;

    SignTable(const float* cells, Index dimension);

    /// The products with one block of vectors, in their order.
    std::array<simd::Floats, 4> multiply(const SignVectors& vectors, Index block) const;

private:
    Buffer<std::uint8_t> entries_;
    float step_, at_zero_;
};

}  // namespace lowdim
