// Small factorizations by Eigen. They are compiled once, for the baseline instruction set, and serve every build. So
// they lie outside its namespace, and share no type and no inline function with it.
#pragma once

#include <cstdint>

namespace by_eigen {

/// Borrowed, row-major cells.
template <class T>
struct Matrix {
    T* data;
    std::int64_t rows, columns, stride;
};

/// Writes all eigenvalues, largest first, and as many of their vectors as `vectors` has columns. Reads the lower
/// triangle.
bool eigenpairs(Matrix<const double> symmetric, double* values, Matrix<double> vectors);
void right_singular_pairs(Matrix<const double> matrix, double* values, Matrix<double> vectors);
void qr_triangle(Matrix<const double> matrix, Matrix<double> triangle);

}  // namespace by_eigen
