#include "lowdim/cluster/partition.hpp"

#include <cmath>

#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

void normalize(double* vector, Index size) {
    const double length = std::sqrt(simd::squared_norm(vector, size));
    for (Index j = 0; length > 0 && j < size; ++j) vector[j] /= length;
}

/// The multiply-adds that repay sharing the clusters among the threads. Benchmark: kmeans-starts.
constexpr Index least_shared_cost = 1 << 15;

/// Each cluster still sees its rows in order.
Blocks cluster_shares(Index clusters, Index cost) {
    return cost > least_shared_cost ? blocks_per_thread(clusters) : Blocks(clusters, clusters);
}

}  // namespace

ClusterSums::ClusterSums(const Problem& problem, std::span<const Id> labels, Index clusters)
    : problem_(&problem),
      anchors_(clusters, -1),
      sizes_(clusters),
      weights_(clusters),
      sums_(clusters, problem.rows.dimension()) {
    const Rows& rows = problem.rows;
    for (Id row = 0; row < rows.size(); ++row) {
        if (sizes_[labels[row]]++ == 0) anchors_[labels[row]] = row;
        weights_[labels[row]] += problem.weights[row];
    }
    // A segment must hold many more cells than the sums that it hands back.
    const Index segment_cells = std::max<Index>(1 << 17, 24 * clusters * rows.dimension());
    nested_reduce(
        Blocks(rows.size(), segment_cells / rows.row_cost()),
        [&](Range segment) {
            Dense<double> part(clusters, rows.dimension());
            parallel_for(cluster_shares(clusters, segment.size() * rows.row_cost()), [&](Range own) {
                for (Index row = segment.begin; row < segment.end; ++row) {
                    if (row % 1024 == 0) checkpoint();
                    const Id cluster = labels[row];
                    if (own.contains(cluster))
                        rows.add_difference(RowAndNext::in(segment, row), anchors_[cluster], problem.weights[row],
                                            part[cluster]);
                }
            });
            return part;
        },
        [&](const Dense<double>& part) { sums_ += part; });
}

void ClusterSums::apply(std::span<const Move> moves) {
    is_running_ |= !moves.empty();
    for (const Move& move : moves) {
        if (anchors_[move.to] < 0) anchors_[move.to] = move.row;
        --sizes_[move.from];
        ++sizes_[move.to];
        weights_[move.from] -= problem_->weights[move.row];
        weights_[move.to] += problem_->weights[move.row];
    }
    const Rows& rows = problem_->rows;
    const Index count = std::ssize(moves);
    parallel_for(cluster_shares(sums_.rows(), count * (rows.row_cost() + 32)), [&](Range own) {
        for (Index place = 0; place < count; ++place) {
            if (place % 1024 == 0) checkpoint();
            const Move& coming = moves[std::min(place + 4, count - 1)];
            if (own.contains(coming.from) || own.contains(coming.to)) rows.prefetch(coming.row);
            const auto [row, from, to] = moves[place];
            const double weight = problem_->weights[row];
            if (own.contains(from)) rows.add_difference(row, anchors_[from], -weight, sums_[from]);
            if (own.contains(to)) rows.add_difference(row, anchors_[to], weight, sums_[to]);
        }
    });
}

void ClusterSums::write_means(Points& centres) const {
    parallel_for(blocks_by_cost(centres.size(), 2 * centres.dimension()), [&](Range block) {
        for (Index cluster = block.begin; cluster < block.end; ++cluster) {
            if (sizes_[cluster] == 0 || !(weights_[cluster] > 0)) continue;
            double* centre = centres.coordinates[cluster];
            problem_->rows.read(anchors_[cluster], centre);
            for (Index j = 0; j < centres.dimension(); ++j) centre[j] += sums_[cluster][j] / weights_[cluster];
            if (problem_->spherical && simd::squared_norm(sums_[cluster], centres.dimension()) > 0) {
                normalize(centre, centres.dimension());
                // Rows that cancel have no mean direction, and any unit centre serves them equally.
                if (simd::squared_norm(centre, centres.dimension()) == 0)
                    problem_->rows.read(anchors_[cluster], centre);
            }
            centres.refresh(cluster);
        }
    });
}

std::vector<double> own_distances(const Problem& problem, const Partition& partition) {
    std::vector<double> distances(problem.rows.size());
    parallel_for(blocks_by_cost(problem.rows.size(), problem.rows.row_cost() + 16), [&](Range block) {
        for (Index row = block.begin; row < block.end; ++row) {
            distances[row] =
                partition.centres.squared_distance(partition.labels[row], problem.rows, RowAndNext::in(block, row));
        }
    });
    return distances;
}

std::vector<double> within_sums(const Problem& problem, const Partition& partition) {
    const std::vector<double> distances = own_distances(problem, partition);
    std::vector<double> sums(partition.centres.size());
    for (Index row = 0; row < problem.rows.size(); ++row)
        sums[partition.labels[row]] += problem.weights[row] * distances[row];
    return sums;
}

double sum_of_squares(const Problem& problem, const Partition& partition) {
    const std::vector<double> sums = within_sums(problem, partition);
    return std::accumulate(sums.begin(), sums.end(), 0.0);
}

std::vector<Id> repair_empty_clusters(const Problem& problem, Partition& partition) {
    const Index clusters = partition.centres.size();
    std::vector<Id> moved;
    for (;;) {
        const ClusterSums sums(problem, partition.labels, clusters);
        const std::vector<double> distances =
            sums.any_empty() ? own_distances(problem, partition) : std::vector<double>{};
        sums.write_means(partition.centres);
        if (!sums.any_empty()) return moved;

        // A cluster gives up one row a round: its next farthest could be a copy of that one.
        // A row that lies on the mean gains nothing by leaving.
        const std::vector<double> from_means = own_distances(problem, partition);
        std::vector<Id> farthest(clusters, -1);
        for (Id row = 0; row < problem.rows.size(); ++row) {
            const Id cluster = partition.labels[row];
            if (sums.size(cluster) > 1 && from_means[row] > 0 &&
                (farthest[cluster] < 0 || distances[row] > distances[farthest[cluster]])) {
                farthest[cluster] = row;
            }
        }
        std::erase(farthest, -1);
        if (farthest.empty()) return moved;
        std::ranges::sort(farthest, {}, [&](Id row) { return std::pair{-distances[row], row}; });
        auto next = farthest.begin();
        for (Id cluster = 0; cluster < clusters && next != farthest.end(); ++cluster) {
            if (sums.size(cluster) > 0) continue;
            partition.labels[*next] = cluster;
            moved.push_back(*next++);
        }
    }
}

}  // namespace lowdim
