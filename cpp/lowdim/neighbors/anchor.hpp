// Bounds taken from a nearby origin. A margin grows with a vector's length, so rows that lie close together and far
// from the centre of the data cannot otherwise be told apart, and every pair of them would be measured.
#pragma once

#include "lowdim/distance/packed.hpp"

namespace lowdim {

/// Dense queries, packed as their differences from one of them.
class Anchored {
public:
    Anchored(const Rows& rows, std::span<const Id> queries, Id anchor);

    const PackedRows& queries() const { return queries_; }
    /// Items, packed likewise.
    PackedPoints pack(const Rows& rows, std::span<const Id> items) const;

private:
    void read(const Rows& rows, RowAndNext row, double* scratch, float* out) const;

    std::vector<double> anchor_;
    float doubt_;
    PackedRows queries_;
};

}  // namespace lowdim
