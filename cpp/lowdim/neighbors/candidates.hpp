// Every row's best neighbours so far, to which any thread may add.
#pragma once

#include <atomic>
#include <span>

#include "lowdim/kernels/dense.hpp"
#include "lowdim/kernels/simd.hpp"

namespace lowdim {

/// A list keeps the smallest offers in the order of key and item, and a pair always has the same key. What it holds
/// therefore does not depend on the order of the offers, nor on the threads.
class CandidateLists {
public:
    /// The lowest bit says that the item has not yet been joined with the row's other neighbours.
    using Entry = std::uint32_t;
    static constexpr Entry vacant = ~Entry{1};
    static Id item_of(Entry entry) { return static_cast<Id>(entry >> 1); }
    static bool is_fresh(Entry entry) { return entry & 1; }

    /// A key's bits above an entry's. They also spell a positive double, which orders as the pair of them does, and
    /// which every instruction set can compare.
    using Offer = std::uint64_t;
    static Offer offer_of(float estimate, Id item) {
        // A smaller key would make the double subnormal.
        const Id key = std::max(std::bit_cast<Id>(estimate), 1 << 20);
        return static_cast<Offer>(key) << 32 | static_cast<Entry>(item) << 1 | 1;
    }
    /// An array of offers needs room for so many more.
    static constexpr Index offers_at_once = 4;

    /// `width` is a multiple of 8.
    CandidateLists(Index rows, Index width);

    Index size() const { return lists_.rows(); }
    Index width() const { return lists_.columns(); }
    /// No larger key can enter. It only falls, so a stale value is safe.
    float limit(Id row) const { return guards_[row].limit.load(std::memory_order_relaxed); }

    /// Takes offers of different items, and overwrites them. Returns the new limit.
    float offer(Id row, Offer* offers, Index count);

    void prefetch(Id row) const {
        simd::prefetch_line(&guards_[row]);
        for (Index place = 0; place < width(); place += cache_line / sizeof(Offer))
            simd::prefetch_line(lists_[row] + place);
    }

    // The rest is for when nothing is being offered.

    Entry entry(Id row, Index place) const { return static_cast<Entry>(lists_[row][place]); }
    void mark_joined(Id row, Index place) { lists_[row][place] &= ~Offer{1}; }

    /// The same lists with room for more. All entries are fresh again, so that joins fill it.
    CandidateLists widened(Index width) const;

private:
    struct Guard {
        std::atomic<float> limit = std::numeric_limits<float>::max();
        std::atomic<bool> held = false;
    };

    Dense<Offer> lists_;
    Buffer<Guard> guards_;
};

}  // namespace lowdim
