// Matrix products on top of the tile kernel.
#pragma once

#include "lowdim/kernels/tile.hpp"
#include "lowdim/matrix/rows.hpp"

namespace lowdim {

/// a b. Like every float64 operand here, `b` must be a Dense or a block of one.
Dense<double> product(View<const double> a, View<const double> b);

/// a' b, for tall a and b.
Dense<double> cross_product(View<const double> a, View<const double> b);

/// Adds the stored cells of a sparse row, each times `scale(column)`, times `right` to `out`.
template <class T, class Scale>
void add_sparse_product(const Storage& storage, Index row, Scale&& scale, const Right<T>& right, T* out) {
    const Range cells = storage.cells(row);
    storage.visit([&](const auto* values) {
        const auto run = [&]<int Vectors>(Index column) {
            const T* panel = right.cell(0, column);
            // Two cells at a time hide the latency of the additions.
            simd::Vector<T> even[Vectors] = {}, odd[Vectors] = {};
            const auto add = [&](Index cell, simd::Vector<T>* sums) {
                const Id j = storage.indices[cell];
                const auto value = simd::broadcast(static_cast<T>(values[cell] * scale(j)));
                for (int v = 0; v < Vectors; ++v) {
                    sums[v] = simd::multiply_add(value, simd::load(panel + j * right.depth_stride + v * simd::lanes<T>),
                                                 sums[v]);
                }
            };
            Index cell = cells.begin;
            for (; cell + 1 < cells.end; cell += 2) {
                add(cell, even);
                add(cell + 1, odd);
            }
            if (cell < cells.end) add(cell, even);
            for (int v = 0; v < Vectors; ++v) {
                T* target = out + column + v * simd::lanes<T>;
                simd::store(target, simd::load(target) + (even[v] + odd[v]));
            }
        };
        for (Range panel : Blocks(right.columns, panel_width<T>))
            with_vectors_for<T>(panel, [&]<int Vectors>() { run.template operator()<Vectors>(panel.begin); });
    });
}

/// Z times fixed directions, for Z the rows in working coordinates. Sparse rows stay sparse.
template <class T>
class Projector {
public:
    /// `directions` has one column per direction.
    Projector(const Rows& rows, View<const double> directions);
    /// `out` is padded, with one row per row of the block.
    void project(Range block, View<T> out) const;

private:
    const Rows& rows_;
    Panels<T> directions_;
};

/// out = Z directions * multiplier, in the precision of `out` for dense rows.
template <class T>
void project(const Rows& rows, View<const double> directions, double multiplier, View<T> out);

/// Z' left.
Dense<double> back_project(const Rows& rows, View<const double> left);

/// Z' Z directions, in one pass over the rows.
Dense<double> normal_product(const Rows& rows, View<const double> directions);

}  // namespace lowdim
