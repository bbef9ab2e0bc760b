#include "convert.hpp"
#include "lowdim/cluster/dip.hpp"
#include "lowdim/cluster/kmeans.hpp"
#include "lowdim/distance/nearest.hpp"
#include "lowdim/distance/to_points.hpp"

namespace lowdim::bindings {
namespace {

/// Distances from sparse rows see only the stored cells.
void require_zeros_kept(const Rows& rows) {
    require(!rows.sparse() || std::ranges::all_of(rows.origin(), [](double cell) { return cell == 0; }),
            "Sparse rows need their origin at zero.");
}

Points points_of(const Array<double>& centres, const Rows& rows) {
    const View<const double> view = view_of(centres);
    require(view.rows > 0 && view.columns == rows.dimension(), "The centres do not match the rows.");
    require_zeros_kept(rows);
    return Points(Dense<double>(view));
}

Problem problem_of(const WorkingRows& data, Optional weights, Index clusters, bool spherical = false) {
    require(clusters >= 1 && clusters <= data.rows.size(),
            "The number of clusters must be between 1 and the number of rows.");
    require_zeros_kept(data.rows);
    return {data.rows, weights_of(weights, data.rows.size()), spherical};
}

}  // namespace

void bind_cluster(py::module_& module) {
    py::enum_<Refinement>(module, "Refinement", py::module_local())
        .value("auto", Refinement::automatic)
        .value("lloyd", Refinement::lloyd)
        .value("hartigan", Refinement::hartigan);
    py::enum_<Seeding>(module, "Seeding", py::module_local())
        .value("plus_plus", Seeding::plus_plus)
        .value("random_rows", Seeding::random_rows)
        .value("random_labels", Seeding::random_labels);

    module.def(
        "kmeans",
        [](const Runner& run, const WorkingRows& data, Optional weights, bool spherical, Index clusters,
           Refinement refinement, Seeding seeding, const std::optional<Array<double>>& centres, Index starts,
           Index max_iterations, double tolerance, double mean_variance, std::uint64_t seed) {
            const Problem problem = problem_of(data, weights, clusters, spherical);
            KMeansOptions options{clusters,       refinement, seeding,       std::nullopt, starts,
                                  max_iterations, tolerance,  mean_variance, seed};
            if (centres) options.centres = points_of(*centres, data.rows);
            require(!centres || options.centres->size() == clusters, "Expected one centre per cluster.");
            const KMeansResult result = run([&] { return kmeans(problem, options); });
            const Partition& best = result.partition;
            return py::make_tuple(to_array(best.centres.coordinates), to_array(best.labels), to_array(result.within),
                                  to_array(result.start_totals), best.iterations, best.converged);
        },
        "run"_a, "rows"_a, py::kw_only(), "weights"_a, "spherical"_a, "clusters"_a, "refinement"_a, "seeding"_a,
        "centres"_a, "starts"_a, "max_iterations"_a, "tolerance"_a, "mean_variance"_a, "seed"_a);

    module.def("kmeans_plus_plus", [](const Runner& run, const WorkingRows& data, Optional weights, Index clusters,
                                      Index trials, std::uint64_t seed) {
        require(trials >= 0, "The number of trials cannot be negative.");
        const Problem problem = problem_of(data, weights, clusters);
        return to_array(run([&] { return plus_plus_rows(problem, clusters, trials, seed); }));
    });

    module.def("initial_centres",
               [](const Runner& run, const WorkingRows& data, Index clusters, Seeding seeding, std::uint64_t seed) {
                   const Problem problem = problem_of(data, std::nullopt, clusters);
                   const KMeansOptions options{.clusters = clusters, .seeding = seeding, .seed = seed};
                   return to_array(run([&] { return initial_centres(problem, options, 0); }).coordinates);
               });

    module.def("cluster_means", [](const Runner& run, const WorkingRows& data, const Array<double>& centres,
                                   const Array<Id>& labels) {
        Partition partition{points_of(centres, data.rows), vector_of<Id>(labels)};
        require(std::ssize(checked_ids(labels, partition.centres.size())) == data.rows.size(),
                "Expected one label per row.");
        const Problem problem{data.rows};
        const std::vector<double> within = run([&] {
            repair_empty_clusters(problem, partition);
            return within_sums(problem, partition);
        });
        return py::make_tuple(to_array(partition.centres.coordinates), to_array(partition.labels), to_array(within));
    });

    module.def("nearest_centres",
               [](const Runner& run, const WorkingRows& data, const Array<double>& centres, bool measure) {
                   Partition partition{points_of(centres, data.rows), {}};
                   const std::vector<double> distances = run([&] {
                       partition.labels = nearest_points(data.rows, partition.centres);
                       return measure ? own_distances({data.rows}, partition) : std::vector<double>{};
                   });
                   return py::make_tuple(to_array(partition.labels), to_array(distances));
               });

    module.def("label_means", [](const Runner& run, const WorkingRows& data, const Array<double>& centres,
                                 const Array<Id>& labels, Optional weights) {
        Points means = points_of(centres, data.rows);
        const std::span<const Id> ids = checked_ids(labels, means.size());
        require(std::ssize(ids) == data.rows.size(), "Expected one label per row.");
        const Problem problem{data.rows, weights_of(weights, data.rows.size())};
        const ClusterSums sums = run([&] { return ClusterSums(problem, ids, means.size()); });
        sums.write_means(means);
        return py::make_tuple(to_array(means.coordinates), to_array(sums.weights()));
    });

    module.def("nearest_on_observed", [](const Runner& run, const Array<double>& cells, const Array<double>& centres) {
        const View<const double> rows = view_of(cells), points = view_of(centres);
        require(rows.columns == points.columns, "The centres do not match the rows.");
        return to_array(run([&] { return nearest_on_observed(rows, points); }));
    });

    module.def("deviance", py::vectorize(deviance));
    module.def("dip", [](const Array<double>& ordered, double boundary, double worth, double searched) {
        const Dip found = dip(std::span(ordered.data(), ordered.size()), boundary, worth, searched);
        return py::make_tuple(found.surprise, found.depth, found.middle);
    });

    module.def("centre_distances", [](const Runner& run, const WorkingRows& data, const Array<double>& centres) {
        const Points points = points_of(centres, data.rows);
        Array<double> distances({data.rows.size(), points.size()});
        run([&, out = writable_view(distances)] { squared_distances_to_points(data.rows, points, out); });
        return distances;
    });
}

}  // namespace lowdim::bindings
