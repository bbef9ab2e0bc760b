// Whole multiples of a step, two to a word: half the memory of float32, and on x86 twice the products per instruction.
#pragma once

#include "lowdim/kernels/rounding.hpp"
#include "lowdim/kernels/tile_loop.hpp"

namespace lowdim {

struct Int16Coding {
    using Word = std::int32_t;

    /// Every vector is scaled to this length. A cell then fits 16 bits, and the product of two vectors 32.
    static constexpr float length = 32000;
    /// The squared length below which a vector is coded as zero. That loses 2 |x| |c| <= 2e |c|^2 + |x|^2 / 2e, with e
    /// as below, which the margins cover from three columns on.
    static constexpr float shortest = 1e-36f;

    static Index words(Index dimension) { return divide_up(dimension, 2); }

    /// A cell is off by at most 0.51 steps: a half, and the rounding of its scaling. So a vector is off by at most
    /// e = 0.51 sqrt(n) / length of its own length, and 2 x.c by 2 |x| |c| e (2 + e) <= (|x|^2 + |c|^2) e (2 + e).
    /// The integer sums are exact, and the rest is float32's.
    static float relative_error(Index terms) {
        const float e = 0.51f * std::sqrt(static_cast<float>(terms)) / length;
        return float32_error(terms) + e * (2 + e);
    }

    static Encoded encode(const float* cells, Index dimension, float squared_norm, Word* __restrict code) {
        const Index half = dimension / 2;
        if (!(squared_norm > shortest && squared_norm < Rounding::longest)) {
            std::fill_n(code, dimension - half, 0);
            return {.step = 0};
        }
        const float scale = length / std::sqrt(squared_norm);
        // Adding 1.5 * 2^23 rounds to an integer, which then sits in the low bits.
        const auto whole = [&](Index j) { return std::bit_cast<std::uint32_t>(cells[j] * scale + 0x1.8p23f) & 0xffff; };
        for (Index j = 0; j < half; ++j) code[j] = static_cast<Word>(whole(j) | whole(half + j) << 16);
        if (dimension % 2 != 0) code[half] = static_cast<Word>(whole(dimension - 1));
        return {.step = 1 / scale};
    }

    static double squared_length(const Word* code, Index dimension) {
        Word total = 0;
        for (Index j = 0; j < words(dimension); ++j)
            total += (code[j] << 16 >> 16) * (code[j] << 16 >> 16) + (code[j] >> 16) * (code[j] >> 16);
        return total;
    }

    static void multiply(const Left<Word>& left, const Right<Word>& right, View<Word> out) {
        run_tiles<Int16Coding>(left, right, out);
    }

    // Each lane gains low * low + high * high.
#if defined(__SSE2__)
    static constexpr int height = 6;
    static simd::Integers add(simd::Integers total, simd::Integers a, simd::Integers b) {
        using Register = simd::Vector<long long>;
        return total + std::bit_cast<simd::Integers>(
                           LOWDIM_X86(madd_epi16)(std::bit_cast<Register>(a), std::bit_cast<Register>(b)));
    }
#elif defined(__aarch64__)
    // A tile splits each operand into its halves only once, and they take the registers of two rows.
    static constexpr int height = 4;
    static simd::Integers add(simd::Integers total, simd::Integers a, simd::Integers b) {
        return vmlal_s16(vmlal_s16(total, vmovn_s32(a), vmovn_s32(b)), vshrn_n_s32(a, 16), vshrn_n_s32(b, 16));
    }
#else
    static constexpr int height = 4;
    static simd::Integers add(simd::Integers total, simd::Integers a, simd::Integers b) {
        return total + (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
    }
#endif
};

}  // namespace lowdim
