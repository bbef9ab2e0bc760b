#include <numeric>

#include "lowdim/matrix/tridiagonal.hpp"
#include "lowdim/runtime/job.hpp"
#include "lowdim/svd/truncated_svd.hpp"
#include "samples.hpp"

using namespace lowdim;

namespace {

/// Checks Z' Z v = s^2 v and orthonormality, by plain loops.
void check_pairs(const Rows& rows, const Spectrum& spectrum, double tolerance) {
    const Dense<double> cells = rows.gather(consecutive({0, rows.size()}));
    const Dense<double> vectors = transposed(spectrum.vectors);
    const Index dimension = rows.dimension();
    for (Index pair = 0; pair < vectors.rows(); ++pair) {
        std::vector<double> image(dimension), expected(dimension);
        for (Index row = 0; row < rows.size(); ++row) {
            double score = 0;
            for (Index j = 0; j < dimension; ++j) score += cells[row][j] * vectors[pair][j];
            for (Index j = 0; j < dimension; ++j) image[j] += score * cells[row][j];
        }
        for (Index j = 0; j < dimension; ++j) expected[j] = std::pow(spectrum.values[pair], 2) * vectors[pair][j];
        CHECK(std::sqrt(plain_squared_distance(image.data(), expected.data(), dimension)) <=
              tolerance * std::pow(spectrum.values[0], 2));
        for (Index other = 0; other < pair; ++other) {
            CHECK(std::abs(plain_squared_distance(vectors[pair], vectors[other], dimension) - 2) < 100 * tolerance);
        }
    }
}

}  // namespace

TEST(every_shape_meets_the_residual) {
    const Job job(2);
    for_each_sample(150, 120, [](const Rows& rows, Random& random) {
        const Index count = 1 + random.below(std::min(rows.size(), rows.dimension()));
        check_pairs(rows, truncated_svd(rows, count).spectrum,
                    rows.storage().precision == Precision::float32 ? 1e-5 : 1e-10);
    });
}

TEST(the_routes_agree) {
    const Job job(2);
    for (Kind kind : {Kind::ties, Kind::low_rank, Kind::mostly_zero}) {
        const Sample sample(kind, 200, 120, Random(0), Precision::float64, kind == Kind::mostly_zero);
        const Rows rows(sample.storage(), std::vector<double>(120, 0.5));
        const SvdResult direct = truncated_svd(rows, 9, {SvdRoute::direct});
        for (SvdRoute route : {SvdRoute::gram, SvdRoute::krylov}) {
            const SvdResult result = truncated_svd(rows, 9, {route});
            CHECK(result.route == route);
            check_pairs(rows, result.spectrum, 1e-10);
            CHECK(std::abs(result.spectrum.values[8] / direct.spectrum.values[8] - 1) < 1e-11);
        }
    }
}

TEST(the_tridiagonal_form_is_the_same_matrix_in_another_basis) {
    for_each_sample(14, 300, [](const Rows& rows, Random&) {
        const Index order = rows.size();
        const Dense<double> cells = rows.gather(consecutive({0, order}));
        Dense<double> matrix(order, order), basis(order, order);
        double largest = 0;
        for (Index i = 0; i < order; ++i) {
            basis[i][i] = 1;
            for (Index j = 0; j < order; ++j) {
                matrix[i][j] = plain_squared_distance(cells[i], cells[j], rows.dimension());
                largest = std::max(largest, matrix[i][j]);
            }
        }
        const Tridiagonal alone(matrix);
        const Job job(3);
        const Tridiagonal reduced(matrix);
        CHECK(reduced.diagonal() == alone.diagonal() && reduced.off_diagonal() == alone.off_diagonal());

        // A q = Q T e, and |q| = 1, for some columns q of Q.
        reduced.restore(basis);
        for (Id c : spread_sample(order, 12)) {
            CHECK(std::abs(std::inner_product(basis[c], basis[c] + order, basis[c], -1.0)) < 1e-13);
            for (Index i = 0; i < order; ++i) {
                double expected = reduced.diagonal()[c] * basis[c][i];
                if (c > 0) expected += reduced.off_diagonal()[c - 1] * basis[c - 1][i];
                if (c + 1 < order) expected += reduced.off_diagonal()[c] * basis[c + 1][i];
                CHECK(std::abs(std::inner_product(matrix[i], matrix[i] + order, basis[c], -expected)) <=
                      1e-12 * largest);
            }
        }
    });
}

TEST(wide_sparse_rows_meet_the_residual_from_their_left_vectors) {
    const Job job(3);
    const Sample sample(Kind::mostly_zero, 1030, 90, Random(0), Precision::float64, true);
    Storage wide = sample.storage();
    wide.columns = 2100;
    const Rows rows(wide, std::vector<double>(wide.columns, 0.01));
    const SvdResult result = truncated_svd(rows, 8, {SvdRoute::krylov});
    CHECK(result.route == SvdRoute::krylov);
    check_pairs(rows, result.spectrum, 1e-10);
}
