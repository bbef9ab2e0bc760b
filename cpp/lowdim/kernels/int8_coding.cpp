#include "lowdim/kernels/int8_coding.hpp"

namespace lowdim {
namespace {

constexpr Index slice_cells = 4 * Int8Coding::slice_words;
constexpr int shift = 64;
constexpr float largest_cell = 63;
/// Rounding lengthens half a slice by at most sqrt(64) / 2, and 181^2 < 2^15.
constexpr float longest_half = 176.5f;
/// The squared length below which a vector is coded as zero. The doubt of such a vector is within the least margin.
constexpr float shortest_coded = 1e-36f;

/// Calls `visit(slice, cells, words)`, with the cells padded by zeros to four for each word.
template <class Visit>
void for_each_slice(const float* cells, Index dimension, Visit&& visit) {
    const Index whole = dimension / slice_cells, rest = dimension % slice_cells;
    for (Index slice = 0; slice < whole; ++slice)
        visit(slice, cells + slice * slice_cells, std::integral_constant<Index, Int8Coding::slice_words>{});
    if (rest == 0) return;
    float padded[slice_cells + 3];
    std::fill_n(std::copy_n(cells + whole * slice_cells, rest, padded), 3, 0.0f);
    visit(whole, padded, divide_up(rest, 4));
}

/// The most steps per unit that keep every cell and every half of a slice in range.
float finest_scale(const float* cells, Index dimension) {
    float largest = 0, longest = 0;
#pragma omp simd reduction(max : largest)
    for (Index j = 0; j < dimension; ++j) largest = simd::max(largest, std::abs(cells[j]));
    for_each_slice(cells, dimension, [&](Index, const float* slice, auto words) {
        longest =
            std::max({longest, simd::squared_norm(slice, 2 * words), simd::squared_norm(slice + 2 * words, 2 * words)});
    });
    return std::min(largest_cell / largest, longest_half / std::sqrt(longest));
}

}  // namespace

Encoded Int8Coding::encode(const float* cells, Index dimension, float squared_norm, Word* __restrict code) {
    const Index slices = divide_up(dimension, slice_cells);
    if (!(squared_norm > shortest_coded && squared_norm < Rounding::longest)) {
        std::fill_n(code, words(dimension), 0);
        return {.step = 0};
    }
    const float scale = finest_scale(cells, dimension), step = 1 / scale;
    simd::Floats left_out{};
    code[0] = 0;
    for_each_slice(cells, dimension, [&](Index slice, const float* values, auto words) {
        // Adding 1.5 * 2^23 rounds to an integer, which then sits in the low bits.
        constexpr float magic = 0x1.8p23f + shift;
        alignas(cache_line) Word bytes[slice_cells];
        alignas(cache_line) float errors[slice_cells] = {};
#pragma omp simd
        for (Index j = 0; j < 4 * words; ++j) {
            const float scaled = values[j] * scale, rounded = scaled + magic;
            bytes[j] = std::bit_cast<Word>(rounded) & 0xff;
            errors[j] = scaled - (rounded - magic);
        }
        for (Index j = 0; j < 4 * words; j += simd::lanes<float>)
            left_out = simd::multiply_add(simd::load(errors + j), simd::load(errors + j), left_out);
        Word* out = code + 1 + slices + slice * slice_words;
        Word low = 0, high = 0;
        for (Index j = 0; j < words; ++j) {
            const Word a = bytes[j], b = bytes[words + j], c = bytes[2 * words + j], d = bytes[3 * words + j];
            out[j] = a | b << 8 | c << 16 | d << 24;
            low += a + b, high += c + d;
        }
        // -(64 sum c + 2048 n), from the sum of the n shifted cells.
        const auto start = [&](Word shifted) { return static_cast<Word>(shift * shift * words) - shift * shifted; };
        code[1 + slice] = (start(low) & 0xffff) | start(high) << 16;
        code[0] += start(low) + start(high);
    });
    // The 1% covers the rounding of this sum.
    return {step, simd::sum(left_out) * step * step * (1.01f * (1 + 1 / usual_error))};
}

double Int8Coding::squared_length(const Word* code, Index dimension) {
    const auto* cells = reinterpret_cast<const std::uint8_t*>(code + 1 + divide_up(dimension, slice_cells));
    Word total = 2 * code[0];
    for (Index j = 0; j < round_up(dimension, 4); ++j) total += cells[j] * cells[j];
    return total;
}

}  // namespace lowdim
