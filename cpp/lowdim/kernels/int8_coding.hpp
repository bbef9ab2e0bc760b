// One byte a cell: a quarter of the memory of float32, and two to four times the products per instruction.
//
// A cell is a whole number c of steps, from -63 to 63, stored as c + 64. That is valid as a signed and as an unsigned
// byte, so either operand of any instruction may hold it, and a pair of products fits 16 bits. The shift is undone by
// the sum's starting value, to which each vector brings its own part:
//
//     sum (c + 64)(d + 64) = sum c d + (64 sum c + 2048 n) + (64 sum d + 2048 n).
//
// Without an instruction for dot products, sums are fastest in 16 bits. So the cells come in slices, and each half of
// a word sums one half of a slice. Such a sum may wrap on the way, but ends in range, since no half of a slice is
// longer than the root of 2^15. All instructions therefore give the same integers.
//
// A code's words are: its start for 32-bit sums, its starts for the 16-bit sums of each slice, and its cells.
#pragma once

#include "lowdim/kernels/rounding.hpp"
#include "lowdim/kernels/tile.hpp"

namespace lowdim {

struct Int8Coding {
    using Word = std::int32_t;

    enum class Instructions {
        plain,
        pairs,  ///< AVX2 and AVX-512: products of bytes, added in pairs.
        dots,   ///< AVX-VNNI, AVX-512 VNNI and ARM's dot products: added in fours.
    };
    /// The best that this processor has. It has the earlier ones too.
    static Instructions best_instructions();

    static constexpr Index slice_words = 32;
    /// Up to here the sums fit 32 bits at every step.
    static constexpr Index most_columns = 1 << 16;
    /// A typical length of what a code leaves out, as a share of its vector's.
    static constexpr float usual_error = 0.015f;

    static Index words(Index dimension) { return 1 + divide_up(dimension, 4 * slice_words) + divide_up(dimension, 4); }

    /// Let the codes of x and c leave out r and s. Twice their product is off by 2 |r.c + x.s - r.s|. For any e, that
    /// is at most (|r|^2 / e + e |c|^2) + (|s|^2 / e + e |x|^2) + (|r|^2 + |s|^2), with equality possible if |r| = e
    /// |c| and |s| = e |x|. So x answers for e |x|^2 here, and for |r|^2 (1 + 1 / e) in its doubt. The integer sums are
    /// exact, and the rest is float32's.
    static float relative_error(Index terms) { return float32_error(terms) + usual_error; }

    static Encoded encode(const float* cells, Index dimension, float squared_norm, Word* code);
    static double squared_length(const Word* code, Index dimension);

    static void multiply(const Left<Word>& left, const Right<Word>& right, View<Word> out,
                         Instructions instructions = best_instructions());
};

}  // namespace lowdim
