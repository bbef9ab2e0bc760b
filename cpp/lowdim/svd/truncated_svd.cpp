#include "lowdim/svd/truncated_svd.hpp"

#include <cmath>
#include <optional>
#include <stdexcept>

#include "lowdim/matrix/krylov.hpp"
#include "lowdim/matrix/orthonormalize.hpp"
#include "lowdim/matrix/products.hpp"
#include "lowdim/runtime/parallel.hpp"
#include "lowdim/svd/routes.hpp"

namespace lowdim {
namespace {

// Costs are in float64 operations at the tile kernel's speed. Benchmarks: pca-tall, pca-wide, pca-sparse.
constexpr double sparse_gram_term_cost = 40, sparse_product_cost = 20, dense_product_cost = 7;

/// The least ratio of the last singular value to the first at which a Gram matrix keeps the input's accuracy.
constexpr double least_ratio_in_float32 = 3e-2, least_ratio_for_float32 = 1e-4, least_ratio = 1e-3;

/// `hopeful` counts on a spectrum as kind as the Krylov route hopes for.
double gram_cost(const Rows& rows, Index count, bool hopeful) {
    const double cells = static_cast<double>(rows.size() * rows.dimension());
    const double order = static_cast<double>(std::min(rows.size(), rows.dimension()));
    const double speed = rows.storage().precision == Precision::float32 ? 2 : 1;
    const double products =
        suits_sparse_gram(rows)
            ? sparse_gram_term_cost * static_cast<double>(rows.storage().stored_cells() * (rows.row_cost() + 4))
            : cells * (order + 30) / speed;
    const double wanted = static_cast<double>(count);
    if (hopeful && suits_krylov_on_gram(static_cast<Index>(order), count))
        return products + 4 * order * order * (4 * wanted + 80);
    return products + order * order * (2 * order + 20 * wanted);
}

double krylov_cost_per_column(const Rows& rows) {
    return static_cast<double>(rows.storage().stored_cells()) *
           (rows.sparse() ? sparse_product_cost : dense_product_cost);
}

/// The rounding error in Z v for a unit vector v.
double product_noise(const Rows& rows) {
    if (rows.sparse()) {
        // Sparse rows are centred after the product, so their offset counts.
        double offset = 0, spread = 0;
        for (Index j = 0; j < rows.dimension(); ++j) offset += std::pow(rows.origin()[j] * rows.factor()[j], 2);
        for (Index row = 0; row < rows.size(); ++row) spread += std::pow(rows.row_factor(row), 2);
        if (offset > 0) return 1e-15 * std::sqrt(offset * spread);
    }
    const std::vector<Id> sample = spread_sample(rows.size(), 256);
    double squares = 0;
    for (Id row : sample) squares += rows.squared_norm(row);
    return 1e-15 * std::sqrt(squares * static_cast<double>(rows.size()) / static_cast<double>(sample.size()));
}

/// The Gram matrix is off by about epsilon * s1^2, which moves s by epsilon * (s1 / s)^2 of itself.
double ratio(const Spectrum& spectrum) { return spectrum.values.back() / spectrum.values[0]; }

/// Z' Z gives the right vectors, and Z Z' the left ones.
enum class Vectors { right, left };

SymmetricOperator gram_operator(const Rows& rows, Vectors vectors) {
    if (vectors == Vectors::right) {
        return {rows.dimension(), krylov_cost_per_column(rows),
                [&](View<const double> block) { return normal_product(rows, block); }};
    }
    return {rows.size(), krylov_cost_per_column(rows), [&](View<const double> block) {
                Dense<double> image(block.rows, block.columns);
                project(rows, back_project(rows, block), 1, image.view());
                return image;
            }};
}

std::optional<Spectrum> try_krylov(const Rows& rows, Index count, bool forced, Vectors vectors) {
    KrylovOptions options;
    options.block = rows.sparse() || count < 16 ? 8 : 16;
    const SymmetricOperator normal = gram_operator(rows, vectors);
    if (krylov_footprint(count, options.block) > normal.order) return std::nullopt;
    // The number of products depends on the spectrum. Start only if a kind one would pay, and stop
    // short of the Gram route's cost, so that a flat one costs less than double.
    const double columns = static_cast<double>(4 * count + 10 * options.block);
    const double hoped_cost = columns * (normal.cost + 8 * columns * static_cast<double>(normal.order));
    if (!forced && (1.25 * hoped_cost > gram_cost(rows, count, false) || hoped_cost > gram_cost(rows, count, true)))
        return std::nullopt;
    options.budget = std::max(0.7 * gram_cost(rows, count, false), (forced ? 100 : 1.25) * hoped_cost);
    if (!forced) options.patience = hoped_cost;
    options.tolerance = rows.storage().precision == Precision::float32 ? 1e-7 : 1e-10;
    options.noise = product_noise(rows);

    KrylovResult result = krylov_eigenpairs(normal, count, options);
    if (!result.converged) return std::nullopt;
    for (double& value : result.spectrum.values) value = std::sqrt(std::max(value, 0.0));
    if (vectors == Vectors::left) {
        if (!(ratio(result.spectrum) > least_ratio)) return try_krylov(rows, count, forced, Vectors::right);
        result.spectrum.vectors = right_from_left(rows, result.spectrum.vectors);
    }
    return std::move(result.spectrum);
}

std::optional<Spectrum> try_gram(const Rows& rows, Index count) {
    const bool single = rows.storage().precision == Precision::float32;
    const Index order = std::min(rows.size(), rows.dimension());
    // On a small matrix, float32 products would save no time worth their error.
    if (single && order > 64 && !suits_sparse_gram(rows)) {
        Spectrum spectrum = gram_svd(rows, count, Precision::float32);
        if (ratio(spectrum) > least_ratio_in_float32) return spectrum;
    }
    Spectrum spectrum = gram_svd(rows, count, Precision::float64);
    if (ratio(spectrum) > (single ? least_ratio_for_float32 : least_ratio)) return spectrum;
    return std::nullopt;
}

SvdResult solve(const Rows& rows, Index count, SvdRoute route) {
    if (route == SvdRoute::automatic || route == SvdRoute::krylov) {
        // With wide sparse rows, keeping long vectors orthogonal would cost more than the products.
        const Vectors vectors =
            rows.sparse() && rows.size() >= 1024 && 2 * rows.size() < rows.dimension() ? Vectors::left : Vectors::right;
        if (auto found = try_krylov(rows, count, route == SvdRoute::krylov, vectors))
            return {std::move(*found), SvdRoute::krylov};
    }
    if (route != SvdRoute::direct) {
        if (auto found = try_gram(rows, count)) return {std::move(*found), SvdRoute::gram};
        // The direct route would make wide sparse rows dense.
        if (rows.sparse() && rows.size() < rows.dimension()) {
            if (auto found = try_krylov(rows, count, true, Vectors::right))
                return {std::move(*found), SvdRoute::krylov};
        }
    }
    return {direct_svd(rows, count), SvdRoute::direct};
}

/// Appends zero values, with vectors that complete the orthonormal set.
void pad_with_null_pairs(Spectrum& spectrum, Index count) {
    const Index rank = std::ssize(spectrum.values);
    Random random(0);
    Dense<double> vectors(spectrum.vectors.rows(), count);
    copy(spectrum.vectors.view(), vectors.view());
    for (Range part : Blocks({rank, count}, 32)) {
        Dense<double> block = random_block(vectors.rows(), part.size(), random);
        orthonormalize(block, vectors.view().column_block({0, part.begin}), random);
        copy(block.view(), vectors.view().column_block(part));
    }
    spectrum.values.resize(count, 0.0);
    spectrum.vectors = std::move(vectors);
}

}  // namespace

SvdResult truncated_svd(const Rows& rows, Index count, const SvdOptions& options) {
    if (count < 1 || count > std::min(rows.size(), rows.dimension())) {
        throw std::invalid_argument("The number of components must be between 1 and the smaller dimension.");
    }
    const Index rank = std::min(count, options.rank_limit);
    SvdResult result = rank > 0 ? solve(rows, rank, options.route)
                                : SvdResult{{{}, Dense<double>(rows.dimension(), 0)}, SvdRoute::direct};
    if (rank < count) pad_with_null_pairs(result.spectrum, count);
    return result;
}

}  // namespace lowdim
