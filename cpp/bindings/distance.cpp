#include "convert.hpp"
#include "lowdim/cluster/silhouette.hpp"
#include "lowdim/distance/pairwise.hpp"
#include "lowdim/neighbors/brute_force.hpp"
#include "lowdim/neighbors/index.hpp"

namespace lowdim::bindings {
namespace {

using OptionalIds = const std::optional<Array<Id>>&;

/// A side, with the shifts that it borrows. Python keeps its rows alive.
struct HeldSide {
    std::optional<Array<double>> shifts;
    Side side;
};

Selves selves_of(OptionalIds selves, Index queries, Index items) {
    if (!selves) return {};
    require(selves->size() == queries, "Expected one position per query.");
    return {checked_ids(*selves, items)};
}

Precision precision_for(bool single) { return single ? Precision::float32 : Precision::float64; }

void require_same_rows(const Pairs& pairs) {
    require(pairs.queries().size() == pairs.items().size(), "Expected one set of rows.");
}

/// Returns the indices and the distances that `search` writes.
template <class Search>
py::tuple searched(Index queries, Index count, Index available, bool single, Search&& search) {
    require(count >= 1 && count <= available, "There are too few rows for that many neighbours.");
    Array<Id> items({queries, count});
    const py::array distances = filled_array(precision_for(single), queries, count,
                                             [&](auto out) { search(NeighborLists{writable_view(items), out}); });
    return py::make_tuple(items, distances);
}

}  // namespace

void bind_distance(py::module_& module) {
    py::class_<HeldSide>(module, "Side", py::module_local())
        .def(py::init([](const WorkingRows& data, Optional shifts, double power) {
                 return HeldSide{shifts, {data.rows, weights_of(shifts, data.rows.size()).values, power}};
             }),
             "rows"_a, "shifts"_a = py::none(), "power"_a = 2.0, py::keep_alive<1, 2>())
        .def_property_readonly("zero_rows", [](const HeldSide& held) { return to_array(held.side.rows.zero_rows()); });
    py::class_<Pairs>(module, "Pairs", py::module_local())
        .def(py::init([](std::string_view metric, const HeldSide& queries, const HeldSide& items) {
                 return Pairs(metric_named(metric), queries.side, items.side);
             }),
             py::keep_alive<1, 3>(), py::keep_alive<1, 4>());

    module.def("pairwise_distances", [](const Runner& run, const Pairs& pairs, bool symmetric, bool single) {
        if (symmetric) require_same_rows(pairs);
        return filled_array(precision_for(single), pairs.items().size(), pairs.queries().size(),
                            [&](auto out) { run([&] { pairwise_distances(pairs, symmetric, out); }); });
    });
    module.def("condensed_distances", [](const Runner& run, const Pairs& pairs, bool single) {
        require_same_rows(pairs);
        const Index size = pairs.items().size();
        return filled_array(precision_for(single), 1, size * (size - 1) / 2,
                            [&](auto out) { run([&] { condensed_distances(pairs, out.data); }); });
    });
    module.def("listed_distances", [](const Runner& run, const Pairs& pairs, const Array<Id>& queries,
                                      const Array<Id>& items) {
        require(queries.size() == items.size(), "Expected one item per query.");
        const auto from = checked_ids(queries, pairs.queries().size()), to = checked_ids(items, pairs.items().size());
        return to_array(run([&] { return listed_distances(pairs, from, to); }));
    });
    module.def("silhouette_widths", [](const Runner& run, const Pairs& pairs, const Array<Id>& labels, Index clusters) {
        require_same_rows(pairs);
        require(labels.size() == pairs.items().size() && std::is_sorted(labels.data(), labels.data() + labels.size()),
                "Expected one label per row, in order.");
        return to_array(
            run([&, ids = checked_ids(labels, clusters)] { return silhouette_widths(pairs, ids, clusters); }));
    });

    py::class_<NeighborIndex>(module, "NeighborIndex", py::module_local())
        .def(py::init([](std::string_view metric, const HeldSide& items) {
                 return std::make_unique<NeighborIndex>(metric_named(metric), items.side);
             }),
             py::keep_alive<1, 3>())
        .def_property_readonly("can_approximate", &NeighborIndex::can_approximate)
        .def(
            "query",
            [](NeighborIndex& index, const Runner& run, const HeldSide& queries, OptionalIds selves, Index count,
               double effort, bool single) {
                require(effort > 0 && effort <= 1, "The effort must be above 0, and at most 1.");
                const Index size = queries.side.rows.size();
                const Selves left_out = selves_of(selves, size, index.size());
                return searched(size, count, index.size() - selves.has_value(), single, [&](NeighborLists out) {
                    run([&] { index.query(queries.side, left_out, effort, out); });
                });
            },
            "run"_a, "queries"_a, "selves"_a, "count"_a, "effort"_a = 1.0, "single"_a = false)
        .def("graph",
             [](NeighborIndex& index, const Runner& run, Index count, bool single) {
                 return searched(index.size(), count, index.size() - 1, single,
                                 [&](NeighborLists out) { run([&] { index.graph(out); }); });
             })
        .def("descend",
             [](const NeighborIndex& index, const Runner& run, Index count, bool single, double goal, bool forced,
                std::uint64_t seed) -> py::object {
                 std::optional<double> recall;
                 const py::tuple lists =
                     searched(index.size(), count, index.size() - 1, single, [&](NeighborLists out) {
                         recall = run([&] { return index.descend({goal, forced, seed}, out); });
                     });
                 if (!recall) return py::none();
                 return py::make_tuple(lists[0], lists[1], *recall);
             });
    module.def("neighbor_ranks",
               [](const Runner& run, const Pairs& pairs, OptionalIds selves, const Array<Id>& targets) {
                   const View<const Id> view = view_of(targets);
                   require(view.rows == pairs.queries().size(), "Expected one row of targets per query.");
                   require(view.columns > 0, "Expected at least one target.");
                   checked_ids(targets, pairs.items().size());
                   Array<Id> ranks({view.rows, view.columns});
                   run([&, left_out = selves_of(selves, view.rows, pairs.items().size()), out = writable_view(ranks)] {
                       neighbor_ranks(pairs, left_out, view, out);
                   });
                   return ranks;
               });
}

}  // namespace lowdim::bindings
