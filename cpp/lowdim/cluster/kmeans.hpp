// K-means: seed, refine, and keep the best of several starts.
#pragma once

#include <optional>

#include "lowdim/cluster/partition.hpp"
#include "lowdim/runtime/random.hpp"

namespace lowdim {

enum class Refinement {
    automatic,  ///< Lloyd, then moves of whole centres, then Hartigan-Wong unless spherical.
    lloyd,
    hartigan,
};

enum class Seeding { plus_plus, random_rows, random_labels };

struct KMeansOptions {
    Index clusters = 8;
    Refinement refinement = Refinement::automatic;
    Seeding seeding = Seeding::plus_plus;
    /// Given centres replace the seeding, and mean one start.
    std::optional<Points> centres = std::nullopt;
    /// 0 spends a budget that is set by the problem's size.
    Index starts = 0;
    Index max_iterations = 300;
    /// Lloyd's tolerance, as a share of `mean_variance`.
    double tolerance = 0;
    /// The columns' mean variance, in working coordinates.
    double mean_variance = 0;
    std::uint64_t seed = 0;
    /// From this many multiply-adds in a pass, each stage of the automatic refinement stops when it no longer pays.
    Index costly_pass = Index{1} << 35;
};

struct KMeansResult {
    Partition partition;
    std::vector<double> within;        ///< The sum of squares of each cluster.
    std::vector<double> start_totals;  ///< The total at which each start ended.
};

/// The rows that k-means++ picks for the first start.
std::vector<Id> plus_plus_rows(Problem problem, Index clusters, Index trials, std::uint64_t seed);

/// The starting centres of start number `start`.
Points initial_centres(const Problem& problem, const KMeansOptions& options, Index start);

/// There are between 1 and as many clusters as rows.
KMeansResult kmeans(Problem problem, const KMeansOptions& options);

}  // namespace lowdim
