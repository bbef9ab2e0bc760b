// Small positive definite matrices, factorized once per row or per step.
#pragma once

#include <cmath>

#include "lowdim/kernels/dense.hpp"
#include "lowdim/kernels/simd.hpp"
#include "lowdim/runtime/job.hpp"

namespace lowdim {

/// Solves A x = b in place. A's lower triangle is overwritten by its Cholesky factor, and b by x.
inline void solve_positive_definite(View<double> a, double* b) {
    for (Index i = 0; i < a.rows; ++i) {
        for (Index j = 0; j < i; ++j) a[i][j] = (a[i][j] - simd::dot(a[i], a[j], j)) / a[j][j];
        a[i][i] = std::sqrt(std::max(a[i][i] - simd::squared_norm(a[i], i), 1e-15 * a[i][i]));
        b[i] = (b[i] - simd::dot(a[i], b, i)) / a[i][i];
    }
    for (Index i = a.rows - 1; i >= 0; --i) {
        b[i] /= a[i][i];
        for (Index j = 0; j < i; ++j) b[j] -= a[i][j] * b[i];
    }
}

/// Overwrites A = L L' by the inverse of L. If A is not positive definite, some of its diagonal is not finite.
inline void invert_cholesky(View<double> a) {
    std::vector<double> row(a.rows);
    for (Index i = 0; i < a.rows; ++i) {
        if (i % 64 == 63) checkpoint();
        // With the rows above already inverted, row i of L is their product with row i of A.
        for (Index j = 0; j < i; ++j) row[j] = simd::dot(a[j], a[i], j + 1);
        const double inverse = 1 / std::sqrt(a[i][i] - simd::squared_norm(row.data(), i));
        double* __restrict target = a[i];
        std::fill_n(target, a.columns, 0.0);
        for (Index j = 0; j < i; ++j) {
            const double multiplier = row[j] * inverse, *above = a[j];
            for (Index t = 0; t <= j; ++t) target[t] -= multiplier * above[t];
        }
        target[i] = inverse;
    }
}

}  // namespace lowdim
