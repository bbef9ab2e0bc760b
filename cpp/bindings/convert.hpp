// Conversions between NumPy and the core.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>

#include "lowdim/matrix/rows.hpp"
#include "runner.hpp"

namespace lowdim::bindings {

using namespace pybind11::literals;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

/// A matrix, with the arrays that it borrows.
struct Matrix {
    Storage storage;
    py::tuple owners;
};

/// A matrix in working coordinates.
struct WorkingRows {
    Rows rows;
    py::tuple owners;
};

inline void require(bool condition, const char* message) {
    if (!condition) throw std::invalid_argument(message);
}

template <class T>
View<const T> view_of(const Array<T>& array) {
    require(array.ndim() == 2, "Expected a two-dimensional array.");
    return {array.data(), array.shape(0), array.shape(1), array.shape(1)};
}

template <class T>
View<T> writable_view(Array<T>& array) {
    return {array.mutable_data(), array.shape(0), array.shape(1), array.shape(1)};
}

template <class T>
std::vector<T> vector_of(const std::optional<Array<T>>& array) {
    return array ? std::vector<T>(array->data(), array->data() + array->size()) : std::vector<T>{};
}

inline std::span<const Id> checked_ids(const Array<Id>& array, Index bound) {
    const std::span ids(array.data(), array.size());
    require(std::ranges::all_of(ids, [&](Id id) { return id >= 0 && id < bound; }), "An index is out of range.");
    return ids;
}

using Optional = const std::optional<Array<double>>&;

inline Weights weights_of(Optional weights, Index rows) {
    require(!weights || weights->size() == rows, "Expected one weight per row.");
    return {weights ? weights->data() : nullptr};
}

template <class T>
Array<T> to_array(const std::vector<T>& values) {
    return Array<T>(std::ssize(values), values.data());
}

template <class T>
Array<T> to_array(const Dense<T>& matrix) {
    Array<T> array({matrix.rows(), matrix.columns()});
    copy(matrix.view(), writable_view(array));
    return array;
}

/// Makes an array of the given precision, but at least float32, and has `fill(view)` write it.
template <class Fill>
py::array filled_array(Precision precision, Index rows, Index columns, Fill&& fill) {
    const auto make = [&]<class T>() -> py::array {
        Array<T> array({rows, columns});
        fill(writable_view(array));
        return array;
    };
    return precision == Precision::float64 ? make.template operator()<double>() : make.template operator()<float>();
}

void bind_matrix(py::module_& module);
void bind_decomposition(py::module_& module);
void bind_cluster(py::module_& module);
void bind_distance(py::module_& module);
void bind_embed(py::module_& module);
void bind_groups(py::module_& module);
void bind_mixture(py::module_& module);

}  // namespace lowdim::bindings
