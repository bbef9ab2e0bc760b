#include "convert.hpp"
#include "lowdim/cluster/em.hpp"

namespace lowdim::bindings {
namespace {

/// Weights as one row, means, and the covariances one below the other.
using Parts = std::tuple<Array<double>, Array<double>, Array<double>>;

Gaussians from_parts(const Parts& parts, bool diagonal, const Rows& rows) {
    const auto& [weights, means, covariances] = parts;
    Gaussians gaussians{Dense<double>(view_of(weights)), Dense<double>(view_of(means)),
                        Dense<double>(view_of(covariances)), diagonal};
    const Index count = gaussians.count(), dimension = rows.dimension();
    require(count > 0 && gaussians.weights.rows() == 1 && gaussians.weights.columns() == count &&
                gaussians.dimension() == dimension && gaussians.covariances.columns() == dimension &&
                gaussians.covariances.rows() == count * (diagonal ? 1 : dimension),
            "The mixture does not match the rows.");
    return gaussians;
}

Parts to_parts(const Gaussians& gaussians) {
    return {to_array(gaussians.weights), to_array(gaussians.means), to_array(gaussians.covariances)};
}

MixtureModel model_of(Covariance covariance, const Array<double>& floor, const Rows& rows) {
    require(floor.size() == rows.dimension(), "Expected a floor for each column.");
    return {covariance, vector_of<double>(floor)};
}

}  // namespace

void bind_mixture(py::module_& module) {
    py::enum_<Covariance>(module, "Covariance", py::module_local())
        .value("full", Covariance::full)
        .value("tied", Covariance::tied)
        .value("diag", Covariance::diagonal)
        .value("spherical", Covariance::spherical);
    module.def("gaussians_of", [](const Runner& run, const WorkingRows& data, const Array<Id>& labels,
                                  const Array<double>& centres, Covariance covariance, const Array<double>& floor) {
        const MixtureModel model = model_of(covariance, floor, data.rows);
        const View<const double> points = view_of(centres);
        require(points.columns == data.rows.dimension() && labels.size() == data.rows.size(),
                "The partition does not match the rows.");
        const Id* ids = checked_ids(labels, points.rows).data();
        return to_parts(run([&] { return gaussians_of(data.rows, ids, Dense<double>(points), model); }));
    });
    module.def("climb_mixtures", [](const Runner& run, const WorkingRows& data, const std::vector<Parts>& given,
                                    Covariance covariance, const Array<double>& floor, double tolerance,
                                    Index max_steps) {
        const MixtureModel model = model_of(covariance, floor, data.rows);
        std::vector<Gaussians> starts;
        for (const Parts& parts : given) starts.push_back(from_parts(parts, model.diagonal(), data.rows));
        py::list results;
        for (const auto& found : run([&] { return climb_each(data.rows, starts, model, {tolerance, max_steps}); })) {
            if (found)
                results.append(py::make_tuple(to_parts(found->gaussians), found->log_likelihood, found->steps,
                                              found->converged, to_array(found->heights)));
        }
        return results;
    });
    module.def("mixture_posteriors", [](const Runner& run, const WorkingRows& data, const Parts& parts, bool diagonal) {
        const Gaussians gaussians = from_parts(parts, diagonal, data.rows);
        Array<double> responsibilities({data.rows.size(), gaussians.count()}), log_densities(data.rows.size());
        run([&, out = writable_view(responsibilities), logs = log_densities.mutable_data()] {
            const std::optional<Mixture> mixture = factorize(gaussians);
            require(mixture.has_value(), "A component's covariance is singular.");
            mixture_posteriors(data.rows, *mixture, out, logs);
        });
        return py::make_tuple(responsibilities, log_densities);
    });
}

}  // namespace lowdim::bindings
