#include "lowdim/hierarchy/dendrogram.hpp"

#include "lowdim/kernels/disjoint_sets.hpp"

namespace lowdim {

std::vector<Merge> merges_of(std::vector<Link> links) {
    std::ranges::stable_sort(links, {}, &Link::height);
    const Index rows = std::ssize(links) + 1;
    DisjointSets sets(rows);
    std::vector<Id> nodes = consecutive({0, rows}), sizes(rows, 1);
    std::vector<Merge> merges;
    merges.reserve(links.size());
    for (const Link& link : links) {
        const Id first = sets.root(link.first), second = sets.root(link.second);
        const Id size = sizes[first] + sizes[second];
        merges.push_back(
            {std::min(nodes[first], nodes[second]), std::max(nodes[first], nodes[second]), link.height, size});
        sets.unite(first, second);
        const Id root = sets.root(first);
        nodes[root] = static_cast<Id>(rows + std::ssize(merges) - 1), sizes[root] = size;
    }
    return merges;
}

}  // namespace lowdim
