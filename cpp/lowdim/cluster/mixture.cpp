#include "lowdim/cluster/mixture.hpp"

#include <cmath>
#include <numbers>

#include "lowdim/kernels/simd_math.hpp"
#include "lowdim/kernels/tile.hpp"
#include "lowdim/matrix/cholesky.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

constexpr Index width = 96, lanes = simd::lanes<double>;
/// Up to this many columns, second moments are faster as one inner product each than by the tile kernel.
constexpr Index few_columns = 10;

/// A batch of rows, held column by column too, so that most steps run along them.
class Batch {
public:
    Batch(const Rows& rows, const Dense<double>& means, bool diagonal)
        : rows_(rows),
          means_(means),
          diagonal_(diagonal),
          dimension_(rows.dimension()),
          count_(means.rows()),
          cells_(width, dimension_),
          centred_(width, dimension_),
          weighted_(width, dimension_),
          columns_(dimension_, width),
          offsets_(dimension_, width),
          white_(dimension_, width),
          weights_(count_, width),
          log_densities_(width) {}

    void load(Range block) {
        checkpoint();
        size_ = block.size();
        for (Index r = 0; r < size_; ++r) {
            rows_.read(block.begin + r, cells_[r]);
            for (Index j = 0; j < dimension_; ++j) columns_[j][r] = cells_[r][j];
        }
    }

    void assign(const Id* labels) {
        for (Index k = 0; k < count_; ++k) {
            for (Index r = 0; r < size_; ++r) weights_[k][r] = labels[r] == k;
        }
    }

    void find_responsibilities(const Mixture& mixture) {
        for (Index k = 0; k < count_; ++k) {
            centre_on(k);
            if (!diagonal_) whiten(mixture.whiteners.view().row_block({k * dimension_, (k + 1) * dimension_}));
            for (Index r = 0; r < width; r += lanes) {
                simd::Doubles squared{};
                for (Index j = 0; j < dimension_; ++j) {
                    const simd::Doubles value =
                        diagonal_ ? simd::load(offsets_[j] + r) * mixture.whiteners[k][j] : simd::load(white_[j] + r);
                    squared = simd::multiply_add(value, value, squared);
                }
                simd::store(weights_[k] + r, mixture.constants[k] - 0.5 * simd::min(squared, simd::broadcast(1e300)));
            }
        }
        for (Index r = 0; r < width; r += lanes) {
            simd::Doubles top = simd::load(weights_[0] + r), total{};
            for (Index k = 1; k < count_; ++k) top = simd::max(top, simd::load(weights_[k] + r));
            for (Index k = 0; k < count_; ++k) {
                // A responsibility below e^-300 would only breed slow subnormal numbers.
                const simd::Doubles gap = simd::load(weights_[k] + r) - top,
                                    weight = gap > -300 ? simd::exp(gap) : simd::Doubles{};
                simd::store(weights_[k] + r, weight);
                total += weight;
            }
            const simd::Doubles share = 1 / total;
            for (Index k = 0; k < count_; ++k) simd::store(weights_[k] + r, simd::load(weights_[k] + r) * share);
            for (Index lane = 0; lane < lanes; ++lane) log_densities_[r + lane] = top[lane] + std::log(total[lane]);
        }
    }

    void add_to(MixtureSums& sums) {
        sums.log_likelihood += simd::total(log_densities_.data(), size_);
        for (Index k = 0; k < count_; ++k) {
            sums.masses[0][k] += simd::total(weights_[k], size_);
            if (diagonal_ || dimension_ <= few_columns) add_by_columns(k, sums);
            else add_by_rows(k, sums);
        }
    }

    double responsibility(Index r, Index k) const { return weights_[k][r]; }
    double log_density(Index r) const { return log_densities_[r]; }

private:
    void centre_on(Index k) {
        for (Index j = 0; j < dimension_; ++j) {
            const double mean = means_[k][j], *column = columns_[j];
            double* __restrict offsets = offsets_[j];
            for (Index r = 0; r < width; ++r) offsets[r] = column[r] - mean;
        }
    }

    void whiten(View<const double> triangle) {
        for (Range band : Blocks(dimension_, tile_rows)) {
            multiply(Left<double>::of(triangle.row_block(band)), Right<double>::of(offsets_).depth_block({0, band.end}),
                     white_.view().row_block(band));
        }
    }

    void add_by_columns(Index k, MixtureSums& sums) {
        centre_on(k);
        for (Index j = 0; j < dimension_; ++j) {
            double* __restrict weighted = white_[j], *offsets = offsets_[j], *weights = weights_[k];
            for (Index r = 0; r < width; ++r) weighted[r] = offsets[r] * weights[r];
            sums.first[k][j] += simd::total(weighted, size_);
            if (diagonal_) sums.second[k][j] += simd::dot(weighted, offsets, size_);
            else
                for (Index i = 0; i <= j; ++i)
                    sums.second[k * dimension_ + j][i] += simd::dot(weighted, offsets_[i], size_);
        }
    }

    /// In many columns most rows belong to one component, and their other responsibilities are lost in any sum.
    void add_by_rows(Index k, MixtureSums& sums) {
        Index kept = 0;
        for (Index r = 0; r < size_; ++r) {
            const double weight = weights_[k][r];
            if (weight < 1e-20) continue;
            for (Index j = 0; j < dimension_; j += lanes) {
                const simd::Doubles offset = simd::load(cells_[r] + j) - simd::load(means_[k] + j);
                simd::store(centred_[kept] + j, offset);
                simd::store(weighted_[kept] + j, offset * weight);
                simd::store(sums.first[k] + j, simd::load(sums.first[k] + j) + offset * weight);
            }
            ++kept;
        }
        if (kept == 0) return;
        const View<double> second = sums.second.view().row_block({k * dimension_, (k + 1) * dimension_});
        for (Range band : Blocks(dimension_, 2 * tile_rows)) {
            multiply(Left<double>::transpose_of(weighted_.view().row_block({0, kept}).column_block(band)),
                     Right<double>::of(centred_.view().row_block({0, kept})).column_block({0, band.end}),
                     second.row_block(band), Start::resume);
        }
    }

    const Rows& rows_;
    const Dense<double>& means_;
    const bool diagonal_;
    const Index dimension_, count_;
    Index size_ = 0;
    Dense<double> cells_, centred_, weighted_, columns_, offsets_, white_, weights_;
    std::vector<double> log_densities_;
};

/// `weigh(batch, block)` gives the loaded rows their responsibilities.
template <class Weigh>
MixtureSums weighted_sums(const Rows& rows, const Dense<double>& means, bool diagonal, Weigh&& weigh) {
    const Index count = means.rows(), dimension = rows.dimension();
    const auto empty = [&] {
        return MixtureSums{{1, count}, {count, dimension}, {diagonal ? count : count * dimension, dimension}};
    };
    MixtureSums total = empty();
    parallel_reduce(
        mixture_tasks(rows),
        [&](Range task) {
            MixtureSums part = empty();
            Batch batch(rows, means, diagonal);
            for (Range block : Blocks(task, width)) {
                batch.load(block);
                weigh(batch, block);
                batch.add_to(part);
            }
            return part;
        },
        [&](const MixtureSums& part) {
            total.masses += part.masses, total.first += part.first, total.second += part.second;
            total.log_likelihood += part.log_likelihood;
        });
    return total;
}

}  // namespace

std::optional<Mixture> factorize(const Gaussians& gaussians) {
    const Index dimension = gaussians.dimension();
    Mixture mixture{gaussians.means, gaussians.covariances, std::vector<double>(gaussians.count()), gaussians.diagonal};
    const Index cost = gaussians.diagonal ? dimension : dimension * dimension * dimension;
    parallel_for(blocks_by_cost(gaussians.count(), cost), [&](Range components) {
        for (Index k = components.begin; k < components.end; ++k) {
            if (!gaussians.diagonal) invert_cholesky(mixture.whiteners.view().row_block(gaussians.block(k)));
            double constant = std::log(gaussians.weights[0][k] + 1e-300);
            for (Index j = 0; j < dimension; ++j) {
                if (gaussians.diagonal) mixture.whiteners[k][j] = 1 / std::sqrt(gaussians.covariances[k][j]);
                const double pivot = mixture.whiteners[gaussians.diagonal ? k : k * dimension + j][j];
                constant += std::log(pivot * std::numbers::inv_sqrtpi / std::numbers::sqrt2);
            }
            mixture.constants[k] = constant;
        }
    });
    if (!std::ranges::all_of(mixture.constants, [](double constant) { return std::isfinite(constant); }))
        return std::nullopt;
    return mixture;
}

Blocks mixture_tasks(const Rows& rows) { return Blocks(rows.size(), 8 * width); }

MixtureSums mixture_sums(const Rows& rows, const Mixture& mixture) {
    return weighted_sums(rows, mixture.means, mixture.diagonal,
                         [&](Batch& batch, Range) { batch.find_responsibilities(mixture); });
}

MixtureSums partition_sums(const Rows& rows, const Id* labels, const Dense<double>& centres, bool diagonal) {
    return weighted_sums(rows, centres, diagonal,
                         [&](Batch& batch, Range block) { batch.assign(labels + block.begin); });
}

void mixture_posteriors(const Rows& rows, const Mixture& mixture, View<double> responsibilities,
                        double* log_densities) {
    parallel_for(mixture_tasks(rows), [&](Range task) {
        Batch batch(rows, mixture.means, mixture.diagonal);
        for (Range block : Blocks(task, width)) {
            batch.load(block);
            batch.find_responsibilities(mixture);
            for (Index r = 0; r < block.size(); ++r) {
                log_densities[block.begin + r] = batch.log_density(r);
                for (Index k = 0; k < responsibilities.columns; ++k)
                    responsibilities[block.begin + r][k] = batch.responsibility(r, k);
            }
        }
    });
}

}  // namespace lowdim
