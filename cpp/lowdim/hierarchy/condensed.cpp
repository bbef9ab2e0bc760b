#include "lowdim/hierarchy/condensed.hpp"

#include "lowdim/kernels/rounding.hpp"

namespace lowdim {
namespace {

constexpr Id no_branch = -1;

/// The sum over a branch's rows of the density at which they leave it, less that at its birth.
std::vector<double> stabilities(const CondensedTree& tree) {
    std::vector<double> sums(tree.branches.size());
    const auto add = [&](Id branch, double exit, double rows) {
        sums[branch] += rows * (1 / exit - 1 / tree.branches[branch].birth);
    };
    for (Index row = 0; Id branch : tree.last_branches) add(branch, tree.exits[row++], 1);
    for (const auto& child : std::span(tree.branches).subspan(1)) add(child.parent, child.birth, child.size);
    return sums;
}

/// Marks the branches that are better than any selection among their descendants. The topmost marks count.
std::vector<char> preferred_branches(const CondensedTree& tree, const Selection& selection) {
    const Index count = std::ssize(tree.branches);
    const std::vector<double> own = stabilities(tree);
    std::vector<double> below(count);
    std::vector<char> preferred(count), has_split(count);
    for (Index branch = count - 1; branch >= 0; --branch) {
        const auto [parent, size, birth] = tree.branches[branch];
        preferred[branch] =
            selection.leaves ? !has_split[branch] : own[branch] >= below[branch] && size <= selection.largest_cluster;
        if (parent != no_branch)
            below[parent] += preferred[branch] ? own[branch] : below[branch], has_split[parent] = 1;
    }
    preferred[0] &= selection.allow_root;
    return preferred;
}

/// For each branch, the topmost marked one among itself and its ancestors.
std::vector<Id> owners_of(const CondensedTree& tree, const std::vector<char>& marks) {
    std::vector<Id> owners;
    for (Id branch = 0; const auto& [parent, size, birth] : tree.branches) {
        const Id inherited = parent == no_branch ? no_branch : owners[parent];
        owners.push_back(inherited == no_branch && marks[branch] ? branch : inherited);
        ++branch;
    }
    return owners;
}

std::vector<Id> selected_owners(const CondensedTree& tree, const Selection& selection) {
    const std::vector<Id> owners = owners_of(tree, preferred_branches(tree, selection));
    std::vector<char> marks(owners.size()), climbs(owners.size());
    for (Index branch = std::ssize(owners) - 1; branch >= 0; --branch) {
        const auto [parent, size, birth] = tree.branches[branch];
        if (owners[branch] != branch && !climbs[branch]) continue;
        if (birth < selection.smallest_split && (parent > 0 || selection.allow_root)) climbs[parent] = true;
        else marks[branch] = true;
    }
    return owners_of(tree, marks);
}

}  // namespace

CondensedTree::CondensedTree(std::span<const Merge> merges, Index smallest_cluster) {
    const Index rows = std::ssize(merges) + 1;
    branches.push_back({no_branch, static_cast<Id>(rows), infinity});
    const auto size_of = [&](Id node) { return node < rows ? 1 : merges[node - rows].size; };
    // For every node, from the top down. One that is still a part of its branch has no exit yet.
    constexpr double not_yet = -1;
    last_branches.assign(2 * rows - 1, 0), exits.assign(2 * rows - 1, not_yet);
    for (Index node = 2 * rows - 2; node >= rows; --node) {
        const Merge& merge = merges[node - rows];
        // Rows at a distance of zero are in one place.
        const bool splits = merge.height > 0 && std::min(size_of(merge.left), size_of(merge.right)) >= smallest_cluster;
        for (Id child : {merge.left, merge.right}) {
            last_branches[child] = splits ? static_cast<Id>(branches.size()) : last_branches[node];
            if (splits) branches.push_back({last_branches[node], size_of(child), merge.height});
            exits[child] = exits[node] == not_yet && size_of(child) < smallest_cluster ? merge.height : exits[node];
        }
    }
    last_branches.resize(rows), exits.resize(rows);
}

DensityClusters select_clusters(const CondensedTree& tree, const Selection& selection) {
    const Index count = std::ssize(tree.branches);
    const std::vector<Id> owners = selected_owners(tree, selection);

    // The distance at which a branch ends; and the least one, but for copies, at which a row leaves it or a descendant.
    std::vector<double> ends(count, infinity), peaks(count, infinity);
    for (Index row = 0; Id branch : tree.last_branches) {
        const double exit = tree.exits[row++];
        ends[branch] = std::min(ends[branch], exit);
        if (exit > 0) peaks[branch] = std::min(peaks[branch], exit);
    }
    for (Index branch = count - 1; branch > 0; --branch) {
        const auto [parent, size, birth] = tree.branches[branch];
        ends[parent] = std::min(ends[parent], birth), peaks[parent] = std::min({peaks[parent], peaks[branch], birth});
    }

    DensityClusters clusters;
    std::vector<Id> labels(count);
    for (Id branch = 0; branch < count; ++branch) {
        if (owners[branch] != branch) continue;
        labels[branch] = static_cast<Id>(clusters.reaches.size());
        // The root has no birth. As in scikit-learn, it holds the rows that last to its end, or to the smallest split.
        const double of_root = selection.smallest_split > 0 ? selection.smallest_split : ends[0];
        clusters.reaches.push_back(branch > 0 ? tree.branches[branch].birth : of_root);
    }
    for (Index row = 0; Id branch : tree.last_branches) {
        const double exit = tree.exits[row++];
        const Id owner = owners[branch];
        const bool belongs = owner != no_branch && exit <= clusters.reaches[labels[owner]];
        clusters.labels.push_back(belongs ? labels[owner] : -1);
        clusters.probabilities.push_back(!belongs ? 0 : exit <= ends[owner] ? 1 : ends[owner] / exit);
        clusters.outlier_scores.push_back(exit > 0 ? 1 - peaks[branch] / exit : 0);
    }
    return clusters;
}

}  // namespace lowdim
