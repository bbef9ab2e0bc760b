// Long sums whose rounding error does not grow with their length.
//
// A running sum of m terms can be off by m u of the sum of their magnitudes, where u = 2^-53, and comes near that when
// the terms are alike. So terms are summed plainly only in short stretches, and the stretches with compensation.
#pragma once

#include "lowdim/runtime/index.hpp"

namespace lowdim {

inline constexpr double unit_roundoff = 0x1p-53;
/// The most terms in one running sum of a stretch.
inline constexpr Index short_sum = 32;

/// Kahan (1965): `excess` is what rounding has added to `total` so far. The sum is good to 2 u.
template <class V>
void add_compensated(V& total, V& excess, V term) {
    const V corrected = term - excess, next = total + corrected;
    excess = (next - total) - corrected;
    total = next;
}

/// Sums `part(range)` over the stretches of `whole`.
template <class Part>
[[gnu::always_inline]] inline double sum_of_stretches(Range whole, Index stretch, Part&& part) {
    double total = 0, excess = 0;
    for (Index first = whole.begin; first < whole.end; first += stretch)
        add_compensated(total, excess, part(Range{first, std::min(first + stretch, whole.end)}));
    return total;
}

/// For terms that come one at a time.
class LongSum {
public:
    void operator+=(double term) {
        part_ += term;
        if (++terms_ % short_sum != 0) return;
        add_compensated(total_, excess_, part_);
        part_ = 0;
    }
    double total() const { return total_ + part_; }

private:
    double total_ = 0, excess_ = 0, part_ = 0;
    Index terms_ = 0;
};

}  // namespace lowdim
