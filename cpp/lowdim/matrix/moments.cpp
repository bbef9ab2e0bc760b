#include "lowdim/matrix/moments.hpp"

#include <cmath>

#include "lowdim/kernels/simd.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

/// Weighted sums of (x - shift) * gain and of its square, and the largest |x - shift|, per column.
struct Sums {
    explicit Sums(Index columns)
        : first(columns), second(columns), farthest(columns), weight(columns), count(columns) {}
    std::vector<double> first, second, farthest;
    std::vector<double> weight, count;  ///< Of the stored cells; sparse only.
};

std::vector<double> column_middles(const Storage& storage) {
    // Few rows are enough, and must cost little beside the pass itself.
    const std::vector<Id> sample = spread_sample(storage.rows, std::clamp<Index>(storage.rows / 64, 3, 31) | 1);
    const Dense<double> cells = Rows(storage).gather(sample);
    std::vector<double> middles(storage.columns);
    parallel_for(blocks_by_cost(storage.columns, 16 * cells.rows()), [&](Range block) {
        std::vector<double> column(cells.rows());
        for (Index j = block.begin; j < block.end; ++j) {
            for (Index r = 0; r < cells.rows(); ++r) column[r] = std::isfinite(cells[r][j]) ? cells[r][j] : 0;
            std::ranges::nth_element(column, column.begin() + cells.rows() / 2);
            middles[j] = column[cells.rows() / 2];
        }
    });
    return middles;
}

template <class T>
Sums sum_block(const Storage& storage, const T* values, Weights weights, const double* shift, const double* gain,
               Range block) {
    Sums sums(storage.columns);
    double *first = sums.first.data(), *second = sums.second.data(), *farthest = sums.farthest.data();
    for (Index row = block.begin; row < block.end; ++row) {
        const Range cells = storage.cells(row);
        const double weight = weights[row];
        const auto add = [&](Index j, double value) {
            const double difference = value - shift[j], scaled = difference * gain[j];
            first[j] += weight * scaled;
            second[j] += weight * scaled * scaled;
            farthest[j] = farthest[j] > std::abs(difference) ? farthest[j] : std::abs(difference);
        };
        if (storage.sparse()) {
            for (Index cell = cells.begin; cell < cells.end; ++cell) {
                const Id j = storage.indices[cell];
                add(j, values[cell]);
                sums.weight[j] += weight;
                sums.count[j] += 1;
            }
        } else {
            simd::for_each_cell(cells.size(), values + storage.cells(RowAndNext::in(block, row).next).begin,
                                [&](Index j) { add(j, values[cells.begin + j]); });
        }
    }
    return sums;
}

Sums sum_columns(const Storage& storage, Weights weights, double total_weight, const std::vector<double>& shift,
                 const std::vector<double>& gain) {
    // A block must hold many more cells than the sums that it hands back.
    const Index block_cells = std::max<Index>(1 << 17, 64 * storage.columns);
    const Blocks blocks(storage.rows, block_cells * storage.rows / std::max<Index>(storage.stored_cells(), 1));
    Sums total(storage.columns);
    parallel_reduce(
        blocks,
        [&](Range block) {
            return storage.visit([&](const auto* values) {
                return sum_block(storage, values, weights, shift.data(), gain.data(), block);
            });
        },
        [&](const Sums& part) {
            for (Index j = 0; j < storage.columns; ++j) {
                total.first[j] += part.first[j];
                total.second[j] += part.second[j];
                total.farthest[j] = std::max(total.farthest[j], part.farthest[j]);
                total.weight[j] += part.weight[j];
                total.count[j] += part.count[j];
            }
        });
    for (Index j = 0; storage.sparse() && j < storage.columns; ++j) {
        if (total.count[j] == static_cast<double>(storage.rows)) continue;
        const double zeros = total_weight - total.weight[j], scaled = -shift[j] * gain[j];
        total.first[j] += zeros * scaled;
        total.second[j] += zeros * scaled * scaled;
        total.farthest[j] = std::max(total.farthest[j], std::abs(shift[j]));
    }
    return total;
}

}  // namespace

ColumnMoments column_moments(const Storage& storage, Weights weights) {
    double total_weight = static_cast<double>(storage.rows);
    if (weights.values) {
        total_weight = 0;
        for (Index row = 0; row < storage.rows; ++row) total_weight += weights[row];
    }
    ColumnMoments moments{
        .mean = column_middles(storage), .deviation = std::vector<double>(storage.columns), .middle = {}};
    moments.middle = moments.mean;
    std::vector<double> gain(storage.columns, 1.0);

    // One pass about the middle is nearly always enough. Another follows if squares left the range of
    // float64, or if the middle was so far from the mean that the variance cancelled.
    bool settled = false;
    for (int pass = 0; pass < 3 && !settled; ++pass) {
        const Sums sums = sum_columns(storage, weights, total_weight, moments.mean, gain);
        settled = true;
        for (Index j = 0; j < storage.columns; ++j) {
            const double farthest = sums.farthest[j] * gain[j];
            if (std::isfinite(farthest) && farthest > 0 && (farthest < 1e-100 || farthest > 1e100)) {
                gain[j] = std::ldexp(1.0, std::min(-std::ilogb(sums.farthest[j]), 1000));
                settled = false;
                continue;
            }
            const double drift = sums.first[j] / total_weight;
            const double variance = std::max(sums.second[j] / total_weight - drift * drift, 0.0);
            moments.mean[j] += drift / gain[j];
            moments.deviation[j] = std::sqrt(variance) / gain[j];
            if (drift * drift > 1e3 * variance) settled = false;
        }
    }
    return moments;
}

std::vector<double> row_lengths(const Rows& rows) {
    std::vector<double> lengths(rows.size());
    parallel_for(blocks_by_cost(rows.size(), rows.row_cost()), [&](Range block) {
        for (Index row = block.begin; row < block.end; ++row) {
            const double squared = rows.squared_norm(row);
            if ((squared > 1e-200 && squared < 1e200) || rows.storage().cells(row).size() == 0) {
                lengths[row] = std::sqrt(squared);
                continue;
            }
            std::vector<double> cells(rows.dimension());
            rows.read(row, cells.data());
            for (double cell : cells) lengths[row] = cell == 0 ? lengths[row] : std::hypot(lengths[row], cell);
        }
    });
    return lengths;
}

}  // namespace lowdim
