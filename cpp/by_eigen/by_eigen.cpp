#include "by_eigen/by_eigen.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <Eigen/SVD>

namespace by_eigen {
namespace {

template <class T>
auto mapped(Matrix<T> matrix) {
    using Cells = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
    return Eigen::Map<std::conditional_t<std::is_const_v<T>, const Cells, Cells>, 0, Eigen::OuterStride<>>(
        matrix.data, matrix.rows, matrix.columns, Eigen::OuterStride<>(matrix.stride));
}

}  // namespace

bool eigenpairs(Matrix<const double> symmetric, double* values, Matrix<double> vectors) {
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(
        Eigen::MatrixXd(mapped(symmetric)), vectors.columns > 0 ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
    Eigen::VectorXd::Map(values, symmetric.rows) = solver.eigenvalues().reverse();
    if (vectors.columns > 0) mapped(vectors) = solver.eigenvectors().rightCols(vectors.columns).rowwise().reverse();
    return solver.info() == Eigen::Success;
}

void right_singular_pairs(Matrix<const double> matrix, double* values, Matrix<double> vectors) {
    const Eigen::JacobiSVD<Eigen::MatrixXd> solver(Eigen::MatrixXd(mapped(matrix)), Eigen::ComputeThinV);
    Eigen::VectorXd::Map(values, vectors.columns) = solver.singularValues();
    mapped(vectors) = solver.matrixV();
}

void qr_triangle(Matrix<const double> matrix, Matrix<double> triangle) {
    const Eigen::HouseholderQR<Eigen::MatrixXd> solver(Eigen::MatrixXd(mapped(matrix)));
    mapped(triangle) = solver.matrixQR().topRows(matrix.columns).triangularView<Eigen::Upper>();
}

}  // namespace by_eigen
