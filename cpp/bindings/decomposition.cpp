#include "convert.hpp"
#include "lowdim/decomposition/ica.hpp"
#include "lowdim/decomposition/imputation.hpp"
#include "lowdim/decomposition/kernel_pca.hpp"
#include "lowdim/decomposition/polychoric.hpp"
#include "lowdim/decomposition/resampling.hpp"
#include "lowdim/matrix/orthonormalize.hpp"
#include "lowdim/svd/truncated_svd.hpp"

namespace lowdim::bindings {

void bind_decomposition(py::module_& module) {
    py::enum_<SvdRoute>(module, "SvdRoute", py::module_local())
        .value("auto", SvdRoute::automatic)
        .value("gram", SvdRoute::gram)
        .value("krylov", SvdRoute::krylov)
        .value("direct", SvdRoute::direct);

    module.def(
        "truncated_svd", [](const Runner& run, const WorkingRows& data, Index count, SvdRoute route, Index rank_limit) {
            const SvdResult result = run([&] { return truncated_svd(data.rows, count, {route, rank_limit}); });
            return py::make_tuple(to_array(result.spectrum.values), to_array(result.spectrum.vectors), result.route);
        });

    module.def("operator_eigenpairs", [](const Runner& run, Index order, Index count, const py::function& apply) {
        const auto product = [&](View<const double> block) {
            const py::gil_scoped_acquire acquire;
            const auto image = apply(to_array(Dense<double>(block))).cast<Array<double>>();
            require(view_of(image).rows == block.rows && view_of(image).columns == block.columns,
                    "The product has the wrong shape.");
            return Dense<double>(view_of(image));
        };
        const Spectrum spectrum = run([&] { return eigenpairs_in_few_passes(order, count, product); });
        return py::make_tuple(to_array(spectrum.values), to_array(spectrum.vectors));
    });

    module.def("orthonormalize_in_order", [](const Runner& run, const Array<double>& columns) {
        Dense<double> result(view_of(columns));
        run([&] { orthonormalize_in_order(result); });
        return to_array(result);
    });

    module.def("fill_expected", [](const Runner& run, const Array<double>& cells, const Array<double>& loadings,
                                   double noise) {
        Dense<double> filled(view_of(cells));
        const Dense<double> model(view_of(loadings));
        require(model.rows() == filled.columns() && model.columns() > 0, "Expected one row of loadings per column.");
        run([&] { fill_expected(filled, model, noise); });
        return to_array(filled);
    });

    module.def("residual_scatter", [](const Runner& run, const Array<double>& cells, Optional weights,
                                      const Array<double>& loadings, double noise, const Array<double>& directions) {
        const View<const double> rows = view_of(cells), basis = view_of(directions);
        const Dense<double> model(view_of(loadings));
        require(model.rows() == rows.columns && model.columns() > 0 && basis.rows == rows.columns,
                "Expected one row of loadings and of directions per column.");
        const Weights mass = weights_of(weights, rows.rows);
        const ResidualScatter result = run([&] { return residual_scatter(rows, mass, model, noise, basis); });
        return py::make_tuple(to_array(result.diagonal), to_array(result.product));
    });

    module.def("permuted_spectra",
               [](const Runner& run, const WorkingRows& data, Index replicates, std::uint64_t seed) {
                   return to_array(run([&] { return permuted_spectra(data.rows, replicates, seed); }));
               });
    module.def(
        "bootstrap_components", [](const Runner& run, const WorkingRows& data, Optional weights, Index components,
                                   Index replicates, Index block_length, bool scale, std::uint64_t seed) {
            require(!data.rows.sparse() && components >= 1 && components <= data.rows.dimension(),
                    "Expected dense rows and a valid rank.");
            const BootstrapOptions options{components, replicates, block_length,
                                           scale,      seed,       weights_of(weights, data.rows.size())};
            const BootstrapResult result = run([&] { return bootstrap_components(data.rows, options); });
            return py::make_tuple(to_array(result.shares), to_array(result.left_out_shares), to_array(result.vectors));
        });

    module.attr("most_levels") = most_levels;
    module.def("polychoric", [](const Runner& run, const Array<std::uint8_t>& codes,
                                const std::vector<std::vector<double>>& thresholds, Optional weights) {
        const View<const std::uint8_t> answers = view_of(codes);
        require(
            std::ssize(thresholds) == answers.rows &&
                std::ranges::all_of(thresholds,
                                    [](const auto& cuts) { return !cuts.empty() && std::ssize(cuts) < most_levels; }) &&
                std::all_of(codes.data(), codes.data() + codes.size(), [](auto code) { return code <= most_levels; }),
            "The answers do not match the thresholds.");
        const Weights mass = weights_of(weights, answers.columns);
        return to_array(run([&] { return polychoric(answers, thresholds, mass); }));
    });

    py::enum_<Contrast>(module, "Contrast", py::module_local())
        .value("logcosh", Contrast::logcosh)
        .value("exp", Contrast::exp)
        .value("cube", Contrast::cube);
    module.def("ica_update", [](const Runner& run, const Array<double>& white, const Array<double>& unmixing,
                                Contrast contrast) {
        const View<const double> rows = view_of(white), directions = view_of(unmixing);
        require(rows.columns == directions.columns && rows.columns > 0, "The directions do not match the rows.");
        return to_array(run([&] { return ica_update(rows, directions, contrast); }));
    });

    module.def(
        "decay_in_place",
        [](const Runner& run, Array<double>& cells, double rate) {
            view_of(cells);
            run([&, view = writable_view(cells)] { decay_in_place(view, rate); });
        },
        "run"_a, "cells"_a.noconvert(), "rate"_a);
    module.def("centred_eigenpairs", [](const Runner& run, const Array<double>& matrix, Index count) -> py::object {
        const View<const double> view = view_of(matrix);
        require(view.rows == view.columns && count > 0, "Expected a square matrix.");
        const KrylovResult result = run([&] { return centred_eigenpairs(view, count); });
        if (!result.converged) return py::none();
        return py::make_tuple(to_array(result.spectrum.values), to_array(result.spectrum.vectors));
    });
}

}  // namespace lowdim::bindings
