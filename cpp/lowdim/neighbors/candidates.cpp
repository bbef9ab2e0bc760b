#include "lowdim/neighbors/candidates.hpp"

#include <thread>

#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

using Offer = CandidateLists::Offer;
using simd::Doubles;

constexpr Offer no_offer =
    Offer{std::bit_cast<std::uint32_t>(std::numeric_limits<float>::max())} << 32 | CandidateLists::vacant;

/// Moves the offers that the list does not hold to the front, and counts them.
Index keep_unknown(std::span<const Offer> list, Offer* offers, Index count) {
    Index unknown = 0;
    for (Offer offer : std::span(offers, count)) {
        const Doubles sought = simd::broadcast(std::bit_cast<double>(offer));
        unsigned found = 0;
        for (Index first = 0; first < std::ssize(list); first += simd::lanes<Offer>)
            found |= simd::equal_bits(std::bit_cast<Doubles>(simd::load(&list[first]) | 1), sought);
        offers[unknown] = offer;
        unknown += found == 0;
    }
    return unknown;
}

/// When v enters a sorted list, place i gets min(list[i], max(list[i - 1], v)). That takes no search and no branch.
void insert_offers(std::span<Offer> list, const Offer* offers) {
    Doubles before[CandidateLists::offers_at_once] = {};
    for (Index first = 0; first < std::ssize(list); first += simd::lanes<Offer>) {
        Doubles cells = std::bit_cast<Doubles>(simd::load(&list[first]));
#pragma GCC unroll 4
        for (Index j = 0; j < CandidateLists::offers_at_once; ++j) {
            const Doubles moved = simd::shift_up(std::exchange(before[j], cells), cells);
            cells = simd::min(cells, simd::max(moved, simd::broadcast(std::bit_cast<double>(offers[j]))));
        }
        simd::store(&list[first], std::bit_cast<simd::Vector<Offer>>(cells));
    }
}

}  // namespace

CandidateLists::CandidateLists(Index rows, Index width) : lists_(rows, width, Unset{}), guards_(rows) {
    touch_pages(lists_[0], rows * width * sizeof(Offer));
    parallel_for(blocks_by_cost(rows, width),
                 [&](Range block) { std::fill(lists_[block.begin], lists_[block.end], no_offer); });
}

float CandidateLists::offer(Id row, Offer* offers, Index count) {
    Guard& guard = guards_[row];
    const std::span list(lists_[row], width());
    while (guard.held.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
    count = keep_unknown(list, offers, count);
    std::fill_n(offers + count, offers_at_once, no_offer);
    for (Index first = 0; first < count; first += offers_at_once) insert_offers(list, offers + first);
    const float limit = std::bit_cast<float>(static_cast<std::uint32_t>(list.back() >> 32));
    guard.limit.store(limit, std::memory_order_relaxed);
    guard.held.store(false, std::memory_order_release);
    return limit;
}

CandidateLists CandidateLists::widened(Index width) const {
    CandidateLists wider(size(), width);
    parallel_for(blocks_by_cost(size(), width), [&](Range rows) {
        for (Index row = rows.begin; row < rows.end; ++row) {
            std::transform(lists_[row], lists_[row + 1], wider.lists_[row],
                           [](Offer offer) { return offer == no_offer ? offer : offer | 1; });
        }
    });
    return wider;
}

}  // namespace lowdim
