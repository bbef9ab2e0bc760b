#include "convert.hpp"
#include "lowdim/matrix/moments.hpp"
#include "lowdim/matrix/products.hpp"

namespace lowdim::bindings {
namespace {

Precision precision_of(const py::array& values) {
    if (py::isinstance<Array<float>>(values)) return Precision::float32;
    if (py::isinstance<Array<double>>(values)) return Precision::float64;
    require(values.dtype().equal(py::dtype("float16")) && (values.flags() & py::array::c_style) != 0,
            "Expected contiguous floating-point values.");
    return Precision::float16;
}

Matrix dense_matrix(const py::array& values) {
    require(values.ndim() == 2, "Expected a two-dimensional array.");
    return {{values.shape(0), values.shape(1), precision_of(values), values.data()}, py::make_tuple(values)};
}

/// None if the columns of some row are unsorted or repeated.
std::optional<Matrix> sparse_matrix(const Runner& run, const py::array& values, const Array<Id>& indices,
                                    const Array<Index>& offsets, Index rows, Index columns) {
    require(offsets.size() == rows + 1 && indices.size() == values.size(),
            "The sparse matrix is malformed: its arrays do not match its shape.");
    const Storage storage{rows, columns, precision_of(values), values.data(), indices.data(), offsets.data()};
    if (!run([&, cells = values.size()] { return check_sparse_structure(storage, cells); })) return std::nullopt;
    return Matrix{storage, py::make_tuple(values, indices, offsets)};
}

}  // namespace

void bind_matrix(py::module_& module) {
    py::class_<Matrix>(module, "Matrix", py::module_local());
    py::class_<WorkingRows>(module, "Rows", py::module_local())
        .def(py::init([](const Matrix& matrix, Optional origin, Optional factor, Optional row_factor) {
                 return WorkingRows{Rows(matrix.storage, vector_of(origin), vector_of(factor), vector_of(row_factor)),
                                    matrix.owners};
             }),
             "matrix"_a, "origin"_a = py::none(), "factor"_a = py::none(), "row_factor"_a = py::none());

    module.def("dense_matrix", dense_matrix);
    module.def("sparse_matrix", sparse_matrix);

    module.def("column_moments", [](const Runner& run, const Matrix& matrix, Optional weights) {
        const Weights row_weights = weights_of(weights, matrix.storage.rows);
        const ColumnMoments moments = run([&] { return column_moments(matrix.storage, row_weights); });
        return py::make_tuple(to_array(moments.mean), to_array(moments.deviation), to_array(moments.middle));
    });
    module.def("row_lengths", [](const Runner& run, const WorkingRows& data) {
        return to_array(run([&] { return row_lengths(data.rows); }));
    });
    module.def("normal_product", [](const Runner& run, const WorkingRows& data, const Array<double>& directions) {
        const View<const double> view = view_of(directions);
        require(view.rows == data.rows.dimension() && view.columns > 0, "Expected one row of directions per column.");
        return to_array(run([&] { return normal_product(data.rows, view); }));
    });
    module.def("back_project", [](const Runner& run, const WorkingRows& data, const Array<double>& left) {
        const Dense<double> padded(view_of(left));
        require(padded.rows() == data.rows.size() && padded.columns() > 0, "Expected one value per row.");
        return to_array(run([&] { return back_project(data.rows, padded); }));
    });
    module.def("project",
               [](const Runner& run, const WorkingRows& data, const Array<double>& directions, double multiplier) {
                   const View<const double> view = view_of(directions);
                   require(view.rows == data.rows.dimension(), "Expected one row of directions per column.");
                   return filled_array(data.rows.storage().precision, data.rows.size(), view.columns,
                                       [&](auto out) { run([&] { project(data.rows, view, multiplier, out); }); });
               });
}

}  // namespace lowdim::bindings
