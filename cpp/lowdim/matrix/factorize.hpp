// Dense factorizations: LAPACK's where the host program lends it, otherwise Eigen's.
#pragma once

#include <vector>

#include "lowdim/kernels/dense.hpp"

namespace lowdim {

/// Values in decreasing order, and a matrix with the matching vector in each column.
struct Spectrum {
    std::vector<double> values;
    Dense<double> vectors;

    /// Keeps the first `count` pairs.
    void truncate(Index count) {
        values.resize(count);
        vectors = Dense<double>(vectors.view().column_block({0, count}));
    }
};

/// Fortran routines, with integers of 32 or 64 bits. They should be held to one thread: a threaded BLAS rounds
/// differently at each thread count.
struct Lapack {
    void *dstedc = nullptr, *dstemr = nullptr, *dgesdd = nullptr, *dgeqrf = nullptr;
    /// Of each library whose limit holds for the calling thread alone. The core's helpers set it for themselves.
    std::vector<void (*)(int)> set_threads = {};
};
void use_lapack(const Lapack& routines);

/// The `count` largest eigenpairs of a symmetric matrix, of which the lower triangle is read.
Spectrum largest_eigenpairs(Dense<double> symmetric, Index count);

/// All its eigenvalues, largest first.
std::vector<double> eigenvalues(Dense<double> symmetric);

/// All singular values, with the right singular vectors.
Spectrum right_singular_pairs(Dense<double> matrix);

/// The triangle R of matrix = Q R, for a matrix with no more columns than rows.
Dense<double> qr_triangle(View<const double> matrix);

}  // namespace lowdim
