#include "lowdim/decomposition/resampling.hpp"

#include <cmath>

#include "lowdim/matrix/moments.hpp"
#include "lowdim/matrix/products.hpp"
#include "lowdim/runtime/parallel.hpp"
#include "lowdim/runtime/random.hpp"
#include "lowdim/svd/routes.hpp"
#include "lowdim/svd/truncated_svd.hpp"

namespace lowdim {
namespace {

/// Each replicate copies the rows, so only two at a time run on a large table.
constexpr Index most_copied_cells = 1 << 25;

template <class Replicate>
void for_each_replicate(const Rows& rows, Index replicates, const char* stage, Replicate&& replicate) {
    const Index at_once = std::max<Index>(most_copied_cells / (rows.size() * rows.dimension()), 2);
    for (Range wave : Blocks(replicates, at_once < available_threads() ? at_once : replicates)) {
        parallel_for(Blocks(wave, 1), [&](Range one) {
            replicate(one.begin);
            report_progress(stage, one.begin, replicates);
        });
    }
}

/// How often each row is drawn.
std::vector<double> draw_counts(Index size, Index block_length, Random random) {
    std::vector<double> counts(size);
    for (Range run : Blocks(size, block_length)) {
        const Index start = random.below(size);
        for (Index step = 0; step < run.size(); ++step) ++counts[(start + step) % size];
    }
    return counts;
}

void bootstrap_once(const Rows& rows, const BootstrapOptions& options, Index number, BootstrapResult& result) {
    const Index dimension = rows.dimension();
    const std::vector<double> counts =
        draw_counts(rows.size(), options.block_length, Random(options.seed).branch(number));
    std::vector<Id> drawn, left_out;
    std::vector<double> weights, roots;
    double total_weight = 0;
    for (Id row = 0; row < rows.size(); ++row) {
        (counts[row] > 0 ? drawn : left_out).push_back(row);
        if (counts[row] == 0) continue;
        weights.push_back(counts[row] * options.weights[row]);
        roots.push_back(std::sqrt(weights.back()));
        total_weight += weights.back();
    }

    const CopiedRows<double> copied(rows, drawn);
    const Storage& storage = copied.storage;
    const ColumnMoments moments = column_moments(storage, {weights.data()});
    std::vector<double> factor(dimension, 1.0);
    double total = 0;
    for (Index j = 0; j < dimension; ++j) {
        if (options.scale) factor[j] = moments.deviation[j] > 1e-12 ? 1 / moments.deviation[j] : 0;
        total += std::pow(moments.deviation[j] * factor[j], 2) * total_weight;
    }
    const Index count = std::min(options.components, storage.rows);
    const Spectrum spectrum =
        truncated_svd(Rows(storage, moments.mean, factor, roots), count, {.rank_limit = storage.rows - 1}).spectrum;
    for (Index c = 0; c < count; ++c) {
        result.shares[number][c] = total > 0 ? spectrum.values[c] * spectrum.values[c] / total : 0;
        for (Index j = 0; j < dimension; ++j) result.vectors[number][c * dimension + j] = spectrum.vectors[j][c];
    }

    const Dense<double> unseen = rows.gather(left_out), scores = product(unseen, spectrum.vectors);
    double unseen_total = 0;
    for (Index r = 0; r < unseen.rows(); ++r) {
        const double weight = options.weights[left_out[r]];
        unseen_total += weight * simd::squared_norm(unseen[r], dimension);
        for (Index c = 0; c < count; ++c) result.left_out_shares[number][c] += weight * scores[r][c] * scores[r][c];
    }
    for (Index c = 0; c < options.components; ++c) result.left_out_shares[number][c] /= unseen_total;
}

}  // namespace

Dense<double> permuted_spectra(const Rows& rows, Index replicates, std::uint64_t seed) {
    // The transpose has the same singular values, and each column's cells side by side.
    const Index size = rows.size(), dimension = rows.dimension();
    Buffer<double> columns(size * dimension);
    parallel_for(blocks_by_cost(size, dimension, 8), [&](Range block) {
        std::vector<double> row(dimension);
        for (Index i = block.begin; i < block.end; ++i) {
            rows.read(i, row.data());
            for (Index j = 0; j < dimension; ++j) columns[j * size + i] = row[j];
        }
    });
    Dense<double> spectra(replicates, std::min(size, dimension));
    for_each_replicate(rows, replicates, "Parallel analysis", [&](Index number) {
        Random random = Random(seed).branch(number);
        Buffer<double> shuffled(columns.begin(), columns.end());
        for (Index j = 1; j < dimension; ++j) {
            checkpoint();
            for (Index i = size - 1; i > 0; --i)
                std::swap(shuffled[j * size + i], shuffled[j * size + random.below(i + 1)]);
        }
        std::ranges::copy(gram_eigenvalues(Rows({dimension, size, Precision::float64, shuffled.data()})),
                          spectra[number]);
    });
    return spectra;
}

BootstrapResult bootstrap_components(const Rows& rows, const BootstrapOptions& options) {
    BootstrapResult result{{options.replicates, options.components},
                           {options.replicates, options.components},
                           {options.replicates, options.components * rows.dimension()}};
    for_each_replicate(rows, options.replicates, "Bootstrap",
                       [&](Index number) { bootstrap_once(rows, options, number, result); });
    return result;
}

}  // namespace lowdim
