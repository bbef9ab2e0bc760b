#include "lowdim/neighbors/cell_search.hpp"

#include "lowdim/neighbors/cell_walk.hpp"
#include "lowdim/neighbors/group.hpp"
#include "lowdim/runtime/parallel.hpp"

namespace lowdim {
namespace {

/// Benchmark: knn-exact.
constexpr Index fewest_in_group = 48, most_in_group = 512;

}  // namespace

void search_cells(const Pairs& pairs, const Cells& cells, Selves selves, std::span<const Id> homes, NeighborLists out) {
    const auto groups = groups_by_home(homes, std::ssize(cells.all),
                                       std::clamp<Index>(std::ssize(homes) / 8, fewest_in_group, most_in_group));
    parallel_each(std::ssize(groups), [&](Index number) {
        report_progress("Neighbours", number, groups.size());
        Group group(pairs, selves, groups[number], out.count(), cells.coding);
        group.anchor_if_crowded(pairs);
        walk_cells(pairs.queries(), cells, homes[groups[number][0]], group, [](Id) { return true; });
        group.write(out);
    });
}

}  // namespace lowdim
