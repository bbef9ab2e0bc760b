#include "lowdim/neighbors/shortlist.hpp"

namespace lowdim {
namespace {

/// A value with at least `count` of the values at or below it, and few more. They are padded with
/// infinities. Bisection by vector counts has none of a quickselect's unpredictable branches.
float rough_order_statistic(const float* values, Index size, Index count) {
    simd::Floats smallest = simd::broadcast(float_infinity), largest = -smallest;
    for (Index first = 0; first < size; first += simd::lanes<float>) {
        const simd::Floats value = simd::load(values + first);
        smallest = simd::min(smallest, value);
        largest = value < float_infinity ? simd::max(largest, value) : largest;
    }
    const auto count_up_to = [&](float limit) {
        simd::Integers below{};
        for (Index first = 0; first < size; first += simd::lanes<float>) below -= simd::load(values + first) <= limit;
        return simd::sum(below);
    };
    float low = simd::smallest(smallest), high = simd::largest(largest);
    if (count_up_to(high) < count) return float_infinity;
    for (int step = 0; step < 12; ++step) {
        const float middle = (low + high) / 2;
        const Index below = count_up_to(middle);
        (below >= count ? high : low) = middle;
        if (below >= count && below <= count + count / 16) break;
    }
    return high;
}

}  // namespace

void write_nearest(const Pairs& pairs, Index query, std::span<Neighbor> candidates, NeighborLists out) {
    constexpr Index ahead = 3;
    for (Index place = -ahead; place < std::ssize(candidates); ++place) {
        if (place + ahead < std::ssize(candidates)) pairs.items().prefetch(candidates[place + ahead].item);
        if (place >= 0) candidates[place].key = pairs.key(query, candidates[place].item);
    }
    std::ranges::sort(candidates, std::less{});
    for (Index place = 0; place < out.count(); ++place)
        out.set(query, place, candidates[place].item, pairs.distance(candidates[place].key));
}

Shortlist::Shortlist(const Pairs& pairs, Index query, Id self, Index count, bool rough)
    : pairs_(pairs),
      query_(query),
      self_(self),
      count_(count),
      capacity_(rough ? 8 * count + 96 : 2 * count + 32),
      lower_(capacity_ + 2 * simd::lanes<float>),
      upper_(capacity_ + 2 * simd::lanes<float>),
      items_(capacity_ + 2 * simd::lanes<float>) {}

void Shortlist::take(const float* lower, Index count, const Id* items, auto&& upper_of) {
    for (Index first = 0; first < count; first += simd::lanes<float>) {
        simd::for_each_bit(simd::at_most_bits(simd::load(lower + first), limit_), [&](int lane) {
            const Index place = first + lane;
            lower_[size_] = lower[place];
            upper_[size_] = upper_of(place);
            items_[size_] = items[place];
            size_ += items[place] != self_ && open_to(items[place]);
        });
        if (size_ >= capacity_) thin_out();
    }
}

void Shortlist::offer(const float* lower, Index count, const Id* items, const float* item_margins, float query_margin) {
    // Most rows of most tiles hold nothing of interest.
    simd::Floats smallest = simd::load(lower);
    for (Index first = simd::lanes<float>; first < count; first += simd::lanes<float>)
        smallest = simd::min(smallest, simd::load(lower + first));
    if (simd::at_most_bits(smallest, limit_) == 0) return;

    take(lower, count, items, [&](Index place) { return lower[place] + 2 * (query_margin + item_margins[place]); });
}

void Shortlist::offer_unbounded(const float* lower, Index count, const Id* items) {
    take(lower, count, items, [](Index) { return float_infinity; });
}

void Shortlist::thin_out() {
    simd::store(&upper_[size_], simd::broadcast(float_infinity));
    limit_ = std::min(limit_, rough_order_statistic(upper_.data(), size_, count_));
    Index kept = 0;
    for (Index place = 0; place < size_; ++place) {
        const float lower = lower_[place];
        lower_[kept] = lower;
        upper_[kept] = upper_[place];
        items_[kept] = items_[place];
        kept += lower <= limit_;
    }
    refreshed_size_ = size_ = kept;
    if (2 * size_ > count_ + capacity_) settle();
}

void Shortlist::settle() {
    if (size_ < count_) return;
    const std::vector<Neighbor> best = measure();
    refreshed_size_ = size_ = count_;
    for (Index place = 0; place < count_; ++place) {
        lower_[place] = std::min(rounded_down(best[place].key), limit_);
        upper_[place] = rounded_up(best[place].key);
        items_[place] = best[place].item;
    }
    limit_ = std::min(limit_, upper_[count_ - 1]);
    if (best[count_ - 1].key == 0 && pairs_.keys() != Keys::products) last_useful_item_ = best[count_ - 1].item;
}

std::vector<Neighbor> Shortlist::measure() const {
    std::vector<Neighbor> measured(size_);
    for (Index place = 0; place < size_; ++place) measured[place] = {lower_[place], items_[place]};
    // In the order of their lower bounds, the last ones need not be measured at all.
    constexpr Index ahead = 3;
    const bool many = size_ > count_ + ahead;
    if (many) std::ranges::sort(measured, std::less{});
    for (Index place = 0; place < std::min(ahead, size_); ++place) pairs_.items().prefetch(measured[place].item);
    const auto measure_one = [&](Index place) {
        if (place + ahead < size_) pairs_.items().prefetch(measured[place + ahead].item);
        measured[place].key = pairs_.key(query_, measured[place].item);
    };
    const Index first_ones = many ? count_ : size_;
    for (Index place = 0; place < first_ones; ++place) measure_one(place);
    const auto last = measured.begin() + first_ones;
    std::sort(measured.begin(), last);
    for (Index place = first_ones; place < size_ && measured[place].key <= rounded_up(last[-1].key); ++place) {
        measure_one(place);
        const Neighbor found = measured[place];
        if (!(found < last[-1])) continue;
        const auto target = std::upper_bound(measured.begin(), last, found);
        std::move_backward(target, last - 1, last);
        *target = found;
    }
    measured.erase(last, measured.end());
    return measured;
}

void Shortlist::write(NeighborLists out, Index row) {
    if (size_ > refreshed_size_) thin_out();
    const std::vector<Neighbor> best = measure();
    for (Index place = 0; place < out.count(); ++place) {
        out.set(row, place, best.at(place).item, pairs_.distance(best.at(place).key));
    }
}

}  // namespace lowdim
