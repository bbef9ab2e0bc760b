#include "lowdim/kernels/sign_products.hpp"

#include <cmath>

namespace lowdim {
namespace {

using Bytes = simd::Vector<std::uint8_t>;

/// table[place], for places below 16.
Bytes look_up(const std::uint8_t* table, Bytes places) {
#if defined(__AVX2__)
    const __m128i entries = _mm_load_si128(reinterpret_cast<const __m128i*>(table));
#if defined(__AVX512F__)
    const __m512i repeated = _mm512_maskz_broadcast_i32x4(0xffff, entries);
#else
    const __m256i repeated = _mm256_broadcastsi128_si256(entries);
#endif
    return std::bit_cast<Bytes>(LOWDIM_X86(shuffle_epi8)(repeated, std::bit_cast<simd::Vector<long long>>(places)));
#elif defined(__aarch64__)
    return vqtbl1q_u8(vld1q_u8(table), places);
#else
    return simd::generate<std::uint8_t>([&](int lane) { return table[places[lane]]; });
#endif
}

}  // namespace

void SignVectors::set(Index vector, const float* cells) {
    // The bytes of a word will become the same lane of four vectors.
    constexpr Index lanes = simd::lanes<float>;
    std::uint8_t* bytes = blocks_[vector / block_size] + vector % lanes * 4 + vector % block_size / lanes;
    for (Index byte = 0; byte < blocks_.columns() / block_size; byte += 2) {
        unsigned negative = 0;
        for (Index first = 0; first < 16; first += lanes)
            negative |= simd::at_most_bits(simd::load(cells + 8 * byte + first), 0) << first;
        bytes[byte * block_size] = static_cast<std::uint8_t>(negative);
        bytes[(byte + 1) * block_size] = static_cast<std::uint8_t>(negative >> 8);
    }
}

SignTable::SignTable(const float* cells, Index dimension) : entries_(4 * dimension) {
    constexpr Index lanes = simd::lanes<float>;
    const Index tables = dimension / 4;
    // Two entries must fit a byte.
    const float middle = static_cast<float>(std::min<Index>(127, 0xffff / tables) / 2);
    float largest = 1e-30f;
    for (const float* four = cells; four < cells + dimension; four += 4)
        largest = std::max(largest, std::abs(four[0]) + std::abs(four[1]) + std::abs(four[2]) + std::abs(four[3]));
    step_ = largest / middle, at_zero_ = -largest * static_cast<float>(tables);
    for (Index first = 0; first < 16; first += lanes) {
        simd::Floats signs[4];
        for (int bit = 0; bit < 4; ++bit)
            signs[bit] = simd::generate<float>([&](int lane) { return (first + lane) >> bit & 1 ? -1 : 1; }) / step_;
        for (Index table = 0; table < tables; ++table) {
            simd::Floats sums = simd::broadcast(middle + 0.5f);
            for (int bit = 0; bit < 4; ++bit) sums += signs[bit] * cells[4 * table + bit];
            const auto bytes = __builtin_convertvector(__builtin_convertvector(sums, simd::Integers),
                                                       simd::VectorOf<std::uint8_t, lanes>::type);
            std::memcpy(&entries_[16 * table + first], &bytes, sizeof bytes);
        }
    }
}

std::array<simd::Floats, 4> SignTable::multiply(const SignVectors& vectors, Index block) const {
    using Shorts = simd::Vector<std::uint16_t>;
    // Each 16 bits add two vectors' bytes at once. The upper ones are also added apart, and then taken out.
    Shorts both{}, upper{};
    const std::uint8_t* signs = vectors.blocks_[block];
#pragma GCC unroll 2
    for (Index table = 0; table < std::ssize(entries_); table += 32, signs += SignVectors::block_size) {
        const Bytes eight = simd::load(signs);
        const Shorts sums =
            std::bit_cast<Shorts>(look_up(&entries_[table], eight & 15) + look_up(&entries_[table + 16], eight >> 4));
        both += sums, upper += sums >> 8;
    }
    const auto even = std::bit_cast<simd::Integers>(both - (upper << 8)), odd = std::bit_cast<simd::Integers>(upper);
    const auto scaled = [&](simd::Integers sums) {
        return __builtin_convertvector(sums & 0xffff, simd::Floats) * step_ + at_zero_;
    };
    return {scaled(even), scaled(odd), scaled(even >> 16), scaled(odd >> 16)};
}

}  // namespace lowdim
