#include "lowdim/decomposition/kernel_pca.hpp"

#include <cmath>

#include "lowdim/kernels/simd_math.hpp"
#include "lowdim/matrix/products.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

Dense<double> centred(Dense<double> block) {
    centre_columns(block);
    return block;
}

}  // namespace

void decay_in_place(View<double> cells, double rate) {
    constexpr Index lanes = simd::lanes<double>;
    parallel_for(blocks_by_cost(cells.rows, 4 * cells.columns), [&](Range block) {
        for (Index row = block.begin; row < block.end; ++row) {
            double* cell = cells[row];
            const Index whole = cells.columns / lanes * lanes;
            for (Index j = 0; j < whole; j += lanes) simd::store(cell + j, simd::exp(simd::load(cell + j) * -rate));
            for (Index j = whole; j < cells.columns; ++j) cell[j] = simd::exp(simd::broadcast(cell[j] * -rate))[0];
        }
    });
}

KrylovResult centred_eigenpairs(View<const double> symmetric, Index count) {
    const double order = static_cast<double>(symmetric.rows);
    KrylovOptions options{.tolerance = 1e-10, .budget = 6 * order * order * order};
    if (2 * krylov_footprint(count, options.block) > symmetric.rows) return {};
    // Scaled to about 1, the matrix has the same rounding floor whatever its units.
    double largest = 0;
    for (Id row : spread_sample(symmetric.rows, 16)) {
        for (Index j = 0; j < symmetric.columns; ++j) largest = std::max(largest, std::abs(symmetric[row][j]));
    }
    if (largest == 0) return {};
    options.noise = 1e-12 * std::sqrt(order);
    const SymmetricOperator matrix{symmetric.rows, 4 * order * order, [&](View<const double> block) {
                                       Dense<double> image = centred(product(symmetric, centred(Dense<double>(block))));
                                       for (Index row = 0; row < image.rows(); ++row) {
                                           for (Index c = 0; c < image.columns(); ++c) image[row][c] /= largest;
                                       }
                                       return image;
                                   }};
    KrylovResult result = krylov_eigenpairs(matrix, count, options);
    for (double& value : result.spectrum.values) value *= largest;
    return result;
}

}  // namespace lowdim
