// A counting sort of values into numbered buckets.
#pragma once

#include <span>

#include "lowdim/kernels/dense.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {

template <class T>
class Buckets {
public:
    /// `for_each(visit)` calls `visit(bucket, value)`, the same way each time. A bucket keeps that order, since each
    /// thread hears all the values, and stores those of its own buckets. Numbers of no bucket are passed over.
    template <class ForEach>
    Buckets(Index count, ForEach&& for_each) : starts_(count + 2) {
        const auto in_parallel = [&](auto&& visit) {
            parallel_for(blocks_per_thread(count), [&](Range own) {
                for_each([&](Id bucket, T value) {
                    if (own.contains(bucket)) visit(bucket, value);
                });
            });
        };
        in_parallel([&](Id bucket, T) { ++starts_[bucket + 2]; });
        std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
        values_.resize(starts_.back());
        in_parallel([&](Id bucket, T value) { values_[starts_[bucket + 1]++] = value; });
    }

    Index count() const { return std::ssize(starts_) - 2; }
    std::span<const T> all() const { return values_; }
    std::span<const T> operator[](Index bucket) const {
        return all().subspan(starts_[bucket], starts_[bucket + 1] - starts_[bucket]);
    }

private:
    std::vector<Index> starts_;
    Buffer<T> values_;
};

}  // namespace lowdim
