#include "lowdim/embed/affinities.hpp"

#include <cmath>
#include <numeric>

#include "lowdim/kernels/buckets.hpp"
#include "lowdim/kernels/simd_math.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

/// The weights exp(-beta * gap) of one row, where the gaps are scaled to be at most 1.
class Decay {
public:
    explicit Decay(Index width) : gaps_(round_up(width, simd::lanes<double>)), weights_(gaps_.size()) {}

    /// Takes (d / farthest)^power less its value at a `rank` from 1 as the gaps. Returns how many there are.
    Index load(const double* distances, Index width, int power, double rank) {
        const Index count =
            std::find_if(distances, distances + width, [](double d) { return std::isinf(d); }) - distances;
        unit = count > 0 && distances[count - 1] > 0 ? distances[count - 1] : 1;
        const auto raised = [&](Index j) {
            return power == 2 ? std::pow(distances[j] / unit, 2) : distances[j] / unit;
        };
        std::ranges::fill(gaps_, 1e100);
        const auto ranked = [&](double whole) {
            return whole < 1 || count == 0
                       ? 0
                       : raised(static_cast<Index>(std::min(whole, static_cast<double>(count))) - 1);
        };
        base = std::lerp(ranked(std::floor(rank)), ranked(std::ceil(rank)), rank - std::floor(rank));
        for (Index j = 0; j < count; ++j) gaps_[j] = std::max(raised(j) - base, 0.0);
        mean_gap =
            std::accumulate(gaps_.begin(), gaps_.begin() + count, 0.0) / static_cast<double>(std::max<Index>(count, 1));
        return count;
    }

    void evaluate(double beta) {
        simd::Doubles zeroth{}, first{}, second{};
        for (Index j = 0; j < std::ssize(gaps_); j += simd::lanes<double>) {
            const simd::Doubles scaled = simd::load(&gaps_[j]) * beta, weight = simd::exp(-scaled);
            simd::store(&weights_[j], weight);
            zeroth += weight;
            first += weight * scaled;
            second += weight * scaled * scaled;
        }
        total = simd::sum(zeroth);
        mean = simd::sum(first) / total;
        variance = simd::sum(second) / total - mean * mean;
    }

    /// Finds the beta at which a falling function is zero. `excess()` gives its value and its slope in
    /// ln(beta). Newton's steps are kept inside a bracket. With ties, beta may run to its limit.
    template <class Excess>
    double solve(Excess&& excess) {
        double low = -40, high = 80, log_beta = mean_gap > 0 ? std::min(std::log(3 / mean_gap), high) : 0;
        for (int step = 0; step < 64 && high - low > 1e-9; ++step) {
            evaluate(std::exp(log_beta));
            const auto [value, slope] = excess();
            if (std::abs(value) < 1e-7) break;
            (value > 0 ? low : high) = log_beta;
            const double newton = log_beta + std::clamp(-value / slope, -3.0, 3.0);
            log_beta = newton > low && newton < high ? newton : (low + high) / 2;
        }
        return std::exp(log_beta);
    }

    void write(float* out, Index count, double divisor) const {
        for (Index j = 0; j < count; ++j) out[j] = static_cast<float>(weights_[j] / divisor);
    }

    double unit = 1, base = 0, mean_gap = 0;
    double total = 0, mean = 0, variance = 0;  ///< Of the weights, and of beta * gap under them.

private:
    Buffer<double> gaps_, weights_;
};

template <class Calibrate>
Dense<float> calibrate_rows(View<const double> distances, int power, double rank, Calibrate&& calibrate) {
    Dense<float> weights(distances.rows, distances.columns);
    parallel_for(blocks_by_cost(distances.rows, 32 * distances.columns), [&](Range block) {
        Decay decay(distances.columns);
        for (Index row = block.begin; row < block.end; ++row) {
            const Index count = decay.load(distances[row], distances.columns, power, rank);
            if (count > 0) decay.write(weights[row], count, calibrate(decay, static_cast<double>(count)));
        }
    });
    return weights;
}

struct Edge {
    Id target;
    float weight;
};

}  // namespace

Dense<float> perplexity_weights(View<const double> distances, double perplexity) {
    return calibrate_rows(distances, 2, 1, [&](Decay& decay, double count) {
        const double entropy = std::log(std::min(perplexity, count));
        decay.solve([&] { return std::pair{std::log(decay.total) + decay.mean - entropy, -decay.variance}; });
        return decay.total;
    });
}

Dense<float> membership_weights(View<const double> distances, double connectivity) {
    return calibrate_rows(distances, 1, connectivity, [&](Decay& decay, double count) {
        const double goal = std::log(std::log2(count + 1));
        const double beta = decay.solve([&] { return std::pair{std::log(decay.total) - goal, -decay.mean}; });
        // As in umap-learn, sigma is at least a thousandth of the mean distance.
        const double least_sigma = 1e-3 * (decay.mean_gap + decay.base) * count / (count + 1);
        if (beta * least_sigma > 1) decay.evaluate(1 / least_sigma);
        return 1.0;
    });
}

Edges symmetrize(View<const Id> neighbors, View<const float> weights, Union rule) {
    const Index size = neighbors.rows, width = neighbors.columns;
    const Buckets<Edge> incoming(size, [&](auto&& visit) {
        for (Id row = 0; row < size; ++row) {
            if (row % 4096 == 0) checkpoint();
            for (Index j = 0; j < width; ++j) {
                if (weights[row][j] > 0) visit(neighbors[row][j], Edge{row, weights[row][j]});
            }
        }
    });

    const float share = 0.5f / static_cast<float>(size);
    Edges edges{{0}, {}, {}};
    edges.targets.reserve(2 * incoming.all().size());
    edges.weights.reserve(2 * incoming.all().size());
    parallel_reduce(
        blocks_by_cost(size, 16 * width),
        [&](Range block) {
            Edges part;
            std::vector<Edge> outgoing;
            for (Index row = block.begin; row < block.end; ++row) {
                outgoing.clear();
                for (Index j = 0; j < width; ++j) {
                    if (weights[row][j] > 0) outgoing.push_back({neighbors[row][j], weights[row][j]});
                }
                std::ranges::sort(outgoing, {}, &Edge::target);
                const std::span<const Edge> reverse = incoming[row];
                for (Index p = 0, q = 0; p < std::ssize(outgoing) || q < std::ssize(reverse);) {
                    const Index i = p < std::ssize(outgoing) ? outgoing[p].target : size,
                                j = q < std::ssize(reverse) ? reverse[q].target : size;
                    const float a = i <= j ? outgoing[p++].weight : 0, b = j <= i ? reverse[q++].weight : 0;
                    part.targets.push_back(static_cast<Id>(std::min(i, j)));
                    part.weights.push_back(rule == Union::mean ? (a + b) * share : a + b - a * b);
                }
                part.offsets.push_back(std::ssize(part.targets));
            }
            return part;
        },
        [&](const Edges& part) { edges.append(part); });
    return edges;
}

}  // namespace lowdim
