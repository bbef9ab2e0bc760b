// The top-k consumer: the items that may still be among one query's nearest.
#pragma once

#include "lowdim/distance/pairs.hpp"
#include "lowdim/distance/screen.hpp"
#include "lowdim/neighbors/lists.hpp"

namespace lowdim {

/// Measures the candidates, of which only the items are given, and writes the nearest as the query's list.
void write_nearest(const Pairs& pairs, Index query, std::span<Neighbor> candidates, NeighborLists out);

/// Collects float32 bounds, and thins them out when it fills. Only the last few, or ones that the
/// bounds cannot tell apart, are ever measured exactly.
class Shortlist {
public:
    /// Rough bounds need room for more items.
    Shortlist(const Pairs& pairs, Index query, Id self, Index count, bool rough);

    /// At least the key of the k-th nearest. An item whose lower bound is above it can be ignored.
    float limit() const { return limit_; }

    /// Whether items from this index on can still enter.
    bool open_to(Id item) const { return item <= last_useful_item_; }

    /// Offers consecutive items of a tile's row, which is padded with infinities.
    void offer(const float* lower, Index count, const Id* items, const float* item_margins, float query_margin);
    /// The same for items that have no upper bound.
    void offer_unbounded(const float* lower, Index count, const Id* items);

    /// Brings the limit up to date, if enough has been added to make that worthwhile.
    void refresh() {
        if (size_ >= count_ && 8 * (size_ - refreshed_size_) > count_) thin_out();
    }

    /// Brings it up to date now.
    void thin_out();
    /// Measures the items, and keeps the nearest. The limit is then as low as they allow.
    void settle();

    void write(NeighborLists out, Index row);

private:
    void take(const float* lower, Index count, const Id* items, auto&& upper_of);
    /// The nearest items by their exact keys, in order.
    std::vector<Neighbor> measure() const;

    const Pairs& pairs_;
    Index query_;
    Id self_;
    Index count_, capacity_, size_ = 0, refreshed_size_ = 0;
    float limit_ = std::numeric_limits<float>::max();
    /// Once k copies of the query are known, only lower indices can displace them.
    Id last_useful_item_ = std::numeric_limits<Id>::max();
    Buffer<float> lower_, upper_;
    Buffer<Id> items_;
};

}  // namespace lowdim
