#include "convert.hpp"
#include "lowdim/embed/spectral.hpp"
#include "lowdim/embed/tsne.hpp"
#include "lowdim/embed/umap.hpp"

namespace lowdim::bindings {
namespace {

/// The edges move into the layout, so that there is never a second copy.
Edges take(Edges& edges, View<const float> points, Index most_dimensions) {
    require(points.rows == edges.size() && points.rows > 0, "Expected one point per row of the graph.");
    require(points.columns >= 1 && points.columns <= most_dimensions, "The map has too many dimensions.");
    return std::exchange(edges, {});
}

Array<float> copy_of(const Array<float>& points) {
    return Array<float>({points.shape(0), points.shape(1)}, view_of(points).data);
}

template <class Place>
Array<float> placed(const Array<float>& points, const Array<Id>& neighbors, const Array<float>& weights,
                    Place&& place) {
    const View<const float> map = view_of(points), strengths = view_of(weights);
    const View<const Id> lists = view_of(neighbors);
    require(lists.rows == strengths.rows && lists.columns == strengths.columns && lists.columns > 0,
            "Expected one weight per neighbour.");
    checked_ids(neighbors, map.rows);
    Array<float> result({lists.rows, map.columns});
    place(map, lists, strengths, writable_view(result));
    return result;
}

}  // namespace

void bind_embed(py::module_& module) {
    py::class_<Edges>(module, "Edges", py::module_local())
        .def(py::init([](const Runner& run, const Array<Id>& neighbors, const Array<float>& weights, bool fuzzy) {
            const View<const Id> lists = view_of(neighbors);
            const View<const float> strengths = view_of(weights);
            require(lists.rows == strengths.rows && lists.columns == strengths.columns,
                    "Expected one weight per neighbour.");
            checked_ids(neighbors, lists.rows);
            return run([&] { return symmetrize(lists, strengths, fuzzy ? Union::fuzzy : Union::mean); });
        }))
        .def(py::init([](const Matrix& graph) {
            const Storage& matrix = graph.storage;
            require(matrix.sparse() && matrix.rows == matrix.columns, "Expected a sparse graph.");
            return matrix.visit([&, cells = matrix.stored_cells()](const auto* weights) {
                return Edges{{matrix.offsets, matrix.offsets + matrix.rows + 1},
                             {matrix.indices, matrix.indices + cells},
                             {weights, weights + cells}};
            });
        }))
        .def("arrays", [](const Edges& edges) {
            return py::make_tuple(Array<float>(std::ssize(edges.weights), edges.weights.data()),
                                  Array<Id>(std::ssize(edges.targets), edges.targets.data()), to_array(edges.offsets));
        });
    py::class_<TsneOptions>(module, "TsneOptions", py::module_local())
        .def(py::init<Index, Index, float, float, float, float, Index, double>(), py::kw_only(), "steps"_a,
             "early_steps"_a, "early_exaggeration"_a, "late_exaggeration"_a, "learning_rate"_a, "angle"_a, "patience"_a,
             "least_gradient"_a);
    py::class_<UmapOptions>(module, "UmapOptions", py::module_local())
        .def(py::init([](float a, float b, Index epochs, float learning_rate, float repulsion, Index samples,
                         std::uint64_t seed) {
                 require(samples >= 1 && samples <= 1 << 20, "The number of negative samples is out of range.");
                 return UmapOptions{a, b, epochs, learning_rate, repulsion, samples, seed};
             }),
             py::kw_only(), "a"_a, "b"_a, "epochs"_a, "learning_rate"_a, "repulsion"_a, "samples"_a, "seed"_a);

    module.def("perplexity_weights", [](const Runner& run, const Array<double>& distances, double perplexity) {
        return to_array(run([&, view = view_of(distances)] { return perplexity_weights(view, perplexity); }));
    });
    module.def(
        "membership_weights",
        [](const Runner& run, const Array<double>& distances, double connectivity) {
            require(connectivity >= 0, "Expected a rank.");
            return to_array(run([&, view = view_of(distances)] { return membership_weights(view, connectivity); }));
        },
        "run"_a, "distances"_a, "connectivity"_a = 1.0);

    module.def("spectral_layout", [](const Runner& run, const Matrix& graph, Index count) {
        const Storage& weights = graph.storage;
        require(weights.sparse() && weights.rows == weights.columns && weights.rows > 1 && count > 0,
                "Expected a sparse graph.");
        return to_array(run([&] { return spectral_layout(weights, count); }));
    });

    module.def("tsne", [](const Runner& run, Edges& edges, const Array<float>& start, const TsneOptions& options) {
        Edges own = take(edges, view_of(start), 3);
        Array<float> points = copy_of(start);
        const TsneResult result =
            run([&, view = writable_view(points)] { return tsne(std::move(own), options, view); });
        return py::make_tuple(points, result.divergence, result.force_error, result.steps);
    });
    module.def("tsne_gradient", [](const Runner& run, Edges& edges, const Array<float>& points, float angle) {
        Edges own = take(edges, view_of(points), 3);
        Array<float> gradient = copy_of(points);
        run([&, view = view_of(points), out = writable_view(gradient)] {
            tsne_gradient(std::move(own), view, angle, out);
        });
        return gradient;
    });
    module.def("tsne_place", [](const Runner& run, const Array<float>& points, const Array<Id>& neighbors,
                                const Array<float>& weights) {
        require(view_of(points).columns >= 1 && view_of(points).columns <= 3, "The map has too many dimensions.");
        return placed(points, neighbors, weights, [&](auto... views) { run([&] { tsne_place(views...); }); });
    });

    module.def("umap", [](const Runner& run, Edges& edges, const Array<float>& start, const UmapOptions& options) {
        Edges own = take(edges, view_of(start), std::numeric_limits<Id>::max());
        Array<float> points = copy_of(start);
        run([&, view = writable_view(points)] { umap(std::move(own), options, view); });
        return points;
    });
    module.def("densmap", [](const Runner& run, Edges& edges, const Array<float>& start, UmapOptions options,
                             const Array<float>& radii, float weight, float share, float variance_shift) {
        require(radii.size() == edges.size(), "Expected one radius per point.");
        Edges own = take(edges, view_of(start), std::numeric_limits<Id>::max());
        Array<float> points = copy_of(start);
        options.density = {weight, share, variance_shift};
        run([&, view = writable_view(points), logs = vector_of<float>(radii)] {
            umap(std::move(own), options, view, logs);
        });
        return points;
    });
    module.def("umap_place", [](const Runner& run, const Array<float>& points, const Array<Id>& neighbors,
                                const Array<float>& weights, const UmapOptions& options) {
        return placed(points, neighbors, weights, [&](auto map, auto lists, auto strengths, auto out) {
            run([&] { umap_place(map, lists, strengths, options, out); });
        });
    });
}

}  // namespace lowdim::bindings
