// Parallel loops whose results do not depend on the number of threads.
//
// Callers cut their work into blocks by its shape alone. Each block then writes cells of its own,
// or yields a partial result that is merged in block order.
#pragma once

#include "lowdim/runtime/index.hpp"
#include "lowdim/runtime/job.hpp"
#include "lowdim/runtime/pool.hpp"
#include "lowdim/runtime/system.hpp"

namespace lowdim {

/// Calls `body(block)` for every block. Blocks are claimed in increasing order.
template <class Body>
void parallel_for(const Blocks& blocks, Body&& body) {
    const Index count = blocks.count();
    std::atomic<Index> next = 0;
    const auto work = [&] {
        for (Index number = next++; number < count; number = next++) {
            checkpoint();
            body(blocks[number]);
        }
    };
    const Index threads = std::min<Index>(count, available_threads());
    if (threads > 1) run_on_team(static_cast<int>(threads), work);
    else work();
}

/// Calls `body(item)` for items 0, ..., count - 1, each a sizeable task.
template <class Body>
void parallel_each(Index count, Body&& body) {
    parallel_for(Blocks(count, 1), [&](Range item) { body(item.begin); });
}

/// Calls `merge(compute(block))`: the computations in parallel, the merges in block order.
/// At most one partial result per thread is alive.
template <class Compute, class Merge>
void parallel_reduce(const Blocks& blocks, Compute&& compute, Merge&& merge) {
    std::atomic<Index> merged = 0;
    Condition turn;
    parallel_for(blocks, [&](Range block) {
        auto partial = compute(block);
        while (!turn.wait([&] { return merged == blocks.number_of(block); }, poll_interval)) checkpoint();
        merge(partial);
        ++merged;
        turn.notify();
    });
}

/// The same, for a `compute` that has parallel loops of its own. They get the threads if the blocks are too few.
template <class Compute, class Merge>
void nested_reduce(const Blocks& blocks, Compute&& compute, Merge&& merge) {
    if (blocks.count() >= available_threads()) return parallel_reduce(blocks, compute, merge);
    for (Range block : blocks) merge(compute(block));
}

template <class Compute>
double parallel_sum(const Blocks& blocks, Compute&& compute) {
    std::vector<double> parts(blocks.count());
    parallel_for(blocks, [&](Range block) { parts[blocks.number_of(block)] = compute(block); });
    return std::accumulate(parts.begin(), parts.end(), 0.0);
}

/// One block for each thread, for work whose result does not depend on how it is cut.
inline Blocks blocks_per_thread(Index size) { return Blocks(size, divide_up(size, available_threads())); }

/// Blocks of items that cost `cost` arithmetic operations each: long enough to repay the hand-over
/// to a thread, short enough to balance. Their length is a multiple of `step`.
inline Blocks blocks_by_cost(Index size, Index cost, Index step = 1) {
    constexpr Index block_cost = 1 << 17;  // Benchmarks: kmeans-low, umap.
    return Blocks(size, round_up(divide_up(block_cost, std::max<Index>(cost, 1)), step));
}

/// Faults in an array that is about to be written, each thread its own pages. Threads that first touch
/// one page together each clear a copy of it. Benchmark: dist-50.
inline void touch_pages(void* cells, std::size_t bytes) {
    constexpr Index page = 4096;
    if (bytes < 4 * huge_page) return;
    parallel_for(Blocks(static_cast<Index>(bytes), 2 * huge_page), [&](Range block) {
        for (Index byte = block.begin; byte < block.end; byte += page) static_cast<volatile char*>(cells)[byte] = 0;
    });
}

}  // namespace lowdim
