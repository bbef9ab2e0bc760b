// A module of its own, so that asking which builds can run executes no instruction that cannot.
#include <pybind11/pybind11.h>

#include "lowdim/runtime/system.hpp"

PYBIND11_MODULE(_lowdim_cpu, module) {
    module.def("can_run", lowdim::can_run);
    module.attr("compiler") = LOWDIM_COMPILER;
    module.attr("levels") = LOWDIM_LEVELS;
}
