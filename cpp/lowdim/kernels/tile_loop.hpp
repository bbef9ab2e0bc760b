// The loops of the tile kernel, for any term.
//
// A term is a type with `add(total, a, b)`, which adds what a vector of left values and one of right values
// contribute, and `height`, the rows whose sums fit in registers beside what `add` needs.
#pragma once

#include "lowdim/kernels/tile.hpp"

namespace lowdim {

struct Product {
    static constexpr int height = tile_rows;
    template <class V>
    static V add(V total, V a, V b) {
        return simd::multiply_add(a, b, total);
    }
};

/// One tile: `Height` rows from `first` against `Vectors` vectors of the panel at `column`.
template <class Term, class T, int Height, int Vectors>
void run_tile(const Left<T>& left, Index first, const Right<T>& right, Index column, Range depth, View<T> out,
              Start start) {
    using V = simd::Vector<T>;
    constexpr int lanes = simd::lanes<T>;
    const T* rows[Height];
    V sums[Height][Vectors];
#pragma GCC unroll 6
    for (int r = 0; r < Height; ++r) {
        const Index row = left.picks ? left.picks[first + r] : first + r;
        rows[r] = left.data + row * left.row_stride;
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) {
            if (start == Start::resume) {
                sums[r][v] = simd::load(out[first + r] + column + v * lanes);
            } else if (start == Start::add) {
                sums[r][v] = V{};
            } else {
                sums[r][v] = right.offsets ? simd::load(right.offsets + column + v * lanes) : V{};
                if (left.offsets) sums[r][v] += left.offsets[row];
            }
        }
    }

    const T* panel = right.cell(depth.begin, column);
    const Index left_step = left.depth_stride, right_step = right.depth_stride;
#pragma GCC unroll 2
    for (Index t = depth.begin * left_step, steps = depth.size(); steps > 0; --steps, t += left_step) {
        V columns[Vectors];
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) columns[v] = simd::load(panel + v * lanes);
#pragma GCC unroll 6
        for (int r = 0; r < Height; ++r) {
            const V value = simd::broadcast(rows[r][t]);
#pragma GCC unroll 4
            for (int v = 0; v < Vectors; ++v) sums[r][v] = Term::add(sums[r][v], value, columns[v]);
        }
        panel += right_step;
    }

#pragma GCC unroll 6
    for (int r = 0; r < Height; ++r) {
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) {
            T* target = out[first + r] + column + v * lanes;
            simd::store(target, start == Start::add ? simd::load(target) + sums[r][v] : sums[r][v]);
        }
    }
}

template <class Term, class T, int Vectors>
void run_panel(const Left<T>& left, const Right<T>& right, Index column, Range depth, View<T> out, Start start) {
    Index row = 0;
    const auto run = [&]<int Height>() {
        run_tile<Term, T, Height, Vectors>(left, row, right, column, depth, out, start);
        row += Height;
    };
    // Eight rows run as 4 + 4, because two leave the pipeline idle.
    while (left.rows - row >= Term::height && left.rows - row != 8) run.template operator()<Term::height>();
    while (left.rows - row >= 4) run.template operator()<4>();
    if (left.rows - row == 3) run.template operator()<3>();
    if (left.rows - row == 2) run.template operator()<2>();
    if (left.rows - row == 1) run.template operator()<1>();
}

/// As deep as a slice of a panel that stays in the first-level cache while the rows pass by. Benchmark: kmeans-flat.
inline constexpr Index cached_slice = 256;

/// out(i, j) = the terms of left(i, t) and right(t, j), added over t. Slices after the first start as `later` says.
template <class Term, class T>
void run_tiles(const Left<T>& left, const Right<T>& right, View<T> out, Start start = Start::fresh,
               Start later = Start::resume, Index longest_slice = cached_slice) {
    const Index slice = divide_up(right.depth, divide_up(right.depth, longest_slice));
    for (Range depth : Blocks(right.depth, slice)) {
        for (Range panel : Blocks(right.columns, panel_width<T>)) {
            // A few picked rows are done with a panel before the hardware has fetched the next.
            if (left.picks && left.rows < 6 * tile_rows && panel.end < right.columns) {
                for (Index t = depth.begin; t < depth.end; ++t) __builtin_prefetch(right.cell(t, panel.end), 0, 2);
            }
            with_vectors_for<T>(panel, [&]<int Vectors>() {
                run_panel<Term, T, Vectors>(left, right, panel.begin, depth, out, start);
            });
        }
        start = later;
    }
}

/// The most terms that `run_tiles_accurately` puts in one running sum.
inline constexpr Index accurate_slice = 128;

/// Slices are summed apart and then added, and stretches of slices are added with compensation. At any depth, a sum is
/// off by at most (accurate_slice + short_sum + 2) u of its terms' magnitudes.
template <class Term>
void run_tiles_accurately(const Left<double>& left, const Right<double>& right, View<double> out) {
    const auto run = [&](Range depth, View<double> sums) {
        Left<double> part = left;
        part.data += depth.begin * left.depth_stride;
        run_tiles<Term>(part, right.depth_block(depth), sums, Start::fresh, Start::add, accurate_slice);
    };
    constexpr Index stretch = short_sum * accurate_slice;
    run({0, std::min(stretch, right.depth)}, out);
    if (right.depth <= stretch) return;
    Dense<double> part(left.rows, right.columns), excess(left.rows, right.columns);
    for (Range depth : Blocks(Range{stretch, right.depth}, stretch)) {
        run(depth, part);
        for (Index r = 0; r < left.rows; ++r) {
            for (Index j = 0; j < right.columns; ++j) add_compensated(out[r][j], excess[r][j], part[r][j]);
        }
    }
}

}  // namespace lowdim
