#include <cmath>
#include <optional>

#include "lowdim/matrix/krylov.hpp"
#include "lowdim/matrix/products.hpp"
#include "lowdim/runtime/parallel.hpp"
#include "lowdim/svd/routes.hpp"

namespace lowdim {
namespace {

/// How many terms are summed in the arithmetic's own precision before they join the float64 total.
constexpr Index slab_depth = 512;
/// Threads share a larger Gram matrix by strips. One this small is cheap to hold once per thread. Benchmark: pca-tall.
constexpr Index largest_private_gram = 1024;

/// Adds slab' slab to the lower triangle of `gram`.
template <class T>
void add_slab(const Panels<T>& slab, Dense<double>& gram) {
    // A thread that works alone keeps a band of the slab's columns in its cache, while the panels below it pass by.
    const Blocks bands(slab.columns(), available_threads() > 1 ? slab.columns() : 512 / sizeof(T));
    const Blocks panels(slab.columns(), panel_width<T>);
    for (Range band : bands) {
        parallel_each(panels.count() - panels.number_of(band), [&](Index number) {
            // The longest strips go first, so that the threads finish together.
            const Range panel = panels[panels.count() - 1 - number], columns{band.begin, std::min(band.end, panel.end)};
            Dense<T> strip(panel.size(), columns.size(), Unset{});
            multiply(slab.left(panel), slab.right().column_block(columns), strip.view());
            for (Index r = 0; r < panel.size(); ++r) {
                double* sums = gram[panel.begin + r] + columns.begin;
                for (Index j = 0; j < columns.size(); ++j) sums[j] += strip[r][j];
            }
        });
    }
}

/// The lower triangle of Z' Z over some of the rows.
template <class T>
Dense<double> gram_of_columns(const Rows& rows, Range segment) {
    Dense<double> gram(rows.dimension(), rows.dimension());
    Panels<T> slab;
    for (Range block : Blocks(segment, slab_depth)) {
        if (slab.right().depth != block.size()) slab = Panels<T>(block.size(), rows.dimension());
        parallel_for(Blocks(block, 32), [&](Range part) {
            Buffer<T> cells(rows.dimension());
            for (Index row = part.begin; row < part.end; ++row) {
                rows.read(RowAndNext::in(part, row), cells.data());
                slab.set_row(row - block.begin, cells.data());
            }
        });
        add_slab(slab, gram);
        report_progress("Gram matrix", block.end, rows.size());
    }
    return gram;
}

template <class T>
Dense<double> gram_of_columns(const Rows& rows) {
    if (rows.dimension() > largest_private_gram || rows.size() < 8 * slab_depth)
        return gram_of_columns<T>(rows, {0, rows.size()});
    Dense<double> gram(rows.dimension(), rows.dimension());
    // Segments are as long as a fair share of many threads allows, since each costs a matrix to clear and merge.
    const Index slabs = std::clamp<Index>(rows.size() / (32 * slab_depth), rows.dimension() > 512 ? 2 : 1, 8);
    parallel_reduce(
        Blocks(rows.size(), slabs * slab_depth), [&](Range segment) { return gram_of_columns<T>(rows, segment); },
        [&](const Dense<double>& part) {
            for (Index i = 0; i < gram.rows(); ++i) {
                for (Index j = 0; j <= i; ++j) gram[i][j] += part[i][j];
            }
        });
    return gram;
}

/// The same from the stored cells alone. The rows are centred afterwards, so this declines if some column's
/// offset would cancel.
std::optional<Dense<double>> gram_of_sparse_columns(const Rows& rows) {
    const Storage& storage = rows.storage();
    const Index order = rows.dimension();
    // A last row of sums, and the total weight after them, come from a column of ones.
    Dense<double> sums(order + 1, order + 1);
    const auto add_rows = [&](Range segment) {
        Dense<double> part(order + 1, order + 1);
        std::vector<double> scaled(rows.longest_row());
        for (Index row = segment.begin; row < segment.end; ++row) {
            if (row % 256 == 0) checkpoint();
            const Range cells = storage.cells(row);
            const Id* columns = storage.indices + cells.begin;
            const double stretch = rows.row_factor(row);
            storage.visit([&](const auto* values) {
                for (Index a = 0; a < cells.size(); ++a)
                    scaled[a] = values[cells.begin + a] * rows.factor()[columns[a]] * stretch;
            });
            for (Index a = 0; a < cells.size(); ++a) {
                for (Index b = 0; b <= a; ++b) part[columns[a]][columns[b]] += scaled[a] * scaled[b];
                part[order][columns[a]] += scaled[a] * stretch;
            }
            part[order][order] += stretch * stretch;
        }
        return part;
    };
    const Index segment_rows = std::max<Index>(8 * order * order / (rows.row_cost() * rows.row_cost()), 1024);
    parallel_reduce(Blocks(rows.size(), segment_rows), add_rows, [&](const Dense<double>& part) { sums += part; });

    Dense<double> gram(order, order);
    const double* totals = sums[order];
    for (Index i = 0; i < order; ++i) {
        const double a = rows.origin()[i] * rows.factor()[i];
        for (Index j = 0; j <= i; ++j) {
            const double b = rows.origin()[j] * rows.factor()[j];
            gram[i][j] = sums[i][j] - a * totals[j] - b * totals[i] + a * b * totals[order];
        }
        if (gram[i][i] < 0.1 * sums[i][i]) return std::nullopt;
    }
    return gram;
}

/// The lower triangle of Z Z'.
template <class T>
Dense<double> gram_of_rows(const Rows& rows) {
    Dense<double> gram(rows.size(), rows.size());
    for (Range columns : Blocks(rows.dimension(), slab_depth)) {
        Panels<T> slab(columns.size(), rows.size());
        parallel_for(Blocks(rows.size(), 2 * panel_width<T>), [&](Range part) {
            Buffer<T> cells(columns.size());
            for (Index row = part.begin; row < part.end; ++row) {
                rows.read(RowAndNext::in(part, row), columns, cells.data());
                slab.set_column(row, cells.data(), columns.size());
            }
        });
        add_slab(slab, gram);
        report_progress("Gram matrix", columns.end, rows.dimension());
    }
    return gram;
}

/// From the lower triangle of a Gram matrix.
Spectrum leading_eigenpairs(Dense<double> gram, Index count, double trace, double tolerance) {
    const Index order = gram.rows();
    if (!suits_krylov_on_gram(order, count)) return largest_eigenpairs(std::move(gram), count);
    parallel_for(Blocks(order, 16), [&](Range block) {
        for (Index j = block.begin; j < order; ++j) {
            for (Index i = block.begin; i < std::min(j, block.end); ++i) gram[i][j] = gram[j][i];
        }
    });
    const double cost = 2 * static_cast<double>(order * order);
    KrylovResult result = krylov_eigenpairs(
        {order, cost, [&](View<const double> block) { return product(gram, block); }}, count,
        {.tolerance = tolerance, .noise = 1e-15 * std::sqrt(trace), .budget = 2 * cost * static_cast<double>(order)});
    return result.converged ? std::move(result.spectrum) : largest_eigenpairs(std::move(gram), count);
}

template <class T>
Spectrum gram_svd_in(const Rows& rows, Index count) {
    const bool tall = rows.size() >= rows.dimension();
    std::optional<Dense<double>> gram;
    if (suits_sparse_gram(rows)) gram = gram_of_sparse_columns(rows);
    if (!gram) gram = tall ? gram_of_columns<T>(rows) : gram_of_rows<T>(rows);
    // Extreme weights can take the products out of the range of float32.
    double trace = 0;
    for (Index j = 0; j < gram->rows(); ++j) trace += (*gram)[j][j];
    if (std::is_same_v<T, float> && !(trace > 1e-20 && trace < 1e30)) return gram_svd_in<double>(rows, count);
    Spectrum spectrum = leading_eigenpairs(std::move(*gram), count, trace, std::is_same_v<T, float> ? 1e-8 : 1e-12);
    for (double& value : spectrum.values) value = std::sqrt(std::max(value, 0.0));
    if (!tall) spectrum.vectors = right_from_left(rows, spectrum.vectors);
    return spectrum;
}

}  // namespace

Dense<double> right_from_left(const Rows& rows, View<const double> left) {
    Dense<double> right = back_project(rows, left);
    std::vector<double> scales(left.columns);
    for (Index j = 0; j < right.rows(); ++j) {
        for (Index c = 0; c < left.columns; ++c) scales[c] += right[j][c] * right[j][c];
    }
    for (double& scale : scales) scale = scale > 0 ? 1 / std::sqrt(scale) : 0;
    for (Index j = 0; j < right.rows(); ++j) {
        for (Index c = 0; c < left.columns; ++c) right[j][c] *= scales[c];
    }
    return right;
}

std::vector<double> gram_eigenvalues(const Rows& rows) {
    return eigenvalues(rows.size() >= rows.dimension() ? gram_of_columns<double>(rows) : gram_of_rows<double>(rows));
}

Spectrum gram_svd(const Rows& rows, Index count, Precision arithmetic) {
    return arithmetic == Precision::float32 ? gram_svd_in<float>(rows, count) : gram_svd_in<double>(rows, count);
}

}  // namespace lowdim
