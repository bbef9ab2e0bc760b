#include "lowdim/embed/coarsen.hpp"

#include "lowdim/kernels/buckets.hpp"

namespace lowdim {
namespace {

/// Only an edge with this share of its vertex's heaviest weight binds the two together.
constexpr double strong_share = 0.25;

/// Returns the number of aggregates.
template <class T>
Index aggregate(const Storage& graph, const T* weights, std::vector<Id>& parents) {
    Id count = 0;
    std::vector<Id> free;
    for (Id vertex = 0; vertex < graph.rows; ++vertex) {
        if (vertex % 4096 == 0) checkpoint();
        if (parents[vertex] >= 0) continue;
        const Range cells = graph.cells(vertex);
        Id nearest = vertex;
        double heaviest = 0;
        for (Index cell = cells.begin; cell < cells.end; ++cell) {
            if (graph.indices[cell] != vertex && weights[cell] > heaviest)
                heaviest = weights[cell], nearest = graph.indices[cell];
        }
        free.clear();
        Index strong = 0;
        for (Index cell = cells.begin; cell < cells.end; ++cell) {
            const Id neighbor = graph.indices[cell];
            if (neighbor == vertex || weights[cell] < strong_share * heaviest) continue;
            ++strong;
            if (parents[neighbor] < 0) free.push_back(neighbor);
        }
        if (parents[nearest] >= 0 && 2 * std::ssize(free) < strong) {
            parents[vertex] = parents[nearest];
            continue;
        }
        for (Id neighbor : free) parents[neighbor] = count;
        parents[vertex] = count++;
    }
    return count;
}

}  // namespace

CoarseGraph::CoarseGraph(const Storage& fine) : parents(fine.rows, -1), edges{{0}, {}, {}} {
    const Index count = fine.visit([&](const auto* weights) { return aggregate(fine, weights, parents); });
    const Buckets<Id> children(count, [&](auto&& visit) {
        for (Id vertex = 0; vertex < fine.rows; ++vertex) visit(parents[vertex], vertex);
    });
    const auto sum_edges = [&](Range block) {
        Edges part;
        std::vector<float> sums(count);
        for (Index parent = block.begin; parent < block.end; ++parent) {
            const Index first = std::ssize(part.targets);
            for (Id child : children[parent]) {
                fine.visit([&](const auto* weights) {
                    for (Index cell = fine.cells(child).begin; cell < fine.cells(child).end; ++cell) {
                        const Id target = parents[fine.indices[cell]];
                        if (sums[target] == 0) part.targets.push_back(target);
                        sums[target] += std::max(static_cast<float>(weights[cell]), 1e-30f);
                    }
                });
            }
            for (Id target : std::span(part.targets).subspan(first))
                part.weights.push_back(std::exchange(sums[target], 0.0f));
            part.offsets.push_back(std::ssize(part.targets));
        }
        return part;
    };
    parallel_reduce(Blocks(count, std::max<Index>(count / 64, 256)), sum_edges,
                    [&](const Edges& part) { edges.append(part); });
}

}  // namespace lowdim
