#include "lowdim/communities/network.hpp"

#include "lowdim/kernels/buckets.hpp"
#include "lowdim/kernels/disjoint_sets.hpp"
#include "lowdim/kernels/simd.hpp"

namespace lowdim {

Index renumber(Labels& labels) {
    std::vector<Id> numbers(labels.size(), -1);
    Id count = 0;
    for (Id& label : labels) {
        if (numbers[label] < 0) numbers[label] = count++;
        label = numbers[label];
    }
    return count;
}

Network aggregate(const Network& network, const Labels& labels, Index count) {
    const Buckets<Id> members(count, [&](auto&& visit) {
        for (Id node = 0; node < network.size(); ++node) visit(labels[node], node);
    });
    Network whole;
    whole.targets.reserve(network.targets.size()), whole.weights.reserve(network.targets.size());
    const auto aggregate_some = [&](Range block) {
        Network part;
        Contacts contacts(count);
        for (Id community = static_cast<Id>(block.begin); community < block.end; ++community) {
            if (community % 256 == 0) checkpoint();
            double& strength = part.strengths.emplace_back();
            for (Id node : members[community]) {
                strength += network.strengths[node];
                for (Index edge = network.offsets[node]; edge < network.offsets[node + 1]; ++edge)
                    contacts.add(labels[network.targets[edge]], network.weights[edge]);
            }
            contacts.drain([&](Id other, double weight) {
                if (other != community) part.targets.push_back(other), part.weights.push_back(weight);
            });
            part.offsets.push_back(std::ssize(part.targets));
        }
        return part;
    };
    const auto append = [&](const Network& part) {
        for (Index end : std::span(part.offsets).subspan(1)) whole.offsets.push_back(std::ssize(whole.targets) + end);
        whole.targets.insert(whole.targets.end(), part.targets.begin(), part.targets.end());
        whole.weights.insert(whole.weights.end(), part.weights.begin(), part.weights.end());
        whole.strengths.insert(whole.strengths.end(), part.strengths.begin(), part.strengths.end());
    };
    parallel_reduce(Blocks(count, std::max<Index>(count / 128, 64)), aggregate_some, append);
    return whole;
}

void split_disconnected(const Network& network, Labels& labels) {
    DisjointSets parts(network.size());
    for (Id node = 0; node < network.size(); ++node) {
        if (node % 4096 == 0) checkpoint();
        for (Index edge = network.offsets[node]; edge < network.offsets[node + 1]; ++edge) {
            if (const Id other = network.targets[edge]; other < node && labels[other] == labels[node])
                parts.unite(node, other);
        }
    }
    for (Id node = 0; node < network.size(); ++node) labels[node] = parts.root(node);
}

double modularity(const Network& network, const Labels& labels, double resolution) {
    const double between = parallel_sum(Blocks(network.size(), 4096), [&](Range block) {
        double sum = 0;
        for (Index node = block.begin; node < block.end; ++node) {
            for (Index edge = network.offsets[node]; edge < network.offsets[node + 1]; ++edge)
                sum += labels[network.targets[edge]] != labels[node] ? network.weights[edge] : 0;
        }
        return sum;
    });
    std::vector<double> strengths(network.size());
    for (Index node = 0; node < network.size(); ++node) strengths[labels[node]] += network.strengths[node];
    const double total = simd::total(strengths.data(), network.size());
    if (total == 0) return 0;
    return 1 - between / total - resolution * simd::squared_norm(strengths.data(), network.size()) / (total * total);
}

}  // namespace lowdim
