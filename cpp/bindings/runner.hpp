// A call into the core: without the GIL, and open to cancellation.
#pragma once

#include <pybind11/pybind11.h>

#include "lowdim/runtime/job.hpp"

namespace lowdim::bindings {

namespace py = pybind11;

/// Counts the calls in progress, under the GIL. An interpreter that has begun to finalize kills any thread that asks
/// for the GIL, which would abort a call. So before that, the calls of daemon threads are ended by SystemExit.
struct OpenCall {
    static inline int count = 0;
    static inline std::thread::id exiting_thread;

    OpenCall() { raise_if_exiting(), ++count; }
    ~OpenCall() { --count; }

    static void raise_if_exiting() {
        if (exiting_thread == std::thread::id() || exiting_thread == std::this_thread::get_id()) return;
        PyErr_SetNone(PyExc_SystemExit);
        throw py::error_already_set();
    }
};

/// How to run one call: on how many threads, and whom to tell of its progress.
struct Runner {
    int threads;
    py::object progress;

    /// Runs `work` without the GIL. Ctrl-C cancels it.
    template <class Work>
    auto operator()(Work&& work) const {
        const OpenCall call;
        const py::gil_scoped_release release;
        const Job job(threads, [this](const char* stage, double done) { poll(stage, done); });
        return work();
    }

    void poll(const char* stage, double done) const {
        const py::gil_scoped_acquire acquire;
        OpenCall::raise_if_exiting();
        if (PyErr_CheckSignals() != 0) throw py::error_already_set();
        if (!progress.is_none()) progress(stage, done);
    }
};

}  // namespace lowdim::bindings
