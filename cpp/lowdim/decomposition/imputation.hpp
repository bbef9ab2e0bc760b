// Missing cells under probabilistic PCA: centred rows whose covariance is W W' + noise I.
// `loadings` is W, with one row per column, and a missing cell is NaN.
#pragma once

#include "lowdim/kernels/dense.hpp"
#include "lowdim/matrix/rows.hpp"

namespace lowdim {

/// Replaces each missing cell by its expectation given the row's other cells.
void fill_expected(View<double> cells, const Dense<double>& loadings, double noise);

/// Of C, the weighted sum over the rows of the missing cells' covariance given the others.
/// C is what the scatter of the expectations lacks.
struct ResidualScatter {
    std::vector<double> diagonal;
    Dense<double> product;  ///< C times the directions.
};

ResidualScatter residual_scatter(View<const double> cells, Weights weights, const Dense<double>& loadings, double noise,
                                 View<const double> directions);

}  // namespace lowdim
