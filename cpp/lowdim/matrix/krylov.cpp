#include "lowdim/matrix/krylov.hpp"

#include <cmath>
#include <stdexcept>

#include "lowdim/matrix/orthonormalize.hpp"
#include "lowdim/matrix/products.hpp"
#include "lowdim/runtime/job.hpp"

namespace lowdim {
namespace {

Index capacity_for(Index count, Index block) { return round_up(std::max(3 * count, count + 10 * block), block); }

/// Rounding in the projected matrix is relative to its largest value. Values below this share of it
/// are left to a further search, which has the larger ones projected out.
constexpr double resolvable_share = 1e-6;

class Lanczos {
public:
    /// Searches the complement of the orthonormal columns of `locked`.
    Lanczos(const SymmetricOperator& matrix, View<const double> locked, Index count, KrylovOptions& options,
            Random& random)
        : matrix_(matrix),
          options_(options),
          random_(random),
          count_(count),
          block_(options.block),
          capacity_(capacity_for(count, block_)),
          locked_(locked.columns),
          basis_(matrix.order, locked_ + capacity_),
          projected_(capacity_, capacity_) {
        copy(locked, basis_.view());
    }

    /// Returns the leading pairs that are resolvable: at least one, at most `count`.
    KrylovResult run() {
        Dense<double> next = random_block(matrix_.order, block_, random_);
        double unchecked_work = 0, done = 0;
        const double initial_budget = options_.budget;
        for (;;) {
            orthonormalize(next, columns({0, locked_ + size_}), random_);
            next = extend(next);
            const double order = static_cast<double>(matrix_.order), size = static_cast<double>(size_);
            const double work = static_cast<double>(block_) * (matrix_.cost + 16 * order * size);
            const double check_work = 40 * size * size * size;
            options_.budget -= work;
            unchecked_work += work;
            const bool full = size_ == capacity_, spent = options_.budget < 0;
            if (size_ < count_ || !(full || spent || unchecked_work > 2 * check_work)) continue;

            unchecked_work = 0;
            options_.budget -= check_work;
            const Range used{0, size_};
            Spectrum ritz =
                largest_eigenpairs(Dense<double>(projected_.view().row_block(used).column_block(used)), size_);
            Index wanted = 1;
            while (wanted < count_ && ritz.values[wanted] >= resolvable_share * ritz.values[0]) ++wanted;
            if (ritz.values[0] <= options_.noise * options_.noise) wanted = count_;
            // Residuals do not fall steadily, so the pace is judged by the best so far, and not too early.
            done = std::max(done, progress(ritz, wanted, next));
            const double used_budget = initial_budget - options_.budget;
            const bool behind = used_budget > std::max(options_.patience, std::max(done, 0.3) * initial_budget);
            report_progress("Krylov iteration", done);
            if (done == 1 || spent || behind) {
                ritz.truncate(done == 1 ? wanted : count_);
                ritz.vectors = product(active(), ritz.vectors);
                return {std::move(ritz), done == 1};
            }
            if (full) restart(ritz);
        }
    }

private:
    View<double> columns(Range range) { return basis_.view().column_block(range); }
    View<double> active() { return columns({locked_, locked_ + size_}); }

    /// Appends a block V and its rows of basis' A basis. Returns the part of A V outside the basis.
    Dense<double> extend(const Dense<double>& block) {
        copy(block.view(), columns({locked_ + size_, locked_ + size_ + block_}));
        size_ += block_;
        Dense<double> image = matrix_.apply(block);
        const Dense<double> coefficients = project_out(columns({0, locked_ + size_}), image);
        for (Index c = 0; c < block_; ++c) {
            for (Index j = 0; j < size_; ++j) projected_[size_ - block_ + c][j] = coefficients[locked_ + j][c];
        }
        return image;
    }

    /// The share of its digits that the worst residual has gained: 1 once all have converged.
    ///
    /// Only the last block's image leaves the basis, so the residual of the Ritz vector with
    /// coefficients y is `outside` times the last block of y.
    double progress(const Spectrum& ritz, Index wanted, const Dense<double>& outside) const {
        const Dense<double> gram = cross_product(outside, outside);
        double done = 1;
        for (Index pair = 0; pair < wanted; ++pair) {
            double squared = 0;
            for (Index a = 0; a < block_; ++a) {
                for (Index b = 0; b < block_; ++b) {
                    squared +=
                        ritz.vectors[size_ - block_ + a][pair] * gram[a][b] * ritz.vectors[size_ - block_ + b][pair];
                }
            }
            const double value = std::max(ritz.values[pair], options_.noise * options_.noise);
            const double allowed = options_.tolerance * value + options_.noise * std::sqrt(value);
            if (squared <= allowed * allowed) continue;
            const double share = 1 - std::log(std::sqrt(squared) / allowed) / -std::log(options_.tolerance);
            done = std::min(done, share > 0 ? std::min(share, 0.999) : 0);
        }
        return done;
    }

    /// Shrinks the basis to the leading Ritz vectors, on which the operator is diagonal.
    void restart(Spectrum& ritz) {
        const Index kept = round_up(count_ + (capacity_ - count_) / 3, block_);
        ritz.truncate(kept);
        copy(product(active(), ritz.vectors).view(), active());
        projected_ = Dense<double>(capacity_, capacity_);
        for (Index j = 0; j < kept; ++j) projected_[j][j] = ritz.values[j];
        size_ = kept;
    }

    const SymmetricOperator& matrix_;
    KrylovOptions& options_;
    Random& random_;
    const Index count_, block_, capacity_, locked_;
    Index size_ = 0;
    Dense<double> basis_;      ///< The locked columns, then the active ones.
    Dense<double> projected_;  ///< The lower triangle of active' A active.
};

/// A block finds at most as many copies of a repeated value as it has columns. Returns whether that
/// many were found ahead of a smaller value, which further copies would displace.
bool may_miss_copies(const std::vector<double>& values, Index block) {
    constexpr double equal = 1 - 1e-7;
    for (Index first = 0; first + block < std::ssize(values); ++first) {
        if (values[first + block - 1] >= equal * values[first] && values.back() < equal * values[first]) return true;
    }
    return false;
}

}  // namespace

Index krylov_footprint(Index count, Index block) { return count + capacity_for(count, block) + block; }

KrylovResult krylov_eigenpairs(const SymmetricOperator& matrix, Index count, KrylovOptions options) {
    Random random(0);
    Spectrum found{{}, Dense<double>(matrix.order, count)};
    for (Index locked = 0; locked < count; locked = std::ssize(found.values)) {
        const auto [part, converged] =
            Lanczos(matrix, found.vectors.view().column_block({0, locked}), count - locked, options, random).run();
        if (converged && may_miss_copies(part.values, options.block)) {
            options.block *= 2;
            if (krylov_footprint(count, options.block) > matrix.order) return {};
            continue;
        }
        copy(part.vectors.view(), found.vectors.view().column_block({locked, count}));
        found.values.insert(found.values.end(), part.values.begin(), part.values.end());
        if (!converged) return {std::move(found), false};
    }
    return {std::move(found), true};
}

Spectrum eigenpairs_in_few_passes(Index order, Index count, const decltype(SymmetricOperator::apply)& apply) {
    // Beside such a product all else is free, so the blocks are wide.
    constexpr double cost = 1e15;
    const KrylovOptions options{.tolerance = 1e-11, .noise = 1e-12, .block = 32, .budget = cost * 32 * 500};
    if (count < 1 || krylov_footprint(count, options.block) > order)
        throw std::invalid_argument("There are too few columns for that many components.");
    KrylovResult result = krylov_eigenpairs({order, cost, apply}, count, options);
    if (!result.converged)
        throw std::invalid_argument("The Krylov iteration did not converge in 500 passes. Use svd_solver='direct'.");
    return std::move(result.spectrum);
}

}  // namespace lowdim
