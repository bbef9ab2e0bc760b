#include "lowdim/embed/repulsion.hpp"

#include <cmath>
#include <numeric>

#include "lowdim/embed/patch.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

using simd::Floats;
using simd::multiply_add;

/// Branches of up to this many leaves are one task. Benchmark: tsne.
constexpr Index branch_leaves = 128;
/// Added to a node's squared distance. At 1, forces within a unit would be off by 4%.
constexpr float softening = 0.25f;

/// The place of the product of axes a >= b.
constexpr int product_of(int a, int b) { return a >= b ? a * (a + 1) / 2 + b : b * (b + 1) / 2 + a; }

}  // namespace

template <int Dimension>
struct Repulsion<Dimension>::Sums {
    Floats kernel{};
    std::array<Floats, Dimension> force{};
};

template <int Dimension>
Repulsion<Dimension>::Repulsion(Index size, float angle)
    : size_(size),
      leaves_(divide_up(size, leaf_size)),
      squared_angle_(angle * angle),
      order_(size),
      coordinates_(Dimension, leaves_ * leaf_size),
      nodes_(2 * leaves_ - 1),
      boxes_(2 * leaves_ - 1) {
    std::iota(order_.begin(), order_.end(), 0);
}

template <int Dimension>
template <class Visit>
void Repulsion<Dimension>::for_each_branch(Range leaves, Index longest, Visit&& visit) const {
    if (leaves.size() <= longest) return visit(leaves);
    for_each_branch({leaves.begin, middle_of(leaves)}, longest, visit);
    for_each_branch({middle_of(leaves), leaves.end}, longest, visit);
}

template <int Dimension>
void Repulsion<Dimension>::split(std::vector<std::pair<Point, Id>>& points, Range leaves) const {
    const Range range = points_of(leaves);
    Point low = points[range.begin].first, high = low;
    for (Index place = range.begin; place < range.end; ++place) {
        for (int a = 0; a < Dimension; ++a) {
            low[a] = std::min(low[a], points[place].first[a]);
            high[a] = std::max(high[a], points[place].first[a]);
        }
    }
    int widest = 0;
    for (int a = 1; a < Dimension; ++a) widest = high[a] - low[a] > high[widest] - low[widest] ? a : widest;
    std::nth_element(points.begin() + range.begin, points.begin() + middle_of(leaves) * leaf_size,
                     points.begin() + range.end,
                     [widest](const auto& p, const auto& q) { return p.first[widest] < q.first[widest]; });
}

template <int Dimension>
void Repulsion<Dimension>::sort(const Map& map) {
    std::vector<std::pair<Point, Id>> points(size_);
    for (Index place = 0; place < size_; ++place) {
        for (int a = 0; a < Dimension; ++a) points[place].first[a] = map.at(order_[place], a);
        points[place].second = order_[place];
    }
    for (std::vector<Range> level{{0, leaves_}}; !level.empty();) {
        std::erase_if(level, [](Range leaves) { return leaves.size() == 1; });
        parallel_for(Blocks(std::ssize(level), std::ssize(level) / 32), [&](Range block) {
            for (Index place = block.begin; place < block.end; ++place) split(points, level[place]);
        });
        std::vector<Range> next;
        for (Range leaves : level)
            next.insert(next.end(), {{leaves.begin, middle_of(leaves)}, {middle_of(leaves), leaves.end}});
        level = std::move(next);
    }
    for (Index place = 0; place < size_; ++place) order_[place] = points[place].second;
}

template <int Dimension>
std::vector<Id> Repulsion<Dimension>::adopt_order() {
    const std::vector<Id> order = order_;
    std::iota(order_.begin(), order_.end(), 0);
    return order;
}

/// Nodes over at most `ready` leaves are already summarized.
template <int Dimension>
void Repulsion<Dimension>::summarize(const Map& map, Range leaves, Index ready) {
    if (leaves.size() <= ready) return;
    Node node{};
    Box box;
    const auto add_moments = [&](const Point& position, float mass) {
        float squared = 0;
        for (int a = 0; a < Dimension; ++a) {
            for (int b = 0; b <= a; ++b)
                node.moments[product_of(a, b)] +=
                    mass * (position[a] - node.centre[a]) * (position[b] - node.centre[b]);
            squared += (position[a] - node.centre[a]) * (position[a] - node.centre[a]);
        }
        return squared;
    };
    const Range range = points_of(leaves);
    node.mass = static_cast<float>(range.size());
    if (leaves.size() == 1) {
        for (int a = 0; a < Dimension; ++a) {
            float* cells = coordinates_[a] + range.begin;
            float low = map.at(order_[range.begin], a), high = low, total = 0;
            for (Index place = 0; place < range.size(); ++place) {
                total += cells[place] = map.at(order_[range.begin + place], a);
                low = simd::min(low, cells[place]);
                high = simd::max(high, cells[place]);
            }
            node.centre[a] = total / node.mass, box.low[a] = low, box.high[a] = high;
        }
        for (Index place = range.begin; place < range.end; ++place) {
            Point position;
            for (int a = 0; a < Dimension; ++a) position[a] = coordinates_[a][place];
            node.squared_radius = simd::max(node.squared_radius, add_moments(position, 1));
        }
    } else {
        const Range halves[] = {{leaves.begin, middle_of(leaves)}, {middle_of(leaves), leaves.end}};
        for (Range half : halves) summarize(map, half, ready);
        const Index left = node_of(halves[0]), right = node_of(halves[1]);
        float to_corner = 0, to_children = 0;
        for (int a = 0; a < Dimension; ++a) {
            node.centre[a] =
                (nodes_[left].centre[a] * nodes_[left].mass + nodes_[right].centre[a] * nodes_[right].mass) / node.mass;
            box.low[a] = std::min(boxes_[left].low[a], boxes_[right].low[a]);
            box.high[a] = std::max(boxes_[left].high[a], boxes_[right].high[a]);
            const float side = std::max(node.centre[a] - box.low[a], box.high[a] - node.centre[a]);
            to_corner += side * side;
        }
        for (const Node& child : {nodes_[left], nodes_[right]}) {
            to_children = std::max(to_children,
                                   std::sqrt(add_moments(child.centre, child.mass)) + std::sqrt(child.squared_radius));
            for (int product = 0; product < products; ++product) node.moments[product] += child.moments[product];
        }
        node.squared_radius = std::min(to_corner, to_children * to_children);
    }
    nodes_[node_of(leaves)] = node;
    boxes_[node_of(leaves)] = box;
}

template <int Dimension>
void Repulsion<Dimension>::update(const Map& map) {
    std::vector<Range> branches;
    for_each_branch({0, leaves_}, branch_leaves, [&](Range leaves) { branches.push_back(leaves); });
    parallel_each(std::ssize(branches), [&](Index branch) { summarize(map, branches[branch], 0); });
    summarize(map, {0, leaves_}, branch_leaves);
}

template <int Dimension>
void Repulsion<Dimension>::collect(const Box& box, Range leaves, Sources& sources) const {
    const Node& node = nodes_[node_of(leaves)];
    float softened = softening;
    for (int a = 0; a < Dimension; ++a) {
        const float gap = simd::max(simd::max(box.low[a] - node.centre[a], node.centre[a] - box.high[a]), 0.0f);
        softened += gap * gap;
    }
    if (node.squared_radius < squared_angle_ * softened)
        return sources.nodes.push_back(static_cast<Id>(node_of(leaves)));
    if (leaves.size() == 1) return sources.leaves.push_back(static_cast<Id>(leaves.begin));
    collect(box, {leaves.begin, middle_of(leaves)}, sources);
    collect(box, {middle_of(leaves), leaves.end}, sources);
}

// To second order about a node's centre, with r the offset from it, m its mass and Q its moments:
//   sum of w     = m w - w^2 tr Q + 4 w^3 r'Qr
//   sum of w^2 r = (m w^2 - 2 w^3 tr Q + 12 w^4 r'Qr) r - 4 w^3 Q r
template <int Dimension>
auto Repulsion<Dimension>::evaluate(const std::array<Floats, Dimension>& targets, const Sources& sources) const
    -> Sums {
    Sums sums;
    std::array<Floats, Dimension> r;
    const auto kernel = [&](auto&& source) {
        Floats softened = simd::broadcast(1.0f);
        for (int a = 0; a < Dimension; ++a) {
            r[a] = targets[a] - source(a);
            softened = multiply_add(r[a], r[a], softened);
        }
        return 1 / softened;
    };
    for (Id number : sources.nodes) {
        const Node& node = nodes_[number];
        const Floats w = kernel([&](int a) { return node.centre[a]; }), w2 = w * w, four_w = 4 * w;
        std::array<Floats, Dimension> qr;
        Floats rqr{};
        float trace = 0;
        for (int a = 0; a < Dimension; ++a) {
            qr[a] = r[0] * node.moments[product_of(a, 0)];
            for (int b = 1; b < Dimension; ++b)
                qr[a] = multiply_add(r[b], simd::broadcast(node.moments[product_of(a, b)]), qr[a]);
            rqr = multiply_add(r[a], qr[a], rqr);
            trace += node.moments[product_of(a, a)];
        }
        const Floats stretch = four_w * rqr, correction = stretch - trace, mass = simd::broadcast(node.mass);
        sums.kernel = multiply_add(w, multiply_add(w, correction, mass), sums.kernel);
        const Floats radial = multiply_add(w, multiply_add(simd::broadcast(2.0f), correction, stretch), mass);
        for (int a = 0; a < Dimension; ++a)
            sums.force[a] = multiply_add(w2, multiply_add(radial, r[a], -four_w * qr[a]), sums.force[a]);
    }
    for (Id leaf : sources.leaves) {
        const Range range = points_of({leaf, leaf + 1});
        for (Index place = range.begin; place < range.end; ++place) {
            const Floats w = kernel([&](int a) { return coordinates_[a][place]; }), w2 = w * w;
            sums.kernel += w;
            for (int a = 0; a < Dimension; ++a) sums.force[a] = multiply_add(w2, r[a], sums.force[a]);
        }
    }
    return sums;
}

template <int Dimension>
double Repulsion<Dimension>::write_forces(Range leaves, Map& out, auto&& sums_at) const {
    double total = 0;
    for (Range part : Blocks(points_of(leaves), simd::lanes<float>)) {
        std::array<Floats, Dimension> targets;
        for (int a = 0; a < Dimension; ++a) targets[a] = simd::load(coordinates_[a] + part.begin);
        const Sums sums = sums_at(targets);
        for (Index lane = 0; lane < part.size(); ++lane) {
            total += sums.kernel[lane] - 1;  // Less the point's own term.
            for (int a = 0; a < Dimension; ++a) out.at(order_[part.begin + lane], a) = sums.force[a][lane];
        }
    }
    return total;
}

template <int Dimension>
double Repulsion<Dimension>::forces_on(Range leaves, Sources& sources, Map& out) const {
    const Box& box = boxes_[node_of(leaves)];
    const auto find_sources = [&] {
        sources.nodes.clear(), sources.leaves.clear(), collect(box, {0, leaves_}, sources);
    };
    if (leaves.size() == 1) {
        find_sources();
        return write_forces(leaves, out, [&](const auto& targets) { return evaluate(targets, sources); });
    }
    if constexpr (Dimension == 2) {
        const float width = std::max(box.high[0] - box.low[0], box.high[1] - box.low[1]);
        if (width * width < squared_angle_) {
            find_sources();
            const Patch patch(box.low, box.high);
            float kernel[Patch::points], force[2][Patch::points];
            for (int first = 0; first < Patch::points; first += simd::lanes<float>) {
                const Sums sums = evaluate(patch.points_from(first), sources);
                simd::store(kernel + first, sums.kernel);
                for (int a = 0; a < 2; ++a) simd::store(force[a] + first, sums.force[a]);
            }
            return write_forces(leaves, out, [&](const auto& targets) {
                const Patch::Weights x = patch.weights(0, targets[0]), y = patch.weights(1, targets[1]);
                return Sums{Patch::interpolate(kernel, x, y),
                            {Patch::interpolate(force[0], x, y), Patch::interpolate(force[1], x, y)}};
            });
        }
    }
    const double first_half = forces_on({leaves.begin, middle_of(leaves)}, sources, out);
    return first_half + forces_on({middle_of(leaves), leaves.end}, sources, out);
}

template <int Dimension>
double Repulsion<Dimension>::forces(Map& out) const {
    std::vector<Range> branches;
    for_each_branch({0, leaves_}, std::clamp<Index>(leaves_ / 16, 2, branch_leaves),
                    [&](Range leaves) { branches.push_back(leaves); });
    return parallel_sum(Blocks(std::ssize(branches), 1), [&](Range one) {
        Sources sources;
        return forces_on(branches[one.begin], sources, out);
    });
}

template <int Dimension>
auto Repulsion<Dimension>::at(const Point& position) const -> std::pair<float, Point> {
    Sources sources;
    sources.nodes.reserve(branch_leaves), sources.leaves.reserve(branch_leaves);
    collect({position, position}, {0, leaves_}, sources);
    std::array<Floats, Dimension> targets;
    for (int a = 0; a < Dimension; ++a) targets[a] = simd::broadcast(position[a]);
    const Sums sums = evaluate(targets, sources);
    Point force;
    for (int a = 0; a < Dimension; ++a) force[a] = sums.force[a][0];
    return {sums.kernel[0], force};
}

template class Repulsion<2>;
template class Repulsion<3>;

}  // namespace lowdim
