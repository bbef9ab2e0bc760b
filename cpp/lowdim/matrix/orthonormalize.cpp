#include "lowdim/matrix/orthonormalize.hpp"

#include <cmath>
#include <stdexcept>

#include "lowdim/matrix/factorize.hpp"
#include "lowdim/matrix/products.hpp"

namespace lowdim {
namespace {

/// Multiplies the block by the inverse root of its Gram matrix (Stathopoulos and Wu, 2002).
/// Returns the smallest squared singular value that it had.
double whiten(Dense<double>& block, Random& random) {
    Spectrum gram = largest_eigenpairs(cross_product(block, block), block.columns());
    const double smallest = gram.values.back();
    if (!(gram.values[0] > 0)) {
        block = random_block(block.rows(), block.columns(), random);
        return 0;
    }
    const double floor = 1e-15 * gram.values[0];
    for (Index row = 0; row < block.columns(); ++row) {
        for (Index column = 0; column < block.columns(); ++column) {
            gram.vectors[row][column] /= std::sqrt(std::max(gram.values[column], floor));
        }
    }
    block = product(block, gram.vectors);
    // Noise at the level of rounding revives a direction that cancelled exactly, and harms no other.
    const double noise = 1e-9 / std::sqrt(static_cast<double>(block.rows()));
    for (Index column = 0; column < block.columns(); ++column) {
        if (gram.values[column] > floor) continue;
        for (Index row = 0; row < block.rows(); ++row) block[row][column] += noise * (random.uniform() - 0.5);
    }
    return smallest;
}

}  // namespace

Dense<double> random_block(Index rows, Index columns, Random& random) {
    Dense<double> block(rows, columns);
    for (Index row = 0; row < rows; ++row) {
        for (Index column = 0; column < columns; ++column) block[row][column] = random.uniform() - 0.5;
    }
    return block;
}

Dense<double> project_out(View<const double> basis, Dense<double>& block) {
    if (basis.columns == 0) return {};
    Dense<double> coefficients = cross_product(basis, block);
    const Dense<double> along = product(basis, coefficients);
    for (Index row = 0; row < block.rows(); ++row) {
        for (Index column = 0; column < block.columns(); ++column) block[row][column] -= along[row][column];
    }
    return coefficients;
}

void orthonormalize(Dense<double>& block, View<const double> basis, Random& random) {
    whiten(block, random);
    // A round is accurate to rounding once it starts from columns that are already nearly right.
    for (int round = 0; round < 12; ++round) {
        project_out(basis, block);
        if (whiten(block, random) > 0.5) return;
    }
    throw std::runtime_error("Could not extend an orthonormal basis.");
}

void orthonormalize_in_order(Dense<double>& columns) {
    Random random(0);
    for (Range one : Blocks(columns.columns(), 1)) {
        Dense<double> column(columns.view().column_block(one));
        orthonormalize(column, columns.view().column_block({0, one.begin}), random);
        copy(column.view(), columns.view().column_block(one));
    }
}

}  // namespace lowdim
