#include "lowdim/runtime/pool.hpp"

#include <utility>

#include "lowdim/runtime/system.hpp"

namespace lowdim {
namespace {

thread_local bool this_thread_helps = false;

/// The helpers of one loop at a time. They start when needed, and end after a second without work.
/// A team is never destroyed, so the process may exit while they sleep.
class Team {
public:
    void run(int helpers, const std::function<void()>& work, const std::function<void()>& poll) {
        work_ = &work;
        finished_ = 0;
        open_seats_ = helpers;
        offered_.notify();
        hire(helpers);
        work();
        const int joined = helpers - open_seats_.exchange(0);
        while (!left_.wait([&] { return finished_ == joined; }, poll_interval)) poll();
    }

    Team* next_idle = nullptr;

private:
    void hire(int helpers) {
        try {
            for (; size_ < helpers; ++size_) std::thread([this] { serve(); }).detach();
        } catch (const std::exception&) {
            // The system has no more threads to give, and fewer give the same result.
        }
    }

    void serve() {
        this_thread_helps = true;
        while (offered_.wait([this] { return take_seat(); }, std::chrono::seconds(1))) {
            (*work_)();
            ++finished_;
            left_.notify();
        }
        --size_;
    }

    bool take_seat() {
        int seats = open_seats_;
        while (seats > 0 && !open_seats_.compare_exchange_weak(seats, seats - 1)) continue;
        return seats > 0;
    }

    const std::function<void()>* work_ = nullptr;
    std::atomic<int> size_ = 0, open_seats_ = 0, finished_ = 0;
    Condition offered_, left_;
};

/// Each thread that runs a loop borrows a team of its own.
struct Pool {
    std::mutex mutex;
    Team* idle = nullptr;
};
Pool* pool = (after_fork([] { pool = new Pool; }), new Pool);

}  // namespace

void run_with_helpers(int helpers, const std::function<void()>& work, const std::function<void()>& poll) {
    std::unique_lock lock(pool->mutex);
    Team* team = pool->idle ? std::exchange(pool->idle, pool->idle->next_idle) : new Team;
    lock.unlock();
    team->run(helpers, work, poll);
    lock.lock();
    team->next_idle = std::exchange(pool->idle, team);
}

bool is_helper() { return this_thread_helps; }

}  // namespace lowdim
