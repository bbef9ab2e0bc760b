// Approximate neighbours of sparse rows, from the items that share a query's most telling columns.
#pragma once

#include "lowdim/distance/pairs.hpp"
#include "lowdim/neighbors/lists.hpp"

namespace lowdim {

/// An inverted index. A common column has a long list and, in weighted text, small cells: it costs most and tells
/// least. So a query reads only its columns with the largest products, up to a budget. The items that lead on
/// those are then compared on all columns.
class Postings {
public:
    Postings(const Rows& items, Keys keys);

    /// `effort` is the budget, as a share of the items and postings that an exact search reads for an average row.
    void search(const Pairs& pairs, Selves selves, double effort, NeighborLists out) const;

private:
    class Reader;
    struct Posting {
        Id item;
        float value;
    };
    Range of(Id column) const { return {starts_[column], starts_[column + 1]}; }

    std::vector<Index> starts_;
    Buffer<Posting> postings_;         ///< Column by column, largest first.
    std::vector<float> mean_squares_;  ///< Of each column's cells.
    std::vector<double> totals_;       ///< What each item adds to its keys beside -2 x.y.
    std::vector<Id> by_total_;         ///< The order of the items that share nothing with a query.
    double exact_cost_ = 0;
};

}  // namespace lowdim
