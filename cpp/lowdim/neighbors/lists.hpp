// Lists of nearest neighbours.
#pragma once

#include <span>
#include <variant>

#include "lowdim/kernels/dense.hpp"

namespace lowdim {

/// Where a search writes: a row per query, nearest first, with ties going to the lower index.
struct NeighborLists {
    View<Id> items;
    std::variant<View<double>, View<float>> distances;

    Index count() const { return items.columns; }
    void set(Index query, Index place, Id item, double distance) const {
        items[query][place] = item;
        std::visit([&]<class T>(View<T> cells) { cells[query][place] = static_cast<T>(distance); }, distances);
    }
};

/// Which item each query is, so that it is left out of its own list. Empty if they are new rows.
struct Selves {
    std::span<const Id> items = {};
    Id operator[](Index query) const { return items.empty() ? -1 : items[query]; }
};

/// Orders by key, then by index.
struct Neighbor {
    double key;
    Id item;
    bool operator<(const Neighbor& other) const { return key < other.key || (key == other.key && item < other.item); }
};

}  // namespace lowdim
