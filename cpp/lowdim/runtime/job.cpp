#include "lowdim/runtime/job.hpp"

#include <utility>

#include "lowdim/runtime/pool.hpp"

namespace lowdim {
namespace {

thread_local Job* current_job = nullptr;
thread_local bool inside_team = false;

/// Unwinds the threads of a job that has failed elsewhere.
struct Abandoned {};

}  // namespace

Job::Job(int threads, Monitor monitor)
    : threads_(threads), monitor_(std::move(monitor)), outer_(std::exchange(current_job, this)) {}

Job::~Job() { current_job = outer_; }

void checkpoint() {
    Job* job = current_job;
    if (job == nullptr) return;
    if (job->failed_.load(std::memory_order_relaxed)) throw Abandoned{};
    if (!job->monitor_ || std::this_thread::get_id() != job->owner_) return;
    const auto now = std::chrono::steady_clock::now();
    if (now - job->last_poll_ < std::chrono::milliseconds(50)) return;
    job->last_poll_ = now;
    job->monitor_(job->stage_, job->done_);
}

void report_progress(const char* stage, double done, double whole) {
    if (current_job == nullptr) return;
    current_job->stage_.store(stage, std::memory_order_relaxed);
    current_job->done_.store(done / whole, std::memory_order_relaxed);
}

int available_threads() { return current_job == nullptr || inside_team ? 1 : current_job->threads_; }

void run_on_team(int threads, const std::function<void()>& work) {
    Job* job = current_job;
    const auto guarded = [job](const auto& action) {
        Job* previous = std::exchange(current_job, job);
        inside_team = true;
        try {
            action();
        } catch (...) {
            if (!job->failed_.exchange(true)) job->failure_ = std::current_exception();
        }
        inside_team = false;
        current_job = previous;
    };
    // Only the owner can hear Ctrl-C, so it keeps listening until the others are done.
    run_with_helpers(threads - 1, [&] { guarded(work); }, [&] { guarded(checkpoint); });
    if (job->failed_) std::rethrow_exception(job->failure_);
}

}  // namespace lowdim
