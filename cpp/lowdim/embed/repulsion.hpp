// t-SNE's sums over all pairs, by a tree of quadrupoles (after Barnes and Hut, 1986).
#pragma once

#include <array>

#include "lowdim/embed/map.hpp"

namespace lowdim {

/// With w = 1 / (1 + |y - x|^2), gives each point y the sums of w and of w^2 (y - x) over the points x.
///
/// A node of the tree stands in for its points when its radius is below `angle` * sqrt(1 / 4 + r^2), where r is its
/// distance. The constant is there because w is smooth within a unit. For the same reason, in two dimensions the sums
/// are interpolated across any node that is narrower than `angle`. So dense regions cost little.
/// An angle of 0 gives the exact sums.
template <int Dimension>
class Repulsion {
public:
    using Point = std::array<float, Dimension>;

    Repulsion(Index size, float angle);

    /// Regroups the points into leaves. A stale grouping is as accurate, only slower.
    void sort(const Map& map);
    /// The points in the order of the leaves. The caller renumbers them so, and the tree follows.
    std::vector<Id> adopt_order();
    /// Takes note of the points' positions.
    void update(const Map& map);

    /// Writes every point's force, and returns the sum of w over all ordered pairs.
    double forces(Map& out) const;

    /// The sum of w and the force at any position.
    std::pair<float, Point> at(const Point& position) const;

private:
    static constexpr int leaf_size = 32;
    static constexpr int products = Dimension * (Dimension + 1) / 2;

    struct Node {
        Point centre;
        float squared_radius;
        float mass;
        std::array<float, products> moments;  ///< Sums of products of offsets from the centre.
    };
    struct Box {
        Point low, high;
    };
    struct Sources {
        std::vector<Id> nodes, leaves;
    };
    struct Sums;

    /// Leaves are consecutive runs of `order_`. A node over a range of leaves is stored at the gap where
    /// it splits, so nodes and leaves alternate in one array.
    static Index node_of(Range leaves) { return leaves.size() == 1 ? 2 * leaves.begin : 2 * middle_of(leaves) - 1; }
    static Index middle_of(Range leaves) { return leaves.begin + leaves.size() / 2; }
    Range points_of(Range leaves) const { return {leaves.begin * leaf_size, std::min(leaves.end * leaf_size, size_)}; }

    template <class Visit>
    void for_each_branch(Range leaves, Index longest, Visit&& visit) const;
    void split(std::vector<std::pair<Point, Id>>& points, Range leaves) const;
    void summarize(const Map& map, Range leaves, Index ready);
    void collect(const Box& box, Range leaves, Sources& sources) const;
    Sums evaluate(const std::array<simd::Floats, Dimension>& targets, const Sources& sources) const;
    double write_forces(Range leaves, Map& out, auto&& sums_at) const;
    double forces_on(Range leaves, Sources& sources, Map& out) const;

    Index size_, leaves_;
    float squared_angle_;
    std::vector<Id> order_;
    Dense<float> coordinates_;  ///< A row per axis, in the order of the leaves.
    std::vector<Node> nodes_;
    std::vector<Box> boxes_;
};

}  // namespace lowdim
