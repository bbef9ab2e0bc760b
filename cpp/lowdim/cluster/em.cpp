#include "lowdim/cluster/em.hpp"

#include <cmath>
#include <utility>

#include "lowdim/kernels/simd.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

/// Gives every component the weighted mean of their covariances.
void tie(Gaussians& gaussians) {
    const Index dimension = gaussians.dimension();
    for (Index i = 0; i < dimension; ++i) {
        for (Index j = 0; j < dimension; ++j) {
            double pooled = 0;
            for (Index k = 0; k < gaussians.count(); ++k)
                pooled += gaussians.weights[0][k] * gaussians.covariances[k * dimension + i][j];
            for (Index k = 0; k < gaussians.count(); ++k) gaussians.covariances[k * dimension + i][j] = pooled;
        }
    }
}

/// The M step, from sums about `means`.
Gaussians maximize(MixtureSums sums, Dense<double> means, const MixtureModel& model) {
    Gaussians next{std::move(sums.masses), std::move(means), std::move(sums.second), model.diagonal()};
    const Index dimension = next.dimension();
    const double total = simd::total(next.weights[0], next.count());
    for (Index k = 0; k < next.count(); ++k) {
        // A component without rows stays where it is.
        const double mass = next.weights[0][k] + 1e-100;
        next.weights[0][k] = mass / total;
        double* shift = sums.first[k];
        for (Index i = 0; i < dimension; ++i) {
            shift[i] /= mass;
            next.means[k][i] += shift[i];
            if (next.diagonal) {
                next.covariances[k][i] =
                    std::max(next.covariances[k][i] / mass - shift[i] * shift[i], 0.0) + model.floor[i];
                continue;
            }
            const View<double> covariance = next.covariances.view().row_block(next.block(k));
            for (Index j = 0; j <= i; ++j)
                covariance[i][j] = covariance[j][i] = covariance[i][j] / mass - shift[i] * shift[j];
            covariance[i][i] += model.floor[i];
        }
        if (model.covariance == Covariance::spherical) {
            double* variances = next.covariances[k];
            std::fill_n(variances, dimension, simd::total(variances, dimension) / static_cast<double>(dimension));
        }
    }
    if (model.covariance == Covariance::tied) tie(next);
    return next;
}

struct Step {
    /// The mean over the rows, under the parameters from which the step was taken.
    double log_likelihood;
    Gaussians next;
};

std::optional<Step> em_step(const Rows& rows, const Gaussians& gaussians, const MixtureModel& model) {
    const std::optional<Mixture> mixture = factorize(gaussians);
    if (!mixture) return std::nullopt;
    MixtureSums sums = mixture_sums(rows, *mixture);
    const double log_likelihood = sums.log_likelihood / static_cast<double>(rows.size());
    return Step{log_likelihood, maximize(std::move(sums), gaussians.means, model)};
}

/// Calls `visit(cell, r, v)` for each parameter of `start`, with the first and second differences of its two steps.
template <class Visit>
void for_each_difference(Gaussians& start, const Gaussians& once, const Gaussians& twice, Visit&& visit) {
    for (const auto part : {&Gaussians::weights, &Gaussians::means, &Gaussians::covariances}) {
        for (Index i = 0; i < (start.*part).rows(); ++i) {
            for (Index j = 0; j < (start.*part).columns(); ++j) {
                const double r = (once.*part)[i][j] - (start.*part)[i][j];
                visit((start.*part)[i][j], r, (twice.*part)[i][j] - (once.*part)[i][j] - r);
            }
        }
    }
}

/// Aitken's estimate of 1 / (1 - rate), where each step is `rate` times the last: how many steps' worth remain.
double steps_to_go(Gaussians& start, const Gaussians& once, const Gaussians& twice) {
    double first = 0, second = 0;
    for_each_difference(start, once, twice, [&](double, double r, double v) { first += r * r, second += v * v; });
    return second > 0 ? std::max(std::sqrt(first / second), 1.0) : 1;
}

/// SQUAREM (Varadhan and Roland, 2008). A length of 1 gives `twice`.
Gaussians extrapolate(Gaussians start, const Gaussians& once, const Gaussians& twice, double length) {
    for_each_difference(start, once, twice,
                        [&](double& cell, double r, double v) { cell += length * (2 * r + length * v); });
    return start;
}

}  // namespace

Gaussians gaussians_of(const Rows& rows, const Id* labels, Dense<double> centres, const MixtureModel& model) {
    MixtureSums sums = partition_sums(rows, labels, centres, model.diagonal());
    return maximize(std::move(sums), std::move(centres), model);
}

std::optional<Climb> climb(const Rows& rows, Gaussians start, const MixtureModel& model, ClimbOptions options) {
    Index steps = 0;
    std::vector<double> heights;
    double previous = -std::numeric_limits<double>::infinity(), slowest = 1, longest = 4;
    const auto step = [&](const Gaussians& from) {
        std::optional<Step> taken = em_step(rows, from, model);
        if (taken) heights.push_back(std::max(taken->log_likelihood, steps++ ? heights.back() : taken->log_likelihood));
        return taken;
    };
    const auto end = [&](Step& last, bool converged) {
        return Climb{std::move(last.next), last.log_likelihood, steps, converged, std::move(heights)};
    };
    while (true) {
        std::optional<Step> once = step(start);
        if (!once) return std::nullopt;
        if (steps >= options.max_steps) return end(*once, false);
        std::optional<Step> twice = step(once->next);
        if (!twice) return std::nullopt;

        // A leap stirs up the fast directions, which hide the slow ones for a while: so the slowest rate is remembered.
        const double to_go = steps_to_go(start, once->next, twice->next);
        slowest = std::max(to_go, slowest / 2);
        const double ahead = std::abs(twice->log_likelihood - once->log_likelihood) * slowest;
        const double behind = std::abs(twice->log_likelihood - std::exchange(previous, twice->log_likelihood));
        if (std::max(ahead, behind) <= options.tolerance || ahead == 0) return end(*twice, true);
        if (steps >= options.max_steps) return end(*twice, false);

        // A leap that leaves the valid parameters costs no pass, and is halved. One that loses ground is given up.
        std::optional<Step> leap;
        double length = 2 * std::min(to_go, longest);
        while (!leap && (length /= 2) >= 1) leap = step(extrapolate(start, once->next, twice->next, length));
        const bool gained = leap && leap->log_likelihood >= twice->log_likelihood;
        if (!gained) longest = std::max(length / 2, 2.0);
        else if (length == longest) longest *= 4;
        Step& best = gained ? *leap : *twice;
        if (steps >= options.max_steps) return end(best, false);
        start = std::move(best.next);
    }
}

std::vector<std::optional<Climb>> climb_each(const Rows& rows, const std::vector<Gaussians>& starts,
                                             const MixtureModel& model, ClimbOptions options) {
    std::vector<std::optional<Climb>> climbs(starts.size());
    const auto run = [&](Index place) { climbs[place] = climb(rows, starts[place], model, options); };
    // The threads share whichever is more plentiful, the starts or the rows.
    if (std::ssize(starts) >= mixture_tasks(rows).count()) parallel_each(std::ssize(starts), run);
    else
        for (Index place = 0; place < std::ssize(starts); ++place) run(place);
    return climbs;
}

}  // namespace lowdim
