// One call into the core: its threads, its progress and its cancellation.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <thread>

namespace lowdim {

/// While a Job lives, the parallel loops of the thread that made it use its settings.
/// Without one they run serially and cannot be cancelled.
class Job {
public:
    /// Hears the current stage and the share of it that is done. It cancels the job by throwing.
    /// It runs only on the thread that made the job, about twenty times a second.
    using Monitor = std::function<void(const char* stage, double done)>;

    explicit Job(int threads, Monitor monitor = {});
    ~Job();
    Job(const Job&) = delete;
    Job& operator=(const Job&) = delete;

private:
    friend void run_on_team(int threads, const std::function<void()>& work);
    friend void checkpoint();
    friend void report_progress(const char* stage, double done, double whole);
    friend int available_threads();

    int threads_;
    Monitor monitor_;
    Job* outer_;
    std::thread::id owner_ = std::this_thread::get_id();
    std::chrono::steady_clock::time_point last_poll_ = std::chrono::steady_clock::now();
    std::atomic<const char*> stage_ = "";
    std::atomic<double> done_ = 0;
    std::atomic<bool> failed_ = false;
    std::exception_ptr failure_;
};

/// Throws if the job was cancelled. Serial loops call it at least every few milliseconds.
void checkpoint();

/// `stage` must be a string literal.
void report_progress(const char* stage, double done, double whole = 1);

/// The threads that a parallel loop would get here: one inside another parallel loop.
int available_threads();

/// Runs `work` on up to that many threads at once, and rethrows the first exception of any.
void run_on_team(int threads, const std::function<void()>& work);

}  // namespace lowdim
