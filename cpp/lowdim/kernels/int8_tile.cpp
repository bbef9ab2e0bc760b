// The tile kernel on 8-bit codes, for each kind of instruction.
#include "lowdim/kernels/int8_coding.hpp"

namespace lowdim {
namespace {

using Words = simd::Integers;
using CodeLeft = Left<Int8Coding::Word>;
using CodeRight = Right<Int8Coding::Word>;

struct PlainBytes {
    static constexpr int height = 2;
    static constexpr bool sums_halves = false;
    static Words add(Words total, Words a, Words b) {
        for (int bit : {0, 8, 16, 24}) total += (a >> bit & 0xff) * (b >> bit & 0xff);
        return total;
    }
};

/// Two vectors of sums for each row: 12 of AVX2's 16 registers, or 16 of AVX-512's 32, where more rows would need
/// more pointers than there are registers for. NEON has four vectors a row, in 24 of its 32.
[[maybe_unused]] constexpr int byte_tile_rows = simd::bytes == 64 ? 8 : 6;

#if defined(__AVX2__)
using Halves = simd::Vector<std::uint16_t>;

struct BytePairs {
    static constexpr int height = byte_tile_rows;
    static constexpr bool sums_halves = true;
    // The compiler would reorder the sums, and run out of registers.
    static Words add(Words total, Words a, Words b) {
        Words pairs;
        asm("vpmaddubsw %3, %2, %1\n vpaddw %1, %0, %0" : "+v"(total), "=&v"(pairs) : "v"(a), "v"(b));
        return total;
    }
    static Words add_halves(Words a, Words b) {
        return std::bit_cast<Words>(std::bit_cast<Halves>(a) + std::bit_cast<Halves>(b));
    }
    static Words join_halves(Words sums) {
        using Register = simd::Vector<long long>;
        return std::bit_cast<Words>(LOWDIM_X86(madd_epi16)(std::bit_cast<Register>(sums), LOWDIM_X86(set1_epi16)(1)));
    }
};
#else
using BytePairs = PlainBytes;
#endif

/// In assembly, since the build's flags do not promise the instruction: the processor is asked when it runs.
struct ByteDots {
    static constexpr int height = byte_tile_rows;
    static constexpr bool sums_halves = false;
    static Words add(Words total, Words a, Words b) {
#if defined(__AVX512F__)
        asm("vpdpbusd %2, %1, %0" : "+v"(total) : "v"(a), "v"(b));
#elif defined(__AVX2__)
        asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(total) : "x"(a), "x"(b));
#elif defined(__ARM_FEATURE_DOTPROD)
        asm("sdot %0.4s, %1.16b, %2.16b" : "+w"(total) : "w"(a), "w"(b));
#elif defined(__aarch64__)
        asm(".arch armv8.2-a+dotprod\n sdot %0.4s, %1.16b, %2.16b" : "+w"(total) : "w"(a), "w"(b));
#else
        total = PlainBytes::add(total, a, b);
#endif
        return total;
    }
};

/// `Height` rows from `first` against `Vectors` vectors of the panel at `column`.
template <class Step, int Height, int Vectors>
void run_byte_tile(const CodeLeft& left, Index first, const CodeRight& right, Index column, View<std::int32_t> out) {
    constexpr int lanes = simd::lanes<float>;
    constexpr Index width = panel_width<float>;
    const std::int32_t* rows[Height];
#pragma GCC unroll 8
    for (int r = 0; r < Height; ++r)
        rows[r] = left.data + (left.picks ? left.picks[first + r] : first + r) * left.row_stride;
    const std::int32_t* panel = right.cell(0, column);

    Words sums[Height][Vectors];
    const auto with_word = [&](Index t, auto&& update) __attribute__((always_inline)) {
        Words columns[Vectors];
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) columns[v] = simd::load(panel + t * width + v * lanes);
#pragma GCC unroll 8
        for (int r = 0; r < Height; ++r) {
            const Words value = simd::broadcast(rows[r][t]);
#pragma GCC unroll 4
            for (int v = 0; v < Vectors; ++v) sums[r][v] = update(sums[r][v], value, columns[v]);
        }
    };
    const auto add_words = [&](Range words) __attribute__((always_inline)) {
        for (Index t = words.begin; t < words.end; ++t)
            with_word(t, [](Words total, Words a, Words b) { return Step::add(total, a, b); });
    };
    const auto write = [&](auto&& result) __attribute__((always_inline)) {
#pragma GCC unroll 8
        for (int r = 0; r < Height; ++r) {
#pragma GCC unroll 4
            for (int v = 0; v < Vectors; ++v) {
                std::int32_t* target = out[first + r] + column + v * lanes;
                simd::store(target, result(sums[r][v], target));
            }
        }
    };

#pragma GCC unroll 8
    for (int r = 0; r < Height; ++r) {
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) sums[r][v] = Words{};
    }
    const Index slices = divide_up(right.depth - 1, Int8Coding::slice_words + 1);
    if constexpr (Step::sums_halves) {
        for (Index slice = 0; slice < slices; ++slice) {
            with_word(1 + slice, [](Words, Words a, Words b) { return Step::add_halves(a, b); });
            const Index begin = 1 + slices + slice * Int8Coding::slice_words;
            add_words({begin, std::min(begin + Int8Coding::slice_words, right.depth)});
            if (slice == 0) write([](Words total, const std::int32_t*) { return Step::join_halves(total); });
            else
                write([](Words total, const std::int32_t* earlier) {
                    return simd::load(earlier) + Step::join_halves(total);
                });
        }
    } else {
        with_word(0, [](Words, Words a, Words b) { return a + b; });
        add_words({1 + slices, right.depth});
        write([](Words total, const std::int32_t*) { return total; });
    }
}

template <class Step>
void run_byte_tiles(const CodeLeft& left, const CodeRight& right, View<std::int32_t> out) {
    for (Range panel : Blocks(right.columns, panel_width<float>)) {
        with_vectors_for<float>(panel, [&]<int Vectors>() {
            Index row = 0;
            const auto run = [&]<int Height>() {
                if constexpr (Height <= Step::height) {
                    for (; left.rows - row >= Height; row += Height)
                        run_byte_tile<Step, Height, Vectors>(left, row, right, panel.begin, out);
                }
            };
            run.template operator()<Step::height>();
            run.template operator()<4>();
            run.template operator()<2>();
            run.template operator()<1>();
        });
    }
}

}  // namespace

Int8Coding::Instructions Int8Coding::best_instructions() {
    static const Instructions best = has_byte_dot_products(simd::bytes) ? Instructions::dots
                                     : BytePairs::sums_halves           ? Instructions::pairs
                                                                        : Instructions::plain;
    return best;
}

void Int8Coding::multiply(const CodeLeft& left, const CodeRight& right, View<Word> out, Instructions instructions) {
    switch (instructions) {
        case Instructions::plain: return run_byte_tiles<PlainBytes>(left, right, out);
        case Instructions::pairs: return run_byte_tiles<BytePairs>(left, right, out);
        case Instructions::dots: return run_byte_tiles<ByteDots>(left, right, out);
    }
}

}  // namespace lowdim
