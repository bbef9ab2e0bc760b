#include "lowdim/decomposition/polychoric.hpp"

#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "lowdim/kernels/simd_math.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

constexpr double right_angle = std::numbers::pi / 2, strongest_correlation = 0.9999;
/// Added to each cell's chance, which is a difference of larger numbers and has no digits below this.
constexpr double least_chance = 1e-13;

/// Gauss and Legendre's rule on [0, 1], by Newton's method on the polynomial's recurrence.
struct Quadrature {
    static constexpr int order = 12;
    std::array<double, order> nodes, weights;

    Quadrature() {
        for (int i = 0; i < order; ++i) {
            double x = std::cos(std::numbers::pi * (i + 0.75) / (order + 0.5)), slope = 0;
            for (int step = 0; step < 6; ++step) {
                double value = x, lower = 1;
                for (int n = 2; n <= order; ++n)
                    lower = std::exchange(value, ((2 * n - 1) * x * value - (n - 1) * lower) / n);
                slope = order * (x * value - lower) / (x * x - 1);
                x -= value / slope;
            }
            nodes[i] = (1 + x) / 2, weights[i] = 1 / ((1 - x * x) * slope * slope);
        }
    }
};

struct CrossTable {
    Index rows, columns;
    std::array<std::array<double, most_levels + 1>, most_levels + 1> counts{};

    template <class Visit>
    void for_each(Visit&& visit) const {
        for (Index a = 0; a < rows; ++a) {
            for (Index b = 0; b < columns; ++b) visit(a, b, counts[a][b]);
        }
    }

    /// Whether some two individuals are ordered by the second item in this direction, +1 or -1, from the first's.
    bool has_pair_in(int direction) const {
        Index earlier = most_levels, so_far = most_levels, row = 0;
        bool found = false;
        for_each([&](Index a, Index b, double count) {
            if (a != std::exchange(row, a)) earlier = so_far;
            if (count == 0) return;
            found |= direction * b > earlier;
            so_far = std::min(so_far, direction * b);
        });
        return found;
    }
};

/// The chances of a table's cells under the correlation sin(angle), with their first two derivatives in the angle.
///
/// By Sheppard's formula, P(X < h, Y < k) - P(X < h) P(Y < k) is the integral over t from 0 to the angle of
/// exp(-E) / 2 pi, where E = ((h - k sin t)^2 / cos^2 t + k^2) / 2.
class CellChances {
public:
    struct Cell {
        double chance, slope, curvature;
    };

    CellChances(const std::vector<double>& first, const std::vector<double>& second, const Quadrature& rule)
        : first_shares_(shares(first)), second_shares_(shares(second)), width_(std::ssize(second)), rule_(rule) {
        for (double h : first) {
            for (double k : second) h_[count_] = h, k_[count_++] = k;
        }
    }

    void turn_to(double angle) {
        integrals_.fill(0);
        // The integrand is singular at a right angle, so each panel covers half of the way that is left to it.
        for (double begin = 0; begin < std::abs(angle); begin = (begin + right_angle) / 2) {
            const double length = std::min((begin + right_angle) / 2, std::abs(angle)) - begin;
            for (int node = 0; node < Quadrature::order; ++node) {
                const double weight = std::copysign(length * rule_.weights[node], angle);
                at_corners(std::copysign(begin + length * rule_.nodes[node], angle),
                           [&](Index c, simd::Doubles density, simd::Doubles) {
                               simd::store(&integrals_[c], simd::load(&integrals_[c]) + weight * density);
                           });
            }
        }
        const double sine = std::sin(angle), cosine = std::cos(angle);
        at_corners(angle, [&](Index c, simd::Doubles density, simd::Doubles exponent) {
            simd::store(&slopes_[c], density);
            simd::store(&curvatures_[c],
                        density * (simd::load(&h_[c]) * simd::load(&k_[c]) - 2 * sine * exponent) / cosine);
        });
    }

    Cell operator()(Index a, Index b) const {
        const double chance = first_shares_[a] * second_shares_[b] + over_cell(integrals_, a, b);
        return {std::max(chance, 0.0) + least_chance, over_cell(slopes_, a, b), over_cell(curvatures_, a, b)};
    }

private:
    using Corners = std::array<double, most_levels * most_levels>;

    static std::vector<double> shares(const std::vector<double>& thresholds) {
        std::vector<double> found;
        for (double cut : thresholds) found.push_back(std::erfc(-cut / std::numbers::sqrt2) / 2);
        found.push_back(1);
        std::adjacent_difference(found.begin(), found.end(), found.begin());
        return found;
    }

    template <class Use>
    void at_corners(double angle, Use&& use) const {
        const double sine = std::sin(angle), secant = 1 / std::cos(angle);
        for (Index c = 0; c < count_; c += simd::lanes<double>) {
            const simd::Doubles k = simd::load(&k_[c]), apart = (simd::load(&h_[c]) - sine * k) * secant;
            const simd::Doubles exponent = (apart * apart + k * k) / 2;
            use(c, simd::exp(-exponent) * (std::numbers::inv_pi / 2), exponent);
        }
    }

    /// The signed sum over a cell's four corners. Those at infinity add nothing.
    double over_cell(const Corners& values, Index a, Index b) const {
        const auto corner = [&](Index i, Index j) {
            return i < 0 || j < 0 || j == width_ || i * width_ == count_ ? 0 : values[i * width_ + j];
        };
        return corner(a, b) - corner(a - 1, b) - corner(a, b - 1) + corner(a - 1, b - 1);
    }

    const std::vector<double> first_shares_, second_shares_;
    const Index width_;
    const Quadrature& rule_;
    Index count_ = 0;
    Corners h_{}, k_{}, integrals_, slopes_, curvatures_;
};

/// Where a falling function crosses zero, or the end of the bracket. `evaluate` gives its value and its slope.
/// Newton's steps go at most halfway to the bracket's end until the crossing is enclosed.
template <class Evaluate>
double falling_root(double low, double high, Evaluate&& evaluate) {
    const double first_low = low, first_high = high;
    double x = (low + high) / 2;
    for (int step = 0; step < 100 && high - low > 1e-10; ++step) {
        const auto [value, slope] = evaluate(x);
        (value > 0 ? low : high) = x;
        const double middle = (low + high) / 2, move = slope < 0 ? -value / slope : middle - x;
        if (slope < 0 && std::abs(move) < 1e-8) return x + move;
        const bool is_enclosed = low != first_low && high != first_high;
        x = std::abs(move) < (high - low) / (is_enclosed ? 1 : 2) ? x + move : middle;
    }
    return x;
}

double correlation_of(const CrossTable& table, CellChances& chances) {
    const bool rises = table.has_pair_in(1), falls = table.has_pair_in(-1);
    if (!rises && !falls) return std::numeric_limits<double>::quiet_NaN();
    const double limit = std::asin(strongest_correlation);
    const double likeliest = falling_root(-limit, limit, [&](double angle) {
        chances.turn_to(angle);
        double score = 0, curvature = 0;
        table.for_each([&](Index a, Index b, double count) {
            const CellChances::Cell cell = chances(a, b);
            const double relative = cell.slope / cell.chance;
            score += count * relative, curvature += count * (cell.curvature / cell.chance - relative * relative);
        });
        return std::pair(score, curvature);
    });
    if (rises && falls) return std::sin(likeliest);

    // If no two individuals disagree, the likelihood climbs to a correlation of 1 or -1, however few rows show it.
    // We stop where half a row is expected in the empty cells. For 2 x 2, that is the usual correction by 0.5.
    const double sign = std::copysign(1.0, likeliest);
    double total = 0;
    table.for_each([&](Index, Index, double count) { total += count; });
    return sign * std::sin(falling_root(0, std::abs(likeliest), [&](double angle) {
               chances.turn_to(sign * angle);
               double excess = -0.5, slope = 0;
               table.for_each([&](Index a, Index b, double count) {
                   if (count == 0) excess += total * chances(a, b).chance, slope += sign * total * chances(a, b).slope;
               });
               return std::pair(excess, slope);
           }));
}

}  // namespace

Dense<double> polychoric(View<const std::uint8_t> answers, const std::vector<std::vector<double>>& thresholds,
                         Weights weights) {
    const Quadrature rule;
    Dense<double> correlations(answers.rows, answers.rows);
    parallel_each(answers.rows, [&](Index i) {
        correlations[i][i] = 1;
        for (Index j = i + 1; j < answers.rows; ++j) {
            CrossTable table{std::ssize(thresholds[i]) + 1, std::ssize(thresholds[j]) + 1};
            const std::uint8_t *first = answers[i], *second = answers[j];
            for (Range block : Blocks(answers.columns, 1 << 20)) {
                checkpoint();
                for (Index row = block.begin; row < block.end; ++row)
                    table.counts[first[row]][second[row]] += weights[row];
            }
            CellChances chances(thresholds[i], thresholds[j], rule);
            correlations[i][j] = correlations[j][i] = correlation_of(table, chances);
        }
    });
    return correlations;
}

}  // namespace lowdim
