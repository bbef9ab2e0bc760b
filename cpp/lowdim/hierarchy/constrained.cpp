#include "lowdim/hierarchy/constrained.hpp"

#include <array>
#include <cmath>
#include <optional>
#include <queue>
#include <stdexcept>
#include <utility>

#include "lowdim/kernels/simd.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

/// The clusters' means, each in the place of one of its rows.
class WardMeans {
public:
    explicit WardMeans(const Pairs& pairs)
        : pairs_(pairs),
          means_(pairs.items().size(), pairs.items().dimension()),
          places_(consecutive({0, means_.rows()})) {
        for (Index row = 0; row < means_.rows(); ++row) pairs.items().read(row, means_[row]);
    }

    void merge(Id first, Id second, double second_share) {
        double* mean = means_[places_[first]];
        for (Index j = 0; j < means_.columns(); ++j) mean[j] += second_share * (means_[places_[second]][j] - mean[j]);
        places_.push_back(places_[first]);
    }

    double height(Id first, Id second, double first_size, double second_size) const {
        double squared = 0;
        for (Index j = 0; j < means_.columns(); ++j) {
            const double difference = means_[places_[first]][j] - means_[places_[second]][j];
            squared += difference * difference;
        }
        return pairs_.distance(2 * squared * first_size * second_size / (first_size + second_size));
    }

private:
    const Pairs& pairs_;
    Dense<double> means_;
    std::vector<Id> places_;
};

/// The rows of each cluster, for average and complete linkage between clusters that no edge has joined yet.
class ClusterRows {
public:
    ClusterRows(const Pairs& pairs, Linkage linkage) : pairs_(pairs), linkage_(linkage) {
        for (Id row = 0; row < pairs.items().size(); ++row) rows_.push_back({row});
    }

    void merge(Id first, Id second) {
        if (rows_[first].size() < rows_[second].size()) std::swap(first, second);
        std::vector<Id> merged = std::move(rows_[first]);
        const std::vector<Id> smaller = std::move(rows_[second]);
        merged.insert(merged.end(), smaller.begin(), smaller.end());
        rows_.push_back(std::move(merged));
    }

    double compute_height(Id first, Id second) const {
        if (rows_[first].size() < rows_[second].size()) std::swap(first, second);
        const std::vector<Id>&larger = rows_[first], &smaller = rows_[second];
        const Blocks blocks = blocks_by_cost(std::ssize(larger), std::ssize(smaller) * pair_cost);
        double total = 0;
        if (blocks.count() == 1) {
            total = reduce_block(larger, smaller);
        } else {
            std::vector<double> partials(blocks.count());
            parallel_for(blocks, [&](Range block) {
                partials[blocks.number_of(block)] =
                    reduce_block(std::span(larger).subspan(block.begin, block.size()), smaller);
            });
            total = reduce(0, partials);
        }
        return linkage_ == Linkage::complete ? total : total / larger.size() / smaller.size();
    }

private:
    /// In arithmetic operations, for the size of a thread's block.
    static constexpr Index pair_cost = 32;

    /// The maximum or the sum of `total` and `values`.
    double reduce(double total, std::span<const double> values) const {
        for (double value : values) total = linkage_ == Linkage::complete ? std::max(total, value) : total + value;
        return total;
    }

    /// The maximum or the sum of the distances between two sets of rows.
    double reduce_block(std::span<const Id> rows, std::span<const Id> others) const {
        if (rows.size() < others.size()) std::swap(rows, others);
        std::array<double, 256> keys;
        double total = 0;
        for (Range block : Blocks(std::ssize(rows), std::ssize(keys))) {
            const Index count = block.size();
            for (Id other : others) {
                pairs_.compute_keys(other, rows.subspan(block.begin, count), keys.data());
                std::fill(keys.data() + count, keys.data() + round_up(count, simd::lanes<double>), 0.0);
                pairs_.to_distances(keys.data(), count);
                total = reduce(total, std::span(keys).first(count));
            }
        }
        return total;
    }

    const Pairs& pairs_;
    Linkage linkage_;
    std::vector<std::vector<Id>> rows_;
};

using Height = std::optional<double>;

/// The edges between the current clusters, at most one for each pair. An edge's `second` is its newer node.
class ClusterGraph {
public:
    ClusterGraph(Id row_count, std::vector<Link> edges)
        : edges_(std::move(edges)), incident_(2 * Index{row_count} - 1), edge_to_(incident_.size(), none) {
        const auto get_ends = [](const Link& edge) { return std::pair{edge.first, edge.second}; };
        std::ranges::sort(edges_, {}, get_ends);
        edges_.erase(std::ranges::unique(edges_, {}, get_ends).begin(), edges_.end());
        for (Index index = 0; index < std::ssize(edges_); ++index) {
            incident_[edges_[index].first].push_back(index), incident_[edges_[index].second].push_back(index);
        }
    }

    /// Replaces `first` and `second` by `node`. The height to each neighbour of either is
    /// `compute_height(neighbour, to_first, to_second)`, where a part without an edge to it has no value.
    void merge(Id first, Id second, Id node, auto compute_height) {
        std::vector<Index> of_first = std::move(incident_[first]), of_second = std::move(incident_[second]);
        const auto get_neighbour = [&](Index index, Id part) {
            const Id other = edges_[index].first == part ? edges_[index].second : edges_[index].first;
            return other == first || other == second ? none : other;
        };
        const auto attach_edge = [&](Index index, Id other, Height to_first, Height to_second) {
            edges_[index] = {compute_height(other, to_first, to_second), other, node};
            incident_[node].push_back(index);
        };
        incident_[node].reserve(of_first.size() + of_second.size());
        for (Index index : of_second) {
            if (const Id other = get_neighbour(index, second); other != none) edge_to_[other] = index;
        }
        for (Index index : of_first) {
            const Id other = get_neighbour(index, first);
            if (other == none) continue;
            Height to_second;
            if (const Index duplicate = std::exchange(edge_to_[other], none); duplicate != none) {
                to_second = std::exchange(edges_[duplicate], {0, none, none}).height;
            }
            attach_edge(index, other, edges_[index].height, to_second);
        }
        for (Index index : of_second) {
            const Id other = get_neighbour(index, second);
            if (other == none) continue;
            edge_to_[other] = none;
            attach_edge(index, other, std::nullopt, edges_[index].height);
        }
    }

    /// The lowest edge from `node` to an older node.
    std::optional<Link> find_lowest_edge(Id node) const {
        std::optional<Link> lowest;
        for (Index index : incident_[node]) {
            const Link& edge = edges_[index];
            if (edge.second == node && (!lowest || edge < *lowest)) lowest = edge;
        }
        return lowest;
    }

private:
    static constexpr Id none = -1;

    /// A deleted edge has the ends `none`.
    std::vector<Link> edges_;
    /// By node, indices into `edges_`.
    std::vector<std::vector<Index>> incident_;
    /// During a merge, by neighbour, the index of its edge to the second part.
    std::vector<Index> edge_to_;
};

}  // namespace

std::vector<Merge> link_along_edges(const Pairs& pairs, const std::vector<Link>& edges, Linkage linkage) {
    const Id rows = static_cast<Id>(pairs.items().size());
    std::optional<WardMeans> ward;
    std::optional<ClusterRows> cluster_rows;
    if (linkage == Linkage::ward) ward.emplace(pairs);
    else if (linkage != Linkage::single) cluster_rows.emplace(pairs, linkage);
    ClusterGraph graph(rows, edges);
    // By node. A node that has merged has the size 0.
    std::vector<Id> sizes(rows, 1);
    // Holds every edge between two rows, and for each cluster only its lowest edge to an older node.
    const auto is_later = [](const Link& one, const Link& other) { return other < one; };
    std::priority_queue<Link, std::vector<Link>, decltype(is_later)> queue(is_later, edges);
    const auto enqueue_lowest_edge = [&](Id node) {
        if (const auto edge = graph.find_lowest_edge(node)) queue.push(*edge);
    };

    std::vector<Merge> merges;
    while (std::ssize(merges) < rows - 1) {
        if (queue.empty()) throw std::invalid_argument("The edges do not connect the rows.");
        const Link link = queue.top();
        const Id first = link.first, second = link.second;
        queue.pop();
        if (sizes[first] == 0 || sizes[second] == 0) {
            if (second >= rows && sizes[second] > 0) enqueue_lowest_edge(second);
            continue;
        }
        checkpoint();
        const Id node = static_cast<Id>(sizes.size()), size = sizes[first] + sizes[second];
        const double share = static_cast<double>(sizes[second]) / size;
        merges.push_back({first, second, link.height, size});
        sizes.push_back(size), sizes[first] = sizes[second] = 0;
        if (ward) ward->merge(first, second, share);
        graph.merge(first, second, node, [&](Id other, Height to_first, Height to_second) {
            if (ward) return ward->height(node, other, size, sizes[other]);
            if (!cluster_rows) return std::min(to_first.value_or(HUGE_VAL), to_second.value_or(HUGE_VAL));
            // No pair of rows is measured twice in a whole fit.
            const double one = to_first ? *to_first : cluster_rows->compute_height(first, other);
            const double two = to_second ? *to_second : cluster_rows->compute_height(second, other);
            return linkage == Linkage::complete ? std::max(one, two) : one + share * (two - one);
        });
        if (cluster_rows) cluster_rows->merge(first, second);
        enqueue_lowest_edge(node);
    }
    return merges;
}

}  // namespace lowdim
