// IEEE half precision, for reading only. Not every supported compiler has a type for it.
#pragma once

#include <bit>
#include <cstdint>

namespace lowdim {

struct Float16 {
    std::uint16_t bits;

    /// Exact. It has no branch, so loops over it run in vectors.
    operator float() const {
        constexpr std::uint32_t exponent_one = 1 << 23, rebias = (127 - 15) * exponent_one;
        const std::uint32_t exponent = bits & 0x7c00u, magnitude = ((bits & 0x7fffu) << 13) + rebias;
        const float normal = std::bit_cast<float>(exponent == 0x7c00 ? magnitude + rebias : magnitude);
        const float subnormal = std::bit_cast<float>(magnitude + exponent_one) - 0x1p-14f;
        return std::bit_cast<float>(std::bit_cast<std::uint32_t>(exponent == 0 ? subnormal : normal) | (bits & 0x8000u)
                                                                                                           << 16);
    }
};

}  // namespace lowdim
