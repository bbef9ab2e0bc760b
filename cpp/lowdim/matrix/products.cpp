#include "lowdim/matrix/products.hpp"

#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

// Dense rows are read in pieces of this shape, which stay in the second-level cache. The width is
// no power of two, which would map the rows of a piece to the same cache sets. Benchmarks: pca-tall, pca-wide.
constexpr Index piece_rows = 8 * tile_rows;
constexpr Index piece_columns = 240;
/// Long sparse blocks keep first the directions and then the sums in cache. Benchmark: pca-sparse.
constexpr Index sparse_block_rows = 4096;

/// Calls `use(piece, columns)` for each piece of the block's rows.
template <class T, class Use>
void for_each_piece(const Rows& rows, Range block, Use&& use) {
    Dense<T> cells(block.size(), std::min(rows.dimension(), piece_columns), Unset{});
    for (Range columns : Blocks(rows.dimension(), piece_columns)) {
        for (Index r = 0; r < block.size(); ++r) rows.read(RowAndNext::in(block, block.begin + r), columns, cells[r]);
        use(View<const T>(cells.view().column_block({0, columns.size()})), columns);
    }
}

/// Accumulates Z' left, block by block. For sparse rows the origin and factors are applied at the end.
class BackProjection {
public:
    BackProjection(const Rows& rows, Index width) : rows_(rows), sums_(rows.dimension() + 1, width) {}

    void add(Range block, View<const double> left) {
        if (!rows_.sparse()) {
            for_each_piece<double>(rows_, block, [&](View<const double> piece, Range columns) {
                multiply(Left<double>::transpose_of(piece), Right<double>::of(left), sums_.view().row_block(columns),
                         Start::resume);
            });
            return;
        }
        parallel_for(blocks_per_thread(sums_.rows()), [&](Range own) {
            for (Index r = 0; r < block.size(); ++r) add_sparse_row(block.begin + r, left[r], own);
        });
    }

    void merge(const BackProjection& other) { sums_ += other.sums_; }

    Dense<double> result() const {
        Dense<double> total(sums_.view().row_block({0, rows_.dimension()}));
        const double* left_sums = sums_[rows_.dimension()];
        for (Index j = 0; rows_.sparse() && j < total.rows(); ++j) {
            for (Index c = 0; c < total.columns(); ++c) {
                total[j][c] = (total[j][c] - rows_.origin()[j] * left_sums[c]) * rows_.factor()[j];
            }
        }
        return total;
    }

private:
    /// Adds to the rows `own` of the sums.
    void add_sparse_row(Index row, const double* left, Range own) {
        constexpr Index line = cache_line / sizeof(double), lanes = simd::lanes<double>, ahead = 16;
        const Range cells = rows_.storage().cells(row, own);
        const Id* indices = rows_.storage().indices;
        const Index stride = sums_.stride();
        for (Index first = 0; first < sums_.columns(); first += line) {
            simd::Doubles scaled[line / lanes];
            for (Index v = 0; v < line / lanes; ++v)
                scaled[v] = simd::load(left + first + v * lanes) * rows_.row_factor(row);
            double* sums = sums_[0] + first;
            const auto add = [&](Index j, double value) {
                for (Index v = 0; v < line / lanes; ++v) {
                    double* target = sums + j * stride + v * lanes;
                    simd::store(target, simd::multiply_add(simd::broadcast(value), scaled[v], simd::load(target)));
                }
            };
            rows_.storage().visit([&](const auto* values) {
                for (Index cell = cells.begin; cell < cells.end; ++cell) {
                    simd::prefetch_line(sums + indices[std::min(cell + ahead, cells.end - 1)] * stride);
                    add(indices[cell], values[cell]);
                }
            });
            if (own.contains(rows_.dimension())) add(rows_.dimension(), 1.0);
        }
    }

    const Rows& rows_;
    Dense<double> sums_;  ///< The extra last row sums `left` itself.
};

/// Z' left, where `left_of(block)` gives the rows of `left` on demand.
template <class LeftOf>
Dense<double> back_project_blocks(const Rows& rows, Index width, LeftOf&& left_of) {
    // A segment must hold many more cells than the sums that it hands back.
    const Index segment_cells = std::max<Index>(1 << 15, (rows.sparse() ? 32 : 96) * rows.dimension());
    BackProjection total(rows, width);
    const Blocks segments(rows.size(), round_up(divide_up(segment_cells, rows.row_cost()), piece_rows));
    const auto compute = [&](Range segment) {
        BackProjection part(rows, width);
        for (Range block : Blocks(segment, rows.sparse() ? sparse_block_rows : piece_rows)) {
            checkpoint();
            part.add(block, left_of(block));
        }
        return part;
    };
    const auto merge = [&](const BackProjection& part) { total.merge(part); };
    if (rows.sparse()) nested_reduce(segments, compute, merge);
    else parallel_reduce(segments, compute, merge);
    return total.result();
}

}  // namespace

Dense<double> product(View<const double> a, View<const double> b) {
    Panels<double> panels(b.rows, b.columns);
    for (Index t = 0; t < b.rows; ++t) panels.set_row(t, b[t]);
    Dense<double> result(a.rows, b.columns);
    parallel_for(blocks_by_cost(a.rows, a.columns * b.columns / 8, piece_rows), [&](Range block) {
        multiply(Left<double>::of(a.row_block(block)), panels.right(), result.view().row_block(block));
    });
    return result;
}

Dense<double> cross_product(View<const double> a, View<const double> b) {
    constexpr Index depth = 64;
    Dense<double> total(a.columns, b.columns);
    parallel_reduce(
        blocks_by_cost(a.rows, a.columns * b.columns / 8, 4 * depth),
        [&](Range segment) {
            Dense<double> part(a.columns, b.columns);
            for (Range block : Blocks(segment, depth)) {
                multiply(Left<double>::transpose_of(a.row_block(block)), Right<double>::of(b.row_block(block)),
                         part.view(), Start::resume);
            }
            return part;
        },
        [&](const Dense<double>& part) { total += part; });
    return total;
}

template <class T>
Projector<T>::Projector(const Rows& rows, View<const double> directions)
    : rows_(rows), directions_(directions.rows, directions.columns) {
    // For sparse rows, (x - origin) factor v = x (factor v) - origin (factor v).
    std::vector<T> scaled(directions.columns);
    for (Index j = 0; j < directions.rows; ++j) {
        const double factor = rows.sparse() ? rows.factor()[j] : 1.0;
        for (Index c = 0; c < directions.columns; ++c) scaled[c] = static_cast<T>(directions[j][c] * factor);
        directions_.set_row(j, scaled.data());
        for (Index c = 0; rows.sparse() && c < directions.columns; ++c) {
            directions_.offset(c) -= static_cast<T>(rows.origin()[j] * scaled[c]);
        }
    }
}

template <class T>
void Projector<T>::project(Range block, View<T> out) const {
    const Right<T> right = directions_.right();
    if (!rows_.sparse()) {
        for_each_piece<T>(rows_, block, [&](View<const T> piece, Range columns) {
            multiply(Left<T>::of(piece), right.depth_block(columns), out,
                     columns.begin == 0 ? Start::fresh : Start::resume);
        });
        return;
    }
    for (Range panel : Blocks(right.columns, panel_width<T>)) {
        const Right<T> part = right.column_block(panel);
        for (Index r = 0; r < block.size(); ++r) {
            T* sums = out[r] + panel.begin;
            std::copy_n(part.offsets, round_up(panel.size(), simd::lanes<T>), sums);
            add_sparse_product(rows_.storage(), block.begin + r, [](Id) { return 1.0; }, part, sums);
            for (Index c = 0; c < panel.size(); ++c) sums[c] *= static_cast<T>(rows_.row_factor(block.begin + r));
        }
    }
}

template class Projector<float>;
template class Projector<double>;

template <class T>
void project(const Rows& rows, View<const double> directions, double multiplier, View<T> out) {
    if (directions.columns == 0) return;
    touch_pages(out.data, out.rows * out.stride * sizeof(T));
    const auto run = [&]<class Arithmetic>() {
        const Projector<Arithmetic> projector(rows, directions);
        const Index height = rows.sparse() ? 1024 : 2 * piece_rows;
        parallel_for(blocks_by_cost(rows.size(), rows.row_cost() * divide_up(directions.columns, 8), height),
                     [&](Range task) {
                         Dense<Arithmetic> scores(std::min(height, task.size()), directions.columns, Unset{});
                         for (Range block : Blocks(task, height)) {
                             projector.project(block, scores);
                             for (Index r = 0; r < block.size(); ++r) {
                                 for (Index c = 0; c < out.columns; ++c)
                                     out[block.begin + r][c] = static_cast<T>(scores[r][c] * multiplier);
                             }
                         }
                     });
    };
    // Sparse rows are centred after the product, which float32 would not survive.
    if (rows.sparse()) run.template operator()<double>();
    else run.template operator()<T>();
}

template void project(const Rows&, View<const double>, double, View<float>);
template void project(const Rows&, View<const double>, double, View<double>);

Dense<double> back_project(const Rows& rows, View<const double> left) {
    return back_project_blocks(rows, left.columns, [&](Range block) { return left.row_block(block); });
}

Dense<double> normal_product(const Rows& rows, View<const double> directions) {
    const Projector<double> projector(rows, directions);
    return back_project_blocks(rows, directions.columns, [&](Range block) {
        Dense<double> scores(block.size(), directions.columns);
        parallel_for(blocks_per_thread(block.size()), [&](Range part) {
            projector.project({block.begin + part.begin, block.begin + part.end}, scores.view().row_block(part));
        });
        return scores;
    });
}

}  // namespace lowdim
