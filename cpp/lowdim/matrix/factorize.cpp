#include "lowdim/matrix/factorize.hpp"

#include <bit>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>

#include "by_eigen/by_eigen.hpp"
#include "lowdim/matrix/tridiagonal.hpp"
#include "lowdim/runtime/job.hpp"
#include "lowdim/runtime/pool.hpp"

// LAPACK is column-major, so it sees the transpose of each matrix here.

namespace lowdim {
namespace {

Lapack lapack;

/// Below this order Eigen is as fast, and needs no limit on BLAS threads.
constexpr Index smallest_for_lapack = 65, fewest_cells_for_lapack = 1 << 18;

/// Serves a LAPACK of either width: one with 32-bit integers reads and writes the low half, and its arrays of them are
/// only workspace here.
using Integer = std::int64_t;
static_assert(std::endian::native == std::endian::little);

template <class T>
by_eigen::Matrix<T> lent(View<T> view) {
    return {view.data, view.rows, view.columns, view.stride};
}

Spectrum small_eigenpairs(View<const double> symmetric, Index count) {
    Spectrum spectrum{std::vector<double>(symmetric.rows), {symmetric.rows, count}};
    if (!by_eigen::eigenpairs(lent(symmetric), spectrum.values.data(), lent(spectrum.vectors.view())))
        throw std::runtime_error("The eigenvalue iteration did not converge.");
    return spectrum;
}

Integer narrow(Index value) {
    if (value > std::numeric_limits<int>::max()) {
        throw std::invalid_argument("The matrix is too large for a dense factorization. Ask for fewer components.");
    }
    return value;
}

/// Calls a routine whose arguments are all pointers and end with a status.
template <class... Argument>
Integer status_of(void* routine, Argument*... arguments) {
    for (const auto set_threads : lapack.set_threads) {
        if (is_helper()) set_threads(1);
    }
    Integer status = 0;
    reinterpret_cast<void (*)(Argument*..., Integer*)>(routine)(arguments..., &status);
    checkpoint();
    return static_cast<std::int32_t>(status);
}

template <class... Argument>
void call(void* routine, const char* name, Argument*... arguments) {
    const Integer status = status_of(routine, arguments...);
    if (status != 0) throw std::runtime_error(std::string(name) + " failed with status " + std::to_string(status));
}

/// Calls `run(work, size)` twice: to ask for the size of the workspace, then in earnest.
template <class Run>
void with_workspace(Run&& run) {
    double needed = 0;
    Integer size = -1;
    run(&needed, &size);
    size = narrow(static_cast<Index>(needed));
    Buffer<double> work(size);
    run(work.data(), &size);
}

/// Eigenvalues of a tridiagonal matrix in increasing order, with their vectors in rows.
struct RisingPairs {
    std::vector<double> values;
    Dense<double> vectors;
};

/// All of them, by divide and conquer.
RisingPairs all_pairs(const Tridiagonal& matrix, bool with_vectors) {
    Integer order = narrow(std::ssize(matrix.diagonal()));
    RisingPairs pairs{matrix.diagonal(), Dense<double>(with_vectors ? order : 1, order, Unset{})};
    std::vector<double> off_diagonal = matrix.off_diagonal();
    std::vector<Integer> integers(5 * order + 3);
    Integer stride = narrow(pairs.vectors.stride()), integer_count = narrow(std::ssize(integers));
    Integer size = narrow(pairs.vectors.rows() * order + 4 * order + 1);
    Buffer<double> work(size);
    call(lapack.dstedc, "dstedc", with_vectors ? "I" : "N", &order, pairs.values.data(), off_diagonal.data(),
         pairs.vectors[0], &stride, work.data(), &size, integers.data(), &integer_count);
    return pairs;
}

/// The last `count` alone. The method fails on some matrices with repeated values, and then gives none.
std::optional<RisingPairs> last_pairs(const Tridiagonal& matrix, Integer count) {
    std::vector<double> diagonal = matrix.diagonal(), off_diagonal = matrix.off_diagonal();
    Integer order = narrow(std::ssize(diagonal)), first = order - count + 1, size = 18 * order, found = 0, relative = 0;
    RisingPairs pairs{std::vector<double>(order), Dense<double>(count, order)};
    std::vector<double> work(size);
    std::vector<Integer> support(2 * order), integers(size);
    Integer stride = narrow(pairs.vectors.stride());
    double unused = 0;
    const Integer status = status_of(lapack.dstemr, "V", "I", &order, diagonal.data(), off_diagonal.data(), &unused,
                                     &unused, &first, &order, &found, pairs.values.data(), pairs.vectors[0], &stride,
                                     &count, support.data(), &relative, work.data(), &size, integers.data(), &size);
    if (status != 0 || found != count) return std::nullopt;
    pairs.values.resize(count);
    return pairs;
}

}  // namespace

void use_lapack(const Lapack& routines) { lapack = routines; }

Spectrum largest_eigenpairs(Dense<double> symmetric, Index count) {
    const Index order = symmetric.rows();
    if (!lapack.dstedc || order < smallest_for_lapack) {
        Spectrum spectrum = small_eigenpairs(symmetric, count);
        spectrum.values.resize(count);
        return spectrum;
    }
    const Tridiagonal reduced(std::move(symmetric));
    std::optional<RisingPairs> pairs;
    if (8 * count < order) pairs = last_pairs(reduced, narrow(count));
    if (!pairs) pairs = all_pairs(reduced, true);
    const View<double> falling{pairs->vectors[pairs->vectors.rows() - 1], count, order, -pairs->vectors.stride()};
    for (Index r = 0; r < count; ++r) std::fill(falling[r] + order, falling[r] + pairs->vectors.stride(), 0.0);
    reduced.restore(falling);
    return {{pairs->values.rbegin(), pairs->values.rbegin() + count}, transposed(falling)};
}

std::vector<double> eigenvalues(Dense<double> symmetric) {
    if (!lapack.dstedc || symmetric.rows() < smallest_for_lapack) return small_eigenpairs(symmetric, 0).values;
    const std::vector<double> values = all_pairs(Tridiagonal(std::move(symmetric)), false).values;
    return {values.rbegin(), values.rend()};
}

Spectrum right_singular_pairs(Dense<double> matrix) {
    const Index rank = std::min(matrix.rows(), matrix.columns());
    if (!lapack.dgesdd || (rank < smallest_for_lapack && matrix.rows() * matrix.columns() < fewest_cells_for_lapack)) {
        Spectrum spectrum{std::vector<double>(rank), {matrix.columns(), rank}};
        by_eigen::right_singular_pairs(lent<const double>(matrix), spectrum.values.data(),
                                       lent(spectrum.vectors.view()));
        return spectrum;
    }
    narrow(matrix.rows() * matrix.stride());
    Dense<double> right(rank, matrix.columns()), left(matrix.rows(), rank);
    Integer rows = narrow(matrix.rows()), columns = narrow(matrix.columns());
    Integer stride = narrow(matrix.stride()), left_stride = narrow(left.stride());
    std::vector<double> values(rank);
    std::vector<Integer> integers(8 * rank);
    with_workspace([&](double* work, Integer* size) {
        call(lapack.dgesdd, "dgesdd", "S", &columns, &rows, matrix[0], &stride, values.data(), right[0], &stride,
             left[0], &left_stride, work, size, integers.data());
    });
    return {std::move(values), transposed(right)};
}

Dense<double> qr_triangle(View<const double> matrix) {
    Dense<double> triangle(matrix.columns, matrix.columns);
    if (!lapack.dgeqrf || matrix.columns < smallest_for_lapack) {
        by_eigen::qr_triangle(lent(matrix), lent(triangle.view()));
        return triangle;
    }
    Dense<double> factored = transposed(matrix);
    Integer rows = narrow(matrix.rows), columns = narrow(matrix.columns), stride = narrow(factored.stride());
    std::vector<double> reflectors(columns);
    with_workspace([&](double* work, Integer* size) {
        call(lapack.dgeqrf, "dgeqrf", &rows, &columns, factored[0], &stride, reflectors.data(), work, size);
    });
    for (Index row = 0; row < columns; ++row) {
        for (Index column = row; column < columns; ++column) triangle[row][column] = factored[column][row];
    }
    return triangle;
}

}  // namespace lowdim
