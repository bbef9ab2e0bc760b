#include "lowdim/cluster/silhouette.hpp"

#include <numeric>

#include "lowdim/distance/pair_tile.hpp"
#include "lowdim/kernels/rounding.hpp"
#include "lowdim/runtime/parallel.hpp"

// Each pair is measured once. A block of rows meets itself and all later rows; what that tells about
// the later rows is handed on to them, in block order.

namespace lowdim {
namespace {

/// Rows that are either one part of a cluster, or several whole clusters.
struct Block {
    Range rows;
    bool is_part;
};

std::vector<Block> cut_into_blocks(const std::vector<Index>& starts, Index longest) {
    std::vector<Block> blocks;
    for (Index cluster = 0; cluster + 1 < std::ssize(starts); ++cluster) {
        const Range members{starts[cluster], starts[cluster + 1]};
        if (members.size() > longest) {
            for (Range part : Blocks(members, longest)) blocks.push_back({part, true});
        } else if (!blocks.empty() && !blocks.back().is_part && blocks.back().rows.size() + members.size() <= longest) {
            blocks.back().rows.end = members.end;
        } else if (members.size() > 0) {
            blocks.push_back({members, false});
        }
    }
    return blocks;
}

struct Findings {
    Block block;
    Dense<double> sums;  ///< From each cluster's rows, as of the block's first, to each row of the block.
    /// For each later row: its sum to a part, or its least mean to one of whole clusters.
    std::vector<double> handed_on;
};

Findings measure(const Pairs& pairs, std::span<const Id> labels, const std::vector<Index>& starts, Block block) {
    const Range rows = block.rows;
    const Index size = std::ssize(labels);
    Findings found{block, Dense<double>(std::ssize(starts) - 1, rows.size()), std::vector<double>(size, infinity)};
    PairTile tile(pairs, rows);
    for (Range items : Blocks({rows.begin, size}, PairTile::height)) {
        const View<double> tile_keys = tile.keys(items);
        for (Index item = items.begin; item < items.end; ++item) {
            double *distances = tile_keys[item - items.begin], *sums = found.sums[labels[item]];
            pairs.to_distances(distances, rows.size());
            for (Index q = 0; q < rows.size(); ++q) sums[q] += distances[q];
            for (Index first = rows.begin; item >= rows.end && first < rows.end;) {
                const Index count = std::min(starts[labels[first] + 1], rows.end) - first;
                const double total = simd::total(distances + first - rows.begin, count);
                found.handed_on[item] =
                    std::min(found.handed_on[item], block.is_part ? total : total / static_cast<double>(count));
                first += count;
            }
        }
    }
    return found;
}

}  // namespace

std::vector<double> silhouette_widths(const Pairs& pairs, std::span<const Id> labels, Index clusters) {
    const Index size = std::ssize(labels);
    std::vector<Index> starts(clusters + 1);
    for (Id label : labels) ++starts[label + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    const auto size_of = [&](Index cluster) { return static_cast<double>(starts[cluster + 1] - starts[cluster]); };
    const std::vector<Block> blocks = cut_into_blocks(starts, PairTile::query_blocks(pairs)[0].size());

    // For each row: its sum to the parts so far of the current cluster, and its least mean to an earlier one.
    std::vector<double> open_sums(size), nearest(size, infinity), widths(size);
    const auto merge = [&](const Findings& found) {
        const Range rows = found.block.rows;
        for (Index row = rows.begin; row < rows.end; ++row) {
            const Id own = labels[row];
            if (size_of(own) == 1) continue;
            const double within = (open_sums[row] + found.sums[own][row - rows.begin]) / (size_of(own) - 1);
            for (Id cluster = labels[rows.begin]; cluster < clusters; ++cluster) {
                if (cluster == own || size_of(cluster) == 0) continue;
                nearest[row] = std::min(nearest[row], found.sums[cluster][row - rows.begin] / size_of(cluster));
            }
            if (nearest[row] != within) widths[row] = (nearest[row] - within) / std::max(nearest[row], within);
        }
        const Id cluster = labels[rows.begin];
        for (Index row = rows.end; row < size; ++row) {
            if (!found.block.is_part) {
                nearest[row] = std::min(nearest[row], found.handed_on[row]);
                continue;
            }
            open_sums[row] += found.handed_on[row];
            if (rows.end == starts[cluster + 1])
                nearest[row] = std::min(nearest[row], std::exchange(open_sums[row], 0) / size_of(cluster));
        }
        report_progress("Silhouettes", rows.end, size);
    };
    parallel_reduce(
        Blocks(std::ssize(blocks), 1), [&](Range one) { return measure(pairs, labels, starts, blocks[one.begin]); },
        merge);
    return widths;
}

}  // namespace lowdim
