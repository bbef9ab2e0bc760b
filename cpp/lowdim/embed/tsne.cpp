#include "lowdim/embed/tsne.hpp"

#include <cmath>

#include "lowdim/embed/repulsion.hpp"
#include "lowdim/matrix/rows.hpp"
#include "lowdim/runtime/parallel.hpp"

// With w = 1 / (1 + |y_i - y_j|^2) and Z the sum of w over all pairs, a quarter of the gradient is
//   sum over j of p_ij w (y_i - y_j)  -  (1 / Z) sum over j of w^2 (y_i - y_j).

namespace lowdim {
namespace {

using simd::Floats;

/// The steps between regroupings of the tree, and between renumberings of a large map's rows. Benchmark: tsne.
constexpr Index regroup_period = 10, renumber_period = 300, first_renumbering = 20, fewest_renumbered = 4096;

float angle_for(const Map& map, float angle) { return map.dimension() == 1 ? 0.4f * angle : angle; }

template <int Dimension>
class Objective {
public:
    using Point = std::array<float, Dimension>;

    Objective(Edges edges, float angle)
        : edges_(std::move(edges)), tree_(edges_.size(), angle), repulsion_(edges_.size(), Dimension) {
        pad(edges_);
    }

    /// Computes the repulsion. Call it whenever the map has changed.
    void prepare(const Map& map, bool regroup) {
        if (regroup) tree_.sort(map);
        tree_.update(map);
        normalizer_ = std::max(tree_.forces(repulsion_), 1e-30);
    }

    /// Renumbers the rows so that those near in the map, and so mostly neighbours, are near in memory.
    std::vector<Id> renumber(const Map& map) {
        tree_.sort(map);
        const std::vector<Id> order = tree_.adopt_order();
        edges_ = renumbered(edges_, order);
        return order;
    }

    Blocks blocks() const { return blocks_by_cost(edges_.size(), 4 * (8 + edges_.offsets.back() / edges_.size())); }

    Point gradient(const Map& map, Index row, float exaggeration) const {
        std::array<Floats, Dimension> pull{};
        for_each_neighbor_vector(map, row, [&](Floats p, Floats softened, const auto& offset) {
            const Floats strength = p / softened;
            for (int a = 0; a < Dimension; ++a) pull[a] = simd::multiply_add(strength, offset[a], pull[a]);
        });
        Point gradient;
        for (int a = 0; a < Dimension; ++a)
            gradient[a] = exaggeration * simd::sum(pull[a]) - repulsion_.at(row, a) / static_cast<float>(normalizer_);
        return gradient;
    }

    double divergence(const Map& map) const {
        return parallel_sum(blocks(), [&](Range block) {
            double total = 0;
            for (Index row = block.begin; row < block.end; ++row) {
                for_each_neighbor_vector(map, row, [&](Floats p, Floats softened, const auto&) {
                    for (int lane = 0; lane < simd::lanes<float>; ++lane) {
                        if (p[lane] > 0) total += p[lane] * std::log(normalizer_ * p[lane] * softened[lane]);
                    }
                });
            }
            return total;
        });
    }

    double force_error(const Map& map) const {
        Repulsion<Dimension> exact(map.size(), 0);
        exact.update(map);
        const std::vector<Id> sample = spread_sample(map.size(), 256);
        std::vector<Point> forces(sample.size());
        parallel_each(std::ssize(sample), [&](Index place) {
            Point position;
            for (int a = 0; a < Dimension; ++a) position[a] = map.at(sample[place], a);
            forces[place] = exact.at(position).second;
        });
        double error = 0, size = 0;
        for (Index place = 0; place < std::ssize(sample); ++place) {
            for (int a = 0; a < Dimension; ++a) {
                error += std::pow(repulsion_.at(sample[place], a) - forces[place][a], 2);
                size += std::pow(forces[place][a], 2);
            }
        }
        return size > 0 ? std::sqrt(error / size) : 0;
    }

private:
    template <class Visit>
    [[gnu::always_inline]] void for_each_neighbor_vector(const Map& map, Index row, Visit&& visit) const {
        Point own;
        for (int a = 0; a < Dimension; ++a) own[a] = map.at(row, a);
        for_each_edge_vector(edges_, row, [&](const Id* targets, Floats p) {
            std::array<Floats, Dimension> offset;
            const auto [x, y] = map.gather(0, targets);
            offset[0] = own[0] - x, offset[1] = own[1] - y;
            if constexpr (Dimension == 3) offset[2] = own[2] - map.gather(1, targets)[0];
            Floats softened = simd::broadcast(1.0f);
            for (int a = 0; a < Dimension; ++a) softened = simd::multiply_add(offset[a], offset[a], softened);
            visit(p, softened, offset);
        });
    }

    Edges edges_;
    Repulsion<Dimension> tree_;
    Map repulsion_;
    double normalizer_ = 1;
};

/// As scikit-learn's, it looks at every 50th step.
class StoppingRule {
public:
    explicit StoppingRule(const TsneOptions& options) : options_(options) {}

    bool is_met(const auto& objective, const Map& map, Index step) {
        if (step <= options_.early_steps || step % 50 != 0) return false;
        if (options_.patience > 0) {
            if (const double divergence = objective.divergence(map); divergence < best_)
                best_ = divergence, best_step_ = step;
            if (step - best_step_ >= options_.patience) return true;
        }
        const auto squares = [&](Range block) {
            double total = 0;
            for (Index row = block.begin; row < block.end; ++row) {
                for (float slope : objective.gradient(map, row, options_.late_exaggeration)) total += slope * slope;
            }
            return total;
        };
        return options_.least_gradient > 0 &&
               4 * std::sqrt(parallel_sum(objective.blocks(), squares)) < options_.least_gradient;
    }

private:
    const TsneOptions options_;
    double best_ = std::numeric_limits<double>::infinity();
    Index best_step_ = 0;
};

/// Gradient descent with momentum and a gain per coordinate (Jacobs, 1988).
template <int Dimension>
TsneResult descend(Edges edges, const TsneOptions& options, Map& map) {
    constexpr float momentum = 0.8f, longest_step = 5;
    const Index size = map.size();
    Objective<Dimension> objective(std::move(edges), angle_for(map, options.angle));
    Map next = map;
    struct State {
        Id original;
        std::array<float, Dimension> velocity, gain;
    };
    std::vector<State> states(size);
    for (Id row = 0; row < size; ++row) states[row].original = row;
    StoppingRule rule(options);
    Index step = 0;
    for (; step < options.steps; ++step) {
        report_progress("t-SNE", step, options.steps);
        if (step == 0 || step == options.early_steps) {
            for (State& state : states) state.velocity.fill(0), state.gain.fill(1);
        }
        if (step % renumber_period == first_renumbering && size > fewest_renumbered) {
            const std::vector<Id> order = objective.renumber(map);
            const std::vector<State> old = states;
            for (Index row = 0; row < size; ++row) {
                states[row] = old[order[row]];
                for (int a = 0; a < Dimension; ++a) next.at(row, a) = map.at(order[row], a);
            }
            std::swap(map, next);
        }
        const float exaggeration = step < options.early_steps ? options.early_exaggeration : options.late_exaggeration;
        const float rate = options.learning_rate > 0 ? options.learning_rate : static_cast<float>(size) / exaggeration;
        objective.prepare(map, options.angle > 0 && step % regroup_period == 0);
        if (rule.is_met(objective, map, step)) break;
        parallel_for(objective.blocks(), [&](Range block) {
            for (Index row = block.begin; row < block.end; ++row) {
                const auto gradient = objective.gradient(map, row, exaggeration);
                auto &velocity = states[row].velocity, &gain = states[row].gain;
                float squared = 0;
                for (int a = 0; a < Dimension; ++a) {
                    const float choices[] = {gain[a] * 0.8f + 0.01f, gain[a] + 0.2f};
                    gain[a] = choices[gradient[a] * velocity[a] < 0];
                    velocity[a] = momentum * velocity[a] - rate * gain[a] * gradient[a];
                    squared += velocity[a] * velocity[a];
                }
                const float shrink = squared > longest_step * longest_step ? longest_step / std::sqrt(squared) : 1;
                for (int a = 0; a < Dimension; ++a) next.at(row, a) = map.at(row, a) + (velocity[a] *= shrink);
            }
        });
        std::swap(map, next);
    }
    objective.prepare(map, options.angle > 0);
    const TsneResult result{objective.divergence(map), options.angle > 0 ? objective.force_error(map) : 0, step};
    for (Index row = 0; row < size; ++row) {
        for (int a = 0; a < Dimension; ++a) next.at(states[row].original, a) = map.at(row, a);
    }
    map = std::move(next);
    return result;
}

template <int Dimension>
void place(const Map& map, View<const Id> neighbors, View<const float> weights, View<float> placed) {
    Repulsion<Dimension> tree(map.size(), 0.5);
    tree.sort(map);
    tree.update(map);
    parallel_for(Blocks(neighbors.rows, 16), [&](Range block) {
        for (Index row = block.begin; row < block.end; ++row) {
            const Id start = most_central_neighbor(map, neighbors[row], weights[row], neighbors.columns);
            std::array<float, Dimension> position;
            for (int a = 0; a < Dimension; ++a) position[a] = map.at(start, a);
            for (int step = 0; step < 20; ++step) {
                std::array<float, Dimension> pull{}, offset;
                float stiffness = 0;
                for (Index j = 0; j < neighbors.columns; ++j) {
                    float softened = 1;
                    for (int a = 0; a < Dimension; ++a)
                        offset[a] = map.at(neighbors[row][j], a) - position[a], softened += offset[a] * offset[a];
                    stiffness += weights[row][j] / softened;
                    for (int a = 0; a < Dimension; ++a) pull[a] += weights[row][j] / softened * offset[a];
                }
                // Dividing by the stiffness minimizes a quadratic that bounds the attraction from above.
                const auto [kernel, push] = tree.at(position);
                for (int a = 0; a < Dimension; ++a)
                    position[a] += std::clamp((pull[a] + push[a] / kernel) / (stiffness + 1e-6f), -0.25f, 0.25f);
            }
            std::copy_n(position.begin(), placed.columns, placed[row]);
        }
    });
}

}  // namespace

// A one-dimensional map runs as a flat two-dimensional one: its second axis feels no force. On a line
// the forces from the two sides nearly cancel, so they are taken from a finer tree.

TsneResult tsne(Edges edges, const TsneOptions& options, View<float> points) {
    Map map(points);
    const TsneResult result =
        points.columns == 3 ? descend<3>(std::move(edges), options, map) : descend<2>(std::move(edges), options, map);
    map.write(points);
    return result;
}

void tsne_gradient(Edges edges, View<const float> points, float angle, View<float> gradient) {
    const Map map(points);
    const auto run = [&](auto objective) {
        objective.prepare(map, true);
        for (Index row = 0; row < points.rows; ++row)
            std::copy_n(objective.gradient(map, row, 1).begin(), points.columns, gradient[row]);
    };
    if (points.columns == 3) run(Objective<3>(std::move(edges), angle));
    else run(Objective<2>(std::move(edges), angle_for(map, angle)));
}

void tsne_place(View<const float> points, View<const Id> neighbors, View<const float> weights, View<float> placed) {
    if (points.columns == 3) place<3>(Map(points), neighbors, weights, placed);
    else place<2>(Map(points), neighbors, weights, placed);
}

}  // namespace lowdim
