// Each new row is laid out on its own, with its neighbours and its samples across the lanes of a vector.
#include "lowdim/embed/map.hpp"
#include "lowdim/embed/umap.hpp"
#include "lowdim/embed/umap_forces.hpp"
#include "lowdim/kernels/simd_math.hpp"
#include "lowdim/runtime/parallel.hpp"
#include "lowdim/runtime/random.hpp"

namespace lowdim {
namespace {

using simd::Floats;

/// The map's points in a random order, an axis to a row, so that a run of them is a sample that loads as whole vectors.
Dense<float> shuffled(const Map& map, Index samples, Random random) {
    std::vector<Id> order = consecutive({0, map.size()});
    for (Index place = map.size() - 1; place > 0; --place) std::swap(order[place], order[random.below(place + 1)]);
    Dense<float> cells(2 * map.planes(), map.size() + round_up(samples, simd::lanes<float>));
    for (Index axis = 0; axis < map.dimension(); ++axis) {
        for (Index place = 0; place < cells.columns(); ++place)
            cells[axis][place] = map.at(order[place % map.size()], axis);
    }
    return cells;
}

/// The force on one new point.
class Forces {
public:
    Forces(const Map& map, const Dense<float>& others, const UmapOptions& options)
        : map_(map), others_(others), options_(options), offset_(axes()), total_(axes()) {}

    /// The sample of other points begins at `start` in the shuffled order.
    void compute(const float* position, const Edges& edges, Index start, float* force) {
        std::ranges::fill(total_, Floats{});
        Floats degree{};
        for_each_edge_vector(edges, 0, [&](const Id* targets, Floats weight) {
            for (Index plane = 0; plane < map_.planes(); ++plane) {
                const auto [x, y] = map_.gather(plane, targets);
                offset_[2 * plane] = position[2 * plane] - x;
                offset_[2 * plane + 1] = position[2 * plane + 1] - y;
            }
            add(umap_attraction, weight);
            degree += weight;
        });
        const Index end = start + options_.samples;
        const Floats weight =
            simd::broadcast(options_.repulsion * simd::sum(degree) / static_cast<float>(options_.samples));
        for (Index place = start; place < end; place += simd::lanes<float>) {
            for (Index axis = 0; axis < axes(); ++axis)
                offset_[axis] = position[axis] - simd::load(others_[axis] + place);
            add(umap_repulsion, simd::lane_numbers() < static_cast<Id>(end - place) ? weight : Floats{});
        }
        for (Index axis = 0; axis < axes(); ++axis) force[axis] = simd::sum(total_[axis]);
    }

    Index axes() const { return 2 * map_.planes(); }

private:
    void add(auto&& coefficient_of, Floats weight) {
        Floats t = simd::broadcast(least_squared_distance);
        for (Floats offset : offset_) t = simd::multiply_add(offset, offset, t);
        const Floats coefficient = coefficient_of(t, options_.a * simd::rough_power(t, options_.b), options_.b);
        for (Index axis = 0; axis < axes(); ++axis)
            total_[axis] = simd::multiply_add(weight, clipped(coefficient * offset_[axis]), total_[axis]);
    }

    const Map& map_;
    const Dense<float>& others_;
    const UmapOptions& options_;
    Buffer<Floats> offset_, total_;
};

}  // namespace

void umap_place(View<const float> points, View<const Id> neighbors, View<const float> weights,
                const UmapOptions& options, View<float> placed) {
    constexpr Index epochs = 50;
    const Map map(points);
    const Random random(options.seed);
    const Dense<float> others = shuffled(map, options.samples, random.branch(0));
    std::vector<Adam> schedule;
    for (Index epoch = 0; epoch < epochs; ++epoch) schedule.emplace_back(epoch, epochs, 0.1f * options.learning_rate);

    parallel_for(Blocks(neighbors.rows, 64), [&](Range block) {
        Forces forces(map, others, options);
        const Index axes = forces.axes(), count = neighbors.columns;
        for (Index row = block.begin; row < block.end; ++row) {
            Edges own{{0, count}, {neighbors[row], neighbors[row] + count}, {weights[row], weights[row] + count}};
            pad(own);
            checkpoint();
            const Id start = most_central_neighbor(map, neighbors[row], weights[row], count);
            const Index vectors = divide_up(axes, simd::lanes<float>);
            std::vector<float> position(vectors * simd::lanes<float>), force(position.size());
            Buffer<Floats> mean(vectors, Floats{}), square(vectors, Floats{});
            for (Index axis = 0; axis < axes; ++axis) position[axis] = map.at(start, axis);
            for (Index epoch = 0; epoch < epochs; ++epoch) {
                forces.compute(position.data(), own, random.branch(epoch + 1).below(map.size()), force.data());
                for (Index v = 0; v < vectors; ++v) {
                    float* cells = &position[v * simd::lanes<float>];
                    simd::store(cells,
                                simd::load(cells) + schedule[epoch].step(simd::load(&force[v * simd::lanes<float>]),
                                                                         mean[v], square[v]));
                }
            }
            std::copy_n(position.begin(), placed.columns, placed[row]);
        }
    });
}

}  // namespace lowdim
