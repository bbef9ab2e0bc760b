// The caller's matrix, read lazily in working coordinates.
#pragma once

#include <span>
#include <vector>

#include "lowdim/kernels/dense.hpp"
#include "lowdim/kernels/float16.hpp"

namespace lowdim {

enum class Precision { float16, float32, float64 };

/// A borrowed matrix: row-major, or compressed sparse rows with sorted, distinct columns.
struct Storage {
    Index rows = 0;
    Index columns = 0;
    Precision precision = Precision::float64;
    const void* values = nullptr;
    const Id* indices = nullptr;     ///< Sparse only.
    const Index* offsets = nullptr;  ///< Sparse only: where each row begins, and the last one ends.

    bool sparse() const { return offsets != nullptr; }
    Range cells(Index row) const {
        return sparse() ? Range{offsets[row], offsets[row + 1]} : Range{row * columns, (row + 1) * columns};
    }
    /// Those of a sparse row that lie in the given columns.
    Range cells(Index row, Range among) const {
        const auto find = [&](Index column) {
            return std::lower_bound(indices + offsets[row], indices + offsets[row + 1], column) - indices;
        };
        return {among.begin > 0 ? find(among.begin) : offsets[row],
                among.end < columns ? find(among.end) : offsets[row + 1]};
    }
    Index stored_cells() const { return sparse() ? offsets[rows] : rows * columns; }

    /// Calls `visitor` with the values as a pointer of their own type.
    template <class Visitor>
    decltype(auto) visit(Visitor&& visitor) const {
        if (precision == Precision::float32) return visitor(static_cast<const float*>(values));
        if (precision == Precision::float16) return visitor(static_cast<const Float16*>(values));
        return visitor(static_cast<const double*>(values));
    }
};

/// Throws if a sparse matrix points outside itself. Returns whether its columns are sorted and distinct.
bool check_sparse_structure(const Storage& storage, Index stored_cells);

/// Row weights, where none means all one.
struct Weights {
    const double* values = nullptr;
    double operator[](Index row) const { return values ? values[row] : 1.0; }
};

/// A row to be read, and the one that the caller will read after it, which is fetched meanwhile.
struct RowAndNext {
    RowAndNext(Index only) : row(only), next(only) {}
    RowAndNext(Index now, Index then) : row(now), next(then) {}
    static RowAndNext in(Range rows, Index row) { return {row, std::min(row + 1, rows.end - 1)}; }
    static RowAndNext at(std::span<const Id> rows, Index place) {
        return {rows[place], rows[std::min(place + 1, std::ssize(rows) - 1)]};
    }

    Index row, next;
};

/// Presents cell (i, j) as (x(i, j) - origin[j]) * factor[j] * row_factor[i], without a copy.
///
/// The origin removes offsets before any product is taken. The factors standardize, and bring data
/// of any magnitude near 1. Row factors make unit rows, or apply the roots of weights.
class Rows {
public:
    /// Empty vectors mean no change.
    explicit Rows(Storage storage, std::vector<double> origin = {}, std::vector<double> factor = {},
                  std::vector<double> row_factor = {});

    Index size() const { return storage_.rows; }
    Index dimension() const { return storage_.columns; }
    bool sparse() const { return storage_.sparse(); }
    /// The cells that an average row stores.
    Index row_cost() const { return row_cost_; }
    Index longest_row() const { return longest_row_; }
    const Storage& storage() const { return storage_; }
    const std::vector<double>& origin() const { return origin_; }
    const std::vector<double>& factor() const { return factor_; }
    double row_factor(Index row) const { return row_factor_.empty() ? 1.0 : row_factor_[row]; }
    /// Those whose row factor is zero.
    const std::vector<Id>& zero_rows() const { return zero_rows_; }

    template <class T>
    void read(RowAndNext row, Range columns, T* out) const;
    template <class T>
    void read(RowAndNext row, T* out) const {
        read(row, Range{0, dimension()}, out);
    }
    /// Reads dense rows into the columns of `out`.
    void read_transposed(std::span<const Id> rows, View<float> out) const;
    Dense<double> gather(std::span<const Id> rows) const;
    void prefetch(Index row) const;

    // The rest work by direct differences in float64, and define what "exact" means in the core.
    // For sparse rows they need the origin at zero, and cost only the stored cells.

    double squared_norm(Index row) const;
    /// For sparse rows, the point may be stretched by a `scale`.
    double squared_distance(RowAndNext row, const double* point, double point_squared_norm, double scale = 1) const;
    /// sum += weight * (row - anchor). Copies of the anchor add exactly nothing.
    void add_difference(RowAndNext row, Index anchor, double weight, double* sum) const;

private:
    Storage storage_;
    Index row_cost_, longest_row_;
    std::vector<double> origin_, factor_, row_factor_;
    std::vector<Id> zero_rows_;
    // For float32 arithmetic, origin = high + low. Empty where float32 has too little range.
    std::vector<float> origin_high_, origin_low_, factor_float_;
};

/// A dense copy of some rows in working coordinates, to be read as rows in its turn.
template <class T>
struct CopiedRows {
    CopiedRows(const Rows& source, std::span<const Id> chosen);
    CopiedRows(const CopiedRows&) = delete;

    Buffer<T> cells;
    Storage storage;
};

/// `count` rows, or all if there are fewer: one at random from each of equal stretches, in order.
std::vector<Id> spread_sample(Index rows, Index count, std::uint64_t seed = 0);

}  // namespace lowdim
