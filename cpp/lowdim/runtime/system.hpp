// All that the core asks of the operating system, and which builds the processor can run.
#pragma once

#include <cstddef>
#include <string_view>

namespace lowdim {

inline constexpr std::size_t cache_line = 64, huge_page = 2 << 20;

/// Aligns to a cache line, and asks for huge pages if the array is large.
void* allocate_aligned(std::size_t bytes);
void free_aligned(void* cells);

/// Has a forked child call `handler`. It has none of its parent's other threads.
void after_fork(void (*handler)());

/// Whether this processor can run the build of that name. Only the baseline build may ask.
bool can_run(std::string_view level);

/// Whether it has an instruction that adds the products of four bytes, on vectors of this many bytes.
bool has_byte_dot_products(int vector_bytes);

}  // namespace lowdim
