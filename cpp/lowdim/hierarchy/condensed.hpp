// HDBSCAN's clusters, from the single linkage of mutual reachability (Campello and others, 2015).
#pragma once

#include <span>

#include "lowdim/hierarchy/dendrogram.hpp"

namespace lowdim {

/// As the distance falls, a branch sheds rows and small pieces, until it ends or splits into two large ones.
/// Densities are one over distances.
struct CondensedTree {
    CondensedTree(std::span<const Merge> merges, Index smallest_cluster);

    struct Branch {
        Id parent;  ///< An earlier branch. The root is the first, and has none.
        Id size;
        double birth;  ///< The distance at which it begins.
    };
    std::vector<Branch> branches;
    /// For each row, the last branch that holds it, and the distance at which it leaves.
    std::vector<Id> last_branches;
    std::vector<double> exits;
};

struct Selection {
    /// The branches that never split, and not those of the greatest excess of mass.
    bool leaves = false;
    bool allow_root = false;
    /// A split below this distance is undone.
    double smallest_split = 0;
    Index largest_cluster = 0;
};

struct DensityClusters {
    /// Places in `reaches`, or -1 for noise.
    std::vector<Id> labels;
    /// A row's density over its cluster's last; and GLOSH, one less its density over the peak that it lies under.
    std::vector<double> probabilities, outlier_scores;
    /// For each cluster, the distance within which a row belongs to it.
    std::vector<double> reaches;
};

DensityClusters select_clusters(const CondensedTree& tree, const Selection& selection);

}  // namespace lowdim
