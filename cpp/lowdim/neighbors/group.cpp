#include "lowdim/neighbors/group.hpp"

#include "lowdim/runtime/parallel.hpp"

namespace lowdim {

Group::Group(const Pairs& pairs, Selves selves, std::span<const Id> queries, Index count, Coding coding)
    : PackedQueries(pairs, queries, coding) {
    shortlists_.reserve(queries.size());
    for (Id query : queries)
        shortlists_.emplace_back(pairs, query, selves[query], count, std::holds_alternative<Int8Coding>(coding));
}

void Group::scan(const Cell& cell, std::span<const Id> picks) {
    // A cell's items are in increasing order, so a row with many copies is done with it early.
    for_each_bounds(
        cell, picks, [&](Id q, Id first_item) { return shortlists_[q].open_to(first_item); },
        [&](Id q, const Bounds& row) {
            shortlists_[q].offer(row.lower, row.places.size(), &cell.items[row.places.begin], row.item_margins,
                                 row.query_margin);
        });
    for (Id q : picks) shortlists_[q].refresh();
}

void Group::scan_alone(std::span<const Cell* const> cells) {
    std::vector<Index> starts{0};
    for (const Cell* cell : cells) starts.push_back(starts.back() + round_up(cell->points.size(), simd::lanes<float>));
    Buffer<float> bounds(starts.back());
    const Index count = std::ssize(cells);
    parallel_for(blocks_by_cost(count, starts.back() * items_.dimension() / (4 * count + 1)), [&](Range block) {
        for (Index place = block.begin; place < block.end; ++place) {
            const Index size = cells[place]->points.size();
            packed_.bound(1, nullptr, cells[place]->points, {0, size}, {bounds.data() + starts[place], 1, size, size});
        }
    });
    for (Index place = 0; place < count; ++place) {
        const Cell& cell = *cells[place];
        shortlists_[0].offer(&bounds[starts[place]], cell.points.size(), cell.items.data(), cell.points.margins(),
                             packed_.margin(0));
        shortlists_[0].refresh();
    }
}

void Group::write(NeighborLists out) {
    for (Index q = 0; q < size(); ++q) shortlists_[q].write(out, queries_[q]);
}

std::vector<std::vector<Id>> groups_by_home(std::span<const Id> homes, Index cells, Index longest) {
    std::vector<std::vector<Id>> residents(cells), groups;
    for (Id query = 0; query < std::ssize(homes); ++query) residents[homes[query]].push_back(query);
    for (std::vector<Id>& queries : residents) {
        const Index parts = std::max<Index>(divide_up(std::ssize(queries), longest), 1);
        for (Range part : Blocks(std::ssize(queries), divide_up(std::ssize(queries), parts)))
            groups.emplace_back(queries.begin() + part.begin, queries.begin() + part.end);
        queries = std::vector<Id>();
    }
    return groups;
}

}  // namespace lowdim
