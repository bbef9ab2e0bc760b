// Distances between two sets of rows, under any metric, in float64.
#pragma once

#include <string_view>

#include "lowdim/matrix/rows.hpp"

namespace lowdim {

/// One side of the pairs.
struct Side {
    /// Both sides have the same origin and factor, and the factor is one power of two.
    const Rows& rows;
    /// Subtracted from every cell of a sparse row, zeros included, to make cosine a correlation.
    const double* shifts = nullptr;
    /// Minkowski's p.
    double power = 2;

    double shift(Index row) const { return shifts ? shifts[row] : 0.0; }
};

/// A place in the list of metrics.hpp.
enum class Metric {};
Metric metric_named(std::string_view name);

/// What every key is, in terms of the two working rows. Tiles of coded rows can bound the first two kinds.
enum class Keys { squared_distances, products, other };

/// Works with keys, which order pairs as their distances do: for example the squared distance in working coordinates.
class Pairs {
public:
    Pairs(Metric metric, Side queries, Side items);

    const Rows& queries() const { return queries_.rows; }
    const Rows& items() const { return items_.rows; }

    Keys keys() const;

    /// By the metric's definition. This sets the order of neighbours.
    double key(Index query, Index item) const;
    /// The same for several items, with one dispatch on the types and the metric.
    void compute_keys(Index query, std::span<const Id> item_ids, double* keys) const;

    /// From a key to the distance in the input's units.
    double distance(double key) const;
    /// The same, in place, for a padded row of keys.
    void to_distances(double* keys, Index count) const;

private:
    friend class PairTile;
    Metric metric_;
    Side queries_, items_;
    double unit_;
};

}  // namespace lowdim
