#include "lowdim/communities/moves.hpp"

#include "lowdim/kernels/buckets.hpp"
#include "lowdim/kernels/simd.hpp"

namespace lowdim {
namespace {

/// Nodes look for a better community side by side, in batches of this share of them. Benchmark: leiden.
constexpr Index batches_per_pass = 48, fewest_in_parallel = 256;
/// A smaller gain, for a node's strength, may be rounding.
constexpr double least_gain = 1e-10;

void shuffle(std::span<Id> nodes, Random& random) {
    for (Index left = std::ssize(nodes); left > 1; --left) std::swap(nodes[left - 1], nodes[random.below(left)]);
}

/// Nodes come in random order, so each one's edges are fetched while earlier ones are read.
void prefetch_edges(const Network& network, std::span<const Id> nodes, Index place) {
    if (place + 12 < std::ssize(nodes)) simd::prefetch_line(&network.offsets[nodes[place + 12]]);
    if (place + 6 >= std::ssize(nodes)) return;
    const Range edges = network.edges(nodes[place + 6]);
    for (Index edge = edges.begin; edge < std::min(edges.end, edges.begin + 64); edge += 8)
        simd::prefetch_line(&network.weights[edge]), simd::prefetch_line(&network.targets[edge]);
}

class Mover {
public:
    Mover(const Network& network, double price, Labels& labels)
        : network_(network),
          price_(price),
          labels_(labels),
          strengths_(network.size()),
          sizes_(network.size()),
          is_waiting_(network.size(), true),
          is_disturbed_(network.size()) {
        for (Id node = 0; node < network.size(); ++node)
            strengths_[labels[node]] += network.strengths[node], ++sizes_[labels[node]];
        for (Id community = 0; community < network.size(); ++community) {
            if (sizes_[community] == 0) vacant_.push_back(community);
        }
    }

    /// A batch makes its proposals against labels that stand still, and they are then carried out in order. So the
    /// result does not depend on the threads.
    void run(std::vector<Id> nodes) {
        const Index length = network_.size() / batches_per_pass;
        const bool in_batches = length >= fewest_in_parallel;
        std::vector<Contacts> contacts(in_batches ? available_threads() : 1, Contacts(network_.size()));
        std::vector<Proposal> proposals(std::max<Index>(length, 1));
        for (; !nodes.empty(); nodes = std::exchange(next_, {})) {
            for (Range range : Blocks(std::ssize(nodes), length)) {
                checkpoint();
                const std::span<const Id> batch = std::span(nodes).subspan(range.begin, range.size());
                for (Id node : batch) is_disturbed_[node] = !in_batches;
                const Blocks shares = blocks_per_thread(in_batches ? range.size() : 0);
                parallel_for(shares, [&](Range share) {
                    for (Index place = share.begin; place < share.end; ++place) {
                        prefetch_edges(network_, batch, place);
                        proposals[place] = propose(batch[place], contacts[shares.number_of(share)]);
                    }
                });
                for (Index place = 0; Id node : batch) {
                    carry_out(node, is_disturbed_[node] ? propose(node, contacts[0]) : proposals[place]);
                    ++place;
                }
            }
        }
    }

private:
    static constexpr Id alone = -1;
    struct Proposal {
        Id community;
        double to_own, to_new;
    };

    double gain(Id node, Id community, double weight) const {
        if (community == alone) return 0;
        const double strength = network_.strengths[node];
        return weight - price_ * strength * (strengths_[community] - (community == labels_[node] ? strength : 0));
    }

    Proposal propose(Id node, Contacts& contacts) const {
        for (Index edge = network_.offsets[node]; edge < network_.offsets[node + 1]; ++edge)
            contacts.add(labels_[network_.targets[edge]], network_.weights[edge]);
        const Id own = labels_[node];
        Proposal best{own, contacts[own], contacts[own]};
        double most = gain(node, own, best.to_own);
        if (most < 0) most = best.to_new = 0, best.community = alone;
        contacts.drain([&](Id community, double weight) {
            if (const double found = gain(node, community, weight); found > most)
                most = found, best.community = community, best.to_new = weight;
        });
        return best;
    }

    /// The communities' strengths may have changed since, so the gain is reckoned again.
    void carry_out(Id node, Proposal proposal) {
        const Id own = labels_[node];
        const double strength = network_.strengths[node];
        is_waiting_[node] = false;
        Id chosen = proposal.community;
        if (chosen == own || (chosen == alone && sizes_[own] == 1) ||
            gain(node, chosen, proposal.to_new) - gain(node, own, proposal.to_own) <= least_gain * strength)
            return;
        if (chosen == alone) chosen = vacant_.back(), vacant_.pop_back();
        labels_[node] = chosen;
        strengths_[chosen] += strength, ++sizes_[chosen];
        strengths_[own] -= strength;
        if (--sizes_[own] == 0) strengths_[own] = 0, vacant_.push_back(own);
        for (Index edge = network_.offsets[node]; edge < network_.offsets[node + 1]; ++edge) {
            const Id other = network_.targets[edge];
            is_disturbed_[other] = true;
            if (!is_waiting_[other] && labels_[other] != chosen) is_waiting_[other] = true, next_.push_back(other);
        }
    }

    const Network& network_;
    double price_;
    Labels& labels_;
    std::vector<double> strengths_;
    std::vector<Id> sizes_, vacant_, next_;
    /// Whether a node is in the queue, and whether a neighbour has moved since it made its proposal.
    std::vector<char> is_waiting_, is_disturbed_;
};

/// Writes the parts of one community's nodes, each as the node that began it.
void refine_community(const Network& network, double price, Random random, const Labels& labels,
                      std::span<const Id> members, const std::vector<Id>& places, Labels& parts) {
    struct Part {
        double strength, to_rest = 0;
        bool is_single = true;
    };
    const Id community = labels[members[0]];
    const auto for_each_inner_edge = [&](Id node, auto&& visit) {
        for (Index edge = network.offsets[node]; edge < network.offsets[node + 1]; ++edge) {
            if (labels[network.targets[edge]] == community) visit(network.targets[edge], network.weights[edge]);
        }
    };
    std::vector<Part> known;
    double total = 0;
    for (Index place = 0; Id node : members) {
        if (place % 4096 == 0) checkpoint();
        prefetch_edges(network, members, place++);
        Part& part = known.emplace_back(Part{network.strengths[node]});
        for_each_inner_edge(node, [&](Id, double weight) { part.to_rest += weight; });
        total += part.strength;
    }
    const auto is_well_connected = [&](const Part& part) {
        return part.to_rest >= price * part.strength * (total - part.strength);
    };

    std::vector<Id> order(members.begin(), members.end());
    shuffle(order, random);
    Contacts contacts(std::ssize(members));
    for (Index place = 0; Id node : order) {
        if (place % 4096 == 0) checkpoint();
        prefetch_edges(network, order, place++);
        const Part& own = known[places[node]];
        if (!own.is_single || !is_well_connected(own)) continue;
        for_each_inner_edge(node, [&](Id other, double weight) { contacts.add(places[parts[other]], weight); });
        Id best = -1;
        double most = 0, shared = 0;
        contacts.drain([&](Id part, double weight) {
            const double gain = weight - price * own.strength * known[part].strength;
            if (gain > most && is_well_connected(known[part])) best = part, most = gain, shared = weight;
        });
        if (best < 0) continue;
        known[best] = {known[best].strength + own.strength, known[best].to_rest + own.to_rest - 2 * shared, false};
        parts[node] = members[best];
    }
}

}  // namespace

void move_nodes(const Network& network, double price, Random& random, Labels& labels) {
    std::vector<Id> nodes = consecutive({0, network.size()});
    shuffle(nodes, random);
    Mover(network, price, labels).run(std::move(nodes));
}

Labels refine(const Network& network, double price, const Random& random, const Labels& labels, Index count) {
    const Buckets<Id> members(count, [&](auto&& visit) {
        for (Id node = 0; node < network.size(); ++node) visit(labels[node], node);
    });
    std::vector<Id> places(network.size());
    for (Index community = 0; community < count; ++community) {
        for (Id place = 0; Id node : members[community]) places[node] = place++;
    }
    Labels parts = consecutive({0, network.size()});
    parallel_for(blocks_by_cost(count, 16 * divide_up(std::ssize(network.targets), count)), [&](Range block) {
        for (Index community = block.begin; community < block.end; ++community) {
            if (members[community].size() > 1)
                refine_community(network, price, random.branch(community), labels, members[community], places, parts);
        }
    });
    return parts;
}

}  // namespace lowdim
