// Householder's reduction of a symmetric matrix, A = Q T Q', on all threads and with the same bits on any number.
#pragma once

#include <vector>

#include "lowdim/kernels/dense.hpp"

namespace lowdim {

class Tridiagonal {
public:
    /// Reads the lower triangle.
    explicit Tridiagonal(Dense<double> symmetric);

    const std::vector<double>& diagonal() const { return diagonal_; }
    /// Cell i joins rows i and i + 1. The last is zero.
    const std::vector<double>& off_diagonal() const { return off_diagonal_; }

    /// Turns eigenvectors of T, one in each row, into those of A.
    void restore(View<double> vectors) const;

private:
    /// Reflection m is I - scales[m] u u' on the first m coordinates, and row m begins with its u.
    Dense<double> reflections_;
    std::vector<double> scales_, diagonal_, off_diagonal_;
};

}  // namespace lowdim
