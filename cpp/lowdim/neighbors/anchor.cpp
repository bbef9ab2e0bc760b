#include "lowdim/neighbors/anchor.hpp"

namespace lowdim {

Anchored::Anchored(const Rows& rows, std::span<const Id> queries, Id anchor)
    : anchor_(rows.dimension()), queries_(std::ssize(queries), rows.dimension(), Float32Coding{}) {
    const Index dimension = rows.dimension();
    rows.read(anchor, anchor_.data());
    // Near the anchor a, float64 reads a row to within e = 2^-50 |a|. That moves a squared distance D^2 by at most
    // 4 D e <= u D^2 + 4 e^2 / u. With u = 2^-24, the first term is one of the roundings that a margin has to spare.
    doubt_ = rounded_up(0x1p-74 * simd::squared_norm(anchor_.data(), dimension));
    Buffer<double> scratch(dimension);
    Dense<float> cells(1, dimension);
    for (Index q = 0; q < queries_.size(); ++q) {
        read(rows, RowAndNext::at(queries, q), scratch.data(), cells[0]);
        queries_.set(q, cells.view(), doubt_);
    }
}

PackedPoints Anchored::pack(const Rows& rows, std::span<const Id> items) const {
    const Index dimension = rows.dimension();
    PackedPoints points(std::ssize(items), dimension, Float32Coding{}, dimension);
    Buffer<double> scratch(dimension);
    Buffer<float> cells(dimension);
    for (Index place = 0; place < points.size(); ++place) {
        read(rows, RowAndNext::at(items, place), scratch.data(), cells.data());
        points.set(place, cells.data(), simd::squared_norm(cells.data(), dimension), doubt_);
    }
    return points;
}

void Anchored::read(const Rows& rows, RowAndNext row, double* scratch, float* out) const {
    rows.read(row, scratch);
    for (Index j = 0; j < rows.dimension(); ++j) out[j] = static_cast<float>(scratch[j] - anchor_[j]);
}

}  // namespace lowdim
