// Integer types and half-open ranges.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

namespace lowdim {

/// Counts and addresses cells, of which there may be more than 2^31. It is the type of `std::ssize` on every system.
using Index = std::ptrdiff_t;
static_assert(sizeof(Index) == 8);

/// Names a row, a column or a cluster in stored lists, where half the width is half the traffic.
using Id = std::int32_t;

constexpr Index divide_up(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index step) { return divide_up(value, step) * step; }

struct Range {
    Index begin = 0;
    Index end = 0;
    Index size() const { return end - begin; }
    bool contains(Index item) const { return item >= begin && item < end; }
};

/// The numbers in `range`.
inline std::vector<Id> consecutive(Range range) {
    std::vector<Id> numbers(range.size());
    std::iota(numbers.begin(), numbers.end(), static_cast<Id>(range.begin));
    return numbers;
}

/// A range cut into blocks of equal length; the last may be shorter.
class Blocks {
public:
    Blocks(Range whole, Index length) : whole_(whole), length_(std::max<Index>(length, 1)) {}
    Blocks(Index size, Index length) : Blocks(Range{0, size}, length) {}

    Index count() const { return divide_up(whole_.size(), length_); }
    Index number_of(Range block) const { return (block.begin - whole_.begin) / length_; }
    Range operator[](Index number) const {
        const Index begin = whole_.begin + number * length_;
        return {begin, std::min(begin + length_, whole_.end)};
    }

    struct Iterator {
        const Blocks* blocks;
        Index number;
        Range operator*() const { return (*blocks)[number]; }
        void operator++() { ++number; }
        bool operator==(const Iterator&) const = default;
    };
    Iterator begin() const { return {this, 0}; }
    Iterator end() const { return {this, count()}; }

private:
    Range whole_;
    Index length_;
};

}  // namespace lowdim
