#include "lowdim/hierarchy/spanning_tree.hpp"

#include <stdexcept>

#include "lowdim/hierarchy/bridges.hpp"
#include "lowdim/kernels/disjoint_sets.hpp"
#include "lowdim/kernels/rounding.hpp"
#include "lowdim/runtime/parallel.hpp"

// The lightest link that leaves a component is in the tree. The neighbour lists hold most of these: a link that is not
// in a row's list weighs at least that row's floor, the larger of its core key and its last neighbour's key. So a
// component whose lightest listed link is no heavier than any of its floors needs no search.

namespace lowdim {
namespace {

constexpr Link no_link{infinity, -1, -1};

class Boruvka {
public:
    Boruvka(NeighborIndex& index, View<const Id> lists, Index core_rank, double stretch)
        : index_(index),
          pairs_(index.pairs()),
          forest_{consecutive({0, lists.rows}), std::vector<double>(lists.rows)},
          floors_(lists.rows),
          blocks_(blocks_by_cost(lists.rows, 8 * lists.columns)),
          listed_(blocks_.count()) {
        std::vector<char> is_copy(lists.rows);
        parallel_for(blocks_, [&](Range block) {
            for (Index row = block.begin; row < block.end; ++row) {
                const double core = core_rank > 0 ? stretch * pairs_.key(row, lists[row][core_rank - 1]) : 0;
                forest_.core_keys[row] = core;
                floors_[row] = std::max(core, pairs_.key(row, lists[row][lists.columns - 1]));
                is_copy[row] = lists[row][0] < row && are_copies(row, lists[row][0]);
            }
        });
        std::vector<Link> to_copies;
        for (Id row = 0; row < lists.rows; ++row) {
            if (!is_copy[row]) continue;
            to_copies.push_back({forest_.core_keys[row], lists[row][0], row});
            forest_.core_keys[row] = floors_[row] = infinity;
        }
        parallel_for(blocks_, [&](Range block) { list_links(lists, block); });
        join(to_copies, lists.rows);
    }

    std::vector<Link> run() && {
        while (count() > 1) {
            report_progress("Spanning tree", std::ssize(tree_), std::ssize(floors_));
            std::vector<Link> lightest = lightest_listed(), certain;
            for (Index component = 0; component < count(); ++component) {
                if (lightest[component].height <= lowest_floors_[component]) certain.push_back(lightest[component]);
            }
            // A search costs more than a few rounds of these, unless they hardly help.
            const bool are_enough = 8 * std::ssize(certain) >= count();
            join(are_enough ? certain : searched(std::move(lightest)), count());
        }
        return std::move(tree_);
    }

private:
    Index count() const { return std::ssize(lowest_floors_); }

    /// They have the same distance to every row, which two rows at a distance of zero need not have.
    bool are_copies(Index row, Index other) const {
        const Storage& storage = pairs_.items().storage();
        const Range cells = storage.cells(row), others = storage.cells(other);
        const auto equal = [&]<class T>(const T* values) {
            // By value, since zero and NaN each have several bit patterns.
            return std::equal(values + cells.begin, values + cells.end, values + others.begin,
                              [](double a, double b) { return a == b || (a != a && b != b); });
        };
        return cells.size() == others.size() && pairs_.key(row, other) == 0 &&
               (cells.size() == 0 || (storage.visit(equal) && (!storage.sparse() || equal(storage.indices))));
    }

    void list_links(View<const Id> lists, Range block) {
        std::vector<Link>& links = listed_[blocks_.number_of(block)];
        links.reserve(block.size() * lists.columns);
        for (Id row = static_cast<Id>(block.begin); row < block.end; ++row) {
            for (Id item : std::span(lists[row], lists.columns)) {
                const double core = std::max(forest_.core_keys[row], forest_.core_keys[item]);
                if (core == infinity) continue;
                links.push_back(
                    Link::between(row, item, floors_[row] <= core ? core : std::max(core, pairs_.key(row, item))));
            }
        }
    }

    /// Also drops the links that have come to lie within a component.
    std::vector<Link> lightest_listed() {
        const std::vector<Id>& components = forest_.components;
        parallel_each(std::ssize(listed_), [&](Index number) {
            std::vector<Link>& links = listed_[number];
            Index kept = 0;
            for (const Link link : links) links[kept] = link, kept += components[link.first] != components[link.second];
            links.resize(kept);
        });
        std::vector<Link> lightest(count(), no_link);
        for (const std::vector<Link>& links : listed_) {
            checkpoint();
            for (const Link& link : links) {
                for (Id row : {link.first, link.second}) {
                    if (Link& best = lightest[components[row]]; link.height < best.height) best = link;
                }
            }
        }
        return lightest;
    }

    /// The lightest links of all components but the largest, which the others will reach.
    std::vector<Link> searched(std::vector<Link> lightest) {
        std::vector<Index> sizes(count());
        for (Id component : forest_.components) ++sizes[component];
        const Index largest = std::ranges::max_element(sizes) - sizes.begin();
        std::vector<Id> rows;
        for (Id row = 0; Id component : forest_.components) {
            if (component != largest && floors_[row] < lightest[component].height) rows.push_back(row);
            ++row;
        }
        Bridges bridges(std::move(lightest));
        search_bridges(index_, forest_, rows, bridges);
        std::vector<Link> found;
        for (Id component = 0; component < count(); ++component) {
            if (component != largest) found.push_back(bridges.of(component));
        }
        return found;
    }

    /// Links that would close a circle all weigh the same, so any one of them can go.
    void join(const std::vector<Link>& links, Index components) {
        DisjointSets sets(components);
        for (const Link& link : links) {
            if (!(link.height < infinity)) throw std::invalid_argument("X has rows too far apart to measure.");
            if (sets.unite(forest_.components[link.first], forest_.components[link.second])) tree_.push_back(link);
        }
        std::vector<Id> numbers(components);
        Id next = 0;
        for (Id old = 0; old < components; ++old)
            numbers[old] = sets.root(old) == old ? next++ : numbers[sets.root(old)];
        lowest_floors_.assign(next, infinity);
        for (Index row = 0; Id& component : forest_.components) {
            component = numbers[component];
            lowest_floors_[component] = std::min(lowest_floors_[component], floors_[row++]);
        }
    }

    NeighborIndex& index_;
    const Pairs pairs_;
    Forest forest_;
    std::vector<double> floors_, lowest_floors_;
    Blocks blocks_;
    std::vector<std::vector<Link>> listed_;  ///< For each block of rows.
    std::vector<Link> tree_;
};

}  // namespace

std::vector<Link> spanning_tree(NeighborIndex& index, View<const Id> lists, Index core_rank, double stretch) {
    std::vector<Link> tree = Boruvka(index, lists, core_rank, stretch).run();
    const Pairs pairs = index.pairs();
    std::ranges::sort(tree, [&](const Link& one, const Link& other) {
        if (one.height != other.height) return one.height < other.height;
        return Link{pairs.key(one.first, one.second), one.first, one.second} <
               Link{pairs.key(other.first, other.second), other.first, other.second};
    });
    for (Link& link : tree) link.height = pairs.distance(link.height);
    return tree;
}

}  // namespace lowdim
