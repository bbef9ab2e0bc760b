#include "convert.hpp"
#include "lowdim/communities/leiden.hpp"
#include "lowdim/hierarchy/chain.hpp"
#include "lowdim/hierarchy/condensed.hpp"
#include "lowdim/hierarchy/constrained.hpp"
#include "lowdim/hierarchy/spanning_tree.hpp"
#include "lowdim/hierarchy/ward.hpp"

namespace lowdim::bindings {
namespace {

/// Stays in the core between the steps, which then need not check it.
struct Dendrogram {
    std::vector<Merge> merges;
};

void require_mergeable(Index rows) { require(rows >= 2 && rows <= 1 << 30, "A hierarchy takes from 2 to 2^30 rows."); }

Network network_of(const Storage& matrix) {
    Network network;
    network.targets.reserve(matrix.stored_cells()), network.weights.reserve(matrix.stored_cells());
    matrix.visit([&](const auto* weights) {
        for (Id node = 0; node < matrix.rows; ++node) {
            double& strength = network.strengths.emplace_back();
            for (Index cell = matrix.offsets[node]; cell < matrix.offsets[node + 1]; ++cell) {
                const double weight = weights[cell];
                if (!(weight > 0)) continue;
                strength += weight;
                if (matrix.indices[cell] != node)
                    network.targets.push_back(matrix.indices[cell]), network.weights.push_back(weight);
            }
            network.offsets.push_back(std::ssize(network.targets));
        }
    });
    return network;
}

}  // namespace

void bind_groups(py::module_& module) {
    py::class_<Dendrogram>(module, "Dendrogram", py::module_local()).def("linkage", [](const Dendrogram& tree) {
        Array<double> matrix({std::ssize(tree.merges), Index{4}});
        for (double* row = matrix.mutable_data(); const auto& [left, right, height, size] : tree.merges)
            *row++ = left, *row++ = right, *row++ = height, *row++ = size;
        return matrix;
    });
    py::enum_<Linkage>(module, "Linkage", py::module_local())
        .value("average", Linkage::average)
        .value("complete", Linkage::complete)
        .value("single", Linkage::single)
        .value("ward", Linkage::ward);

    module.def("link_by_chains", [](const Runner& run, const NeighborIndex& index, Linkage linkage) {
        require(linkage != Linkage::single, "Expected average, complete or Ward linkage.");
        require_mergeable(index.size());
        return run([&] { return Dendrogram{merges_of(link_by_chains(index.pairs(), linkage))}; });
    });
    module.def("link_by_ward", [](const Runner& run, const NeighborIndex& index) {
        require_mergeable(index.size());
        const Pairs pairs = index.pairs();
        require(!pairs.items().sparse(), "Expected dense rows.");
        return run([&] {
            std::vector<Link> links = ward_links(pairs.items());
            for (Link& link : links) link.height = pairs.distance(link.height);
            return Dendrogram{merges_of(std::move(links))};
        });
    });
    module.def("link_along_edges", [](const Runner& run, const NeighborIndex& index, const Array<Id>& firsts,
                                      const Array<Id>& seconds, const Array<double>& lengths, Linkage linkage) {
        require_mergeable(index.size());
        const auto from = checked_ids(firsts, index.size()), to = checked_ids(seconds, index.size());
        require(from.size() == to.size() && std::ssize(from) == lengths.size(), "Expected two ends for each length.");
        require(linkage != Linkage::ward || !index.pairs().items().sparse(), "Expected dense rows.");
        std::vector<Link> edges;
        for (Index edge = 0; edge < lengths.size(); ++edge) {
            if (from[edge] != to[edge]) edges.push_back(Link::between(from[edge], to[edge], lengths.data()[edge]));
        }
        return run([&] { return Dendrogram{link_along_edges(index.pairs(), edges, linkage)}; });
    });
    module.def("link_by_tree", [](const Runner& run, NeighborIndex& index, const Array<Id>& neighbors, Index core_rank,
                                  double stretch) {
        require_mergeable(index.size());
        const View<const Id> lists = view_of(neighbors);
        require(lists.rows == index.size() && lists.columns >= std::max<Index>(core_rank, 1),
                "Expected enough neighbours for every row.");
        checked_ids(neighbors, lists.rows);
        return run([&] { return Dendrogram{merges_of(spanning_tree(index, lists, core_rank, stretch))}; });
    });

    py::class_<CondensedTree>(module, "CondensedTree", py::module_local())
        .def(py::init([](const Dendrogram& tree, Index smallest_cluster) {
            require(smallest_cluster >= 2, "A cluster has at least two rows.");
            return CondensedTree(tree.merges, smallest_cluster);
        }))
        .def("arrays",
             [](const CondensedTree& tree) {
                 std::vector<Id> parents, sizes;
                 std::vector<double> births;
                 for (const auto& [parent, size, birth] : tree.branches)
                     parents.push_back(parent), sizes.push_back(size), births.push_back(birth);
                 return py::make_tuple(to_array(parents), to_array(sizes), to_array(births),
                                       to_array(tree.last_branches), to_array(tree.exits));
             })
        .def(
            "select",
            [](const CondensedTree& tree, bool leaves, bool allow_root, double smallest_split, Index largest_cluster) {
                const DensityClusters found =
                    select_clusters(tree, {leaves, allow_root, smallest_split, largest_cluster});
                return py::make_tuple(to_array(found.labels), to_array(found.probabilities),
                                      to_array(found.outlier_scores), to_array(found.reaches));
            },
            py::kw_only(), "leaves"_a, "allow_root"_a, "smallest_split"_a, "largest_cluster"_a);

    module.def(
        "leiden",
        [](const Runner& run, const Matrix& graph, double resolution, Index starts, Index most_iterations,
           double tolerance, std::uint64_t seed) {
            const Storage& matrix = graph.storage;
            require(matrix.sparse() && matrix.rows == matrix.columns && starts > 0, "Expected a sparse graph.");
            const Communities found =
                run([&] { return leiden(network_of(matrix), {resolution, starts, most_iterations, tolerance, seed}); });
            return py::make_tuple(to_array(found.labels), found.modularity, found.iterations);
        },
        "run"_a, "graph"_a, py::kw_only(), "resolution"_a, "starts"_a, "most_iterations"_a, "tolerance"_a, "seed"_a);
}

}  // namespace lowdim::bindings
