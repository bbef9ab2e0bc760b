// The register-tiled kernel behind every product and every block of distances.
//
// Each output cell is summed in depth order, whatever its place in a tile. A row's result therefore
// does not depend on the rows beside it, nor on how the work was cut up.
#pragma once

#include <span>
#include <vector>

#include "lowdim/kernels/dense.hpp"
#include "lowdim/kernels/simd.hpp"

namespace lowdim {

/// The kernel pairs six rows with a panel of columns, and all their sums stay in registers: 12 of x86's 16, or 24 of
/// NEON's 32. Benchmarks: kmeans-flat, dist-784.
inline constexpr Index tile_rows = 6;
inline constexpr int panel_vectors = simd::is_neon ? 4 : 2;
template <class T>
inline constexpr Index panel_width = panel_vectors * simd::lanes<T>;

/// Calls `run<Vectors>()` with the number of vectors that cover a panel. The last panel may be narrow.
template <class T, int Vectors = panel_vectors, class Run>
void with_vectors_for(Range panel, Run&& run) {
    if constexpr (Vectors > 1) {
        if (panel.size() <= (Vectors - 1) * simd::lanes<T>) return with_vectors_for<T, Vectors - 1>(panel, run);
    }
    run.template operator()<Vectors>();
}

/// The left operand, whose cell (row, t) is `data[row * row_stride + t * depth_stride]`.
template <class T>
struct Left {
    const T* data;
    Index rows;
    Index row_stride;
    Index depth_stride = 1;
    const Id* picks = nullptr;   ///< If set, row r is the stored row picks[r].
    const T* offsets = nullptr;  ///< If set, the sums of stored row r start from offsets[r].

    static Left of(View<const T> matrix) { return {matrix.data, matrix.rows, matrix.stride}; }
    static Left transpose_of(View<const T> matrix) { return {matrix.data, matrix.columns, 1, matrix.stride}; }
};

/// The right operand, readable in whole vectors.
template <class T>
struct Right {
    const T* data;
    Index depth;
    Index columns;
    Index depth_stride;
    Index panel_stride;
    const T* offsets = nullptr;  ///< If set, the sums of column j start from offsets[j].

    /// `matrix` must be padded as a Dense is.
    static Right of(View<const T> matrix) {
        return {matrix.data, matrix.rows, matrix.columns, matrix.stride, panel_width<T>};
    }
    const T* cell(Index t, Index column) const {
        return data + column / panel_width<T> * panel_stride + t * depth_stride + column % panel_width<T>;
    }
    /// `range` begins at a multiple of the panel width.
    Right column_block(Range range) const {
        return {cell(0, range.begin), depth,        range.size(),
                depth_stride,         panel_stride, offsets ? offsets + range.begin : nullptr};
    }
    Right depth_block(Range range) const {
        return {cell(range.begin, 0), range.size(), columns, depth_stride, panel_stride, offsets};
    }
};

/// A right operand stored in the order in which the kernel reads it.
template <class T>
class Panels {
public:
    static constexpr Index width = panel_width<T>;

    Panels() = default;
    /// Every column must be set before use. The padding's sums start from `padding_offset`.
    Panels(Index depth, Index columns, T padding_offset = 0)
        : depth_(depth),
          columns_(columns),
          cells_(round_up(columns, width) * depth),
          offsets_(round_up(columns, width), padding_offset) {
        if (columns % width != 0) std::fill(cells_.end() - width * depth, cells_.end(), T{});
        std::fill_n(offsets_.begin(), columns, T{});
    }

    /// Stores `multiplier * values`, from depth `first` on.
    template <class Source>
    void set_column(Index column, const Source* values, Index count, Source multiplier = 1, Index first = 0) {
        T* target = &cells_[column / width * width * depth_ + first * width + column % width];
        for (Index t = 0; t < count; ++t) target[t * width] = static_cast<T>(multiplier * values[t]);
    }
    /// Stores `multiplier` times the chosen rows as the first columns. The last is repeated up to a multiple of four.
    void set_columns(const Dense<T>& rows, std::span<const Id> chosen, T multiplier) {
        using Four = typename simd::VectorOf<T, 4 * sizeof(T)>::type;
        const Index size = std::ssize(chosen);
        for (Index column = 0; column < size; column += 4) {
            const T* sources[4];
            for (Index r = 0; r < 4; ++r) sources[r] = rows[chosen[std::min(column + r, size - 1)]];
            T* target = &cells_[column / width * width * depth_ + column % width];
            for (Id coming : chosen.subspan(std::min(column + 8, size), std::clamp<Index>(size - column - 8, 0, 4))) {
                for (Index t = 0; t < depth_; t += cache_line / sizeof(T)) simd::prefetch_line(rows[coming] + t);
            }
            for (Index t = 0, depth = depth_; t < depth; t += 4) {
                Four block[4];
                for (Index r = 0; r < 4; ++r) std::memcpy(&block[r], sources[r] + t, sizeof(Four));
                simd::transpose(block);
                for (Index r = 0; r < 4; ++r) {
                    if constexpr (std::is_floating_point_v<T>) block[r] *= multiplier;
                    if (t + r < depth) std::memcpy(target + (t + r) * width, &block[r], sizeof(Four));
                }
            }
        }
    }
    void set_row(Index t, const T* values) {
        const Index whole = columns_ / width * width;
        for (Index column = 0; column < whole; column += width) {
            std::memcpy(&cells_[column * depth_ + t * width], values + column, width * sizeof(T));
        }
        if (whole < columns_) std::copy(values + whole, values + columns_, &cells_[whole * depth_ + t * width]);
    }
    T& offset(Index column) { return offsets_[column]; }

    Index columns() const { return columns_; }
    Right<T> right() const { return {cells_.data(), depth_, columns_, width, width * depth_, offsets_.data()}; }
    /// The columns of one panel, as the rows of a left operand.
    Left<T> left(Range panel) const { return {cells_.data() + panel.begin * depth_, panel.size(), 1, width}; }

private:
    Index depth_ = 0;
    Index columns_ = 0;
    Buffer<T> cells_;
    Buffer<T> offsets_;
};

/// Whether the sums start from the operands' offsets, from what `out` already holds, or from zero to be added to it.
enum class Start { fresh, resume, add };

/// out(i, j) = sum over t of left(i, t) * right(t, j). Writes whole vectors, so `out` must be padded.
template <class T>
void multiply(const Left<T>& left, const Right<T>& right, View<T> out, Start start = Start::fresh);

}  // namespace lowdim
