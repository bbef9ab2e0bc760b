// The ways to code a vector for fast products, and the choice among them.
//
// A coding is a type with:
//   Word                                 float or std::int32_t: what a lane holds.
//   words(dimension)                     The length of a code.
//   encode(cells, dimension, |x|^2, out) Writes the code.
//   squared_length(code, dimension)      In steps.
//   multiply(left, right, sums)          If its words are integers, its tiles.
//   relative_error(terms)                A proven bound, as in rounding.hpp.
#pragma once

#include <variant>

#include "lowdim/kernels/float32_coding.hpp"
#include "lowdim/kernels/int16_coding.hpp"
#include "lowdim/kernels/int8_coding.hpp"

namespace lowdim {

using Coding = std::variant<Float32Coding, Int16Coding, Int8Coding>;

/// In so few columns neighbours lie too close together for wide margins. Benchmarks: kmeans-low, knn-exact.
inline constexpr Index short_row = 24;

inline Coding coding_for(Index dimension) { return dimension > short_row ? Coding(Int16Coding{}) : Float32Coding{}; }

/// Whether bytes are faster than that here. They are far rougher, so the data must then show that they will do.
inline bool bytes_are_faster(Index dimension) {
    return dimension > short_row && dimension <= Int8Coding::most_columns &&
           Int8Coding::best_instructions() != Int8Coding::Instructions::plain;
}

inline Rounding rounding_of(const Coding& coding, Index terms) {
    return {std::visit([&](auto chosen) { return chosen.relative_error(terms); }, coding)};
}

}  // namespace lowdim
