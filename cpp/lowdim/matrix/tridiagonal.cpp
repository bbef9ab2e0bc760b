#include "lowdim/matrix/tridiagonal.hpp"

#include <cmath>

#include "lowdim/kernels/tile.hpp"
#include "lowdim/runtime/parallel.hpp"

// A reflection H = I - scale u u' turns A into H A H = A - u w' - w u', where y = scale A u and
// w = y - (scale u.y / 2) u. Reading A is the cost, so each update waits for the pass that finds the next y.

namespace lowdim {
namespace {

using simd::Doubles;

/// The cells of the triangle for each thread's band, and the reflections applied as one. Benchmark: pca-full.
constexpr Index band_cells = 32768, reflections_together = 32;

struct Reflection {
    double scale;
    double image;  ///< The last coordinate of the reflected vector. The others are zero.
};

/// Overwrites a vector with the u that reflects it onto its last coordinate.
Reflection make_reflection(double* cells, Index size) {
    const double last = cells[size - 1];
    double largest = 0;
    for (Index j = 0; j + 1 < size; ++j) largest = std::max(largest, std::abs(cells[j]));
    if (largest == 0) return {0, last};
    largest = std::max(largest, std::abs(last));
    for (Index j = 0; j < size; ++j) cells[j] /= largest;
    const double length = std::copysign(std::sqrt(simd::squared_norm(cells, size)), last);
    cells[size - 1] += length;
    return {1 / (length * cells[size - 1]), -length * largest};
}

/// The update A -= u w' + w u'.
struct Update {
    const double *u, *w;
    double of(Index i, Index j) const { return u[i] * w[j] + w[i] * u[j]; }
};

/// Applies the update to `Height` rows of the lower triangle, and adds their part of A x to y.
template <int Height>
void update_and_multiply(View<double> a, Index first, Update update, const double* x, double* y) {
    constexpr Index lanes = simd::lanes<double>;
    const Index whole = first / lanes * lanes;
    Doubles minus_u[Height], minus_w[Height], own_x[Height], sums[Height] = {};
    for (int r = 0; r < Height; ++r) {
        minus_u[r] = simd::broadcast(-update.u[first + r]);
        minus_w[r] = simd::broadcast(-update.w[first + r]);
        own_x[r] = simd::broadcast(x[first + r]);
    }
    for (Index j = 0; j < whole; j += lanes) {
        const Doubles u = simd::load(update.u + j), w = simd::load(update.w + j), column_x = simd::load(x + j);
        Doubles column_y = simd::load(y + j);
        for (int r = 0; r < Height; ++r) {
            double* cells = a[first + r] + j;
            const Doubles cell =
                simd::multiply_add(minus_u[r], w, simd::multiply_add(minus_w[r], u, simd::load(cells)));
            simd::store(cells, cell);
            sums[r] = simd::multiply_add(cell, column_x, sums[r]);
            column_y = simd::multiply_add(cell, own_x[r], column_y);
        }
        simd::store(y + j, column_y);
    }
    for (int r = 0; r < Height; ++r) {
        const Index i = first + r;
        double sum = simd::sum(sums[r]);
        for (Index j = whole; j <= i; ++j) {
            const double cell = a[i][j] -= update.of(i, j);
            sum += cell * x[j];
            if (j < i) y[j] += cell * x[i];
        }
        y[i] += sum;
    }
}

/// The same for the leading `size` rows. Bands of equal area each sum into a row of `parts`, and the total ends in its
/// first.
void update_and_multiply(View<double> a, Index size, Update update, const double* x, View<double> parts) {
    constexpr int height = 4;
    const Index bands =
        std::min<Index>(std::bit_floor(static_cast<std::uint64_t>(1 + size * size / band_cells)), parts.rows);
    const auto edge = [&](Index band) {
        const double share = std::sqrt(static_cast<double>(band) / static_cast<double>(bands));
        return std::min(round_up(static_cast<Index>(share * static_cast<double>(size)), height), size);
    };
    parallel_each(bands, [&](Index band) {
        std::fill_n(parts[band], size, 0.0);
        Index row = edge(band);
        const Index end = edge(band + 1);
        for (; row + height <= end; row += height) update_and_multiply<height>(a, row, update, x, parts[band]);
        for (; row < end; ++row) update_and_multiply<1>(a, row, update, x, parts[band]);
    });
    for (Index band = 1; band < bands; ++band) {
        for (Index j = 0; j < size; ++j) parts[0][j] += parts[band][j];
    }
}

/// The product of consecutive reflections, as I + U' Y (Bischof and Van Loan, 1987).
struct ReflectionBlock {
    Panels<double> u_transposed, y;
};

ReflectionBlock join_reflections(View<const double> reflections, const std::vector<double>& scales, Range numbers) {
    const Index count = numbers.size(), length = numbers.end - 1;
    Dense<double> u(count, length), y(count, length);
    ReflectionBlock block{Panels<double>(length, count), Panels<double>(count, length)};
    for (Index r = count - 1; r >= 0; --r) {
        const Index number = numbers.begin + r;
        std::copy_n(reflections[number], number, u[r]);
        std::copy_n(u[r], length, y[r]);
        for (Index later = r + 1; later < count; ++later) {
            const double overlap = simd::dot(u[r], u[later], length);
            for (Index j = 0; j < length; ++j) y[r][j] += overlap * y[later][j];
        }
        for (Index j = 0; j < length; ++j) y[r][j] *= -scales[number];
        block.u_transposed.set_column(r, u[r], length);
        block.y.set_row(r, y[r]);
    }
    return block;
}

}  // namespace

Tridiagonal::Tridiagonal(Dense<double> symmetric)
    : reflections_(std::move(symmetric)),
      scales_(reflections_.rows()),
      diagonal_(reflections_.rows()),
      off_diagonal_(reflections_.rows()) {
    const View<double> a = reflections_;
    Dense<double> parts(16, a.rows);
    Buffer<double> w(a.rows, 0.0);
    Update waiting{w.data(), w.data()};
    for (Index m = a.rows - 1;; --m) {
        double* u = a[m];
        for (Index j = 0; j <= m; ++j) u[j] -= waiting.of(m, j);
        diagonal_[m] = u[m];
        if (m == 0) return;
        const auto [scale, image] = make_reflection(u, m);
        scales_[m] = scale;
        off_diagonal_[m - 1] = image;

        update_and_multiply(a, m, waiting, u, parts);
        const double along = scale * simd::dot(u, parts[0], m) / 2;
        for (Index j = 0; j < m; ++j) w[j] = scale * (parts[0][j] - along * u[j]);
        waiting.u = u;
    }
}

void Tridiagonal::restore(View<double> vectors) const {
    const Blocks numbers({2, reflections_.rows()}, reflections_together);
    std::vector<ReflectionBlock> blocks(numbers.count());
    parallel_for(numbers,
                 [&](Range some) { blocks[numbers.number_of(some)] = join_reflections(reflections_, scales_, some); });
    parallel_for(Blocks(vectors.rows, (vectors.rows < 200 ? 2 : 6) * tile_rows), [&](Range some) {
        const View<double> rows = vectors.row_block(some);
        Dense<double> along(rows.rows, reflections_together, Unset{});
        for (const ReflectionBlock& block : blocks) {
            checkpoint();
            multiply(Left<double>::of(rows), block.u_transposed.right(), along.view());
            multiply(Left<double>::of(along), block.y.right(), rows, Start::resume);
        }
    });
}

}  // namespace lowdim
