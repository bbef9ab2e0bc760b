#include "lowdim/decomposition/ica.hpp"

#include "lowdim/kernels/simd_math.hpp"
#include "lowdim/kernels/tile.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

using simd::Doubles;

/// g(s) and g'(s).
std::pair<Doubles, Doubles> derivatives(Doubles s, Contrast contrast) {
    if (contrast == Contrast::cube) return {s * s * s, 3 * s * s};
    if (contrast == Contrast::exp) {
        const Doubles bell = simd::exp(-0.5 * s * s);
        return {s * bell, (1 - s * s) * bell};
    }
    const Doubles decay = simd::exp(-2 * simd::abs(s)), size = (1 - decay) / (1 + decay);
    return {s < 0 ? -size : size, 1 - size * size};
}

}  // namespace

Dense<double> ica_update(View<const double> white, View<const double> unmixing, Contrast contrast) {
    constexpr Index height = 16 * tile_rows;
    const Index count = unmixing.rows, dimension = white.columns;
    const Dense<double> directions = transposed(unmixing);
    // Column c holds the sum of z g for source c, and below it the sum of g'.
    Dense<double> total(dimension + 1, count);
    parallel_reduce(
        blocks_by_cost(white.rows, count * (dimension + 8) / 2, height),
        [&](Range task) {
            Dense<double> part(dimension + 1, count), sources(height, count);
            for (Range block : Blocks(task, height)) {
                const View<const double> rows = white.row_block(block);
                multiply(Left<double>::of(rows), Right<double>::of(directions), sources.view());
                for (Index r = 0; r < block.size(); ++r) {
                    for (Index c = 0; c < count; c += simd::lanes<double>) {
                        const auto [value, slope] = derivatives(simd::load(sources[r] + c), contrast);
                        simd::store(sources[r] + c, value);
                        simd::store(part[dimension] + c, simd::load(part[dimension] + c) + slope);
                    }
                }
                multiply(Left<double>::transpose_of(rows),
                         Right<double>::of(sources.view().row_block({0, block.size()})), part.view(), Start::resume);
            }
            return part;
        },
        [&](const Dense<double>& part) { total += part; });

    Dense<double> update(count, dimension);
    for (Index c = 0; c < count; ++c) {
        for (Index j = 0; j < dimension; ++j)
            update[c][j] = (total[j][c] - unmixing[c][j] * total[dimension][c]) / static_cast<double>(white.rows);
    }
    return update;
}

}  // namespace lowdim
