// Each lane of a vector follows one point, so that no sum crosses lanes and no loop has a ragged end.
#include "lowdim/embed/umap.hpp"

#include <optional>

#include "lowdim/embed/densmap.hpp"
#include "lowdim/embed/map.hpp"
#include "lowdim/embed/umap_forces.hpp"
#include "lowdim/kernels/simd_math.hpp"
#include "lowdim/runtime/parallel.hpp"
#include "lowdim/runtime/random.hpp"

namespace lowdim {
namespace {

using simd::Floats;
constexpr Index slice_rows = simd::lanes<float>;
/// Rows are sorted by degree within windows this long, which keeps neighbours near in memory. The repelling points of
/// an epoch are drawn from a pool that stays in cache. Benchmarks: umap, umap-million.
constexpr Index sorting_window = 1024, largest_pool = 8192;

/// Sliced ELLPACK: the first edges of a slice of rows, then their second edges, and so on. Rows of like degree share a
/// slice, so little of it is padding.
struct SlicedEdges {
    explicit SlicedEdges(const Edges& edges) : order(consecutive({0, edges.size()})), starts{0} {
        const Blocks windows(edges.size(), sorting_window), slices(edges.size(), slice_rows);
        std::vector<Id> number(edges.size());
        parallel_for(windows, [&](Range window) {
            std::ranges::stable_sort(std::span(order).subspan(window.begin, window.size()), {},
                                     [&](Id row) { return -edges.of(row).size(); });
            for (Index place = window.begin; place < window.end; ++place) number[order[place]] = static_cast<Id>(place);
        });
        for (Range slice : slices) starts.push_back(starts.back() + slice_rows * edges.of(order[slice.begin]).size());
        targets.resize(starts.back()), weights.resize(starts.back());
        parallel_for(windows, [&](Range window) {
            for (Index place = window.begin; place < round_up(window.end, slice_rows); ++place) {
                const Range own = place < window.end ? edges.of(order[place]) : Range{}, cells = of(place / slice_rows);
                for (Index edge = own.begin, cell = cells.begin + place % slice_rows; cell < cells.end;
                     ++edge, cell += slice_rows) {
                    targets[cell] = edge < own.end ? number[edges.targets[edge]] : 0;
                    weights[cell] = edge < own.end ? edges.weights[edge] : 0;
                }
            }
        });
    }

    Index count() const { return std::ssize(starts) - 1; }
    Range of(Index slice) const { return {starts[slice], starts[slice + 1]}; }

    std::vector<Id> order;  ///< The row in each place.
    std::vector<Index> starts;
    Buffer<Id> targets;
    Buffer<float> weights;
};

/// The forces on one slice of points. `Planes` = 0 takes the number of planes at run time.
template <int Planes>
class SliceForces {
public:
    using Point = std::conditional_t<Planes == 0, Buffer<Floats>, std::array<Floats, 2 * Planes>>;

    SliceForces(const Map& map, const UmapOptions& options)
        : map_(map), options_(options), power_(options.a, options.b) {
        if constexpr (Planes == 0) {
            position = zeros(), total = zeros();
            std::ranges::generate(offsets_, [&] { return zeros(); });
        }
    }

    /// `pool` has an axis to a row. Each lane takes its own points from the column `start` on.
    [[gnu::always_inline]] void compute(const SlicedEdges& edges, Index slice, const Dense<float>& pool, Index start,
                                        Index samples) {
        Id own[slice_rows];
        simd::store(own, simd::lane_numbers() + static_cast<Id>(slice * slice_rows));
        for (Index plane = 0; plane < axes() / 2; ++plane)
            std::ranges::copy(map_.gather(plane, own), position.begin() + 2 * plane);
        std::ranges::fill(total, Floats{});

        const Range cells = edges.of(slice);
        Floats degree{};
        in_fours(cells.size() / slice_rows, umap_attraction, [&](Index edge, Point& offset) {
            const Index cell = cells.begin + edge * slice_rows;
            simd::prefetch_line(edges.targets.data() + cell + edges_fetched_ahead);
            simd::prefetch_line(edges.weights.data() + cell + edges_fetched_ahead);
            for (Index plane = 0; plane < axes() / 2; ++plane) {
                const auto [x, y] = map_.gather(plane, &edges.targets[cell]);
                offset[2 * plane] = position[2 * plane] - x;
                offset[2 * plane + 1] = position[2 * plane + 1] - y;
            }
            degree += simd::load(&edges.weights[cell]);
            return simd::load(&edges.weights[cell]);
        });
        const Floats weight = degree * (options_.repulsion / static_cast<float>(samples));
        in_fours(samples, umap_repulsion, [&](Index sample, Point& offset) {
            for (Index axis = 0; axis < axes(); ++axis)
                offset[axis] = position[axis] - simd::load(pool[axis] + start + sample * slice_rows);
            return weight;
        });
    }

    Index axes() const { return 2 * (Planes > 0 ? Planes : map_.planes()); }

    Point position, total;

private:
    Buffer<Floats> zeros() const { return Buffer<Floats>(axes(), Floats{}); }

    /// Adds the forces of `count` pairs. `load(pair, offset)` sets a pair's offset and gives its weight. One force is a
    /// long chain of steps, so four take each step together.
    [[gnu::always_inline]] void in_fours(Index count, auto&& coefficient_of, auto&& load) {
        const auto add = [&]<int... Pair>(Index first,
                                          std::integer_sequence<int, Pair...>) __attribute__((always_inline)) {
            const Floats weights[] = {load(first + Pair, offsets_[Pair])...};
            const Floats t[] = {squared_length(offsets_[Pair])...}, grown[] = {power_(t[Pair])...};
            const Floats coefficients[] = {coefficient_of(t[Pair], grown[Pair], options_.b)...};
            for (Index axis = 0; axis < axes(); ++axis)
                total[axis] += (... + (weights[Pair] * clipped(coefficients[Pair] * offsets_[Pair][axis])));
        };
        Index first = 0;
        for (; first + 4 <= count; first += 4) add(first, std::make_integer_sequence<int, 4>{});
        for (; first < count; ++first) add(first, std::make_integer_sequence<int, 1>{});
    }

    static Floats squared_length(const Point& offset) {
        Floats t = simd::broadcast(least_squared_distance);
        for (Floats along : offset) t = simd::multiply_add(along, along, t);
        return t;
    }

    const Map& map_;
    const UmapOptions options_;
    const simd::CrudePower power_;
    std::array<Point, 4> offsets_;
};

/// `map` holds `size` points in the edges' order, and idle ones up to a whole slice.
template <int Planes>
void lay_out(const SlicedEdges& edges, Index size, const UmapOptions& options, std::optional<DensityForces>& density,
             Map& map) {
    const Random random(options.seed);
    const Index axes = 2 * map.planes(), starts = std::min(size, largest_pool);
    Dense<float> pool(axes, starts + options.samples * slice_rows);
    Map next = map;
    Buffer<Floats> means(edges.count() * axes, Floats{}), squares = means;
    const Blocks blocks = blocks_by_cost(edges.count(), (32 + options.samples) * axes * slice_rows);
    for (Index epoch = 0; epoch < options.epochs; ++epoch) {
        report_progress("UMAP", epoch, options.epochs);
        Random draws = random.branch(epoch);
        for (Index place = 0; place < pool.columns(); ++place) {
            const Index point = draws.below(size);
            for (Index axis = 0; axis < map.dimension(); ++axis) pool[axis][place] = map.at(point, axis);
        }
        // While steps are long, their own noise hides that of a smaller sample.
        const Index samples = 4 * epoch < 3 * options.epochs ? divide_up(options.samples, 2) : options.samples;
        // Adam's first steps have full length whatever the force, and would scramble the start.
        const float warmth = std::min(1.0f, 10.0f * static_cast<float>(epoch + 1) / static_cast<float>(options.epochs));
        const Adam adam(epoch, options.epochs, warmth * options.learning_rate);
        const bool keeps_density = density && static_cast<float>(options.epochs - epoch) <=
                                                  options.density.share * static_cast<float>(options.epochs);
        const Dense<float>* further = keeps_density ? &density->at(map) : nullptr;
        parallel_for(blocks, [&](Range block) __attribute__((flatten)) {
            SliceForces<Planes> forces(map, options);
            for (Index slice = block.begin; slice < block.end; ++slice) {
                for (Index cell = slice * axes; cell < (slice + 1) * axes; ++cell)
                    simd::prefetch_line(&means[cell]), simd::prefetch_line(&squares[cell]);
                forces.compute(edges, slice, pool, draws.branch(slice).below(starts), samples);
                for (Index axis = 0; axis < forces.axes(); ++axis) {
                    const Index cell = slice * axes + axis;
                    if (further) forces.total[axis] += simd::load((*further)[axis] + slice * slice_rows);
                    forces.position[axis] += adam.step(forces.total[axis], means[cell], squares[cell]);
                }
                for (Index plane = 0; plane < forces.axes() / 2; ++plane)
                    next.set(plane, slice * slice_rows, forces.position[2 * plane], forces.position[2 * plane + 1]);
            }
        });
        std::swap(map, next);
    }
}

}  // namespace

void umap(Edges edges, const UmapOptions& options, View<float> points, const std::vector<float>& radii) {
    const SlicedEdges sliced(edges);
    std::optional<DensityForces> density;
    if (!radii.empty()) {
        std::vector<float> in_order;
        for (Id row : sliced.order) in_order.push_back(radii[row]);
        density.emplace(renumbered(edges, sliced.order), std::move(in_order), options);
    }
    edges = {};
    Map map(round_up(points.rows, slice_rows), points.columns);
    for (Index place = 0; place < points.rows; ++place) {
        for (Index axis = 0; axis < points.columns; ++axis) map.at(place, axis) = points[sliced.order[place]][axis];
    }
    if (map.planes() == 1) lay_out<1>(sliced, points.rows, options, density, map);
    else lay_out<0>(sliced, points.rows, options, density, map);
    for (Index place = 0; place < points.rows; ++place) {
        for (Index axis = 0; axis < points.columns; ++axis) points[sliced.order[place]][axis] = map.at(place, axis);
    }
}

}  // namespace lowdim
