#include "lowdim/cluster/hartigan.hpp"

#include <cmath>

#include "lowdim/cluster/moving_centres.hpp"
#include "lowdim/distance/nearest.hpp"
#include "lowdim/runtime/parallel.hpp"

// For a row of weight v at squared distance e from the centre of a cluster of weight M, leaving
// saves v e M / (M - v) and joining costs v e M / (M + v). The common factor v is left out.
//
// Moves must happen in row order, but most rows do not move. Bounds show that for most of them
// without a distance, and only the rest are replayed exactly.

namespace lowdim {
namespace {

/// A block of rows should be short enough for its bounds to stay fresh, and long enough to repay packing the centres.
/// In bounds, or in rows. Benchmark: hartigan.
constexpr Index fresh_bounds = 1 << 17, most_bounds = 1 << 24, fewest_block_rows = 96, repaying_rows = 512;
constexpr int most_quick_sweeps = 50;

class Transfers {
public:
    Transfers(const Problem& problem, Partition& partition, std::vector<Id> runners_up, bool prune, bool bytes)
        : problem_(problem),
          rows_(problem.rows),
          size_(rows_.size()),
          clusters_(partition.centres.size()),
          prune_(prune),
          bytes_(bytes),
          centres_(partition.centres),
          owners_(partition.labels),
          runners_up_(std::move(runners_up)),
          moving_(rows_, centres_),
          owner_upper_(size_),
          runner_up_lower_(size_),
          sizes_(clusters_),
          masses_(clusters_),
          masses_float_(round_up(clusters_, simd::lanes<float>), 1.0f),
          changed_at_(clusters_, -size_),
          live_until_(clusters_, size_) {
        recompute_means();
    }

    /// Offers each row to every cluster. Returns true once n steps in a row have moved nothing.
    bool optimal_stage() {
        const Index fresh =
            std::clamp(fresh_bounds / clusters_, fewest_block_rows, std::max(size_ / 8, fewest_block_rows));
        const Index repaying =
            rows_.sparse() ? 16 * rows_.dimension() / rows_.row_cost() : std::min(size_ / 8, repaying_rows);
        const Index height = std::max(fresh, std::min(repaying, most_bounds / clusters_));
        Dense<float> lower(std::min(height, size_), clusters_, Unset{});
        for (Range block : Blocks(size_, height)) {
            moving_.take_snapshot();
            if (prune_) screen(block, lower);
            for (Index row = block.begin; row < block.end; ++row) {
                if (row % 64 == 0) checkpoint();
                ++step_, ++optimal_step_, ++steps_without_move_;
                if (sizes_[owners_[row]] > 1) optimal_step(row, prune_ ? lower[row - block.begin] : nullptr);
                else forget(row);
                if (steps_without_move_ == size_) return true;
            }
        }
        return false;
    }

    /// Swaps rows between owner and runner-up. Returns true once n steps in a row have moved nothing,
    /// or false at the limit of sweeps.
    bool quick_stage() {
        Index last_move = step_;
        for (int sweep = 0; sweep < most_quick_sweeps; ++sweep) {
            moving_.take_snapshot();
            for (Index row = 0; row < size_; ++row) {
                if (row % 1024 == 0) checkpoint();
                ++step_;
                const Id owner = owners_[row], runner_up = runners_up_[row];
                if (!(prune_ && certainly_stays(row)) && sizes_[owner] > 1 &&
                    step_ - std::max(changed_at_[owner], changed_at_[runner_up]) < size_ && quick_step(row)) {
                    live_until_[owner] = live_until_[runner_up] = optimal_step_ + size_ + 1;
                    last_move = step_;
                }
                if (step_ - last_move == size_) return true;
            }
        }
        recompute_means();
        std::ranges::fill(live_until_, optimal_step_ + size_ + 1);
        return false;
    }

    /// What the moves since the last call have gained.
    double take_gain() { return std::exchange(gain_, 0); }

    void recompute_means() {
        const ClusterSums sums(problem_, owners_, clusters_);
        moving_.reset(sums);
        for (Index cluster = 0; cluster < clusters_; ++cluster) {
            sizes_[cluster] = sums.size(cluster);
            masses_float_[cluster] = static_cast<float>(masses_[cluster] = sums.weights()[cluster]);
        }
    }

private:
    double distance(Index row, Index cluster) const { return moving_.squared_distance(cluster, row); }
    double leaving(Index row, Index cluster) const {
        return masses_[cluster] / (masses_[cluster] - problem_.weights[row]);
    }
    double joining(Index row, Index cluster) const {
        return masses_[cluster] / (masses_[cluster] + problem_.weights[row]);
    }
    bool live(Index cluster) const { return optimal_step_ < live_until_[cluster]; }

    /// Bounds a block's distances to the centres as they now stand, in parallel. `lower` gets lower
    /// bounds for the other clusters, and in the runner-up's place its negated upper bound.
    void screen(Range block, Dense<float>& lower) {
        const Screen screen(rows_, centres_, nullptr, bytes_);
        const std::vector<Id> rows = consecutive(block);
        parallel_for(Blocks(block.size(), screening_blocks(rows_, clusters_)[0].size() / 4), [&](Range task) {
            BoundsTile tile(screen);
            for (Range part : Blocks(task, tile.height())) {
                tile.fill(std::span(rows).subspan(part.begin, part.size()));
                for (Index r = 0; r < part.size(); ++r) {
                    float* bounds = lower[part.begin + r];
                    for (Index first = 0; first < clusters_; first += simd::lanes<float>) {
                        const simd::Floats squared = simd::max(simd::load(tile.bounds(r) + first), simd::Floats{});
                        simd::store(bounds + first, simd::sqrt(squared) * (1 - 1e-6f));
                    }
                    const Id row = rows[part.begin + r], owner = owners_[row], runner_up = runners_up_[row];
                    owner_upper_[row] = std::sqrt(tile.upper(r, owner)) * (1 + 1e-6) - moving_.behind(owner);
                    runner_up_lower_[row] = bounds[runner_up] + moving_.behind(runner_up);
                    bounds[owner] = float_infinity;
                    bounds[runner_up] = -std::sqrt(tile.upper(r, runner_up));
                }
            }
        });
    }

    /// Calls `visit(cluster)`, in order, for those that might be cheaper to join than `cost` then is.
    template <class Visit>
    void for_each_rival(Index row, const float* lower, const double& cost, Visit&& visit) const {
        const float weight = static_cast<float>(problem_.weights[row]);
        for (Index first = 0; first < clusters_; first += simd::lanes<float>) {
            unsigned rivals = ~0u >> (32 - std::min<Index>(simd::lanes<float>, clusters_ - first));
            if (lower) {
                const simd::Floats mass = simd::load(&masses_float_[first]);
                const simd::Floats gap =
                    simd::max(simd::load(lower + first) - simd::load(moving_.displacements() + first), simd::Floats{});
                rivals &=
                    ~simd::bits(gap * gap * mass > (static_cast<float>(cost * (1 + 1e-5)) + 1e-30f) * (mass + weight));
            }
            simd::for_each_bit(rivals, [&](int lane) { visit(static_cast<Id>(first + lane)); });
        }
    }

    void optimal_step(Index row, float* lower) {
        const Id owner = owners_[row], runner_up = runners_up_[row];
        if (lower) {
            const double upper = moving_.displacements()[runner_up] - std::exchange(lower[runner_up], float_infinity);
            bool challenged = false;
            for_each_rival(row, lower, upper * upper * joining(row, runner_up), [&](Id) { challenged = true; });
            if (!challenged && certainly_stays(row)) return;
        }
        Id target = runner_up;
        double target_distance = distance(row, target), cost = target_distance * joining(row, target);
        for_each_rival(row, lower, cost, [&](Id cluster) {
            if (cluster == owner || cluster == runner_up || !(live(owner) || live(cluster))) return;
            const double squared = distance(row, cluster);
            if (squared < cost / joining(row, cluster)) {
                target = cluster;
                target_distance = squared;
                cost = squared * joining(row, cluster);
            }
        });
        runners_up_[row] = target;
        runner_up_lower_[row] = std::sqrt(target_distance) * (1 - 1e-9) + moving_.behind(target);
        if (lower && certainly_stays(row)) return;
        if (decide(row, target_distance)) live_until_[owner] = live_until_[target] = optimal_step_ + size_;
    }

    bool quick_step(Index row) { return decide(row, distance(row, runners_up_[row])); }

    bool certainly_stays(Index row) const {
        const Id owner = owners_[row], runner_up = runners_up_[row];
        const double upper = owner_upper_[row] + moving_.ahead(owner);
        const double lower = std::max(runner_up_lower_[row] - moving_.ahead(runner_up), 0.0);
        const double weight = problem_.weights[row], from = masses_[owner], to = masses_[runner_up];
        return lower * lower * to * (from - weight) > upper * upper * from * (to + weight);
    }

    /// Moves the row to its runner-up if that lowers the sum of squares by more than rounding.
    bool decide(Index row, double runner_up_distance) {
        const Id owner = owners_[row], runner_up = runners_up_[row];
        const double owner_distance = distance(row, owner);
        const double saving = owner_distance * leaving(row, owner), cost = runner_up_distance * joining(row, runner_up);
        const auto centre_rounding = [&] {
            return 1e-14 * std::sqrt(moving_.squared_norm(owner) + moving_.squared_norm(runner_up));
        };
        if (cost < saving * (1 - 1e-12) && std::isfinite(saving) &&
            std::sqrt(cost) + centre_rounding() < std::sqrt(saving)) {
            gain_ += problem_.weights[row] * (saving - cost);
            move(row, owner, runner_up);
            return true;
        }
        owner_upper_[row] = std::sqrt(owner_distance) * (1 + 1e-9) - moving_.behind(owner);
        runner_up_lower_[row] = std::sqrt(runner_up_distance) * (1 - 1e-9) + moving_.behind(runner_up);
        return false;
    }

    void move(Index row, Id from, Id to) {
        for (const auto& [cluster, sign] : {std::pair{from, -1}, std::pair{to, 1}}) {
            const double weight = sign * problem_.weights[row];
            sizes_[cluster] += sign;
            masses_float_[cluster] = static_cast<float>(masses_[cluster] += weight);
            moving_.pull(cluster, row, weight / masses_[cluster]);
            changed_at_[cluster] = step_;
        }
        owners_[row] = to;
        runners_up_[row] = from;
        steps_without_move_ = 0;
        forget(row);
    }

    void forget(Index row) { owner_upper_[row] = infinity; }

    const Problem& problem_;
    const Rows& rows_;
    const Index size_, clusters_;
    const bool prune_, bytes_;
    Points& centres_;
    std::vector<Id>& owners_;
    std::vector<Id> runners_up_;

    MovingCentres moving_;
    /// Bounds on the two distances, less and plus the centres' `behind` when they were taken.
    std::vector<double> owner_upper_, runner_up_lower_;

    std::vector<Index> sizes_;
    std::vector<double> masses_;
    std::vector<float> masses_float_;

    double gain_ = 0;
    Index step_ = 0;           ///< Counts the steps of both stages.
    Index optimal_step_ = -1;  ///< Counts those of the optimal stage, from 0.
    Index steps_without_move_ = 0;
    std::vector<Index> changed_at_;  ///< In steps.
    std::vector<Index> live_until_;  ///< In optimal steps. Two clusters that are not live need no test.
};

/// Gives each row to its nearest centre, and returns the runners-up.
std::vector<Id> first_assignment(const Problem& problem, Partition& partition) {
    auto [first, second] = two_nearest_points(problem.rows, partition.centres);
    partition.labels = first;
    for (Id row : repair_empty_clusters(problem, partition)) second[row] = first[row];
    return std::move(second);
}

}  // namespace

Partition hartigan_wong(const Problem& problem, Points centres, const HartiganOptions& options) {
    const Index clusters = centres.size();
    Partition partition{std::move(centres), std::vector<Id>(problem.rows.size()), 1, true};
    if (clusters == 1) {
        repair_empty_clusters(problem, partition);
        return partition;
    }
    std::vector<Id> runners_up = first_assignment(problem, partition);
    // A cluster stays empty only when every row already lies on its centre.
    std::vector<bool> occupied(clusters);
    for (Id label : partition.labels) occupied[label] = true;
    if (std::find(occupied.begin(), occupied.end(), false) != occupied.end()) return partition;

    Transfers transfers(problem, partition, std::move(runners_up), options.prune,
                        options.least_gain > 0 && bytes_find_nearest(problem.rows, partition.centres));
    for (;; ++partition.iterations) {
        report_progress("Hartigan-Wong passes", partition.iterations, options.max_iterations);
        // With two clusters, the quick stage already tries every possible move.
        partition.converged = transfers.optimal_stage() || (transfers.quick_stage() && clusters == 2);
        if (partition.converged || partition.iterations >= options.max_iterations) break;
        if (transfers.take_gain() < options.least_gain) break;
    }
    transfers.recompute_means();
    return partition;
}

}  // namespace lowdim
