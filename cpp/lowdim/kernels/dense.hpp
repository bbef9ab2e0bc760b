// Row-major matrices for the core's own use.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>
#include <vector>

#include "lowdim/runtime/index.hpp"
#include "lowdim/runtime/system.hpp"

namespace lowdim {

/// Borrowed cells. `view[i]` points to row i.
template <class T>
struct View {
    T* data = nullptr;
    Index rows = 0;
    Index columns = 0;
    Index stride = 0;

    T* operator[](Index row) const { return data + row * stride; }
    View row_block(Range range) const { return {(*this)[range.begin], range.size(), columns, stride}; }
    View column_block(Range range) const { return {data + range.begin, rows, range.size(), stride}; }
    operator View<const T>() const
        requires(!std::is_const_v<T>)
    {
        return {data, rows, columns, stride};
    }
};

template <class Source, class Target>
void copy(View<Source> source, View<Target> target) {
    for (Index row = 0; row < source.rows; ++row) std::copy_n(source[row], source.columns, target[row]);
}

/// Aligns to a cache line, and leaves new cells unset unless a value is given.
template <class T>
struct AlignedAllocator {
    using value_type = T;
    using propagate_on_container_move_assignment = std::true_type;
    AlignedAllocator() = default;
    template <class U>
    AlignedAllocator(const AlignedAllocator<U>&) {}
    T* allocate(std::size_t count) { return static_cast<T*>(allocate_aligned(count * sizeof(T))); }
    void deallocate(T* cells, std::size_t) { free_aligned(cells); }
    template <class U>
    void construct(U* cell) {
        ::new (cell) U;
    }
    bool operator==(const AlignedAllocator&) const = default;
};

template <class T>
using Buffer = std::vector<T, AlignedAllocator<T>>;

/// Asks for a matrix whose cells are left unset, because they are written before they are read.
struct Unset {};

/// Owned cells. Rows are padded to whole cache lines, so kernels may read and write whole vectors.
template <class T>
class Dense {
public:
    Dense() = default;
    Dense(Index rows, Index columns, Unset)
        : rows_(rows), columns_(columns), stride_(round_up(columns, cache_line / sizeof(T))), cells_(rows * stride_) {}
    Dense(Index rows, Index columns) : Dense(rows, columns, Unset{}) { std::fill(cells_.begin(), cells_.end(), T{}); }
    template <class Source>
    explicit Dense(View<Source> source) : Dense(source.rows, source.columns) {
        copy(source, view());
    }

    Index rows() const { return rows_; }
    Index columns() const { return columns_; }
    Index stride() const { return stride_; }
    T* operator[](Index row) { return cells_.data() + row * stride_; }
    const T* operator[](Index row) const { return cells_.data() + row * stride_; }

    View<T> view() { return {cells_.data(), rows_, columns_, stride_}; }
    View<const T> view() const { return {cells_.data(), rows_, columns_, stride_}; }
    operator View<T>() { return view(); }
    operator View<const T>() const { return view(); }

    Dense& operator+=(const Dense& other) {
        for (Index cell = 0; cell < rows_ * stride_; ++cell) cells_[cell] += other.cells_[cell];
        return *this;
    }

private:
    Index rows_ = 0;
    Index columns_ = 0;
    Index stride_ = 0;
    Buffer<T> cells_;
};

/// Subtracts each column's mean, and returns the means as a row.
inline Dense<double> centre_columns(Dense<double>& matrix) {
    Dense<double> means(1, matrix.columns());
    for (Index row = 0; row < matrix.rows(); ++row) {
        for (Index j = 0; j < matrix.columns(); ++j) means[0][j] += matrix[row][j] / static_cast<double>(matrix.rows());
    }
    for (Index row = 0; row < matrix.rows(); ++row) {
        for (Index j = 0; j < matrix.columns(); ++j) matrix[row][j] -= means[0][j];
    }
    return means;
}

inline Dense<double> transposed(View<const double> matrix) {
    Dense<double> result(matrix.columns, matrix.rows);
    for (Range block : Blocks(matrix.rows, 16)) {
        for (Index column = 0; column < matrix.columns; ++column) {
            for (Index row = block.begin; row < block.end; ++row) result[column][row] = matrix[row][column];
        }
    }
    return result;
}

}  // namespace lowdim
