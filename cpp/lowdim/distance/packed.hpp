// Vectors packed for tiles of lower bounds on their squared distances.
//
// |x|^2 + |c|^2 - 2 x.c is fast but inexact. Each vector has a margin, and the error in a pair's distance is at most
// the sum of the two. A tile has that sum taken off, so the true distance lies within twice the sum above it.
#pragma once

#include <span>
#include <tuple>

#include "lowdim/kernels/coding.hpp"
#include "lowdim/matrix/rows.hpp"

namespace lowdim {

/// A store for each type of word. A coding uses one of them.
template <template <class> class Store>
using ByWord = std::tuple<Store<float>, Store<std::int32_t>>;

/// What a tile holds. Both of its sides must be packed for the same.
enum class Holds {
    distance_bounds,
    /// Lower bounds on -2 x.c, with the same margins.
    product_bounds,
    /// The squared distances between the coded vectors. They are the same whichever side a vector is on.
    estimates,
};

class PackedRows;

/// The side that gives a tile its columns.
class PackedPoints {
public:
    PackedPoints() = default;
    /// `terms` is the most products that one distance sums: fewer than the dimension against sparse rows.
    PackedPoints(Index count, Index dimension, Coding coding, Index terms, Holds holds = Holds::distance_bounds);

    Index size() const { return std::ssize(margins_); }
    Coding coding() const { return coding_; }
    const float* margins() const { return margins_.data(); }
    /// Their share of a lower bound as offsets; and if their words are floats, minus twice the points.
    Right<float> panels() const { return std::get<Panels<float>>(codes_).right(); }

    /// `doubt` widens the margin, for a vector that stands in for another.
    void set(Index point, const float* cells, float squared_norm, float doubt = 0);
    /// Sets the first places to vectors that are already coded. Up to a whole panel, the rest is left undefined.
    void set(const PackedRows& rows, std::span<const Id> chosen);

private:
    friend class PackedRows;
    Index dimension_ = 0;
    Coding coding_;
    Holds holds_ = Holds::distance_bounds;
    Rounding rounding_;
    ByWord<Panels> codes_;
    Buffer<float> steps_, margins_;
};

/// The side that gives a tile its rows.
class PackedRows {
public:
    PackedRows() = default;
    PackedRows(Index count, Index dimension, Coding coding, Holds holds = Holds::distance_bounds);
    /// Some dense rows, packed in parallel.
    PackedRows(const Rows& rows, std::span<const Id> chosen, Coding coding, Holds holds = Holds::distance_bounds);

    Index size() const { return std::ssize(offsets_); }
    float margin(Index r) const { return margins_[r]; }

    /// Sets the places from `first` on. `doubt` is as for points.
    void set(Index first, View<const float> vectors, float doubt = 0);
    /// Sets the first places to some dense rows.
    void load(const Rows& rows, std::span<const Id> chosen);
    /// Fetches the start of a code, or all of it.
    void prefetch(Index r) const;
    void prefetch_whole(Index r) const;

    /// Row r of `out` gets the bounds from the vector picks[r], or from the r-th if there are no `picks`, to
    /// the `columns` of `points`. Infinities follow up to a whole vector.
    void bound(Index count, const Id* picks, const PackedPoints& points, Range columns, View<float> out) const;

private:
    friend class PackedPoints;
    Coding coding_;
    Holds holds_ = Holds::distance_bounds;
    Rounding rounding_;
    ByWord<Dense> codes_;
    Dense<float> loaded_;
    Buffer<float> steps_, offsets_, margins_;
};

}  // namespace lowdim
