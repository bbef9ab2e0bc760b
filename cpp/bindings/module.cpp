// The entry point of one build.
#include "convert.hpp"
#include "lowdim/matrix/factorize.hpp"

PYBIND11_MODULE(LOWDIM_MODULE, module) {
    using namespace lowdim::bindings;
    py::class_<Runner>(module, "Runner", py::module_local()).def(py::init<int, py::object>());
    lowdim::after_fork([] { OpenCall::count = 0; });
    module.def("end_other_threads_calls", [] {
        OpenCall::exiting_thread = std::this_thread::get_id();
        return OpenCall::count <= 0;
    });
    module.def("use_lapack",
               [](const std::array<py::capsule, 4>& routines, const std::vector<std::uintptr_t>& setters) {
                   lowdim::Lapack lapack{routines[0], routines[1], routines[2], routines[3]};
                   for (std::uintptr_t address : setters)
                       lapack.set_threads.push_back(reinterpret_cast<void (*)(int)>(address));
                   lowdim::use_lapack(lapack);
               });
    bind_matrix(module);
    bind_decomposition(module);
    bind_cluster(module);
    bind_mixture(module);
    bind_distance(module);
    bind_embed(module);
    bind_groups(module);
}
