// Coordinates in a map, laid out for gathering a row's neighbours into vectors.
#pragma once

#include <array>

#include "lowdim/embed/affinities.hpp"
#include "lowdim/kernels/simd.hpp"

namespace lowdim {

/// Axes are stored in pairs, so that one load fetches two coordinates of a point. An odd last axis
/// is paired with zeros.
class Map {
public:
    Map(Index size, Index dimension) : size_(size), dimension_(dimension), cells_(2 * planes() * size, 0.0f) {}
    explicit Map(View<const float> points) : Map(points.rows, points.columns) {
        for (Index point = 0; point < size_; ++point) {
            for (Index axis = 0; axis < dimension_; ++axis) at(point, axis) = points[point][axis];
        }
    }
    void write(View<float> points) const {
        for (Index point = 0; point < size_; ++point) {
            for (Index axis = 0; axis < dimension_; ++axis) points[point][axis] = at(point, axis);
        }
    }

    Index size() const { return size_; }
    Index dimension() const { return dimension_; }
    Index planes() const { return divide_up(dimension_, 2); }
    float& at(Index point, Index axis) { return cells_[2 * (axis / 2 * size_ + point) + axis % 2]; }
    float at(Index point, Index axis) const { return cells_[2 * (axis / 2 * size_ + point) + axis % 2]; }

    /// Both coordinates in one plane of a vector's worth of points.
    std::array<simd::Floats, 2> gather(Index plane, const Id* points) const {
        const float* cells = &cells_[2 * plane * size_];
        const auto pair = [&](int lane) {
            double both;
            std::memcpy(&both, cells + 2 * Index{points[lane]}, sizeof both);
            return both;
        };
        // Points are dealt two by two to `low` and `high`, so that no shuffle crosses 128 bits.
        const auto halves = [&]<int... Slot>(std::integer_sequence<int, Slot...>) {
            return std::array{std::bit_cast<simd::Floats>(simd::Doubles{pair(Slot / 2 * 4 + Slot % 2)...}),
                              std::bit_cast<simd::Floats>(simd::Doubles{pair(Slot / 2 * 4 + Slot % 2 + 2)...})};
        }(std::make_integer_sequence<int, simd::lanes<double>>{});
        return [low = halves[0], high = halves[1]]<int... Lane>(std::integer_sequence<int, Lane...>) {
            constexpr int width = sizeof...(Lane);
            return std::array{
                __builtin_shufflevector(low, high, (Lane / 4 * 4 + Lane % 2 * 2 + Lane % 4 / 2 * width)...),
                __builtin_shufflevector(low, high, (Lane / 4 * 4 + Lane % 2 * 2 + Lane % 4 / 2 * width + 1)...)};
        }(std::make_integer_sequence<int, simd::lanes<float>>{});
    }

    /// Sets those of consecutive points.
    void set(Index plane, Index first, simd::Floats x, simd::Floats y) {
        float* cells = &cells_[2 * (plane * size_ + first)];
        [&]<int... Lane>(std::integer_sequence<int, Lane...>) {
            constexpr int width = sizeof...(Lane);
            simd::store(cells, __builtin_shufflevector(x, y, (Lane / 2 + Lane % 2 * width)...));
            simd::store(cells + width, __builtin_shufflevector(x, y, (width / 2 + Lane / 2 + Lane % 2 * width)...));
        }(std::make_integer_sequence<int, simd::lanes<float>>{});
    }

private:
    Index size_, dimension_;
    Buffer<float> cells_;
};

/// Between gathers, the hardware does not fetch the edges soon enough. Benchmarks: tsne, umap-million.
inline constexpr Index edges_fetched_ahead = 512;

/// Calls `visit(targets, weights)` for each vector's worth of a row's edges. Lanes past the row's end
/// have weight zero. The edge arrays must have been padded.
template <class Visit>
[[gnu::always_inline]] inline void for_each_edge_vector(const Edges& edges, Index row, Visit&& visit) {
    const Range range = edges.of(row);
    for (Index first = range.begin; first < range.end; first += simd::lanes<float>) {
        simd::prefetch_line(edges.weights.data() + first + edges_fetched_ahead);
        simd::prefetch_line(edges.targets.data() + first + edges_fetched_ahead);
        const auto inside = simd::lane_numbers() < static_cast<Id>(range.end - first);
        visit(&edges.targets[first], inside ? simd::load(&edges.weights[first]) : simd::Floats{});
    }
}

/// Lets whole vectors be read at the end of the last row.
inline void pad(Edges& edges) {
    edges.targets.resize(edges.offsets.back() + simd::lanes<float>, 0);
    edges.weights.resize(edges.offsets.back() + simd::lanes<float>, 0.0f);
}

/// The same graph, in which row r is the old row order[r].
Edges renumbered(const Edges& edges, const std::vector<Id>& order);

/// Where a new row starts: at the neighbour around which most of its weight lies. A mean could fall
/// in the gap between two groups.
Id most_central_neighbor(const Map& map, const Id* neighbors, const float* weights, Index count);

}  // namespace lowdim
