// Helper threads that give way on a busy machine.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace lowdim {

/// How long a thread waits for others before it looks whether the job was cancelled.
inline constexpr std::chrono::milliseconds poll_interval{20};

/// Lets threads wait until some atomic values are as they need them.
class Condition {
public:
    /// Returns false if `ready()` has not come true after about `patience`.
    template <class Ready>
    bool wait(Ready&& ready, std::chrono::milliseconds patience) {
        const auto start = std::chrono::steady_clock::now();
        while (!ready()) {
            if (std::chrono::steady_clock::now() - start < spin_time) continue;
            std::unique_lock lock(mutex_);
            ++sleepers_;
            const bool is_ready = changed_.wait_for(lock, patience, ready);
            --sleepers_;
            return is_ready;
        }
        return true;
    }

    /// Call it after changing those values.
    void notify() {
        if (sleepers_ == 0) return;
        const std::lock_guard lock(mutex_);
        changed_.notify_all();
    }

private:
    /// Longer than most gaps between two loops, and a small part of a time slice. Benchmarks: tsne, busy.
    static constexpr std::chrono::microseconds spin_time{100};

    std::mutex mutex_;
    std::condition_variable changed_;
    std::atomic<int> sleepers_ = 0;
};

/// Runs `work` on this thread, and on each of up to `helpers` others that arrives before it is done here.
/// So a helper that gets no core delays nobody. Calls `poll` while it waits for the last. Neither may throw.
void run_with_helpers(int helpers, const std::function<void()>& work, const std::function<void()>& poll);

/// Whether this thread is one of the helpers.
bool is_helper();

}  // namespace lowdim
