// Keys by the tile: a block of queries, prepared once, against which blocks of items stream past.
#pragma once

#include "lowdim/distance/pairs.hpp"
#include "lowdim/kernels/tile.hpp"

namespace lowdim {

class PairTile {
public:
    /// A tile's keys are within this relative error of `Pairs::key`.
    static constexpr double accuracy = 1e-11;

    /// Whether two keys that are equal in a tile count as tied.
    static bool keeps_ties(const Pairs& pairs);

    /// The blocks of queries, and the most items at once, that suit the pairs.
    static Blocks query_blocks(const Pairs& pairs);
    static constexpr Index height = 16 * tile_rows;

    PairTile(const Pairs& pairs, Range queries);

    /// Row r holds the keys from item `items.begin + r` to each query, and is padded to whole vectors.
    View<double> keys(Range items);

private:
    void pack_dense();
    void index_sparse();
    Left<double> read_dense(Range items);
    template <class M>
    void fill(Range items);
    template <class M>
    void sum_sparse_overlaps(Index item, double* sums);
    template <class M>
    void overlaps_to_keys(Index item, double* sums) const;
    void measure_again(unsigned lanes, Index first, Index item, double* keys) const;

    const Pairs& pairs_;
    const Range queries_;
    enum class Route { pair_by_pair, dense_cells, dense_products, sparse_overlaps } route_ = Route::pair_by_pair;
    Dense<double> keys_, item_cells_;
    Buffer<double> totals_, shifts_;  ///< Per query.
    Panels<double> panels_;

    struct Posting {
        Id query;
        double value;
    };
    std::vector<Index> posting_offsets_;  ///< For sparse rows, the queries that store each column.
    std::vector<Posting> postings_;
    Buffer<double> part_, excess_;  ///< Per query, for adding up the slices of a long sparse item.
};

}  // namespace lowdim
