// What the K-means algorithms share: the problem, a partition of its rows, and their means.
#pragma once

#include <span>
#include <vector>

#include "lowdim/distance/screen.hpp"

namespace lowdim {

struct Problem {
    const Rows& rows;
    Weights weights = {};  ///< Positive.
    /// Whether the rows have unit length and the centres are kept so: cosine K-means.
    bool spherical = false;
    const Sketch* sketch = nullptr;
};

struct Partition {
    Points centres;
    std::vector<Id> labels;
    Index iterations = 0;
    bool converged = false;
};

struct Move {
    Id row, from, to;
};

/// The weighted sum of each cluster's rows, kept up to date as rows move.
///
/// Sums are taken about one member, so that the mean of copies of a row is exactly that row.
class ClusterSums {
public:
    ClusterSums(const Problem& problem, std::span<const Id> labels, Index clusters);

    /// `moves` are in row order.
    void apply(std::span<const Move> moves);

    Index size(Index cluster) const { return sizes_[cluster]; }
    const std::vector<double>& weights() const { return weights_; }
    /// Whether the sums hold the rounding of rows that came and went.
    bool is_running() const { return is_running_; }
    bool any_empty() const { return std::ranges::find(sizes_, 0) != sizes_.end(); }

    /// Moves each centre to its cluster's mean. That of an empty cluster stays.
    void write_means(Points& centres) const;

private:
    const Problem* problem_;
    std::vector<Id> anchors_;
    std::vector<Index> sizes_;
    std::vector<double> weights_;
    Dense<double> sums_;
    bool is_running_ = false;
};

/// Each row's exact squared distance to its own centre.
std::vector<double> own_distances(const Problem& problem, const Partition& partition);

/// The weighted sum of those, per cluster.
std::vector<double> within_sums(const Problem& problem, const Partition& partition);

/// And over all clusters.
double sum_of_squares(const Problem& problem, const Partition& partition);

/// Sets the centres to the clusters' means. Each empty cluster first takes over the row that lies
/// farthest from its centre; it stays empty only if there are too few distinct rows.
/// Returns the rows that changed cluster.
std::vector<Id> repair_empty_clusters(const Problem& problem, Partition& partition);

}  // namespace lowdim
