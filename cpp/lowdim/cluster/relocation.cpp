#include "lowdim/cluster/relocation.hpp"

#include <cmath>

#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

/// Ward's formula: the rise in the sum of squares when two groups merge.
double merge_cost(double first_weight, double second_weight, double squared_distance) {
    const double total = first_weight + second_weight;
    return total > 0 ? first_weight * second_weight / total * squared_distance : 0;
}

struct Split {
    Dense<double> halves;
    double gain = 0;
};

/// A few 2-means passes on a sample of the members. An estimate is enough: the caller keeps a
/// proposal only if the exact sum of squares falls.
Split estimate_split(const Problem& problem, std::span<const Id> members, double weight, Random random) {
    if (members.size() < 2) return {};
    const Rows& rows = problem.rows;
    std::vector<Id> sample =
        spread_sample(std::ssize(members), std::clamp<Index>(std::ssize(members) / 8, 48, 512), random.next());
    for (Id& place : sample) place = members[place];

    // Start from a random member and the member farthest from it.
    Id anchors[2] = {sample[random.below(std::ssize(sample))]};
    const Points first(rows.gather({anchors, 1}));
    double farthest = 0;
    for (Index place = 0; place < std::ssize(sample); ++place) {
        const double distance = first.squared_distance(0, rows, RowAndNext::at(sample, place));
        if (distance > farthest) anchors[1] = sample[place];
        farthest = std::max(farthest, distance);
    }
    if (farthest == 0) return {};

    Points halves(rows.gather(anchors));
    double weights[2];
    for (int pass = 0; pass < 3; ++pass) {
        Dense<double> sums(2, rows.dimension());
        weights[0] = weights[1] = 0;
        for (Id row : sample) {
            const int side = halves.squared_distance(1, rows, row) < halves.squared_distance(0, rows, row);
            weights[side] += problem.weights[row];
            rows.add_difference(row, anchors[side], problem.weights[row], sums[side]);
        }
        if (weights[0] == 0 || weights[1] == 0) return {};
        for (int side : {0, 1}) {
            rows.read(anchors[side], halves.coordinates[side]);
            for (Index j = 0; j < rows.dimension(); ++j) halves.coordinates[side][j] += sums[side][j] / weights[side];
            halves.refresh(side);
        }
    }
    Split split{std::move(halves.coordinates)};
    const double separation = simd::squared_distance(split.halves[0], split.halves[1], rows.dimension());
    split.gain = merge_cost(weights[0], weights[1], separation) * weight / (weights[0] + weights[1]);
    return split;
}

struct Merge {
    Id partner = 0;
    double cost = infinity;
};

Merge cheapest_merge(const Points& centres, const std::vector<double>& weights, Index cluster) {
    Merge best;
    for (Id other = 0; other < centres.size(); ++other) {
        if (other == cluster) continue;
        const double distance =
            simd::squared_distance(centres.coordinates[cluster], centres.coordinates[other], centres.dimension());
        const double cost = merge_cost(weights[cluster], weights[other], distance);
        if (cost < best.cost) best = {other, cost};
    }
    return best;
}

}  // namespace

std::optional<Points> propose_relocation(const Problem& problem, const Partition& partition, bool gamble,
                                         Random random) {
    const Index clusters = partition.centres.size(), dimension = problem.rows.dimension();
    if (clusters < 3) return std::nullopt;
    std::vector<std::vector<Id>> members(clusters);
    std::vector<double> weights(clusters);
    for (Id row = 0; row < problem.rows.size(); ++row) {
        members[partition.labels[row]].push_back(row);
        weights[partition.labels[row]] += problem.weights[row];
    }
    std::vector<Split> splits(clusters);
    std::vector<Merge> merges(clusters);
    parallel_for(blocks_by_cost(clusters, 512 * dimension), [&](Range block) {
        for (Index cluster = block.begin; cluster < block.end; ++cluster) {
            splits[cluster] = estimate_split(problem, members[cluster], weights[cluster], random.branch(cluster));
            merges[cluster] = cheapest_merge(partition.centres, weights, cluster);
        }
    });
    std::vector<Id> by_gain = consecutive({0, clusters}), by_cost = by_gain;
    std::ranges::stable_sort(by_gain, {}, [&](Id cluster) { return -splits[cluster].gain; });
    std::ranges::stable_sort(by_cost, {}, [&](Id cluster) { return merges[cluster].cost; });

    Dense<double> centres = partition.centres.coordinates;
    std::vector<bool> used(clusters);
    // Splits a cluster at the expense of the cheapest merge that is still open, if that costs less than `limit`.
    const auto exchange = [&](Id split, Index first_choice, double limit) {
        if (used[split] || splits[split].gain == 0) return false;
        for (Id freed : std::span(by_cost).subspan(first_choice)) {
            const auto [partner, cost] = merges[freed];
            if (!(cost < limit)) return false;
            if (used[freed] || used[partner] || freed == split || partner == split) continue;
            const double pull = weights[freed] > 0 ? weights[freed] / (weights[freed] + weights[partner]) : 0;
            for (Index j = 0; j < dimension; ++j)
                centres[partner][j] += pull * (centres[freed][j] - centres[partner][j]);
            std::copy_n(splits[split].halves[0], dimension, centres[split]);
            std::copy_n(splits[split].halves[1], dimension, centres[freed]);
            used[split] = used[freed] = used[partner] = true;
            return true;
        }
        return false;
    };
    bool changed = false;
    for (Id split : by_gain) changed |= exchange(split, 0, splits[split].gain);
    if (!changed && gamble) {
        const Id split = by_gain[random.below(std::min<Index>(clusters, 3))];
        changed = exchange(split, random.below(std::min<Index>(clusters, 4)), infinity);
    }
    if (!changed) return std::nullopt;
    return Points(std::move(centres));
}

}  // namespace lowdim
