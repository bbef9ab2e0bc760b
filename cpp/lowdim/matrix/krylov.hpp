// The largest eigenpairs of an operator, by block Lanczos with thick restarts (Wu and Simon, 2000).
#pragma once

#include <functional>
#include <limits>

#include "lowdim/matrix/factorize.hpp"

namespace lowdim {

/// A symmetric matrix whose wanted eigenvalues are not negative, known by its products with blocks of columns.
struct SymmetricOperator {
    Index order;
    double cost;  ///< Arithmetic operations per column.
    std::function<Dense<double>(View<const double>)> apply;
};

struct KrylovOptions {
    /// A pair has converged when |A v - value v| <= tolerance * value + noise * sqrt(value).
    double tolerance = 1e-9;
    double noise = 0;
    /// Columns per product: a multiple of 8.
    Index block = 8;
    /// Gives up after this many arithmetic operations.
    double budget = std::numeric_limits<double>::infinity();
    /// After this many, it also gives up once its pace so far would overrun the budget.
    double patience = std::numeric_limits<double>::infinity();
};

struct KrylovResult {
    Spectrum spectrum;
    bool converged = false;
};

/// The most vectors that the search holds. The operator's order must be at least this.
Index krylov_footprint(Index count, Index block);

KrylovResult krylov_eigenpairs(const SymmetricOperator& matrix, Index count, KrylovOptions options);

/// For an operator scaled to about 1, each of whose products is a pass over a cluster. Throws if it does not converge.
Spectrum eigenpairs_in_few_passes(Index order, Index count, const decltype(SymmetricOperator::apply)& apply);

}  // namespace lowdim
