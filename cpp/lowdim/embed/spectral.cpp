#include "lowdim/embed/spectral.hpp"

#include <cmath>
#include <numeric>

#include "lowdim/embed/coarsen.hpp"
#include "lowdim/matrix/factorize.hpp"
#include "lowdim/matrix/orthonormalize.hpp"
#include "lowdim/matrix/products.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

/// A start need not be exact, least of all a large one. Benchmark: umap.
constexpr int rounds = 12, smoothing_steps = 3;
constexpr Index large_graph = 20'000;

/// N = D^-1/2 W D^-1/2, whose eigenvalues lie between -1 and 1.
class NormalizedGraph {
public:
    explicit NormalizedGraph(const Storage& graph) : graph_(graph), roots_(graph.rows), weights_(graph.stored_cells()) {
        graph.visit([&](const auto* values) {
            for (Index row = 0; row < graph.rows; ++row) {
                roots_[row] =
                    std::sqrt(std::accumulate(values + graph.offsets[row], values + graph.offsets[row + 1], 1e-300));
            }
            for (Index row = 0; row < graph.rows; ++row) {
                for (Index cell = graph.offsets[row]; cell < graph.offsets[row + 1]; ++cell) {
                    weights_[cell] = static_cast<float>(values[cell] / (roots_[row] * roots_[graph.indices[cell]]));
                }
            }
        });
        graph_.values = weights_.data();
        graph_.precision = Precision::float32;
    }

    const std::vector<double>& roots() const { return roots_; }

    /// out = stretch * N block + shift * block - out.
    void step(const Dense<float>& block, float stretch, float shift, Dense<float>& out) const {
        parallel_for(blocks_by_cost(graph_.rows, 4 * graph_.stored_cells() / graph_.rows), [&](Range rows) {
            for (Index row = rows.begin; row < rows.end; ++row) {
                for (Index c = 0; c < block.columns(); ++c) out[row][c] = shift * block[row][c] - out[row][c];
                add_sparse_product(graph_, row, [=](Id) { return stretch; }, Right<float>::of(block), out[row]);
            }
        });
    }

private:
    Storage graph_;
    std::vector<double> roots_;
    std::vector<float> weights_;
};

/// The Chebyshev polynomial in N that stays within 1 on [-1, cut] and grows fastest above it.
Dense<double> filtered(const NormalizedGraph& graph, const Dense<double>& block, double cut) {
    const float stretch = static_cast<float>(2 / (cut + 1)), shift = static_cast<float>((1 - cut) / (cut + 1));
    // The degree is held to a growth of e^8, which float32 can carry.
    const int degree = static_cast<int>(std::clamp(8 / std::acosh(stretch + shift + 1e-6), 2.0, 30.0));
    Dense<float> previous(block.view()), current(block.rows(), block.columns());
    graph.step(previous, stretch, shift, current);
    for (int order = 1; order < degree; ++order) {
        graph.step(current, 2 * stretch, 2 * shift, previous);
        std::swap(previous, current);
    }
    return Dense<double>(current.view());
}

/// Each vertex moves to the weighted mean of its neighbours, a few times.
Dense<double> smoothed(const Storage& graph, Dense<double> layout) {
    // Without padding, more of the points stay in cache.
    const Index count = layout.columns();
    std::vector<float> current(graph.rows * count), next = current;
    copy(layout.view(), View<float>{current.data(), graph.rows, count, count});
    for (int step = 0; step < smoothing_steps; ++step, std::swap(current, next)) {
        parallel_for(blocks_by_cost(graph.rows, 4 * count * graph.stored_cells() / graph.rows), [&](Range rows) {
            graph.visit([&](const auto* weights) {
                for (Index cell = rows.begin * count; cell < rows.end * count; ++cell) {
                    const Range edges = graph.cells(cell / count);
                    double sum = 0, degree = 1e-300;
                    for (Index edge = edges.begin, axis = cell % count; edge < edges.end; ++edge)
                        sum += weights[edge] * current[graph.indices[edge] * count + axis], degree += weights[edge];
                    next[cell] = static_cast<float>(sum / degree);
                }
            });
        });
    }
    copy(View<const float>{current.data(), graph.rows, count, count}, layout.view());
    return layout;
}

// Chebyshev-filtered subspace iteration (Zhou and Saad, 2007). The wanted eigenvalues crowd against 1,
// so many products are needed, and unlike Lanczos this keeps no growing basis between them.
Dense<double> iterated_layout(const Storage& weights, Index count) {
    const NormalizedGraph graph(weights);
    const Index size = weights.rows, width = std::min(round_up(count + 4, 8), size - 1);
    Dense<double> trivial(size, 1);
    const double length = std::sqrt(simd::squared_norm(graph.roots().data(), size));
    for (Index row = 0; row < size; ++row) trivial[row][0] = graph.roots()[row] / length;

    Random random(0);
    Dense<double> block = random_block(size, width, random);
    double cut = size > 1000 ? 0.97 : 0.5, previous_gap = 0;
    for (int round = 0; round < rounds; ++round) {
        report_progress("Spectral start", round, rounds);
        block = filtered(graph, block, cut);
        project_out(trivial, block);
        orthonormalize(block, trivial, random);
        Dense<float> image(size, width);
        graph.step(Dense<float>(block.view()), 1, 0, image);
        const Spectrum ritz = largest_eigenpairs(cross_product(block, Dense<double>(image.view())), width);
        block = product(block, ritz.vectors);
        cut = std::max(ritz.values.back(), -0.5);
        const double gap = 1 - ritz.values[std::min(count, width) - 1];
        if (std::abs(gap - previous_gap) < 0.1 * gap) break;
        previous_gap = gap;
    }
    Dense<double> layout(size, count);
    for (Index row = 0; row < size; ++row) {
        for (Index c = 0; c < std::min(count, width); ++c) layout[row][c] = block[row][c] / graph.roots()[row];
    }
    return layout;
}

}  // namespace

Dense<double> spectral_layout(const Storage& weights, Index count) {
    if (weights.rows <= large_graph) return iterated_layout(weights, count);
    const CoarseGraph coarse(weights);
    if (coarse.edges.size() < 10 * count || 2 * coarse.edges.size() > weights.rows)
        return iterated_layout(weights, count);
    const Dense<double> rough = spectral_layout(coarse.storage(), count);
    Dense<double> layout(weights.rows, count);
    for (Index row = 0; row < weights.rows; ++row) std::copy_n(rough[coarse.parents[row]], count, layout[row]);
    return smoothed(weights, std::move(layout));
}

}  // namespace lowdim
