#include "lowdim/cluster/kmeans.hpp"

#include <numeric>

#include "lowdim/cluster/hartigan.hpp"
#include "lowdim/cluster/lloyd.hpp"
#include "lowdim/cluster/relocation.hpp"
#include "lowdim/cluster/seeding.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

// Costs are in the units of `pass_cost`. Benchmarks: kmeans-tiny, kmeans-default.
/// A problem with a cheaper pass gets as many starts as make up this cost, and the threads share them.
constexpr Index small_pass = 1 << 24;
/// Up to this cost, a relocation is tried even if it promises no gain.
constexpr Index largest_gamble = 1 << 26;
constexpr Index most_starts = 48, most_relocations = 16, usual_passes = 32;
/// Lloyd's slow final creep is not worth waiting for until the centres are in the right places.
constexpr double rough_tolerance = 1e-3, least_useful_gain = 1e-3;
/// In a costly fit, a Lloyd pass must gain this share of the sum of squares. A relocation costs several passes.
/// Benchmark: kmeans-codebook.
constexpr double least_lloyd_gain = 4e-4, least_relocation_gain = 2e-3, least_hartigan_gain = 1e-4;
/// More candidates for a seed then gain less than the passes that they cost.
constexpr Index trials_if_costly = 2;
/// A sketch costs about one pass against 96 centres, and needs this much to repay it. Benchmarks: kmeans-high, seeding.
constexpr Index fewest_sketched_centres = 8, fewest_sketched_centre_passes = 256;

struct Scored {
    Scored() = default;
    Scored(const Problem& problem, Partition found)
        : partition(std::move(found)),
          within(within_sums(problem, partition)),
          total(std::accumulate(within.begin(), within.end(), 0.0)) {}

    /// Equal partitions differ by rounding when their clusters are numbered differently.
    bool beats(const Scored& other) const { return other.within.empty() || total < other.total * (1 - 1e-12); }

    Partition partition;
    std::vector<double> within;
    double total = 0;
};

/// The work of one pass over the rows, in rough multiply-adds.
Index pass_cost(const Problem& problem, Index clusters) {
    return problem.rows.size() * (problem.rows.row_cost() + 8) * (clusters + 16);
}

bool is_economical(const Problem& problem, const KMeansOptions& options) {
    return options.refinement == Refinement::automatic && pass_cost(problem, options.clusters) >= options.costly_pass;
}

Index automatic_starts(const Problem& problem, Index clusters) {
    return clusters == 1 ? 1 : std::clamp<Index>(small_pass / pass_cost(problem, clusters), 1, most_starts);
}

/// Lloyd, then moves of whole centres while they gain, then moves of single rows.
Partition refine_fully(const Problem& problem, Points centres, const KMeansOptions& options, Random random) {
    const bool economical = is_economical(problem, options);
    const LloydOptions rough{.max_iterations = options.max_iterations,
                             .tolerance = std::max(options.tolerance, rough_tolerance) * options.mean_variance,
                             .least_gain = economical ? least_lloyd_gain : 0,
                             .confirm = false};
    Scored best(problem, lloyd(problem, std::move(centres), rough));
    const double before_relocations = best.total;
    Index gambles = pass_cost(problem, options.clusters) < largest_gamble ? 2 : 0;
    for (Index round = 0; round < most_relocations; ++round) {
        std::optional<Points> proposal = propose_relocation(problem, best.partition, gambles > 0, random.branch(round));
        if (!proposal) break;
        Scored trial(problem, lloyd(problem, std::move(*proposal), rough));
        const bool worthwhile =
            trial.total < best.total * (1 - (economical ? least_relocation_gain : least_useful_gain));
        if (trial.beats(best)) best = std::move(trial);
        if (!worthwhile && --gambles <= 0) break;
    }
    if (economical) {
        if (problem.spherical) return std::move(best.partition);
        // R's fit ends near a Hartigan-Wong optimum. We may stop short of ours by what the relocations put us ahead.
        const double least_gain = std::max(least_hartigan_gain * best.total, (before_relocations - best.total) / 2);
        Partition moved = hartigan_wong(problem, std::move(best.partition.centres),
                                        {.max_iterations = options.max_iterations, .least_gain = least_gain});
        // Short of an optimum, a row need not be with its nearest centre.
        return moved.converged ? moved : lloyd(problem, std::move(moved.centres), rough);
    }
    Partition polished = lloyd(problem, std::move(best.partition.centres),
                               {.max_iterations = options.max_iterations, .confirm = problem.spherical});
    return problem.spherical ? polished : hartigan_wong(problem, std::move(polished.centres), {options.max_iterations});
}

Partition run_start(const Problem& problem, const KMeansOptions& options, Index start, bool confirm) {
    Points centres = initial_centres(problem, options, start);
    switch (options.refinement) {
        case Refinement::lloyd:
            return lloyd(problem, std::move(centres),
                         {.max_iterations = options.max_iterations,
                          .tolerance = options.tolerance * options.mean_variance,
                          .confirm = confirm});
        case Refinement::hartigan: return hartigan_wong(problem, std::move(centres), {options.max_iterations});
        case Refinement::automatic: break;
    }
    return refine_fully(problem, std::move(centres), options, Random(options.seed).branch(start).branch(1));
}

/// Resumes a run of Lloyd that converged on running sums. Nearly always, its last two passes merely repeat.
Partition confirm(const Problem& problem, Partition partition, Index max_iterations) {
    const Index before = std::max<Index>(partition.iterations - 2, 0);
    Partition resumed = lloyd(problem, std::move(partition.centres), {max_iterations - before});
    resumed.iterations += before;
    return resumed;
}

/// A sketch, if this many passes against this many centres would repay it.
std::optional<Sketch> sketch_if_useful(const Problem& problem, Index clusters, Index passes) {
    if (clusters < fewest_sketched_centres || clusters * passes < fewest_sketched_centre_passes) return std::nullopt;
    std::optional<Subspace> subspace = Subspace::fit(problem.rows, {.rows_per_direction = passes < 128 ? 24 : 96});
    if (!subspace) return std::nullopt;
    return Sketch(problem.rows, std::move(*subspace));
}

}  // namespace

std::vector<Id> plus_plus_rows(Problem problem, Index clusters, Index trials, std::uint64_t seed) {
    const std::optional<Sketch> sketch = sketch_if_useful(problem, clusters, usual_passes);
    if (sketch) problem.sketch = &*sketch;
    return kmeans_plus_plus(problem, clusters, Random(seed).branch(0), trials);
}

Points initial_centres(const Problem& problem, const KMeansOptions& options, Index start) {
    if (options.centres) return *options.centres;
    const Random random = Random(options.seed).branch(start);
    if (options.seeding == Seeding::random_labels) return random_label_means(problem, options.clusters, random);
    return Points(problem.rows.gather(options.seeding == Seeding::plus_plus
                                          ? kmeans_plus_plus(problem, options.clusters, random,
                                                             is_economical(problem, options) ? trials_if_costly : 0)
                                          : random_rows(problem, options.clusters, random)));
}

KMeansResult kmeans(Problem problem, const KMeansOptions& options) {
    const Index starts = options.centres      ? 1
                         : options.starts > 0 ? options.starts
                                              : automatic_starts(problem, options.clusters);
    const bool greedy = !options.centres && options.seeding == Seeding::plus_plus;
    const Index sketched_passes = (greedy ? 4 : 0) + std::min(options.max_iterations, usual_passes);
    const std::optional<Sketch> sketch = sketch_if_useful(problem, options.clusters, starts * sketched_passes);
    if (sketch) problem.sketch = &*sketch;

    // Confirming the winner afterwards takes as many passes as confirming three starts as they end.
    const bool confirm_later = options.refinement == Refinement::lloyd && options.tolerance == 0 && starts > 3;
    Scored best;
    std::vector<double> totals;
    // A small problem has too few rows to share, so the threads share its starts.
    for (Range wave : Blocks(starts, pass_cost(problem, options.clusters) < small_pass ? 64 : 1)) {
        std::vector<Scored> results(wave.size());
        parallel_each(wave.size(), [&](Index place) {
            results[place] = Scored(problem, run_start(problem, options, wave.begin + place, !confirm_later));
        });
        for (Scored& result : results) {
            totals.push_back(result.total);
            if (result.beats(best)) best = std::move(result);
        }
    }
    if (confirm_later && best.partition.converged) {
        Scored confirmed(problem, confirm(problem, std::move(best.partition), options.max_iterations));
        std::ranges::replace(totals, best.total, confirmed.total);
        best = std::move(confirmed);
    }
    return {std::move(best.partition), std::move(best.within), std::move(totals)};
}

}  // namespace lowdim
