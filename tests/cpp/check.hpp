// The smallest test harness that will do.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace check {

inline std::vector<std::pair<const char*, void (*)()>>& cases() {
    static std::vector<std::pair<const char*, void (*)()>> registered;
    return registered;
}

/// Names the generated input in a failure's message.
inline std::string context;

inline long generated = 0;

}  // namespace check

#define TEST(name)                                                              \
    static void name();                                                         \
    static const auto name##_entry = check::cases().emplace_back(#name, &name); \
    static void name()

#define CHECK(condition) \
    if (!(condition)) throw std::logic_error(std::string(__FILE__ ":") + std::to_string(__LINE__) + ": " #condition)
