#include "lowdim/decomposition/imputation.hpp"

#include <cmath>

#include "lowdim/matrix/cholesky.hpp"
#include "lowdim/matrix/products.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

void add_multiple(double* __restrict target, double multiplier, const double* source, Index size) {
    for (Index i = 0; i < size; ++i) target[i] += multiplier * source[i];
}

/// The lower triangle of M = W_o' W_o + noise I, with o the observed cells of x and `whole` = W' W.
/// It is built from whichever is fewer, the observed cells or the missing ones.
void build_system(const double* x, const Dense<double>& loadings, const Dense<double>& whole, double noise,
                  Dense<double>& system) {
    const Index dimension = loadings.rows(), rank = loadings.columns();
    const bool subtract = 2 * std::count_if(x, x + dimension, [](double cell) { return std::isnan(cell); }) < dimension;
    for (Index a = 0; a < rank; ++a) {
        for (Index b = 0; b <= a; ++b) system[a][b] = (subtract ? whole[a][b] : 0) + (a == b ? noise : 0);
    }
    for (Index j = 0; j < dimension; ++j) {
        if (std::isnan(x[j]) != subtract) continue;
        const double* w = loadings[j];
        for (Index a = 0; a < rank; ++a) add_multiple(system[a], subtract ? -w[a] : w[a], w, a + 1);
    }
}

}  // namespace

// The expected scores solve M z = W_o' x_o.
void fill_expected(View<double> cells, const Dense<double>& loadings, double noise) {
    const Index rank = loadings.columns();
    const Dense<double> whole = cross_product(loadings, loadings);
    parallel_for(blocks_by_cost(cells.rows, rank * (cells.columns + rank * rank)), [&](Range block) {
        Dense<double> system(rank, rank);
        std::vector<double> scores(rank);
        for (Index row = block.begin; row < block.end; ++row) {
            double* x = cells[row];
            build_system(x, loadings, whole, noise, system);
            std::ranges::fill(scores, 0.0);
            for (Index j = 0; j < cells.columns; ++j) {
                if (!std::isnan(x[j])) add_multiple(scores.data(), x[j], loadings[j], rank);
            }
            solve_positive_definite(system, scores.data());
            for (Index j = 0; j < cells.columns; ++j) {
                if (std::isnan(x[j])) x[j] = simd::dot(loadings[j], scores.data(), rank);
            }
        }
    });
}

// With M = L L' and G = W_m inverse(L)', the covariance of a row's missing cells m is noise (G G' + I).
ResidualScatter residual_scatter(View<const double> cells, Weights weights, const Dense<double>& loadings, double noise,
                                 View<const double> directions) {
    const Index dimension = cells.columns, rank = loadings.columns(), width = directions.columns;
    const Dense<double> whole = cross_product(loadings, loadings);
    const auto zero = [&] { return ResidualScatter{std::vector<double>(dimension), {dimension, width}}; };
    const auto of_block = [&](Range block) {
        ResidualScatter part = zero();
        Dense<double> system(rank, rank), g(dimension, rank), overlap(rank, width);
        for (Index row = block.begin; row < block.end; ++row) {
            const double *x = cells[row], multiplier = weights[row] * noise;
            build_system(x, loadings, whole, noise, system);
            invert_cholesky(system);
            for (Index a = 0; a < rank; ++a) std::fill_n(overlap[a], width, 0.0);
            for (Index j = 0; j < dimension; ++j) {
                for (Index a = 0; std::isnan(x[j]) && a < rank; ++a) {
                    g[j][a] = simd::dot(system[a], loadings[j], a + 1);
                    add_multiple(overlap[a], g[j][a], directions[j], width);
                }
            }
            for (Index j = 0; j < dimension; ++j) {
                if (!std::isnan(x[j])) continue;
                part.diagonal[j] += multiplier * (simd::squared_norm(g[j], rank) + 1);
                add_multiple(part.product[j], multiplier, directions[j], width);
                for (Index a = 0; a < rank; ++a) add_multiple(part.product[j], multiplier * g[j][a], overlap[a], width);
            }
        }
        return part;
    };
    ResidualScatter total = zero();
    parallel_reduce(blocks_by_cost(cells.rows, rank * (dimension * width / 4 + rank * rank), 16), of_block,
                    [&](const ResidualScatter& part) {
                        add_multiple(total.diagonal.data(), 1, part.diagonal.data(), dimension);
                        total.product += part.product;
                    });
    return total;
}

}  // namespace lowdim
