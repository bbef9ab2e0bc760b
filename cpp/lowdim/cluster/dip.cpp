#include "lowdim/cluster/dip.hpp"

#include <array>
#include <cmath>

#include "lowdim/runtime/index.hpp"

namespace lowdim {
namespace {

using Values = std::span<const double>;

// Set on the families of bench/verdicts.py.
constexpr std::array peak_shares{0.3, 0.6, 0.9};
constexpr int grid_steps = 12;
constexpr double narrowest_free_window = 1 / 3.5, most_from_separation = 5;

/// Counts are of the spacings between values.
struct Window {
    double start = 0, end = 0, count = 0;
    double width() const { return end - start; }
};
using Peaks = std::array<Window, peak_shares.size()>;

Index count_below(Values ordered, double bound) { return std::ranges::lower_bound(ordered, bound) - ordered.begin(); }

/// The shortest intervals that hold each share of the values.
Peaks peaks_of(Values ordered) {
    const Index size = std::ssize(ordered);
    Peaks peaks;
    std::ranges::transform(peak_shares, peaks.begin(), [&](double share) {
        const Index count = std::min(std::max<Index>(static_cast<Index>(share * size), 4), size - 1);
        Index best = 0;
        for (Index first = 1; first + count < size; ++first)
            if (ordered[first + count] - ordered[first] < ordered[best + count] - ordered[best]) best = first;
        return Window{ordered[best], ordered[best + count], static_cast<double>(count)};
    });
    return peaks;
}

/// The peak beside `valley` that outdoes it most, and by what deviance.
std::pair<Window, double> strongest(const Peaks& peaks, Window valley, bool is_below) {
    std::pair best{peaks[0], 0.0};
    for (const Window& peak : peaks) {
        if (is_below ? peak.end > valley.start : peak.start < valley.end) continue;
        const double share = std::clamp(peak.width() / (peak.width() + valley.width()), 1e-12, 1 - 1e-12);
        // A window that a value closes has one spacing more than it holds values.
        if (const double found = deviance(peak.count, valley.count + 0.5, share); found > best.second)
            best = {peak, found};
    }
    return best;
}

double mean(Values values) { return std::reduce(values.begin(), values.end()) / values.size(); }

double variance(Values values) {
    const auto square = [centre = mean(values)](double value) { return (value - centre) * (value - centre); };
    return std::transform_reduce(values.begin(), values.end(), 0.0, std::plus{}, square) / values.size();
}

/// The square of the z by which two halves lie farther apart than a uniform's, which are sqrt(12) deviations apart.
/// No other density with one mode does better, if the halves are alike in size and spread.
double separation_deviance(Values ordered, double middle) {
    const Values low = ordered.first(count_below(ordered, middle)), high = ordered.subspan(low.size());
    if (4 * std::min(low.size(), high.size()) < ordered.size()) return 0;
    const double low_variance = variance(low), high_variance = variance(high);
    if (std::max(low_variance, high_variance) >= 4 * std::min(low_variance, high_variance)) return 0;
    const double within = (low.size() * low_variance + high.size() * high_variance) / (ordered.size() - 2);
    const double z = std::max(std::log((mean(high) - mean(low)) / std::sqrt(12 * within)), 0.0) / 0.8;
    return ordered.size() * z * z;
}

}  // namespace

double deviance(double peak, double valley, double share) {
    const double total = peak + valley;
    if (!(peak > total * share)) return 0;
    const auto term = [](double count, double expected) { return count > 0 ? count * std::log(count / expected) : 0; };
    return 2 * (term(peak, total * share) + term(valley, total * (1 - share)));
}

Dip dip(Values ordered, double boundary, double worth, double searched) {
    const Values below = ordered.first(count_below(ordered, boundary)), above = ordered.subspan(below.size());
    if (std::min(below.size(), above.size()) < 3) return {};
    const Peaks low = peaks_of(below), high = peaks_of(above);

    std::vector<double> edges{below.back(), above.front()};
    for (std::size_t peak = 0; peak < low.size(); ++peak) {
        if (!(low[peak].width() > 0 && high[peak].width() > 0)) return {};
        edges.insert(edges.end(), {low[peak].end, high[peak].start});
    }
    const double from = std::ranges::min(low, {}, &Window::end).end;
    const double to = std::ranges::max(high, {}, &Window::start).start;
    for (int step = 1; step < grid_steps; ++step) edges.push_back(from + (to - from) * step / grid_steps);
    if (!std::isfinite(to - from)) return {};
    std::ranges::sort(edges);
    edges.erase(std::unique(edges.begin(), edges.end()), edges.end());

    const double apart = mean(above) - mean(below);
    Dip best{.middle = (edges[0] + edges[1]) / 2};
    for (auto start = edges.begin(); start != edges.end(); ++start) {
        const Values beyond(std::ranges::upper_bound(ordered, *start), ordered.end());
        for (auto end = start + 1; end != edges.end(); ++end) {
            const Window valley{*start, *end, static_cast<double>(count_below(beyond, *end))};
            const auto [left, left_deviance] = strongest(low, valley, true);
            const auto [right, right_deviance] = strongest(high, valley, false);
            if (left_deviance == 0 || right_deviance == 0) continue;
            const double expected = std::min(left.count / left.width(), right.count / right.width()) * valley.width();
            const double places = searched / std::min({expected, left.count, right.count});
            // A narrow slot can be found in any cloud, by turning the line.
            const double narrowness = std::max(narrowest_free_window * apart / valley.width(), 1.0);
            const double surprise =
                worth * std::min(left_deviance, right_deviance) - 2 * std::log(places * narrowness * narrowness);
            if (surprise > best.surprise) best = {surprise, valley.count / expected, (*start + *end) / 2};
        }
    }
    // Counts in windows are noisy in a small sample, where a smooth measure may add a little.
    const double smooth =
        worth * separation_deviance(ordered, best.middle) - 2 * std::log(searched / ordered.size()) - 5;
    if (smooth > 0) best.surprise += std::clamp((smooth - best.surprise) / 2, 0.0, most_from_separation);
    return best;
}

}  // namespace lowdim
