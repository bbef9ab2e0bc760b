// Vectors as wide as the instruction set of this build allows.
//
// The core is compiled with contraction off, so a multiply and an add fuse only where
// `multiply_add` says so, and one formula rounds the same way wherever it is inlined.
#pragma once

#include <bit>
#include <cstring>
#include <type_traits>
#include <utility>

#include "lowdim/kernels/float16.hpp"
#include "lowdim/kernels/summation.hpp"
#include "lowdim/runtime/system.hpp"

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

// One name for an operation on each x86 register width, for example _mm256_sqrt_ps.
#if defined(__AVX512F__)
#define LOWDIM_X86(operation) _mm512_##operation
#elif defined(__AVX2__)
#define LOWDIM_X86(operation) _mm256_##operation
#elif defined(__SSE2__)
#define LOWDIM_X86(operation) _mm_##operation
#endif

namespace lowdim::simd {

#if defined(__AVX512F__)
inline constexpr int bytes = 64;
#elif defined(__AVX2__)
inline constexpr int bytes = 32;
#else
inline constexpr int bytes = 16;
#endif

#if defined(__aarch64__)
inline constexpr bool is_neon = true;
#else
inline constexpr bool is_neon = false;
#endif

template <class T, int Bytes>
struct VectorOf {
    typedef T type __attribute__((vector_size(Bytes)));
};
template <class T>
using Vector = typename VectorOf<T, bytes>::type;
template <class T>
inline constexpr int lanes = bytes / sizeof(T);
template <class V>
using Scalar = std::remove_cvref_t<decltype(std::declval<V>()[0])>;

using Floats = Vector<float>;
using HalfFloats = VectorOf<float, bytes / 2>::type;
using Doubles = Vector<double>;
using Integers = Vector<std::int32_t>;

template <class T>
Vector<T> load(const T* source) {
    Vector<T> vector;
    std::memcpy(&vector, source, sizeof vector);
    return vector;
}

template <class T>
void store(T* target, Vector<T> vector) {
    std::memcpy(target, &vector, sizeof vector);
}

template <class T>
Vector<T> broadcast(T value) {
    return value - Vector<T>{};
}

/// Loads one vector of doubles from either precision.
inline Doubles widen(const double* source) { return load(source); }
inline Doubles widen(const float* source) {
    // GCC splits the generic conversion into two halves.
#if defined(__AVX512F__)
    return _mm512_maskz_cvtps_pd(0xff, _mm256_loadu_ps(source));
#elif defined(__AVX2__)
    return _mm256_cvtps_pd(_mm_loadu_ps(source));
#else
    HalfFloats half;
    std::memcpy(&half, source, sizeof half);
    return __builtin_convertvector(half, Doubles);
#endif
}

/// Loads one vector of floats from doubles.
inline Floats narrow(const double* source) {
    VectorOf<double, 2 * bytes>::type wide;
    std::memcpy(&wide, source, sizeof wide);
    return __builtin_convertvector(wide, Floats);
}

/// The vector of value(0), value(1), ...
template <class T, class Value>
[[gnu::always_inline]] inline Vector<T> generate(Value&& value) {
    return [&]<int... Lane>(std::integer_sequence<int, Lane...>) {
        return Vector<T>{static_cast<T>(value(Lane))...};
    }(std::make_integer_sequence<int, lanes<T>>{});
}

inline Doubles widen(const Float16* source) {
#if defined(__AVX512F__)
    return _mm512_maskz_cvtps_pd(0xff, _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(source))));
#elif defined(__F16C__)
    return _mm256_cvtps_pd(_mm_cvtph_ps(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(source))));
#else
    return generate<double>([&](int lane) { return source[lane]; });
#endif
}

/// Single loads are as fast as a gather instruction.
template <class T>
Vector<T> gather(const T* table, const Id* places) {
    return generate<T>([&](int lane) { return table[places[lane]]; });
}

/// a * b + c, in one rounding where the hardware can.
template <class V>
V multiply_add(V a, V b, V c) {
#if defined(__FMA__)
    if constexpr (std::is_same_v<V, Floats>) return LOWDIM_X86(fmadd_ps)(a, b, c);
    if constexpr (std::is_same_v<V, Doubles>) return LOWDIM_X86(fmadd_pd)(a, b, c);
#elif defined(__aarch64__)
    if constexpr (std::is_same_v<V, Floats>) return vfmaq_f32(c, a, b);
    if constexpr (std::is_same_v<V, Doubles>) return vfmaq_f64(c, a, b);
#endif
    return a * b + c;
}

// GCC makes a comparison and a blend of these where one side is a constant.

template <class V>
V min(V a, V b) {
#if defined(__AVX512F__)
    if constexpr (std::is_same_v<V, Floats>) return _mm512_maskz_min_ps(0xffff, a, b);
#elif defined(__SSE2__)
    if constexpr (std::is_same_v<V, Floats>) return LOWDIM_X86(min_ps)(a, b);
#endif
    return a < b ? a : b;
}

template <class V>
V max(V a, V b) {
#if defined(__AVX512F__)
    if constexpr (std::is_same_v<V, Floats>) return _mm512_maskz_max_ps(0xffff, a, b);
#elif defined(__SSE2__)
    if constexpr (std::is_same_v<V, Floats>) return LOWDIM_X86(max_ps)(a, b);
#endif
    return a > b ? a : b;
}

inline double abs(double value) { return __builtin_fabs(value); }
inline Doubles abs(Doubles vector) {
    return std::bit_cast<Doubles>(std::bit_cast<Vector<std::int64_t>>(vector) & INT64_MAX);
}

/// Compiles to one instruction, since the core is built without errno.
template <class V>
V sqrt(V vector) {
    V root;
#pragma omp simd
    for (int lane = 0; lane < lanes<Scalar<V>>; ++lane) {
        if constexpr (std::is_same_v<V, Floats>) root[lane] = __builtin_sqrtf(vector[lane]);
        else root[lane] = __builtin_sqrt(vector[lane]);
    }
    return root;
}

/// One bit per lane of a comparison's result, lane 0 lowest.
template <class Mask>
unsigned bits(Mask mask) {
    constexpr bool narrow = sizeof(Scalar<Mask>) == 4;
#if defined(__AVX512F__)
    if constexpr (narrow) return _mm512_movepi32_mask(std::bit_cast<__m512i>(mask));
    else return _mm512_movepi64_mask(std::bit_cast<__m512i>(mask));
#elif defined(__SSE2__)
    if constexpr (narrow) return LOWDIM_X86(movemask_ps)(std::bit_cast<Floats>(mask));
    else return LOWDIM_X86(movemask_pd)(std::bit_cast<Doubles>(mask));
#elif defined(__aarch64__)
    if constexpr (narrow) return vaddvq_u32(std::bit_cast<uint32x4_t>(mask) & uint32x4_t{1, 2, 4, 8});
    else return static_cast<unsigned>(vaddvq_u64(std::bit_cast<uint64x2_t>(mask) & uint64x2_t{1, 2}));
#else
    unsigned result = 0;
    for (int lane = 0; lane < bytes / (narrow ? 4 : 8); ++lane) result |= (mask[lane] & 1) << lane;
    return result;
#endif
}

// With AVX-512, GCC would turn these comparisons' bits into a vector and back.

inline unsigned at_most_bits(Floats values, float limit) {
#if defined(__AVX512F__)
    return _mm512_cmp_ps_mask(values, broadcast(limit), _CMP_LE_OQ);
#else
    return bits(values <= limit);
#endif
}

inline unsigned equal_bits(Doubles a, Doubles b) {
#if defined(__AVX512F__)
    return _mm512_cmp_pd_mask(a, b, _CMP_EQ_OQ);
#else
    return bits(a == b);
#endif
}

/// Calls `visit(lane)` for each set bit, in increasing order.
template <class Visit>
void for_each_bit(std::uint64_t set, Visit&& visit) {
    for (; set != 0; set &= set - 1) visit(std::countr_zero(set));
}

/// Exchanges each lane with the one whose number differs in the bit `Distance`.
template <int Distance, class V>
V exchange(V vector) {
    return [&]<int... Lane>(std::integer_sequence<int, Lane...>) {
        return __builtin_shufflevector(vector, vector, (Lane ^ Distance)...);
    }(std::make_integer_sequence<int, lanes<Scalar<V>>>{});
}

/// Moves each lane up by one. The first comes from the end of `before`.
template <class V>
V shift_up(V before, V vector) {
    return [&]<int... Lane>(std::integer_sequence<int, Lane...>) {
        return __builtin_shufflevector(before, vector, (Lane + sizeof...(Lane) - 1)...);
    }(std::make_integer_sequence<int, lanes<Scalar<V>>>{});
}

/// Of four vectors with four lanes each.
template <class V>
void transpose(V (&rows)[4]) {
    const V a = __builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5),
            b = __builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7);
    const V c = __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5),
            d = __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7);
    rows[0] = __builtin_shufflevector(a, c, 0, 1, 4, 5), rows[1] = __builtin_shufflevector(a, c, 2, 3, 6, 7);
    rows[2] = __builtin_shufflevector(b, d, 0, 1, 4, 5), rows[3] = __builtin_shufflevector(b, d, 2, 3, 6, 7);
}

/// Combines all lanes pairwise, leaving the result in every lane.
template <class V, class Combine, int Distance = lanes<Scalar<V>> / 2>
V fold(V vector, Combine combine) {
    if constexpr (Distance == 0) return vector;
    else return fold<V, Combine, Distance / 2>(combine(vector, exchange<Distance>(vector)), combine);
}

template <class V>
Scalar<V> sum(V vector) {
    return fold(vector, [](V a, V b) { return a + b; })[0];
}

template <class V>
Scalar<V> smallest(V vector) {
    return fold(vector, [](V a, V b) { return min(a, b); })[0];
}

template <class V>
Scalar<V> largest(V vector) {
    return fold(vector, [](V a, V b) { return max(a, b); })[0];
}

inline Integers lane_numbers() {
    Integers numbers;
    for (int lane = 0; lane < lanes<float>; ++lane) numbers[lane] = lane;
    return numbers;
}

/// Asks the memory for a cell's cache line. GCC takes a function that does nothing else to have no effect, and drops
/// the calls to it, unless it holds the empty statement too.
[[gnu::always_inline]] inline void prefetch_line(const void* cell) {
    __builtin_prefetch(cell);
    asm volatile("");
}

/// Asks the memory for `Count` cells. A loop does so for the same place in the array that it will read next:
/// asking for a whole long row at once would stall until most of it had arrived.
template <Index Count, class Cell>
[[gnu::always_inline]] inline void prefetch(const Cell* cells) {
    for (Index cell = 0; cell < Count; cell += cache_line / sizeof(Cell)) prefetch_line(cells + cell);
}

/// Calls `body(j)` for j below `size`, in vectors, while it fetches `upcoming`.
template <class Cell, class Body>
[[gnu::always_inline]] inline void for_each_cell(Index size, const Cell* upcoming, Body&& body) {
    constexpr Index step = 32;
    Index first = 0;
    for (; first + step <= size; first += step) {
        prefetch<step>(upcoming + first);
#pragma omp simd
        for (Index j = 0; j < step; ++j) body(first + j);
    }
    for (; first < size; ++first) body(first);
}

/// Sums `left(at) * right(at)` over `size` positions, in precision T and in a fixed order.
///
/// `terms(at)` returns the pair to multiply. `at` loads an array at the current position: a vector
/// in the body of the loop and a scalar in its tail, so that one formula serves both.
template <class T, class Terms, class... Cell>
[[gnu::always_inline]] inline T sum_of_products(Index size, Terms&& terms, const Cell*... upcoming) {
    constexpr int width = lanes<T>;
    const auto add = [&](Index position, Vector<T> total) {
        const auto [left, right] = terms([position](const auto* array) {
            if constexpr (std::is_same_v<T, double>) return widen(array + position);
            else return load(array + position);
        });
        return multiply_add(left, right, total);
    };
    // Four chains hide the latency of the additions.
    Vector<T> first{}, second{}, third{}, fourth{};
    Index position = 0;
    for (; position + 4 * width <= size; position += 4 * width) {
        (prefetch<4 * width>(upcoming + position), ...);
        first = add(position, first);
        second = add(position + width, second);
        third = add(position + 2 * width, third);
        fourth = add(position + 3 * width, fourth);
    }
    for (; position + width <= size; position += width) first = add(position, first);
    T total = sum((first + second) + (third + fourth));
    for (; position < size; ++position) {
        const auto [left, right] = terms([position](const auto* array) { return T(array[position]); });
        total += left * right;
    }
    return total;
}

/// `sum_of_products` in float64, good to (short_sum + 16) u at any size.
template <class Terms>
[[gnu::always_inline]] inline double long_sum_of_products(Index size, Terms&& terms) {
    constexpr Index longest = 4 * lanes<double> * short_sum;
    if (size <= longest) return sum_of_products<double>(size, terms);
    return sum_of_stretches({0, size}, longest, [&](Range stretch) {
        return sum_of_products<double>(stretch.size(), [&](auto at) {
            return terms([&](const auto* array) { return at(array + stretch.begin); });
        });
    });
}

template <class T, class Term, class... Cell>
[[gnu::always_inline]] inline T sum_of_squares(Index size, Term&& term, const Cell*... upcoming) {
    return sum_of_products<T>(
        size,
        [&](auto at) {
            const auto value = term(at);
            return std::pair{value, value};
        },
        upcoming...);
}

template <class T>
T dot(const T* a, const T* b, Index size) {
    return sum_of_products<T>(size, [&](auto at) { return std::pair{at(a), at(b)}; });
}

template <class T>
T total(const T* a, Index size) {
    return sum_of_products<T>(size, [&](auto at) { return std::pair{at(a), decltype(at(a)){} + 1}; });
}

template <class T>
T squared_norm(const T* a, Index size) {
    return sum_of_squares<T>(size, [&](auto at) { return at(a); });
}

template <class T>
T squared_distance(const T* a, const T* b, Index size) {
    return sum_of_squares<T>(size, [&](auto at) { return at(a) - at(b); });
}

}  // namespace lowdim::simd
