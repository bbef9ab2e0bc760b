// Random streams that depend on a seed and a name alone, never on the thread that draws from them.
#pragma once

#include <cstdint>

#include "lowdim/runtime/index.hpp"

namespace lowdim {

/// SplitMix64 (Steele, Lea and Flood, 2014): a hash of a counter.
class Random {
public:
    explicit Random(std::uint64_t seed) : state_(mix(seed)) {}

    /// An independent stream, for example one per start or per row. This stream does not advance.
    Random branch(std::uint64_t name) const { return Random(state_ ^ mix(name + increment)); }

    std::uint64_t next() { return mix(state_ += increment); }

    /// Uniform on [0, 1).
    double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }

    /// Uniform on 0, ..., bound - 1.
    Index below(Index bound) { return static_cast<Index>(uniform() * static_cast<double>(bound)); }

private:
    static constexpr std::uint64_t increment = 0x9e3779b97f4a7c15;

    static std::uint64_t mix(std::uint64_t bits) {
        bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
        bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
        return bits ^ (bits >> 31);
    }

    std::uint64_t state_;
};

}  // namespace lowdim
