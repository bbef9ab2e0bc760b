#include "lowdim/matrix/rows.hpp"

#include <cmath>
#include <stdexcept>

#include "lowdim/kernels/simd.hpp"
#include "lowdim/runtime/parallel.hpp"
#include "lowdim/runtime/random.hpp"

namespace lowdim {

bool check_sparse_structure(const Storage& storage, Index stored_cells) {
    if (storage.offsets[0] != 0 || storage.offsets[storage.rows] > stored_cells ||
        !std::is_sorted(storage.offsets, storage.offsets + storage.rows + 1)) {
        throw std::invalid_argument("The sparse matrix is malformed: its row pointers are out of order or range.");
    }
    std::atomic<bool> canonical = true;
    parallel_for(blocks_by_cost(storage.rows, 1 + stored_cells / std::max<Index>(storage.rows, 1)), [&](Range block) {
        unsigned highest = 0, disorder = 0;
        for (Index row = block.begin; row < block.end; ++row) {
            const Range cells = storage.cells(row);
            for (Index cell = cells.begin; cell < cells.end; ++cell) {
                highest = std::max(highest, static_cast<unsigned>(storage.indices[cell]));
            }
            for (Index cell = cells.begin + 1; cell < cells.end; ++cell) {
                disorder |= storage.indices[cell] <= storage.indices[cell - 1];
            }
        }
        if (highest >= storage.columns) {
            throw std::invalid_argument("The sparse matrix is malformed: a column index is out of range.");
        }
        if (disorder) canonical = false;
    });
    return canonical;
}

Rows::Rows(Storage storage, std::vector<double> origin, std::vector<double> factor, std::vector<double> row_factor)
    : storage_(storage),
      row_cost_(std::max<Index>(1, storage.stored_cells() / std::max<Index>(storage.rows, 1))),
      longest_row_(storage.sparse() ? 0 : storage.columns),
      origin_(std::move(origin)),
      factor_(std::move(factor)),
      row_factor_(std::move(row_factor)) {
    if (origin_.empty()) origin_.assign(dimension(), 0.0);
    if (factor_.empty()) factor_.assign(dimension(), 1.0);
    if (std::ssize(origin_) != dimension() || std::ssize(factor_) != dimension() ||
        (!row_factor_.empty() && std::ssize(row_factor_) != size())) {
        throw std::invalid_argument("The origin and the factors must match the matrix's shape.");
    }
    for (Index row = 0; sparse() && row < size(); ++row)
        longest_row_ = std::max(longest_row_, storage.cells(row).size());
    for (Id row = 0; row < std::ssize(row_factor_); ++row) {
        if (row_factor_[row] == 0) zero_rows_.push_back(row);
    }
    const auto moderate = [](double value) { return value == 0 || (value > 1e-15 && value < 1e15); };
    if (storage_.precision != Precision::float64 && !sparse() && std::ranges::all_of(factor_, moderate) &&
        std::ranges::all_of(row_factor_, moderate)) {
        for (double value : origin_) {
            origin_high_.push_back(static_cast<float>(value));
            origin_low_.push_back(static_cast<float>(value - origin_high_.back()));
        }
        factor_float_.assign(factor_.begin(), factor_.end());
    }
}

template <class T>
void Rows::read(RowAndNext visit, Range columns, T* __restrict out) const {
    const Index row = visit.row, leap = (visit.next - row) * dimension();
    const Range cells = storage_.cells(row);
    const Index first = columns.begin, count = columns.size();
    const double stretch = row_factor(row);
    if (std::is_same_v<T, float> && !factor_float_.empty()) {
        const float *high = &origin_high_[first], *low = &origin_low_[first], *factor = &factor_float_[first];
        const float stretch_float = static_cast<float>(stretch);
        const auto read_from = [&](const auto* values) {
            const auto* x = values + cells.begin + first;
            simd::for_each_cell(count, x + leap,
                                [&](Index j) { out[j] = ((x[j] - high[j]) - low[j]) * factor[j] * stretch_float; });
        };
        if (storage_.precision == Precision::float16) return read_from(static_cast<const Float16*>(storage_.values));
        return read_from(static_cast<const float*>(storage_.values));
    }
    const double *origin = &origin_[first], *factor = &factor_[first];
    const auto working = [&](double value, Index j) {
        return static_cast<T>((value - origin[j]) * factor[j] * stretch);
    };
    storage_.visit([&](const auto* values) {
        if (!sparse()) {
            const auto* x = values + cells.begin + first;
            simd::for_each_cell(count, x + leap, [&](Index j) { out[j] = working(x[j], j); });
            return;
        }
        for (Index j = 0; j < count; ++j) out[j] = working(0, j);
        const Id* indices = storage_.indices;
        const Range stored = storage_.cells(row, columns);
        for (Index cell = stored.begin; cell < stored.end; ++cell) {
            out[indices[cell] - first] = working(values[cell], indices[cell] - first);
        }
    });
}

template void Rows::read(RowAndNext, Range, float*) const;
template void Rows::read(RowAndNext, Range, double*) const;

void Rows::read_transposed(std::span<const Id> rows, View<float> out) const {
    constexpr Index lanes = simd::lanes<double>, ahead = 32;
    const Index count = std::ssize(rows), width = dimension();
    storage_.visit([&](const auto* values) {
        for (Index first = 0; first < count; first += lanes) {
            decltype(values) cells[lanes];
            simd::Doubles stretch{};
            for (Index lane = 0; lane < lanes; ++lane) {
                const Id row = rows[std::min(first + lane, count - 1)];
                cells[lane] = values + row * width;
                stretch[lane] = row_factor(row);
                const auto* coming = values + rows[std::min(first + lane + ahead, count - 1)] * width;
                simd::prefetch_line(coming), simd::prefetch_line(coming + width - 1);
            }
            for (Index j = 0; j < width; ++j) {
                const simd::Doubles column = simd::generate<double>([&](int lane) { return cells[lane][j]; });
                const auto narrowed =
                    __builtin_convertvector((column - origin_[j]) * factor_[j] * stretch, simd::HalfFloats);
                std::memcpy(out[j] + first, &narrowed, sizeof narrowed);
            }
        }
    });
}

Dense<double> Rows::gather(std::span<const Id> rows) const {
    Dense<double> points(std::ssize(rows), dimension());
    parallel_for(blocks_by_cost(points.rows(), dimension()), [&](Range block) {
        for (Index r = block.begin; r < block.end; ++r) read(RowAndNext::at(rows, r), points[r]);
    });
    return points;
}

template <class T>
CopiedRows<T>::CopiedRows(const Rows& source, std::span<const Id> chosen)
    : cells(chosen.size() * source.dimension()),
      storage{std::ssize(chosen), source.dimension(), sizeof(T) == 4 ? Precision::float32 : Precision::float64,
              cells.data()} {
    parallel_for(blocks_by_cost(storage.rows, storage.columns), [&](Range block) {
        for (Index r = block.begin; r < block.end; ++r)
            source.read(RowAndNext::at(chosen, r), &cells[r * storage.columns]);
    });
}

template struct CopiedRows<float>;
template struct CopiedRows<double>;

void Rows::prefetch(Index row) const {
    // Beyond a page, the hardware follows on by itself.
    constexpr Index longest = 4096;
    const Range cells = storage_.cells(row);
    storage_.visit([&](const auto* values) {
        const char* first = reinterpret_cast<const char*>(values + cells.begin);
        const Index length = std::min<Index>(cells.size() * sizeof(*values), longest);
        for (Index byte = 0; byte < length; byte += cache_line) simd::prefetch_line(first + byte);
        simd::prefetch_line(first + length - 1);
    });
}

double Rows::squared_norm(Index row) const {
    const Range cells = storage_.cells(row);
    const double *origin = origin_.data(), *factor = factor_.data(), stretch = row_factor(row);
    return storage_.visit([&](const auto* values) {
        if (!sparse()) {
            return simd::long_sum_of_products(dimension(), [&](auto at) {
                const auto value = (at(values + cells.begin) - at(origin)) * at(factor) * stretch;
                return std::pair{value, value};
            });
        }
        LongSum total;
        for (Index cell = cells.begin; cell < cells.end; ++cell) {
            const double value = values[cell] * factor[storage_.indices[cell]] * stretch;
            total += value * value;
        }
        return total.total();
    });
}

double Rows::squared_distance(RowAndNext visit, const double* point, double point_squared_norm, double scale) const {
    const Index row = visit.row;
    const Range cells = storage_.cells(row);
    const double *origin = origin_.data(), *factor = factor_.data(), stretch = row_factor(row);
    return storage_.visit([&](const auto* values) {
        if (!sparse()) {
            return simd::sum_of_squares<double>(
                dimension(),
                [&](auto at) { return (at(values + cells.begin) - at(origin)) * at(factor) * stretch - at(point); },
                values + visit.next * dimension());
        }
        double stored = 0, covered = 0;
        for (Index cell = cells.begin; cell < cells.end; ++cell) {
            const Id j = storage_.indices[cell];
            const double difference = values[cell] * factor[j] * stretch - scale * point[j];
            stored += difference * difference;
            covered += point[j] * point[j];
        }
        const double total = stored + scale * scale * (point_squared_norm - covered);
        if (total > 1e-3 * scale * scale * point_squared_norm) return total;
        // The subtraction cancelled, so add up the point's other coordinates one by one.
        Index next = 0;
        for (Index cell = cells.begin; cell < cells.end; next = storage_.indices[cell++] + 1) {
            stored += scale * scale * simd::squared_norm(point + next, storage_.indices[cell] - next);
        }
        return stored + scale * scale * simd::squared_norm(point + next, dimension() - next);
    });
}

void Rows::add_difference(RowAndNext visit, Index anchor, double weight, double* __restrict sum) const {
    const Index row = visit.row;
    const double *origin = origin_.data(), *factor = factor_.data();
    storage_.visit([&](const auto* values) {
        if (sparse()) {
            for (const auto& [which, sign] : {std::pair{row, weight}, std::pair{anchor, -weight}}) {
                const Range cells = storage_.cells(which);
                const double stretch = sign * row_factor(which);
                for (Index cell = cells.begin; cell < cells.end; ++cell) {
                    sum[storage_.indices[cell]] += values[cell] * factor[storage_.indices[cell]] * stretch;
                }
            }
            return;
        }
        const Index count = dimension();
        const auto *x = values + row * count, *a = values + anchor * count;
        if (row_factor_.empty()) {
            simd::for_each_cell(count, values + visit.next * count,
                                [&](Index j) { sum[j] += (double(x[j]) - double(a[j])) * factor[j] * weight; });
            return;
        }
        const double x_stretch = row_factor_[row], a_stretch = row_factor_[anchor];
        for (Index j = 0; j < count; ++j) {
            sum[j] += ((x[j] - origin[j]) * x_stretch - (a[j] - origin[j]) * a_stretch) * factor[j] * weight;
        }
    });
}

std::vector<Id> spread_sample(Index rows, Index count, std::uint64_t seed) {
    count = std::min(count, rows);
    Random random(seed);
    std::vector<Id> sample(count);
    for (Index place = 0; place < count; ++place) {
        const Index begin = place * rows / count, end = (place + 1) * rows / count;
        sample[place] = static_cast<Id>(begin + random.below(end - begin));
    }
    return sample;
}

}  // namespace lowdim
