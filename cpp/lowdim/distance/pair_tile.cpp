#include "lowdim/distance/pair_tile.hpp"

#include "lowdim/distance/metrics.hpp"
#include "lowdim/runtime/job.hpp"

namespace lowdim {
namespace {

template <class M>
concept HasTile = requires { &M::tile; };
template <class M>
concept HasOverlap = requires { &M::overlap; };

/// Queries in a block. Benchmarks: dist-50, dist-784, silhouette.
constexpr Index fewest_queries = 32, most_dense_queries = 320, most_sparse_queries = 2048;

/// The share of its rows' totals that a key must keep, for its relative error to be within `tolerance`.
///
/// The key is the totals less twice a sum over `cells`, whose terms' magnitudes add up to at most half the totals. So
/// its error is u times the totals times the roundings on the longest path through both sums.
double cancellation_limit(double tolerance, Index cells) {
    const Index in_overlap = std::min(cells, accurate_slice) + std::min(cells / accurate_slice, short_sum) + 2;
    const Index in_totals = short_sum + 16;
    return static_cast<double>(in_overlap + in_totals) * unit_roundoff / tolerance;
}

/// Products need centred cells. Differences are taken of the raw ones, which no centring has rounded.
void read_row(const Rows& rows, Index row, bool centred, double* out) {
    if (centred) return rows.read(row, out);
    const double gain = rows.factor()[0];
    rows.storage().visit([&](const auto* values) {
        for (Index j = 0; j < rows.dimension(); ++j) out[j] = values[row * rows.dimension() + j] * gain;
    });
}

}  // namespace

bool PairTile::keeps_ties(const Pairs& pairs) {
    return with_metric(pairs.metric_, []<class M>(M) { return M::tile_keeps_ties; });
}

Blocks PairTile::query_blocks(const Pairs& pairs) {
    const Rows& rows = pairs.queries();
    const Index cells = with_metric(pairs.metric_, []<class M>(M) { return M::block_cells; });
    const Index widest =
        rows.sparse() ? most_sparse_queries : std::clamp(cells / rows.dimension(), fewest_queries, most_dense_queries);
    return Blocks(rows.size(), round_up(std::clamp(rows.size() / 16, fewest_queries, widest), 16));
}

PairTile::PairTile(const Pairs& pairs, Range queries)
    : pairs_(pairs),
      queries_(queries),
      keys_(std::min(height, pairs.items().size()), round_up(queries.size(), simd::lanes<float>)),
      totals_(keys_.stride(), 0.0),
      shifts_(keys_.stride(), 0.0) {
    const bool sparse = pairs.items().sparse();
    with_metric(pairs.metric_, [&]<class M>(M) {
        if (HasTile<M> && !sparse) route_ = Route::dense_cells;
        if constexpr (HasOverlap<M>) {
            if (!sparse && !M::by_products(pairs.items().dimension())) return;
            route_ = sparse ? Route::sparse_overlaps : Route::dense_products;
            for (Index q = 0; q < queries.size(); ++q) {
                totals_[q] = M::total(pairs.queries(), queries.begin + q);
                shifts_[q] = pairs.queries_.shift(queries.begin + q);
            }
        }
    });
    if (route_ == Route::sparse_overlaps) index_sparse();
    else if (route_ != Route::pair_by_pair) pack_dense();
}

void PairTile::pack_dense() {
    const Index dimension = pairs_.items().dimension();
    item_cells_ = Dense<double>(keys_.rows(), dimension, Unset{});
    panels_ = Panels<double>(dimension, queries_.size());
    for (Index q = 0; q < queries_.size(); ++q) {
        read_row(pairs_.queries(), queries_.begin + q, route_ == Route::dense_products, item_cells_[0]);
        panels_.set_column(q, item_cells_[0], dimension);
    }
}

Left<double> PairTile::read_dense(Range items) {
    for (Index r = 0; r < items.size(); ++r)
        read_row(pairs_.items(), items.begin + r, route_ == Route::dense_products, item_cells_[r]);
    return Left<double>::of(item_cells_.view().row_block({0, items.size()}));
}

void PairTile::index_sparse() {
    const Rows& rows = pairs_.queries();
    const Storage& storage = rows.storage();
    const Range all{storage.offsets[queries_.begin], storage.offsets[queries_.end]};
    posting_offsets_.assign(rows.dimension() + 2, 0);
    for (Index cell = all.begin; cell < all.end; ++cell) ++posting_offsets_[storage.indices[cell] + 2];
    std::partial_sum(posting_offsets_.begin(), posting_offsets_.end(), posting_offsets_.begin());
    postings_.resize(all.size());
    storage.visit([&](const auto* values) {
        for (Id q = 0; q < queries_.size(); ++q) {
            const Range cells = storage.cells(queries_.begin + q);
            const double stretch = rows.factor()[0] * rows.row_factor(queries_.begin + q);
            for (Index cell = cells.begin; cell < cells.end; ++cell) {
                postings_[posting_offsets_[storage.indices[cell] + 1]++] = {q, values[cell] * stretch};
            }
        }
    });
}

/// Sums the overlap of an item with each query, in slices that are added with compensation.
template <class M>
void PairTile::sum_sparse_overlaps(Index item, double* sums) {
    const Rows& rows = pairs_.items();
    const double stretch = rows.factor()[0] * rows.row_factor(item);
    const auto sum_slice = [&](Range slice, double* out) {
        std::fill_n(out, keys_.stride(), 0.0);
        rows.storage().visit([&](const auto* values) {
            for (Index cell = slice.begin; cell < slice.end; ++cell) {
                const Id j = rows.storage().indices[cell];
                const double value = values[cell] * stretch;
                for (Index p = posting_offsets_[j]; p < posting_offsets_[j + 1]; ++p)
                    out[postings_[p].query] += M::overlap(value, postings_[p].value);
            }
        });
    };
    const Range cells = rows.storage().cells(item);
    const Index split = std::min(cells.begin + accurate_slice, cells.end);
    sum_slice({cells.begin, split}, sums);
    if (split == cells.end) return;
    excess_.assign(keys_.stride(), 0.0);
    part_.resize(keys_.stride());
    for (Range slice : Blocks(Range{split, cells.end}, accurate_slice)) {
        sum_slice(slice, part_.data());
        for (Index q = 0; q < queries_.size(); ++q) add_compensated(sums[q], excess_[q], part_[q]);
    }
}

inline void PairTile::measure_again(unsigned lanes, Index first, Index item, double* keys) const {
    simd::for_each_bit(lanes, [&](int lane) {
        if (first + lane < queries_.size()) keys[first + lane] = pairs_.key(queries_.begin + first + lane, item);
    });
}

template <class M>
void PairTile::overlaps_to_keys(Index item, double* sums) const {
    const Rows& rows = pairs_.items();
    // Keys are measured again where the subtraction cancelled, and all those of a zero row.
    const double limit =
        rows.row_factor(item) == 0 ? 4 : cancellation_limit(M::tolerance, rows.storage().cells(item).size());
    const double item_total = M::total(rows, item), shift = pairs_.items_.shift(item);
    const double columns = static_cast<double>(rows.dimension()), *totals = totals_.data(), *shifts = shifts_.data();
    const Index count = queries_.size();
    for (Index first = 0; first < count; first += simd::lanes<double>) {
        Doubles both = simd::load(totals + first) + item_total;
        Doubles key = both - 2 * simd::load(sums + first);
        if (pairs_.items_.shifts) {
            const Doubles correction = 2 * columns * (simd::load(shifts + first) * shift);
            key += correction;
            both += simd::abs(correction);
        }
        simd::store(sums + first, M::key_from_overlaps(key, both, columns));
        if (M::tolerance > 0) measure_again(simd::bits(~(key > limit * both)), first, item, sums);
    }
}

template <class M>
void PairTile::fill(Range items) {
    if constexpr (HasTile<M>) {
        if (route_ == Route::dense_cells) M::tile(read_dense(items), panels_.right(), keys_);
    }
    if (route_ == Route::dense_products) run_tiles_accurately<Product>(read_dense(items), panels_.right(), keys_);
    for (Index item = items.begin; item < items.end; ++item) {
        double* keys = keys_[item - items.begin];
        if (route_ == Route::pair_by_pair) {
            for (Index q = 0; q < queries_.size(); ++q) keys[q] = pairs_.key(queries_.begin + q, item);
        } else if (route_ == Route::dense_cells) {
            for (Index first = 0; first < queries_.size(); first += simd::lanes<double>)
                measure_again(simd::bits(~(simd::load(keys + first) < infinity)), first, item, keys);
        } else if constexpr (HasOverlap<M>) {
            if (route_ == Route::sparse_overlaps) sum_sparse_overlaps<M>(item, keys);
            overlaps_to_keys<M>(item, keys);
        }
    }
}

View<double> PairTile::keys(Range items) {
    checkpoint();
    with_metric(pairs_.metric_, [&]<class M>(M) { fill<M>(items); });
    return keys_.view().row_block({0, items.size()});
}

}  // namespace lowdim
