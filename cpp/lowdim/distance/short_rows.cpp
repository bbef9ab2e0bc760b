#include <array>

#include "lowdim/distance/nearest.hpp"

namespace lowdim {
namespace {

using simd::Floats;
/// Eight sums, which leave registers for the best so far. Benchmark: kmeans-low.
constexpr int vectors = 2, points_at_once = 4;

struct BestTwo {
    Floats best = simd::broadcast(float_infinity), second = best;
    simd::Integers place{};

    void offer(Floats value, Id point) {
        place = value < best ? simd::broadcast(point) : place;
        second = simd::min(second, simd::max(best, value));
        best = simd::min(best, value);
    }
};

}  // namespace

void guess_nearest_in_short_rows(const Screen& screen, std::span<const Id> rows, Nearest* nearest) {
    const Right<float> points = screen.packed().panels();
    const Rounding rounding{float32_error(points.depth)};
    constexpr Index lanes = simd::lanes<float>;
    Dense<float> columns(points.depth, 16 * vectors * lanes);
    for (Range batch : Blocks(std::ssize(rows), columns.columns())) {
        checkpoint();
        screen.rows().read_transposed(rows.subspan(batch.begin, batch.size()), columns);
        for (Range part : Blocks(batch.size(), vectors * lanes)) {
            const auto cell = [&](Index t, int v) { return simd::load(columns[t] + part.begin + v * lanes); };
            BestTwo best_two[vectors];
            for (Id first = 0; first < points.columns; first += points_at_once) {
                const float* panel = points.cell(0, first);
                Floats sums[points_at_once][vectors];
                for (int p = 0; p < points_at_once; ++p) {
                    for (int v = 0; v < vectors; ++v) sums[p][v] = simd::broadcast(points.offsets[first + p]);
                }
                for (Index t = 0; t < points.depth; ++t, panel += panel_width<float>) {
                    for (int p = 0; p < points_at_once; ++p) {
                        for (int v = 0; v < vectors; ++v)
                            sums[p][v] = simd::multiply_add(simd::broadcast(panel[p]), cell(t, v), sums[p][v]);
                    }
                }
                for (int p = 0; p < points_at_once; ++p) {
                    for (int v = 0; v < vectors; ++v) best_two[v].offer(sums[p][v], first + p);
                }
            }
            for (int v = 0; v < vectors; ++v) {
                Floats squared_norm{};
                for (Index t = 0; t < points.depth; ++t)
                    squared_norm = simd::multiply_add(cell(t, v), cell(t, v), squared_norm);
                const Floats margin = rounding.margin(squared_norm);
                const Floats upper = best_two[v].best + squared_norm + margin +
                                     2 * simd::gather(screen.packed().margins(),
                                                      std::bit_cast<std::array<Id, lanes>>(best_two[v].place).data());
                const Floats other_lower = best_two[v].second + squared_norm - margin;
                for (Index lane = 0; lane < std::min(lanes, part.size() - v * lanes); ++lane) {
                    nearest[batch.begin + part.begin + v * lanes + lane] = {best_two[v].place[lane], upper[lane],
                                                                            other_lower[lane]};
                }
            }
        }
    }
}

}  // namespace lowdim
