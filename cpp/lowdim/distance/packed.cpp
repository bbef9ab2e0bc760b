#include "lowdim/distance/packed.hpp"

#include "lowdim/runtime/parallel.hpp"

// Sums of floats start from the offsets, and end as bounds. Sums of integers are scaled and offset afterwards.

namespace lowdim {
namespace {

template <class C>
constexpr bool sums_floats = std::is_same_v<typename C::Word, float>;

/// Short rows are read this many cells at a time, so that their loads do not wait on the narrower stores that wrote
/// them, and are fetched this many rows ahead. Benchmarks: hartigan, knn-exact.
constexpr Index cells_loaded_at_once = 512, rows_fetched_ahead = 8;

/// What a tile needs of a vector beside its code.
struct Packed {
    float step, offset, margin;
};

template <class C>
Packed pack(const float* cells, Index dimension, float squared_norm, float margin, Holds holds,
            typename C::Word* code) {
    // A vector that bounds nothing passes for one too long, which is coded as zero.
    const bool bounded = margin < float_infinity;
    const auto [step, doubt] = C::encode(cells, dimension, bounded ? squared_norm : margin, code);
    margin += doubt;
    if (holds != Holds::estimates)
        return {step, Rounding::offset(holds == Holds::distance_bounds ? squared_norm : 0, margin), margin};
    return {step, bounded ? static_cast<float>(C::squared_length(code, dimension) * step * step) : 1e37f, margin};
}

}  // namespace

PackedPoints::PackedPoints(Index count, Index dimension, Coding coding, Index terms, Holds holds)
    : dimension_(dimension), coding_(coding), holds_(holds), rounding_(rounding_of(coding, terms)), margins_(count) {
    const auto make_room = [&]<class C>(C) {
        std::get<Panels<float>>(codes_) = {sums_floats<C> ? C::words(dimension) : 0, count, float_infinity};
        if constexpr (!sums_floats<C>) {
            std::get<Panels<typename C::Word>>(codes_) = {C::words(dimension), count};
            steps_.assign(round_up(count, simd::lanes<float>), 0.0f);
        }
    };
    std::visit(make_room, coding);
}

void PackedPoints::set(Index point, const float* cells, float squared_norm, float doubt) {
    const auto encode = [&]<class C>(C) {
        using Word = typename C::Word;
        // A short code does not repay an allocation. Benchmark: kmeans-tiny.
        const Index words = C::words(dimension_);
        Word short_code[short_row];
        Buffer<Word> long_code(words > short_row ? words : 0);
        Word* code = words > short_row ? long_code.data() : short_code;
        const Packed packed =
            pack<C>(cells, dimension_, squared_norm, rounding_.margin(squared_norm) + doubt, holds_, code);
        margins_[point] = packed.margin;
        std::get<Panels<float>>(codes_).offset(point) = packed.offset;
        if constexpr (!sums_floats<C>) steps_[point] = packed.step;
        std::get<Panels<Word>>(codes_).set_column(point, code, words, Word(sums_floats<C> ? -2 : 1));
    };
    std::visit(encode, coding_);
}

void PackedPoints::set(const PackedRows& rows, std::span<const Id> chosen) {
    const auto transpose = [&]<class C>(C) {
        using Word = typename C::Word;
        std::get<Panels<Word>>(codes_).set_columns(std::get<Dense<Word>>(rows.codes_), chosen,
                                                   Word(sums_floats<C> ? -2 : 1));
        for (Index place = 0; place < std::ssize(chosen); ++place) {
            std::get<Panels<float>>(codes_).offset(place) = rows.offsets_[chosen[place]];
            if constexpr (!sums_floats<C>) steps_[place] = rows.steps_[chosen[place]];
            if (holds_ != Holds::estimates) margins_[place] = rows.margins_[chosen[place]];
        }
    };
    std::visit(transpose, coding_);
}

PackedRows::PackedRows(Index count, Index dimension, Coding coding, Holds holds)
    : coding_(coding),
      holds_(holds),
      rounding_(rounding_of(coding, dimension)),
      loaded_(divide_up(cells_loaded_at_once, dimension), dimension, Unset{}),
      steps_(count),
      offsets_(count),
      margins_(count) {
    std::visit([&]<class C>(C) { std::get<Dense<typename C::Word>>(codes_) = {count, C::words(dimension), Unset{}}; },
               coding);
}

PackedRows::PackedRows(const Rows& rows, std::span<const Id> chosen, Coding coding, Holds holds)
    : PackedRows(std::ssize(chosen), rows.dimension(), coding, holds) {
    parallel_for(blocks_by_cost(size(), 2 * rows.dimension()), [&](Range block) {
        Dense<float> cells(1, rows.dimension(), Unset{});
        for (Index r = block.begin; r < block.end; ++r) {
            if (r + rows_fetched_ahead < block.end && rows.dimension() <= cells_loaded_at_once / rows_fetched_ahead)
                rows.prefetch(chosen[r + rows_fetched_ahead]);
            rows.read(RowAndNext::at(chosen, r), cells[0]);
            set(r, cells);
        }
    });
}

void PackedRows::set(Index first, View<const float> vectors, float doubt) {
    const auto encode = [&]<class C>(C) {
        for (Index r = first; r < first + vectors.rows; ++r) {
            const float squared_norm = simd::squared_norm(vectors[r - first], vectors.columns);
            const Packed packed =
                pack<C>(vectors[r - first], vectors.columns, squared_norm, rounding_.margin(squared_norm) + doubt,
                        holds_, std::get<Dense<typename C::Word>>(codes_)[r]);
            steps_[r] = packed.step, offsets_[r] = packed.offset, margins_[r] = packed.margin;
        }
    };
    std::visit(encode, coding_);
}

[[gnu::flatten]] void PackedRows::load(const Rows& rows, std::span<const Id> chosen) {
    const Index count = std::ssize(chosen), ahead = rows_fetched_ahead;
    for (Range block : Blocks(count, loaded_.rows())) {
        for (Index r = block.begin; r < block.end; ++r) {
            if (loaded_.rows() > ahead && r + ahead < count && chosen[r + ahead] != chosen[r] + ahead)
                rows.prefetch(chosen[r + ahead]);
            rows.read(RowAndNext::at(chosen, r), loaded_[r - block.begin]);
        }
        set(block.begin, loaded_.view().row_block({0, block.size()}));
    }
}

void PackedRows::prefetch(Index r) const {
    std::visit(
        [&]<class C>(C) { simd::prefetch<sums_floats<C> ? 16 : 32>(std::get<Dense<typename C::Word>>(codes_)[r]); },
        coding_);
}

void PackedRows::prefetch_whole(Index r) const {
    const auto fetch = [&]<class C>(C) {
        const Dense<typename C::Word>& codes = std::get<Dense<typename C::Word>>(codes_);
        for (Index word = 0; word < codes.columns(); word += cache_line / 4) simd::prefetch_line(codes[r] + word);
    };
    std::visit(fetch, coding_);
    simd::prefetch_line(&steps_[r]), simd::prefetch_line(&offsets_[r]);
}

void PackedRows::bound(Index count, const Id* picks, const PackedPoints& points, Range columns, View<float> out) const {
    const auto run = [&]<class C>(C) {
        using Word = typename C::Word;
        const Dense<Word>& codes = std::get<Dense<Word>>(codes_);
        const Right<Word> right = std::get<Panels<Word>>(points.codes_).right().column_block(columns);
        if constexpr (sums_floats<C>) {
            multiply({codes[0], count, codes.stride(), 1, picks, offsets_.data()}, right, out);
        } else {
            // The sums are made in the cells of `out`, and turned into bounds in place.
            const View<Word> sums{reinterpret_cast<Word*>(out.data), out.rows, out.columns, out.stride};
            C::multiply({codes[0], count, codes.stride(), 1, picks}, right, sums);
            const float *steps = &points.steps_[columns.begin], *offsets = points.panels().offsets + columns.begin;
            for (Index r = 0; r < count; ++r) {
                const Index row = picks ? picks[r] : r;
                const simd::Floats step = simd::broadcast(-2 * steps_[row]), offset = simd::broadcast(offsets_[row]);
                float* bounds = out[r];
                const Word* products = sums[r];
                for (Index first = 0; first < columns.size(); first += simd::lanes<float>) {
                    const simd::Floats product = __builtin_convertvector(simd::load(products + first), simd::Floats);
                    simd::store(bounds + first, simd::multiply_add(product, simd::load(steps + first) * step,
                                                                   simd::load(offsets + first) + offset));
                }
            }
        }
    };
    std::visit(run, coding_);
}

}  // namespace lowdim
