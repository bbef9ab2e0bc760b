#include <cstdio>
#include <cstring>

#include "check.hpp"

/// An argument picks the tests whose names contain it.
int main(int count, char** arguments) {
    if (count > 1) std::erase_if(check::cases(), [&](auto test) { return !std::strstr(test.first, arguments[1]); });
    std::size_t failures = 0;
    for (const auto& [name, run] : check::cases()) {
        try {
            check::context.clear();
            run();
        } catch (const std::exception& error) {
            std::printf("FAILED %s [%s]\n  %s\n", name, check::context.c_str(), error.what());
            ++failures;
        }
    }
    std::printf("%zu passed, %zu failed, on %ld generated inputs\n", check::cases().size() - failures, failures,
                check::generated);
    return failures > 0 || check::cases().empty();
}
