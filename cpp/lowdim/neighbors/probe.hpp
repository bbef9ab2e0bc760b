// Exact neighbours for a sample of rows, against which an approximate graph is set up and measured.
#pragma once

#include "lowdim/distance/pairs.hpp"
#include "lowdim/kernels/coding.hpp"
#include "lowdim/neighbors/lists.hpp"

namespace lowdim {

class Probe {
public:
    /// For dense rows against themselves. It finds `depth` neighbours of each sampled row, of which the first `count`
    /// are the ones wanted.
    Probe(const Pairs& pairs, Index count, Index depth, std::uint64_t seed);

    /// The rows whose lists end in a knot are numbered last, and not counted: no coding is meant to order those.
    Index size() const { return sharp_; }
    bool meets_knots() const { return sharp_ < std::ssize(rows_); }
    Id row(Index r) const { return rows_[r]; }
    std::span<const Id> wanted(Index r) const { return {neighbors_[r], static_cast<std::size_t>(count_)}; }

    /// Whether an item is as near to the r-th row as its last wanted neighbour, to within the rounding of float32.
    bool is_wanted(Index r, Id item) const { return pairs_.key(rows_[r], item) <= keys_[r][count_ - 1] * (1 + 1e-6); }
    /// That of a whole graph, on all the sampled rows.
    double recall_of(View<Id> lists) const;

    /// What the sample must show for the recall of all rows to be safely above the goal less 0.01.
    double aim_for(double goal) const;

    /// The median of Levina and Bickel's (2004) estimates. Rows among copies of themselves have none, and count as 0.
    double intrinsic_dimension() const;

    /// The share of the wanted neighbours that this coding's estimates would put beyond all `depth`.
    double share_displaced_by(Coding coding) const;

private:
    void put_knots_last();

    const Pairs& pairs_;
    Index count_;
    std::vector<Id> rows_;
    Index sharp_;
    Dense<Id> neighbors_;
    Dense<double> keys_;
};

}  // namespace lowdim
