// Queries that search together, and share each pass over a cell.
#pragma once

#include "lowdim/neighbors/queries.hpp"
#include "lowdim/neighbors/shortlist.hpp"

namespace lowdim {

/// Packed queries, each with a shortlist.
class Group : public PackedQueries {
public:
    Group(const Pairs& pairs, Selves selves, std::span<const Id> queries, Index count, Coding coding);

    float limit(Index q) const { return shortlists_[q].limit(); }
    Shortlist& shortlist(Index q) { return shortlists_[q]; }

    /// Offers a cell's items to the picked queries.
    void scan(const Cell& cell, std::span<const Id> picks);
    /// For a group of one, and cells with items. Reading the codes is then all the cost, and the threads share it.
    void scan_alone(std::span<const Cell* const> cells);
    /// Each query's list goes to the row of its own number among all the queries.
    void write(NeighborLists out);

private:
    std::vector<Shortlist> shortlists_;
};

/// The queries in groups of at most `longest`, each within one home.
std::vector<std::vector<Id>> groups_by_home(std::span<const Id> homes, Index cells, Index longest);

}  // namespace lowdim
