// A weighted, undirected graph, and the modularity of its partitions.
#pragma once

#include <span>
#include <utility>

#include "lowdim/kernels/dense.hpp"

namespace lowdim {

/// Each node's community, numbered below the number of nodes.
using Labels = std::vector<Id>;

/// Compressed rows, with each edge at both of its ends. Loops are left out, but count in the strengths.
struct Network {
    std::vector<Index> offsets{0};
    Buffer<Id> targets;
    Buffer<double> weights;
    /// The sum of each node's weights.
    std::vector<double> strengths;

    Index size() const { return std::ssize(strengths); }
    Range edges(Index node) const { return {offsets[node], offsets[node + 1]}; }
};

/// The weight from one node or group to each of the communities that it touches.
class alignas(cache_line) Contacts {
public:
    explicit Contacts(Index communities) : weights_(communities), touched_(communities + 1) {}

    /// Weights are positive.
    void add(Id community, double weight) {
        touched_[count_] = community;
        count_ += weights_[community] == 0;
        weights_[community] += weight;
    }
    double operator[](Id community) const { return weights_[community]; }
    /// Calls `visit(community, weight)` in the order of first contact, and forgets them.
    template <class Visit>
    void drain(Visit&& visit) {
        for (Id community : std::span(touched_).first(std::exchange(count_, 0)))
            visit(community, std::exchange(weights_[community], 0));
    }

private:
    std::vector<double> weights_;
    std::vector<Id> touched_;
    Index count_ = 0;
};

/// Numbers the communities in the order of their first nodes, and counts them.
Index renumber(Labels& labels);

/// The network whose nodes are the `count` communities.
Network aggregate(const Network& network, const Labels& labels, Index count);

/// Splits every community into its connected parts, which never lowers the modularity.
void split_disconnected(const Network& network, Labels& labels);

/// The share of the weight that lies within communities, less `resolution` times what their strengths give by chance.
double modularity(const Network& network, const Labels& labels, double resolution);

}  // namespace lowdim
