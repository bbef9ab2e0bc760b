// A Gaussian mixture, and the pass over the rows in fitting one, in log space.
#pragma once

#include <optional>

#include "lowdim/matrix/rows.hpp"

namespace lowdim {

/// In working coordinates.
struct Gaussians {
    Dense<double> weights;  ///< One row.
    Dense<double> means;
    /// The matrices one below the other; or, if `diagonal`, their diagonals as rows.
    Dense<double> covariances;
    bool diagonal;

    Index count() const { return means.rows(); }
    Index dimension() const { return means.columns(); }
    /// The rows that hold the matrix of component k.
    Range block(Index k) const { return {k * dimension(), (k + 1) * dimension()}; }
};

/// Ready to evaluate. Component k has the log density constants[k] - |A_k (x - mean_k)|^2 / 2.
struct Mixture {
    Dense<double> means;
    /// The lower triangular A_k, shaped as the covariances.
    Dense<double> whiteners;
    std::vector<double> constants;
    bool diagonal;
};

/// Gives nothing if a weight is negative, or a covariance is not positive definite.
std::optional<Mixture> factorize(const Gaussians& gaussians);

/// Sums weighted by responsibility. They are taken about each component's own mean, so nothing cancels.
struct MixtureSums {
    Dense<double> masses;  ///< One row.
    Dense<double> first;
    Dense<double> second;  ///< Shaped as the covariances. Only the lower triangles count.
    double log_likelihood = 0;
};

/// How a pass is cut up for the threads.
Blocks mixture_tasks(const Rows& rows);

/// The expectation step.
MixtureSums mixture_sums(const Rows& rows, const Mixture& mixture);

/// The same sums, where each row belongs wholly to its label.
MixtureSums partition_sums(const Rows& rows, const Id* labels, const Dense<double>& centres, bool diagonal);

/// Each row's responsibilities and log density.
void mixture_posteriors(const Rows& rows, const Mixture& mixture, View<double> responsibilities, double* log_densities);

}  // namespace lowdim
