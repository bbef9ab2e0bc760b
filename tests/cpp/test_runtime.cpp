#include <cmath>

#include "check.hpp"
#include "lowdim/runtime/parallel.hpp"
#include "lowdim/runtime/random.hpp"

using namespace lowdim;

TEST(every_item_runs_once_even_in_nested_loops) {
    const Job job(3);
    std::vector<int> visits(1000);
    parallel_for(Blocks(1000, 70), [&](Range outer) {
        parallel_for(Blocks(outer, 9), [&](Range inner) {
            for (Index item = inner.begin; item < inner.end; ++item) ++visits[item];
        });
    });
    CHECK(std::ranges::count(visits, 1) == 1000);
}

TEST(sums_have_the_same_bits_on_any_number_of_threads) {
    const auto sum_on = [](int threads) {
        const Job job(threads);
        return parallel_sum(Blocks(5000, 1), [](Range item) { return std::exp(60 * Random(item.begin).uniform()); });
    };
    CHECK(sum_on(1) == sum_on(2) && sum_on(1) == sum_on(5));
}

TEST(an_exception_in_one_block_ends_a_reduction) {
    const Job job(3);
    std::string message;
    try {
        parallel_sum(Blocks(100, 1),
                     [](Range item) { return item.begin == 7 ? throw std::runtime_error("seven") : 1.0; });
    } catch (const std::runtime_error& error) {
        message = error.what();
    }
    CHECK(message == "seven");
}

TEST(the_monitor_cancels_work_on_every_thread) {
    const Job job(2, [](const char* stage, double) { throw std::runtime_error(stage); });
    report_progress("waiting", 0.5);
    std::string message;
    try {
        parallel_each(2, [](Index) {
            for (;;) checkpoint();
        });
    } catch (const std::runtime_error& error) {
        message = error.what();
    }
    CHECK(message == "waiting");
}

TEST(several_threads_run_ordered_loops_at_once) {
    std::atomic<int> wrong = 0;
    const auto loops = [&](int threads) {
        const Job job(threads);
        for (Index count = 0; count < 300; ++count) {
            std::vector<Id> order;
            parallel_reduce(
                Blocks(count % 9, 1), [](Range item) { return static_cast<Id>(item.begin); },
                [&](Id item) { order.push_back(item); });
            wrong += order != consecutive({0, count % 9});
        }
    };
    std::thread first(loops, 2), second(loops, 7);
    loops(3);
    first.join(), second.join();
    CHECK(wrong == 0);
}

TEST(helper_threads_take_part_at_once_after_sleeping_and_after_ending) {
    const Job job(3);
    for (int pause : {0, 0, 5, 1200}) {
        std::this_thread::sleep_for(std::chrono::milliseconds(pause));
        // No item ends before all three have begun.
        std::atomic<int> begun = 0, helpers = 0;
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
        parallel_each(3, [&](Index) {
            helpers += is_helper(), ++begun;
            while (begun < 3 && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
        });
        CHECK(helpers == 2);
    }
}

TEST(random_branches_are_uniform_and_unrelated) {
    Random first = Random(1).branch(0), second = Random(1).branch(1);
    double mean = 0, covariance = 0;
    for (int draw = 0; draw < 100000; ++draw) {
        const double a = first.uniform() - 0.5, b = second.uniform() - 0.5;
        mean += a / 100000;
        covariance += a * b / 100000;
    }
    CHECK(std::abs(mean) < 0.004 && std::abs(covariance) < 0.001);
}
