// Sets that can be united, each known by one of its items.
#pragma once

#include "lowdim/runtime/index.hpp"

namespace lowdim {

class DisjointSets {
public:
    explicit DisjointSets(Index size) : parents_(consecutive({0, size})) {}

    /// The lowest item of its set.
    Id root(Id item) {
        while (parents_[item] != item) item = parents_[item] = parents_[parents_[item]];
        return item;
    }
    /// Says whether they were apart.
    bool unite(Id first, Id second) {
        first = root(first), second = root(second);
        parents_[std::max(first, second)] = std::min(first, second);
        return first != second;
    }

private:
    std::vector<Id> parents_;
};

}  // namespace lowdim
