#include "lowdim/neighbors/signs.hpp"

#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

/// In fewer columns the errors rule out little. Benchmarks: one-query, and bench.recall.
constexpr Index fewest_signs = 128;
/// sqrt(pi / 2 - 1)
constexpr float relative_error_of_signs = 0.76f;

}  // namespace

// A table rounds the query about as 8-bit codes do, so the cells must have passed the test for those.
bool Signs::suit(const Cells& cells) {
    const Index dimension = cells.centres.dimension();
    return std::holds_alternative<Int8Coding>(cells.coding) && dimension >= fewest_signs &&
           dimension <= SignTable::most_columns;
}

Signs::Signs(const Rows& items, const Cells& cells, Keys keys)
    : keys_(keys), rotation_(items.dimension()), cells_(cells.all.size()) {
    const Index size = rotation_.size();
    parallel_each(std::ssize(cells_), [&](Index number) {
        const std::vector<Id>& members = cells.all[number].items;
        const Index room = round_up(std::ssize(members), SignVectors::block_size);
        CellSigns& cell = cells_[number] = {SignVectors(room, size), Buffer<float>(room, float_infinity),
                                            Buffer<float>(room, 0.0f), Buffer<float>(room, 0.0f)};
        Buffer<float> centre(size, 0.0f), r(size);
        std::copy_n(cells.centres.coordinates[number], items.dimension(), centre.data());
        rotation_.apply(centre.data());
        for (Index place = 0; place < std::ssize(members); ++place) {
            if (place % 256 == 0) checkpoint();
            items.read(RowAndNext::at(members, place), r.data());
            std::fill(r.begin() + items.dimension(), r.end(), 0.0f);
            rotation_.apply(r.data());
            float squared = 0, along_r = 0, along_centre = 0;
#pragma omp simd reduction(+ : squared, along_r, along_centre)
            for (Index j = 0; j < size; ++j) {
                r[j] -= centre[j];
                squared += r[j] * r[j], along_r += std::abs(r[j]), along_centre += r[j] > 0 ? centre[j] : -centre[j];
            }
            if (!(squared < Rounding::longest)) {
                // It is never ruled out.
                cell.offsets[place] = -float_infinity;
                continue;
            }
            cell.signs.set(place, r.data());
            cell.slopes[place] = squared > 0 ? -2 * squared / along_r : 0;
            cell.offsets[place] = keys == Keys::products ? 0 : squared - cell.slopes[place] * along_centre;
            cell.errors[place] = 2 * relative_error_of_signs * std::sqrt(squared / static_cast<float>(size));
        }
    });
}

Signs::Query Signs::prepare(const Rows& queries, Id row) const {
    Buffer<float> cells(rotation_.size(), 0.0f);
    queries.read(row, cells.data());
    const float squared = simd::squared_norm(cells.data(), rotation_.size());
    // Such a query has an infinite margin, and gets no estimates.
    if (!(squared < Rounding::longest)) std::ranges::fill(cells, 0.0f);
    rotation_.apply(cells.data());
    return {SignTable(cells.data(), rotation_.size()), std::sqrt(squared)};
}

void Signs::estimate(const Query& query, Id number, float key_of_centre, float errors, float* lower) const {
    const CellSigns& cell = cells_[number];
    const float reach = errors * (keys_ == Keys::products ? query.length : std::sqrt(std::max(key_of_centre, 0.0f)));
    for (Index first = 0; first < std::ssize(cell.offsets);) {
        for (simd::Floats products : query.table.multiply(cell.signs, first / SignVectors::block_size)) {
            const simd::Floats start =
                key_of_centre + simd::load(&cell.offsets[first]) - reach * simd::load(&cell.errors[first]);
            simd::store(lower + first, simd::multiply_add(simd::load(&cell.slopes[first]), products, start));
            first += simd::lanes<float>;
        }
    }
}

}  // namespace lowdim
