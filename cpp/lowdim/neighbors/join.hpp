// The local join (Dong, Charikar and Li, 2011): rows that are near a common point are offered to each other.
#pragma once

#include "lowdim/distance/packed.hpp"
#include "lowdim/neighbors/candidates.hpp"

namespace lowdim {

/// One thread's room for joins. Each estimates some pairs, offers them to both lists, and returns their number.
class Joiner {
public:
    /// `capacity` is the most insiders, or entries, of any join.
    Joiner(const PackedRows& codes, Index dimension, Coding coding, CandidateLists& lists, Index capacity);

    /// The pairs of an insider and an outsider, and if `within`, those of two insiders.
    Index join(std::span<const Id> insiders, std::span<const Id> outsiders, bool within);
    /// The pairs of entries of which at least one is fresh.
    Index join(std::span<const CandidateLists::Entry> entries);

private:
    void prefetch(std::span<const Id> rows) const;
    void offer_along_rows(std::span<const Id> strip, Index columns);
    void offer_down_columns(std::span<const Id> strip, Index columns);

    const PackedRows& codes_;
    CandidateLists& lists_;
    std::vector<Id> members_;
    std::span<const Id> insiders_;
    PackedPoints points_;
    /// From a strip of rows to the insiders.
    Dense<float> estimates_;
    /// For each insider: its limit, and the offers that wait for the next visit to its list.
    Buffer<float> limits_;
    Dense<CandidateLists::Offer> waiting_;
    std::vector<Index> counts_;
};

}  // namespace lowdim
