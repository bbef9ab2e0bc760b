#include "lowdim/communities/leiden.hpp"

#include "lowdim/communities/moves.hpp"
#include "lowdim/kernels/rounding.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

/// One iteration: move the nodes, refine the communities, and go on with the refined parts as nodes.
void improve(const Network& finest, double price, Random& random, Labels& labels) {
    Network coarse;
    Labels communities = labels;
    // The node of the present network that holds each of the finest.
    std::vector<Id> holders = consecutive({0, finest.size()});
    for (const Network* network = &finest;; network = &coarse) {
        move_nodes(*network, price, random, communities);
        const Index count = renumber(communities);
        if (count == network->size()) break;
        Labels parts = refine(*network, price, Random(random.next()), communities, count);
        Index part_count = renumber(parts);
        if (part_count == network->size()) parts = communities, part_count = count;
        Labels of_parts(part_count);
        for (Index node = 0; node < network->size(); ++node) of_parts[parts[node]] = communities[node];
        for (Id& holder : holders) holder = parts[holder];
        communities = std::move(of_parts);
        coarse = aggregate(*network, parts, part_count);
    }
    for (Index node = 0; node < finest.size(); ++node) labels[node] = communities[holders[node]];
}

Communities run_start(const Network& network, const LeidenOptions& options, Random random) {
    const double total = std::accumulate(network.strengths.begin(), network.strengths.end(), 0.0);
    Communities found{consecutive({0, network.size()}), -infinity, 0};
    while (total > 0 && found.iterations < options.most_iterations) {
        report_progress("Communities", found.iterations++, options.most_iterations);
        improve(network, options.resolution / total, random, found.labels);
        const double before = std::exchange(found.modularity, modularity(network, found.labels, options.resolution));
        if (found.modularity - before <= options.tolerance) break;
    }
    split_disconnected(network, found.labels);
    found.modularity = modularity(network, found.labels, options.resolution);
    return found;
}

}  // namespace

Communities leiden(const Network& network, const LeidenOptions& options) {
    Communities best{{}, -infinity, 0};
    nested_reduce(
        Blocks(options.starts, 1),
        [&](Range start) { return run_start(network, options, Random(options.seed).branch(start.begin)); },
        [&](const Communities& found) {
            if (best.labels.empty() || found.modularity > best.modularity) best = found;
        });
    return best;
}

}  // namespace lowdim
