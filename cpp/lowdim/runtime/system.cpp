#include "lowdim/runtime/system.hpp"

#include <cstdint>
#include <new>

#ifndef _WIN32
#include <pthread.h>
#include <sys/mman.h>
#endif
#ifdef __x86_64__
#include <cpuid.h>
#endif
#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace lowdim {

// glibc's aligned allocation is slow, and does not reuse a freed block for a request of the same size.
// So the array is placed by hand, and the byte before it says how far into its block.
void* allocate_aligned(std::size_t bytes) {
    auto* block = static_cast<unsigned char*>(::operator new(bytes + cache_line));
    const std::size_t skip = cache_line - reinterpret_cast<std::uintptr_t>(block) % cache_line;
    unsigned char* cells = block + skip;
    cells[-1] = static_cast<unsigned char>(skip);
#ifdef MADV_HUGEPAGE
    const std::size_t to_page = -reinterpret_cast<std::uintptr_t>(cells) % huge_page;
    if (bytes >= 2 * huge_page) madvise(cells + to_page, bytes - to_page, MADV_HUGEPAGE);
#endif
#ifdef __SANITIZE_ADDRESS__
    ASAN_POISON_MEMORY_REGION(block, skip - 1);
    ASAN_POISON_MEMORY_REGION(cells + bytes, cache_line - skip);
#endif
    return cells;
}

void free_aligned(void* cells) {
    auto* first = static_cast<unsigned char*>(cells);
    ::operator delete(first - first[-1]);
}

void after_fork([[maybe_unused]] void (*handler)()) {
#ifndef _WIN32
    pthread_atfork(nullptr, nullptr, handler);
#endif
}

bool can_run(std::string_view level) {
#ifdef __x86_64__
    const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
    unsigned basic = 0, extended = 0, saved_registers = 0, unused = 0;
    __get_cpuid(1, &unused, &unused, &basic, &unused);
    __get_cpuid_count(7, 0, &unused, &extended, &unused, &unused);
    // The system must also save the wider registers when it switches threads.
    if (has(basic, bit_OSXSAVE)) __asm__ volatile("xgetbv" : "=a"(saved_registers), "=d"(unused) : "c"(0));
    const bool v3 = has(saved_registers, 0x06) && has(basic, bit_FMA | bit_MOVBE | bit_F16C) &&
                    has(extended, bit_AVX2 | bit_BMI | bit_BMI2);
    if (level == "v3") return v3;
    if (level == "v4") {
        return v3 && has(saved_registers, 0xe0) &&
               has(extended, bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL);
    }
#endif
    return level == "baseline";
}

bool has_byte_dot_products([[maybe_unused]] int vector_bytes) {
#if defined(__x86_64__)
    constexpr unsigned avx512_vnni = 1 << 11, avx_vnni = 1 << 4;
    unsigned last_leaf = 0, wide = 0, narrow = 0, unused = 0;
    __get_cpuid_count(7, 0, &last_leaf, &unused, &wide, &unused);
    if (last_leaf >= 1) __get_cpuid_count(7, 1, &narrow, &unused, &unused, &unused);
    return vector_bytes == 64 ? wide & avx512_vnni : vector_bytes == 32 && narrow & avx_vnni;
#elif defined(__ARM_FEATURE_DOTPROD)
    return true;
#elif defined(__aarch64__) && defined(__linux__)
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#else
    return false;
#endif
}

}  // namespace lowdim
