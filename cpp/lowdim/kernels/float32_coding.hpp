// The cells as they are, in float32.
#pragma once

#include "lowdim/kernels/rounding.hpp"
#include "lowdim/kernels/tile_loop.hpp"

namespace lowdim {

struct Float32Coding : Product {
    using Word = float;

    static Index words(Index dimension) { return dimension; }
    static float relative_error(Index terms) { return float32_error(terms); }

    static Encoded encode(const float* cells, Index dimension, float squared_norm, Word* code) {
        if (squared_norm < Rounding::longest) std::copy_n(cells, dimension, code);
        else std::fill_n(code, dimension, 0.0f);
        return {};
    }
    static double squared_length(const Word* code, Index dimension) { return simd::squared_norm(code, dimension); }
};

}  // namespace lowdim
